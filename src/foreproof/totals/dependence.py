"""Estimate the dependence across steps and series from the windows that ended by a cutoff."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.quantiles import get_normal_scores
from foreproof.totals.cross_section import CrossSection
from foreproof.totals.factor_correlation import ErrorSample
from foreproof.totals.marginals import compute_normal_scores
from foreproof.totals.temporal_dependence import (
    TemporalDependence,
    TemporalEstimator,
    compute_growth_exponents,
)

_MAX_WINDOW_COUNT, _MAX_COLUMN_COUNT = 24, 96  # bound the number of factors


@dataclass(frozen=True)
class WindowErrors:
    """The errors of a cross-section, as normal scores."""

    cutoff: int
    series_indices: Ints
    scores: Floats  # by step and series; NaN where there is none
    growth_exponents: Floats  # by series

    @classmethod
    def from_section(cls, section: CrossSection, y: Floats) -> WindowErrors:
        scores = compute_normal_scores(y, section.quantiles, get_normal_scores())
        return cls(section.cutoff, section.series_indices, scores, compute_growth_exponents(section.spreads))

    @property
    def end(self) -> int:
        return self.cutoff + len(self.scores)


class DependenceEstimator:
    """Query it in order of cutoff. A window is used only once its last step is at or before the cutoff."""

    def __init__(self, series_count: int, errors: Iterable[WindowErrors] = ()) -> None:
        self._temporal, self._pending, self._ended = (
            TemporalEstimator(series_count),
            list(errors),
            list[WindowErrors](),
        )

    def add_errors(self, errors: WindowErrors) -> None:
        self._pending.append(errors)

    def advance_to_cutoff(self, cutoff: int) -> None:
        for errors in self._pending:
            if errors.end <= cutoff:
                self._temporal.add_errors(errors.series_indices, errors.scores, errors.growth_exponents)
                self._ended = [*self._ended, errors][-_MAX_WINDOW_COUNT:]
        self._pending = [errors for errors in self._pending if errors.end > cutoff]

    def fit_temporal_dependence(self, section: CrossSection, horizon: int) -> TemporalDependence:
        """Only the first `horizon` steps are read, so a longer forecast extends the same paths."""
        growth_exponents = compute_growth_exponents(section.spreads[:horizon])
        return self._temporal.fit_dependence(section.series_indices, growth_exponents, horizon)

    def build_error_sample(self, series_indices: Ints) -> ErrorSample:
        """Take evenly spaced steps from the latest windows, except those that few of the series share."""
        shared_series_counts = [
            int(np.isin(errors.series_indices, series_indices).sum()) for errors in self._ended
        ]
        windows = [
            errors
            for errors, shared_count in zip(self._ended, shared_series_counts, strict=True)
            if 2 * shared_count >= max(shared_series_counts)
        ]
        blocks, effective_size = [np.empty((len(series_indices), 0))], 0.0
        for errors in windows:
            step_count = min(len(errors.scores), _MAX_COLUMN_COUNT // len(windows))
            steps = np.linspace(0, len(errors.scores) - 1, step_count).round().astype(np.int64)
            _, rows, columns = np.intersect1d(series_indices, errors.series_indices, True, True)
            block = np.zeros((len(series_indices), step_count))
            block[rows] = np.nan_to_num(errors.scores[steps][:, columns]).T
            # Satterthwaite's degrees of freedom, from the second moments of the steps over the series.
            moments = block.T @ block
            if moments.any():
                effective_size += _estimate_independent_step_count(moments, len(rows))
                blocks.append(block)
        return ErrorSample(np.hstack(blocks), effective_size)


def _estimate_independent_step_count(moments: Floats, series_count: int) -> float:
    """Return trace(M)^2 / trace(M^2), less the bias that estimating M from `series_count` series causes."""
    concentration = float((moments**2).sum() / np.trace(moments) ** 2) - 1 / max(series_count, 2)
    return 1 / max(concentration, 1 / len(moments))
