"""Reader for delimited text files, plain or compressed."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foreproof.core.notices import Notice
from foreproof.ingest.layout.table_detection import CellGrid, check_extra_fields, detect_table
from foreproof.ingest.limits import exceeds_memory_limit, get_partition_row_count
from foreproof.ingest.raw_table import RawTable
from foreproof.ingest.readers.text_format import BLOCK_BYTES, TextFormat, inspect_text_file, open_decompressed
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.spilled_table import ROW_INDEX, SpilledTable

_RaggedRows = dict[int, list[str]]  # the rows whose field count is not `TextFormat.width`, by row index


def read_delimited_text(
    path: Path, settings: DatasetSettings, notices: list[Notice]
) -> RawTable | SpilledTable:
    text_format = inspect_text_file(path, settings, notices)
    with open_decompressed(path) as stream:
        if text_format.is_space_aligned:  # Arrow cannot skip the spaces
            grid = _parse_lines(io.TextIOWrapper(stream, text_format.encoding, newline=""), text_format)
        elif exceeds_memory_limit(text_format.line_count - 1, text_format.byte_count):
            head_table = detect_table(_parse_lines(text_format.head_lines, text_format), notices)
            return SpilledTable(head_table, _iter_blocks(stream, text_format, head_table, notices))
        else:
            ragged_rows: _RaggedRows = {}
            columns = pyarrow.csv.read_csv(stream, *_build_arrow_options(text_format, ragged_rows)).columns
            grid = CellGrid(
                _insert_ragged_rows(columns, ragged_rows) if ragged_rows else columns, text_format.delimiter
            )
    if text_format.line_count > len(grid.columns[0]):
        _report_line_breaks(grid, range(len(grid.columns[0])), notices)
    return detect_table(grid, notices)


def _parse_lines(lines: Iterable[str], text_format: TextFormat) -> CellGrid:
    rows = dict(enumerate(csv.reader(lines, **text_format.dialect)))
    return CellGrid(_insert_ragged_rows([pa.chunked_array([], pa.string())], rows), text_format.delimiter)


def _build_arrow_options(text_format: TextFormat, ragged_rows: _RaggedRows) -> tuple[Any, ...]:
    """Return options with which Arrow parses rows of the modal width, and adds others to `ragged_rows`."""

    def collect_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        ragged_rows[row.number - 1] = next(csv.reader([row.text], **text_format.dialect))
        return "skip"

    column_names = [str(index) for index in range(text_format.width)]
    encoding = text_format.encoding.removesuffix("-sig")
    return (
        # Row numbers are known only without threads.
        pyarrow.csv.ReadOptions(
            column_names=column_names, encoding=encoding, use_threads=False, block_size=BLOCK_BYTES
        ),
        pyarrow.csv.ParseOptions(
            delimiter=text_format.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=collect_ragged_row,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(column_names, pa.string())),
    )


def _iter_blocks(
    stream: IO[bytes], text_format: TextFormat, head_table: RawTable, notices: list[Notice]
) -> Iterator[pa.Table]:
    """Yield the data rows in blocks, with the columns of `head_table` and ROW_INDEX."""
    data_start = head_table.row_ranges[0].first_row_number - 1
    header_width = max(text_format.width, head_table.columns[-1].grid_index + 1)
    start_row = 0
    for grid in _iter_grids(stream, text_format):
        row_indices = range(start_row, start_row := start_row + len(grid.columns[0]))
        check_extra_fields(grid, header_width, row_indices)
        if not any(notice.kind == "line_breaks" for notice in notices):
            _report_line_breaks(grid, row_indices, notices)
        columns = {
            column.name: grid.columns[column.grid_index]
            if column.grid_index < len(grid.columns)
            else pa.nulls(len(row_indices), pa.string())
            for column in head_table.columns
        }
        block = pa.table(columns | {ROW_INDEX: np.arange(row_indices.start, row_indices.stop) - data_start})
        yield block[max(data_start - row_indices.start, 0) :]


def _iter_grids(stream: IO[bytes], text_format: TextFormat) -> Iterator[CellGrid]:
    """Yield consecutive rows of the file."""
    ragged_rows: _RaggedRows = {}
    reader = pyarrow.csv.open_csv(stream, *_build_arrow_options(text_format, ragged_rows))
    block_row_count = get_partition_row_count(text_format.line_count, text_format.byte_count)
    batches, start_row = [], 0
    for batch in chain(reader, [None]):
        if batch is not None:
            batches.append(batch)
            if sum(map(len, batches)) + len(ragged_rows) < block_row_count:
                continue
        columns = pa.Table.from_batches(batches, reader.schema).columns
        # Arrow parses ahead, so `ragged_rows` may extend past these batches.
        stop_row, block_ragged_rows = start_row + len(columns[0]), {}
        for index in list(ragged_rows):
            if index <= stop_row:
                block_ragged_rows[index - start_row], stop_row = ragged_rows.pop(index), stop_row + 1
        yield CellGrid(
            _insert_ragged_rows(columns, block_ragged_rows) if block_ragged_rows else columns,
            text_format.delimiter,
        )
        batches, start_row = [], stop_row


def _report_line_breaks(grid: CellGrid, row_indices: Sequence[int], notices: list[Notice]) -> None:
    """Report a quoted line break, since an unclosed quote makes the following rows part of its cell."""
    first_matches = [pc.index(pc.match_substring(cells, "\n"), True).as_py() for cells in grid.columns]
    for index in sorted(index for index in first_matches if index >= 0)[:1]:
        message = (
            f"A quoted cell in row {row_indices[index] + 1} contains line breaks. If they separate rows of "
            "data, close its quote."
        )
        notices.append(Notice("line_breaks", message))


def _insert_ragged_rows(columns: list[pa.ChunkedArray], ragged_rows: _RaggedRows) -> list[pa.ChunkedArray]:
    """Insert `ragged_rows`, which are keyed by row index, and pad short rows with null."""
    row_count = len(columns[0])
    column_count = min(
        max(map(len, ragged_rows.values())), 2 * len(columns) + 100_000_000 // (row_count + len(ragged_rows))
    )
    columns = columns + [pa.chunked_array([pa.nulls(row_count, pa.string())])] * (column_count - len(columns))
    is_ragged = np.zeros(row_count + len(ragged_rows), dtype=bool)
    is_ragged[list(ragged_rows)] = True
    order = np.where(is_ragged, row_count + np.cumsum(is_ragged), np.cumsum(~is_ragged)) - 1
    merged_columns = []
    for index, cells in enumerate(columns):
        ragged_cells = pa.array(
            [row[index] if index < len(row) else None for row in ragged_rows.values()], pa.string()
        )
        merged_columns.append(pa.chunked_array([*cells.chunks, ragged_cells]).take(order))
    return merged_columns
