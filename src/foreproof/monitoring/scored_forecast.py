"""One issued forecast's rows, joined with the actual values, the baselines and its backtest's errors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import ndtri

from foreproof.core.calendar import Calendar
from foreproof.core.model_names import CHOSEN, NAIVE, SEASONAL_NAIVE
from foreproof.core.quantiles import list_interval_levels
from foreproof.storage.parquet import TableReader, read_table
from foreproof.storage.workspace import Workspace

BACKTEST_PREFIX = "backtest_"


@dataclass(frozen=True)
class ScoredForecast:
    """In both frames `time` and `cutoff` are integers, and `coverage_LEVEL` is 1 inside that interval.

    `normal_score` is the absolute error in standard deviations, assuming a normal forecast distribution.
    """

    name: str
    calendar: Calendar
    rows: pd.DataFrame  # the forecast's rows that have an actual value `y`
    backtest: pd.DataFrame  # the chosen rows of the first scheme, with the window's MASE `scale`


def score_forecast(
    name: str, workspace: Workspace, calendar: Calendar, actuals: pd.DataFrame
) -> ScoredForecast:
    with TableReader(workspace.forecast) as reader:
        value_columns = _list_value_columns(reader.schema)
        forecast = convert_to_frame(reader.read_all(["id", "cutoff", "time", "step", *value_columns]))
    rows = _add_errors(forecast.merge(actuals, on=["id", "time"]).dropna(subset="point"))
    backtest = _read_backtest(workspace, rows["id"].unique().tolist())
    # The mean for the same series and step, so that the backtest's metrics weight rows as the forecast's do.
    metric_columns = [column for column in backtest if column.startswith(("error", "absolute_", "coverage_"))]
    backtest_means = backtest.groupby(["id", "step"])[metric_columns].mean().add_prefix(BACKTEST_PREFIX)
    rows = _add_baselines(rows, workspace, calendar).merge(
        backtest_means.reset_index(), "left", on=["id", "step"]
    )
    return ScoredForecast(name, calendar, rows, backtest)


def convert_to_frame(table: pa.Table) -> pd.DataFrame:
    """Convert `time` and `cutoff` to integers, so that frames with different time zones can be joined."""
    columns = {
        name: table[name].cast(pa.int64()) if name in ("time", "cutoff") else table[name]
        for name in table.column_names
    }
    return pa.table(columns).to_pandas()


def select_test_level(rows: pd.DataFrame) -> str:
    return min(list_interval_levels(rows.columns), key=lambda level: abs(float(level) - 95))


def compute_interval_ratios(rows: pd.DataFrame, level: str) -> pd.Series:
    """Return each absolute error over the interval's half-width on its side. Above 1 is outside."""
    bound = rows[f"hi_{level}"].where(rows["error"] < 0, rows[f"lo_{level}"])
    return rows["absolute_error"] / (bound - rows["point"]).abs()


def _list_value_columns(schema: pa.Schema) -> list[str]:
    bound_columns = (
        field.name
        for field in schema
        if field.name.startswith(("lo_", "hi_")) and pa.types.is_floating(field.type)
    )
    return ["point", *bound_columns]


def _add_errors(rows: pd.DataFrame) -> pd.DataFrame:
    y, error = rows["y"], rows["point"] - rows["y"]
    tolerance = 1e-9 * y.abs()  # for rounding error at a bound, as in the backtest
    coverage = {
        f"coverage_{level}": y.between(rows[f"lo_{level}"] - tolerance, rows[f"hi_{level}"] + tolerance)
        .astype(float)
        .where(rows[f"lo_{level}"].notna())
        for level in list_interval_levels(rows.columns)
    }
    rows = rows.assign(error=error, absolute_error=error.abs(), absolute_y=y.abs(), **coverage)
    level = select_test_level(rows)
    normal_score = compute_interval_ratios(rows, level) * ndtri(0.5 + float(level) / 200)
    return rows.assign(normal_score=normal_score.where(np.isfinite(normal_score)))


def _read_backtest(workspace: Workspace, series_ids: list[str]) -> pd.DataFrame:
    windows = read_table(
        workspace.get_interim_path("backtest", "windows"), ["id", "scheme", "cutoff", "scale"]
    )
    scheme = windows["scheme"][0].as_py() if len(windows) else ""
    is_selected = (
        pc.field(CHOSEN)
        & (pc.field("scheme") == scheme)
        & pc.field("id").isin(pa.array(series_ids, pa.string()))
    )
    with TableReader(workspace.backtest) as reader:
        columns = ["id", "scheme", "cutoff", "time", "step", "y", CHOSEN, *_list_value_columns(reader.schema)]
        batches = [batch.filter(is_selected) for batch in reader.iter_batches(columns)]
        table = pa.concat_tables(batches or [reader.schema.empty_table().select(columns)])
    rows = convert_to_frame(table).merge(convert_to_frame(windows), on=["id", "scheme", "cutoff"])
    return _add_errors(rows.drop(columns=["scheme", CHOSEN]))


def _add_baselines(rows: pd.DataFrame, workspace: Workspace, calendar: Calendar) -> pd.DataFrame:
    """Add the naive and seasonal naive forecasts, from the data as they were when the forecast was issued."""
    history = convert_to_frame(read_table(workspace.series, ["id", "time", "y"])).dropna()
    values = history.groupby(["id", calendar.compute_ticks(history["time"].to_numpy(np.int64))])["y"].last()
    naive = rows["id"].map(history.groupby("id")["y"].last()).to_numpy(float)
    times, cutoffs = rows["time"].to_numpy(np.int64), rows["cutoff"].to_numpy(np.int64)
    source_ticks = calendar.compute_seasonal_naive_ticks(times, cutoffs)
    source_keys = pd.MultiIndex.from_arrays([rows["id"], source_ticks])
    seasonal_naive = values.reindex(source_keys).to_numpy()
    return rows.assign(
        **{NAIVE: naive, SEASONAL_NAIVE: np.where(np.isnan(seasonal_naive), naive, seasonal_naive)}
    )
