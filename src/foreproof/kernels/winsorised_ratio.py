"""The winsorised ratio estimator, with Yuen's (1974) variance."""

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.kernels.compile import kernel
from foreproof.kernels.order_statistics import select_order_statistic


@kernel
def estimate_row_ratios(
    numerators: Floats, denominators: Floats, winsorised_fraction: float
) -> tuple[Floats, Floats, Ints]:
    """Return each row's ratio of sums, its variance, and its number of valid pairs.

    A pair is valid if its numerator is not NaN and its denominator is at least 0.
    """
    row_count, length = numerators.shape
    rates, variances, counts = np.empty(row_count), np.empty(row_count), np.empty(row_count, np.int64)
    valid_numerators, valid_denominators, ratios = np.empty(length), np.empty(length), np.empty(length)
    for row in range(row_count):
        count = ratio_count = 0
        for column in range(length):
            numerator, denominator = numerators[row, column], denominators[row, column]
            if denominator >= 0 and not np.isnan(numerator):
                valid_numerators[count], valid_denominators[count] = numerator, denominator
                count += 1
                if denominator > 0:
                    ratios[ratio_count] = numerator / denominator
                    ratio_count += 1
        rates[row], variances[row], counts[row] = np.nan, np.nan, count
        if not ratio_count:
            continue
        tail_count = int(winsorised_fraction * ratio_count)
        lower = select_order_statistic(ratios[:ratio_count], tail_count)
        upper = select_order_statistic(ratios[:ratio_count], ratio_count - 1 - tail_count)
        numerator_sum = denominator_sum = residual_squares = 0.0
        for index in range(count):
            denominator = valid_denominators[index]
            if denominator > 0:
                ratio = min(max(valid_numerators[index] / denominator, lower), upper)
                valid_numerators[index] = ratio * denominator
            numerator_sum += valid_numerators[index]
            denominator_sum += denominator
        rates[row] = numerator_sum / denominator_sum
        for index in range(count):
            residual_squares += (valid_numerators[index] - rates[row] * valid_denominators[index]) ** 2
        inner_count = max(count - 2 * tail_count, 2)
        variances[row] = residual_squares / denominator_sum**2 * count**2 / (inner_count * (inner_count - 1))
    return rates, variances, counts
