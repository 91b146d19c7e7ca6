"""Reduce sample paths over spans of steps."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.totals.marginals import compute_sample_quantiles
from foreproof.totals.spans import Span

_OPERATORS = {"sum": np.add, "mean": np.add, "max": np.maximum, "min": np.minimum}
_IDENTITIES = {"sum": 0.0, "mean": 0.0, "max": -np.inf, "min": np.inf}


@dataclass(frozen=True)
class SpanForecast:
    """By series. NaN marks a series whose forecast ends before the span does."""

    mean: Floats
    quantiles: Floats  # by series and level of QUANTILE_LEVELS


class SpanAggregator:
    """Takes the steps in order, and holds only the spans that are in progress."""

    def __init__(self, spans: Sequence[Span], known: Floats) -> None:
        """`known` has the values up to the cutoff, by tick and series."""
        self._spans, self._known = spans, known
        self._span_indices: dict[int, list[int]] = defaultdict(list)  # by offset
        for index, span in enumerate(spans):
            for offset in span.offsets.tolist():
                self._span_indices[offset].append(index)
        self._partial: dict[int, tuple[Floats, Floats]] = {}  # the reduced means and samples
        self.forecasts: dict[int, SpanForecast] = {}  # by index of span

    def add_step(self, offset: int, mean: Floats, samples: Floats) -> None:
        indices = self._span_indices.get(offset, [])
        for index in indices:
            span = self._spans[index]
            if index not in self._partial:
                observed_aggregate = _reduce_values(span, self._get_observed_part(span))
                self._partial[index] = (
                    observed_aggregate,
                    observed_aggregate[:, None].repeat(samples.shape[1], axis=1),
                )
            for accumulator, values in zip(self._partial[index], (mean, samples), strict=True):
                _OPERATORS[span.function](accumulator, values, out=accumulator)
        for index in dict.fromkeys(indices):
            if self._spans[index].offsets[-1] == offset:
                self.forecasts[index] = self._summarize_span(self._spans[index], *self._partial.pop(index))

    def _get_observed_part(self, span: Span) -> Floats:
        return self._known[len(self._known) - 1 + span.offsets[span.offsets <= 0]]

    def _summarize_span(self, span: Span, mean: Floats, samples: Floats) -> SpanForecast:
        """The mean of a sum is the sum of the means, which has no sampling error."""
        quantiles = compute_sample_quantiles(samples)
        if span.function == "mean":
            value_counts = len(span.offsets) - np.isnan(self._get_observed_part(span)).sum(axis=0)
            return SpanForecast(mean / value_counts, quantiles / value_counts[:, None])
        return SpanForecast(mean if span.function == "sum" else samples.mean(axis=1), quantiles)


def compute_actual_values(span: Span, actual: Floats, past_length: int) -> Floats:
    """Reduce `actual`, which starts `past_length` ticks before the horizon. A missing value gives NaN."""
    values = _OPERATORS[span.function].reduce(actual[past_length - 1 + span.offsets])
    return values / len(span.offsets) if span.function == "mean" else values


def compute_naive_values(span: Span, known: Floats) -> Floats:
    """Reduce the forecast that repeats the last of the `known` values."""
    values = known[len(known) - 1 + np.minimum(span.offsets, 0)]
    value_counts = np.maximum((~np.isnan(values)).sum(axis=0), 1) if span.function == "mean" else 1
    return _reduce_values(span, values) / value_counts


def _reduce_values(span: Span, values: Floats) -> Floats:
    """Ticks before a series' start are NaN, and are skipped."""
    identity = _IDENTITIES[span.function]
    return _OPERATORS[span.function].reduce(values, initial=identity, where=~np.isnan(values))
