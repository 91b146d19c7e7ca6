"""Assembly of a time from several columns, such as year, month and day."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Ints
from foreproof.core.calendar import DAY
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.integer_codes import encode_code_pairs
from foreproof.ingest.layout.series_ids import forward_fill_labels
from foreproof.ingest.parsing.cell_types import CellType, infer_column_types
from foreproof.ingest.parsing.strings import match_pattern, normalize_strings, parse_floats
from foreproof.ingest.parsing.time_roles import infer_column_role, is_fiscal_year
from foreproof.ingest.parsing.time_zones import create_timezone_calendar
from foreproof.ingest.raw_table import Column, build_encoded_column

_SEPARATORS_BY_ROLE = {
    "year": "", "date": "", "quarter": " q", "month": "-", "week": " w", "ordinal": "-", "day": "-",
    "clock": " ", "hour": " ", "slot": " ", "minute": ":",
}  # fmt: skip
_NEXT_ROLE = {None: "year", "year": "month", "month": "day", "week": "day", "hour": "minute"}


def join_date_components(columns: list[Column], notices: list[Notice]) -> Column:
    """Concatenate the date components in `columns` into one column of date strings."""
    column_types = infer_column_types(columns)
    columns_by_role: dict[str, Column] = {}
    role = None
    for column in columns:
        is_full_date = column_types[column] == CellType.DATE and not columns_by_role.keys() & {"date"}
        inferred_role = infer_column_role(column)
        if not columns_by_role and is_fiscal_year(column):
            is_full_date, inferred_role = False, "year"
            message = f"The fiscal years in {column.name!r} are mapped to their first calendar year."
            notices.append(Notice("dates", message))
        if is_full_date:
            role = "date"
        else:
            role = (
                inferred_role if inferred_role and inferred_role != "date" else _NEXT_ROLE.get(role, "hour")
            )
        role = "date" if inferred_role == "date" and role == "year" else role
        if role in columns_by_role:
            raise InputError(
                f"dataset.time: {columns_by_role[role].name!r} and {column.name!r} both have the role "
                f"{role!r}."
            )
        columns_by_role[role] = column
    codes, strings = np.zeros(len(columns[0].cells), dtype=np.int64), pa.array([""])
    for role in filter(columns_by_role.__contains__, _SEPARATORS_BY_ROLE):
        component_codes, component_strings = (
            forward_fill_labels(columns_by_role[role], notices)
            if role in ("year", "date")
            else columns_by_role[role].encode_strings()
        )
        codes, left_codes, right_codes = encode_code_pairs(codes, component_codes, len(component_strings))
        strings = pc.binary_join_element_wise(
            strings.take(left_codes),
            _normalize_component(role, component_strings).take(right_codes),
            _SEPARATORS_BY_ROLE[role],
        )
    return build_encoded_column(" + ".join(column.name for column in columns), codes, strings)


def _normalize_component(role: str, strings: pa.Array) -> pa.Array:
    if role == "date":
        strings = pc.replace_substring_regex(strings, r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$", r"\1-\2-\3")
        return pc.replace_substring_regex(strings, r"[T ]00:00(:00(\.0+)?)?$", "")
    if role == "clock" and not match_pattern(strings, r"\d{3,6}").any():
        return pc.replace_substring_regex(strings, r"^(1899-12-3.|1900-01-01) | ?- ?\d\d?:\d\d$", "")
    if role == "clock":
        digits = pc.utf8_lpad(strings, 6 if match_pattern(strings, r"\d{5,6}").any() else 4, "0")
        return pc.replace_substring_regex(pc.utf8_rpad(digits, 6, "0"), r"^(..)(..)(..)$", r"\1:\2:\3")
    digits = pc.replace_substring_regex(
        normalize_strings(strings), r"^(?i:[a-z]+ ?)?(\d+)(\.0+| ?[-/] ?\d+)?$", r"\1"
    )
    return pc.utf8_lpad(digits, {"minute": 2, "ordinal": 3}.get(role, 0), "0")


def is_slot_column(column: Column) -> bool:
    """Return whether `column` numbers the periods of a day, such as half hours, or hours up to 25."""
    role = infer_column_role(column)
    return role == "slot" or (role in ("hour", "clock") and _parse_slot_numbers(column).max() == 25)


def _parse_slot_numbers(column: Column) -> Ints:
    codes, strings = column.encode_strings()
    return np.nan_to_num(parse_floats(strings, match_pattern(strings, r"\d{1,6}"))).astype(np.int64)[codes]


def compute_slot_times(
    days: Ints, is_valid: Bools, column: Column, timezone: str | None
) -> tuple[Ints, Bools]:
    """Return each slot's start and validity. Slot 1 starts at midnight, also on daylight saving days."""
    slot_numbers = _parse_slot_numbers(column)
    max_number = slot_numbers[is_valid].max(initial=0)
    slots_per_day = next(
        (
            slot_count
            for slot_count in (24, 48, 96, 288)
            if max_number in (slot_count, slot_count + slot_count // 24)
        ),
        None,
    )
    if slots_per_day is None:
        raise InputError(
            f"{column.name!r} has a maximum of {max_number}, but a day has 24, 48, 96 or 288 periods. Use "
            "times of day, or pass only the date column to --time."
        )
    if max_number > slots_per_day and not timezone:
        raise InputError(
            f"{column.name!r} reaches {max_number} on the day that daylight saving ends. Set "
            "dataset.timezone, such as Europe/London."
        )
    midnights = create_timezone_calendar(timezone).from_local_datetimes(days.astype("datetime64[us]"))
    return midnights + (slot_numbers - 1) * (DAY // slots_per_day), is_valid & (slot_numbers > 0)


def check_calendar_year_order(local_times: Ints, column: Column) -> None:
    """Raise InputError if January follows December under the same year, which indicates a fiscal year."""
    day_steps = np.diff(local_times) // DAY
    day_steps = day_steps[day_steps != 0]
    is_backward_jump, is_forward_jump = (
        (day_steps > -366) & (day_steps < -270),
        (day_steps > 365) & (day_steps < 460),
    )
    if is_backward_jump.any() and is_forward_jump.any() and np.mean((day_steps > 0) & (day_steps < 93)) > 0.6:
        raise InputError(
            f"In {column.name!r}, the rows of one year continue past December, so it spans two calendar "
            "years. Use the calendar year, or a complete date, in each row."
        )
