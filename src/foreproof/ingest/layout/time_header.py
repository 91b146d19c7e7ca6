"""Detection of the columns of a wide table whose names are times or time components."""

import re
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pyarrow as pa

from foreproof.core.calendar import Calendar
from foreproof.core.errors import InputError
from foreproof.ingest.parsing.cell_types import CellType, infer_column_types, match_period_names
from foreproof.ingest.parsing.date_formats import parse_dates
from foreproof.ingest.parsing.time_roles import infer_cell_role
from foreproof.ingest.raw_table import Column, RawTable

_NUMBERED_NAME_PATTERN = r"(?i)([dfhmtvwx]|he|hr|hour|day|week|month|period|)[ _]?(\d{1,6})"
_MIN_NUMBERED_COLUMNS = 8


@dataclass(frozen=True)
class TimeHeader:
    """The columns whose names are times or time components."""

    columns: list[Column]
    labels: list[str]
    role: str  # "date", "count", or a component such as "month" or "clock"


def detect_time_header(table: RawTable) -> TimeHeader:
    labels = [column.name for column in table.columns]
    names = pa.array(labels, pa.string())
    role, is_period = "date", match_period_names(names)
    if not is_period.any():
        cell_role, is_period = infer_cell_role(names)
        role = cell_role or "count"
    if role == "count":  # as in d_1, d_2, d_3
        matches = [re.fullmatch(_NUMBERED_NAME_PATTERN, label) for label in labels]
        numbering_schemes = {
            (match[1], int(match[2]) - index) for index, match in enumerate(matches) if match
        }
        labels = [match[2] if match else "" for match in matches]
        is_period = np.array(labels) != ""
        if is_period[0] and CellType.TEXT in infer_column_types([table.columns[0]]).values():
            is_period[0] = False  # V1 is the id column
        is_period &= len(numbering_schemes) == 1 and is_period.sum() >= _MIN_NUMBERED_COLUMNS
    return TimeHeader(list(compress(table.columns, is_period)), list(compress(labels, is_period)), role)


def resolve_header_role(header: TimeHeader, row_time_type: CellType | None) -> TimeHeader:
    """Return `header` with no columns unless it complements a time column of `row_time_type`."""
    role = header.role
    if role == "count" and row_time_type is not None:
        role = {(CellType.DATE, 24): "hour", (CellType.NUMBER, 12): "month"}.get(
            (row_time_type, len(header.labels)), role
        )
    if role == "month" and row_time_type == CellType.NUMBER:
        _check_month_order(header.labels)
    expected_type = {"count": None, "clock": CellType.DATE, "hour": CellType.DATE}.get(role, CellType.NUMBER)
    return replace(header, role=role, columns=header.columns if row_time_type == expected_type else [])


def _check_month_order(labels: list[str]) -> None:
    for parsed_dates in parse_dates(pa.array([f"2000-{label}" for label in labels])):
        month_steps = np.diff(Calendar(unit="month").count_units(parsed_dates.local_times))
        if (month_steps % 12 == 1).all() and (month_steps < 0).any():
            raise InputError(
                f"The months range from {labels[0]} to {labels[-1]}, so each row spans two calendar years. "
                "Convert the table to long format, with a complete date in each row."
            )
