"""Conversions from Arrow columns to numpy arrays and row ranges."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Floats, Ints


def encode_runs(column: pa.ChunkedArray) -> tuple[list[str], Ints]:
    """Return the value of each run of equal values, and the first row of each followed by the row count."""
    is_run_start = pc.not_equal(column[1:], column[: max(len(column) - 1, 0)])
    run_starts = np.append(0, np.flatnonzero(is_run_start.to_numpy()) + 1)[: len(column)]
    return column.take(run_starts).to_pylist(), np.append(run_starts, len(column))


def iter_runs(column: pa.ChunkedArray) -> Iterator[tuple[str, slice]]:
    """Yield the value and the row range of each run of equal values."""
    values, offsets = encode_runs(column)
    return zip(values, map(slice, offsets[:-1].tolist(), offsets[1:].tolist(), strict=True), strict=True)


def convert_to_floats(column: pa.ChunkedArray) -> Floats:
    """Return a writable copy with NaN for null, as kernels expect."""
    return np.array(column.to_numpy(), dtype=np.float64)


def convert_to_integers(column: pa.ChunkedArray) -> Ints:
    return np.array(column.cast(pa.int64()).to_numpy())
