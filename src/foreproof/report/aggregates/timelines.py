"""The final forecast and the history before it, for single series and summed over a panel."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Floats, Ints
from foreproof.core.columns import convert_to_floats, convert_to_integers, iter_runs
from foreproof.core.id_index import IdIndex
from foreproof.report.aggregates.keyed_sums import KeyedSums
from foreproof.report.stored_run import StoredRun, iter_encoded_batches


@dataclass(frozen=True)
class Timeline:
    """The imputed history of a series or of a sum of series, and then its mean forecast."""

    history_ticks: Ints
    history: Floats
    forecast_times: Ints
    forecast_ticks: Ints
    forecast: Floats
    missing_series_counts: Ints | None = None  # by history tick: the summed series that had not started

    def count_missing_series(self, lag: int) -> int:
        """Return the maximum count of series with no history at any tick of `get_lagged_history(lag)`."""
        if self.missing_series_counts is None:
            return 0
        return int(self.missing_series_counts[np.isin(self.history_ticks, self.forecast_ticks - lag)].max())

    def get_lagged_history(self, lag: int) -> Floats | None:
        """Return the history `lag` ticks before each forecast step, or None if any value is missing."""
        ticks = self.forecast_ticks - lag
        if not np.isin(ticks, self.history_ticks).all():
            return None
        return self.history[np.searchsorted(self.history_ticks, ticks)]


def sum_timelines(run: StoredRun, series_ids: IdIndex, is_averaged: bool = False) -> Timeline:
    """Sum, or average, series with one end time. Drop the ticks that under half of the series have."""
    forecast, history = KeyedSums(), KeyedSums()
    for table in _iter_forecast_rows(run, series_ids):
        forecast.add_rows(convert_to_integers(table["time"]), convert_to_floats(table["mean"]))
    for table in _iter_history_rows(run, series_ids):
        history.add_rows(convert_to_integers(table["tick"]), convert_to_floats(table["y"]))
    # A series whose last values are blank has forecasts where the others have history.
    is_horizon = np.arange(len(forecast.keys)) >= len(forecast.keys) - run.summary["horizon"]
    ticks, series_counts = run.calendar.compute_ticks(forecast.keys), forecast.counts.astype(int)
    pre_horizon_counts = np.where(is_horizon, 0, series_counts)
    history.add_rows(np.repeat(ticks, pre_horizon_counts), np.repeat(forecast.means[0], pre_horizon_counts))
    history.retain_keys(2 * history.counts >= len(series_ids))
    return Timeline(
        history_ticks=history.keys,
        history=(history.means if is_averaged else history.sums)[0],
        forecast_times=forecast.keys[is_horizon],
        forecast_ticks=ticks[is_horizon],
        forecast=(forecast.means if is_averaged else forecast.sums)[0, is_horizon],
        missing_series_counts=len(series_ids) - history.counts.astype(np.int64),
    )


def read_timelines(run: StoredRun, series_ids: IdIndex, max_lag: int) -> dict[str, Timeline]:
    """Return each series' own timeline, with the last `max_lag` ticks of its history."""
    histories, timelines = {}, {}
    for table in _iter_history_rows(run, series_ids):
        ticks, y = convert_to_integers(table["tick"]), convert_to_floats(table["y"])
        for series_id, rows in iter_runs(table["id"].cast(pa.string())):
            histories[series_id] = ticks[rows][-max_lag:].copy(), y[rows][-max_lag:].copy()
    for table in _iter_forecast_rows(run, series_ids):
        times, means = convert_to_integers(table["time"]), convert_to_floats(table["mean"])
        for series_id, rows in iter_runs(table["id"].cast(pa.string())):
            horizon_rows = slice(max(rows.start, rows.stop - run.summary["horizon"]), rows.stop)
            history = histories.get(series_id, (np.empty(0, np.int64), np.empty(0)))
            timelines[series_id] = Timeline(
                *history,
                times[horizon_rows],
                run.calendar.compute_ticks(times[horizon_rows]),
                means[horizon_rows],
            )
    return timelines


def _iter_forecast_rows(run: StoredRun, series_ids: IdIndex) -> Iterator[pa.Table]:
    return _iter_series_rows(run.workspace.forecast, ["time", "mean"], series_ids)


def _iter_history_rows(run: StoredRun, series_ids: IdIndex) -> Iterator[pa.Table]:
    tables = _iter_series_rows(run.workspace.get_interim_path("impute", "filled"), ["tick", "y"], series_ids)
    # Rows with no target hold future values of the regressors.
    return (table.filter(pc.is_finite(table["y"])) for table in tables)


def _iter_series_rows(path: Path, columns: list[str], series_ids: IdIndex) -> Iterator[pa.Table]:
    remaining_count = len(series_ids)
    for ids, table in iter_encoded_batches(path, columns):
        if (is_requested := series_ids.find_indices(ids.dictionary) >= 0).any():
            yield table.append_column("id", ids).filter(is_requested[ids.indices.to_numpy()])
        if not (remaining_count := remaining_count - int(is_requested.sum())):
            return
