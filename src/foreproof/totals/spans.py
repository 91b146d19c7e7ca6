"""The runs of steps that `forecast.aggregations` reduces at one cutoff."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from foreproof.core.arrays import Ints
from foreproof.core.calendar import Calendar
from foreproof.core.errors import InputError
from foreproof.core.public_holidays import is_holiday
from foreproof.forecasting.aggregation_settings import AggregationFunction, AggregationSettings
from foreproof.ingest.alignment.frequency_names import parse_frequency


@dataclass(frozen=True)
class Span:
    name: str  # of the aggregation
    function: AggregationFunction
    start: int  # the time of its first step
    end: int  # the time of its last step
    offsets: Ints  # each step's tick minus the cutoff, so at most 0 if observed; a clock change repeats one


def iter_spans(
    aggregations: Mapping[str, AggregationSettings], calendar: Calendar, cutoff_time: int, horizon: int
) -> Iterator[Span]:
    """Yield the spans that end within `horizon` ticks of the cutoff."""
    # Times beyond `horizon` show whether the last period is complete, even if a clock change repeats a tick.
    future_times = calendar.get_following_times(cutoff_time, 2 * horizon + 1)
    cutoff = calendar.to_ticks(np.array([cutoff_time]))[0]
    for name, settings in aggregations.items():
        if settings.period is None:
            runs = [future_times[: settings.steps]]
        else:
            times = np.append(_list_observed_times(calendar, settings.period, cutoff_time), future_times)
            runs = np.split(
                times, np.flatnonzero(np.diff(_compute_period_indices(calendar, settings.period, times))) + 1
            )
        for run in runs:
            offsets = calendar.to_ticks(run) - cutoff
            offsets[run > cutoff_time] = np.maximum(offsets[run > cutoff_time], 1)
            if 0 < offsets[-1] <= horizon and run[-1] < future_times[-1]:
                yield Span(name, settings.function, int(run[0]), int(run[-1]), offsets)


def check_aggregations(
    aggregations: Mapping[str, AggregationSettings], calendar: Calendar, cutoff_time: int, horizon: int
) -> None:
    """Raise InputError for an aggregation that would have no row in a forecast of `horizon` steps."""
    last_time = calendar.get_following_times(cutoff_time, horizon)[-1]
    for name, settings in aggregations.items():
        if settings.period and not calendar.is_dated:
            raise InputError(f"forecast.aggregations.{name}: the data have no dates, so give `steps`.")
        step_count, search_horizon = settings.steps, horizon
        while step_count is None:
            if span := next(iter_spans({name: settings}, calendar, cutoff_time, search_horizon), None):
                step_count = int((span.offsets > 0).sum()) if span.end > last_time else 0
            search_horizon *= 2
        if step_count > horizon:
            raise InputError(
                f"forecast.aggregations.{name} needs {step_count:,} steps ahead, and the horizon is "
                f"{horizon:,}. Set forecast.horizon to {step_count} or more."
            )


def _compute_period_indices(calendar: Calendar, period: str, times: Ints) -> Ints:
    """Return the period index of each of `times`, on the local clock."""
    frequency = parse_frequency(period)[0]
    periods = replace(frequency.calendar, timezone=calendar.timezone)
    return (periods.count_units(times) + frequency.max_forward_shift - periods.phase) // periods.step


def _list_observed_times(calendar: Calendar, period: str, cutoff_time: int) -> Ints:
    """Return the times of the cutoff's period, up to the cutoff."""
    step_count = 32
    while True:
        times = calendar.shift_times(np.array([cutoff_time]), np.arange(-step_count, 1))
        period_indices = _compute_period_indices(calendar, period, times)
        if period_indices[0] != period_indices[-1]:
            break
        step_count *= 4
    times = times[period_indices == period_indices[-1]]
    if calendar.closure_country:
        return times[
            ~is_holiday(calendar.closure_country, calendar.to_local_days(times), calendar.closure_names)
        ]
    return times
