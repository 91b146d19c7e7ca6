"""The forecast by day of the year and weekday, as the Italian study tabulates it."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.config.schema import Config
from foreproof.core.columns import convert_to_integers
from foreproof.core.errors import InputError
from foreproof.execution.stage_context import StageContext
from foreproof.prediction.queries import WEEKDAYS
from foreproof.prediction.stored_forecast import iter_forecasts
from foreproof.preprocessing.periods import get_day_of_year, get_weekday
from foreproof.storage.workspace import Workspace

_PROFILE_HORIZON = 12 * 366  # days within which each day of the year falls on each weekday


def iter_day_forecasts(
    config: Config, workspace: Workspace, day_of_year: int, weekday_name: str
) -> Iterator[pa.Table]:
    """Yield each batch's forecast for the next date that is both `day_of_year` and that weekday."""
    matches = [name for name in WEEKDAYS if name.lower().startswith(weekday_name.lower())]
    if len(matches) != 1 or not 1 <= day_of_year <= 365:
        raise InputError("Give --day from 1 to 365, and --weekday as a name such as Monday.")
    for table in _iter_day_pairs(config, workspace):
        yield table.filter(
            pc.and_(pc.equal(table.column(1), day_of_year), pc.equal(table.column(2), matches[0]))
        )


def iter_profiles(config: Config, workspace: Workspace) -> Iterator[pa.Table]:
    """Yield, for each series of a batch, a table of 365 days of the year by 7 weekdays."""
    for table in _iter_day_pairs(config, workspace):
        rows_by_weekday = {name: table.filter(pc.equal(table.column(2), name)) for name in WEEKDAYS}
        keys = {name: rows_by_weekday["Monday"].column(index) for index, name in enumerate(("id", "day"))}
        yield pa.table(keys | {name: rows["point"] for name, rows in rows_by_weekday.items()})


def _iter_day_pairs(config: Config, workspace: Workspace) -> Iterator[pa.Table]:
    """Yield each series' first forecast for each day of the year and weekday, which are columns 1 and 2."""
    context = StageContext.open("predict", config, workspace)
    calendar = context.metadata.calendar
    if calendar.freq != "D":
        raise InputError("A day of the year with a weekday needs daily data. Use --date or --horizon.")
    for result in iter_forecasts(context, _PROFILE_HORIZON):
        dates = calendar.to_local_datetimes(convert_to_integers(result.table["time"]))
        days, weekdays = get_day_of_year(dates), get_weekday(dates)
        series_numbers = np.cumsum(convert_to_integers(result.table["step"]) == 1)
        _, first_rows = np.unique((series_numbers * 367 + days) * 7 + weekdays, return_index=True)
        table = result.table.add_column(1, "day", [days]).add_column(
            2, "weekday", pa.array(WEEKDAYS).take(weekdays)
        )
        yield table.take(first_rows[days[first_rows] <= 365])
