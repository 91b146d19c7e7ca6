"""Create figures, and draw lines and histograms on them."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foreproof.core.arrays import Floats
from foreproof.report.figures.style import BLACK, GREY, LIGHT_GREY, NARROW_WIDTH, SKY_BLUE
from foreproof.report.figures.ticks import TICK_STEPS, CompactNumberFormatter
from foreproof.report.stored_run import AxisTimes

_DOWNSAMPLING_BIN_COUNT = 2000
_MAX_MARKER_COUNT = 15  # the maximum length of a line that has a marker at every point


def create_figure(height: float = 2.9, width: float = NARROW_WIDTH) -> tuple[Figure, Axes]:
    figure, (axes,) = create_subplots(1, 1, height, width)
    return figure, axes


def create_subplots(
    row_count: int, column_count: int, height: float, width: float = NARROW_WIDTH, **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height))
    subplots = list(figure.subplots(row_count, column_count, squeeze=False, **options).ravel())
    for axes in subplots:
        axes.yaxis.set_major_locator(ticker.MaxNLocator(7 if row_count == 1 else 4, steps=TICK_STEPS))
        axes.yaxis.set_major_formatter(CompactNumberFormatter())
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5 if column_count == 1 else 4, steps=TICK_STEPS))
        axes.xaxis.set_major_formatter(CompactNumberFormatter())
        axes.tick_params(color=GREY, labelcolor=BLACK, left=False, length=3, pad=2)
        axes.grid(axis="y", color=LIGHT_GREY, linewidth=0.6)
    return figure, subplots


def draw_line(axes: Axes, x: AxisTimes, y: Floats, colour: str, **options: Any) -> None:
    """A long line is downsampled to each bin's minimum and maximum. Isolated points get a marker."""
    y = np.where(np.isfinite(y), y, np.nan)
    if len(y) > 2 * _DOWNSAMPLING_BIN_COUNT:
        starts = np.linspace(0, len(y), _DOWNSAMPLING_BIN_COUNT, endpoint=False).astype(np.int64)
        x = np.repeat(x[starts], 2)
        y = np.column_stack([np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)]).ravel()
    is_defined = np.pad(~np.isnan(y), 1)
    has_marker = is_defined[1:-1] & (~is_defined[:-2] & ~is_defined[2:] | (len(y) <= _MAX_MARKER_COUNT))
    markers = {"marker": "o", "markersize": 3, "markevery": has_marker} if has_marker.any() else {}
    axes.plot(x, y, color=colour, **{"linewidth": 1.3 if len(y) < 300 else 0.8, **markers, **options})


def draw_zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.8)


def draw_histogram(axes: Axes, values: Floats, density: bool = False, **options: Any) -> None:
    """`values` must be finite."""
    # numpy cannot bin values that differ only by rounding error.
    is_constant = np.ptp(values) <= 1e-9 * np.abs(values).max()
    value_range = values[0] + np.array([-0.5, 0.5]) * (abs(values[0]) or 1) if is_constant else None
    bin_count = min(round(len(values) ** 0.5) + 2, 40)
    heights, edges = np.histogram(values, bin_count, value_range)
    axes.stairs(
        heights / (len(values) * np.diff(edges)) if density else heights,
        edges,
        fill=True,
        color=SKY_BLUE,
        **options,
    )
