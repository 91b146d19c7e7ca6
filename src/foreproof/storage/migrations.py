"""Migrations from earlier formats, which `TableReader` applies. Stored files are never rewritten.

Format 2 adds `cutoff` to the forecast, `mean` to the backtest and `scale` to its windows. In the metadata,
it renames the series table's `count` to `series_count`, and adds `calibration_levels` to lessons.parquet.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from foreproof.core.calendar import Calendar
from foreproof.core.columns import convert_to_floats, convert_to_integers, iter_runs
from foreproof.core.regular_series import RegularSeries, compute_mase_scale
from foreproof.core.series import Series
from foreproof.storage.workspace import Workspace

FORMAT_VERSION = 2
OpenReader = Callable[[Path], Any]  # `TableReader`, whose module imports this one


class Migration:
    """The identity migration. A subclass changes a table's metadata, or appends columns to it."""

    def __init__(self, path: Path, open_reader: OpenReader) -> None:
        self.path, self.open_reader = path, open_reader

    @property
    def workspace(self) -> Workspace:
        return Workspace(
            next(parent for parent in self.path.absolute().parents if parent.name == "data").parent
        )

    def migrate_metadata(self, metadata: dict[str, Any]) -> dict[str, Any]:
        return metadata

    def get_added_fields(self, stored_schema: pa.Schema) -> list[pa.Field]:
        return []

    def compute_added_columns(self, table: pa.Table) -> list[pa.Array]:
        return []

    def read_series(self, table: pa.Table) -> tuple[dict[str, Series], Calendar]:
        """Return the targets of the series in `table` by id, and their calendar."""
        with self.open_reader(self.workspace.series) as reader:
            rows = reader.read_series(table["id"].unique().to_pylist(), ["id", "time", "y"])
            calendar = Calendar(**reader.metadata["panel"]["calendar"])
        time, y, regressors = (
            convert_to_integers(rows["time"]),
            convert_to_floats(rows["y"]),
            np.empty((len(rows), 0)),
        )
        runs = iter_runs(rows["id"])
        return {
            series_id: Series(series_id, time[row_range], y[row_range], regressors[row_range])
            for series_id, row_range in runs
        }, calendar


class _RenameSeriesCount(Migration):
    def migrate_metadata(self, metadata: dict[str, Any]) -> dict[str, Any]:
        panel_fields = dict(metadata["panel"])
        panel_fields["series_count"] = panel_fields.pop("count")
        return metadata | {"panel": panel_fields}


class _AddCalibrationLevels(Migration):
    """Format 1 calibrated the levels of `forecast.levels`, which name the backtest's columns."""

    def migrate_metadata(self, metadata: dict[str, Any]) -> dict[str, Any]:
        with self.open_reader(self.workspace.backtest) as reader:
            levels = [
                float(name.removeprefix("lo_")) for name in reader.schema.names if name.startswith("lo_")
            ]
        return metadata | {"calibration_levels": levels}


class _AddBacktestMean(Migration):
    """Format 1 did not store the backtest's means, so they are null."""

    def get_added_fields(self, stored_schema: pa.Schema) -> list[pa.Field]:
        return [pa.field("mean", pa.float64())]

    def compute_added_columns(self, table: pa.Table) -> list[pa.Array]:
        return [pa.nulls(len(table), pa.float64())]


class _AddForecastCutoff(Migration):
    def get_added_fields(self, stored_schema: pa.Schema) -> list[pa.Field]:
        return [pa.field("cutoff", stored_schema.field("time").type)]

    def compute_added_columns(self, table: pa.Table) -> list[pa.Array]:
        series_by_id, _ = self.read_series(table)
        cutoffs = {
            series_id: series.time[~np.isnan(series.y)][-1] for series_id, series in series_by_id.items()
        }
        values = np.array([cutoffs[series_id] for series_id in table["id"].to_pylist()], np.int64)
        return [pa.array(values, table["time"].type)]


class _AddWindowScale(Migration):
    def get_added_fields(self, stored_schema: pa.Schema) -> list[pa.Field]:
        return [pa.field("scale", pa.float64())]

    def compute_added_columns(self, table: pa.Table) -> list[pa.Array]:
        series_by_id, calendar = self.read_series(table)
        window_bounds = np.column_stack(
            [convert_to_integers(table["start"]), convert_to_integers(table["cutoff"])]
        )
        scales = np.full(len(table), np.nan)
        for series_id, rows in iter_runs(table["id"].cast(pa.string())):
            series = series_by_id[series_id]
            ticks = calendar.to_ticks(series.time)
            y = RegularSeries.from_series(series, ticks).y
            window_offsets = ticks[np.searchsorted(series.time, window_bounds[rows])] - ticks[0]
            scales[rows] = [
                compute_mase_scale(y[start_offset : cutoff_offset + 1], calendar.season)
                for start_offset, cutoff_offset in window_offsets
            ]
        return [pa.array(scales, from_pandas=True)]


_FORMAT_1_MIGRATIONS: dict[str, type[Migration]] = {
    "series.parquet": _RenameSeriesCount,
    "lessons.parquet": _AddCalibrationLevels,
    "backtest.parquet": _AddBacktestMean,
    "forecast.parquet": _AddForecastCutoff,
    "windows.parquet": _AddWindowScale,
}


def create_migration(path: Path, version: int, open_reader: OpenReader) -> Migration:
    """Return the migration of the table at `path` from format `version` to FORMAT_VERSION."""
    migration_class = _FORMAT_1_MIGRATIONS.get(path.name, Migration) if version == 1 else Migration
    return migration_class(path, open_reader)
