"""The structure of a hierarchy: which bottom series each sum adds up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from foreproof.core.arrays import Ints
from foreproof.core.hierarchy_levels import BOTTOM_LEVEL, LEVEL_COLUMN, format_level_name
from foreproof.totals.constraint_system import ConstraintSystem

BLANK_LABEL = "(blank)"  # of an attribute; null is reserved for a column that is summed over


@dataclass(frozen=True)
class Hierarchy:
    """Indices count the series of the series table, or after `select_series` those of a cross-section."""

    sum_indices: Ints
    bottom_indices: Ints
    summing_matrix: sparse.csr_array  # by sum and bottom series

    @classmethod
    def from_keys(cls, keys: pa.Table, levels: Sequence[Sequence[str]]) -> Hierarchy:
        """`keys` has a row for each series, sums included."""
        level_names = np.array(keys[LEVEL_COLUMN].to_pylist(), dtype=object)
        is_bottom = level_names == BOTTOM_LEVEL
        sum_indices, bottom_indices = np.flatnonzero(~is_bottom), np.flatnonzero(is_bottom)
        parents = []
        for columns in levels:
            labels = list_labels(keys, columns)
            rows = np.flatnonzero(level_names[sum_indices] == format_level_name(columns))
            row_by_label = {labels[sum_indices[row]]: row for row in rows.tolist()}
            parents.append([row_by_label[labels[index]] for index in bottom_indices.tolist()])
        coordinates = np.ravel(parents), np.tile(np.arange(len(bottom_indices)), len(levels))
        shape = len(sum_indices), len(bottom_indices)
        return cls(
            sum_indices, bottom_indices, sparse.csr_array((np.ones(len(coordinates[0])), coordinates), shape)
        )

    @cached_property
    def transposed_matrix(self) -> sparse.csr_array:
        return self.summing_matrix.T.tocsr()

    @cached_property
    def constraint_system(self) -> ConstraintSystem:
        return ConstraintSystem.from_memberships(self.transposed_matrix)

    def select_series(self, series_indices: Ints) -> Hierarchy:
        """Restrict the hierarchy to the ascending `series_indices`, and count the series among those."""
        is_sum, is_bottom = (
            np.isin(indices, series_indices) for indices in (self.sum_indices, self.bottom_indices)
        )
        return Hierarchy(
            np.searchsorted(series_indices, self.sum_indices[is_sum]),
            np.searchsorted(series_indices, self.bottom_indices[is_bottom]),
            self.summing_matrix[np.flatnonzero(is_sum)][:, np.flatnonzero(is_bottom)],
        )

    def sum_members_by_step(self, bottom_values: np.ndarray) -> np.ndarray:
        """`bottom_values` has steps and bottom series as its first axes. The result has steps and sums."""
        values_by_series = bottom_values.swapaxes(0, 1)
        sums = self.summing_matrix @ values_by_series.reshape(
            len(values_by_series), math.prod(values_by_series.shape[1:])
        )
        return sums.reshape(len(sums), *values_by_series.shape[1:]).swapaxes(0, 1)

    def sum_bottom_values(self, bottom_values: np.ndarray) -> np.ndarray:
        """Return the values of all series, given those of the bottom series on the first axis."""
        values = np.empty((len(self.sum_indices) + len(bottom_values), *bottom_values.shape[1:]))
        values[self.bottom_indices], values[self.sum_indices] = (
            bottom_values,
            self.summing_matrix @ bottom_values,
        )
        return values


def list_labels(keys: pa.Table, columns: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each series' values of `columns`."""
    values = [keys[name].fill_null(BLANK_LABEL).to_pylist() for name in columns]
    return list(zip(*values, strict=True)) if columns else [()] * len(keys)
