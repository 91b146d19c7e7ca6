"""The one Parquet writer and reader. Files are versioned, written atomically, and migrated on reading."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foreproof.core.errors import InputError
from foreproof.storage.atomic import write_atomically
from foreproof.storage.migrations import FORMAT_VERSION, create_migration

_METADATA_KEY = b"foreproof"
_MAX_ROW_GROUP_SIZE = 64 * 1024 * 1024


@contextmanager
def open_batch_writer(
    path: Path, schema: pa.Schema, metadata: Mapping[str, Any] | None = None
) -> Iterator[Callable[[pa.Table], None]]:
    """Yield a function that appends one batch as a row group. `metadata` is stored as JSON."""
    schema = schema.with_metadata({_METADATA_KEY: json.dumps({"format": FORMAT_VERSION, **(metadata or {})})})
    # Measurements seldom repeat, so dictionary encoding them only costs time. Readers skip batches by id.
    dictionary_columns = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with (
        write_atomically(path) as temporary_path,
        pq.ParquetWriter(
            temporary_path, schema, use_dictionary=dictionary_columns, write_statistics=["id"]
        ) as writer,
    ):
        yield lambda table: writer.write_table(table, row_group_size=_MAX_ROW_GROUP_SIZE)


@contextmanager
def open_table_writers(
    metadata: Mapping[Path, Mapping[str, Any]] | None = None,
) -> Iterator[Callable[[Path, pa.Table], None]]:
    """Yield a function that appends a batch to the file at a path. No file changes if the block raises."""
    with ExitStack() as stack:
        writers: dict[Path, Callable[[pa.Table], None]] = {}

        def write_batch(path: Path, table: pa.Table) -> None:
            if path not in writers:
                writer = open_batch_writer(path, table.schema, (metadata or {}).get(path))
                writers[path] = stack.enter_context(writer)
            writers[path](table)

        yield write_batch


def write_table(path: Path, table: pa.Table, metadata: Mapping[str, Any] | None = None) -> None:
    with open_batch_writer(path, table.schema, metadata) as write_batch:
        write_batch(table)


class TableReader:
    """A stored table in the current format, whichever release wrote it. No series spans two batches."""

    def __init__(self, path: Path, dictionary_columns: Sequence[str] = ()) -> None:
        """`dictionary_columns` are read as dictionary arrays, which is faster for repeated names."""
        try:
            self._file = pq.ParquetFile(path, read_dictionary=list(dictionary_columns), pre_buffer=False)
        except FileNotFoundError:
            raise InputError(f"{path} is missing. Run `dvc repro` or `foreproof run` first.") from None
        except pa.ArrowInvalid:
            raise InputError(f"{path} is damaged. Run `dvc repro` or `foreproof run` again.") from None
        self._metadata = json.loads((self._file.schema_arrow.metadata or {}).get(_METADATA_KEY, b"{}"))
        version = self._metadata.get("format")
        if version is None:
            raise InputError(f"{path} was not written by foreproof.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}, newer than this foreproof reads. Upgrade foreproof."
            )
        self._migration = create_migration(path, version, TableReader)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return self._migration.migrate_metadata(self._metadata)

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(
            [*self._file.schema_arrow, *self._migration.get_added_fields(self._file.schema_arrow)]
        )

    @cached_property
    def _added_names(self) -> set[str]:
        """The columns that the migration computes."""
        return set(self.schema.names) - set(self._file.schema_arrow.names)

    @property
    def batch_count(self) -> int:
        return self._file.num_row_groups

    def get_nonempty_batch_indices(self) -> list[int]:
        metadata = self._file.metadata
        return [index for index in range(self.batch_count) if metadata.row_group(index).num_rows]

    def read_batch(self, index: int, columns: list[str] | None = None) -> pa.Table:
        if self._added_names.isdisjoint(columns or self._added_names):
            return self._file.read_row_group(index, columns, use_threads=False).replace_schema_metadata()
        table = self._file.read_row_group(index, use_threads=False)
        table = pa.table([*table.columns, *self._migration.compute_added_columns(table)], schema=self.schema)
        return table.select(columns) if columns else table

    def iter_batches(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Yield the batches that have rows."""
        return (self.read_batch(index, columns) for index in self.get_nonempty_batch_indices())

    def read_all(self, columns: list[str] | None = None) -> pa.Table:
        empty_table = self.schema.empty_table().select(columns or self.schema.names)
        return pa.concat_tables(list(self.iter_batches(columns)) or [empty_table])

    def read_series(self, series_ids: Iterable[str], columns: list[str] | None = None) -> pa.Table:
        """Return the rows of `series_ids`, skipping each batch whose range of ids excludes them."""
        remaining_ids, tables = set(series_ids), []
        for index in self.get_nonempty_batch_indices():
            id_range = self._file.metadata.row_group(index).column(0).statistics
            if not any(
                not (id_range and id_range.has_min_max) or id_range.min <= series_id <= id_range.max
                for series_id in remaining_ids
            ):
                continue
            ids = self.read_batch(index, ["id"])["id"]
            if matched_ids := remaining_ids & set(ids.unique().to_pylist()):
                tables.append(self.read_batch(index, columns).filter(pc.is_in(ids, pa.array(matched_ids))))
                remaining_ids -= matched_ids
        return pa.concat_tables(tables or [self.schema.empty_table().select(columns or self.schema.names)])


def read_metadata(path: Path) -> dict[str, Any]:
    with TableReader(path) as reader:
        return reader.metadata


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    with TableReader(path) as reader:
        return reader.read_all(columns)


def read_batches(path: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """Yield the batches as they were written, empty ones included."""
    with TableReader(path) as reader:
        for index in range(reader.batch_count):
            yield reader.read_batch(index, columns)
