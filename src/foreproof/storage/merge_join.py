"""Join a stored table to batches of series ids, whatever the sizes of its own row groups."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from foreproof.storage.parquet import TableReader


class SeriesCursor:
    """Streams a table whose ids are in the order of the series table. A series may have no rows in it."""

    def __init__(self, path: Path) -> None:
        reader = TableReader(path)
        self._batches, self._empty_table = reader.iter_batches(), reader.schema.empty_table()
        self._buffer = next(self._batches, None)

    def take_rows(self, series_ids: Sequence[str]) -> pa.Table:
        """Return the rows of `series_ids`. Successive calls must cover the series table's ids in order."""
        requested_ids, tables = set(series_ids), []
        while (table := self._buffer) is not None and table["id"][0].as_py() in requested_ids:
            if table["id"][-1].as_py() not in requested_ids:
                is_requested = pc.is_in(table["id"], pa.array(series_ids, pa.string()))
                tables.append(table.filter(is_requested))  # a copy, so a task does not carry the other rows
                self._buffer = table.slice(len(tables[-1]))
                break
            tables.append(table)
            self._buffer = next(self._batches, None)
        return pa.concat_tables(tables or [self._empty_table])
