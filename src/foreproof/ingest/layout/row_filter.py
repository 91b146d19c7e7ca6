"""Selection of the data rows: footers, totals with no date, and empty rows are excluded."""

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Bools
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.parsing.cell_types import TOTAL_PATTERN
from foreproof.ingest.parsing.strings import cast_to_strings, match_pattern
from foreproof.ingest.parsing.time_column import ParsedTimes
from foreproof.ingest.raw_table import RawTable

# Statistical offices list annual and quarterly totals among the months.
_SUMMARY_PATTERN = (
    rf"{TOTAL_PATTERN}|\D*"
    r"|(?i:(?:fy ?|q[1-4][- ])?\d{4}(?:[- ]?q0?[1-5]|-?13|-\D*)?|(?:fy ?|q[1-4][- ])\d\d)"
)


def select_dated_rows(
    times: ParsedTimes, is_observed: Bools, table: RawTable, notices: list[Notice]
) -> Bools:
    """Return a mask of the rows with a time. Raise InputError for a value with a malformed date."""
    undated_rows = np.flatnonzero(~times.is_valid)
    if not len(undated_rows):
        return times.is_valid
    labels = cast_to_strings(times.column.cells.take(undated_rows).combine_chunks())
    has_value = is_observed[undated_rows]
    malformed_rows = undated_rows[has_value & ~match_pattern(labels, f"(?s:{_SUMMARY_PATTERN})")]
    if not len(malformed_rows) and has_value.sum() > times.is_valid.sum():
        malformed_rows = undated_rows[has_value]  # too many to be totals
    if len(malformed_rows):
        suffix = f", nor do {len(malformed_rows) - 1:,} more" if len(malformed_rows) > 1 else ""
        cell_description = (
            f"{times.column.get_string(malformed_rows[0])[:40]!r} in row "
            f"{table.format_row_number(malformed_rows[0])}"
        )
        raise InputError(
            f"In {times.column.name!r}, {cell_description} does not match the column's date format{suffix}. "
            "Use one format for the whole column."
        )
    for excluded_rows, description in (
        (undated_rows[has_value], "A value with no date in the column's format, such as a total,"),
        (undated_rows[~has_value & ~match_pattern(labels, r"[-\s]*")], "Text with no date and no value"),
    ):
        if len(excluded_rows):
            location = (
                f"{table.format_rows(excluded_rows)} ({times.column.get_string(excluded_rows[0])[:40]!r})"
            )
            notices.append(Notice("skipped_rows", f"{description} is excluded: {location}."))
    return times.is_valid


def select_undated_rows(table: RawTable, notices: list[Notice]) -> Bools:
    """Return a mask without empty rows and a final total. In a single column, an empty row is missing."""
    keep_mask = np.full(table.row_count, len(table.columns) == 1)
    for column in table.columns:
        if not keep_mask.all():
            keep_mask |= column.is_typed_number or ~match_pattern(
                cast_to_strings(column.cells.combine_chunks()), ""
            )
    last_row = np.flatnonzero(keep_mask)[-1:]
    if len(last_row):
        cells = pa.array([column.get_string(last_row[0]) for column in table.columns])
        if match_pattern(cells, TOTAL_PATTERN).any():
            keep_mask[last_row] = False
            notices.append(Notice("skipped_rows", f"The total in {table.format_rows(last_row)} is excluded."))
    return keep_mask
