"""Type inference for cells and columns."""

from enum import IntEnum

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Bools, Ints
from foreproof.ingest.parsing.date_formats import match_dates
from foreproof.ingest.parsing.numbers import MISSING_PATTERN, NUMBER_PATTERN
from foreproof.ingest.parsing.strings import match_pattern, normalize_strings
from foreproof.ingest.raw_table import Column

# Names that may denote a total, such as "North Total" but also "Colgate Total".
TOTAL_PATTERN = r"(?i:.*(?:totale?s?|\b(?:sum|summe|gesamt|average|mean|annual|ytd))\b.*)"


class CellType(IntEnum):
    BLANK = 0
    DATE = 1
    NUMBER = 2
    TEXT = 3


def infer_cell_types(strings: pa.Array) -> Ints:
    """Return a CellType for each string. Digits alone are a NUMBER, even if they could be a year."""
    strings = normalize_strings(strings)
    types_by_pattern = {
        MISSING_PATTERN: CellType.BLANK,
        r"-?[\d,]*\.?\d*": CellType.NUMBER,
        r"\d\d?\.(?:00|15|[2-5]\d)\.00": CellType.TEXT,  # a clock time
    }
    masks = [
        *(match_pattern(strings, pattern) for pattern in types_by_pattern),
        match_dates(strings),
        match_pattern(strings, NUMBER_PATTERN),
    ]
    return np.select(masks, [*types_by_pattern.values(), CellType.DATE, CellType.NUMBER], CellType.TEXT)


def get_modal_type(cell_types: Ints) -> CellType:
    """Return the most frequent type other than BLANK, or BLANK if there is none."""
    type_counts = np.bincount(cell_types, minlength=len(CellType))
    type_counts[CellType.BLANK] = 0
    return CellType(int(type_counts.argmax()))


def infer_column_types(columns: list[Column]) -> dict[Column, CellType]:
    column_types = {column: CellType.DATE if column.is_typed_date else CellType.NUMBER for column in columns}
    string_columns = [
        column
        for column in columns
        if not (column.is_typed_date or column.is_typed_number or column.is_typed_duration)
    ]
    if string_columns:
        samples = [column.sample_strings() for column in string_columns]
        sample_types = np.split(
            infer_cell_types(pa.concat_arrays(samples)), np.cumsum([len(sample) for sample in samples])
        )
        column_types |= {
            column: get_modal_type(cell_types)
            for column, cell_types in zip(string_columns, sample_types, strict=False)
        }
    return column_types


def match_period_names(strings: pa.Array) -> Bools:
    """Return a mask of the header cells that name periods, as in a wide table."""
    cell_types = infer_cell_types(strings)
    is_year = match_pattern(strings, r"(?:1[6-9]|2[01])\d\d")
    year_steps = np.diff(np.array(strings.filter(is_year).cast(pa.int64())))
    is_monotonic = (
        len(year_steps)
        and ((year_steps > 0).all() or (year_steps < 0).all())
        and np.mean(year_steps == year_steps[-1]) > 0.5
    )
    is_date = (cell_types == CellType.DATE) | match_pattern(
        strings, r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d)?"
    )
    is_period = is_date if is_date.sum() >= is_year.sum() or not is_monotonic else is_year
    nonblank_count = (cell_types != CellType.BLANK).sum()
    has_numbers = ((cell_types == CellType.NUMBER) & ~is_period & ~is_year).any()
    return is_period & (is_period.sum() >= 3 and 3 * is_period.sum() >= nonblank_count and not has_numbers)
