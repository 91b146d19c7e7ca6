"""Impute the missing values of a series' training rows, using only those rows."""

from typing import Literal, get_args

import numpy as np

from foreproof.core.arrays import Bools, Floats, is_all_true
from foreproof.core.calendar import Calendar
from foreproof.core.errors import NO_OBSERVATION_CAUSE, FitError, InputError
from foreproof.core.quantiles import MAD_TO_STANDARD_DEVIATION
from foreproof.core.series import ImputedSeries
from foreproof.core.settings import Settings
from foreproof.diagnostics.seasons import compute_moving_average, find_seasons
from foreproof.preprocessing.periods import Period, is_within_periods

_OUTLIER_THRESHOLD = 6  # in robust standard deviations
_MAX_PROFILE_PERIOD = 400


RepairKind = Literal["launch", "discontinuation", "shock", "level_shift"]


class ImputeSettings(Settings):
    method: Literal["linear", "seasonal", "ffill", "zero"] = "seasonal"
    ignore: tuple[Period, ...] = ()  # periods that training treats as missing
    outliers: bool = False  # treat outliers as missing too
    repairs: tuple[RepairKind, ...] = get_args(RepairKind)


def impute_series(
    start: int, y: Floats, regressors: Floats, calendar: Calendar, settings: ImputeSettings
) -> ImputedSeries:
    observed = y == y
    if settings.ignore:
        if not calendar.is_dated:
            raise InputError("impute.ignore needs dates. Name the time column, or set dataset.start.")
        days = calendar.get_tick_days(np.arange(start, start + len(y)))
        observed &= ~is_within_periods(days, settings.ignore)
    if not np.count_nonzero(observed):
        raise FitError(NO_OBSERVATION_CAUSE)
    if first_index := int(observed.argmax()):
        start, y, observed, regressors = (
            start + first_index,
            y[first_index:],
            observed[first_index:],
            regressors[first_index:],
        )
    if settings.outliers:
        observed = observed & ~_find_outliers(_interpolate_gaps(y, observed), observed, start, calendar)
    if not is_all_true(observed):
        y = fill_gaps(y, observed, start, calendar, settings.method)
    return ImputedSeries(start, y, observed, regressors)


def fill_gaps(y: Floats, observed: Bools, start: int, calendar: Calendar, method: str) -> Floats:
    if method == "zero":
        return np.where(observed, y, 0.0)
    if method == "ffill":
        return y[np.maximum.accumulate(np.where(observed, np.arange(len(y)), observed.argmax()))]
    linear_fill = _interpolate_gaps(y, observed)
    if method == "linear":
        return linear_fill
    seasonal_fill = linear_fill
    for _ in range(3):  # each iteration's trend is less biased by the imputed values
        profile = _estimate_seasonal_profile(seasonal_fill, observed, start, calendar)
        seasonal_fill = _interpolate_gaps(y - profile, observed) + profile
    # Clipping to the observed range keeps positive data positive.
    return np.where(observed, y, np.clip(seasonal_fill, linear_fill.min(), linear_fill.max()))


def _interpolate_gaps(y: Floats, observed: Bools) -> Floats:
    """Interpolate linearly between observations, and repeat the last observation after it."""
    indices = np.arange(len(y))
    return np.interp(indices, indices[observed], y[observed])


def _estimate_seasonal_profile(y: Floats, observed: Bools, start: int, calendar: Calendar) -> Floats:
    """Return the sum, over the seasonal periods, of the observed values' detrended mean at each phase."""
    profile = np.zeros(len(y))
    for period in find_seasons(y, start, calendar):
        if period > _MAX_PROFILE_PERIOD or len(y) < 2 * period:
            break
        phases = (np.arange(start, start + len(y)) % period).astype(np.int64)
        adjusted_y = y - profile
        sums = np.bincount(phases, (adjusted_y - compute_moving_average(adjusted_y, period)) * observed)
        # For a fractional period, one pseudo-observation of zero shrinks the phases that have few values.
        means = sums / (np.bincount(phases, observed) + (period != int(period)) + 1e-12)
        profile += means[phases]
    return profile


def _find_outliers(y: Floats, observed: Bools, start: int, calendar: Calendar) -> Bools:
    """Apply a Hampel filter to the seasonally adjusted values."""
    outlier_mask = np.zeros(len(y), dtype=bool)
    if len(y) < 8:
        return outlier_mask
    for _ in range(2):  # the second iteration's profile excludes the first iteration's outliers
        inlier_mask = observed & ~outlier_mask
        adjusted_y = y - _estimate_seasonal_profile(
            _interpolate_gaps(y, inlier_mask), inlier_mask, start, calendar
        )
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(adjusted_y, 3, mode="reflect"), 7)
        distances = np.abs(adjusted_y - np.median(np.delete(windows, 3, axis=1), axis=1))
        scale = MAD_TO_STANDARD_DEVIATION * np.median(distances[observed])
        outlier_mask = (distances > _OUTLIER_THRESHOLD * scale) & (scale > 0)
    return outlier_mask
