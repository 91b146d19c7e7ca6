"""Quantiles of weighted samples."""

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.kernels.compile import kernel


@kernel
def select_weighted_quantiles(values: Floats, order: Ints, weights: Floats, levels: Floats) -> Floats:
    """Return, by weighting, sample and level, the least value whose cumulative weight reaches the level.

    `values` is by sample and element, and `order` sorts each sample. `weights` is by weighting, sample and
    element. `levels` is ascending.
    """
    quantiles = np.empty((len(weights), len(values), len(levels)))
    for weighting in range(len(weights)):
        for sample in range(len(values)):
            sample_weights, indices, total_weight = weights[weighting, sample], order[sample], 0.0
            for index in indices:
                total_weight += sample_weights[index]
            rank, cumulative_weight = 0, sample_weights[indices[0]]
            for level_index in range(len(levels)):
                while cumulative_weight < levels[level_index] * total_weight and rank + 1 < len(indices):
                    rank += 1
                    cumulative_weight += sample_weights[indices[rank]]
                quantiles[weighting, sample, level_index] = values[sample, indices[rank]]
    return quantiles
