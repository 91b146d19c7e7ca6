"""A source table whose cells are not yet parsed as dates or numbers."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Ints
from foreproof.core.errors import InputError
from foreproof.ingest.messages import format_remainder
from foreproof.ingest.parsing.column_names import normalize_name
from foreproof.ingest.parsing.strings import cast_to_strings

_MAX_LISTED_COLUMNS = 12
_MAX_LISTED_ROWS = 5
_SAMPLE_RUN_LENGTH = 10


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.ChunkedArray
    aliases: tuple[str, ...] = ()  # the column's cells in the other header rows
    grid_index: int = 0  # its index among the fields of a text file

    @property
    def is_typed_number(self) -> bool:
        predicates = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
        return any(predicate(self.cells.type) for predicate in predicates)

    @property
    def is_typed_date(self) -> bool:
        return pa.types.is_timestamp(self.cells.type) or pa.types.is_date(self.cells.type)

    @property
    def is_typed_duration(self) -> bool:
        return pa.types.is_duration(self.cells.type)

    def sample_strings(self, sample_size: int = 200) -> pa.Array:
        """Return about `sample_size` cells from the whole length of the column."""
        # Sample consecutive cells, since a fixed stride can select one month of the year only.
        stride = max(len(self.cells) * _SAMPLE_RUN_LENGTH // sample_size, _SAMPLE_RUN_LENGTH)
        runs = (
            self.cells.slice(start_row, _SAMPLE_RUN_LENGTH) for start_row in range(0, len(self.cells), stride)
        )
        chunks = [chunk for run in runs for chunk in run.chunks]
        return cast_to_strings(pa.chunked_array(chunks, self.cells.type).combine_chunks())

    def encode_strings(self) -> tuple[Ints, pa.Array]:
        """Dictionary-encode the cells. Return each cell's code, and the string for each code."""
        encoded_cells = self.cells.dictionary_encode().combine_chunks()
        codes = encoded_cells.indices.fill_null(len(encoded_cells.dictionary)).to_numpy()
        strings = cast_to_strings(encoded_cells.dictionary)
        return codes, pa.concat_arrays([strings, pa.array([""])]) if encoded_cells.null_count else strings

    def get_string(self, index: int) -> str:
        return str(self.cells[index].as_py() or "")


def build_encoded_column(name: str, codes: Ints, strings: pa.Array) -> Column:
    return Column(name, pa.chunked_array([pa.DictionaryArray.from_arrays(codes.astype(np.int32), strings)]))


@dataclass(frozen=True)
class RowRange:
    """Consecutive rows of a table that come from one file or one sheet."""

    start_index: int = 0
    first_row_number: int = 1  # in the source, counted from 1
    sheet_name: str | None = None  # set if the table combines several sheets


@dataclass(frozen=True)
class RawTable:
    columns: tuple[Column, ...]
    row_count: int  # the row indices of an unpivoted table wrap around at this count
    row_ranges: tuple[RowRange, ...] = (RowRange(),)
    delimiter: str | None = None
    source_indices: Ints | None = None  # each row's index in the source, if the table is a subset

    def format_row_number(self, index: int) -> str:
        """Return the source's row number for the cell at `index`."""
        index = int(index) % self.row_count
        if self.source_indices is not None:
            index = int(self.source_indices[index])
        row_range = next(row_range for row_range in self.row_ranges[::-1] if row_range.start_index <= index)
        suffix = f" of sheet {row_range.sheet_name!r}" if row_range.sheet_name else ""
        return f"{row_range.first_row_number + index - row_range.start_index}{suffix}"

    def format_rows(self, indices: Ints) -> str:
        indices = np.unique(indices % self.row_count)
        row_numbers = ", ".join(self.format_row_number(index) for index in indices[:_MAX_LISTED_ROWS])
        return (
            f"row{'s' * (len(indices) > 1)} {row_numbers}{format_remainder(len(indices) - _MAX_LISTED_ROWS)}"
        )

    def match_columns(self, name: str) -> list[Column]:
        """Return the columns named `name`: exactly, else after normalization, else in another header row."""
        normalized_name = normalize_name(name)
        return (
            [column for column in self.columns if column.name == name]
            or [column for column in self.columns if normalized_name == normalize_name(column.name)]
            or [column for column in self.columns if normalized_name in map(normalize_name, column.aliases)]
        )

    def get_column(self, name: str, setting: str) -> Column:
        """Return the only column named `name`, or raise an InputError that names `dataset.<setting>`."""
        matching_columns = self.match_columns(name)
        if len(matching_columns) > 1:
            raise InputError(
                f"dataset.{setting}: {name!r} matches {format_column_names(matching_columns)}. "
                "Name one of them exactly."
            )
        if not matching_columns:
            similar_names = difflib.get_close_matches(name, [column.name for column in self.columns], n=1)
            hint = f" Did you mean {similar_names[0]!r}?" if similar_names else ""
            raise InputError(
                f"dataset.{setting}: there is no column {name!r}.{hint} The columns are "
                f"{format_column_names(self.columns)}."
            )
        return matching_columns[0]


def format_column_names(columns: Iterable[Column]) -> str:
    names = [repr(column.name[:60]) for column in columns]
    return ", ".join(names[:_MAX_LISTED_COLUMNS]) + format_remainder(len(names) - _MAX_LISTED_COLUMNS)
