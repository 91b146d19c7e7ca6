"""The sample autocorrelation function and the partial autocorrelation function."""

import numpy as np

from foreproof.core.arrays import Floats


def compute_autocorrelations(y: Floats, lag_count: int) -> Floats:
    """Return the values at lags 1 to `lag_count`, each with the divisor len(y). `y` must not be constant."""
    deviations = (y - y.mean()) / np.ptp(y)
    products = [deviations[lag:] @ deviations[:-lag] for lag in range(1, lag_count + 1)]
    return np.array(products) / (deviations @ deviations)


def compute_partial_autocorrelations(autocorrelations: Floats) -> Floats:
    """Solve the Yule-Walker equations by Durbin's (1960) recursion. `autocorrelations` start at lag 1."""
    partial_autocorrelations, coefficients, error_variance = [], np.empty(0), 1.0
    for index, autocorrelation in enumerate(autocorrelations):
        last_coefficient = (autocorrelation - coefficients[::-1] @ autocorrelations[:index]) / error_variance
        coefficients = np.append(coefficients - last_coefficient * coefficients[::-1], last_coefficient)
        error_variance *= 1 - last_coefficient**2
        partial_autocorrelations.append(last_coefficient)
    return np.array(partial_autocorrelations)
