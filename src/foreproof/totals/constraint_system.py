"""The matrix C W C' of `projection.py` for a diagonal W. Its sparsity pattern is computed once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from foreproof.core.arrays import Floats, Ints

_MIN_RELATIVE_VARIANCE = 1e-9  # of a sum, to that of its members; it bounds the condition number


@dataclass(frozen=True)
class ConstraintSystem:
    """An entry is a pair of sums that share a member, or a sum with itself. Entries are in CSC order."""

    shared_members: sparse.csr_array  # by entry and bottom series
    row_indices: Ints  # by entry
    column_starts: Ints
    diagonal_entries: Ints  # by sum

    @classmethod
    def from_memberships(cls, memberships: sparse.csr_array) -> ConstraintSystem:
        """`memberships` is the transposed summing matrix, by bottom series and sum."""
        (bottom_count, sum_count), links = memberships.shape, memberships.tocoo()
        pairs = memberships[links.row].tocoo()  # by link, every sum that its bottom series belongs to
        pair_keys = links.col[pairs.row].astype(np.int64) * sum_count + pairs.col
        diagonal_keys = np.arange(sum_count) * (sum_count + 1)
        keys, entries = np.unique(np.concatenate([diagonal_keys, pair_keys]), return_inverse=True)
        shared_members = sparse.csr_array(
            (links.data[pairs.row] * pairs.data, (entries[sum_count:], links.row[pairs.row])),
            (len(keys), bottom_count),
        )
        column_starts = np.searchsorted(keys, np.arange(sum_count + 1) * sum_count)
        return cls(shared_members, keys % sum_count, column_starts, entries[:sum_count].copy())

    def build_matrix(self, sum_variances: Floats, bottom_variances: Floats) -> sparse.csc_array:
        """Return `diag(sum_variances) + A @ diag(bottom_variances) @ A.T`, made positive definite.

        The variances are by step and series, and the matrix has a diagonal block for each step.
        """
        values = (self.shared_members @ bottom_variances.T).T
        sum_variances = np.maximum(sum_variances, _MIN_RELATIVE_VARIANCE * values[:, self.diagonal_entries])
        # If a sum and all its members are certain, no member moves whatever its variance is.
        values[:, self.diagonal_entries] += np.where(sum_variances > 0, sum_variances, 1)
        steps = np.arange(len(values))[:, None]
        row_indices = self.row_indices + steps * sum_variances.shape[1]
        column_starts = np.append(self.column_starts[:-1] + steps * values.shape[1], values.size)
        shape = sum_variances.size, sum_variances.size
        matrix = sparse.csc_array((values.ravel(), row_indices.ravel(), column_starts), shape)
        matrix.eliminate_zeros()
        return matrix
