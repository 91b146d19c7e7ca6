"""Robust estimates of a series' expected first differences, and of the scale of their residuals.

Every array has a value for each row of the series. A row's difference is from the row before it.
"""

import numpy as np

from foreproof.core.arrays import Bools, Floats
from foreproof.kernels.compile import kernel
from foreproof.kernels.order_statistics import select_median, select_order_statistic
from foreproof.kernels.projection import project_onto_basis


@kernel
def estimate_scale(magnitudes: Floats) -> float:
    """Estimate the standard deviation from the 80th percentile, which ties affect less than the MAD.

    This reorders `magnitudes`, which are absolute values.
    """
    return select_order_statistic(magnitudes, int(0.8 * (len(magnitudes) - 1) + 0.5)) / 1.2816


@kernel
def compute_phase_medians(y: Floats, period: int) -> Floats:
    """Return the median difference at the phase of each row, over the latest whole cycles."""
    medians, differences = np.empty(len(y)), np.empty((len(y) - 1) // period)
    for last_row in range(len(y) - period, len(y)):
        for cycle in range(len(differences)):
            differences[cycle] = y[last_row - cycle * period] - y[last_row - cycle * period - 1]
        median = select_median(differences)
        for row in range(last_row, -1, -period):
            medians[row] = median
    return medians


@kernel
def fit_robust_differences(y: Floats, basis: Floats) -> Floats:
    """Regress the differences on the rows of `basis`, by three iterations of reweighted least squares."""
    differences, fitted_values = np.empty(len(y)), np.empty(len(y))
    weights, magnitudes = np.empty(len(y)), np.empty(len(y) - 1)
    for t in range(len(y)):
        differences[t], fitted_values[t], weights[t] = y[t] - y[max(t - 1, 0)], 0.0, 0.0
    for _ in range(3):
        for t in range(1, len(y)):
            magnitudes[t - 1] = abs(differences[t] - fitted_values[t])
        scale = 2 * estimate_scale(magnitudes)
        for t in range(1, len(y)):
            ratio = (differences[t] - fitted_values[t]) / (scale if scale else 1.0)
            weights[t] = 1 / ((1 + ratio * ratio) * (1 + ratio * ratio))
        fitted_values = project_onto_basis(differences, weights, basis)
    return fitted_values


@kernel
def compute_residuals(
    y: Floats, observed: Bools, expected_differences: Floats
) -> tuple[Floats, float, float]:
    """Return the residual differences, their scale between observed rows, and their largest magnitude."""
    residuals, magnitudes, pair_count, max_magnitude = np.empty(len(y)), np.empty(len(y)), 0, 0.0
    residuals[0] = 0.0
    for t in range(1, len(y)):
        residuals[t] = y[t] - y[t - 1] - expected_differences[t]
        magnitudes[pair_count] = abs(residuals[t])
        max_magnitude = max(max_magnitude, abs(residuals[t]))
        pair_count += observed[t] and observed[t - 1]
    return residuals, estimate_scale(magnitudes[:pair_count]), max_magnitude
