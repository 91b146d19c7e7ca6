"""Assignment of a role to each column of a long table, from the settings or by inference."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from foreproof.core.arrays import Bools
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.integer_codes import combine_codes, encode_integers
from foreproof.ingest.layout.column_inference import (
    find_target_candidates,
    has_id_name,
    infer_id_columns,
    infer_target_columns,
)
from foreproof.ingest.layout.stacking import stack_columns, tile_column
from foreproof.ingest.layout.time_inference import infer_time_columns
from foreproof.ingest.limits import check_row_count
from foreproof.ingest.parsing.cell_types import CellType, infer_column_types
from foreproof.ingest.parsing.column_names import split_words
from foreproof.ingest.parsing.durations import is_duration_column
from foreproof.ingest.parsing.time_column import ParsedTimes, parse_times
from foreproof.ingest.parsing.time_roles import infer_name_role
from foreproof.ingest.raw_table import Column, RawTable, format_column_names
from foreproof.ingest.settings import DatasetSettings

_MAX_LABEL_COLUMNS = 30


@dataclass(frozen=True)
class ColumnRoles:
    times: ParsedTimes | None
    target: Column
    ids: list[Column]
    regressors: list[Column] = field(default_factory=list)
    attributes: list[Column] = field(default_factory=list)
    component_labels: list[Column] = field(default_factory=list)  # the labels that aggregation removes
    parts: Column | None = None
    available: Column | None = None
    as_of: ParsedTimes | None = None
    is_annotation: Bools | None = None  # the row contains units or a footnote


def find_time_columns(table: RawTable, settings: DatasetSettings) -> list[Column]:
    """Return the columns that `assign_column_roles` parses as the time."""
    return _assign_time_columns(table, settings)[0]["time"]


def assign_column_roles(table: RawTable, settings: DatasetSettings, notices: list[Notice]) -> ColumnRoles:
    columns_by_role, column_types = _assign_time_columns(table, settings)
    inferred_columns = {} if settings.time else {"time": columns_by_role["time"]}

    def assign_inferred(role: str, selected_columns: list[Column]) -> None:
        columns_by_role[role] = inferred_columns[role] = selected_columns
        for column in selected_columns:
            del column_types[column]

    times = parse_times(columns_by_role["time"], settings, notices) if columns_by_role["time"] else None
    as_of = parse_times(columns_by_role["as_of"], settings, notices) if columns_by_role["as_of"] else None
    if not (columns_by_role["id"] or columns_by_role["parts"] or settings.aggregate):
        assign_inferred("id", _infer_ids(column_types, times, as_of))
    if not columns_by_role["target"]:
        all_targets = find_target_candidates(column_types) if settings.targets == ("*",) else []
        assign_inferred("target", all_targets or infer_target_columns(column_types))
    if descriptions := [
        f"the {role} is {format_column_names(role_columns)}"
        for role, role_columns in inferred_columns.items()
        if role_columns
    ]:
        notices.append(Notice("columns", f"Columns are inferred: {'; '.join(descriptions)}."))
    if not times and not settings.uses_row_order and not settings.start:
        message = (
            "No date column was detected, so the row order is used. Pass the date column with --time, or "
            "set dataset.start."
        )
        notices.append(Notice("undated", message))
    target_columns = columns_by_role["target"]
    if len(target_columns) == 1 and not columns_by_role["regressors"]:
        _report_unused_future_values(target_columns[0], column_types, notices)
    roles = ColumnRoles(
        times,
        target_columns[0],
        columns_by_role["id"],
        columns_by_role["regressors"],
        columns_by_role["attributes"],
        [*columns_by_role["parts"], *_find_label_columns(column_types)] if settings.aggregate else [],
        next(iter(columns_by_role["parts"]), None),
        next(iter(columns_by_role["available"]), None),
        as_of,
    )
    return roles if len(target_columns) == 1 else _unpivot_targets(roles, target_columns, settings)


def _assign_time_columns(
    table: RawTable, settings: DatasetSettings
) -> tuple[dict[str, list[Column]], dict[Column, CellType]]:
    """Return the configured and time columns by role, and the types of the remaining columns."""
    columns_by_role = _get_configured_columns(table, settings)
    configured_columns = {column for role_columns in columns_by_role.values() for column in role_columns}
    column_types = infer_column_types(
        [column for column in table.columns if column not in configured_columns]
    )
    if not columns_by_role["target"] and CellType.NUMBER not in column_types.values():
        # With no other numbers, the last column of durations is the target and not a clock time.
        column_types |= dict.fromkeys([*filter(_is_measured_duration, column_types)][-1:], CellType.NUMBER)
    if not settings.time and column_types:
        columns_by_role["time"] = infer_time_columns(column_types, allow_undated=settings.start is not None)
    return columns_by_role, {
        column: column_types[column] for column in column_types if column not in columns_by_role["time"]
    }


def _get_configured_columns(table: RawTable, settings: DatasetSettings) -> dict[str, list[Column]]:
    names_by_setting: dict[str, Sequence[str | None]] = {
        "time": () if settings.uses_row_order else settings.time,
        "target": () if settings.targets == ("*",) else settings.targets,
        "id": settings.id,
        "regressors": settings.regressors,
        "attributes": settings.attributes,
        "parts": [settings.parts],
        "available": [settings.available],
        "as_of": [settings.as_of],
    }
    columns_by_role = {
        setting: [table.get_column(name, setting) for name in names if name is not None]
        for setting, names in names_by_setting.items()
    }
    for column, assignment_count in Counter(
        column for role_columns in columns_by_role.values() for column in role_columns
    ).items():
        if assignment_count > 1:
            raise InputError(
                f"{column.name!r} is named twice in the dataset settings. Assign one role to each column."
            )
    if reserved_columns := [
        column for column in columns_by_role["regressors"] if column.name in ("id", "time", "y")
    ]:
        raise InputError(
            f"dataset.regressors: the name {format_column_names(reserved_columns)} is reserved. Rename that "
            "column."
        )
    return columns_by_role


def _is_measured_duration(column: Column) -> bool:
    """Return whether `column` contains durations, and its name does not indicate a time of day."""
    has_time_name = infer_name_role(column.name) is not None or split_words(column.name) == ["column"]
    return is_duration_column(column) and (column.is_typed_duration or not has_time_name)


def _infer_ids(
    column_types: dict[Column, CellType], times: ParsedTimes | None, as_of: ParsedTimes | None
) -> list[Column]:
    if times is None:  # only a column of repeated labels with a name such as "id" can identify series
        columns = [
            column for column in column_types if column_types[column] == CellType.TEXT and has_id_name(column)
        ]
        return [column for column in columns[:1] if 2 * len(column.encode_strings()[1]) <= len(column.cells)]
    time_keys = times.values
    if as_of:
        time_keys = combine_codes(encode_integers(time_keys)[0], encode_integers(as_of.values)[0])
    return infer_id_columns(column_types, time_keys, times.is_valid)


def _find_label_columns(column_types: dict[Column, CellType]) -> list[Column]:
    """Return the columns of text, and the numeric columns with a name such as "store"."""
    return [
        column
        for column, cell_type in column_types.items()
        if cell_type == CellType.TEXT or (cell_type == CellType.NUMBER and has_id_name(column))
    ][:_MAX_LABEL_COLUMNS]


def _report_unused_future_values(
    target: Column, column_types: dict[Column, CellType], notices: list[Notice]
) -> None:
    """Report numeric columns that extend past `target`, since they may be known regressors."""
    numeric_columns = [
        target,
        *(column for column in column_types if column_types[column] == CellType.NUMBER),
    ]
    nonblank_columns = [column for column in numeric_columns if column.cells[-1].as_py() not in (None, "")]
    if nonblank_columns and target not in nonblank_columns:
        message = (
            f"The last row has no {target.name!r}, but has {format_column_names(nonblank_columns)}, which "
            "the "
            "forecast does not use. Name the columns that are known in advance in dataset.regressors."
        )
        notices.append(Notice("unused_plan", message))


def _unpivot_targets(roles: ColumnRoles, targets: list[Column], settings: DatasetSettings) -> ColumnRoles:
    """Stack `targets` into one column, and add their names as the last id column."""
    target_count = len(targets)
    check_row_count(target_count * len(roles.target.cells), settings)
    target, name_column = stack_columns(targets, "value", [column.name for column in targets])

    def tile_columns(columns: list[Column]) -> list[Column]:
        return [tile_column(column, target_count) for column in columns]

    def tile_times(times: ParsedTimes) -> ParsedTimes:
        values, is_valid = np.tile(times.values, target_count), np.tile(times.is_valid, target_count)
        return replace(
            times, column=tile_column(times.column, target_count), values=values, is_valid=is_valid
        )

    return ColumnRoles(
        roles.times and tile_times(roles.times),
        target,
        [*tile_columns(roles.ids), name_column],
        tile_columns(roles.regressors),
        tile_columns(roles.attributes),
        tile_columns(roles.component_labels),
        roles.parts and tile_column(roles.parts, target_count),
        roles.available and tile_column(roles.available, target_count),
        roles.as_of and tile_times(roles.as_of),
    )
