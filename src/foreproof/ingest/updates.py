"""Merge a file of newer observations, or of future regressor values, into a stored series table."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Floats, Ints
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.core.series import PanelMetadata
from foreproof.ingest.alignment.aggregation import reduce_to_steps
from foreproof.ingest.alignment.frequency import Frequency
from foreproof.ingest.alignment.gaps import GapCounts, fill_gaps
from foreproof.ingest.alignment.partial_periods import measure_panel_coverage
from foreproof.ingest.alignment.time_settings import apply_time_settings
from foreproof.ingest.alignment.vintages import align_reports, select_latest_reports, sort_reports
from foreproof.ingest.category_expansion import expand_categories
from foreproof.ingest.layout.records import Records, parse_records
from foreproof.ingest.messages import format_labels
from foreproof.ingest.output_tables import build_rows_table, build_vintages_table
from foreproof.ingest.raw_table import Column, RawTable
from foreproof.ingest.readers.source import read_source
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import find_run_starts, reduce_runs
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.spill import PartitionedRows
from foreproof.ingest.vintage_updates import merge_reports

_MIN_SUMMED_PERIOD_COUNT = 3  # a partial period is detected by comparison with the others


class _ParsedUpdate(NamedTuple):
    records: Records
    settings: DatasetSettings  # the run's, restricted to the columns that the update has
    frequency: Frequency
    notices: list[Notice]


@dataclass
class PanelUpdater:
    """Applies updates to a series table. Each update has the layout of the table's source."""

    table: pa.Table
    panel: PanelMetadata
    settings: DatasetSettings
    notices: list[Notice]
    vintages: pa.Table | None = None  # if the run has `dataset.as_of`

    def add_observations(self, source: Any) -> None:
        """Merge `source`, which has the newer rows or the full history. Its values replace stored values."""
        raw_table = self._read_table(source)
        stored_rows, settings = self._get_stored_rows(), self.settings
        update = self._parse_records(raw_table, self._id_columns)
        reports = None if self.vintages is None else self._build_reports(stored_rows, update, self.vintages)
        update_rows = self._align_records(update)
        is_summed = settings.sums_complete_periods and settings.freq
        if is_summed and len(np.unique(update_rows.times)) < _MIN_SUMMED_PERIOD_COUNT:
            raise InputError(
                f"The rows are summed by dataset.freq={settings.freq}, so the new data must cover "
                f"{_MIN_SUMMED_PERIOD_COUNT} periods to detect a partial last period. Add earlier rows."
            )
        self._merge_rows(stored_rows, self._match_series(stored_rows, update_rows, allow_new_ids=True))
        if reports is not None:
            self.table, self.vintages = merge_reports(self.table, self.vintages, reports)

    def set_future_regressors(self, source: Any) -> None:
        """Merge the future regressor values in `source`. Without id columns, they apply to every series."""
        raw_table = self._read_table(source)
        if not self._find_regressor_columns(raw_table):
            expected_names = (
                format_labels(self.settings.regressors, 6) or "none: set dataset.regressors and run again"
            )
            raise InputError(
                f"The future table has no column for a regressor of this run ({expected_names})."
            )
        if not raw_table.match_columns(self.panel.target):
            blank_target = Column(self.panel.target, pa.chunked_array([pa.repeat("", raw_table.row_count)]))
            raw_table = replace(raw_table, columns=(*raw_table.columns, blank_target))
        applies_to_all_series = not any(map(raw_table.match_columns, self._id_columns))
        update = self._parse_records(raw_table, () if applies_to_all_series else self._id_columns)
        stored_rows, future_rows = self._get_stored_rows(), self._align_records(update)
        if applies_to_all_series and len(future_rows.ids) == 1:
            series_indices = np.arange(len(stored_rows.ids)).repeat(len(future_rows))
            future_rows = future_rows.take(np.tile(np.arange(len(future_rows)), len(stored_rows.ids)))
            future_rows = replace(future_rows, ids=stored_rows.ids, series_indices=series_indices)
        future_rows = self._match_series(stored_rows, future_rows, allow_new_ids=False)
        last_times, is_observed = (
            np.full(len(stored_rows.ids), np.iinfo(np.int64).min),
            ~np.isnan(stored_rows.y),
        )
        np.maximum.at(last_times, stored_rows.series_indices[is_observed], stored_rows.times[is_observed])
        future_rows = future_rows.take(future_rows.times > last_times[future_rows.series_indices])
        if not len(future_rows):
            last_time = self.panel.calendar.format_time(last_times.max())
            raise InputError(f"The future table has no row after the last observation, {last_time}.")
        self._merge_rows(stored_rows, future_rows.replace_target(np.full(len(future_rows), np.nan)))

    @property
    def _id_columns(self) -> tuple[str, ...]:
        return self.settings.id or self.panel.source_id_columns

    def _read_table(self, source: Any) -> RawTable:
        table = read_source(source, self.settings.model_copy(update={"sheet": None}), self.notices)
        if not isinstance(table, RawTable):
            raise InputError("The file is too large to merge in memory. Pass only its newer rows.")
        return table

    def _find_regressor_columns(self, raw_table: RawTable) -> tuple[str, ...]:
        return tuple(name for name in self.settings.regressors if raw_table.match_columns(name))

    def _get_stored_rows(self) -> PanelRows:
        ids = self.table["id"].combine_chunks().dictionary_encode()
        values = [convert_to_floats(column) for column in self.table.columns[2:]]
        return PanelRows(
            ids.dictionary, ids.indices.to_numpy(), convert_to_integers(self.table["time"]), values
        )

    def _parse_records(self, raw_table: RawTable, id_columns: tuple[str, ...]) -> _ParsedUpdate:
        """Parse with the stored run's columns and calendar, which cannot be inferred from a few rows."""
        settings, calendar = self.settings, self.panel.calendar
        optional_columns = {name: getattr(settings, name) for name in ("parts", "available", "as_of")}
        settings = settings.model_copy(
            update={
                name: None
                for name, column in optional_columns.items()
                if column and not raw_table.match_columns(column)
            }
            | {
                "target": settings.target
                or (self.panel.target if raw_table.match_columns(self.panel.target) else None),
                "id": id_columns,
                "regressors": self._find_regressor_columns(raw_table),
                "attributes": (),
                "aggregate": settings.aggregate or ("sum" if settings.parts else None),
                "timezone": calendar.timezone,
                "end": None,
            }
        )
        notices: list[Notice] = []
        categorical_names = {name.partition("=")[0] for name in self.panel.regressors if "=" in name}
        categorical_columns = [
            column for name in categorical_names for column in raw_table.match_columns(name)
        ]
        records = parse_records(raw_table, settings, notices, categorical_columns=categorical_columns)
        if not records.is_dated and len(records.rows) < self.table["y"].length() - self.table["y"].null_count:
            raise InputError("The rows have no dates, so pass the whole file with the new rows appended.")
        frequency = Frequency(calendar, allows_series_phase=not settings.freq)
        return _ParsedUpdate(apply_time_settings(records, settings), settings, frequency, notices)

    def _build_reports(self, stored_rows: PanelRows, update: _ParsedUpdate, vintages: pa.Table) -> pa.Table:
        """Return every report of the stored series in `update`, with the columns of `vintages`."""
        if update.settings.aggregate:
            raise InputError(
                "The run has both dataset.as_of and dataset.aggregate, and does not store the rows that it "
                "aggregated, so a revision of one cannot be applied. Run it again on the whole file."
            )
        if update.records.as_of_type != (as_of_type := vintages["as_of"].type):
            raise InputError(
                f"The run has dataset.as_of={self.settings.as_of}, so the new data need that column, with "
                f"values of the same type ({as_of_type})."
            )
        rows = align_reports(sort_reports(update.records.rows), update.frequency, update.settings)
        stored_indices = self._find_stored_indices(stored_rows, rows)[rows.series_indices]
        rows = replace(rows, ids=stored_rows.ids, series_indices=stored_indices).take(stored_indices >= 0)
        return build_vintages_table(rows, update.records, self.panel)

    def _align_records(self, update: _ParsedUpdate) -> PanelRows:
        """Return a row for each step, with its latest report and a column for each stored regressor."""
        (records, settings, frequency, notices), calendar = update, self.panel.calendar
        rows = records.rows
        rows = rows.sort_by_time() if rows.as_of is None else select_latest_reports(sort_reports(rows))
        checks_coverage = settings.sums_complete_periods and calendar.is_dated
        partitions = PartitionedRows(is_spilled=False)
        partitions[0] = rows
        regressor_names = expand_categories(partitions, [records], [])
        coverage = measure_panel_coverage(partitions, frequency, notices) if checks_coverage else None
        rows = reduce_to_steps(partitions[0], frequency, coverage, settings, notices)
        self.notices += [notice for notice in notices if notice.kind != "columns"]
        return replace(rows, values=[rows.y, *self._align_regressors(regressor_names, rows)])

    def _align_regressors(self, names: tuple[str, ...], rows: PanelRows) -> list[Floats]:
        """Return a column for each stored regressor. An absent category's indicator is 0 where not blank."""
        columns = {name.casefold(): values for name, values in zip(names, rows.values[1:], strict=True)}
        stored_names = [name.casefold() for name in self.panel.regressors]
        for name in names:
            if name.casefold() not in stored_names:
                expected_names = format_labels(self.panel.regressors, 8)
                raise InputError(
                    f"The run has no fitted effect for {name!r}. Its regressors are {expected_names}."
                )
        zeros_by_column = {
            name.partition("=")[0]: values * 0 for name, values in columns.items() if "=" in name
        }
        missing_values = np.full(len(rows), np.nan)
        return [
            columns.get(name, zeros_by_column.get(name.partition("=")[0], missing_values))
            for name in stored_names
        ]

    def _find_stored_indices(self, stored_rows: PanelRows, update_rows: PanelRows) -> Ints:
        """Return the index of each id of `update_rows` among the stored ids, or -1."""
        if len(stored_rows.ids) == len(update_rows.ids) == 1 and not self._id_columns:
            return np.zeros(1, np.int64)
        return pc.index_in(update_rows.ids, stored_rows.ids).fill_null(-1).to_numpy()

    def _match_series(self, stored_rows: PanelRows, update_rows: PanelRows, allow_new_ids: bool) -> PanelRows:
        """Index the rows of `update_rows` by the stored ids, and drop those of other series."""
        stored_indices = self._find_stored_indices(stored_rows, update_rows)
        is_new = stored_indices < 0
        is_new &= np.bincount(update_rows.series_indices, minlength=len(stored_indices)) > 0
        if is_new.any():
            message = (
                "The run has no fitted model for "
                f"{format_labels(update_rows.ids.filter(is_new).to_pylist(), 5)}"
            )
            if not allow_new_ids or is_new.all():
                raise InputError(
                    f"{message}. Its ids are {format_labels(stored_rows.ids[:4].to_pylist(), 3)}."
                )
            self.notices.append(
                Notice("new-series", f"{message}, so there is no forecast until the next run.")
            )
        update_rows = replace(
            update_rows, ids=stored_rows.ids, series_indices=stored_indices[update_rows.series_indices]
        )
        return update_rows.take(update_rows.series_indices >= 0)

    def _merge_rows(self, stored_rows: PanelRows, update_rows: PanelRows) -> None:
        values = [np.concatenate(pair) for pair in zip(stored_rows.values, update_rows.values, strict=True)]
        series_indices = np.concatenate([stored_rows.series_indices, update_rows.series_indices])
        rows = PanelRows(
            stored_rows.ids, series_indices, np.concatenate([stored_rows.times, update_rows.times]), values
        ).sort_by_time()
        # The sort is stable, so the update's value is the last of its time.
        run_starts = find_run_starts(rows.series_indices, rows.times)
        rows = replace(
            rows.take(run_starts), values=[reduce_runs(column, run_starts, "last") for column in rows.values]
        )
        last_time = int(rows.times[~np.isnan(rows.y)].max())
        rows = fill_gaps(
            rows, self.panel.calendar, last_time, GapCounts(len(rows)), self.settings, self.notices
        )
        self.table = build_rows_table(rows, self.panel.calendar, self.panel.regressors)
