"""Select orders of differencing, with tests that are fast enough for every backtest window."""

from foreproof.core.arrays import Floats, get_magnitude, get_range
from foreproof.kernels import stationarity

# At 5% for the first difference, and at 1% for the second, since overdifferencing twice costs far more.
_KPSS_CRITICAL_VALUES = 0.463, 0.739
_SEASONAL_STRENGTH_THRESHOLD = 0.58  # the conventional 0.64, adjusted for degrees of freedom
ROUNDING_TOLERANCE = 1e-13  # relative to the largest value; smaller variation is floating-point error


def is_flat(y: Floats, magnitude: float = 1.0) -> bool:
    """Return whether the range of `y` is within the rounding error of numbers of size `magnitude`."""
    minimum, maximum = get_range(y)
    return maximum - minimum <= ROUNDING_TOLERANCE * magnitude


def apply_differences(y: Floats, d: int, D: int = 0, period: int = 1) -> Floats:
    """Apply `d` first differences and `D` seasonal differences along the last axis."""
    for lag in (period,) * D + (1,) * d:
        y = y[..., lag:] - y[..., :-lag]
    return y


def compute_seasonal_strength(y: Floats, period: int) -> float:
    """Return the seasonal share of the detrended variance, or 0 unless `y` has over two full cycles."""
    if period < 2 or len(y) <= 2 * period:
        return 0.0
    _, detrended_y = stationarity.remove_moving_average(y / get_magnitude(y), period)
    return 0.0 if is_flat(detrended_y) else stationarity.compute_seasonal_strength(detrended_y, period)


def select_seasonal_difference_order(y: Floats, period: int) -> int:
    """Return D: 1 if the seasonal strength exceeds the threshold, else 0."""
    return int(compute_seasonal_strength(y, period) > _SEASONAL_STRENGTH_THRESHOLD)


def select_difference_order(y: Floats, max_d: int = 2, D: int = 0, period: int = 1) -> int:
    """Return the smallest d for which KPSS accepts level stationarity after `D` seasonal differences."""
    y = apply_differences(y / get_magnitude(y), 0, D, period)
    for d in range(max_d):
        if len(y) < 3 or is_flat(y):
            return d
        differences = apply_differences(y, 1)
        statistic = stationarity.compute_kpss_statistic(y, int(3 * len(y) ** 0.5 / 13))
        # KPSS has no power in very small samples, even if they are exactly linear.
        if statistic < _KPSS_CRITICAL_VALUES[min(d, 1)] and not is_flat(differences):
            return d
        y = differences
    return max_d
