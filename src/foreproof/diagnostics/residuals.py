"""Information criteria and the Ljung-Box test of a fitted model."""

import numpy as np
from scipy.special import chdtrc

from foreproof.core.arrays import Floats
from foreproof.diagnostics.autocorrelation import compute_autocorrelations


def compute_information_criteria(
    log_likelihood: float, parameter_count: int, observation_count: int
) -> tuple[float, float, float]:
    """Return AIC, AICc and BIC."""
    aic = 2 * parameter_count - 2 * log_likelihood
    residual_df = observation_count - parameter_count - 1
    aicc = aic + 2 * parameter_count * (parameter_count + 1) / residual_df if residual_df > 0 else np.nan
    return aic, aicc, aic + parameter_count * (np.log(max(observation_count, 1)) - 2)


def run_ljung_box_test(residuals: Floats, period: int, arma_term_count: int) -> tuple[float, int, float]:
    """Return the statistic, lag count and p-value. `arma_term_count` reduces the degrees of freedom."""
    residuals = residuals[np.isfinite(residuals)]
    lag_count = max(min(2 * period if period > 1 else 10, len(residuals) // 5), arma_term_count + 3)
    if len(residuals) <= lag_count + 1 or np.ptp(residuals) == 0:
        return np.nan, lag_count, np.nan
    autocorrelations, residual_count = compute_autocorrelations(residuals, lag_count), len(residuals)
    lags = np.arange(1, lag_count + 1)
    statistic = float(
        residual_count * (residual_count + 2) * np.sum(autocorrelations**2 / (residual_count - lags))
    )
    return statistic, lag_count, float(chdtrc(lag_count - arma_term_count, statistic))
