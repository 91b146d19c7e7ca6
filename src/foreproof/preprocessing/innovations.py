"""Seasonally adjusted first differences and their scale, estimated so that outliers affect neither."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from foreproof.core.arrays import Bools, Floats
from foreproof.preprocessing.regression import build_seasonal_columns

NEIGHBOUR_COUNT = 12  # on each side of a jump, for the local scale and level
_MIN_CYCLE_COUNT = 3
_MAX_PERIOD = 336
_MAX_HARMONIC_PERIOD = 53  # the differences of a longer smooth cycle are negligible


@dataclass(slots=True)
class Innovations:
    """Each row's first difference, split into its expected value at that seasonal phase and a residual."""

    expected_differences: Floats
    values: Floats  # the residuals; 0 for the first row
    scale: float
    max_magnitude: float  # of `values`

    def get_local_scale(self, start: int, stop: int) -> float:
        """Return the larger of `scale` and the scale of the rows around `start` to `stop`, inclusive."""
        from foreproof.kernels.innovations import estimate_scale

        values_before = self.values[max(start - NEIGHBOUR_COUNT, 1) : start]
        values_after = self.values[stop + 1 : stop + 1 + NEIGHBOUR_COUNT]
        neighbours = np.concatenate([values_before, values_after])
        return max(self.scale, estimate_scale(np.abs(neighbours))) if len(neighbours) else self.scale


def compute_innovations(y: Floats, observed: Bools, periods: tuple[float, ...]) -> Innovations:
    """Adjust the differences of `y` for the one of `periods`, if any, that minimises their scale."""
    from foreproof.kernels.innovations import compute_phase_medians, compute_residuals, fit_robust_differences

    candidates, difference_count = [], len(y) - 1
    for period in (1, *periods):
        if period == int(period) and period <= _MAX_PERIOD and difference_count >= _MIN_CYCLE_COUNT * period:
            expected_differences, parameter_count = compute_phase_medians(y, int(period)), period
        elif 12 <= period <= _MAX_HARMONIC_PERIOD and len(y) >= 1.5 * period:
            basis = _build_harmonic_basis(len(y), period)
            expected_differences, parameter_count = fit_robust_differences(y, basis), len(basis)
        else:
            continue
        residuals, scale, max_magnitude = compute_residuals(y, observed, expected_differences)
        scale /= 1 - parameter_count / difference_count
        candidates.append(Innovations(expected_differences, residuals, scale, max_magnitude))
    return min(candidates, key=lambda candidate: candidate.scale)


@lru_cache(maxsize=64)
def _build_harmonic_basis(length: int, period: float) -> Floats:
    """Return a constant and two harmonics as rows, for a fractional period or too few cycles."""
    return np.array([np.ones(length), *build_seasonal_columns(np.arange(length), [period], 2)])
