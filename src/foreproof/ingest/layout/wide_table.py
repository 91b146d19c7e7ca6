"""Unpivoting of wide tables, whose header contains times or time components."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Bools
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.layout.column_roles import ColumnRoles
from foreproof.ingest.layout.series_ids import forward_fill_labels
from foreproof.ingest.layout.stacking import stack_columns, tile_column
from foreproof.ingest.layout.time_header import TimeHeader, detect_time_header, resolve_header_role
from foreproof.ingest.layout.time_inference import infer_time_columns
from foreproof.ingest.limits import check_row_count
from foreproof.ingest.parsing.cell_types import CellType, infer_column_types
from foreproof.ingest.parsing.numbers import MISSING_PATTERN, NUMBER_PATTERN
from foreproof.ingest.parsing.strings import cast_to_strings, match_pattern, normalize_strings
from foreproof.ingest.parsing.time_column import parse_times
from foreproof.ingest.parsing.time_roles import infer_column_role
from foreproof.ingest.raw_table import Column, RawTable, build_encoded_column, format_column_names
from foreproof.ingest.settings import DatasetSettings


def unpivot_wide_table(
    table: RawTable, settings: DatasetSettings, notices: list[Notice]
) -> ColumnRoles | None:
    """Return the long form of a table whose header contains times or time components, else None."""
    header = detect_time_header(table)
    targets = [column for name in settings.targets for column in table.match_columns(name)]
    value_columns = set(header.columns)
    if len(value_columns) < 3 or value_columns & set(targets) or (targets and header.role != "date"):
        return None
    id_columns = [table.get_column(name, "id") for name in settings.id]
    attributes = [table.get_column(name, "attributes") for name in settings.attributes]
    assigned_columns = {*value_columns, *id_columns, *attributes}
    column_types = infer_column_types([column for column in table.columns if column not in assigned_columns])
    time_columns = _find_row_time_columns(table, header, column_types, settings)
    if header.role != "date":
        header = resolve_header_role(header, column_types[time_columns[0]] if time_columns else None)
        if not header.columns or not (time_columns or id_columns or CellType.TEXT in column_types.values()):
            return None
    for setting in ("regressors", "parts", "available", "as_of"):
        if getattr(settings, setting):
            raise InputError(f"dataset.{setting} requires a long table, but the header contains times.")
    check_row_count(table.row_count * len(value_columns), settings)
    is_annotation = _match_annotation_rows(header.columns, table, notices)
    label_types = _infer_label_types(
        [column for column in column_types if column not in time_columns], is_annotation
    )
    id_columns = id_columns or _infer_row_id_columns(label_types, time_columns, header.columns, is_annotation)
    target_name = next((name for name in settings.targets if name != "*"), "value")
    target, header_column = stack_columns(header.columns, target_name, header.labels)
    header_name = "year" if header.role == "date" else header.role
    header_column = replace(
        header_column, name=header_name if time_columns and header.role != "clock" else "the header"
    )
    notices.append(Notice("layout", _describe_layout(header, time_columns, id_columns)))

    def unpivot_labels(columns: Iterable[Column]) -> list[Column]:
        filled_columns = (
            build_encoded_column(column.name, *forward_fill_labels(column, notices)) for column in columns
        )
        return [tile_column(column, len(value_columns)) for column in filled_columns]

    label_columns = [
        column for column in label_types if label_types[column] == CellType.TEXT and column not in id_columns
    ]
    return ColumnRoles(
        parse_times([*unpivot_labels(time_columns), header_column], settings, notices),
        target,
        unpivot_labels(id_columns),
        attributes=[tile_column(column, len(value_columns)) for column in attributes],
        component_labels=unpivot_labels(label_columns if settings.aggregate else []),
        is_annotation=np.tile(is_annotation, len(value_columns)),
    )


def _find_row_time_columns(
    table: RawTable, header: TimeHeader, column_types: dict[Column, CellType], settings: DatasetSettings
) -> list[Column]:
    """Return the columns with the time components that the header lacks."""
    if header.role == "date":
        text_columns = [column for column in column_types if column_types[column] == CellType.TEXT]
        return [
            column for column in text_columns if infer_column_role(column) in ("month", "quarter", "week")
        ][:1]
    columns = [
        column for name in settings.time for column in table.match_columns(name) if column in column_types
    ]
    return columns or (infer_time_columns(column_types, allow_undated=False) if column_types else [])


def _match_annotation_rows(value_columns: list[Column], table: RawTable, notices: list[Notice]) -> Bools:
    """Return a mask of the unit rows above the first number and the footnotes below the last one."""
    has_number, has_text = np.zeros((2, table.row_count), dtype=bool)
    for column in value_columns:
        strings = cast_to_strings(column.cells.combine_chunks())
        is_number = match_pattern(normalize_strings(strings), NUMBER_PATTERN)
        has_number |= is_number
        has_text |= (
            ~is_number
            & match_pattern(strings, r"(?s:.*[\pL=%].*)")
            & ~match_pattern(strings, MISSING_PATTERN)
        )
        if has_number[0] and has_number[-1]:
            break
    is_outside_data = ~(
        np.logical_or.accumulate(has_number) & np.logical_or.accumulate(has_number[::-1])[::-1]
    )
    is_empty = np.ones(table.row_count, dtype=bool)
    for column in table.columns if is_outside_data.any() else ():
        is_empty &= match_pattern(cast_to_strings(column.cells.combine_chunks()), "")
    # A labelled row with blank cells directly below the data is a series with no observation yet.
    is_footer = np.logical_or.accumulate(is_outside_data & np.logical_or.accumulate(has_number) & is_empty)
    is_annotation = is_outside_data & (has_text | is_footer) & has_number.any()
    if len(annotation_rows := np.flatnonzero(is_annotation & ~is_empty)):
        notices.append(
            Notice("skipped_rows", f"Units and footnotes are excluded: {table.format_rows(annotation_rows)}.")
        )
    return is_annotation


def _infer_label_types(columns: list[Column], is_annotation: Bools) -> dict[Column, CellType]:
    """Infer the types without the annotation rows, whose footnote numbers could outnumber the labels."""
    data_columns = [replace(column, cells=column.cells.filter(~is_annotation)) for column in columns]
    return dict(zip(columns, infer_column_types(data_columns).values(), strict=True))


def _describe_layout(header: TimeHeader, time_columns: list[Column], id_columns: list[Column]) -> str:
    message = f"The header contains the times, from {header.columns[0].name!r} to {header.columns[-1].name!r}"
    message += f", with {format_column_names(time_columns)} in each row" * bool(time_columns)
    return message + f". The id is {format_column_names(id_columns)}" * bool(id_columns) + "."


def _infer_row_id_columns(
    column_types: dict[Column, CellType],
    time_columns: list[Column],
    value_columns: list[Column],
    is_annotation: Bools,
) -> list[Column]:
    """Return the first column that makes the rows unique, or else the leftmost columns that together do."""
    has_values = np.zeros(len(value_columns[0].cells), dtype=bool)
    for column in value_columns[:: len(value_columns) // 8 + 1] + value_columns[-2:]:
        has_values |= ~match_pattern(cast_to_strings(column.cells.combine_chunks()), "")
    has_values &= ~is_annotation
    candidate_columns = [column for column in column_types if column_types[column] == CellType.TEXT]
    candidate_columns += [
        column
        for column in column_types
        if column_types[column] == CellType.NUMBER and match_pattern(column.sample_strings(), r"\d*").all()
    ]
    codes_by_column = {
        column: forward_fill_labels(column, [])[0][has_values]
        for column in (*time_columns, *candidate_columns)
    }

    def count_distinct_rows(columns: list[Column]) -> int:
        keys = [codes_by_column[column] for column in (*time_columns, *columns)]
        return len(np.unique(np.column_stack(keys), axis=0)) if keys else 1

    if count_distinct_rows([]) >= has_values.sum() * (0.9 if time_columns else 1):
        return [] if time_columns else candidate_columns[:1]
    complete_columns = [
        column
        for column in candidate_columns
        if not match_pattern(column.encode_strings()[1], "")[codes_by_column[column]].any()
    ]
    for column in complete_columns:
        if column_types[column] == CellType.TEXT and count_distinct_rows([column]) == has_values.sum():
            return [column]
    id_columns: list[Column] = []
    for column in candidate_columns:
        if count_distinct_rows([*id_columns, column]) > count_distinct_rows(id_columns) or (
            column in complete_columns and not set(id_columns) & set(complete_columns)
        ):
            id_columns.append(column)
    return id_columns
