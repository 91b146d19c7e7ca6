"""Temporary storage of tables and panel rows in an unnamed Arrow IPC file."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from foreproof.core.cache_directory import get_cache_directory
from foreproof.ingest.rows import PanelRows


class TableSpill:
    """An append-only file of tables, which the operating system deletes when it is closed."""

    def __init__(self) -> None:
        directory = get_cache_directory()  # the system's temporary directory may be a tmpfs
        directory.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115 (closed by the finalizer)
        weakref.finalize(self, self._file.close)

    def write_table(self, table: pa.Table) -> int:
        """Append `table`, and return its offset."""
        offset = self._file.seek(0, os.SEEK_END)
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_stream(self._file, table.schema, options=options) as writer:
            writer.write_table(table)
        return offset

    def read_table(self, offset: int) -> pa.Table:
        self._file.seek(offset)
        return pa.ipc.open_stream(self._file, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


class PartitionedRows:
    """The rows of each partition of a panel. If `is_spilled`, only their ids are in memory."""

    def __init__(self, is_spilled: bool) -> None:
        self._spill = TableSpill() if is_spilled else None
        self._rows: dict[int, PanelRows] = {}
        self._offsets: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[PanelRows]:
        return (self[index] for index in range(len(self)))

    def __setitem__(self, index: int, rows: PanelRows) -> None:
        if self._spill:
            arrays = {name: array for name, array in vars(rows).items() if isinstance(array, np.ndarray)}
            arrays |= {str(column_index): column for column_index, column in enumerate(rows.values)}
            self._offsets[index] = self._spill.write_table(pa.table(arrays))
            rows = rows.take(np.arange(0))
        self._rows[index] = rows

    def __getitem__(self, index: int) -> PanelRows:
        rows = self._rows[index]
        if not self._spill:
            return rows
        table = self._spill.read_table(self._offsets[index])
        arrays: dict[str, Any] = {name: np.array(table[name]) for name in table.column_names}
        values = [arrays.pop(str(column_index)) for column_index in range(len(rows.values))]
        return replace(rows, values=values, **arrays)
