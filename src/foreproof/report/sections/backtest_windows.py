"""A figure of one series' training and test periods in each backtest window."""

import numpy as np
import pyarrow as pa

from foreproof.report.blocks import Image
from foreproof.report.figures.drawing import create_figure
from foreproof.report.figures.rendering import render_png
from foreproof.report.figures.style import ORANGE, SILVER, format_label
from foreproof.report.figures.ticks import configure_time_axis
from foreproof.report.stored_run import StoredRun, iter_nonempty_batches
from foreproof.report.tables import group_rows

_MAX_WINDOWS_PER_SCHEME = 60


def draw_backtest_windows(run: StoredRun) -> Image:
    first_batch = next(iter_nonempty_batches(run.workspace.get_interim_path("backtest", "windows"), ["id"]))
    series_id = first_batch["id"][0].as_py()
    all_windows = run.read_interim_rows("backtest", "windows", series_id)
    windows_by_scheme = {
        scheme: table.take(
            np.unique(np.linspace(0, len(table) - 1, _MAX_WINDOWS_PER_SCHEME).round().astype(int))
        )
        for scheme, table in group_rows(all_windows, "scheme").items()
    }
    windows = pa.concat_tables(windows_by_scheme.values())
    start, cutoff, end = (run.convert_column_to_axis(windows[name]) for name in ("start", "cutoff", "end"))
    window_counts = np.array([len(table) for table in windows_by_scheme.values()])
    positions = np.arange(len(windows)) + np.repeat(np.arange(len(window_counts)), window_counts)
    figure, axes = create_figure()
    line_width = min(100 / (positions[-1] + 2), 14)
    axes.hlines(positions, start, cutoff, SILVER, linewidth=line_width, label="training")
    axes.hlines(positions, cutoff, end, ORANGE, linewidth=line_width, label="test")
    caption = f"What each window{f' of {series_id}' * run.is_panel} trained on, and what it was tested on."
    # Crop a long training period, so that the test periods remain visible.
    visible_duration = 3 * (end.max() - cutoff.min())
    if 2 * visible_duration < end.max() - start.min():
        axes.set_xlim(end.max() - visible_duration, end.max() + visible_duration // 50)
        caption += " Training reaches back beyond the left edge."
    caption += f" {len(windows)} of {len(all_windows):,} are drawn." * (len(windows) < len(all_windows))
    label_positions = np.cumsum(window_counts + 1) - 1.5 - window_counts / 2
    labels = [format_label(scheme, "", 15) for scheme in windows_by_scheme]
    axes.set_yticks(*((label_positions, labels) if len(labels) > 1 else ([], [])))
    axes.set_ylim(positions[-1] + 1, -1)
    axes.grid(False)
    configure_time_axis(axes, start, 5)
    return Image("backtest-windows", caption, render_png(figure))
