"""The differences of a series under several Box-Cox powers, whose dispersion selects a scale."""

import math

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel


@kernel
def compute_boxcox_differences(logs: Floats, lag: int, powers: Floats) -> Floats:
    """Return centred differences for each power. Dividing by the geometric mean cancels the Jacobian."""
    log_unit, rows = 0.0, np.empty((len(powers), len(logs)))
    for t in range(lag, len(logs)):
        log_unit += (logs[t] + logs[t - lag]) / 2
    log_unit /= len(logs) - lag
    for row in range(len(powers)):
        for t in range(len(logs)):
            value = logs[t] - log_unit
            rows[row, t] = math.expm1(powers[row] * value) / powers[row] if powers[row] else value
    return compute_centred_differences(rows, lag)


@kernel
def compute_centred_differences(rows: Floats, lag: int) -> Floats:
    """Seasonal differences still contain changes of the trend, so they are differenced once more."""
    offset = lag + (lag > 1)
    differences = np.empty((len(rows), rows.shape[1] - offset))
    for row in range(len(rows)):
        total = 0.0
        for t in range(offset, rows.shape[1]):
            difference = rows[row, t] - rows[row, t - lag]
            if lag > 1:
                difference -= rows[row, t - 1] - rows[row, t - 1 - lag]
            differences[row, t - offset] = difference
            total += difference
        for t in range(differences.shape[1]):
            differences[row, t] -= total / differences.shape[1]
    return differences


@kernel
def compute_mean_magnitudes(rows: Floats) -> Floats:
    """Return each row's mean absolute value to 12 decimals, so that rounding errors do not break a tie."""
    means = np.empty(len(rows))
    for row in range(len(rows)):
        total = 0.0
        for t in range(rows.shape[1]):
            total += abs(rows[row, t])
        means[row] = np.rint(total / rows.shape[1] * 1e12) / 1e12
    return means
