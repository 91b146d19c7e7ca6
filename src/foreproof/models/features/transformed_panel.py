"""Several series, concatenated, each on a scale on which its noise does not follow its level.

Nonnegative values become square roots, or logs if their noise is proportional.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.diagnostics.spread_level import has_proportional_noise

# The constants of this module were chosen on the development panels of docs/accuracy.md.
_ROOT_SHIFT = 0.02  # added before the square root or the log, as a share of the mean
_MIN_LOG_LEVEL_RATIO = 2.5


class ValueTransform(NamedTuple):
    """Each field broadcasts against the values."""

    sizes: Floats  # mean absolute values
    shifts: Floats
    maxima: Floats
    is_root: Bools
    is_log: Bools

    def select_series(self, indices: Ints) -> ValueTransform:
        return ValueTransform(*(field[indices] for field in self))  # type: ignore[arg-type]

    def transform_values(self, y: Floats | float) -> Floats:
        values = y / self.sizes + self.shifts
        np.sqrt(4 * values, out=values, where=self.is_root)
        return np.log(values, out=values, where=self.is_log)

    def invert_values(self, values: Floats) -> Floats:
        ratios = np.where(self.is_root, np.square(np.maximum(values / 2, 0)), values)
        if self.is_log.any():  # above the largest value so far, the exponential continues as its tangent
            max_logs = np.log(np.where(self.is_log, self.maxima / self.sizes + self.shifts, 1))
            exponentials = np.exp(np.minimum(values, max_logs)) * (1 + np.maximum(values - max_logs, 0))
            ratios = np.where(self.is_log, exponentials, ratios)
        return np.maximum(ratios - self.shifts, np.where(self.is_root | self.is_log, 0, -np.inf)) * self.sizes


class TransformedPanel(NamedTuple):
    values: Floats  # by row
    is_zero: Bools  # by row
    bounds: Ints  # series i has the rows from `bounds[i]` to `bounds[i + 1]`
    transform: ValueTransform  # by series
    resolutions: Floats  # by series: the transformed distance from 0 to 1 for counts that reach 0, or else 0


def transform_panel(series_values: Sequence[Floats], block_length: int) -> TransformedPanel:
    """No series may be empty. The noise is compared with the level in blocks of `block_length` rows."""
    y, lengths = np.concatenate(series_values), np.array([len(values) for values in series_values])
    bounds = np.concatenate([[0], lengths.cumsum()])
    starts = bounds[:-1]
    mean_magnitudes, minima = np.add.reduceat(np.abs(y), starts) / lengths, np.minimum.reduceat(y, starts)
    mean_magnitudes[mean_magnitudes == 0] = 1
    is_count, is_nonnegative = np.logical_and.reduceat(y == np.rint(y), starts), minima >= 0
    is_log = np.array(
        [has_proportional_noise(values, block_length, _MIN_LOG_LEVEL_RATIO) for values in series_values]
    )
    shifts = is_nonnegative * (_ROOT_SHIFT + is_count * 0.5 / mean_magnitudes)
    transform = ValueTransform(
        mean_magnitudes, shifts, np.maximum.reduceat(y, starts), is_nonnegative & ~is_log, is_log
    )
    row_transform = (
        transform
        if len(lengths) == 1
        else transform.select_series(np.repeat(np.arange(len(lengths)), lengths))
    )
    resolutions = np.where(
        is_count & (minima == 0), transform.transform_values(1) - transform.transform_values(0), 0
    )
    return TransformedPanel(row_transform.transform_values(y), y == 0, bounds, transform, resolutions)
