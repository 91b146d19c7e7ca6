"""Test which of a calendar's candidate seasonal periods are present in a series."""

from math import sqrt

import numpy as np

from foreproof.core.arrays import Floats, Ints, get_range
from foreproof.core.calendar import Calendar

# Critical z-scores of the F test. A false positive costs more for a long period, since it distorts the trend.
_SHORT_PERIOD_THRESHOLD = 1.64
_LONG_PERIOD_THRESHOLD = 2.8
_PEAK_THRESHOLDS = 2.8, 1.64  # for the values, then for their differences
_HARMONIC_THRESHOLDS = 3.6, 2.8  # higher, since a random walk often resembles a low harmonic
_MAX_DUMMY_COUNT = 24
_MAX_CYCLE_COUNT = 200
_MAX_BLOCK_COUNT = 52  # per cycle, such as the weeks of a year
_ANGLES = np.outer([1, 2], np.arange(12) * np.pi / 6)
_HARMONIC_BASIS = np.vstack([np.ones(12), np.sin(_ANGLES), np.cos(_ANGLES)])
_DUMMY_BASIS = np.empty((0, 0))  # selects a dummy variable for each phase


def find_seasons(y: Floats, start: int, calendar: Calendar) -> tuple[float, ...]:
    """Test each candidate period of which `y` has two cycles, after averaging over the next shorter one."""
    if calendar.seasons_given:
        return tuple(period for period in calendar.seasons if period > 1)
    periods = []
    shorter_period = 1.0
    for period in calendar.seasons:
        if len(y) < 2 * int(period):
            break
        recent_values = y[-int(_MAX_CYCLE_COUNT * period) :]
        if _has_season(recent_values, start + len(y) - len(recent_values), period, shorter_period):
            periods.append(period)
        shorter_period = period
    return tuple(periods)


def _has_season(y: Floats, start: int, period: float, shorter_period: float) -> bool:
    ticks = np.arange(start, start + len(y))
    if period == int(period) and period <= _MAX_DUMMY_COUNT:
        phases = ticks % int(period)
        if compute_seasonality_score(y, phases) > _SHORT_PERIOD_THRESHOLD:
            return True
        # With under four years, twelve dummies have little power, so two harmonics are tested too.
        return (
            period == 12
            and len(y) < 48
            and compute_seasonality_score(y, phases, _HARMONIC_BASIS) > _SHORT_PERIOD_THRESHOLD + 0.4
        )
    period_ratio = period / shorter_period
    if shorter_period > 1 and period % shorter_period == 0 and period_ratio <= _MAX_DUMMY_COUNT:
        blocks = _compute_block_means(y, ticks, period, int(period_ratio))
        return compute_seasonality_score(*blocks) > _LONG_PERIOD_THRESHOLD
    # With two or three cycles, twelve dummies have little power. Two harmonics detect a smooth pattern, and
    # finer blocks detect a short peak, such as Christmas.
    y = compute_moving_average(y, shorter_period)
    coarse_blocks = _compute_block_means(y, ticks, period, 12)
    fine_blocks = _compute_block_means(y, ticks, period, int(min(max(period_ratio, 12), _MAX_BLOCK_COUNT)))
    return (
        compute_seasonality_score(*coarse_blocks) > _LONG_PERIOD_THRESHOLD
        or _is_seasonal_in_differences_too(*fine_blocks, _PEAK_THRESHOLDS)
        or _is_seasonal_in_differences_too(*coarse_blocks, _HARMONIC_THRESHOLDS, _HARMONIC_BASIS)
    )


def _is_seasonal_in_differences_too(
    y: Floats, phases: Ints, thresholds: tuple[float, float], basis: Floats = _DUMMY_BASIS
) -> bool:
    """Test both `y` and its differences, since a smooth nonlinear trend can pass the test on `y` alone."""
    return (
        compute_seasonality_score(y, phases, basis) > thresholds[0]
        and compute_seasonality_score(y[1:] - y[:-1], phases[1:], basis) > thresholds[1]
    )


def _compute_block_means(y: Floats, ticks: Ints, period: float, block_count: int) -> tuple[Floats, Ints]:
    """Split each cycle into `block_count` blocks, and return the blocks' means and phases."""
    block_indices = np.floor(ticks * (block_count / period) + 1e-9).astype(np.int64)
    block_indices -= block_indices[0]
    means = np.bincount(block_indices, y) / np.maximum(np.bincount(block_indices), 1)
    # The first and last blocks may be partial.
    return means[1:-1], np.arange(1, len(means) - 1) % block_count


def compute_seasonality_score(y: Floats, phases: Ints, basis: Floats = _DUMMY_BASIS) -> float:
    """Return the F test of seasonal dummies, given a linear trend and lag 1, as a z-score (Paulson 1942).

    The lagged value keeps the test's size correct for integrated series. `basis` replaces the dummies: it
    has a column for each phase, and includes a constant row.
    """
    from foreproof.kernels.seasonality import compute_seasonal_sums_of_squares

    minimum, maximum = get_range(y)
    if not maximum > minimum:
        return 0.0
    restricted_rss, full_rss, term_count = compute_seasonal_sums_of_squares(
        np.ascontiguousarray(y), phases, basis
    )
    numerator_df, denominator_df = term_count - 1, len(y) - 3 - term_count
    if denominator_df < 3:
        return 0.0
    cube_root = (max(restricted_rss - full_rss, 0) / numerator_df / (full_rss / denominator_df)) ** (1 / 3)
    a, b = 2 / (9 * numerator_df), 2 / (9 * denominator_df)
    # The approximation is bounded above, but an exact pattern must pass at any sample size.
    return np.inf if cube_root > 100 else ((1 - b) * cube_root - (1 - a)) / sqrt(b * cube_root**2 + a)


def compute_moving_average(y: Floats, period: float) -> Floats:
    """Return the centred moving average over `period`. Both ends repeat the nearest complete average."""
    from foreproof.kernels.seasonality import compute_centred_average

    width = min(round(period), len(y) - 1)
    return y if width < 2 else compute_centred_average(np.ascontiguousarray(y), width)
