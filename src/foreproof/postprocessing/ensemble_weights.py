"""The ensemble's weights: those that minimise past quantile loss, shrunk towards a prior.

The loss of a weighted average is convex in the weights. It is approximated by the quadratic that is exact for
each candidate alone and for the midpoint of each pair. So a window is summarised by one small matrix of pair
losses, and any number of windows and series are pooled by adding matrices.
"""

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.quantiles import QUANTILE_LEVELS

# The constants of this module were chosen on the development panels of docs/accuracy.md.
_PRIOR_STRENGTH = 3.0  # the penalty on the squared distance to the prior, in units of one window's loss
_OWN_WINDOW_WEIGHT = 2.0  # of a series' own windows, beside the panel's
_SERIES_COUNT_POWER = 0.25  # series share their dates, so the panel's evidence grows slowly with their count
_MAX_WINDOW_WEIGHT = 10.0
# The next three were chosen on the seven hierarchies of docs/totals.md.
_MAX_SUM_PRIOR, _SUM_PRIOR_LENGTH = 8.0, 2000  # the prior falls to 1 at this training length
_SUM_EVIDENCE_WEIGHT = 1.5  # a sum's losses are less noisy than a bottom series'
_DECILES = slice(QUANTILE_LEVELS.index(0.1), QUANTILE_LEVELS.index(0.9) + 1)
_FIXED_POINT_SCALE = 2**24  # integer sums do not depend on the order of the batches
_ITERATION_COUNT = 60


def compute_pair_losses(quantiles: Floats, y: Floats, window_starts: Ints, scales: Floats) -> Ints:
    """Return, by window and two candidates, the quantile loss of the pair's average, in fixed point.

    `quantiles` is by candidate, level and row. A window's losses are divided by the geometric mean of its
    MASE scale and its own mean loss, so that one outlying window cannot decide the weights.
    """
    errors, levels = y - quantiles[:, _DECILES], np.array(QUANTILE_LEVELS[_DECILES])[:, None]
    losses = np.zeros((len(window_starts), len(errors), len(errors)))
    row_counts = np.diff(window_starts, append=len(y))
    for first_index, second_index in zip(*np.triu_indices(len(errors)), strict=True):
        pair_errors = errors[first_index] + errors[second_index]
        row_losses = np.maximum(levels * pair_errors, (levels - 1) * pair_errors).mean(axis=0)
        losses[:, first_index, second_index] = losses[:, second_index, first_index] = (
            np.add.reduceat(row_losses, window_starts) / row_counts
        )
    mean_losses = np.einsum("wcc->w", losses) / len(errors)
    with np.errstate(all="ignore"):
        weights = np.where(scales > 0, np.minimum(np.sqrt(mean_losses / scales), _MAX_WINDOW_WEIGHT), 1)
        normalised_losses = losses * (weights / mean_losses)[:, None, None]
    return np.round(np.nan_to_num(normalised_losses, posinf=0) * _FIXED_POINT_SCALE).astype(np.int64)


def compute_trimmed_mean_priors(training_lengths: Ints, is_sum: Bools) -> Floats:
    """Return the prior weight of the single-series models, which is 1 except for the sums of a hierarchy.

    A sum is smooth enough to show its trend, which the batch models learn only from a long history. Their
    errors are also shared by the members, so reconciliation gains most from sums that have other models.
    """
    return np.where(is_sum, np.clip(_SUM_PRIOR_LENGTH / training_lengths, 1, _MAX_SUM_PRIOR), 1)


def combine_level_losses(own_losses: Ints, own_counts: Ints, pooled_sums: Ints, is_sum: Bools) -> Floats:
    """Return each fit point's evidence. `pooled_sums` is by point, and then in the ensemble's `pooled_shape`.

    Bottom series pool with each other, and so do sums. Each level of sums counts equally, whatever its size.
    """
    pooled_losses, pooled_counts = pooled_sums[:, 0, :-1].astype(np.float64), pooled_sums[:, 0, -1].copy()
    if is_sum.any():
        level_totals, level_counts = pooled_sums[is_sum, 1:, :-1], pooled_sums[is_sum, 1:, -1]
        pooled_counts[is_sum] = level_counts.sum(axis=1)
        mean_counts = pooled_counts[is_sum] / np.maximum(np.count_nonzero(level_counts, axis=1), 1)
        pooled_losses[is_sum] = (
            level_totals * (mean_counts[:, None] / np.maximum(level_counts, 1))[..., None]
        ).sum(1)
    evidence = combine_pair_losses(
        own_losses, own_counts, pooled_losses.reshape(own_losses.shape), pooled_counts
    )
    evidence[is_sum] *= _SUM_EVIDENCE_WEIGHT
    return evidence


def combine_pair_losses(
    own_losses: Ints, own_counts: Ints, pooled_losses: Floats, pooled_counts: Ints
) -> Floats:
    """Return each fit point's evidence: a sum of pair losses in units of one window's mean loss.

    `own_losses` sums the ended windows of the point's series, and `pooled_losses` those of all series.
    """
    cutoff_counts = np.minimum(np.maximum(own_counts, 1), np.maximum(pooled_counts, 1))
    series_counts = np.maximum(pooled_counts, 1) / cutoff_counts
    pooled_weights = series_counts ** (_SERIES_COUNT_POWER - 1)
    own_weights = _OWN_WINDOW_WEIGHT * (1 - 1 / series_counts)
    mean_window_losses = (
        np.einsum("pcc->p", pooled_losses) / pooled_losses.shape[1] / np.maximum(pooled_counts, 1)
    )
    weighted_losses = pooled_weights[:, None, None] * pooled_losses + own_weights[:, None, None] * own_losses
    return weighted_losses / np.maximum(mean_window_losses, 1)[:, None, None]


def solve_weights(pair_losses: Floats, priors: Floats) -> Floats:
    """Return weights by window and candidate, by projected gradient descent. A zero prior stays zero."""
    solo_losses = np.einsum("wcc->wc", pair_losses)
    is_used = priors > 0
    quadratic_form = 2 * pair_losses - (solo_losses[:, :, None] + solo_losses[:, None]) / 2
    centred_quadratic = quadratic_form - quadratic_form.mean(axis=1, keepdims=True)
    centred_quadratic -= centred_quadratic.mean(axis=2, keepdims=True)
    step_sizes = (
        1 / (np.sqrt(np.square(centred_quadratic).sum(axis=2).sum(axis=1)) + _PRIOR_STRENGTH)[:, None]
    )
    weights = priors
    for _ in range(_ITERATION_COUNT):
        gradients = (quadratic_form * weights[:, None]).sum(axis=2) + _PRIOR_STRENGTH * (weights - priors)
        weights = _project_onto_simplex(np.where(is_used, weights - step_sizes * gradients, -1e12))
    return np.where(is_used.sum(axis=1, keepdims=True) > 1, weights, priors)


def _project_onto_simplex(points: Floats) -> Floats:
    """Return the nearest nonnegative rows that sum to 1 (Held, Wolfe and Crowder 1974)."""
    thresholds = (np.sort(points, axis=1)[:, ::-1].cumsum(axis=1) - 1) / np.arange(1, points.shape[1] + 1)
    return np.maximum(points - thresholds.max(axis=1, keepdims=True), 0)
