"""The ingest pipeline. Each step runs on one partition of series at a time; a small source has only one."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Bools
from foreproof.core.errors import InputError
from foreproof.core.holiday_closures import detect_holiday_closures
from foreproof.core.notices import Notice
from foreproof.core.series import PanelMetadata
from foreproof.ingest.alignment.aggregation import reduce_to_steps
from foreproof.ingest.alignment.frequency import Frequency
from foreproof.ingest.alignment.frequency_selection import infer_undated_frequency, select_frequency
from foreproof.ingest.alignment.gaps import GapCounts, fill_gaps
from foreproof.ingest.alignment.partial_periods import measure_panel_coverage
from foreproof.ingest.alignment.trimming import trim_leading_missing
from foreproof.ingest.alignment.vintages import build_vintages, select_latest_reports
from foreproof.ingest.integer_codes import collect_unique_times
from foreproof.ingest.layout.records import Records
from foreproof.ingest.layout.totals import find_total_ids
from foreproof.ingest.output_tables import (
    IngestedPanel,
    PartitionTables,
    build_parts_table,
    build_series_table,
    build_vintages_table,
)
from foreproof.ingest.parsed_panel import ParsedPanel, parse_panel
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import find_run_starts
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.spill import PartitionedRows

# Notices of these kinds contain counts or row numbers, so they name their partition if there are several.
_PARTITION_NOTICE_KINDS = {
    "absent", "aggregated", "blank_in_sum", "daylight_saving", "missing", "missing_code", "moved", "repeats",
    "skipped_rows", "trimmed", "unavailable", "weekend_rows",
}  # fmt: skip


def ingest_source(source: Any, settings: DatasetSettings) -> IngestedPanel:
    """Parse and align `source`: a path, a pandas object, or a table with the Arrow C stream interface."""
    if settings.parts and not settings.aggregate:
        settings = settings.model_copy(update={"aggregate": "sum"})
    notices: list[Notice] = []
    parsed_panel = parse_panel(source, settings, notices)
    partitions, records = parsed_panel.rows, parsed_panel.records[0]
    has_vintages, is_spilled = records.as_of_type is not None, len(partitions) > 1
    reports, part_rows = (
        PartitionedRows(is_spilled and has_vintages),
        PartitionedRows(is_spilled and bool(settings.parts)),
    )
    for index, rows in enumerate(partitions):
        if has_vintages:
            reports[index] = rows
            partitions[index] = rows = select_latest_reports(rows)
        part_rows[index] = _select_part_rows(rows)
    del rows
    calendar_notices: list[Notice] = []
    if records.is_dated:
        frequency = select_frequency(partitions, records.timezone, settings, calendar_notices)
    else:
        frequency = infer_undated_frequency(partitions, parsed_panel.unit_microseconds, settings)
    notices += _collect_partition_notices(parsed_panel) + calendar_notices
    keys = _align_partitions(parsed_panel, frequency, settings, notices)
    for index, rows in enumerate(partitions):
        empty_vintages = replace(rows.take(np.arange(0)), values=[np.zeros(0)], as_of=np.arange(0))
        reports[index] = (
            build_vintages(reports[index], rows, frequency, settings)
            if has_vintages and len(rows)
            else empty_vintages
        )
    calendar = frequency.calendar
    if settings.country:
        observed_times = collect_unique_times(rows.times[~np.isnan(rows.y)] for rows in partitions)
        calendar = detect_holiday_closures(calendar, observed_times, settings.country, notices)
    panel_metadata = PanelMetadata(
        calendar,
        records.target,
        parsed_panel.regressors,
        series_count=len(keys),
        id_columns=records.id_columns,
        attributes=records.attributes,
        source_id_columns=records.source_id_columns,
        total_ids=find_total_ids(partitions, keys, records.id_columns, notices),
        is_percentage=records.is_percentage,
        has_vintages=has_vintages,
        corrects_revisions=has_vintages and settings.correct_revisions,
    )
    return IngestedPanel(
        panel_metadata,
        list(dict.fromkeys(notices)),
        keys,
        PartitionTables(build_series_table, partitions, parsed_panel.records, panel_metadata),
        PartitionTables(build_parts_table, part_rows, parsed_panel.records, panel_metadata),
        PartitionTables(build_vintages_table, reports, parsed_panel.records, panel_metadata),
    )


def _align_partitions(
    parsed_panel: ParsedPanel, frequency: Frequency, settings: DatasetSettings, notices: list[Notice]
) -> pa.Table:
    """Reduce each series to one row per step, in place. Return the keys of the remaining series."""
    partitions, calendar = parsed_panel.rows, frequency.calendar
    coverage = (
        measure_panel_coverage(partitions, frequency, notices)
        if settings.sums_complete_periods and calendar.is_dated
        else None
    )
    last_times, gap_counts = [], GapCounts(0)
    for index in range(len(partitions)):
        partitions[index] = rows = reduce_to_steps(
            partitions[index], frequency, coverage, settings, parsed_panel.notices[index]
        )
        gap_counts.row_count += len(rows)
        if len(observed_times := rows.times[~np.isnan(rows.y)]):
            last_times.append(int(observed_times.max()))
    if not last_times:
        hint = " To sum incomplete periods, set dataset.keep_partial=true." * settings.sums_complete_periods
        raise InputError(
            f"{parsed_panel.records[0].target!r} has no observation: every value is blank or missing.{hint}"
        )
    key_tables = []
    for index, (records, partition_notices) in enumerate(
        zip(parsed_panel.records, parsed_panel.notices, strict=True)
    ):
        rows = trim_leading_missing(
            partitions[index], max(last_times), _match_series_with_attributes(records), partition_notices
        )
        if len(rows):
            rows = fill_gaps(rows, calendar, max(last_times), gap_counts, settings, partition_notices)
        partitions[index] = rows
        key_tables.append(records.keys.take(rows.series_indices[find_run_starts(rows.series_indices)]))
    notices += _collect_partition_notices(parsed_panel)
    return pa.concat_tables(key_tables)


def _collect_partition_notices(parsed_panel: ParsedPanel) -> list[Notice]:
    """Remove and return the notices of all partitions."""
    notices = []
    for records, partition_notices in zip(parsed_panel.records, parsed_panel.notices, strict=True):
        for notice in partition_notices:
            if len(parsed_panel.records) > 1 and notice.id is None and notice.kind in _PARTITION_NOTICE_KINDS:
                first_id, last_id = (records.rows.ids[index].as_py() for index in (0, -1))
                notice = replace(notice, message=f"Series {first_id!r} to {last_id!r}: {notice.message}")
            notices.append(notice)
        partition_notices.clear()
    return notices


def _match_series_with_attributes(records: Records) -> Bools:
    has_attributes = np.zeros(len(records.keys), dtype=bool)
    for name in records.attributes:
        has_attributes |= np.array(records.keys[name].is_valid())
    return has_attributes


def _select_part_rows(rows: PanelRows) -> PanelRows:
    rows = replace(rows, values=[rows.y])
    if rows.part_indices is None:
        return replace(rows.take(np.arange(0)), part_indices=np.arange(0))
    return rows if rows.is_total is None else rows.take(~rows.is_total)
