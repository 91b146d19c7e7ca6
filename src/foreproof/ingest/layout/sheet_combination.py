"""Combination of worksheets that contain one table split by time, such as a sheet for each year."""

import re
from collections import Counter
from dataclasses import replace
from itertools import accumulate, compress

import pyarrow as pa

from foreproof.core.errors import InputError
from foreproof.ingest.layout.time_inference import infer_time_columns
from foreproof.ingest.parsing.cell_types import (
    TOTAL_PATTERN,
    CellType,
    get_modal_type,
    infer_cell_types,
    infer_column_types,
    match_period_names,
)
from foreproof.ingest.parsing.column_names import normalize_name
from foreproof.ingest.parsing.strings import cast_to_strings
from foreproof.ingest.parsing.time_roles import infer_cell_role, infer_column_role
from foreproof.ingest.raw_table import Column, RawTable, RowRange
from foreproof.ingest.settings import DatasetSettings

_YEAR_PATTERN = r"(?<!\d)(?:19|20)\d\d(?!\d)"


def combine_sheets(
    tables: dict[str, RawTable], data_sheet_name: str, settings: DatasetSettings
) -> tuple[RawTable, list[str]]:
    """Return the table of `data_sheet_name`, extended by the sheets that continue it, and their names."""
    if len(tables) > 1 and not settings.uses_row_order:
        dated_tables = {name: _add_year_from_sheet_name(table, name) for name, table in tables.items()}
        is_wide = bool(_get_period_columns(dated_tables[data_sheet_name]))
        selected_tables = _select_continuations(dated_tables, data_sheet_name, is_wide, settings)
        if len(selected_tables) > 1:
            combine_tables = _join_wide_tables if is_wide else _concatenate_long_tables
            return combine_tables(selected_tables), list(selected_tables)
    return tables[data_sheet_name], [data_sheet_name]


def _get_period_columns(table: RawTable) -> list[Column]:
    return list(
        compress(table.columns, match_period_names(pa.array([column.name for column in table.columns])))
    )


def _get_label_columns(table: RawTable) -> dict[str, Column]:
    """Return the columns that are not periods, by normalized name."""
    period_columns = _get_period_columns(table)
    return {normalize_name(column.name): column for column in table.columns if column not in period_columns}


def _add_year_from_sheet_name(table: RawTable, sheet_name: str) -> RawTable:
    """Add the year in `sheet_name` to a table that has months, quarters or weeks but no year."""
    years = re.findall(_YEAR_PATTERN, sheet_name)
    if len(years) != 1 or _get_period_columns(table):
        return table
    column_types = infer_column_types(list(table.columns))
    roles = {infer_column_role(column) for column in table.columns}
    if CellType.DATE in column_types.values() or "year" in roles:
        return table
    header_role, has_role = infer_cell_role(pa.array([column.name for column in table.columns]))
    if header_role in ("month", "quarter", "week"):
        columns = [
            replace(column, name=f"{years[0]} {column.name}") if is_period else column
            for column, is_period in zip(table.columns, has_role, strict=True)
        ]
        return replace(table, columns=tuple(columns))
    if roles.isdisjoint({"month", "quarter", "week"}):
        return table
    year_column = Column("year", pa.chunked_array([pa.repeat(years[0], table.row_count)]))
    return replace(table, columns=(year_column, *table.columns))


def _select_continuations(
    tables: dict[str, RawTable], data_sheet_name: str, is_wide: bool, settings: DatasetSettings
) -> dict[str, RawTable]:
    """Return the sheets with the data sheet's columns whose times are mostly new, in workbook order."""
    column_names = _get_label_columns(tables[data_sheet_name]).keys()
    covered_times = _get_time_keys(tables[data_sheet_name], is_wide, settings)
    time_format = _get_time_format(covered_times)
    selected_names = {data_sheet_name}
    for sheet_name, table in tables.items():
        other_column_names = _get_label_columns(table).keys()
        # A later year may add columns.
        has_same_columns = column_names == other_column_names or (
            (column_names < other_column_names or other_column_names < column_names)
            and len(column_names & other_column_names) >= (1 if is_wide else 2)
        )
        times = _get_time_keys(table, is_wide, settings) if has_same_columns else set()
        is_new = 2 * len(times & covered_times) < min(len(times), len(covered_times))
        if is_new and _get_time_format(times) == time_format:
            covered_times |= times
            selected_names.add(sheet_name)
    return {name: table for name, table in tables.items() if name in selected_names}


def _get_time_keys(table: RawTable, is_wide: bool, settings: DatasetSettings) -> set[tuple[str, ...]]:
    """Return the distinct times of `table` as unparsed strings."""
    if is_wide:
        return {(column.name,) for column in _get_period_columns(table)}
    columns = [column for name in settings.time for column in table.match_columns(name)]
    try:
        columns = columns or infer_time_columns(infer_column_types(list(table.columns)), allow_undated=True)
    except InputError:
        return set()
    keys = zip(
        *(cast_to_strings(column.cells.combine_chunks()).to_pylist() for column in columns), strict=True
    )
    return {key for key in keys if re.search(r"\d", key[0]) or (len(key) > 1 and all(key))}


def _join_wide_tables(tables: dict[str, RawTable]) -> RawTable:
    """Join the period columns of `tables` on their shared label columns."""
    label_columns = [_get_label_columns(table) for table in tables.values()]
    column_types = infer_column_types(list(label_columns[0].values()))
    key_names = [
        name
        for name, column in label_columns[0].items()
        if all(name in columns for columns in label_columns)
        and (column_types[column] == CellType.TEXT or not re.fullmatch(TOTAL_PATTERN, column.name))
    ]
    row_indices = [
        _index_rows([columns[name] for name in key_names], table.row_count)
        for columns, table in zip(label_columns, tables.values(), strict=True)
    ]
    row_keys = list(dict.fromkeys(key for indices_by_key in row_indices for key in indices_by_key))
    columns = [
        Column(label_columns[0][name].name, pa.chunked_array([[key[index] for key in row_keys]], pa.string()))
        for index, name in enumerate(key_names)
    ]
    for table, indices_by_key in zip(tables.values(), row_indices, strict=True):
        source_rows = pa.array([indices_by_key.get(key) for key in row_keys], pa.int64())
        columns += [
            replace(column, cells=column.cells.take(source_rows)) for column in _get_period_columns(table)
        ]
    return RawTable(tuple(columns), len(row_keys), next(iter(tables.values())).row_ranges)


def _index_rows(key_columns: list[Column], row_count: int) -> dict[tuple[str | int, ...], int]:
    """Map each row's labels, followed by their occurrence number, to the row's index."""
    occurrence_counts: Counter[tuple[str, ...]] = Counter()
    indices_by_key: dict[tuple[str | int, ...], int] = {}
    for index in range(row_count):
        labels = tuple(column.get_string(index).strip() for column in key_columns)
        occurrence_counts[labels] += 1
        indices_by_key[*labels, occurrence_counts[labels]] = index
    return indices_by_key


def _concatenate_long_tables(tables: dict[str, RawTable]) -> RawTable:
    columns_by_sheet = [_get_label_columns(table) for table in tables.values()]
    columns_by_name = {name: column for columns in columns_by_sheet for name, column in columns.items()}
    combined_columns = []
    for name, column in columns_by_name.items():
        chunks = [
            columns[name].cells.combine_chunks()
            if name in columns
            else pa.nulls(table.row_count, pa.string())
            for columns, table in zip(columns_by_sheet, tables.values(), strict=True)
        ]
        combined_columns.append(replace(column, cells=pa.chunked_array(chunks)))
    start_indices = list(accumulate((table.row_count for table in tables.values()), initial=0))
    row_ranges = [
        RowRange(start_index, table.row_ranges[0].first_row_number, sheet_name)
        for start_index, (sheet_name, table) in zip(start_indices, tables.items(), strict=False)
    ]
    return RawTable(tuple(combined_columns), start_indices[-1], tuple(row_ranges))


def _get_time_format(keys: set[tuple[str, ...]]) -> tuple[int, CellType]:
    """Return the column count and cell type of `keys`, which distinguish annual summaries from dates."""
    first_strings = pa.array([key[0] for key in keys], pa.string())
    return max(map(len, keys), default=0), get_modal_type(infer_cell_types(first_strings))
