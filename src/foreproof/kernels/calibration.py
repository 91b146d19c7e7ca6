"""Quantiles of past nonconformity scores from cumulative histograms, and the scaling of intervals by them."""

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.kernels.compile import kernel


@kernel
def compute_score_quantiles(
    rows: Ints,
    queries: Ints,
    pooled_counts: Ints,
    prior: Floats,
    level: float,
    band_weights: Floats,
    max_pooled_weight: float,
) -> Floats:
    """Return the `level` quantile of the scores so far, as a fractional bin index, by query and band.

    `rows` holds (series, tick, band, bin) and `queries` (series, tick, epoch), both in ascending order.
    `pooled_counts` counts every series' scores up to each epoch. A series' own scores count in full, each
    with its band's weight. Other series' and the prior together count for at most `max_pooled_weight`. Each
    band's histogram is the next one's prior, so a band with no scores inherits the previous band's.
    """
    band_count, bin_count = pooled_counts.shape[1], pooled_counts.shape[2]
    positions = np.empty((len(queries), band_count))
    own_counts, mixture = np.zeros((band_count, bin_count)), np.empty(bin_count)
    prior_weight = 0.0
    for index in range(bin_count):
        prior_weight += prior[index]
    row = 0
    for query in range(len(queries)):
        series, tick, epoch = queries[query, 0], queries[query, 1], queries[query, 2]
        if query and series != queries[query - 1, 0]:
            own_counts = np.zeros((band_count, bin_count))
        while row < len(rows) and (
            rows[row, 0] < series or (rows[row, 0] == series and rows[row, 1] <= tick)
        ):
            if rows[row, 0] == series:
                own_counts[rows[row, 2], rows[row, 3]] += 1
            row += 1
        total_weight = prior_weight
        for index in range(bin_count):
            mixture[index] = prior[index]
        for band in range(band_count):
            pooled_weight, prior_share = 0.0, prior_weight / total_weight
            for index in range(bin_count):
                other_count = pooled_counts[epoch, band, index] - own_counts[band, index]
                mixture[index] = mixture[index] * prior_share + band_weights[band] * other_count
                pooled_weight += mixture[index]
            total_weight, pooled_share = 0.0, min(1.0, max_pooled_weight / pooled_weight)
            for index in range(bin_count):
                mixture[index] = mixture[index] * pooled_share + band_weights[band] * own_counts[band, index]
                total_weight += mixture[index]
            remaining_weight, index = level * total_weight, 0
            while index < bin_count - 1 and mixture[index] < remaining_weight:
                remaining_weight -= mixture[index]
                index += 1
            positions[query, band] = index + remaining_weight / mixture[index]
    return positions


@kernel
def scale_intervals(
    quantiles: Floats, factors: Floats, window_indices: Ints, band_positions: Floats, level_positions: Floats
) -> Floats:
    """Multiply each quantile's distance from the median by its factor, and keep the quantiles from crossing.

    `quantiles` is by model, level and row, and `factors` by window, model, calibrated level and band. A
    factor is interpolated linearly at each row's fractional band index in `band_positions`, and at the
    fractional calibrated level in `level_positions` of each pair of quantiles outwards from the median.
    """
    model_count, level_count, row_count = quantiles.shape
    calibrated_count, band_count, median_index = factors.shape[2], factors.shape[3], level_count // 2
    scaled_quantiles, row_factors = np.empty(quantiles.shape), np.empty((calibrated_count, row_count))
    lower_spreads, upper_spreads = np.empty(row_count), np.empty(row_count)
    for model in range(model_count):
        for row in range(row_count):
            window, band = window_indices[row], min(int(band_positions[row]), band_count - 2)
            for level in range(calibrated_count):
                left, right = factors[window, model, level, band], factors[window, model, level, band + 1]
                row_factors[level, row] = left + (band_positions[row] - band) * (right - left)
            scaled_quantiles[model, median_index, row] = quantiles[model, median_index, row]
            lower_spreads[row] = upper_spreads[row] = 0.0
        for offset in range(1, median_index + 1):
            lower_level = int(level_positions[offset - 1])
            upper_level, fraction = (
                min(lower_level + 1, calibrated_count - 1),
                level_positions[offset - 1] - lower_level,
            )
            for sign, spreads in (-1, lower_spreads), (1, upper_spreads):
                inputs, outputs = (
                    quantiles[model, median_index + sign * offset],
                    scaled_quantiles[model, median_index + sign * offset],
                )
                medians, left_factors, right_factors = (
                    quantiles[model, median_index],
                    row_factors[lower_level],
                    row_factors[upper_level],
                )
                for row in range(row_count):
                    factor = left_factors[row] + fraction * (right_factors[row] - left_factors[row])
                    spread = sign * (inputs[row] - medians[row]) * factor
                    spreads[row] = spreads[row] if spread < spreads[row] else spread  # NaN propagates
                    outputs[row] = medians[row] + sign * spreads[row]
    return scaled_quantiles
