"""Conversions between normal scores and values, through a forecast's quantile function."""

from functools import cache

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.quantiles import MEDIAN_INDEX, QUANTILE_LEVELS, get_normal_scores

_MAX_SCORE = 3.0  # limits the influence of an outlier on a correlation
# The width from the 2.5% to the 10% quantile, over that of the 80% interval. A normal distribution has 0.26.
_MAX_COLLAPSED_TAIL_RATIO = 0.03
# Distances above the lower bound, as multiples of `compute_spreads`. A 5% quantile within _MASS_TOLERANCE
# indicates a point mass. Samples within _MASS_MARGIN are then set to the bound.
_MASS_TOLERANCE, _MASS_MARGIN = 0.01, 0.1
# Equally likely values that represent a distribution: to standardise an error, and to integrate its mean.
_NODE_COUNT, _MEAN_NODE_COUNT = 64, 500
_CHUNK_SIZE = 32_768  # values; the temporary arrays stay in the processor's cache


def evaluate_quantile_functions(quantiles: Floats, bounds: Floats, scores: np.ndarray) -> Floats:
    """Map `scores`, by series and path, to values. The map is that of `interpolate_quantiles`."""
    samples = np.empty(scores.shape)
    write_samples(quantiles, bounds, scores, samples, np.arange(len(scores)))
    return samples


def write_samples(quantiles: Floats, bounds: Floats, scores: np.ndarray, samples: Floats, rows: Ints) -> None:
    """Write the result of `evaluate_quantile_functions` to `samples[rows]`.

    An average of quantiles spreads a point mass at the lower bound over tiny positive values. Those are set
    to the bound, or else a sum of intermittent series would never be zero.
    """
    from foreproof.kernels.sample_paths import interpolate_scores

    margins = np.where(find_point_masses(quantiles, bounds), _MASS_MARGIN * compute_spreads(quantiles), 0)
    quantiles, bounds = np.ascontiguousarray(quantiles), np.ascontiguousarray(bounds)
    interpolate_scores(get_normal_scores(), quantiles, bounds, bounds[:, 0] + margins, scores, samples, rows)


def integrate_quantile_functions(quantiles: Floats) -> Floats:
    """Return the means of the distributions whose last axis is QUANTILE_LEVELS."""
    nodes = _compute_normal_nodes(_MEAN_NODE_COUNT)
    weights, median = (
        _build_interpolation_matrix(get_normal_scores(), nodes).mean(axis=1),
        quantiles[..., MEDIAN_INDEX],
    )
    return median + ((quantiles - median[..., None]) * weights).sum(axis=-1)


def find_point_masses(quantiles: Floats, bounds: Floats) -> Bools:
    """Return the series whose 5% quantile is on their lower bound, as with intermittent demand."""
    distances_to_bound = quantiles[:, QUANTILE_LEVELS.index(0.05)] - bounds[:, 0]
    return distances_to_bound <= _MASS_TOLERANCE * compute_spreads(quantiles)


def compute_spreads(quantiles: Floats) -> Floats:
    """Return the standard deviation of a normal distribution with the same 95% interval."""
    lower, upper = (quantiles[..., QUANTILE_LEVELS.index(level)] for level in (0.025, 0.975))
    return (upper - lower) / (2 * get_normal_scores((0.975,))[0])


def compute_sample_quantiles(samples: Floats) -> Floats:
    """Return the quantiles at QUANTILE_LEVELS of each row, by Hyndman and Fan's (1996) definition 5."""
    path_count = samples.shape[1]
    positions = np.clip(np.array(QUANTILE_LEVELS) * path_count - 0.5, 0, path_count - 1)
    lower_indices = np.minimum(positions.astype(np.int64), path_count - 2)
    quantiles, chunk_length = np.empty((len(samples), len(positions))), max(_CHUNK_SIZE // path_count, 1)
    for first_row in range(0, len(samples), chunk_length):
        sorted_samples = np.sort(samples[first_row : first_row + chunk_length])
        lower, upper = sorted_samples[:, lower_indices], sorted_samples[:, lower_indices + 1]
        quantiles[first_row : first_row + chunk_length] = lower + (positions - lower_indices) * (
            upper - lower
        )
    return quantiles


def compute_normal_scores(y: Floats, quantiles: Floats, grid: Floats) -> Floats:
    """Invert the quantile functions, whose last axis has the normal scores `grid`, at `y`.

    A point mass in a tail, as of intermittent demand at zero, has no inverse. There the score is the error
    from the mean over the standard deviation. It is NaN if `y` or the forecast is missing or has no spread.
    """
    left_indices = np.clip((quantiles < y[..., None]).sum(axis=-1) - 1, 0, len(grid) - 2)
    lower, upper = (
        np.take_along_axis(quantiles, index[..., None], -1)[..., 0]
        for index in (left_indices, left_indices + 1)
    )
    with np.errstate(all="ignore"):
        scores = grid[left_indices] + np.diff(grid)[left_indices] * (y - lower) / (upper - lower)
    tails = quantiles @ _build_interpolation_matrix(grid, get_normal_scores((0.025, 0.1, 0.9, 0.975)))
    lower_tail, central_width, upper_tail = np.moveaxis(np.diff(tails), -1, 0)
    has_spread = tails[..., -1] > tails[..., 0] + 1e-12 * np.abs(tails[..., 0])
    has_mass = has_spread & (np.minimum(lower_tail, upper_tail) <= _MAX_COLLAPSED_TAIL_RATIO * central_width)
    nodes = _compute_normal_nodes(_NODE_COUNT)
    values = quantiles[has_mass] @ _build_interpolation_matrix(grid, nodes)
    scores[has_mass] = (y[has_mass] - values.mean(axis=1)) / values.std(axis=1)
    return np.where(has_spread, np.clip(scores, -_MAX_SCORE, _MAX_SCORE), np.nan)


def _build_interpolation_matrix(grid: Floats, scores: Floats) -> Floats:
    """Return the weights, by knot and score, of linear interpolation and extrapolation."""
    left_indices = np.clip(np.searchsorted(grid, scores) - 1, 0, len(grid) - 2)
    fractions, identity = (scores - grid[left_indices]) / np.diff(grid)[left_indices], np.eye(len(grid))
    return identity[:, left_indices] * (1 - fractions) + identity[:, left_indices + 1] * fractions


@cache
def _compute_normal_nodes(node_count: int) -> Floats:
    """Return the normal scores at the midpoints of `node_count` equally probable intervals."""
    return get_normal_scores(tuple((index + 0.5) / node_count for index in range(node_count)))
