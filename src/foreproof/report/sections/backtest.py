"""Figures of the backtest: forecasts against actual values, and errors by step, window and time."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from foreproof.core.arrays import Floats, Ints
from foreproof.preprocessing.periods import is_within_periods
from foreproof.report.aggregates.backtest_errors import BacktestErrors
from foreproof.report.aggregates.horizon_statistic import is_intensive
from foreproof.report.aggregates.keyed_sums import KeyedSums
from foreproof.report.blocks import Block, Image, Text
from foreproof.report.figures.drawing import create_figure, draw_histogram, draw_line, draw_zero_line
from foreproof.report.figures.rendering import render_png
from foreproof.report.figures.style import BLACK, BLUE, GREY, PALETTE, format_label
from foreproof.report.figures.ticks import configure_integer_axis, configure_time_axis
from foreproof.report.sections.backtest_windows import draw_backtest_windows
from foreproof.report.stored_run import AxisTimes, StoredRun

_MAX_BIN_COUNT = 100  # on a line of mean errors
_MAX_TIME_COUNT = 1000
_MIN_HISTOGRAM_SIZE = 10


def build_backtest_section(run: StoredRun, errors: BacktestErrors) -> Iterator[Block]:
    if errors.total is None:
        return
    yield Text(
        "Each test, or window, cuts the data at a past time, repeats every step of the method on what came "
        "before, and compares the forecast with what came after. "
        f"The errors drawn here are those of the backtest “{run.backtest_summary['scheme']}”."
    )
    yield draw_backtest_windows(run)
    times, actual, forecast = _insert_gaps(run, errors.by_time)
    yield _draw_forecast_against_actual(run, times, actual, forecast)
    yield _draw_error_by_step(run, errors)
    if len(errors.by_cutoff.keys) > 1:
        yield _draw_error_by_window(run, errors)
    residuals = actual - forecast
    if not run.is_panel or run.settings.marks:
        yield _draw_error_over_time(run, times, residuals)
    if not run.is_panel and np.isfinite(residuals).sum() >= _MIN_HISTOGRAM_SIZE:
        yield _draw_error_histogram(run, residuals[np.isfinite(residuals)])


def _insert_gaps(run: StoredRun, by_time: KeyedSums) -> tuple[AxisTimes, Floats, Floats]:
    """Return the times, actual values and forecasts, with NaN between test periods to break the line."""
    gap_indices = np.flatnonzero(np.diff(run.calendar.compute_ticks(by_time.keys)) > 1) + 1
    values = by_time.means if is_intensive(run) else by_time.sums
    actual, forecast = np.insert(values, gap_indices, np.nan, axis=1)
    return (
        run.convert_times_to_axis(np.insert(by_time.keys, gap_indices, by_time.keys[gap_indices])),
        actual,
        forecast,
    )


def _draw_forecast_against_actual(
    run: StoredRun, times: AxisTimes, actual: Floats, forecast: Floats
) -> Image:
    figure, axes = create_figure()
    recent_rows = slice(-_MAX_TIME_COUNT, None)
    draw_line(axes, times[recent_rows], actual[recent_rows], BLACK, label="actual")
    draw_line(axes, times[recent_rows], forecast[recent_rows], BLUE, label="forecast")
    configure_time_axis(axes, times)
    axes.set_ylabel(format_label(run.target_label, "value"))
    operation_name = "averaged" if is_intensive(run) else "summed"
    caption = "What happened, and the latest forecast of it"
    caption += f", {operation_name} over the series tested at each time." if run.is_panel else "."
    caption += " Only the latest stretch is drawn." * (len(times) > _MAX_TIME_COUNT)
    return Image("backtest-forecast", caption, render_png(figure))


def _draw_error_by_step(run: StoredRun, errors: BacktestErrors) -> Image:
    figure, axes = create_figure()
    bin_size = _draw_mean_errors(run, axes, errors, errors.by_step, np.asarray)
    configure_integer_axis(axes, f"{run.step_name}s ahead")
    caption = "The average miss, by how far ahead it was." + f" Each point covers {bin_size:,} steps." * (
        bin_size > 1
    )
    return Image("error-by-step", caption, render_png(figure))


def _draw_error_by_window(run: StoredRun, errors: BacktestErrors) -> Image:
    figure, axes = create_figure()
    bin_size = _draw_mean_errors(run, axes, errors, errors.by_cutoff, run.convert_times_to_axis)
    configure_time_axis(axes, run.convert_times_to_axis(errors.by_cutoff.keys))
    caption = "The average miss of each window, at the time that its forecast was made."
    caption += f" Each point covers {bin_size:,} cutoffs." * (bin_size > 1)
    return Image("error-by-window", caption, render_png(figure))


def _draw_mean_errors(
    run: StoredRun,
    axes: Axes,
    errors: BacktestErrors,
    sums: KeyedSums,
    convert_keys: Callable[[Ints], AxisTimes],
) -> int:
    """Draw the MAE of the forecast and the baseline, binning adjacent keys. Return the bin size."""
    bin_size = (len(sums.keys) - 1) // _MAX_BIN_COUNT + 1
    starts = np.arange(0, len(sums.keys), bin_size)
    x = convert_keys(sums.keys[starts])
    means = np.add.reduceat(sums.sums, starts, 1) / np.add.reduceat(sums.counts, starts)
    draw_line(axes, x, means[0], BLUE, label="forecast", zorder=3)
    draw_line(axes, x, means[errors.baseline_index], GREY, label=errors.baseline_name, linestyle=(0, (3, 1)))
    axes.set_ylim(bottom=0)
    axes.set_ylabel(f"average miss, {_format_unit_label(run)}")
    return bin_size


def _draw_error_over_time(run: StoredRun, times: AxisTimes, residuals: Floats) -> Image:
    figure, axes = create_figure()
    draw_zero_line(axes)
    draw_line(axes, times, residuals, BLUE)
    if run.calendar.is_dated:
        _shade_marked_periods(run, axes, times)
    configure_time_axis(axes, times)
    axes.set_ylabel(f"error, {_format_unit_label(run)}")
    caption = (
        f"Actual less forecast{', over all series' * run.is_panel}. Above zero, the forecast was too low."
    )
    return Image("error-over-time", caption, render_png(figure))


def _shade_marked_periods(run: StoredRun, axes: Axes, times: AxisTimes) -> None:
    first_day, last_day = times[[0, -1]].astype("datetime64[D]")
    days = np.arange(first_day, last_day + np.timedelta64(1, "D"))
    for index, (name, periods) in enumerate(run.settings.marks.items()):
        period_edges = first_day + np.flatnonzero(
            np.diff(is_within_periods(days, periods), prepend=False, append=False)
        )
        colour = PALETTE[1:][index % (len(PALETTE) - 1)]
        # matplotlib omits a label that starts with an underscore from the legend.
        label = format_label(name.lstrip("_"), f"period {index + 1}", 20)
        for start, end in period_edges.reshape(-1, 2):
            axes.axvspan(start, end, color=colour, alpha=0.4, linewidth=0.5, label=label, zorder=0)
            label = ""


def _draw_error_histogram(run: StoredRun, residuals: Floats) -> Image:
    figure, axes = create_figure()
    draw_histogram(axes, residuals)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel=f"actual less forecast, {_format_unit_label(run)}", ylabel="values")
    caption = "How often each size of error came up. A distribution to one side of zero shows a bias."
    return Image("error-histogram", caption, render_png(figure))


def _format_unit_label(run: StoredRun) -> str:
    return format_label(run.short_target_label, "in units", 14)
