"""The first scheme's errors of the chosen forecast and its baselines, by step, cutoff, time and series."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Floats, Ints
from foreproof.core.id_index import IdIndex
from foreproof.report.aggregates.baselines import FORECAST_NAMES, BacktestRows, iter_backtest_rows
from foreproof.report.aggregates.keyed_sums import KeyedSums
from foreproof.report.stored_run import StoredRun
from foreproof.scoring.paired_losses import PairedLossAccumulator, WindowLosses, find_run_starts
from foreproof.scoring.significance import LossDifference, estimate_loss_difference
from foreproof.storage.backtest_reader import BacktestReader, WindowScales

# A time or cutoff is dropped if its series count is below this fraction of the maximum count.
_MIN_SERIES_FRACTION = 0.5
_SUM_COUNT = 4 + len(FORECAST_NAMES)  # the count of floats in an `ErrorSums`


@dataclass(frozen=True)
class ErrorSums:
    """Sums over test rows."""

    row_count: float
    absolute_actual: float
    signed_error: float  # the point forecast minus the actual value
    signed_mean_error: float  # the same for the mean forecast
    absolute_errors: Floats  # by FORECAST_NAMES

    @property
    def mae(self) -> float:
        return self.absolute_errors[0] / self.row_count

    @property
    def wape(self) -> float | None:
        return self.absolute_errors[0] / self.absolute_actual if self.absolute_actual else None

    @property
    def relative_bias(self) -> float | None:
        return self.signed_error / self.absolute_actual if self.absolute_actual else None


@dataclass(frozen=True)
class SeriesErrorSums:
    """The `ErrorSums` of every tested series."""

    series_ids: IdIndex = field(default_factory=lambda: IdIndex([]))
    sums: Floats = field(default_factory=lambda: np.empty((_SUM_COUNT, 0)))  # by field and series

    def __len__(self) -> int:
        return len(self.series_ids)

    @property
    def absolute_errors(self) -> Floats:
        """By FORECAST_NAMES and series."""
        return self.sums[-len(FORECAST_NAMES) :]

    def get_sums(self, series_id: str) -> ErrorSums | None:
        index = self.series_ids.find_index(series_id)
        return _build_error_sums(self.sums[:, index]) if index >= 0 else None


@dataclass
class BacktestErrors:
    """Every field except `by_series` excludes the series that are totals of others."""

    # Columns: the absolute errors of FORECAST_NAMES.
    by_step: KeyedSums = field(default_factory=lambda: KeyedSums(len(FORECAST_NAMES)))
    by_cutoff: KeyedSums = field(default_factory=lambda: KeyedSums(len(FORECAST_NAMES)))
    # Columns: the actual value, and the latest forecast of it.
    by_time: KeyedSums = field(default_factory=lambda: KeyedSums(2))
    by_series: SeriesErrorSums = field(default_factory=SeriesErrorSums)
    total: ErrorSums | None = None
    # MASE for one series, as on the leaderboard. MAE for a panel, which weights each series by magnitude.
    losses: PairedLossAccumulator = field(default_factory=lambda: PairedLossAccumulator(len(FORECAST_NAMES)))

    @cached_property
    def baseline_differences(self) -> dict[int, LossDifference]:
        """The chosen forecast against each baseline, by index in FORECAST_NAMES."""
        losses_by_index = {
            index: self.losses.get_paired_losses(index, 0) for index in range(1, len(FORECAST_NAMES))
        }
        return {
            index: estimate_loss_difference(paired_losses)
            for index, paired_losses in losses_by_index.items()
            if paired_losses
        }

    @property
    def baseline_index(self) -> int:
        """The index in FORECAST_NAMES of the baseline with the lower loss. A tie selects naive."""
        differences = self.baseline_differences
        return min(differences, key=lambda index: differences[index].base, default=1)

    @property
    def baseline_name(self) -> str:
        return FORECAST_NAMES[self.baseline_index].replace("_", " ")


def aggregate_backtest_errors(run: StoredRun) -> BacktestErrors:
    errors = BacktestErrors()
    if not run.backtest_summary:
        return errors
    scales = (
        None if run.is_panel else BacktestReader(run.workspace).read_scales(run.backtest_summary["scheme"])
    )
    total_sums, id_chunks, series_sums = np.zeros(_SUM_COUNT), [], [errors.by_series.sums]
    for rows in iter_backtest_rows(run):
        absolute_errors = np.abs(rows.points - rows.y)
        columns = np.vstack(
            [
                np.ones(len(rows.y)),
                np.abs(rows.y),
                rows.points[0] - rows.y,
                rows.mean - rows.y,
                absolute_errors,
            ]
        )
        starts = find_run_starts(rows.series_index)
        ids = pa.array(rows.series_ids, pa.string())
        id_chunks.append(ids.take(rows.series_index[starts]))
        series_sums.append(np.add.reduceat(columns, starts, 1))
        summable_rows = np.flatnonzero(run.match_summable_ids(ids)[rows.series_index])
        if len(summable_rows):
            total_sums += columns[:, summable_rows].sum(axis=1)
            errors.by_step.add_rows(rows.step[summable_rows], *absolute_errors[:, summable_rows])
            errors.by_cutoff.add_rows(rows.cutoff[summable_rows], *absolute_errors[:, summable_rows])
            latest_rows = _select_latest_forecasts(rows, summable_rows)
            errors.by_time.add_rows(rows.time[latest_rows], rows.y[latest_rows], rows.points[0, latest_rows])
            errors.losses.add_windows(_compute_window_losses(rows, summable_rows, scales))
    errors.by_series = SeriesErrorSums(IdIndex.from_chunks(id_chunks), np.hstack(series_sums))
    errors.total = _build_error_sums(total_sums) if total_sums[0] else None
    if run.is_panel and errors.total:
        errors.by_time.retain_keys(
            errors.by_time.counts >= _MIN_SERIES_FRACTION * errors.by_time.counts.max()
        )
        if paired_losses := errors.losses.get_paired_losses(0, 0):
            errors.by_cutoff.retain_keys(
                paired_losses.window_counts >= _MIN_SERIES_FRACTION * paired_losses.window_counts.max()
            )
    return errors


def _build_error_sums(sums: Floats) -> ErrorSums:
    return ErrorSums(float(sums[0]), float(sums[1]), float(sums[2]), float(sums[3]), sums[4:])


def _select_latest_forecasts(rows: BacktestRows, indices: Ints) -> Ints:
    """Return the row with the latest cutoff for each series and time, since windows may overlap."""
    indices = indices[np.lexsort((-rows.cutoff[indices], rows.time[indices], rows.series_index[indices]))]
    return indices[find_run_starts(rows.series_index[indices], rows.time[indices])]


def _compute_window_losses(rows: BacktestRows, indices: Ints, scales: WindowScales | None) -> WindowLosses:
    starts = find_run_starts(rows.series_index[indices], rows.cutoff[indices])
    series_index, cutoff = rows.series_index[indices][starts], rows.cutoff[indices][starts]
    absolute_errors = np.abs(rows.points[:, indices] - rows.y[indices])
    loss = np.add.reduceat(absolute_errors, starts, axis=1) / np.diff(starts, append=len(indices))
    if scales and scales.series_count:
        loss /= scales.get_scales(rows.series_ids, series_index, cutoff)
    return WindowLosses(series_index, cutoff, np.maximum.reduceat(rows.time[indices], starts), loss)
