"""Draw normal scores from a Gaussian copula, a step at a time, in memory independent of the horizon."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.sample_paths import combine_antithetic_scores, update_autoregression
from foreproof.totals.factor_correlation import FactorCorrelation
from foreproof.totals.temporal_dependence import TemporalDependence


def compensate_attenuation(correlation: FactorCorrelation, temporal: TemporalDependence) -> FactorCorrelation:
    """Scale up the loadings, so that a sum over series keeps its variance when their persistence differs.

    A persistent part is uncorrelated with a transient one. So the correlation of two series is multiplied by
    the cosine of the difference of their `angles`, which are arccos(sqrt(persistent share)).
    """
    angles = np.arccos(np.sqrt(temporal.persistent_shares))
    cosines, norms = np.cos(angles - angles.mean()), np.linalg.norm(correlation.loadings, axis=1)
    return FactorCorrelation(correlation.loadings / np.maximum(cosines, np.maximum(norms, 0.5))[:, None])


def iter_normal_scores(
    temporal: TemporalDependence,
    correlation: FactorCorrelation | None,
    path_count: int,
    seed: tuple[int, int],
) -> Iterator[np.ndarray]:
    """Yield each step's scores, by series and path. The second half of the paths negates the first.

    With no `correlation`, all series share their random numbers. Then no series' paths depend on another's.
    """
    rng, draw_count = np.random.default_rng(seed), path_count // 2
    series_count = len(temporal.persistent_shares)
    if correlation is None:
        loadings, specific_scales = np.zeros((1, 0), np.float32), np.ones(series_count)
    else:
        loadings = correlation.loadings.astype(np.float32)
        specific_scales = np.sqrt(correlation.specific_variances)

    def update_states(states: np.ndarray, coefficients: Floats) -> None:
        common_parts = loadings @ rng.standard_normal((loadings.shape[1], draw_count), np.float32)
        specific_parts = rng.standard_normal((len(loadings), draw_count), np.float32)
        update_autoregression(states, coefficients, common_parts, specific_parts, specific_scales)

    persistent, transient = np.zeros((2, series_count, draw_count), np.float32)
    for states in (persistent, transient):
        update_states(states, np.zeros(series_count))
    for step in count(1):
        yield combine_antithetic_scores(persistent, transient, temporal.persistent_shares)
        update_states(persistent, np.sqrt(1 - temporal.is_random_walk / (step + 1)))
        update_states(transient, temporal.ar_coefficients)
