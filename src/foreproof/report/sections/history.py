"""Figures of one series' imputed history."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.report.blocks import Block, Image
from foreproof.report.figures.drawing import create_figure, create_subplots, draw_line
from foreproof.report.figures.rendering import render_png
from foreproof.report.figures.style import BLACK, BLUE, ORANGE, PALETTE, format_label
from foreproof.report.figures.ticks import configure_time_axis
from foreproof.report.stored_run import AxisTimes, StoredRun
from foreproof.report.tables import group_rows

_MAX_PART_COUNT = 4
_MAX_MARKER_COUNT = 3000
_MIN_ROWS_FOR_DETAIL = 20


def build_history_section(run: StoredRun, series_id: str) -> Iterator[Block]:
    imputed_table = run.read_interim_rows("impute", "filled", series_id)
    imputed_table = imputed_table.filter(
        ~np.isnan(convert_to_floats(imputed_table["y"]))
    )  # the other rows hold future regressors
    if len(imputed_table) < 2:
        return
    times, y = (
        run.convert_ticks_to_axis(convert_to_integers(imputed_table["tick"])),
        convert_to_floats(imputed_table["y"]),
    )
    is_observed = imputed_table["observed"].to_numpy()
    yield _draw_history(run, times, y, is_observed)
    if len(parts := run.read_interim_rows("ingest", "parts", series_id)):
        yield _draw_parts(run, parts)
    if run.is_full_detail and len(y) >= _MIN_ROWS_FOR_DETAIL:
        yield _draw_rolling_statistics(run, times, y)
        yield _draw_lag_plot(run, y, is_observed)


def _draw_history(run: StoredRun, times: AxisTimes, y: Floats, is_observed: Bools) -> Image:
    figure, axes = create_figure()
    draw_line(axes, times, y, BLACK, label=None if is_observed.all() else "observed")
    if not is_observed.all():
        imputed_rows = _subsample_rows(np.flatnonzero(~is_observed))
        axes.plot(times[imputed_rows], y[imputed_rows], "o", color=ORANGE, markersize=3, label="filled in")
    configure_time_axis(axes, times)
    axes.set_ylabel(format_label(run.target_label, "value"))
    return Image("history", "The whole series, as the models saw it.", render_png(figure))


def _draw_parts(run: StoredRun, table: pa.Table) -> Image:
    part_names = table["part"].drop_null().unique()
    parts = group_rows(table.filter(np.isin(table["part"], part_names[:_MAX_PART_COUNT])), "part")
    figure, subplots = create_subplots(len(parts), 1, 0.7 + 1.1 * max(len(parts), 2), sharex=True)
    for index, (axes, (part_name, rows)) in enumerate(zip(subplots, parts.items(), strict=True)):
        rows = rows.sort_by("time")
        draw_line(
            axes, run.convert_column_to_axis(rows["time"]), convert_to_floats(rows["y"]), PALETTE[index]
        )
        axes.set_title(format_label(str(part_name), f"part {index + 1}"))
        axes.set_ylabel(format_label(run.short_target_label, "value", 12))
    configure_time_axis(subplots[-1], run.convert_column_to_axis(table["time"]))
    caption = "The parts that make up the series, each on its own scale."
    caption += f" These are the first {len(parts)} of {len(part_names):,}." * (len(parts) < len(part_names))
    return Image("parts", caption, render_png(figure, hspace=0.4))


def _draw_rolling_statistics(run: StoredRun, times: AxisTimes, y: Floats) -> Image:
    import pandas as pd

    season = run.calendar.season
    window_size = season if 5 <= season <= len(y) // 4 else max(len(y) // 20, 5)
    rolling_window = pd.Series(y).rolling(window_size)
    figure, (top_axes, bottom_axes) = create_subplots(2, 1, 2.9, sharex=True)
    draw_line(top_axes, times, rolling_window.mean().to_numpy(), BLUE)
    draw_line(bottom_axes, times, rolling_window.std().to_numpy(), ORANGE)
    for axes, title in ((top_axes, "rolling mean"), (bottom_axes, "rolling standard deviation")):
        axes.set_title(title)
        axes.set_ylabel(format_label(run.short_target_label, "value", 12))
    configure_time_axis(bottom_axes, times)
    caption = f"Over the last {window_size:,} {run.step_name}s. Both stay level if the series is stationary."
    return Image("rolling", caption, render_png(figure, hspace=0.4))


def _draw_lag_plot(run: StoredRun, y: Floats, is_observed: Bools) -> Image:
    rows = _subsample_rows(np.flatnonzero(is_observed[1:] & is_observed[:-1]))
    figure, axes = create_figure()
    axes.plot(y[rows], y[rows + 1], "o", color=BLUE, markersize=3, markeredgewidth=0, alpha=0.6)
    label = format_label(run.target_label, "value", 22)
    axes.set(xlabel=f"{label}, one {run.step_name} before", ylabel=label)
    caption = "Each value against the one before. The tighter the line, the more the last value tells."
    return Image("lag", caption, render_png(figure))


def _subsample_rows(rows: Ints) -> Ints:
    return rows[:: len(rows) // _MAX_MARKER_COUNT + 1]
