"""Column operations for unpivoting."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from foreproof.ingest.parsing.strings import cast_to_strings
from foreproof.ingest.raw_table import Column, build_encoded_column


def tile_column(column: Column, repeat_count: int) -> Column:
    return replace(column, cells=pa.chunked_array(column.cells.chunks * repeat_count, column.cells.type))


def stack_columns(columns: list[Column], name: str, header_names: list[str]) -> tuple[Column, Column]:
    """Concatenate `columns`. Return the values, and a column with each value's header name."""
    cells = [column.cells for column in columns]
    if all(column.is_typed_number for column in columns):
        cells = [column.cast(pa.float64(), safe=False) for column in cells]
    else:
        cells = [
            array
            if array.type == pa.string()
            else pa.chunked_array([cast_to_strings(array.combine_chunks())])
            for array in cells
        ]
    values = pa.chunked_array([chunk for column in cells for chunk in column.chunks], cells[0].type)
    codes = np.repeat(np.arange(len(columns)), len(cells[0]))
    return Column(name, values), build_encoded_column("variable", codes, pa.array(header_names))
