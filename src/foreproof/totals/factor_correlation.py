"""Correlations between series in factor form, so that no matrix of series by series is ever built."""

from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Floats, Ints

_PRIOR_CORRELATION = 0.1  # between any two series; it has the weight of one independent error
_MIN_SHRINKAGE = 0.05  # keeps the matrix positive definite


@dataclass(frozen=True)
class FactorCorrelation:
    """The matrix `loadings @ loadings.T`, with ones on its diagonal."""

    loadings: Floats  # by series and factor

    @property
    def specific_variances(self) -> Floats:
        return np.maximum(1 - (self.loadings**2).sum(axis=1), 0)


@dataclass(frozen=True)
class ErrorSample:
    """Normal scores of earlier errors. A column holds every series' error from one cutoff for one date."""

    scores: Floats  # by series and column; 0 where there is none
    effective_size: float  # the equivalent number of independent columns

    def select_series(self, selector: Ints) -> ErrorSample:
        return ErrorSample(self.scores[selector], self.effective_size)

    def shrink_to_identity(self) -> FactorCorrelation:
        """Return the estimator of Schäfer and Strimmer (2005), which MinT uses."""
        directions = self._normalize_scores()
        return FactorCorrelation(np.sqrt(1 - self._estimate_shrinkage(directions, 0)) * directions)

    def shrink_to_equicorrelation(self) -> FactorCorrelation:
        """Shrink towards the mean correlation, as Ledoit and Wolf (2004) do. It keeps a sum's variance."""
        directions, effective_size = self._normalize_scores(), self.effective_size
        other_count = int(directions.any(axis=1).sum()) - 1
        if other_count < 1:
            return FactorCorrelation(np.full((len(directions), 1), np.sqrt(_PRIOR_CORRELATION)))
        # The variance of the scores' sum, relative to that of independent series, is shrunk on a log scale.
        sample_ratio = max(float((directions.sum(axis=0) ** 2).sum()) / (other_count + 1), 1e-3)
        shrunk_ratio = sample_ratio * ((1 + other_count * _PRIOR_CORRELATION) / sample_ratio) ** (
            1 / (effective_size + 1)
        )
        shrinkage = self._estimate_shrinkage(directions, (sample_ratio - 1) / other_count)
        target_ratio = (shrunk_ratio - (1 - shrinkage) * sample_ratio) / shrinkage
        target_correlation = min(max((target_ratio - 1) / other_count, 0), 1)
        mean_correlation = min(max((shrunk_ratio - 1) / other_count, 0), 1)  # for a series with no errors
        common_loadings = np.sqrt(
            np.where(directions.any(axis=1), shrinkage * target_correlation, mean_correlation)
        )
        return FactorCorrelation(np.column_stack([common_loadings, np.sqrt(1 - shrinkage) * directions]))

    def _normalize_scores(self) -> Floats:
        norms = np.sqrt((self.scores**2).sum(axis=1, keepdims=True))
        return self.scores / np.where(norms > 0, norms, 1)

    def _estimate_shrinkage(self, directions: Floats, target_correlation: float) -> float:
        """Return the correlations' sampling variance over their mean squared distance from the target."""
        series_count = int(directions.any(axis=1).sum())
        if series_count < 2:
            return 1.0
        pair_count = series_count * (series_count - 1)
        mean = (float((directions.sum(axis=0) ** 2).sum()) - series_count) / pair_count
        mean_square = (float(((directions.T @ directions) ** 2).sum()) - series_count) / pair_count
        distance = mean_square - 2 * target_correlation * mean + target_correlation**2
        variance = (1 - mean**2) ** 2 / self.effective_size
        return min(max(variance / max(distance, 1e-12), _MIN_SHRINKAGE), 1.0)
