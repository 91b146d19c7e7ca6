"""Vectorized string operations."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Floats
from foreproof.core.calendar import MINUTE, SECOND


def cast_to_strings(cells: pa.Array) -> pa.Array:
    """Cast `cells` to trimmed strings, with "" for null."""
    if pa.types.is_duration(cells.type):  # a cast would give tick counts
        durations = cells.cast(pa.duration("us"), safe=False).cast(pa.int64()).to_pylist()
        return pa.array(["" if value is None else format_duration(value) for value in durations], pa.string())
    try:
        return pc.utf8_trim(cells.cast(pa.string()).fill_null(""), " \t\r\n\0\xa0\ufeff")
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return pa.array(["" if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())


def normalize_strings(strings: pa.Array) -> pa.Array:
    """Replace full-width digits, no-break spaces and typographic minus signs with ASCII."""
    if pc.all(pc.string_is_ascii(strings), min_count=0).as_py():
        return strings
    return pc.replace_substring_regex(pc.utf8_normalize(strings, "NFKC"), "[\u2212\u2013\u2014]", "-")


def match_pattern(strings: pa.Array, pattern: str) -> Bools:
    """Return a mask of the `strings` that `pattern` matches in full."""
    return np.array(pc.match_substring_regex(strings, f"^(?:{pattern})$"), dtype=bool)


def extract_groups(strings: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """Return each named group of `pattern`, with "" for the `strings` that it does not match in full."""
    matches = pc.extract_regex(strings, f"^{pattern}$")
    return {group.name: pc.struct_field(matches, group.name).fill_null("") for group in matches.type}


def parse_floats(strings: pa.Array, is_valid: Bools) -> Floats:
    """Cast `strings` to floats where `is_valid`, and return NaN elsewhere."""
    return np.array(pc.if_else(is_valid, strings, None).cast(pa.float64()), dtype=np.float64)


def format_duration(microseconds: int) -> str:
    """Format a duration as H:MM:SS, with a fraction of a second if it has one."""
    minutes, remainder = divmod(abs(microseconds), MINUTE)
    seconds = f"{remainder / SECOND:09.6f}".rstrip("0").removesuffix(".")
    return f"{'-' * (microseconds < 0)}{minutes // 60}:{minutes % 60:02}:{seconds}"
