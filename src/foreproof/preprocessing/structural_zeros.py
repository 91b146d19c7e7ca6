"""Structural zeros: phases of a cycle that are always zero, such as a shop's Sundays or solar nights."""

from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Bools
from foreproof.core.calendar import Calendar
from foreproof.core.series import ImputedSeries

_MIN_CYCLE_COUNT = 3
_SIGNIFICANCE_LEVEL = 1e-3  # the probability that random zeros, at the other phases' rate, fill a phase


def find_structural_zeros(series: ImputedSeries, calendar: Calendar) -> Bools | None:
    """Return a mask over the phases of a cycle, indexed by `tick % len(mask)`, or None if there are none."""
    if not series.zero_count:
        return None
    from foreproof.kernels.seasonality import find_zero_phases

    for period in reversed(calendar.seasons):
        if period == int(period) and period <= np.count_nonzero(series.observed):
            zero_mask, probability = find_zero_phases(
                series.y, series.observed, series.start, int(period), _MIN_CYCLE_COUNT
            )
            if probability < _SIGNIFICANCE_LEVEL:
                return zero_mask
    return None


def fill_structural_zeros(series: ImputedSeries, calendar: Calendar) -> tuple[ImputedSeries, Bools | None]:
    """Replace structural zeros with a trailing mean, so that they bias neither scale nor level.

    Return the filled series and the mask from `find_structural_zeros`.
    """
    zero_mask = find_structural_zeros(series, calendar)
    if zero_mask is None:
        return series, zero_mask
    keep_mask = ~zero_mask[(series.start + np.arange(len(series.y))) % len(zero_mask)]
    width = int((~zero_mask).sum())  # the other phases of one cycle
    means = np.convolve(series.y[keep_mask], np.full(width, 1 / width), "valid")
    y = np.where(keep_mask, series.y, means[np.maximum(keep_mask.cumsum() - width, 0)])
    return replace(series, y=y, observed=series.observed & keep_mask), zero_mask
