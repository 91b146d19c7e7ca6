"""A source table that is too large for memory, stored on disk as blocks of unparsed rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.ingest.raw_table import RawTable
from foreproof.ingest.streaming.spill import TableSpill

ROW_INDEX = "\0row"  # the column with each row's index among the data rows; no source column has this name
_MAX_DICTIONARY_SIZE = 100_000
_SAMPLE_RUN_LENGTH = 10
_SAMPLE_RUN_COUNT = 50  # in each block
_EDGE_ROW_COUNT = 200


class SpilledTable:
    def __init__(self, head: RawTable, blocks: Iterable[pa.Table]) -> None:
        """`head` holds the first rows. Each block has its columns and ROW_INDEX, and may be out of order."""
        self.head, self.row_count, self.byte_count = head, 0, 0
        self._spill, self._offsets = TableSpill(), list[int]()
        # The distinct values of each low-cardinality string column. Every partition is encoded with them,
        # so that all infer the same date format, decimal mark and categories.
        self._dictionaries = {
            column.name: pa.array([], pa.string())
            for column in head.columns
            if column.cells.type == pa.string()
        }
        samples = []
        for block in filter(len, blocks):
            self._offsets.append(self._spill.write_table(block))
            self.row_count, self.byte_count = self.row_count + len(block), self.byte_count + block.nbytes
            self._update_dictionaries(block)
            samples.append(_sample_block(block))
        # Runs of rows from every block, and each block's first and last rows.
        self.sample = concatenate_blocks(samples)

    def iter_blocks(self) -> Iterator[pa.Table]:
        return map(self._spill.read_table, self._offsets)

    def convert_rows(self, rows: pa.Table) -> RawTable:
        """Return `rows`, the result of `concatenate_blocks`, as a table with the source's row numbers."""
        columns = []
        for column in self.head.columns:
            cells = rows[column.name]
            if (dictionary := self._dictionaries.get(column.name)) is not None:
                codes = pc.index_in(cells, dictionary).combine_chunks()
                cells = pa.chunked_array([pa.DictionaryArray.from_arrays(codes, dictionary)])
            columns.append(replace(column, cells=cells))
        return replace(
            self.head, columns=tuple(columns), row_count=len(rows), source_indices=rows[ROW_INDEX].to_numpy()
        )

    def load_table(self) -> RawTable:
        """Read every row into memory."""
        rows = concatenate_blocks(self.iter_blocks())
        columns = tuple(replace(column, cells=rows[column.name]) for column in self.head.columns)
        return replace(self.head, columns=columns, row_count=len(rows))

    def _update_dictionaries(self, block: pa.Table) -> None:
        for name, dictionary in list(self._dictionaries.items()):
            if block[name].type == pa.string():
                dictionary = pa.chunked_array([dictionary, *block[name].chunks]).unique().drop_null()
            if block[name].type != pa.string() or len(dictionary) > _MAX_DICTIONARY_SIZE:
                del self._dictionaries[name]
            else:
                self._dictionaries[name] = dictionary


def concatenate_blocks(blocks: Iterable[pa.Table]) -> pa.Table:
    """Concatenate `blocks` in the order of the source."""
    rows = pa.concat_tables(blocks, promote_options="permissive")
    return rows.sort_by(ROW_INDEX) if (np.diff(rows[ROW_INDEX].to_numpy()) < 0).any() else rows


def _sample_block(block: pa.Table) -> pa.Table:
    indices = np.arange(len(block))
    stride = max(len(block) // _SAMPLE_RUN_COUNT, _SAMPLE_RUN_LENGTH)
    return block.filter(
        (indices % stride < _SAMPLE_RUN_LENGTH) | (np.minimum(indices, indices[::-1]) < _EDGE_ROW_COUNT)
    )
