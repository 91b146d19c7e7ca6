"""A streaming group-by on integer keys."""

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints


class KeyedSums:
    """The row count and column sums of each key, with keys in ascending order."""

    def __init__(self, column_count: int = 1) -> None:
        self.keys: Ints = np.empty(0, np.int64)
        self._counts_and_sums: Floats = np.empty((column_count + 1, 0))

    def add_rows(self, keys: Ints, *columns: Floats) -> None:
        self.keys, key_indices = np.unique(np.concatenate([self.keys, keys]), return_inverse=True)
        values = np.concatenate([self._counts_and_sums, [np.ones(len(keys)), *columns]], axis=1)
        self._counts_and_sums = np.array([np.bincount(key_indices, row) for row in values], np.float64)

    def retain_keys(self, mask: Bools) -> None:
        self.keys, self._counts_and_sums = self.keys[mask], self._counts_and_sums[:, mask]

    @property
    def counts(self) -> Floats:
        return self._counts_and_sums[0]

    @property
    def sums(self) -> Floats:
        """An array of shape (column count, key count)."""
        return self._counts_and_sums[1:]

    @property
    def means(self) -> Floats:
        """An array of shape (column count, key count)."""
        return self.sums / self.counts
