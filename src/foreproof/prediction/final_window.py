"""The last window of one series: its cutoff, and the times to forecast."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from foreproof.core.arrays import Ints
from foreproof.core.calendar import Calendar
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.core.public_holidays import describe_unsupported_years
from foreproof.core.regular_series import count_through_last_observation
from foreproof.forecasting.series_source import PanelTimeline, SeriesSource
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec
from foreproof.forecasting.window import EvaluationWindow, TrainingSeries

_MAX_TIME = np.datetime64("9999-12-31", "us").astype(np.int64)  # Python and spreadsheets hold no later date


@dataclass(slots=True)
class FinalWindow:
    """One series at the end of the data."""

    source: SeriesSource
    training: TrainingSeries
    origin_time: int
    times: Ints  # to forecast
    steps: Ints  # the ticks from the origin to each of `times`

    @property
    def cutoff_time(self) -> int:
        """It follows `origin_time` if the last values are missing."""
        is_past = self.steps <= self.training.window.cutoff - self.training.origin
        return int(self.times[is_past].max(initial=self.origin_time))


def build_final_windows(
    sources: list[SeriesSource], timeline: PanelTimeline, horizon: int
) -> list[FinalWindow]:
    """If the last values are missing, the times run from the last observation to the panel's horizon."""
    build_window, windows = cache(partial(_build_window, timeline.calendar, horizon)), []
    for source in sources:
        origin_time, origin = timeline.end_time, source.final_cutoff
        if source.observed_length:
            origin_time = source.series.time.item(count_through_last_observation(source.series.y) - 1)
            origin = source.last_observed_tick
        window, times, steps = build_window(origin_time, origin, source.final_cutoff)
        windows.append(FinalWindow(source, source.get_training_series(window), origin_time, times, steps))
    return windows


def extend_horizons(states: dict[str, SeriesState], windows: list[FinalWindow]) -> dict[str, SeriesState]:
    """Return `states`, which are by series id, with the step count of each series' window."""
    return {
        training.id: states[training.id].extend_horizon(training.step_count, training.keys)
        for training in (window.training for window in windows)
        if training.id in states
    }


def _build_window(
    calendar: Calendar, horizon: int, origin_time: int, origin: int, cutoff: int
) -> tuple[EvaluationWindow, Ints, Ints]:
    """Return the window, the times to forecast, and the ticks from `origin` to each of them."""
    times = calendar.get_following_times(origin_time, cutoff - origin + horizon)
    if calendar.is_dated and not origin_time < times.min() <= times.max() < _MAX_TIME:
        raise InputError(f"{horizon:,} steps ahead is past the year 9999. Lower forecast.horizon.")
    steps = np.maximum(calendar.to_ticks(times) - origin, 1)
    if cutoff > origin:
        row_count = int(np.searchsorted(steps, cutoff - origin, "right")) + horizon
        times, steps = times[:row_count], steps[:row_count]
    return EvaluationWindow(cutoff, max(origin + int(steps[-1]) - cutoff, 1), is_final=True), times, steps


def iter_window_notices(window: FinalWindow, spec: ForecastSpec) -> Iterator[Notice]:
    source, training, regressor_names = window.source, window.training, spec.regressors
    format_time = source.timeline.calendar.format_time
    if source.has_stopped:
        message = (
            f"Its last value is at {format_time(window.origin_time)} and its rows stop before the others' "
            f"({format_time(source.timeline.end_time)}), so its forecast ends at "
            f"{format_time(window.times[-1])}."
        )
        yield Notice("stopped-early", message, training.id)
    elif (missing_count := training.window.cutoff - training.origin) > 0:
        message = (
            f"Its last {missing_count:,} values are missing, so it is forecast from "
            f"{format_time(window.origin_time)} through to the same last date as the others."
        )
        yield Notice("trailing-gap", message, training.id)
    if spec.country and spec.calendar.is_dated:
        days = spec.calendar.to_local_days(np.array([window.origin_time, window.times[-1]]))
        if description := describe_unsupported_years(spec.country, days):
            yield Notice("holiday-years", description)
    if not regressor_names:
        return
    future_steps = window.steps[window.steps > training.window.cutoff - training.origin]
    unknown_counts = np.isnan(training.rows.regressors[len(training.rows.y) + future_steps - 1]).sum(axis=0)
    for name, unknown_count, lead in zip(regressor_names, unknown_counts, source.leads, strict=True):
        if unknown_count and lead:
            message = f"{name} has no value for {unknown_count:,} of the {len(future_steps):,} steps ahead"
            yield Notice("short-plan", f"{message}, so it is forecast, and the intervals widen.", training.id)
