"""Running totals of several forecasts' losses, for each pair of forecasts on their common windows."""

from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.scoring.significance import PairedLosses


@dataclass(frozen=True)
class WindowLosses:
    """All the windows of some series, grouped by series."""

    series_index: Ints
    cutoff: Ints
    end: Ints  # the last test time
    loss: Floats  # by forecast and window; NaN where undefined


class PairedLossAccumulator:
    """Memory is proportional to the number of distinct cutoffs, and independent of the number of series."""

    def __init__(self, forecast_count: int) -> None:
        self.series_counts = np.zeros((forecast_count, forecast_count), np.int64)
        # Axes: window count or loss; the scored forecast; the forecast that it is paired with.
        self._sums_by_cutoff: dict[int, Floats] = {}
        self._ends_by_cutoff: dict[int, int] = {}

    def add_windows(self, losses: WindowLosses) -> None:
        if not len(losses.cutoff):
            return
        is_defined = ~np.isnan(losses.loss)
        is_paired = is_defined[:, None] & is_defined[None]
        series_starts = find_run_starts(losses.series_index)
        self.series_counts += np.logical_or.reduceat(is_paired, series_starts, axis=-1).sum(axis=-1)
        order = np.argsort(losses.cutoff, kind="stable")
        cutoff_starts = find_run_starts(losses.cutoff[order])
        values = np.stack([is_paired, np.where(is_paired, losses.loss[:, None], 0.0)])
        sums = np.moveaxis(np.add.reduceat(values[..., order], cutoff_starts, axis=-1), -1, 0)
        ends = np.maximum.reduceat(losses.end[order], cutoff_starts).tolist()
        for cutoff, end, cutoff_sums in zip(
            losses.cutoff[order][cutoff_starts].tolist(), ends, sums, strict=True
        ):
            self._sums_by_cutoff[cutoff] = self._sums_by_cutoff.get(cutoff, 0) + cutoff_sums
            self._ends_by_cutoff[cutoff] = max(self._ends_by_cutoff.get(cutoff, end), end)

    def get_paired_losses(self, base_index: int, other_index: int) -> PairedLosses | None:
        """Return None if the two forecasts have no common window."""
        index_pair = [base_index, other_index]
        cutoffs = sorted(cutoff for cutoff, sums in self._sums_by_cutoff.items() if sums[0, *index_pair])
        if not cutoffs:
            return None
        sums = np.array([self._sums_by_cutoff[cutoff][:, index_pair, index_pair[::-1]] for cutoff in cutoffs])
        return PairedLosses(
            cutoff=np.array(cutoffs),
            end=np.array([self._ends_by_cutoff[cutoff] for cutoff in cutoffs]),
            window_counts=sums[:, 0, 0],
            base=sums[:, 1, 0],
            other=sums[:, 1, 1],
            series_count=int(self.series_counts[*index_pair]),
        )


def find_run_starts(*keys: Ints) -> Ints:
    """Return the index of the first row of each run of rows with equal `keys`."""
    is_start = np.arange(len(keys[0])) == 0
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(is_start)
