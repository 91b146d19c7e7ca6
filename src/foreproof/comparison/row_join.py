"""An inner join of two stored tables on `id` and time columns, in bounded memory and in any series order."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Ints
from foreproof.storage.backtest_reader import get_dictionary_codes
from foreproof.storage.parquet import TableReader

CHUNK_ROW_COUNT = 500_000
_DICTIONARY_COLUMNS = ("id", "model", "scheme")

Columns = dict[str, np.ndarray]  # by name; `series_index` indexes `RowJoin.series_ids`


@dataclass(frozen=True)
class RowFilter:
    columns: tuple[str, ...] = ()  # those that `compute_mask` reads
    compute_mask: Callable[[pa.Table], Bools] = lambda table: np.ones(len(table), bool)


class RowJoin:
    """Iterating yields both tables' matching rows, sorted by series and grouped by the first key column."""

    def __init__(
        self,
        paths: tuple[Path, Path],
        key_columns: Sequence[str],
        value_columns: Sequence[str],
        row_filter: RowFilter | None = None,
    ) -> None:
        self._paths, self._key_columns, self._filter = paths, key_columns, row_filter or RowFilter()
        self._output_columns = [*key_columns, *value_columns]
        self._series_indices: dict[str, int] = defaultdict(lambda: len(self._series_indices))
        self.base_row_count = self.other_row_count = self.common_row_count = 0

    @property
    def series_ids(self) -> list[str]:
        return list(self._series_indices)

    def __iter__(self) -> Iterator[tuple[Columns, Columns]]:
        dictionary_columns = [name for name in _DICTIONARY_COLUMNS if name in ("id", *self._filter.columns)]
        with (
            TableReader(self._paths[0], dictionary_columns) as base_reader,
            TableReader(self._paths[1], dictionary_columns) as other_reader,
        ):
            series_by_batch = self._index_batches(other_reader)
            for base_columns in self._iter_chunks(base_reader):
                self.base_row_count += len(base_columns["series_index"])
                series_mask = (
                    np.bincount(base_columns["series_index"], minlength=len(self._series_indices)) > 0
                )
                batch_indices = [index for index, rows in series_by_batch.items() if series_mask[rows].any()]
                if not batch_indices:
                    continue
                other_columns = _concatenate_columns(
                    self._iter_rows(other_reader, batch_indices, series_mask)
                )
                base_columns, other_columns = self._match_rows(base_columns, other_columns)
                self.common_row_count += len(base_columns["series_index"])
                if len(base_columns["series_index"]):
                    yield base_columns, other_columns

    def _index_batches(self, reader: TableReader) -> dict[int, Ints]:
        """Return the series indices in each batch of the second table, and count its rows."""
        series_by_batch = {}
        for batch_index in reader.get_nonempty_batch_indices():
            table = reader.read_batch(batch_index, ["id", *self._filter.columns])
            series_indices = self._encode_series(table)[self._filter.compute_mask(table)]
            self.other_row_count += len(series_indices)
            series_by_batch[batch_index] = np.unique(series_indices)
        return series_by_batch

    def _iter_chunks(self, reader: TableReader) -> Iterator[Columns]:
        pending_batches, row_count = [], 0
        for batch in self._iter_rows(reader, reader.get_nonempty_batch_indices()):
            pending_batches.append(batch)
            row_count += len(batch["series_index"])
            if row_count >= CHUNK_ROW_COUNT:
                yield _concatenate_columns(pending_batches)
                pending_batches, row_count = [], 0
        if row_count:
            yield _concatenate_columns(pending_batches)

    def _iter_rows(
        self, reader: TableReader, batch_indices: list[int], series_mask: Bools | None = None
    ) -> Iterator[Columns]:
        columns = list(dict.fromkeys(["id", *self._filter.columns, *self._output_columns]))
        for batch_index in batch_indices:
            table = reader.read_batch(batch_index, columns)
            series_indices, mask = self._encode_series(table), self._filter.compute_mask(table)
            rows = np.flatnonzero(mask if series_mask is None else mask & series_mask[series_indices])
            values = {name: table[name].to_numpy()[rows] for name in self._output_columns}
            yield {"series_index": series_indices[rows]} | values

    def _encode_series(self, table: pa.Table) -> Ints:
        series_ids, codes = get_dictionary_codes(table["id"])
        return np.array([self._series_indices[series_id] for series_id in series_ids], np.int64)[codes]

    def _match_rows(self, base_columns: Columns, other_columns: Columns) -> tuple[Columns, Columns]:
        keys = np.concatenate([base_columns["series_index"], other_columns["series_index"]])
        for name in self._key_columns:
            values = np.concatenate(
                [base_columns[name].astype(np.int64), other_columns[name].astype(np.int64)]
            )
            encoded_values = pc.dictionary_encode(values)
            keys = keys * len(encoded_values.dictionary) + encoded_values.indices.to_numpy()
        base_keys, other_keys = np.split(keys, [len(base_columns["series_index"])])
        _, base_rows, other_rows = np.intersect1d(
            base_keys, other_keys, assume_unique=True, return_indices=True
        )
        return _take_rows(base_columns, base_rows), _take_rows(other_columns, other_rows)


def _take_rows(columns: Columns, rows: Ints) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def _concatenate_columns(batches: Iterable[Columns]) -> Columns:
    batches = list(batches)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
