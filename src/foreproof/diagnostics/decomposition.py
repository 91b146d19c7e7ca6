"""Decompose a series into trend, season and remainder, by moving averages and by STL."""

from collections.abc import Iterator

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.errors import FitError
from foreproof.kernels.stationarity import remove_moving_average
from foreproof.kernels.stl import compute_stl_season, select_trend_span, smooth_loess

_SEASONAL_SPAN, _SEASONAL_DEGREE, _ITERATION_COUNT = 13, 1.0, 5  # of STL


def compute_decompositions(
    y: Floats, period: int, is_multiplicative: bool
) -> Iterator[tuple[str, Floats, Floats, Floats]]:
    """Yield the method name, trend, seasonal component and remainder."""
    if period < 2 or len(y) < 2 * period:
        return
    if is_multiplicative and y.min() <= 0:
        raise FitError(
            f"evidence.decomposition=multiplicative requires positive values, but the minimum is {y.min():g}"
        )
    yield "classical", *_decompose_by_moving_average(y, period, is_multiplicative)
    components = _decompose_by_stl(np.log(y) if is_multiplicative else y, period)
    trend, seasonal, remainder = np.exp(components) if is_multiplicative else components
    yield "stl", trend, seasonal, remainder


def _decompose_by_moving_average(
    y: Floats, period: int, is_multiplicative: bool
) -> tuple[Floats, Floats, Floats]:
    """The trend and the remainder are NaN for half a period at each end."""
    remove_component = np.divide if is_multiplicative else np.subtract
    trend = np.pad(remove_moving_average(y, period)[0], period // 2, constant_values=np.nan)
    detrended_y = remove_component(y, trend)
    cycle = np.array([np.nanmean(detrended_y[phase::period]) for phase in range(period)])
    seasonal = np.resize(remove_component(cycle, cycle.mean()), len(y))
    return trend, seasonal, remove_component(detrended_y, seasonal)


def _decompose_by_stl(y: Floats, period: int) -> Floats:
    trend_span, jump = select_trend_span(period, _SEASONAL_SPAN), max(period // 10, 1)
    seasonal = compute_stl_season(
        y, period, _SEASONAL_SPAN, trend_span, jump, _SEASONAL_DEGREE, _ITERATION_COUNT
    )
    trend = smooth_loess(y - seasonal, trend_span, jump)
    return np.array([trend, seasonal, y - trend - seasonal])
