"""The fixed grid on which every forecast distribution is represented."""

from collections.abc import Iterable
from functools import cache
from statistics import NormalDist

import numpy as np

from foreproof.core.arrays import Floats

# Symmetric about the median. It contains the deciles and the bounds of the 80, 90, 95 and 99% intervals.
QUANTILE_LEVELS = (
    0.001, 0.005, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.995, 0.999,
)  # fmt: skip
MEDIAN_INDEX = QUANTILE_LEVELS.index(0.5)
MAD_TO_STANDARD_DEVIATION = 1.4826  # the factor for the median absolute deviation of a normal distribution


@cache
def get_normal_scores(probabilities: tuple[float, ...] = QUANTILE_LEVELS) -> Floats:
    return np.array([NormalDist().inv_cdf(probability) for probability in probabilities])


@cache
def get_level_array(probabilities: tuple[float, ...]) -> Floats:
    return np.array(probabilities, np.float64)


def get_interval_probabilities(levels: tuple[float, ...]) -> tuple[float, ...]:
    """Return the probabilities of the lower and the upper bound of each interval level, given in percent."""
    return tuple(round(0.5 + side * level / 200, 12) for level in levels for side in (-1, 1))


def interpolate_quantiles(quantiles: Floats, probabilities: tuple[float, ...]) -> Floats:
    """Evaluate `quantiles`, whose second-last axis is QUANTILE_LEVELS, at other probabilities.

    Interpolation and extrapolation are linear in the normal score, so a normal distribution is exact.
    """
    grid_scores, normal_scores = get_normal_scores(), get_normal_scores(probabilities)
    floor_indices = np.clip(np.searchsorted(grid_scores, normal_scores, "right") - 1, 0, len(grid_scores) - 1)
    left_indices = np.minimum(floor_indices, len(grid_scores) - 2)
    fractions = (normal_scores - grid_scores[floor_indices]) / np.diff(grid_scores)[left_indices]
    interpolated_quantiles = quantiles[..., floor_indices, :]
    if fractions.any():
        interpolated_quantiles += fractions[:, None] * (
            quantiles[..., left_indices + 1, :] - quantiles[..., left_indices, :]
        )
    return interpolated_quantiles


def widen_quantiles(quantiles: Floats, variance: Floats) -> Floats:
    """Add an independent normal error with `variance` to `quantiles`, which are by level and step."""
    median, normal_scores = quantiles[MEDIAN_INDEX], get_normal_scores()[:, None]
    return median + np.sign(normal_scores) * np.hypot(quantiles - median, normal_scores * np.sqrt(variance))


def list_interval_levels(column_names: Iterable[str]) -> list[str]:
    """Return the levels of the `lo_LEVEL` columns in ascending order, as formatted in `column_names`."""
    return sorted((name.removeprefix("lo_") for name in column_names if name.startswith("lo_")), key=float)
