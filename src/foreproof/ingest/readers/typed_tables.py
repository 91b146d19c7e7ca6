"""Readers for tables with typed columns: pandas objects, and Arrow streams such as Polars frames."""

from typing import Any

import pandas as pd
import pyarrow as pa

from foreproof.core.errors import InputError
from foreproof.ingest.layout.table_detection import deduplicate_names
from foreproof.ingest.limits import (
    check_row_count,
)
from foreproof.ingest.raw_table import Column, RawTable
from foreproof.ingest.settings import DatasetSettings


def read_in_memory_table(source: Any, settings: DatasetSettings) -> RawTable:
    if isinstance(source, pd.Series):
        source = source.to_frame("y" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return _read_dataframe(source, settings)
    if not hasattr(source, "__arrow_c_stream__"):
        hint = " Call its collect() method first." if hasattr(source, "collect") else ""
        raise InputError(
            f"Expected a path or a pandas, Polars or Arrow table, not a {type(source).__name__}.{hint}"
        )
    array = pa.chunked_array(source)
    if not pa.types.is_struct(array.type):  # a single column, such as a Polars series
        return read_arrow_table(pa.table({getattr(source, "name", None) or "y": array}), settings)
    # The chunked array omits the schema's metadata, which describes a pandas index.
    table = source if isinstance(source, pa.Table) else pa.table(array.flatten(), names=array.type.names)
    return read_arrow_table(table, settings)


def read_arrow_table(table: pa.Table, settings: DatasetSettings) -> RawTable:
    check_row_count(len(table), settings)
    if table.schema.pandas_metadata:  # only this metadata describes periods and the index
        return _read_dataframe(table.to_pandas(date_as_object=False), settings)
    names = deduplicate_names(table.column_names)
    return RawTable(tuple(map(Column, names, map(_normalize_type, table.columns), strict=True)), len(table))


def _read_dataframe(frame: pd.DataFrame, settings: DatasetSettings) -> RawTable:
    check_row_count(len(frame), settings)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    levels = [
        level for level in levels if not _is_row_number_index(level) and level.name not in frame.columns
    ]
    headers: list[tuple[str, ...]] = [
        ("index" if level.name is None else str(level.name),) for level in levels
    ]
    headers += [tuple(map(str, name if isinstance(name, tuple) else [name])) for name in frame.columns]
    columns = [*map(pd.Series, levels), *(column for _, column in frame.items())]
    names = deduplicate_names([" ".join(header) for header in headers])
    return RawTable(
        tuple(map(Column, names, map(_convert_to_arrow, columns), headers, strict=True)), len(frame)
    )


def _is_row_number_index(level: pd.Index) -> bool:
    """Return whether `level` contains unnamed integers that cannot be years."""
    if level.name is not None or not pd.api.types.is_integer_dtype(level):
        return False
    return not len(level) or level.min() < 1800 or level.max() > 2100


def _convert_to_arrow(values: pd.Series) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object) if values.hasnans else values.astype(values.dtype.categories.dtype)
    if values.dtype == object:
        values = values.infer_objects()
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp(how="start")
    try:
        cells = pa.array(values, from_pandas=True)
    except pa.ArrowException, TypeError, OverflowError:
        cells = None
    # Arrow would apply the first datetime object's UTC offset to all of them.
    if cells is None or (values.dtype == object and pa.types.is_timestamp(cells.type)):
        cells = pa.array(values.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return _normalize_type(cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells]))


def _normalize_type(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Decode dictionaries, and convert nested, extension and other string types to `string`."""
    if pa.types.is_dictionary(cells.type):
        chunks = [
            _normalize_type(pa.chunked_array([chunk.dictionary])).take(chunk.indices)
            for chunk in cells.chunks
        ]
        return pa.chunked_array(
            [array for chunk in chunks for array in chunk.chunks] or [pa.array([], pa.string())]
        )
    if (
        pa.types.is_nested(cells.type)
        or pa.types.is_null(cells.type)
        or isinstance(cells.type, pa.BaseExtensionType)
    ):
        return pa.chunked_array(
            [[None if cell is None else str(cell) for cell in cells.to_pylist()]], pa.string()
        )
    return cells.cast(pa.string()) if cells.type in (pa.large_string(), pa.string_view()) else cells
