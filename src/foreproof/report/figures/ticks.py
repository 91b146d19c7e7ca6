"""Tick locators and formatters for numbers, counts and dates."""

import math
from collections.abc import Sequence
from datetime import UTC
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from foreproof.report.stored_run import AxisTimes

TICK_STEPS = [1, 2, 5, 10]


def configure_integer_axis(axes: Axes, label: str = "") -> None:
    axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=TICK_STEPS, integer=True, min_n_ticks=1))
    axes.set_xlabel(label)


def configure_time_axis(axes: Axes, times: AxisTimes, max_tick_count: int = 6) -> None:
    if times.dtype.kind != "M":
        configure_integer_axis(axes, "row")
        return
    locator = _DateLocator(UTC, minticks=3, maxticks=max_tick_count)
    # Each label includes the next larger unit, so that the axis needs no offset text.
    formats = ["%Y", "%b\n%Y", "%d %b\n%Y", "%H:%M\n%d %b", "%H:%M\n%d %b", "%H:%M:%S"]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(
        dates.ConciseDateFormatter(locator, UTC, formats, zero_formats=formats, show_offset=False)
    )


class _DateLocator(dates.AutoDateLocator):
    """Adds tick intervals, because `AutoDateLocator` warns if none gives at most `maxticks` ticks."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.intervald[dates.DAILY] = [1, 2, 4, 7, 14, 31]
        self.intervald[dates.MONTHLY] = [1, 2, 3, 4, 6, 12]
        self.intervald[dates.HOURLY] = [1, 2, 3, 4, 6, 12, 24]
        for unit in (dates.MINUTELY, dates.SECONDLY):
            self.intervald[unit] = [1, 5, 10, 15, 30, 60]

    def __call__(self) -> Any:
        """Drop a month's last tick if it is close to the next month's first, since day ticks restart."""
        ticks = np.asarray(super().__call__())
        gaps = np.diff(ticks)
        return np.delete(ticks, np.flatnonzero(gaps < 0.7 * np.median(gaps))) if len(gaps) else ticks


class CompactNumberFormatter(ticker.Formatter):
    """Writes self-contained labels such as 1.5M, with no offset text."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}"

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        magnitude = max(map(abs, values), default=0.0)
        step = abs(values[1] - values[0]) if len(values) > 1 else magnitude
        if not step:
            return [self(value) for value in values]
        step_exponent = math.floor(math.log10(step) + 1e-6)  # of the last significant digit
        if magnitude >= 1e15 or magnitude < 1e-4:
            digit_count = math.floor(math.log10(magnitude)) - step_exponent + 1
            labels = [f"{value:.{digit_count}g}" for value in values]
        else:
            power = min(int(math.log10(magnitude)) // 3, max(step_exponent + 1, 0) // 3) * (magnitude >= 1e4)
            decimal_count, suffix = max(3 * power - step_exponent, 0), ["", "k", "M", "B", "T"][power]
            labels = [f"{value / 1000**power:,.{decimal_count}f}{suffix}" for value in values]
        return [
            "0" if abs(value) < step * 1e-6 else label.replace("-", "−")
            for value, label in zip(values, labels, strict=True)
        ]
