"""The augmented Dickey-Fuller test and the KPSS test, each with a constant and no trend."""

from statistics import NormalDist

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.stationarity import compute_kpss_statistic

# MacKinnon (1994): the normal score of the asymptotic p-value is a polynomial in the statistic. There is one
# polynomial on each side of the breakpoint, with ascending powers, and each is monotonic within the range.
_ADF_LOWER_POLYNOMIAL = 2.1659, 1.4412, 0.038269
_ADF_UPPER_POLYNOMIAL = 1.7339, 0.93202, -0.12745, -0.010368
_ADF_BREAKPOINT, _ADF_RANGE = -1.61, (-18.83, 2.74)
# Kwiatkowski, Phillips, Schmidt and Shin (1992), table 1.
_KPSS_CRITICAL_VALUES, _KPSS_TAIL_PROBABILITIES = (0.347, 0.463, 0.574, 0.739), (0.1, 0.05, 0.025, 0.01)
_RANK_TOLERANCE = 1e-9  # for the diagonal of a triangular factor, when the series has unit range


def run_adf_test(y: Floats) -> tuple[float, float]:
    """Return the statistic and the p-value of a unit root, or NaN if the regression is singular or exact."""
    y = (y - y.mean()) / np.ptp(y)
    columns = _build_adf_columns(y, _select_adf_lag_count(y))
    # With the level as the last regressor, the last two rows of the triangular factor give its t statistic.
    triangular_factor = np.linalg.qr(np.column_stack([columns[:, 1:-1], columns[:, 0], columns[:, -1]]), "r")
    if _count_independent_columns(triangular_factor) < columns.shape[1]:
        return np.nan, np.nan
    (level_norm, projection), (_, residual_norm) = triangular_factor[-2:, -2:]
    residual_standard_error = abs(residual_norm) / np.sqrt(len(columns) - columns.shape[1] + 1)
    statistic = float(np.sign(level_norm) * projection / residual_standard_error)
    if statistic > _ADF_RANGE[1]:
        return statistic, 1.0
    polynomial = _ADF_LOWER_POLYNOMIAL if statistic <= _ADF_BREAKPOINT else _ADF_UPPER_POLYNOMIAL
    normal_score = np.polyval(polynomial[::-1], max(statistic, _ADF_RANGE[0]))
    return statistic, NormalDist().cdf(float(normal_score))


def run_kpss_test(y: Floats) -> tuple[float, float]:
    """Return the statistic and the p-value of stationarity, which the table limits to [0.01, 0.1]."""
    statistic = compute_kpss_statistic(y, int(4 * (len(y) / 100) ** 0.25))
    return statistic, float(np.interp(statistic, _KPSS_CRITICAL_VALUES, _KPSS_TAIL_PROBABILITIES))


def _build_adf_columns(y: Floats, lag_count: int) -> Floats:
    """Return the previous level, a constant, the lagged differences and, last, the current difference."""
    differences = np.lib.stride_tricks.sliding_window_view(np.diff(y), lag_count + 1)[:, ::-1]
    constant = np.ones(len(differences))
    return np.column_stack([y[lag_count:-1], constant, differences[:, 1:], differences[:, 0]])


def _select_adf_lag_count(y: Floats) -> int:
    """Minimise AIC up to Schwert's (1989) limit. One QR factorisation fits all the nested regressions."""
    max_lag = min(int(np.ceil(12 * (len(y) / 100) ** 0.25)), len(y) // 2 - 2)
    columns = _build_adf_columns(y, max_lag)
    triangular_factor = np.linalg.qr(columns, "r")
    residual_sums = (triangular_factor[::-1, -1] ** 2).cumsum()[::-1][2:]  # by lag count
    aic = len(columns) * np.log(np.maximum(residual_sums, _RANK_TOLERANCE**2)) + 2 * np.arange(max_lag + 1)
    # A lag that is collinear with the earlier regressors has no coefficient, so the search ends before it.
    return int(np.argmin(aic[: max(_count_independent_columns(triangular_factor) - 1, 1)]))


def _count_independent_columns(triangular_factor: Floats) -> int:
    """Return the number of leading columns that are linearly independent."""
    return int(np.cumprod(np.abs(triangular_factor.diagonal()) > _RANK_TOLERANCE).sum())
