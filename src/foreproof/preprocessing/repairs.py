"""Repair the training rows of one series: launches, discontinuations, one-off shocks and level shifts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from foreproof.core.arrays import Bools, Floats
from foreproof.core.calendar import DAY, Calendar
from foreproof.core.series import ImputedSeries
from foreproof.preprocessing.imputation import RepairKind, fill_gaps
from foreproof.preprocessing.innovations import Innovations
from foreproof.preprocessing.jump_causes import (
    is_explained_by_regressors,
    is_recurring,
    is_within_named_periods,
)
from foreproof.preprocessing.jumps import Jump, JumpDetector
from foreproof.preprocessing.structural_zeros import find_structural_zeros
from foreproof.preprocessing.zero_runs import count_leading_zeros

_MIN_LAUNCH_LENGTH = 3
# The minimum steps and days of a discontinuation. Slow-moving items often have stock-outs of a month or two.
_MIN_ZERO_RUN, _MIN_SLOW_MOVING_ZERO_RUN = (4, 28), (6, 91)
_MAX_SHOCK_LENGTH, _MAX_SHOCK_DAYS = 13, 14  # the longer applies; the length is also limited to one season
_MAX_ZERO_SHARE = 0.25  # with more zeros, demand is intermittent and its jumps are ordinary
_MAX_SHIFT_COUNT = 2  # with more, shifts are part of the process, and the intervals must allow for them


@dataclass(frozen=True)
class Repair:
    kind: RepairKind
    first_tick: int
    last_tick: int
    size: float = 0.0  # a shock's peak or a change in level, in the user's units


def repair_series(
    series: ImputedSeries,
    calendar: Calendar,
    kinds: Collection[RepairKind],
    country: str | None = None,
    periods: Mapping[str, tuple[str, ...]] | None = None,
) -> tuple[ImputedSeries, list[Repair]]:
    """Return the repaired series and its repairs. The series ends at the same tick, but may start later."""
    if not len(series.y):
        return series, []
    last_tick = series.start + len(series.y) - 1
    if "discontinuation" in kinds and (zero_count := _count_discontinued_rows(series.y, calendar)):
        repair = Repair("discontinuation", last_tick - zero_count + 1, last_tick)
        return _drop_leading_rows(series, len(series.y) - zero_count), [repair]
    repairs = []
    if "launch" in kinds and (zero_count := count_leading_zeros(series.y, _MIN_LAUNCH_LENGTH)):
        launched_series = _drop_leading_rows(series, zero_count)
        if not _is_intermittent(launched_series, _find_structural_zero_rows(launched_series, calendar)):
            repairs.append(Repair("launch", series.start, launched_series.start - 1))
            series = launched_series
    if "shock" in kinds or "level_shift" in kinds:
        series, jumps = _repair_jumps(series, calendar, kinds, country, periods or {})
        for jump in jumps:
            last_index = jump.stop - (jump.kind == "shock")
            repairs.append(Repair(jump.kind, series.start + jump.start, series.start + last_index, jump.size))
    return series, repairs


def _count_discontinued_rows(y: Floats, calendar: Calendar) -> int:
    if y[-1] != 0:
        return 0
    indices = y.nonzero()[0]
    has_inner_zeros = len(indices) and indices[-1] - indices[0] >= len(indices)
    step_count, day_count = _MIN_SLOW_MOVING_ZERO_RUN if has_inner_zeros else _MIN_ZERO_RUN
    return count_leading_zeros(y[::-1], max(step_count, _count_steps(calendar, day_count)))


def _repair_jumps(
    series: ImputedSeries,
    calendar: Calendar,
    kinds: Collection[RepairKind],
    country: str | None,
    periods: Mapping[str, tuple[str, ...]],
) -> tuple[ImputedSeries, list[Jump]]:
    is_structural_zero = _find_structural_zero_rows(series, calendar)
    if _is_intermittent(series, is_structural_zero):
        return series, []
    y, observed = series.y, series.observed
    if is_structural_zero is not None:
        y = fill_gaps(y, ~is_structural_zero, series.start, calendar, "linear")
        observed = observed & ~is_structural_zero
    detector = JumpDetector.from_values(y, observed, calendar.seasons)
    if detector is None:
        return series, []
    jumps = detector.find_jumps(
        max(min(calendar.season, _MAX_SHOCK_LENGTH), _count_steps(calendar, _MAX_SHOCK_DAYS), 2)
    )
    if not jumps:
        return series, []
    if sum(jump.kind == "level_shift" for jump in jumps) > _MAX_SHIFT_COUNT:
        jumps = [jump for jump in jumps if jump.kind == "shock"]
    jumps = [
        jump
        for jump in jumps
        if jump.kind in kinds
        and not is_explained_by_regressors(jump, series)
        and not is_within_named_periods(jump, series, calendar, periods)
        and not is_recurring(jump, replace(series, y=y), detector.innovations, calendar, country)
    ]
    if not jumps:
        return series, []
    if is_structural_zero is None:
        is_structural_zero = np.zeros(len(y), dtype=bool)
    y, observed = y.copy(), series.observed.copy()
    for jump in jumps:
        if jump.kind == "level_shift":
            y[: jump.start] = y[: jump.start] * jump.ratio if jump.ratio else y[: jump.start] + jump.size
        _interpolate_rows(y, jump, detector.innovations)
        observed[jump.start : jump.stop] &= is_structural_zero[jump.start : jump.stop]
    if series.y.min() >= 0:
        y = np.where(y > 0, y, series.y.min())  # successive additive shifts may cross zero
    return replace(series, y=np.where(is_structural_zero, series.y, y), observed=observed), jumps


def _find_structural_zero_rows(series: ImputedSeries, calendar: Calendar) -> Bools | None:
    zero_mask = find_structural_zeros(series, calendar)
    if zero_mask is None:
        return None
    return zero_mask[(series.start + np.arange(len(series.y))) % len(zero_mask)]


def _is_intermittent(series: ImputedSeries, is_structural_zero: Bools | None) -> bool:
    if is_structural_zero is None:
        return series.zero_count > _MAX_ZERO_SHARE * len(series.y)
    y = series.y[~is_structural_zero]
    return bool(np.count_nonzero(y == 0) > _MAX_ZERO_SHARE * len(y))


def _count_steps(calendar: Calendar, day_count: int) -> int:
    """Return the number of whole steps in `day_count` days; 0 for monthly or undated rows."""
    if calendar.unit == "business":
        return day_count * calendar.week.count("1") // 7 // calendar.step
    return day_count * DAY // calendar.step if calendar.unit == "microsecond" else 0


def _drop_leading_rows(series: ImputedSeries, row_count: int) -> ImputedSeries:
    rows = slice(row_count, None)
    return replace(
        series,
        start=series.start + row_count,
        y=series.y[rows],
        observed=series.observed[rows],
        regressors=series.regressors[rows],
    )


def _interpolate_rows(y: Floats, jump: Jump, innovations: Innovations) -> None:
    """Overwrite the rows of `jump` by interpolation along the expected seasonal differences."""
    length = jump.stop - jump.start
    if not length:
        return
    rows = slice(jump.start, jump.stop + 1)
    path = y[jump.start - 1] + np.cumsum(innovations.expected_differences[rows])
    if jump.stop < len(y):
        path += (y[jump.stop] - path[-1]) * np.arange(1, length + 2) / (length + 1)
    other_values = np.delete(y, slice(jump.start, jump.stop))
    y[jump.start : jump.stop] = np.clip(path[:length], other_values.min(), other_values.max())
