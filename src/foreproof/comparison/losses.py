"""Compute two backtests' losses on their common rows."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foreproof.comparison.level_losses import LevelLossAccumulator
from foreproof.comparison.row_join import Columns, RowFilter, RowJoin
from foreproof.core.arrays import Bools, Floats
from foreproof.core.errors import InputError
from foreproof.core.model_names import CHOSEN
from foreproof.core.quantiles import list_interval_levels
from foreproof.scoring.metrics import ForecastErrors, compute_metric
from foreproof.scoring.paired_losses import PairedLossAccumulator, WindowLosses, find_run_starts
from foreproof.scoring.significance import LossDifference, PairedLosses
from foreproof.storage.backtest_reader import BacktestReader, WindowScales, match_dictionary_value

RELATIVE_TOLERANCE = 1e-9  # within which two actual values are equal
_POINT_METRICS = ("mae", "mse", "rmse", "mase", "mape", "smape")
_QUANTILE_METRICS = ("pinball", "wis")
_INTERVAL_METRICS = ("interval_score", "msis")


@dataclass(frozen=True)
class LossMetric:
    name: str
    levels: tuple[str, ...]  # of the intervals that it reads, as formatted in the column names

    @property
    def bound_columns(self) -> list[str]:
        return [f"{side}_{level}" for level in self.levels for side in ("lo", "hi")]

    @property
    def is_scaled(self) -> bool:
        return self.name.startswith(("mase", "msis"))


@dataclass(frozen=True)
class BacktestLosses:
    paired: PairedLosses | None  # None if the metric is undefined in every common window
    totals_by_series: dict[str, Floats]  # the base's total loss and the other's
    undefined_window_count: int
    row_counts: dict[str, int]  # of test rows: "base", "other" and "common"
    level_differences: dict[str, LossDifference]  # by level of a hierarchy


def parse_loss_metric(name: str, column_names: Collection[str]) -> LossMetric:
    """`column_names` are the columns that both backtests have."""
    levels = list_interval_levels(column_names)
    levels_by_metric: dict[str, tuple[str, ...]] = {
        **dict.fromkeys(_POINT_METRICS, ()),
        **dict.fromkeys(_QUANTILE_METRICS, tuple(levels)),
        **{f"{metric}_{level}": (level,) for metric in _INTERVAL_METRICS for level in levels},
    }
    if name not in levels_by_metric:
        metric_choices = ", ".join(levels_by_metric)
        raise InputError(f"Cannot compare these runs by {name}. --metric must be one of {metric_choices}.")
    return LossMetric(name, levels_by_metric[name])


def compute_backtest_losses(
    backtests: tuple[BacktestReader, BacktestReader],
    scales: list[WindowScales],
    scheme: str,
    model: str,
    metric: LossMetric,
) -> BacktestLosses:
    """Raise InputError if the two backtests have different actual values in a common row."""

    def compute_mask(table: pa.Table) -> Bools:
        is_model = (
            table[CHOSEN].to_numpy() if model == CHOSEN else match_dictionary_value(table["model"], model)
        )
        return is_model & match_dictionary_value(table["scheme"], scheme)

    join = RowJoin(
        (backtests[0].workspace.backtest, backtests[1].workspace.backtest),
        key_columns=["cutoff", "time"],
        value_columns=["y", "point", *metric.bound_columns],
        row_filter=RowFilter(("scheme", CHOSEN if model == CHOSEN else "model"), compute_mask),
    )
    accumulator, undefined_window_count = PairedLossAccumulator(2), 0
    totals_by_series: dict[str, Floats] = {}
    level_accumulator = LevelLossAccumulator([backtest.workspace for backtest in backtests])
    for base_columns, other_columns in join:
        series_ids = join.series_ids
        _check_actual_values(base_columns, other_columns, series_ids)
        losses = _compute_window_losses(base_columns, other_columns, metric, series_ids, scales)
        accumulator.add_windows(losses)
        level_accumulator.add_windows(losses, series_ids)
        is_defined = ~np.isnan(losses.loss).any(axis=0)
        starts = find_run_starts(losses.series_index)
        totals = np.add.reduceat(np.where(is_defined, losses.loss, 0.0), starts, axis=-1)
        chunk_ids = [series_ids[index] for index in losses.series_index[starts]]
        totals_by_series.update(zip(chunk_ids, totals.T, strict=True))
        undefined_window_count += int((~is_defined).sum())
    row_counts = {"base": join.base_row_count, "other": join.other_row_count, "common": join.common_row_count}
    return BacktestLosses(
        accumulator.get_paired_losses(0, 1),
        totals_by_series,
        undefined_window_count,
        row_counts,
        level_accumulator.estimate_differences(),
    )


def _check_actual_values(base: Columns, other: Columns, series_ids: list[str]) -> None:
    differing_rows = np.flatnonzero(~np.isclose(base["y"], other["y"], rtol=RELATIVE_TOLERANCE, atol=0))
    if len(differing_rows):
        row = differing_rows[0]
        time = str(base["time"][row]).removesuffix(".000000").removesuffix("T00:00:00")
        raise InputError(
            f"The two runs have different actual values: {series_ids[base['series_index'][row]]} at {time} "
            f"is {base['y'][row]:.12g} in one and {other['y'][row]:.12g} in the other. "
            "Run both on the same data, with the same dataset settings."
        )


def _compute_window_losses(
    base_columns: Columns,
    other_columns: Columns,
    metric: LossMetric,
    series_ids: list[str],
    scales: list[WindowScales],
) -> WindowLosses:
    cutoff, time = base_columns["cutoff"].astype(np.int64), base_columns["time"].astype(np.int64)
    starts = find_run_starts(base_columns["series_index"], cutoff)
    series_indices = base_columns["series_index"][starts]
    forecasts = {
        name: np.stack([base_columns[name], other_columns[name]]) for name in ("point", *metric.bound_columns)
    }
    bounds = {float(level): (forecasts[f"lo_{level}"], forecasts[f"hi_{level}"]) for level in metric.levels}
    # Both runs share each window's scale, so that different training rows cannot appear as a gain.
    scale = np.mean(
        [window_scales.get_scales(series_ids, series_indices, cutoff[starts]) for window_scales in scales], 0
    )
    errors = ForecastErrors(base_columns["y"], forecasts["point"], bounds, starts, scale)
    total, weight = compute_metric(metric.name, errors)
    ends = np.maximum.reduceat(time, starts)
    return WindowLosses(series_indices, cutoff[starts], ends, np.where(weight, total, np.nan))
