"""The forecast for any horizon or date."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa

from foreproof.config.schema import Config
from foreproof.core.columns import convert_to_integers, iter_runs
from foreproof.core.errors import InputError
from foreproof.execution.stage_context import StageContext
from foreproof.forecasting.settings import MAX_HORIZON
from foreproof.prediction.stored_forecast import iter_forecasts
from foreproof.storage.notice_table import NoticeWriter
from foreproof.storage.workspace import Workspace

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_HORIZON_MARGIN = 3  # steps, since a time's tick can differ from its count of steps around a clock change


def iter_horizon_forecasts(
    config: Config, workspace: Workspace, horizon: int | None, notices: NoticeWriter
) -> Iterator[pa.Table]:
    """Yield each batch's forecast. `horizon` defaults to the run's."""
    if horizon is not None and not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"The horizon must be from 1 to {MAX_HORIZON:,} steps, not {horizon:,}.")
    context = StageContext.open("predict", config, workspace)
    for result in iter_forecasts(context, context.source.get_horizon(horizon or config.forecast.horizon)):
        notices.add_notices(result.notices)
        yield result.table


def iter_date_forecasts(
    config: Config, workspace: Workspace, day: date, notices: NoticeWriter
) -> Iterator[pa.Table]:
    """Yield the rows dated `day`; or, for weeks and longer steps, the row of the step that contains it."""
    context = StageContext.open("predict", config, workspace)
    calendar = context.metadata.calendar
    if not calendar.is_dated:
        raise InputError("The data have no dates. Use --horizon, or set dataset.start.")
    if calendar.unit == "business" and not calendar.open_slots_by_day[day.weekday()].any():
        raise InputError(f"{day} is a {WEEKDAYS[day.weekday()]}, and the data have business days only.")
    local_calendar = replace(calendar, timezone=None)
    midnights = (np.datetime64(day) + np.arange(2)).astype("datetime64[us]").astype(np.int64)
    first_tick, last_tick = local_calendar.to_ticks(midnights - np.arange(2))
    earliest_tick = context.source.extents.last_ticks.min() + 1
    if last_tick < earliest_tick:
        earliest_date = calendar.get_tick_datetimes(np.array([earliest_tick])).item()
        raise InputError(f"{day} is not after the data. Forecasts begin on {earliest_date:%Y-%m-%d}.")
    horizon, is_excluded_holiday = (
        int(last_tick - earliest_tick) + _HORIZON_MARGIN,
        bool(calendar.closure_country),
    )
    for table in iter_horizon_forecasts(config, workspace, horizon, notices):
        times = convert_to_integers(table["time"])
        local_times = calendar.to_local_datetimes(times).astype(np.int64)
        is_excluded_holiday = (
            is_excluded_holiday and not (calendar.to_local_days(times) == np.datetime64(day)).any()
        )
        if first_tick != last_tick:  # the day spans several steps
            yield table.filter((local_times >= midnights[0]) & (local_times < midnights[1]))
        elif len(table):
            ticks = [local_calendar.to_ticks(local_times[rows]) for _, rows in iter_runs(table["id"])]
            yield table.filter(np.concatenate(ticks) == first_tick)
    if is_excluded_holiday:
        raise InputError(
            f"{day} has no forecast: the data have no rows on the holidays of {calendar.closure_country}."
        )
