"""CSV output that is safe to open in a spreadsheet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from foreproof.storage.atomic import write_atomically

_FORMULA_PREFIX_PATTERN = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER_PATTERN = r"^[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$"


class EncodedRows(NamedTuple):
    """A table as CSV text, which a worker can produce."""

    header: pa.Buffer
    body: pa.Buffer


@contextmanager
def open_csv_writer(
    path: Path, is_subdaily: bool = False
) -> Iterator[Callable[[pa.Table | EncodedRows], None]]:
    """Yield a function that appends rows. `is_subdaily` is passed to `encode_rows`."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:

        def write_batch(rows: pa.Table | EncodedRows) -> None:
            rows = encode_rows(rows, is_subdaily) if isinstance(rows, pa.Table) else rows
            if not file.tell():
                file.write(rows.header)
            file.write(rows.body)

        yield write_batch


def encode_rows(table: pa.Table, is_subdaily: bool) -> EncodedRows:
    """A column of midnights becomes dates, unless `is_subdaily`: another batch may then have other times."""
    names = _escape_formulas(pa.array(table.column_names, pa.string())).to_pylist()
    formatted_table = pa.table([_format_column(column, is_subdaily) for column in table.columns], names=names)
    header, body = pa.BufferOutputStream(), pa.BufferOutputStream()
    csv.write_csv(formatted_table.slice(0, 0), header)
    csv.write_csv(formatted_table, body, csv.WriteOptions(include_header=False))
    return EncodedRows(header.getvalue(), body.getvalue())


def _escape_formulas(strings: pa.Array) -> pa.Array:
    """Prefix an apostrophe to each string that a spreadsheet would evaluate, except a plain number."""
    escaped_strings = pc.replace_substring_regex(strings, _FORMULA_PREFIX_PATTERN, r"'\1")
    return pc.if_else(pc.match_substring_regex(strings, _NUMBER_PATTERN), strings, escaped_strings)


def _format_column(column: pa.ChunkedArray, is_subdaily: bool) -> pa.ChunkedArray | pa.Array:
    """Strings and times repeat, so each distinct value is formatted once."""
    if not (pa.types.is_string(column.type) or pa.types.is_timestamp(column.type)):
        return column
    encoded_column = column.combine_chunks().dictionary_encode()
    if pa.types.is_string(column.type):
        return _escape_formulas(encoded_column.dictionary).take(encoded_column.indices)
    return _format_times(encoded_column.dictionary, is_subdaily).take(encoded_column.indices)


def _format_times(times: pa.Array, is_subdaily: bool) -> pa.Array:
    local_times = pc.local_timestamp(times)
    if not is_subdaily and pc.all(pc.equal(local_times, pc.floor_temporal(local_times, unit="day"))).as_py():
        return local_times.cast(pa.date32())
    return pc.replace_substring(times.cast(pa.string()), ".000000", "")
