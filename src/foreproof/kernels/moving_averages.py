"""Exponentially weighted moving averages, from which the regression models build their features."""

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.kernels.compile import kernel


@kernel
def compute_moving_averages(values: Floats, bounds: Ints, lag: int, spans: Floats) -> Floats:
    """Return, by column, span and row, the weighted mean of the column at rows t, t - lag, t - 2 lag, ...

    `values` is by column and row. Series i has the rows from `bounds[i]` to `bounds[i + 1]`, and its averages
    read no other. The k-th term has the weight (1 - 1 / span) ** k, so row t depends on no later value.
    """
    averages = np.empty((len(values), len(spans), values.shape[1]))
    for index in range(len(bounds) - 1):
        start, stop = bounds[index], bounds[index + 1]
        gains = np.empty((stop - start) // lag + 1)  # by cycle: the reciprocal of the sum of the weights
        for span_index in range(len(spans)):
            decay, weight_sum = 1 - 1 / spans[span_index], 0.0
            for cycle in range(len(gains)):
                previous_sum, weight_sum = weight_sum, 1 + decay * weight_sum
                gains[cycle] = 1 / weight_sum
                if weight_sum == previous_sum:
                    gains[cycle:] = 1 / weight_sum
                    break
            for column in range(len(values)):
                source, target = values[column, start:stop], averages[column, span_index, start:stop]
                for phase in range(min(lag, len(source))):
                    average = target[phase] = source[phase]
                    for cycle in range(1, (len(source) - 1 - phase) // lag + 1):
                        # An unsigned index needs no wraparound check.
                        row, gain = np.uint64(phase + cycle * lag), gains[np.uint64(cycle)]
                        # The constant keeps an average of zeros from becoming subnormal, which is slow.
                        average = target[row] = (1 - gain) * average + gain * (source[row] + 1e-100)
    return averages
