"""Draw recent history followed by a forecast."""

from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from foreproof.core.arrays import Floats
from foreproof.core.columns import convert_to_floats
from foreproof.report.aggregates.timelines import Timeline
from foreproof.report.aggregates.total_interval import TotalInterval
from foreproof.report.figures.drawing import create_figure, draw_line
from foreproof.report.figures.rendering import apply_layout
from foreproof.report.figures.style import BLACK, BLUE, NARROW_WIDTH, format_label
from foreproof.report.figures.ticks import configure_time_axis
from foreproof.report.stored_run import AxisTimes, StoredRun
from foreproof.report.tables import select_displayed_levels

_MAX_BAND_POINT_COUNT = 2000


def create_forecast_figure(
    run: StoredRun, history: pa.Table, forecast: pa.Table, width: float = NARROW_WIDTH, title: str = ""
) -> Figure:
    figure, axes = _create_figure(width)
    draw_forecast(axes, run, history, forecast)
    axes.set_title(title)
    return apply_layout(figure)


def create_timeline_figure(
    run: StoredRun, timeline: Timeline, interval: TotalInterval | None, width: float
) -> Figure:
    figure, axes = _create_figure(width)
    is_recent = timeline.history_ticks >= timeline.forecast_ticks[0] - _get_history_length(
        run, len(timeline.forecast)
    )
    history = run.convert_ticks_to_axis(timeline.history_ticks[is_recent]), timeline.history[is_recent]
    times = run.convert_times_to_axis(timeline.forecast_times)
    _draw_lines(axes, run, history, (times, timeline.forecast))
    if interval:
        _draw_bands(axes, times, {interval.level: (interval.lower, interval.upper)})
    return apply_layout(figure)


def draw_forecast(axes: Axes, run: StoredRun, history: pa.Table, forecast: pa.Table) -> None:
    """Draw one series' recent values, its point forecast and at most three interval bands."""
    y = convert_to_floats(history["y"])
    end_index = int(np.flatnonzero(~np.isnan(y)).max(initial=-1)) + 1
    recent_rows = slice(max(end_index - _get_history_length(run, len(forecast)), 0), end_index)
    times = run.convert_column_to_axis(forecast["time"])
    recent_history = run.convert_column_to_axis(history["time"])[recent_rows], y[recent_rows]
    _draw_lines(axes, run, recent_history, (times, convert_to_floats(forecast["point"])))
    levels = select_displayed_levels(forecast.column_names)
    _draw_bands(
        axes,
        times,
        {
            level: (convert_to_floats(forecast[f"lo_{level}"]), convert_to_floats(forecast[f"hi_{level}"]))
            for level in levels
        },
    )


def _draw_bands(axes: Axes, times: AxisTimes, bounds: dict[str, tuple[Floats, Floats]]) -> None:
    """`bounds` is by level, narrowest first."""
    stride = len(times) // _MAX_BAND_POINT_COUNT + 1
    for rank, (level, (lower, upper)) in enumerate(bounds.items()):
        opacity = 0.18 + 0.22 * (len(bounds) - 1 - rank) / max(len(bounds) - 1, 1)
        options: dict[str, Any] = {
            "color": tuple(1 - opacity * (1 - np.array(to_rgb(BLUE)))),
            "linewidth": 8 if len(times) == 1 else 0,  # a one-step band has no area, only an edge
            "zorder": 1 - rank / 1000,
        }
        axes.fill_between(
            times[::stride], lower[::stride], upper[::stride], label=f"{level}% interval", **options
        )


def _get_history_length(run: StoredRun, horizon: int) -> int:
    """Return the number of past steps to draw: up to two seasons, within 3 to 16 horizons."""
    return max(3 * horizon, min(2 * run.calendar.season, 16 * horizon), 24)


def _create_figure(width: float) -> tuple[Figure, Axes]:
    return create_figure(3.1 if width == NARROW_WIDTH else 3.6, width)


def _draw_lines(
    axes: Axes, run: StoredRun, history: tuple[AxisTimes, Floats], forecast: tuple[AxisTimes, Floats]
) -> None:
    draw_line(axes, *history, BLACK, label="actual")
    draw_line(axes, *forecast, BLUE, label="forecast", linewidth=1.8 if len(forecast[0]) < 150 else 0.9)
    is_narrow = axes.figure.bbox.width / axes.figure.dpi < 1.5 * NARROW_WIDTH
    configure_time_axis(axes, forecast[0], 6 if is_narrow else 10)
    axes.set_ylabel(format_label(run.target_label, "value"))
