"""The history of each sum. A member counts from its first observation to its last row."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.columns import convert_to_floats, convert_to_integers, iter_runs

_MAX_ESTIMATED_SHARE = 0.5  # of a sum's magnitude; beyond it, the sum is missing too
_CHUNK_SIZE = 4_000_000  # cells of series by time
_DRIFT_LENGTH = 3  # steps that the change since the last season is averaged over


@dataclass(frozen=True)
class SumHistory:
    table: pa.Table  # like the series table, with the sum's index in place of `id`
    estimated_count: int  # the members' missing values that were estimated


def compute_sum_history(table: pa.Table, summing_matrix: sparse.csr_array, calendar: Calendar) -> SumHistory:
    """`table` has the bottom series. A sum's regressor is the mean over the members that have a value."""
    times, columns = _index_times(convert_to_integers(table["time"]), calendar)
    row_ranges = [rows for _, rows in iter_runs(table["id"])]
    end_column = int(columns[~np.isnan(convert_to_floats(table["y"]))].max())
    shape, chunk_length = (summing_matrix.shape[0], len(times)), max(_CHUNK_SIZE // len(times), 1)
    totals, value_counts = np.zeros((2, table.num_columns - 2, *shape))
    magnitudes, estimated_magnitudes, row_counts = np.zeros((3, *shape))
    estimated_count = 0
    for first_series in range(0, len(row_ranges), chunk_length):
        ranges, matrix = (
            row_ranges[first_series : first_series + chunk_length],
            summing_matrix[:, first_series : first_series + chunk_length],
        )
        rows = slice(ranges[0].start, ranges[-1].stop)
        cells = np.arange(len(ranges)).repeat(
            [row_range.stop - row_range.start for row_range in ranges]
        ) * len(times)
        cells += columns[rows]
        has_row = np.arange(len(times)) <= columns[[row_range.stop - 1 for row_range in ranges]][:, None]
        row_counts += matrix @ (1.0 * has_row)
        for index, column in enumerate(table.columns[2:]):
            values = _average_cells(cells, convert_to_floats(column[rows]), has_row.shape)
            value_counts[index] += matrix @ (1.0 * ~np.isnan(values))
            if index == 0:
                is_gap = np.isnan(values) & has_row & np.logical_or.accumulate(~np.isnan(values), axis=1)
                is_gap[:, end_column + 1 :] = False
                estimated_count += int(is_gap[:, ~np.isnan(values).all(axis=0)].sum())
                _fill_gaps(values, is_gap, calendar.season)
                magnitudes += matrix @ np.abs(np.nan_to_num(values))
                estimated_magnitudes += matrix @ np.abs(np.where(is_gap, values, 0))
            totals[index] += matrix @ np.nan_to_num(values)
    is_missing = value_counts == 0
    is_missing[0] |= estimated_magnitudes > _MAX_ESTIMATED_SHARE * magnitudes
    totals[1:] /= np.maximum(value_counts[1:], 1)
    # A sum of members that have only planned rows starts at the end of the data, as they do.
    has_started = np.logical_or.accumulate(~is_missing[0], axis=1) | (np.arange(len(times)) >= end_column)
    sum_indices, time_indices = np.nonzero(has_started & (row_counts > 0))
    arrays = [
        pa.array(values[sum_indices, time_indices], mask=mask[sum_indices, time_indices])
        for values, mask in zip(totals, is_missing, strict=True)
    ]
    sum_table = pa.table(
        [sum_indices, pa.array(times[time_indices], calendar.time_type), *arrays], table.column_names
    )
    return SumHistory(sum_table, estimated_count)


def _index_times(times: Ints, calendar: Calendar) -> tuple[Ints, Ints]:
    """Return a time for each tick, or for each occurrence of a repeated hour, and each row's index."""
    unique_times = np.sort(pa.array(times).unique().to_numpy())
    keys = unique_times if calendar.timezone and calendar.has_fixed_step else calendar.to_ticks(unique_times)
    _, first_indices, columns = np.unique(keys, return_index=True, return_inverse=True)
    return unique_times[first_indices], columns[np.searchsorted(unique_times, times)]


def _average_cells(cells: Ints, values: Floats, shape: tuple[int, ...]) -> Floats:
    is_observed, cell_count = ~np.isnan(values), shape[0] * shape[1]
    value_counts = np.bincount(cells[is_observed], minlength=cell_count)
    sums = np.bincount(cells[is_observed], values[is_observed], cell_count)
    return (sums / np.where(value_counts > 0, value_counts, np.nan)).reshape(shape)


def _fill_gaps(values: Floats, is_gap: Bools, season: int) -> None:
    """Fill in place from earlier values only, since a sum's history is also every backtest window's.

    The estimate is the value a season earlier plus the recent change since then, or else the previous value.
    """
    minima = np.fmin.accumulate(values, axis=1)
    for column in np.flatnonzero(is_gap.any(axis=0)).tolist():
        rows = np.flatnonzero(is_gap[:, column])
        estimates = values[rows, column - 1]
        if season > 1 and column >= season + _DRIFT_LENGTH:
            recent_columns = np.arange(column - _DRIFT_LENGTH, column)
            drifts = (
                values[rows[:, None], recent_columns] - values[rows[:, None], recent_columns - season]
            ).mean(axis=1)
            seasonal_estimates = np.maximum(
                values[rows, column - season] + drifts, np.minimum(minima[rows, column], 0)
            )
            estimates = np.where(np.isnan(seasonal_estimates), estimates, seasonal_estimates)
        values[rows, column] = estimates
