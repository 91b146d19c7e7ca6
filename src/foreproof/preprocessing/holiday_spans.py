"""Holidays whose effect lasts several days, such as a shutdown, with the span estimated from the data."""

import re

import numpy as np

from foreproof.core.arrays import Days, Floats
from foreproof.core.public_holidays import get_holiday_table

_SPAN_NAME = re.compile(r"days ([+-]\d+) to ([+-]\d+) from (.*)")
_OFFSETS = np.arange(-31, 22)  # in days from a holiday's first day; Ramadan begins 30 days before Eid al-Fitr
_MAX_DISTANCE = 2  # in days, from a span to the holiday's first day
_MIN_OCCURRENCE_COUNT = 2
_SCREENING_THRESHOLD = 5.0  # a z-score; about 700 overlapping spans are compared for each holiday
_PADDING = np.timedelta64(45, "D")


def screen_holiday_spans(days: Days, residuals: Floats, country: str) -> list[str]:
    """Return, for each holiday, the span of days that best explains `residuals`, if it is significant."""
    if not residuals.std() > 0:
        return []
    names = []
    starts, stops = np.triu_indices(len(_OFFSETS) + 1, 2)
    is_near = (_OFFSETS[starts] <= _MAX_DISTANCE) & (_OFFSETS[stops - 1] >= -_MAX_DISTANCE)
    starts, stops = starts[is_near], stops[is_near]
    for name, first_days in _get_first_days(days, country).items():
        span_days = first_days[:, None] + _OFFSETS.astype("timedelta64[D]")
        indices = np.minimum(np.searchsorted(days, span_days), len(days) - 1)
        is_present = days[indices] == span_days
        if is_present[:, np.abs(_OFFSETS) <= _MAX_DISTANCE].any(axis=1).sum() < _MIN_OCCURRENCE_COUNT:
            continue
        cumulative_sums = np.append(0, np.cumsum((residuals[indices] * is_present).sum(axis=0)))
        cumulative_counts = np.append(0, np.cumsum(is_present.sum(axis=0)))
        scores = np.abs(cumulative_sums[stops] - cumulative_sums[starts]) / np.sqrt(
            np.maximum(cumulative_counts[stops] - cumulative_counts[starts], 1)
        )
        best_index = scores.argmax()
        if scores[best_index] > _SCREENING_THRESHOLD * residuals.std():
            names.append(
                f"days {_OFFSETS[starts[best_index]]:+} to {_OFFSETS[stops[best_index] - 1]:+} from {name}"
            )
    return names


def build_holiday_span_column(term_name: str, days: Days, country: str) -> Floats | None:
    """Return the indicator of a name from `screen_holiday_spans`, or None for any other `term_name`."""
    if not (match := _SPAN_NAME.fullmatch(term_name)):
        return None
    offsets = np.arange(int(match[1]), int(match[2]) + 1).astype("timedelta64[D]")
    first_days = _get_first_days(days, country).get(match[3], days[:0])
    return np.isin(days, first_days[:, None] + offsets).astype(np.float64)


def _get_first_days(days: Days, country: str) -> dict[str, Days]:
    """Return the first day of each occurrence of each holiday."""
    table = get_holiday_table(country, np.array([days[0] - _PADDING, days[-1] + _PADDING]))
    return {
        name: dates[np.append(True, np.diff(dates) > np.timedelta64(7, "D"))]
        for name, dates in table.dates_by_name.items()
    }
