"""The correlation of one forecast's errors across steps.

A normal score is sqrt(w) P + sqrt(1 - w) T. The persistent part P is a standardised random walk or a
constant, and the transient part T is a stationary AR(1). The parameters are those of a grid whose
autocorrelations are nearest to the estimated ones. The estimate starts from a prior that the growth of the
intervals implies. The series' own errors correct it, and so, with a bounded weight, do those of the others.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints

LAGS: Ints = 2 ** np.arange(9)
# Weights in windows: of the prior, and at most of the other series' errors.
_PRIOR_WEIGHT, _MAX_POOLED_WEIGHT = 1.0, 15.0
# The prior's persistent share, by growth exponent. It is flat at both ends because an ensemble mixes members
# with and without persistence: simulated independent errors get up to 0.08, and random walks about 0.44.
_GROWTH_KNOTS, _SHARE_KNOTS = (0.08, 0.15, 0.3, 0.42), (0, 0.26, 0.56, 1)
_SIGNIFICANT_T_VALUE = 2.0
_AR_COEFFICIENTS = (0.0, -0.2, -0.4, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.87, 0.93, 0.97)
_PERSISTENT_SHARES = (0.0, 0.02, *np.linspace(0.05, 1, 20).tolist())
_CHUNK_LENGTH = 64  # series that are compared with the grid at a time


@dataclass(frozen=True)
class TemporalDependence:
    """Each field is by series."""

    persistent_shares: Floats
    ar_coefficients: Floats
    is_random_walk: Bools

    def select_series(self, selector: slice | Ints) -> TemporalDependence:
        return TemporalDependence(*(values[selector] for values in vars(self).values()))

    def compute_autocorrelations(self, horizon: int) -> Floats:
        """Return the mean correlation of steps that are each of LAGS apart, by series and lag."""
        steps = np.arange(1, horizon + 1)
        random_walk_correlations = [
            np.sqrt(steps[:-lag] / steps[lag:]).mean() if lag < horizon else 0 for lag in LAGS
        ]
        persistent_shares = self.persistent_shares[:, None]
        persistent_correlations = np.where(self.is_random_walk[:, None], random_walk_correlations, 1)
        return (
            persistent_shares * persistent_correlations
            + (1 - persistent_shares) * self.ar_coefficients[:, None] ** LAGS
        )


def compute_growth_exponents(spreads: Floats) -> Floats:
    """Regress the log of `spreads`, by step and series, on the log of the step. A random walk gives 0.5."""
    is_used = spreads > 0
    log_steps = np.log(np.arange(1, len(spreads) + 1))[:, None] * is_used
    centred_log_steps = (log_steps - log_steps.sum(axis=0) / np.maximum(is_used.sum(axis=0), 1)) * is_used
    slopes = (centred_log_steps * np.log(np.where(is_used, spreads, 1))).sum(axis=0)
    return np.clip(slopes / np.maximum((centred_log_steps**2).sum(axis=0), 1e-9), 0, 0.5)


def compute_prior_autocorrelations(growth_exponents: Floats, horizon: int) -> Floats:
    """The prior is exact for independent errors and a random walk, and close for an AR(1)."""
    is_random_walk = np.ones(len(growth_exponents), dtype=bool)
    persistent_shares = np.interp(growth_exponents, _GROWTH_KNOTS, _SHARE_KNOTS)
    prior = TemporalDependence(persistent_shares, np.minimum(2 * persistent_shares, 0.6), is_random_walk)
    return prior.compute_autocorrelations(horizon)


class TemporalEstimator:
    """Sums, by series and lag, how far the products of normal scores exceed the prior's."""

    def __init__(self, series_count: int) -> None:
        self._excesses, self._weights = np.zeros((2, series_count, len(LAGS)))
        self._independent_counts = np.zeros(len(LAGS))  # of all series' products

    def add_errors(self, series_indices: Ints, scores: Floats, growth_exponents: Floats) -> None:
        """`scores` is by step and series. They are not centred, since a bias also persists across steps."""
        prior = compute_prior_autocorrelations(growth_exponents, len(scores))
        series_count = _estimate_independent_series_count(scores)
        for index, lag in enumerate(LAGS[len(scores) > LAGS].tolist()):
            earlier_scores, later_scores = scores[:-lag], scores[lag:]
            products = np.nansum(earlier_scores * later_scores, axis=0) / len(earlier_scores)
            weights = np.nansum(earlier_scores**2 + later_scores**2, axis=0) / (2 * len(earlier_scores))
            self._excesses[series_indices, index] += products - prior[:, index] * weights
            self._weights[series_indices, index] += weights
            self._independent_counts[index] += series_count * len(earlier_scores)

    def fit_dependence(
        self, series_indices: Ints, growth_exponents: Floats, horizon: int
    ) -> TemporalDependence:
        horizon = max(horizon, 2)
        own_excesses, own_weights = self._excesses[series_indices], self._weights[series_indices]
        other_weights = np.maximum(self._weights.sum(axis=0) - own_weights, 0)
        other_means = (self._excesses.sum(axis=0) - own_excesses) / (other_weights + _PRIOR_WEIGHT)
        # The model has no negative persistence, so sampling noise would only ever widen a sum. A pooled
        # correction is therefore halved at _SIGNIFICANT_T_VALUE standard errors, and kept where it is larger.
        squared_t_values = other_means**2 * self._independent_counts
        other_means *= squared_t_values / (squared_t_values + _SIGNIFICANT_T_VALUE**2)
        pooled_weights = _PRIOR_WEIGHT + np.minimum(other_weights, _MAX_POOLED_WEIGHT)
        corrections = (own_excesses + pooled_weights * other_means) / (own_weights + pooled_weights)
        estimates = compute_prior_autocorrelations(growth_exponents, horizon) + corrections
        grid, pair_counts = _build_grid(), np.maximum(horizon - LAGS, 0)
        candidates, nearest_indices = grid.compute_autocorrelations(horizon), []
        for chunk in np.split(estimates, range(_CHUNK_LENGTH, len(estimates), _CHUNK_LENGTH)):
            distances = np.zeros((len(chunk), len(candidates)))
            for index in np.flatnonzero(pair_counts).tolist():
                distances += pair_counts[index] * (chunk[:, index, None] - candidates[:, index]) ** 2
            nearest_indices.append(distances.argmin(axis=1))
        return grid.select_series(np.concatenate(nearest_indices))


def _estimate_independent_series_count(scores: Floats) -> float:
    """Products of scores are correlated across series as the square of the scores' mean correlation."""
    series_count, values = int((~np.isnan(scores)).any(axis=0).sum()), np.nan_to_num(scores)
    if series_count < 2 or not values.any():
        return series_count
    correlation = ((values.sum(axis=1) ** 2).sum() / (values**2).sum() - 1) / (series_count - 1)
    return float(series_count / (1 + (series_count - 1) * correlation**2))


@cache
def _build_grid() -> TemporalDependence:
    persistent_shares, coefficients, random_walk_flags = np.array(
        list(product(_PERSISTENT_SHARES, _AR_COEFFICIENTS, (1, 0)))
    ).T
    return TemporalDependence(persistent_shares, coefficients, random_walk_flags == 1)
