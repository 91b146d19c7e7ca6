"""Reader for Parquet files and directories."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from foreproof.core.errors import InputError
from foreproof.ingest.layout.table_detection import HEAD_ROW_COUNT
from foreproof.ingest.limits import (
    check_row_count,
    check_text_size,
    exceeds_memory_limit,
    get_partition_row_count,
)
from foreproof.ingest.raw_table import RawTable
from foreproof.ingest.readers.typed_tables import read_arrow_table
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.spilled_table import ROW_INDEX, SpilledTable


def read_parquet(path: Path, settings: DatasetSettings) -> RawTable | SpilledTable:
    """Read a Parquet file, or a directory of them with optional `column=value` subdirectories."""
    dataset = _open_parquet_directory(path) if path.is_dir() else ds.dataset(path, format="parquet")
    row_groups = [row_group for fragment in dataset.get_fragments() for row_group in fragment.row_groups]
    row_count = sum(row_group.num_rows for row_group in row_groups)
    byte_count = sum(row_group.total_byte_size for row_group in row_groups)
    check_row_count(row_count, settings)
    check_text_size(byte_count)
    if not exceeds_memory_limit(row_count, byte_count):
        return read_arrow_table(dataset.to_table(), settings)
    head_table = read_arrow_table(dataset.head(HEAD_ROW_COUNT), settings)
    return SpilledTable(
        head_table, _iter_blocks(dataset, get_partition_row_count(row_count, byte_count), settings)
    )


def _iter_blocks(dataset: ds.Dataset, block_row_count: int, settings: DatasetSettings) -> Iterator[pa.Table]:
    start_row, batches = 0, []
    batch_iterator = dataset.to_batches(
        batch_size=block_row_count, batch_readahead=0, fragment_readahead=0, use_threads=False
    )
    for batch in chain(batch_iterator, [None]):
        if batch is not None:
            batches.append(batch)
        if batches and (batch is None or sum(map(len, batches)) >= block_row_count):
            table = read_arrow_table(pa.Table.from_batches(batches, dataset.schema), settings)
            row_indices = np.arange(start_row, start_row := start_row + table.row_count)
            yield pa.table({column.name: column.cells for column in table.columns} | {ROW_INDEX: row_indices})
            batches = []


def _open_parquet_directory(directory: Path) -> ds.Dataset:
    try:
        dataset = ds.dataset(directory, format="parquet", partitioning="hive")
        file_schemas = [fragment.physical_schema for fragment in dataset.get_fragments()]
    except pa.ArrowInvalid as error:
        raise InputError(f"A directory must contain only Parquet files: {str(error)[:300]}") from None
    if not file_schemas:
        raise InputError("The directory contains no Parquet file. Set dataset.path to a file.")
    # A later file may add a column, or store floats where the first file has integers.
    schema = pa.unify_schemas(file_schemas, promote_options="permissive")
    # Partition values are read as strings, since type inference would read the id 007 as 7.
    partition_fields = [
        schema.field(name) if name in schema.names else pa.field(name, pa.string())
        for name in dataset.schema.names
        if name not in file_schemas[0].names
    ]
    partition_schema = pa.schema(partition_fields)
    return ds.dataset(
        directory,
        pa.unify_schemas([schema, partition_schema]),
        "parquet",
        partitioning=ds.partitioning(partition_schema, flavor="hive"),
    )
