"""Detection of the header and the first data row in a grid of strings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Ints
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.parsing.cell_types import CellType, get_modal_type, infer_cell_types, match_period_names
from foreproof.ingest.parsing.strings import cast_to_strings, match_pattern
from foreproof.ingest.parsing.time_roles import infer_name_role
from foreproof.ingest.raw_table import Column, RawTable, RowRange

HEAD_ROW_COUNT = 300
_HEAD_COLUMN_COUNT = 40


@dataclass(frozen=True)
class CellGrid:
    """All rows of a file, by column. A cell is null where its row has too few fields."""

    columns: list[pa.ChunkedArray]
    delimiter: str | None = None


def detect_table(grid: CellGrid, notices: list[Notice]) -> RawTable:
    """Return the table in `grid`, without the titles, export metadata and unit rows above its data."""
    head_strings = cast_to_strings(
        pa.chunked_array(
            [chunk for cells in grid.columns for chunk in cells[:HEAD_ROW_COUNT].chunks]
        ).combine_chunks()
    )
    row_count = len(head_strings) // len(grid.columns)

    def get_row(index: int) -> pa.Array:
        return head_strings.take(np.arange(index, len(head_strings), row_count))

    nonempty_columns = np.flatnonzero(~match_pattern(head_strings, "").reshape(-1, row_count).all(axis=1))
    sampled_columns = (
        nonempty_columns
        if len(nonempty_columns) <= _HEAD_COLUMN_COUNT
        else nonempty_columns[np.r_[: _HEAD_COLUMN_COUNT // 2, -_HEAD_COLUMN_COUNT // 2 : 0]]
    )
    cells = head_strings.take((sampled_columns * row_count + np.arange(row_count)[:, None]).ravel())
    cell_types = infer_cell_types(cells).reshape(row_count, -1)
    is_comment = np.logical_and.accumulate(match_pattern(head_strings[:row_count], r"(?s:#.*)?"))
    cell_types[is_comment & match_pattern(head_strings[:row_count], r"(?s:#.*)") & ~is_comment.all()] = (
        CellType.TEXT
    )
    _mask_footnote_numbers(cell_types)
    data_start, first_full_row = _find_data_start(
        cell_types, match_pattern(cells, r"\d.*").reshape(row_count, -1)
    )
    period_rows = [
        index
        for index in range(min(max(data_start, first_full_row) + 3, row_count - 1))
        if match_period_names(get_row(index)).any()
    ]
    period_rows = [
        index
        for index in period_rows
        if not match_period_names(get_row(index + 1)).any() and index - 1 not in period_rows
    ]
    data_start = max(data_start, period_rows[-1] + 1) if period_rows else data_start
    leading_rows = [get_row(index).to_pylist() for index in range(data_start)]
    header_index = period_rows[-1] if period_rows else _find_header_row(leading_rows)
    if header_index is None:
        notices.append(Notice("layout", "The table has no header, so its columns are named by number."))
    else:
        header_width = sum(cells[header_index].is_valid for cells in grid.columns)
        data_grid = replace(grid, columns=[cells[data_start:] for cells in grid.columns])
        check_extra_fields(data_grid, header_width, range(data_start, len(grid.columns[0])))
    if skipped_rows := [
        index for index, strings in enumerate(leading_rows) if any(strings) and index != header_index
    ]:
        example = next(filter(None, leading_rows[skipped_rows[-1]]))[:40]
        message = f"Titles and notes are skipped, such as {example!r} in row {skipped_rows[-1] + 1}."
        notices.append(Notice("layout", f"The data starts in row {data_start + 1}. {message}"))
    header_names = (
        _build_column_names(leading_rows, header_index)
        if header_index is not None
        else [""] * len(grid.columns)
    )
    columns = [
        Column(
            name,
            cells[data_start:],
            tuple(strings[index] for strings in leading_rows if strings[index]),
            index,
        )
        for index, (name, cells) in enumerate(zip(deduplicate_names(header_names), grid.columns, strict=True))
        if index in nonempty_columns or pc.any(pc.not_equal(cells, "")).as_py()
    ]
    return RawTable(
        tuple(columns), len(grid.columns[0]) - data_start, (RowRange(0, data_start + 1),), grid.delimiter
    )


def deduplicate_names(names: list[str]) -> list[str]:
    """Name each unnamed column by its number, and append a number to each repeated name."""
    name_counts: Counter[str] = Counter()
    unique_names = []
    for index, header_name in enumerate(names, 1):
        name = " ".join(header_name.split()) or f"column {index}"
        name_counts[name] += 1
        unique_names.append(name if name_counts[name] == 1 else f"{name} ({name_counts[name]})")
    return unique_names


def _mask_footnote_numbers(cell_types: Ints) -> None:
    """Retype, in place, the number of each footnote such as `1,"text"` below a table with text labels."""
    value_counts = ((cell_types == CellType.DATE) | (cell_types == CellType.NUMBER)).sum(axis=1)
    full_rows = np.flatnonzero(value_counts >= 3)
    if len(full_rows) and get_modal_type(cell_types[full_rows, 0]) == CellType.TEXT:
        footer_types = cell_types[full_rows[-1] + 1 :]
        footer_types[(footer_types[:, 0] == CellType.NUMBER) & (footer_types[:, 1] == CellType.TEXT), 0] = (
            CellType.TEXT
        )


def _find_data_start(cell_types: Ints, starts_with_digit: Bools) -> tuple[int, int]:
    """Return the indices of the first data row, and of the first one that has the median cell count."""
    is_value = (cell_types == CellType.DATE) | (cell_types == CellType.NUMBER)
    if not is_value.any():
        raise InputError("The table has no rows of data: no cell is a number or a date.")
    column_types = np.array([get_modal_type(column) for column in cell_types[is_value.any(axis=1)].T])
    is_value_column = (column_types == CellType.DATE) | (column_types == CellType.NUMBER)
    if not is_value_column.any():
        raise InputError("The table has no numeric column.")
    has_dates = (column_types == CellType.DATE).any()
    key_column = np.argmax(column_types == CellType.DATE) if has_dates else np.argmax(is_value_column)
    value_counts, text_counts = (
        is_value[:, is_value_column].sum(axis=1),
        (cell_types[:, is_value_column] == CellType.TEXT).sum(axis=1),
    )
    nonblank_counts = (cell_types != CellType.BLANK).sum(axis=1)
    is_data_row = is_value[:, key_column] | (starts_with_digit[:, key_column] & (value_counts > 0))
    if not has_dates:
        is_data_row = (is_data_row & (value_counts >= text_counts)) | (
            (text_counts == 0) & (nonblank_counts > 0) & (np.cumsum(nonblank_counts > 0) > 1)
        )
    if not is_data_row.any():
        raise InputError("The table has no rows of data below its header.")
    # Export metadata can contain a date or a number too, but has fewer cells than a data row.
    has_values = is_data_row & (value_counts > 0) if value_counts[is_data_row].any() else is_data_row
    first_full_row = np.argmax(is_data_row & (nonblank_counts >= np.median(nonblank_counts[has_values])))
    header_rows = np.flatnonzero(
        ~is_data_row[:first_full_row]
        & (2 * (value_counts + text_counts)[:first_full_row] >= is_value_column.sum())
    )
    search_start = header_rows[-1] + 1 if len(header_rows) else 0
    return int(search_start + np.argmax(is_data_row[search_start:])), int(first_full_row)


def _find_header_row(leading_rows: list[list[str]]) -> int | None:
    """Return the row with the most distinct names. Ties prefer a time column name, then the first row."""
    name_counts = [len(set(strings) - {""}) for strings in leading_rows]
    if not any(name_counts):
        return None
    block_indices = np.cumsum([name_count == 0 for name_count in name_counts])

    def compute_row_rank(index: int) -> tuple[int, ...]:
        strings = leading_rows[index]
        return (
            name_counts[index],
            any(strings[1:]),
            block_indices[index],
            any(map(infer_name_role, strings[:_HEAD_COLUMN_COUNT])),
            -index,
        )

    return max(range(len(leading_rows)), key=compute_row_rank)


def _build_column_names(leading_rows: list[list[str]], header_index: int) -> list[str]:
    """Qualify repeated names with an adjacent row, such as tickers below or years above quarters."""
    names = leading_rows[header_index]
    name_counts = Counter(filter(None, names))
    for adjacent_row in leading_rows[header_index + 1 : header_index + 2] + leading_rows[:header_index][-1:]:
        qualifiers = accumulate(adjacent_row, _fill_blank_text)
        qualified_names = [
            f"{name} {qualifier}" if name_counts[name] > 1 else name
            for name, qualifier in zip(names, qualifiers, strict=True)
        ]
        if len(set(filter(None, qualified_names))) == name_counts.total():
            return qualified_names
    return names


def _fill_blank_text(previous_text: str, text: str) -> str:
    return text or previous_text


def check_extra_fields(grid: CellGrid, header_width: int, row_indices: Sequence[int]) -> None:
    """Raise InputError for a number beyond `header_width`: an unquoted delimiter split a value."""
    for cells in grid.columns[header_width:]:
        is_number = pc.match_substring_regex(cells, r"^\d[\d.]*$")
        if pc.any(is_number).as_py():
            row_number = row_indices[pc.index(is_number, True).as_py()] + 1
            raise InputError(
                f"Row {row_number} has more fields than the header's {header_width}. "
                f"Name every column, and quote values that contain {grid.delimiter!r}."
            )
