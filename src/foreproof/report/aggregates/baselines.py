"""The chosen forecast's backtest rows, joined with the naive and seasonal naive forecasts of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Floats, Ints
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.core.id_index import IdIndex
from foreproof.core.model_names import CHOSEN, NAIVE, SEASONAL_NAIVE
from foreproof.report.stored_run import StoredRun, iter_encoded_batches
from foreproof.storage.backtest_reader import BacktestReader, get_dictionary_codes, match_dictionary_value

FORECAST_NAMES = (CHOSEN, NAIVE, SEASONAL_NAIVE)
_COLUMNS = ["id", "model", "scheme", "cutoff", "time", "step", "y", "point", "mean", CHOSEN]


@dataclass(frozen=True)
class BacktestRows:
    """One batch's test rows in the first scheme, sorted by series, cutoff and time."""

    series_ids: list[str]
    series_index: Ints
    cutoff: Ints
    time: Ints
    step: Ints
    y: Floats
    mean: Floats  # of the chosen forecast; NaN in format 1
    points: Floats  # by FORECAST_NAMES and row


class _HistoryCursor:
    """Reads the series table sequentially. Ids must be requested in the table's order."""

    def __init__(self, run: StoredRun) -> None:
        self._batches = iter_encoded_batches(run.workspace.series, ["time", "y"])
        self._batch = next(self._batches, None)

    def iter_rows(self, series_ids: list[str]) -> Iterator[tuple[Ints, pa.Table]]:
        """For each batch with any of `series_ids`, yield each row's index in them (or -1) and the batch."""
        id_index, remaining_count = IdIndex(series_ids), len(series_ids)
        while self._batch:
            ids, table = self._batch
            indices = id_index.find_indices(ids.dictionary)
            if match_count := int((indices >= 0).sum()):
                yield indices[ids.indices.to_numpy()], table
            if not (remaining_count := remaining_count - match_count):
                return
            self._batch = next(self._batches, None)


def iter_backtest_rows(run: StoredRun) -> Iterator[BacktestRows]:
    history_cursor = _HistoryCursor(run)
    for table in BacktestReader(run.workspace).iter_batches(_COLUMNS):
        is_in_scheme = match_dictionary_value(table["scheme"], run.backtest_summary["scheme"])
        if (is_in_scheme & table[CHOSEN].to_numpy()).any():
            yield _join_baselines(
                run, table if is_in_scheme.all() else table.filter(is_in_scheme), history_cursor
            )


def _join_baselines(run: StoredRun, table: pa.Table, history_cursor: _HistoryCursor) -> BacktestRows:
    series_ids, series_index = get_dictionary_codes(table["id"])
    cutoff, time, step = (convert_to_integers(table[name]) for name in ("cutoff", "time", "step"))
    point = convert_to_floats(table["point"])
    cutoff_codes = pc.dictionary_encode(cutoff)
    cutoff_ranks = np.argsort(np.argsort(cutoff_codes.dictionary))[cutoff_codes.indices]
    window_keys = series_index * np.int64(len(cutoff_codes.dictionary)) + cutoff_ranks
    keys = window_keys * (step.max() + 1) + step
    rows = np.flatnonzero(table[CHOSEN].to_numpy())
    rows = rows[np.argsort(keys[rows], kind="stable")]

    def get_model_points(model: str) -> Floats:
        is_model = match_dictionary_value(table["model"], model)
        return _get_values_by_key(keys[is_model], point[is_model], keys[rows])

    points = np.stack([point[rows], get_model_points(NAIVE), get_model_points(SEASONAL_NAIVE)])
    y, mean = (convert_to_floats(table[name])[rows] for name in ("y", "mean"))
    backtest_rows = BacktestRows(
        series_ids, series_index[rows], cutoff[rows], time[rows], step[rows], y, mean, points
    )
    # The backtest always has naive, but has seasonal naive only if the user's models include it.
    points[1] = np.where(np.isnan(points[1]), points[0], points[1])
    if run.calendar.season > 1 and np.isnan(points[2]).any():
        points[2] = np.where(
            np.isnan(points[2]), _compute_seasonal_naive(run, backtest_rows, history_cursor), points[2]
        )
    points[2] = np.where(np.isnan(points[2]), points[1], points[2])
    return backtest_rows


def _compute_seasonal_naive(run: StoredRun, rows: BacktestRows, cursor: _HistoryCursor) -> Floats:
    """Return the observation at the same position in the last season before each cutoff, or NaN."""
    if not (batches := list(cursor.iter_rows(rows.series_ids))):
        return np.full(len(rows.y), np.nan)
    history_index = np.concatenate([indices for indices, _ in batches])
    history = pa.concat_tables(table for _, table in batches)
    history_ticks = run.calendar.compute_ticks(convert_to_integers(history["time"]))
    source_ticks = run.calendar.compute_seasonal_naive_ticks(rows.time, rows.cutoff)
    tick_span = (
        max(history_ticks.max(), source_ticks.max()) - min(history_ticks.min(), source_ticks.min()) + 1
    )
    source_keys = rows.series_index * tick_span + source_ticks
    return _get_values_by_key(
        history_index * tick_span + history_ticks, convert_to_floats(history["y"]), source_keys
    )


def _get_values_by_key(keys: Ints, values: Floats, query_keys: Ints) -> Floats:
    """Return the value of each of `query_keys`, or NaN where it is not in `keys`."""
    if not len(keys):
        return np.full(len(query_keys), np.nan)
    order = np.argsort(keys, kind="stable")
    rows = order[np.minimum(np.searchsorted(keys[order], query_keys), len(keys) - 1)]
    return np.where(keys[rows] == query_keys, values[rows], np.nan)
