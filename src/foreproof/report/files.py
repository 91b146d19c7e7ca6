"""Write the report's files: the page, its figures, and the curves that `dvc plots diff` overlays."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from foreproof.report.aggregates.backtest_errors import BacktestErrors, aggregate_backtest_errors
from foreproof.report.blocks import PNG_SIGNATURE
from foreproof.report.settings import ReportSettings
from foreproof.report.stored_run import StoredRun
from foreproof.storage.atomic import write_atomically, write_text
from foreproof.storage.csv import open_csv_writer
from foreproof.storage.workspace import Workspace

_MAX_CURVE_POINT_COUNT = 5000  # DVC embeds every point in its HTML
_PLACEHOLDER_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>No report</title>
<p>The report is switched off. Run again without <code>report=none</code> to make it.</p>
</html>
"""
# DVC warns about an empty plots directory.
_PLACEHOLDER_FIGURE = """<svg xmlns="http://www.w3.org/2000/svg" width="320" height="32">
<text y="20" font-family="sans-serif">The report is switched off.</text>
</svg>
"""


def write_report(workspace: Workspace, settings: ReportSettings, params: Mapping[str, Any]) -> None:
    """`params` are the settings that the page lists."""
    run = StoredRun(workspace, settings)
    errors, page, figures = BacktestErrors(), _PLACEHOLDER_PAGE, dict[str, bytes]()
    if settings.enabled:
        from foreproof.report.page import render_page  # imports matplotlib, which is slow

        errors = aggregate_backtest_errors(run)
        page, figures = render_page(run, errors, params)
    _write_curves(run, errors)
    _write_figures(workspace, figures)
    write_text(workspace.report, page)


def _write_curves(run: StoredRun, errors: BacktestErrors) -> None:
    actual, forecast = errors.by_time.sums
    columns_by_curve = {
        "forecast": {
            "time": run.convert_times_to_axis(errors.by_time.keys),
            "actual": actual,
            "forecast": forecast,
        },
        "error_by_step": {"step": errors.by_step.keys, "mae": errors.by_step.means[0]},
        "error_by_window": {
            "cutoff": run.convert_times_to_axis(errors.by_cutoff.keys),
            "mae": errors.by_cutoff.means[0],
        },
    }
    for name, columns in columns_by_curve.items():
        stride = max(len(next(iter(columns.values()))) - 1, 0) // _MAX_CURVE_POINT_COUNT + 1
        with open_csv_writer(run.workspace.plots / f"{name}.csv") as write_rows:
            write_rows(pa.table({column: values[::stride] for column, values in columns.items()}))


def _write_figures(workspace: Workspace, figures: Mapping[str, bytes]) -> None:
    """Write `figures`, and delete the stale PNG files that an earlier run wrote."""
    directory = workspace.plots / "figures"
    if figures:
        (directory / "no-report.svg").unlink(missing_ok=True)
    else:
        write_text(directory / "no-report.svg", _PLACEHOLDER_FIGURE)
    for name, png in figures.items():
        with write_atomically(directory / f"{name}.png") as temporary_path:
            temporary_path.write_bytes(png)
    signature = "\0".join(PNG_SIGNATURE).encode()
    for path in directory.glob("*.png"):
        if path.stem not in figures and path.is_file() and signature in path.read_bytes():
            path.unlink()
