"""Parsing of durations, such as 36:00:00 or 1 days 12:00:00."""

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Floats
from foreproof.ingest.parsing.strings import extract_groups, match_pattern, parse_floats
from foreproof.ingest.raw_table import Column

_DURATION_PATTERN = (
    r"(?:(?P<days>-?\d{1,6}) days?,? \+?)?(?P<sign>-?)(?P<hours>\d{1,7}):(?P<minutes>[0-5]\d)"
    r":(?P<seconds>[0-5]\d(?:\.\d{1,9})?)"
)


def is_duration_column(column: Column) -> bool:
    if column.is_typed_duration or column.is_typed_number or column.is_typed_date:
        return column.is_typed_duration
    sample = column.sample_strings()
    return bool(2 * match_pattern(sample, _DURATION_PATTERN).sum() > (~match_pattern(sample, "")).sum())


def parse_durations(column: Column) -> Floats:
    """Return each cell's duration in seconds, and NaN for other cells."""
    if column.is_typed_duration:
        ticks_per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.cells.type.unit]
        return column.cells.cast(pa.int64()).to_numpy() / ticks_per_second
    codes, strings = column.encode_strings()
    groups = extract_groups(strings, _DURATION_PATTERN)
    days, hours, minutes, seconds = (
        parse_floats(groups[name], ~match_pattern(groups[name], ""))
        for name in ("days", "hours", "minutes", "seconds")
    )
    signs = np.where(match_pattern(groups["sign"], "-"), -1, 1)
    return (86_400 * np.nan_to_num(days) + signs * (3600 * hours + 60 * minutes + seconds))[codes]
