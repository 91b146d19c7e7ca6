"""The key table, with the id columns and attributes of each series."""

import re

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Bools, Ints
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.parsing.strings import match_pattern
from foreproof.ingest.raw_table import Column, RawTable

# The columns of the forecast table, which also receives the keys.
_RESERVED_NAME_PATTERN = r"id|time|step|model|point|mean|cutoff|level|(?:lo|hi|q)_.*"
_KEY_PREFIX = "key_"


def name_key_columns(columns: list[Column], notices: list[Notice]) -> list[str]:
    """Return the names of `columns`, with a prefix on each that the forecast table reserves."""
    original_names = [column.name for column in columns]
    key_names: list[str] = []
    for original_name in original_names:
        name = original_name
        while (
            re.fullmatch(_RESERVED_NAME_PATTERN, name)
            or name in key_names
            or (name != original_name and name in original_names)
        ):
            name = _KEY_PREFIX + name
        if name != original_name:
            message = (
                f"The column {original_name!r} is named {name!r} in the results, which reserve its name."
            )
            notices.append(Notice("renamed_key", message))
        key_names.append(name)
    return key_names


def read_attribute(
    column: Column, series_indices: Ints, ids: pa.Array, keep_mask: Bools, table: RawTable
) -> pa.Array:
    """Return the value of `column` for each of `ids`, or null. Blank cells are ignored."""
    codes, strings = column.encode_strings()
    encoded_strings = strings.dictionary_encode()  # trimming can make two strings equal
    codes, strings = encoded_strings.indices.to_numpy()[codes], encoded_strings.dictionary
    nonblank_rows = np.flatnonzero(keep_mask & ~match_pattern(strings, "")[codes])
    first_rows = np.full(len(ids), len(codes))
    np.minimum.at(first_rows, series_indices[nonblank_rows], nonblank_rows)
    for row in nonblank_rows[codes[nonblank_rows] != codes[first_rows[series_indices[nonblank_rows]]]][:1]:
        first_value, other_value = (
            f"{strings[codes[index]].as_py()[:40]!r} in row {table.format_row_number(index)}"
            for index in (first_rows[series_indices[row]], row)
        )
        raise InputError(
            f"dataset.attributes: {column.name!r} is not constant within the series "
            f"{ids[series_indices[row]].as_py()!r}: it is {first_value} and {other_value}. Correct it, or "
            "name the column in dataset.regressors or dataset.id instead."
        )
    is_blank = first_rows == len(codes)
    return strings.take(pa.array(codes[np.where(is_blank, 0, first_rows)], mask=is_blank))
