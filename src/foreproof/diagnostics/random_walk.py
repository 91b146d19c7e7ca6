"""Test whether a long series is a random walk without drift, as asset prices often are."""

import numpy as np

from foreproof.core.arrays import Floats, get_range

_MIN_ROW_COUNT = 200  # with fewer rows, the tests have too little power
_MAX_ROW_COUNT = 3000
_VARIANCE_RATIO_LAGS = (2, 8, 32)
_CRITICAL_VALUE = 2.8  # for each of four tests, whose joint size is about 2%
_DICKEY_FULLER_CRITICAL_VALUE = -3.12  # at 2.5%, with a constant


def compute_dickey_fuller_statistic(y: Floats) -> float:
    """Return the Lagrange multiplier form of the statistic, with a constant and no lagged differences."""
    levels, differences = y[:-1], y[1:] - y[:-1]
    (min_level, max_level), (min_difference, max_difference) = get_range(levels), get_range(differences)
    if not (max_level > min_level and max_difference > min_difference):
        return 0.0
    levels = (levels - levels.mean()) / (max_level - min_level)
    differences = (differences - differences.mean()) / (max_difference - min_difference)
    return float(
        levels @ differences * np.sqrt(len(levels) / (levels @ levels) / (differences @ differences))
    )


def has_unit_root(y: Floats) -> bool:
    """Return whether `y` is persistent and the Dickey-Fuller test does not reject a unit root."""
    if len(y) < 3 or not np.diff(y).var() < y.var():
        return False
    return compute_dickey_fuller_statistic(y) > _DICKEY_FULLER_CRITICAL_VALUE


def is_random_walk(y: Floats) -> bool:
    """Return whether drift, mean reversion and variance ratios (Lo and MacKinlay 1988) are insignificant."""
    if len(y) < _MIN_ROW_COUNT or not np.ptp(y[-_MAX_ROW_COUNT:]):
        return False
    y = y[-_MAX_ROW_COUNT:]
    differences = np.diff(y) / np.ptp(y)
    if abs(differences.mean()) * np.sqrt(len(differences)) >= _CRITICAL_VALUE * differences.std():
        return False
    differences -= differences.mean()
    if not has_unit_root(y):
        return False
    lags, squares = np.arange(1, max(_VARIANCE_RATIO_LAGS)), differences**2
    autocovariances = np.array([differences[lag:] @ differences[:-lag] for lag in lags])
    variances = np.array([squares[lag:] @ squares[:-lag] for lag in lags])
    weights = np.maximum(1 - lags / np.array(_VARIANCE_RATIO_LAGS)[:, None], 0)
    # Outliers inflate the robust variance until the test has no power, so the autocorrelation is bounded too.
    if abs(autocovariances[0]) >= 0.2 * squares.sum():
        return False
    return bool(np.all(np.abs(weights @ autocovariances) < _CRITICAL_VALUE * np.sqrt(weights**2 @ variances)))
