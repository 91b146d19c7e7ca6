"""The joint distribution of one cross-section. It is self-contained, so any worker can sample it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.totals.aggregation import SpanAggregator, SpanForecast
from foreproof.totals.coherent_samples import draw_coherent_samples
from foreproof.totals.copula import iter_normal_scores
from foreproof.totals.cross_section import CrossSection
from foreproof.totals.factor_correlation import FactorCorrelation
from foreproof.totals.marginals import compute_sample_quantiles, evaluate_quantile_functions
from foreproof.totals.reconciliation import Reconciler
from foreproof.totals.spans import Span
from foreproof.totals.temporal_dependence import TemporalDependence

PATH_COUNT = 1000
_SHARED_PATH_COUNT = 2000  # where series share their random numbers, whose noise then does not average out
_CHUNK_LENGTH = 128  # series that are aggregated at a time, if there is no hierarchy


@dataclass(frozen=True)
class JointForecast:
    reconciled: CrossSection | None  # None if there is no hierarchy
    span_forecasts: list[SpanForecast]  # for each span of the window


@dataclass(frozen=True)
class JointDistribution:
    """In a hierarchy, `temporal` and `correlation` describe the bottom series."""

    section: CrossSection
    temporal: TemporalDependence
    correlation: FactorCorrelation | None  # None if each series is only reduced over its own steps
    reconciler: Reconciler | None

    def iter_samples(self, path_count: int, seed: tuple[int, int]) -> Iterator[Floats]:
        """Yield each step's samples, by series and path."""
        section, scores = self.section, iter_normal_scores(self.temporal, self.correlation, path_count, seed)
        for step in range(section.horizon):
            if self.reconciler:
                yield draw_coherent_samples(self.reconciler, step, next(scores))
            else:
                yield evaluate_quantile_functions(section.quantiles[step], section.bounds, next(scores))

    def summarize_samples(self, spans: Sequence[Span], known: Floats) -> JointForecast:
        """`known` has the values up to the cutoff, by tick and series."""
        if (reconciler := self.reconciler) is None:
            return JointForecast(None, self._aggregate_separately(spans, known))
        section, hierarchy = self.section, reconciler.hierarchy
        aggregator, quantiles = SpanAggregator(spans, known), np.empty_like(section.quantiles)
        sample_iterator = self.iter_samples(PATH_COUNT, (0, 0))
        for step in range(section.horizon):
            samples = next(sample_iterator)
            quantiles[step] = compute_sample_quantiles(samples)
            aggregator.add_step(step + 1, reconciler.mean[step], samples)
            del samples  # the largest array of a run: free it before the next step allocates its own
        bounds = hierarchy.sum_bottom_values(section.bounds[hierarchy.bottom_indices])
        reconciled_section = replace(section, bounds=bounds, mean=reconciler.mean, quantiles=quantiles)
        return JointForecast(reconciled_section, [aggregator.forecasts[index] for index in range(len(spans))])

    def _aggregate_separately(self, spans: Sequence[Span], known: Floats) -> list[SpanForecast]:
        """A series' own aggregations need no dependence across series, so they are drawn in chunks."""
        chunks, step_count = [], max((int(span.offsets[-1]) for span in spans), default=0)
        for first_row in range(0, len(self.section.series_indices), _CHUNK_LENGTH):
            rows = slice(first_row, first_row + _CHUNK_LENGTH)
            chunk = JointDistribution(
                self.section.select_series(rows), self.temporal.select_series(rows), None, None
            )
            aggregator = SpanAggregator(spans, known[:, rows])
            for step, samples in zip(
                range(step_count), chunk.iter_samples(_SHARED_PATH_COUNT, (0, 0)), strict=False
            ):
                aggregator.add_step(step + 1, chunk.section.mean[step], samples)
            chunks.append(aggregator.forecasts)
        return [
            SpanForecast(
                np.concatenate([chunk[index].mean for chunk in chunks]),
                np.concatenate([chunk[index].quantiles for chunk in chunks]),
            )
            for index in range(len(spans))
        ]
