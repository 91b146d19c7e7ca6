"""Test whether a persistent series reverts to a constant mean, which smoothing models cannot represent."""

import numpy as np

from foreproof.core.arrays import Floats, get_range

MAX_ROW_COUNT = 2000  # only the latest rows are tested
MIN_ROW_COUNT = 150
_AR_ORDER = 4
_MIN_AUTOCORRELATION = 0.5  # below this, a deviation from the mean vanishes within a few steps
_MAX_SKEWNESS = 1.0  # epidemics and price spikes return to a lower bound, not to their mean
_DICKEY_FULLER_CRITICAL_VALUE = -3.43  # at 1%, with a constant
_KPSS_CRITICAL_VALUE = 0.463  # at 5%
_MAX_VARIANCE_RATIO = 1.6
_BLOCK_COUNT = 25
_RIDGE_PENALTY = 1e-9  # the lags of an exact sinusoid are collinear


def is_mean_reverting(y: Floats) -> bool:
    """Return whether a short stationary autoregression describes the seasonally adjusted `y`.

    The augmented Dickey-Fuller test is not enough, since noise around a moving level also passes it. The
    residuals must pass the KPSS test too, and their block means must vary no more than white noise's.
    """
    y = y[-MAX_ROW_COUNT:]
    minimum, maximum = get_range(y)
    if len(y) < MIN_ROW_COUNT or not maximum > minimum:
        return False
    y = (y - y.mean()) / (maximum - minimum)
    y /= np.sqrt(y @ y / len(y))
    if y[1:] @ y[:-1] / (len(y) - 1) < _MIN_AUTOCORRELATION or abs((y * y) @ y / len(y)) > _MAX_SKEWNESS:
        return False
    differences, row_count = y[1:] - y[:-1], len(y) - _AR_ORDER
    *lags, target = (differences[lag : lag + row_count] for lag in range(_AR_ORDER))
    design = np.array([y[_AR_ORDER - 1 : -1], *lags, np.ones(row_count)])
    inverse_gram = np.linalg.inv(design @ design.T + _RIDGE_PENALTY * np.eye(len(design)))
    coefficients = inverse_gram @ (design @ target)
    residuals = target - coefficients @ design
    deviation = np.sqrt(residuals @ residuals / row_count)
    standard_error = deviation * np.sqrt(inverse_gram[0, 0])
    if deviation < 1e-6 or coefficients[0] > _DICKEY_FULLER_CRITICAL_VALUE * standard_error:
        return False
    if coefficients[1] < -3 / np.sqrt(row_count):  # differences that reverse indicate a moving level
        return False
    partial_sums = np.cumsum(residuals) / deviation
    width = len(partial_sums) // _BLOCK_COUNT
    variance_ratio = np.mean((partial_sums[width:] - partial_sums[:-width]) ** 2) / width
    return bool(
        partial_sums @ partial_sums / len(partial_sums) ** 2 < _KPSS_CRITICAL_VALUE
        and variance_ratio < _MAX_VARIANCE_RATIO
    )
