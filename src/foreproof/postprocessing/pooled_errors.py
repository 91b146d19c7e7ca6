"""Statistics of every series' errors, by epoch. Integer sums do not depend on the order of the batches."""

from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Ints


@dataclass(frozen=True)
class ErrorSummary:
    """The nonzero elements of one batch's sums."""

    flat_indices: Ints
    values: Ints

    @classmethod
    def from_sums(cls, sums: Ints) -> ErrorSummary:
        flat_indices = np.flatnonzero(sums)
        return cls(flat_indices, sums.reshape(-1)[flat_indices])


@dataclass(frozen=True)
class PooledErrors:
    """An epoch ends at each of `cutoffs`, and the last one at the end of the data."""

    cutoffs: Ints
    cumulative_sums: Ints  # by epoch, and then in the step's `pooled_shape`

    def get_epochs(self, ticks: Ints) -> Ints:
        return np.searchsorted(self.cutoffs, ticks)


class ErrorAccumulator:
    def __init__(self, cutoffs: Ints, shape: tuple[int, ...]) -> None:
        self._cutoffs, self._sums = cutoffs, np.zeros((len(cutoffs) + 1, *shape), np.int64)

    def add_summary(self, summary: ErrorSummary) -> None:
        self._sums.reshape(-1)[summary.flat_indices] += summary.values

    def build_pooled_errors(self) -> PooledErrors:
        return PooledErrors(self._cutoffs, self._sums.cumsum(axis=0))
