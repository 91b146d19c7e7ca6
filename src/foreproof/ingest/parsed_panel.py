"""Parsing of a source into sorted rows, in one or several partitions."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.alignment.time_settings import NoRowsError, apply_time_settings, rescale_elapsed_times
from foreproof.ingest.alignment.vintages import sort_reports
from foreproof.ingest.category_expansion import expand_categories
from foreproof.ingest.layout.records import Records, parse_records
from foreproof.ingest.readers.source import read_source
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.partitioning import TablePartition, iter_partitions
from foreproof.ingest.streaming.spill import PartitionedRows
from foreproof.ingest.streaming.spilled_table import SpilledTable


@dataclass
class ParsedPanel:
    rows: PartitionedRows  # sorted by series and time; with vintages, every report
    records: list[Records] = field(default_factory=list)  # by partition, without their rows
    notices: list[list[Notice]] = field(default_factory=list)  # by partition
    regressors: tuple[str, ...] = ()
    unit_microseconds: int | None = None  # of elapsed times


def parse_panel(source: Any, settings: DatasetSettings, notices: list[Notice]) -> ParsedPanel:
    table = read_source(source, settings, notices)
    parsed_panel = ParsedPanel(PartitionedRows(is_spilled=isinstance(table, SpilledTable)))
    partitions = (
        iter_partitions(table, settings, notices)
        if isinstance(table, SpilledTable)
        else iter([TablePartition(table, settings)])
    )
    del table
    no_rows_errors = []
    # `map` releases each partition's string cells as soon as they are parsed.
    for records, partition_notices in map(_parse_partition, partitions):
        pa.default_memory_pool().release_unused()  # numpy cannot reuse that memory
        try:
            records = apply_time_settings(records, settings)
        except NoRowsError as error:
            no_rows_errors.append(error)
            continue
        rows, records = records.rows, replace(records, rows=records.rows.take(np.arange(0)))
        if records.is_elapsed:
            rows, parsed_panel.unit_microseconds = rescale_elapsed_times(rows, partition_notices)
        parsed_panel.rows[len(parsed_panel.rows)] = (
            rows.sort_by_time() if rows.as_of is None else sort_reports(rows)
        )
        parsed_panel.records.append(records)
        parsed_panel.notices.append(partition_notices)
    if not parsed_panel.records:
        raise no_rows_errors[0]
    _check_consistent_parsing(parsed_panel.records)
    parsed_panel.regressors = expand_categories(parsed_panel.rows, parsed_panel.records, notices)
    return parsed_panel


def _parse_partition(partition: TablePartition) -> tuple[Records, list[Notice]]:
    notices: list[Notice] = []
    records = parse_records(partition.table, partition.settings, notices, partition.encoding)
    # The "unused_plan" notice describes the file's last row, so layout inference reports it instead.
    return records, [
        notice for notice in notices if not (partition.encoding and notice.kind == "unused_plan")
    ]


def _check_consistent_parsing(partitions: list[Records]) -> None:
    if len({(records.is_dated, records.timezone) for records in partitions}) > 1:
        raise InputError(
            "The series have different time formats or time zones. Use one format, or set dataset.timezone."
        )
    for name in partitions[0].regressors:
        if len({name in records.categories for records in partitions}) > 1:
            raise InputError(f"The regressor {name!r} is numeric in some series and text in others.")
