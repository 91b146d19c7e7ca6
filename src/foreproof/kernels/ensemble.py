"""The trimmed mean of the ensemble's members."""

import numpy as np

from foreproof.core.arrays import Bools, Floats
from foreproof.kernels.compile import kernel


@kernel
def average_members(values: Floats, is_member: Bools, min_count_to_trim: int) -> Floats:
    """Return the members' mean by level and row: NaN with none, and trimmed with `min_count_to_trim` or more.

    `values` is by model, level and row, and `is_member` by model and row. The extremes are kept out of the
    sum and never subtracted from it, so that a huge outlier costs no precision.
    """
    model_count, level_count, row_count = values.shape
    means, member_counts = np.empty((level_count, row_count)), np.empty(row_count)
    minima, maxima, totals = np.empty(row_count), np.empty(row_count), np.empty(row_count)
    for level in range(level_count):
        for row in range(row_count):
            member_counts[row], totals[row], minima[row], maxima[row] = 0.0, 0.0, np.inf, -np.inf
        for model in range(model_count):
            for row in range(row_count):
                if is_member[model, row]:
                    value, minimum, maximum = values[model, level, row], minima[row], maxima[row]
                    totals[row] += min(max(value, minimum), maximum) if member_counts[row] >= 2 else 0.0
                    minima[row], maxima[row] = min(value, minimum), max(value, maximum)
                    member_counts[row] += 1
        for row in range(row_count):
            member_count = member_counts[row]
            if member_count >= min_count_to_trim:
                means[level, row] = totals[row] / (member_count - 2)
            elif member_count >= 2:
                means[level, row] = (minima[row] + totals[row] + maxima[row]) / member_count
            else:
                means[level, row] = minima[row] if member_count else np.nan
    return means
