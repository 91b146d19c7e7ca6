"""The statistics that detect a season or structural zeros, and the moving average that removes a season."""

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.kernels.compile import kernel
from foreproof.kernels.projection import project_onto_basis


@kernel
def compute_seasonal_sums_of_squares(y: Floats, phases: Ints, basis: Floats) -> tuple[float, float, int]:
    """Regress `y` on a linear trend and its lag 1, without and with seasonal terms.

    Return both residual sums of squares, for `y` scaled to a range of 1, and the number of seasonal terms.
    These are the rows of `basis`, which has a column for each phase, or else a dummy for each phase.
    """
    row_count, phase_count, minimum, maximum, inner_sum = len(y) - 1, basis.shape[1], y[0], y[0], 0.0
    for t in range(1, len(y)):
        minimum, maximum = min(minimum, y[t]), max(maximum, y[t])
        phase_count = max(phase_count, phases[t] + 1)
        inner_sum += y[t] - y[0]
    inverse_range = 1 / (maximum - minimum)
    lag_mean, mean = y[0] + (inner_sum - (y[-1] - y[0])) / row_count, y[0] + inner_sum / row_count
    phase_counts, sums = np.zeros(phase_count), np.zeros(3 * phase_count).reshape(3, phase_count)
    gram = np.zeros(9).reshape(3, 3)
    for t in range(1, len(y)):
        row = (
            (t - 1) / (row_count - 1) - 0.5,
            (y[t - 1] - lag_mean) * inverse_range,
            (y[t] - mean) * inverse_range,
        )
        phase_counts[phases[t]] += 1
        for i in range(3):
            sums[i, phases[t]] += row[i]
            for j in range(3):
                gram[i, j] += row[i] * row[j]
    tolerance = 1e-12 * len(y)  # a smaller sum of squares is rounding error
    restricted_sum_of_squares = _compute_residual_sum_of_squares(gram, tolerance)
    for i in range(3):
        fitted_means = np.empty(phase_count)
        for phase in range(phase_count):
            fitted_means[phase] = sums[i, phase] / max(phase_counts[phase], 1)
        if len(basis):
            fitted_means = project_onto_basis(fitted_means, phase_counts, basis)
        for phase in range(phase_count):
            for j in range(3):
                gram[i, j] -= fitted_means[phase] * sums[j, phase]
    term_count = len(basis) if len(basis) else phase_count
    return restricted_sum_of_squares, _compute_residual_sum_of_squares(gram, tolerance), term_count


@kernel
def _compute_residual_sum_of_squares(gram: Floats, tolerance: float) -> float:
    """Regress the third variable of a 3 x 3 Gram matrix on the first two."""
    lag_norm = gram[1, 1] - gram[0, 1] * gram[0, 1] / gram[0, 0]
    covariance = gram[1, 2] - gram[0, 1] * gram[0, 2] / gram[0, 0]
    target_norm = gram[2, 2] - gram[0, 2] * gram[0, 2] / gram[0, 0]
    if lag_norm > tolerance:
        target_norm -= covariance * covariance / lag_norm
    return max(target_norm, tolerance)


@kernel
def find_zero_phases(
    y: Floats, observed: Bools, start: int, period: int, min_count: int
) -> tuple[Bools, float]:
    """Return a mask of the phases that have at least `min_count` observations, all of them zero.

    Also return the probability that random zeros, at the other phases' rate, fill a phase.
    """
    phase_counts, nonzero_counts, phase = np.zeros(period), np.zeros(period), start % period
    for t in range(len(y)):
        phase_counts[phase] += observed[t]
        nonzero_counts[phase] += observed[t] and y[t] != 0
        phase = phase + 1 if phase + 1 < period else 0
    zero_mask, other_count, nonzero_count, shortest_run = np.empty(period, np.bool_), 0.0, 0.0, np.inf
    for phase in range(period):
        zero_mask[phase] = nonzero_counts[phase] == 0 and phase_counts[phase] >= min_count
        if zero_mask[phase]:
            shortest_run = min(shortest_run, phase_counts[phase])
        else:
            other_count, nonzero_count = (
                other_count + phase_counts[phase],
                nonzero_count + nonzero_counts[phase],
            )
    if nonzero_count == 0 or shortest_run == np.inf:
        return zero_mask, 1.0
    return zero_mask, period * ((other_count - nonzero_count + 1) / (other_count + 2)) ** shortest_run


@kernel
def compute_centred_average(y: Floats, width: int) -> Floats:
    """Return the centred moving average of `width` < len(y) values. Both ends repeat the nearest full one."""
    sums, averages, padding = np.empty(len(y) + 1), np.empty(len(y)), width // 2
    sums[0] = 0.0
    for t in range(len(y)):
        sums[t + 1] = sums[t] + (y[t] - y[0])
    for t in range(len(y)):
        window_start = min(max(t, padding), len(y) - 1 - padding) - padding
        mean = (sums[window_start + width] - sums[window_start]) / width
        if width % 2 == 0:
            mean = (mean + (sums[window_start + width + 1] - sums[window_start + 1]) / width) / 2
        averages[t] = y[0] + mean
    return averages
