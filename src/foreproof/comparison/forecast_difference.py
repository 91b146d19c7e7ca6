"""Measure how two runs' final forecasts differ, on the series and times that both cover."""

import heapq
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foreproof.comparison.row_join import RowJoin
from foreproof.core.quantiles import list_interval_levels
from foreproof.scoring.paired_losses import find_run_starts
from foreproof.storage.parquet import TableReader

_MAX_LISTED_SERIES = 3


@dataclass(frozen=True)
class ForecastDifference:
    """Changes are fractions of the base's sum of absolute point forecasts, and None where that is zero."""

    row_count: int
    absolute_change: float | None
    net_change: float | None
    level: float | None  # of the widest interval that both forecasts have
    width_change: float | None  # of that interval, as a fraction of the base's width
    largest_changes: dict[str, float | None]  # the net change of the series that differ most, by id


def compute_forecast_difference(base_path: Path, other_path: Path) -> ForecastDifference:
    with TableReader(base_path) as base_reader, TableReader(other_path) as other_reader:
        common_columns = set(base_reader.schema.names) & set(other_reader.schema.names)
    level = max(list_interval_levels(common_columns), key=float, default=None)
    bound_columns = [f"lo_{level}", f"hi_{level}"] if level else []
    join = RowJoin((base_path, other_path), ["time"], ["point", *bound_columns])
    point_sums, width_sums = np.zeros(3), np.zeros(2)
    largest_changes: list[tuple[float, float, float, str]] = []
    for base_columns, other_columns in join:
        change, starts = (
            other_columns["point"] - base_columns["point"],
            find_run_starts(base_columns["series_index"]),
        )
        series_sums = np.add.reduceat([np.abs(change), change, np.abs(base_columns["point"])], starts, axis=1)
        point_sums += series_sums.sum(axis=1)
        if level:
            width_sums += [
                (rows[f"hi_{level}"] - rows[f"lo_{level}"]).sum() for rows in (base_columns, other_columns)
            ]
        series_ids = np.array(join.series_ids, object)[base_columns["series_index"][starts]]
        candidates = [*largest_changes, *zip(*series_sums.tolist(), series_ids, strict=True)]
        largest_changes = heapq.nlargest(_MAX_LISTED_SERIES, candidates)
    absolute_sum, net_sum, base_sum = point_sums.tolist()
    return ForecastDifference(
        row_count=join.common_row_count,
        absolute_change=_compute_ratio(absolute_sum, base_sum),
        net_change=_compute_ratio(net_sum, base_sum),
        level=float(level) if level else None,
        width_change=_compute_ratio(float(width_sums[1] - width_sums[0]), float(width_sums[0])),
        largest_changes={
            series_id: _compute_ratio(net_change, base_total)
            for absolute_change, net_change, base_total, series_id in largest_changes
            if absolute_change
        },
    )


def _compute_ratio(change: float, base: float) -> float | None:
    return change / base if base else None if change else 0.0
