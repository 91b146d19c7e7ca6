"""Conversion of a raw table to records: a series, a time and parsed values for each row."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.layout.column_roles import ColumnRoles, assign_column_roles
from foreproof.ingest.layout.row_annotations import annotate_rows
from foreproof.ingest.layout.row_filter import select_dated_rows, select_undated_rows
from foreproof.ingest.layout.series_ids import SeriesEncoding, encode_ids, map_id_variants, match_id_variants
from foreproof.ingest.layout.series_keys import name_key_columns, read_attribute
from foreproof.ingest.layout.wide_table import unpivot_wide_table
from foreproof.ingest.messages import build_series_notices
from foreproof.ingest.parsing.categories import (
    Categories,
    encode_categories,
    is_categorical,
)
from foreproof.ingest.parsing.missing_codes import mask_missing_codes
from foreproof.ingest.parsing.numbers import ParsedNumbers, has_percent_signs, parse_numbers
from foreproof.ingest.raw_table import Column, RawTable
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import broadcast_runs, find_run_starts
from foreproof.ingest.settings import DatasetSettings


@dataclass(frozen=True)
class Records:
    rows: PanelRows
    target: str
    regressors: tuple[str, ...]
    categories: dict[str, Categories]  # by regressor; its values in `rows` are indices into the labels
    keys: pa.Table  # `id`, the id columns if there are several, and the attributes; a row for each id
    attributes: tuple[str, ...]
    is_percentage: bool
    part_labels: pa.Array
    source_id_columns: tuple[str, ...]
    is_dated: bool = False
    is_elapsed: bool = False  # the times are undated durations, in microseconds
    timezone: str | None = None
    as_of_type: pa.DataType | None = None

    @property
    def id_columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.keys.column_names[1:] if name not in self.attributes)


def parse_records(
    table: RawTable,
    settings: DatasetSettings,
    notices: list[Notice],
    encoding: SeriesEncoding | None = None,
    categorical_columns: Collection[Column] = (),
) -> Records:
    """Parse the series, time, target and regressors of each data row of `table`.

    `encoding` replaces the id columns in a partition of a long table. `categorical_columns` are regressors
    that are parsed as categories, without type inference.
    """
    if not table.row_count or not table.columns:
        raise InputError("The table has no rows of data.")
    roles = None if settings.uses_row_order or encoding else unpivot_wide_table(table, settings, notices)
    roles = roles or assign_column_roles(table, settings, notices)
    target = parse_numbers(roles.target, table, settings, notices)
    keep_mask = _select_rows(roles, ~np.isnan(target.values), table, notices)
    series_indices, ids, id_labels = encoding or _encode_series(roles, notices)
    times = roles.times.values if roles.times else _compute_row_numbers(series_indices, keep_mask)
    rows = PanelRows(ids, series_indices, times, [])
    y = _validate_numbers(target, roles.target, rows, keep_mask, table, settings, notices)
    regressors: dict[str, Floats] = {}
    categories: dict[str, Categories] = {}
    for column in roles.regressors:
        if column in categorical_columns or is_categorical(column):
            regressors[column.name], categories[column.name] = encode_categories(
                column, times, keep_mask, settings
            )
        else:
            numbers = parse_numbers(column, table, settings, notices)
            regressors[column.name] = _validate_numbers(
                numbers, column, rows, keep_mask, table, settings, notices
            )
    rows = annotate_rows(
        replace(rows, values=[y, *regressors.values()]), roles, keep_mask, table, settings, notices
    )
    part_labels = pa.array([], pa.string())
    if roles.parts:
        part_indices, part_labels, _ = encode_ids([roles.parts], notices)
        rows = replace(rows, part_indices=part_indices)
    id_columns, id_labels = (roles.ids, id_labels) if len(roles.ids) > 1 else ([], [])
    key_names = name_key_columns([*id_columns, *roles.attributes], notices)
    attributes = [
        read_attribute(column, series_indices, ids, keep_mask, table) for column in roles.attributes
    ]
    records = Records(
        rows if keep_mask.all() else rows.take(keep_mask),
        roles.target.name,
        tuple(regressors),
        categories,
        pa.table([ids, *id_labels, *attributes], names=["id", *key_names]),
        tuple(key_names[len(id_columns) :]),
        has_percent_signs(roles.target),
        part_labels,
        tuple(column.name for column in roles.ids if column in table.columns),
    )
    if roles.as_of:
        as_of_type = pa.timestamp("us", roles.as_of.timezone) if roles.as_of.is_dated else pa.int64()
        records = replace(records, as_of_type=as_of_type)
    if not roles.times:
        return records
    return replace(
        records,
        is_dated=roles.times.is_dated,
        is_elapsed=roles.times.is_elapsed,
        timezone=roles.times.timezone,
    )


def _select_rows(roles: ColumnRoles, is_observed: Bools, table: RawTable, notices: list[Notice]) -> Bools:
    if not roles.times:
        return np.tile(select_undated_rows(table, notices), len(is_observed) // table.row_count)
    keep_mask = select_dated_rows(roles.times, is_observed, table, notices)
    return keep_mask if roles.is_annotation is None else keep_mask & ~roles.is_annotation


def _encode_series(roles: ColumnRoles, notices: list[Notice]) -> SeriesEncoding:
    if not roles.ids:
        return SeriesEncoding(np.zeros(len(roles.target.cells), np.int64), pa.array([roles.target.name]), [])
    series_indices, ids, labels = encode_ids(roles.ids, notices)
    if roles.times and match_id_variants(ids).any():
        series_indices = map_id_variants(series_indices, ids, roles.times.values, notices)[series_indices]
    return SeriesEncoding(series_indices, ids, labels)


def _compute_row_numbers(series_indices: Ints, keep_mask: Bools) -> Ints:
    """Return each kept row's index within its series."""
    order = np.flatnonzero(keep_mask)[np.argsort(series_indices[keep_mask], kind="stable")]
    series_starts = find_run_starts(series_indices[order])
    row_numbers = np.zeros(len(series_indices), dtype=np.int64)
    row_numbers[order] = np.arange(len(order)) - broadcast_runs(series_starts, series_starts, len(order))
    return row_numbers


def _validate_numbers(
    numbers: ParsedNumbers,
    column: Column,
    rows: PanelRows,
    keep_mask: Bools,
    table: RawTable,
    settings: DatasetSettings,
    notices: list[Notice],
) -> Floats:
    """Report invalid cells, and return the values with NaN for missing-value codes and excluded rows."""
    invalid_rows = np.flatnonzero(numbers.is_invalid & keep_mask)
    valid_count = np.count_nonzero(keep_mask & ~np.isnan(numbers.values))
    if len(invalid_rows) > valid_count and (not valid_count or len(rows.ids) == 1):
        raise InputError(
            f"{column.name!r} is not numeric: row {table.format_row_number(invalid_rows[0])} is "
            f"{column.get_string(invalid_rows[0])[:40]!r}. Select another column, or list that value in "
            "dataset.missing."
        )
    numbers.values[~keep_mask] = np.nan
    mask_missing_codes(numbers.values, rows.series_indices, column, table, settings, notices)
    invalid_rows = invalid_rows[np.argsort(rows.series_indices[invalid_rows], kind="stable")]
    series_starts = find_run_starts(rows.series_indices[invalid_rows])
    series_stops = np.append(series_starts[1:], len(invalid_rows))

    def format_message(index: int) -> str:
        series_rows = invalid_rows[series_starts[index] : series_stops[index]]
        location = f"{table.format_rows(series_rows)} ({column.get_string(series_rows[0])[:40]!r})"
        return f"{column.name!r} is not a finite number in {location}, so it is treated as missing."

    ids = rows.ids.take(rows.series_indices[invalid_rows[series_starts]])
    notices += build_series_notices(
        "not_a_number", ids, format_message, "have cells that are not finite numbers"
    )
    return numbers.values
