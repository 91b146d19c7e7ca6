"""Quantile forecasts in the hubverse model output format, with the task id columns that FluSight uses."""

from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa

from foreproof.config.schema import Config
from foreproof.core.calendar import DAY, Calendar
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.core.errors import InputError
from foreproof.execution.stage_context import StageContext
from foreproof.prediction.stored_forecast import iter_forecasts
from foreproof.storage.csv import open_csv_writer
from foreproof.storage.parquet import write_table
from foreproof.storage.schemas import get_quantile_names
from foreproof.storage.workspace import Workspace

HUB_QUANTILES = (0.01, 0.025, *(percent / 100 for percent in range(5, 100, 5)), 0.975, 0.99)


def write_hubverse(
    config: Config,
    workspace: Workspace,
    path: Path,
    target: str | None = None,
    reference_date: date | None = None,
) -> None:
    """Write the HUB_QUANTILES. `reference_date` has horizon 0, and defaults to the first step ahead."""
    config = config.model_copy(
        update={"forecast": config.forecast.model_copy(update={"quantiles": HUB_QUANTILES})}
    )
    context = StageContext.open("export", config, workspace)
    calendar = context.metadata.calendar
    if not (calendar.unit == "month" or (calendar.unit == "microsecond" and calendar.step % DAY == 0)):
        raise InputError(f"The hubverse format needs steps of whole days or months, not {calendar.freq}.")
    horizon = context.source.get_horizon(config.forecast.horizon)
    forecast = pa.concat_tables(result.table for result in iter_forecasts(context, horizon))
    first_time = calendar.get_following_times(context.source.timeline.end_time, 1)
    reference_day = np.datetime64(reference_date) if reference_date else calendar.to_local_days(first_time)[0]
    table = _build_quantile_rows(forecast, calendar, target or context.metadata.target, reference_day)
    if path.suffix.lower() == ".parquet":
        write_table(path, table)
    else:
        with open_csv_writer(path) as write_csv:
            write_csv(table)


def _build_quantile_rows(
    forecast: pa.Table, calendar: Calendar, target: str, reference_day: np.datetime64
) -> pa.Table:
    days = calendar.to_local_days(convert_to_integers(forecast["time"]))
    if calendar.unit == "month":
        distances, step_length = (
            days.astype("datetime64[M]") - reference_day.astype("datetime64[M]"),
            calendar.step,
        )
    else:
        distances, step_length = days - reference_day, calendar.step // DAY
    horizons, remainders = np.divmod(distances.astype(np.int64), step_length)
    if remainders.any():
        raise InputError(
            f"The reference date {reference_day} is not a whole number of steps from "
            f"{days[remainders.argmax()]}. Pass a --reference-date on the data's calendar."
        )
    rows = np.arange(len(forecast)).repeat(len(HUB_QUANTILES))
    values = np.column_stack(
        [convert_to_floats(forecast[name]) for name in get_quantile_names(HUB_QUANTILES)]
    )
    return pa.table(
        {
            "reference_date": np.full(len(rows), reference_day),
            "target": pa.repeat(target, len(rows)),
            "horizon": horizons[rows].astype(np.int32),
            "target_end_date": days[rows],
            "location": forecast["id"].take(rows),
            "output_type": pa.repeat("quantile", len(rows)),
            "output_type_id": np.tile(HUB_QUANTILES, len(forecast)),
            "value": values.ravel(),
        }
    )
