"""How a series' noise grows with its level (Tukey's spread-versus-level regression)."""

import numpy as np

from foreproof.core.arrays import Floats, get_range

# Chosen on the development panels of docs/accuracy.md.
_MIN_BLOCK_COUNT, _MAX_TREND_CORRELATION, _MAX_ZERO_SHARE = 8, 0.7, 0.25
_MIN_SLOPE = 0.55  # 0.5 is Poisson noise, and 1 is noise in proportion to the level


def has_proportional_noise(y: Floats, block_length: int, min_level_ratio: float) -> bool:
    """Return whether the level rises and falls by `min_level_ratio`, and the noise does so with it.

    Epidemics and page views do. A trending series does not count, since its log extrapolates exponentially.
    """
    block_count = len(y) // block_length
    minimum, maximum = get_range(y)
    if block_count < _MIN_BLOCK_COUNT or minimum < 0 or maximum < min_level_ratio * minimum:
        return False
    if np.count_nonzero(y == 0) > _MAX_ZERO_SHARE * len(y):
        return False
    blocks = y[len(y) % block_length :].reshape(block_count, block_length).T.copy()
    levels, spreads = np.add.reduce(blocks), np.add.reduce(np.abs(blocks[1:] - blocks[:-1]))
    indices = spreads.nonzero()[0]
    if len(indices) < _MIN_BLOCK_COUNT:
        return False
    log_levels = np.log(levels[indices])
    sorted_levels, trim_count = np.sort(log_levels), len(indices) // 10
    if sorted_levels[-1 - trim_count] - sorted_levels[trim_count] < np.log(min_level_ratio):
        return False
    log_levels, times = (
        log_levels - sorted_levels.sum() / len(indices),
        indices - indices.sum() / len(indices),
    )
    sum_of_squares = log_levels @ log_levels
    is_trending = (log_levels @ times) ** 2 > _MAX_TREND_CORRELATION**2 * sum_of_squares * (times @ times)
    return bool(not is_trending and log_levels @ np.log(spreads[indices]) > _MIN_SLOPE * sum_of_squares)
