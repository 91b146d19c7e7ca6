"""Read a stored backtest: its rows a batch at a time, its scores and its windows' MASE scales."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.core.errors import InputError
from foreproof.core.id_index import IdIndex
from foreproof.storage.parquet import TableReader, read_table
from foreproof.storage.workspace import Workspace


class WindowScales:
    """A lookup of one scheme's positive MASE scales, by series id and cutoff."""

    def __init__(self, windows: pa.Table) -> None:
        encoded_ids = windows["id"].combine_chunks().dictionary_encode()
        self._series_ids, series_codes = IdIndex(encoded_ids.dictionary), encoded_ids.indices.to_numpy()
        self._cutoffs, cutoff_codes = np.unique(convert_to_integers(windows["cutoff"]), return_inverse=True)
        keys = series_codes * np.int64(len(self._cutoffs)) + cutoff_codes
        order = np.argsort(keys)
        self._keys, self._scales = keys[order], convert_to_floats(windows["scale"])[order]

    @property
    def series_count(self) -> int:
        """The number of series that have a positive scale in any window."""
        return len(self._series_ids)

    def get_scales(self, series_ids: Sequence[str], series_indices: Ints, cutoffs: Ints) -> Floats:
        """Return each window's scale, or NaN if it has none. `series_indices` index `series_ids`."""
        if not self.series_count:
            return np.full(len(cutoffs), np.nan)
        used_indices, inverse_indices = np.unique(series_indices, return_inverse=True)
        codes = self._series_ids.find_indices([series_ids[index] for index in used_indices.tolist()])
        cutoff_codes = np.minimum(np.searchsorted(self._cutoffs, cutoffs), len(self._cutoffs) - 1)
        keys = codes[inverse_indices] * len(self._cutoffs) + cutoff_codes
        rows = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        is_match = (self._keys[rows] == keys) & (self._cutoffs[cutoff_codes] == cutoffs)
        return np.where(is_match, self._scales[rows], np.nan)


class BacktestReader:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        with self.open_rows() as reader:
            self.column_names: list[str] = reader.schema.names

    @cached_property
    def scores(self) -> dict[str, dict[str, dict[str, float]]]:
        """The contents of scores.json, by scheme, model and metric."""
        try:
            return json.loads(self.workspace.scores.read_bytes())
        except OSError, ValueError:
            raise InputError(
                f"{self.workspace.scores} is missing or damaged. Run `dvc repro` or `foreproof run` again."
            ) from None

    def open_rows(self) -> TableReader:
        """Open the backtest table with `id`, `model` and `scheme` dictionary-encoded."""
        return TableReader(self.workspace.backtest, dictionary_columns=["id", "model", "scheme"])

    def iter_batches(self, columns: list[str]) -> Iterator[pa.Table]:
        with self.open_rows() as reader:
            yield from reader.iter_batches(columns)

    def read_scales(self, scheme: str) -> WindowScales:
        path = self.workspace.get_interim_path("backtest", "windows")
        windows = read_table(path, ["id", "scheme", "cutoff", "scale"])
        keep_mask = pc.and_(pc.equal(windows["scheme"], scheme), pc.greater(windows["scale"], 0))
        return WindowScales(windows.filter(keep_mask))


def get_dictionary_codes(column: pa.ChunkedArray) -> tuple[list[str], Ints]:
    """Return a dictionary-encoded column's distinct values, and each row's index into them."""
    array = column.combine_chunks()
    return array.dictionary.to_pylist(), array.indices.to_numpy()


def match_dictionary_value(column: pa.ChunkedArray, value: str) -> Bools:
    """Return a mask of the rows of a dictionary-encoded column that equal `value`."""
    values, codes = get_dictionary_codes(column)
    return np.array([candidate == value for candidate in values], bool)[codes]
