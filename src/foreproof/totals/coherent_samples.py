"""One step's samples of every series of a hierarchy. They add up, and average to the reconciled means."""

import numpy as np
from scipy.special import ndtri

from foreproof.core.arrays import Floats
from foreproof.kernels.sample_paths import match_means, sum_members
from foreproof.totals.hierarchy import Hierarchy
from foreproof.totals.marginals import evaluate_quantile_functions, find_point_masses, write_samples
from foreproof.totals.projection import Projection, get_index_arrays
from foreproof.totals.reconciliation import BOTTOM_UP, Reconciler


def draw_coherent_samples(reconciler: Reconciler, step: int, bottom_scores: np.ndarray) -> Floats:
    """`bottom_scores` has normal scores by bottom series and path. The result is by series and path."""
    section, hierarchy = reconciler.section, reconciler.hierarchy
    bottom_indices, samples = (
        hierarchy.bottom_indices,
        np.empty((len(section.bounds), bottom_scores.shape[1])),
    )
    quantiles, bounds = section.quantiles[step, bottom_indices], section.bounds[bottom_indices]
    write_samples(quantiles, bounds, bottom_scores, samples, bottom_indices)
    if list(reconciler.method_weights) != [BOTTOM_UP] and not np.isnan(section.mean[step]).any():
        _write_sums(hierarchy, samples)
        _adjust_spreads(reconciler, step, samples)
    match_means(
        reconciler.mean[step, bottom_indices],
        bounds,
        find_point_masses(quantiles, bounds),
        samples,
        bottom_indices,
    )
    _write_sums(hierarchy, samples)
    return samples


def _write_sums(hierarchy: Hierarchy, samples: Floats) -> None:
    row_starts, columns = get_index_arrays(hierarchy.summing_matrix)
    sum_members(row_starts, hierarchy.bottom_indices[columns], samples, hierarchy.sum_indices)


def _adjust_spreads(reconciler: Reconciler, step: int, samples: Floats) -> None:
    """Adjust the bottom samples, so that each sum's distribution approaches its own calibrated forecast.

    A sum's target samples have its own quantiles, in the rank order of its members' sum. The weights are
    standard deviations, because a shock that members share is proportional to those.
    """
    section, hierarchy, path_count = reconciler.section, reconciler.hierarchy, samples.shape[1]
    sum_indices, sorted_scores = hierarchy.sum_indices, ndtri((np.arange(path_count) + 0.5) / path_count)
    member_sums, scores = samples[sum_indices], np.empty((len(sum_indices), path_count), np.float32)
    np.put_along_axis(scores, member_sums.argsort(), sorted_scores.astype(np.float32), 1)
    discrepancies = evaluate_quantile_functions(
        section.quantiles[step, sum_indices], section.bounds[sum_indices], scores
    )
    discrepancies -= member_sums
    discrepancies -= discrepancies.mean(axis=1, keepdims=True)
    discrepancies *= reconciler.get_base_weights(section.spreads[step])[:, None]
    projection, bottom_indices = Projection(hierarchy, section.spreads[[step]]), hierarchy.bottom_indices
    projection.adjust_samples(discrepancies, section.bounds[bottom_indices], samples, bottom_indices)
