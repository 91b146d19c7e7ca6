"""Downweight the rows of occasional events, such as promotions, whose effect varies far more than the noise.

Without this, a promotion that sells less than usual is mistaken for a fall in the level of the series.
"""

from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Bools, Floats
from foreproof.core.calendar import Calendar
from foreproof.core.series import ImputedSeries
from foreproof.preprocessing.imputation import fill_gaps

_MAX_EVENT_SHARE = 0.4
_MAX_EVENT_LENGTH = 14  # in rows, on average; a longer departure is a regime, such as a new list price
_MIN_VARIANCE_RATIO = 3.0  # of event rows to other rows


@dataclass(frozen=True)
class EventNoise:
    values: Floats  # by training row: the estimated deviation of each event from the mean effect
    variances: Floats  # by forecast step


def _find_event_rows(values: Floats, train_length: int) -> Bools:
    """Return a mask of the rows where `values` differs from its training median.

    It is all false if their share exceeds _MAX_EVENT_SHARE, or their mean run length _MAX_EVENT_LENGTH.
    """
    from foreproof.kernels.order_statistics import select_median

    is_event = np.abs(values - select_median(values[:train_length].copy())) > 0  # false for an unknown value
    row_count = int(np.count_nonzero(is_event[:train_length]))
    event_count = int(np.count_nonzero(is_event[1:train_length] & ~is_event[: train_length - 1]))
    return is_event & (row_count <= min(_MAX_EVENT_SHARE * train_length, _MAX_EVENT_LENGTH * event_count))


def estimate_event_noise(
    adjusted_y: Floats, regressors: list[Floats], series: ImputedSeries, calendar: Calendar
) -> EventNoise | None:
    """Return None unless event rows have excess variance.

    `adjusted_y` is the transformed `series` without its effects. `regressors` cover its history and horizon.
    """
    event_mask = np.any([_find_event_rows(values, len(adjusted_y)) for values in regressors], axis=0)
    if not event_mask.any():
        return None
    is_event = event_mask[: len(adjusted_y)] & series.observed
    is_regular = ~event_mask[: len(adjusted_y)] & series.observed
    differences = np.diff(adjusted_y)[is_regular[1:] & is_regular[:-1]]
    if is_event.sum() < 2 or len(differences) < 8:
        return None
    regular_variance = 0.75 * np.mean(differences**2)  # of white noise around its neighbours' mean
    residuals = adjusted_y - fill_gaps(adjusted_y, is_regular, series.start, calendar, "seasonal")
    event_variance = np.mean(residuals[is_event] ** 2)
    if not event_variance > _MIN_VARIANCE_RATIO * regular_variance:
        return None
    excess_variance = event_variance - regular_variance
    return EventNoise(
        residuals * is_event * (excess_variance / event_variance),
        excess_variance * event_mask[len(adjusted_y) :],
    )
