"""Inference of the time columns when `dataset.time` is not set."""

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.errors import InputError
from foreproof.ingest.parsing.cell_types import CellType
from foreproof.ingest.parsing.column_names import normalize_name, split_words
from foreproof.ingest.parsing.durations import is_duration_column
from foreproof.ingest.parsing.strings import match_pattern, parse_floats
from foreproof.ingest.parsing.time_roles import (
    contains_date_word,
    infer_column_role,
    infer_name_role,
    is_fiscal_year,
)
from foreproof.ingest.raw_table import Column, format_column_names

_COMPACT_DATE_PATTERN = r"(?:19|20)\d\d[01]\d[0-3]\d|"
_NONZERO_TIME_PATTERN = r".*(?:(?:0[1-9]|[1-9]\d?):\d\d:\d\d|[T ]0?[1-9]\d?:\d\d).*"


def infer_time_columns(column_types: dict[Column, CellType], allow_undated: bool) -> list[Column]:
    """Return a date column with its clock columns, the components of a date, a counter, or []."""
    columns_by_role: dict[str | None, Column] = {}
    for column in [column for column in column_types if column_types[column] != CellType.BLANK][:60]:
        if column_types[column] != CellType.DATE:
            columns_by_role.setdefault(infer_column_role(column), column)
    clock_columns = [
        columns_by_role[role]
        for role in ("hour", "minute")
        if role in columns_by_role and "hour" in columns_by_role
    ]
    clock_column = columns_by_role.get("clock")
    if clock_column and column_types[clock_column] == CellType.TEXT:
        clock_columns = [clock_column]
    date_columns = [column for column in column_types if column_types[column] == CellType.DATE]
    if (
        len(date_columns) == 1
        and columns_by_role.keys() & {"month", "quarter", "week"}
        and is_fiscal_year(date_columns[0])
    ):
        columns_by_role["year"] = date_columns.pop()
    elif (
        not date_columns
        and "date" in columns_by_role
        and match_pattern(columns_by_role["date"].sample_strings(), _COMPACT_DATE_PATTERN).all()
    ):
        date_columns = [columns_by_role["date"]]
    if date_columns:
        date_column = _select_date_column(date_columns)
        if match_pattern(date_column.sample_strings(), _NONZERO_TIME_PATTERN).any():
            return [date_column]
        if clock_column and clock_column.is_typed_duration and infer_name_role(clock_column.name) == "clock":
            dates = date_column.sample_strings()
            if len(dates.unique()) < len(dates):
                return [date_column, clock_column]
        slot_columns = [columns_by_role[role] for role in ("slot", "clock") if role in columns_by_role]
        return [
            date_column,
            *(
                clock_columns
                or [column for column in slot_columns if _increases_within_days(column, date_column)][:1]
            ),
        ]
    if component_columns := _find_date_components(columns_by_role, column_types, clock_columns):
        return component_columns
    if elapsed_columns := [column for column in list(column_types)[:-1] if is_duration_column(column)]:
        return elapsed_columns[:1]
    if allow_undated:
        return []
    named_columns = [
        column
        for column in column_types
        if column_types[column] != CellType.BLANK and _has_time_name(column, column_types[column])
    ]
    if named_columns and len(column_types) > 1:
        return [
            named_columns[0],
            *(clock_columns if infer_name_role(named_columns[0].name) == "date" else []),
        ]
    first_column = next(iter(column_types))
    return [first_column] if len(column_types) > 1 and _is_numeric_date_sequence(first_column) else []


def _find_date_components(
    columns_by_role: dict[str | None, Column],
    column_types: dict[Column, CellType],
    clock_columns: list[Column],
) -> list[Column]:
    """Return the year column followed by the finer components, or [] if there is no year."""
    year_column = columns_by_role.get("year")
    if year_column is None and columns_by_role.keys() & {"month", "quarter"}:
        numeric_columns = [
            column for column in list(column_types)[:3] if column_types[column] == CellType.NUMBER
        ]
        year_column = next(
            (
                column
                for column in numeric_columns
                if match_pattern(column.sample_strings(), r"(19|20)\d\d|\D*").all()
            ),
            None,
        )
    if year_column is None:
        return []
    for roles in (["month", "day"], ["ordinal"], ["week"], ["month"], ["quarter"]):
        if all(role in columns_by_role for role in roles):
            is_daily = roles[-1] in ("day", "ordinal")
            return [
                year_column,
                *(columns_by_role[role] for role in roles),
                *(clock_columns if is_daily else []),
            ]
    return [year_column]


def _increases_within_days(column: Column, date_column: Column) -> bool:
    """Return whether `column` contains integers, such as 930 for 09:30, that increase within each date."""
    numbers, days = parse_head_numbers(column), np.array(Column("", date_column.cells[:50]).sample_strings())
    differences = np.diff(numbers)[days[1:] == days[:-1]]
    return bool((numbers % 1 == 0).all() and (differences > 0).sum() > 2 and (differences >= 0).all())


def _has_time_name(column: Column, cell_type: CellType) -> bool:
    role = infer_name_role(column.name)
    if cell_type == CellType.NUMBER and role:
        return normalize_name(column.name) != "data"
    return role is not None or contains_date_word(column.name)


def _select_date_column(date_columns: list[Column]) -> Column:
    for predicate in (
        lambda column: len(column.sample_strings().unique()) > 1,
        lambda column: normalize_name(column.name) in ("date", "datetime", "timestamp", "time", "ds"),
        lambda column: infer_name_role(column.name) is not None,
        lambda column: {"start", "from", "begin", "beginning", "von"} & set(split_words(column.name)),
    ):
        date_columns = list(filter(predicate, date_columns)) or date_columns
    if len(date_columns) > 1:
        raise InputError(
            f"The time column is ambiguous: {format_column_names(date_columns)}. Pass one, as in --time "
            f"{date_columns[0].name!r}."
        )
    return date_columns[0]


def parse_head_numbers(column: Column) -> Floats:
    strings = Column("", column.cells[:50]).sample_strings()
    return parse_floats(strings, match_pattern(strings, r"-?\d+(\.\d*)?"))


def _is_numeric_date_sequence(column: Column) -> bool:
    """Return whether `column` is an evenly spaced sequence of years or numeric dates."""
    numbers = parse_head_numbers(column)
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < 3:
        return False
    date_ranges = ((1700, 2100), (190_001, 210_012), (19_000_101, 21_001_231), (25_000, 60_000), (5e8, 3e12))
    differences = np.abs(np.diff(numbers))
    is_evenly_spaced = (
        np.mean(np.isclose(differences, np.median(differences), rtol=0.11)) > 0.7
        and np.median(differences) > 0
    )
    return bool(
        is_evenly_spaced
        and any(
            np.mean((minimum <= numbers) & (numbers <= maximum)) > 0.9 for minimum, maximum in date_ranges
        )
    )
