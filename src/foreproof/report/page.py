"""Render the sections as one self-contained HTML page."""

import base64
import platform
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from typing import Any

import jinja2
import yaml

from foreproof.report.aggregates.backtest_errors import BacktestErrors
from foreproof.report.aggregates.forecast_index import build_forecast_index
from foreproof.report.blocks import Block, Image, Text
from foreproof.report.figures.style import use_report_style
from foreproof.report.formatting import format_count
from foreproof.report.sections.backtest import build_backtest_section
from foreproof.report.sections.components import build_components_section
from foreproof.report.sections.ensemble import build_ensemble_section
from foreproof.report.sections.fit import build_fit_section
from foreproof.report.sections.forecast_summary import build_summary_section
from foreproof.report.sections.history import build_history_section
from foreproof.report.sections.identification import build_identification_section
from foreproof.report.sections.leaderboard import build_leaderboard_section
from foreproof.report.sections.repairs import build_repairs_section
from foreproof.report.sections.revisions import build_revisions_section
from foreproof.report.sections.series_details import build_details_section
from foreproof.report.sections.series_list import build_series_list_section
from foreproof.report.sections.totals import build_totals_section
from foreproof.report.sections.worst_cases import build_worst_cases_section
from foreproof.report.stored_run import StoredRun
from foreproof.scoring.stored_leaderboard import build_leaderboards

_LISTED_LIBRARIES = ("foreproof", "numpy", "numba", "scipy", "pandas", "pyarrow", "matplotlib")


def render_page(
    run: StoredRun, errors: BacktestErrors, params: Mapping[str, Any]
) -> tuple[str, dict[str, bytes]]:
    """Return the HTML, and each figure's PNG by name. A section with no blocks is omitted."""
    with use_report_style():
        sections = {title: list(blocks) for title, blocks in _iter_sections(run, errors, params)}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foreproof.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_uri"] = lambda png: "data:image/png;base64," + base64.b64encode(png).decode()
    subtitle_items = [
        format_count(run.panel.series_count, "series") if run.is_panel else None,
        f"{format_count(run.summary['horizon'], run.step_name)} ahead",
        params.get("dataset", {}).get("path"),
        run.calendar.timezone,
    ]
    html = environment.get_template("report.html").render(
        title=f"Forecast of {run.panel.target}",
        subtitle=" · ".join(filter(None, subtitle_items)),
        sections={title: blocks for title, blocks in sections.items() if blocks},
    )
    images = (block for blocks in sections.values() for block in blocks if isinstance(block, Image))
    return html, {image.name: image.wide_png or image.png for image in images}


def _iter_sections(
    run: StoredRun, errors: BacktestErrors, params: Mapping[str, Any]
) -> Iterator[tuple[str, Iterable[Block]]]:
    leaderboards, forecast_index = build_leaderboards(run.workspace), build_forecast_index(run)
    ranked_models = [row.model for leaderboard in leaderboards[:1] for row in leaderboard.rows]
    yield "Forecast", build_summary_section(run, forecast_index, errors, leaderboards)
    yield "Totals", build_totals_section(run, params)
    if run.is_panel:
        yield "Series", build_series_list_section(run, forecast_index, errors)
        yield "Worst cases", build_worst_cases_section(run, errors)
    yield "Components", build_components_section(run)
    yield "Leaderboard", build_leaderboard_section(run, leaderboards)
    yield "Ensemble weights", build_ensemble_section(run)
    yield "Backtest", build_backtest_section(run, errors)
    yield "Revisions", build_revisions_section(run)
    yield "Repairs", build_repairs_section(run)
    if run.is_panel:
        yield "Series in detail", build_details_section(run, ranked_models)
    elif run.diagnostic_series_ids:
        (series_id,) = run.diagnostic_series_ids
        yield "The data", build_history_section(run, series_id)
        yield "Identification", build_identification_section(run, series_id)
        yield "Fit", build_fit_section(run, series_id, ranked_models)
    yield "Settings", _build_settings_section(params)


def _build_settings_section(params: Mapping[str, Any]) -> Iterator[Block]:
    versions = [f"{name} {metadata.version(name)}" for name in _LISTED_LIBRARIES]
    yield Text(f"Made with {', '.join(versions)} and Python {platform.python_version()}.")
    yield Text(yaml.safe_dump(dict(params), sort_keys=False, allow_unicode=True), "settings")
