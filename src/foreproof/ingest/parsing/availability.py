"""Parsing of the boolean column that `dataset.available` names."""

import numpy as np

from foreproof.core.arrays import Bools
from foreproof.core.errors import InputError
from foreproof.ingest.parsing.numbers import MISSING_PATTERN
from foreproof.ingest.parsing.strings import match_pattern
from foreproof.ingest.raw_table import Column, RawTable

_TRUE_PATTERN = r"(?i:true|t|yes|y|available|in[ _-]?stock)"
_FALSE_PATTERN = r"(?i:false|f|no|n|unavailable|out[ _-]?of[ _-]?stock|stock[ _-]?out|oos)"


def parse_censored_mask(column: Column, keep_mask: Bools, table: RawTable) -> Bools:
    """Return a mask of the rows where `dataset.available` is false or zero. A blank cell is true."""
    codes, strings = column.encode_strings()
    is_false = match_pattern(strings, rf"{_FALSE_PATTERN}|0+(?:[.,]0*)?")
    is_valid = is_false | match_pattern(strings, rf"{_TRUE_PATTERN}|{MISSING_PATTERN}|\d*[.,]?\d+")
    for index in np.flatnonzero(~is_valid[codes] & keep_mask)[:1]:
        raise InputError(
            f"dataset.available: {column.name!r} is {column.get_string(index)[:40]!r} in row "
            f"{table.format_row_number(index)}. Use true and false, yes and no, or 1 and 0."
        )
    return is_false[codes]
