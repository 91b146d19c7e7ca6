"""A panel's series with the largest MASE, and the distribution of errors relative to the baseline's."""

import heapq
from collections.abc import Iterator

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.columns import convert_to_floats
from foreproof.core.model_names import CHOSEN
from foreproof.report.aggregates.backtest_errors import BacktestErrors
from foreproof.report.blocks import Block, Image, Table
from foreproof.report.figures.drawing import create_figure, draw_histogram
from foreproof.report.figures.forecast import create_forecast_figure
from foreproof.report.figures.rendering import encode_png, render_png
from foreproof.report.figures.style import BLACK
from foreproof.report.formatting import format_number
from foreproof.report.stored_run import StoredRun, iter_nonempty_batches
from foreproof.report.tables import filter_rows

_MIN_ROW_COUNT = 10
_MAX_DRAWN_RATIO = 2


def build_worst_cases_section(run: StoredRun, errors: BacktestErrors) -> Iterator[Block]:
    if not errors.by_series:
        return
    worst_series = _find_worst_series(run, max(_MIN_ROW_COUNT, run.settings.worst))
    rows = []
    for mase, _, series_id in worst_series:
        sums = errors.by_series.get_sums(series_id)
        assert sums is not None
        baseline_mae = sums.absolute_errors[errors.baseline_index] / sums.row_count
        rows.append([series_id, *map(format_number, (mase or None, sums.mae, baseline_mae))])
    caption = "The largest misses, each against its series' usual change (MASE)"
    yield Table(caption, ["series", "MASE", "average miss", f"{errors.baseline_name}'s miss"], rows)
    error_sums = errors.by_series.absolute_errors[[0, errors.baseline_index]].T
    error_sums = error_sums[error_sums[:, 1] > 0]
    if len(error_sums) > _MIN_ROW_COUNT:
        yield _draw_error_ratios(error_sums[:, 0] / error_sums[:, 1], errors.baseline_name)
    for rank, (_, _, series_id) in enumerate(worst_series[: run.settings.worst], 1):
        if len(forecast := run.read_forecast(series_id)):
            png = encode_png(create_forecast_figure(run, run.read_history(series_id), forecast))
            yield Image(f"worst-{rank}", f"Worst case {rank}: {series_id}, and its forecast.", png)


def _find_worst_series(run: StoredRun, series_count: int) -> list[tuple[float, float, str]]:
    """Return the MASE, MAE and id of the `series_count` series with the largest MASE (0 if undefined)."""
    worst_series: list[tuple[float, float, str]] = []
    path = run.workspace.get_interim_path("backtest", "scores")
    for table in iter_nonempty_batches(path, ["id", "scheme", "model", "mase", "mae"]):
        scores = filter_rows(table, scheme=run.backtest_summary["scheme"], model=CHOSEN)
        mase, mae = (np.nan_to_num(convert_to_floats(scores[name])).tolist() for name in ("mase", "mae"))
        worst_series = heapq.nlargest(
            series_count, [*worst_series, *zip(mase, mae, scores["id"].to_pylist(), strict=True)]
        )
    return worst_series


def _draw_error_ratios(ratios: Floats, baseline_name: str) -> Image:
    figure, axes = create_figure(3.1)
    draw_histogram(axes, np.minimum(ratios, _MAX_DRAWN_RATIO))
    axes.axvline(1, color=BLACK, linewidth=1, linestyle="--", label=f"as good as {baseline_name}")
    axes.set(xlabel=f"average miss ÷ {baseline_name}'s", ylabel="series")
    caption = (
        f"Series to the left of the line beat the {baseline_name} forecast. "
        f"Ratios over {_MAX_DRAWN_RATIO} are drawn at {_MAX_DRAWN_RATIO}."
    )
    return Image("skill-by-series", caption, render_png(figure))
