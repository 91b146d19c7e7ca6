"""The forecast, history, identification and fit of each series of a panel that has diagnostics."""

from collections.abc import Iterator
from dataclasses import replace

from foreproof.report.blocks import Block, Heading, Image, Text
from foreproof.report.figures.forecast import create_forecast_figure
from foreproof.report.figures.rendering import encode_png
from foreproof.report.sections.fit import build_fit_section
from foreproof.report.sections.history import build_history_section
from foreproof.report.sections.identification import build_identification_section
from foreproof.report.stored_run import StoredRun

MAX_SERIES_COUNT = 20


def build_details_section(run: StoredRun, ranked_models: list[str]) -> Iterator[Block]:
    series_ids = run.diagnostic_series_ids[:MAX_SERIES_COUNT]
    if series_ids:
        yield Text(
            f"Here are {len(series_ids)} of the {run.panel.series_count:,} series. "
            "To see others, set evidence.series."
        )
    for series_number, series_id in enumerate(series_ids, 1):
        yield Heading(series_id)
        for block in _build_series_blocks(run, series_id, ranked_models):
            yield (
                replace(block, name=f"series-{series_number}-{block.name}")
                if isinstance(block, Image)
                else block
            )


def _build_series_blocks(run: StoredRun, series_id: str, ranked_models: list[str]) -> Iterator[Block]:
    if len(forecast := run.read_forecast(series_id)):
        png = encode_png(create_forecast_figure(run, run.read_history(series_id), forecast))
        yield Image("forecast", f"The forecast, from {forecast['model'][0].as_py()}.", png)
    yield from build_history_section(run, series_id)
    yield from build_identification_section(run, series_id)
    yield from build_fit_section(run, series_id, ranked_models)
