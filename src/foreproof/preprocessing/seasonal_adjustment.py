"""Seasonal adjustment, for the periods that a model cannot represent itself."""

from collections.abc import Callable, Hashable
from functools import lru_cache

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.quantiles import MAD_TO_STANDARD_DEVIATION
from foreproof.diagnostics.seasons import compute_moving_average
from foreproof.preprocessing.regression import (
    build_harmonic_rows,
    build_piecewise_linear_basis,
    estimate_ar1_coefficient,
    solve_least_squares,
)

_MAX_HARMONIC_ORDER = 26
_PEAK_THRESHOLD = 3  # in robust standard deviations
_MAX_CYCLE_COUNT = 12  # for a long period, whose pattern changes over decades


def estimate_seasonal_component(
    y: Floats,
    start: int,
    horizon: int,
    seasons: tuple[float, ...],
    removed_periods: tuple[float, ...],
    cache: dict | None = None,
    max_stl_period: float = np.inf,
) -> Floats:
    """Return the sum of the components of `removed_periods`, over the training rows and the horizon.

    Integer periods up to `max_stl_period` use STL and repeat its last cycle. Others use harmonic regression.
    Calls that pass the same `cache` share the decompositions of equal inputs.
    """
    cache = {} if cache is None else cache
    total = np.zeros(len(y) + horizon)

    def decompose_remainder(function: Callable[..., Floats], *arguments: Hashable) -> Floats:
        remainder = y - total[: len(y)]
        key = (function.__name__, remainder.tobytes(), *arguments)
        if key not in cache:
            cache[key] = function(remainder, *arguments)
        return cache[key]

    stl_periods = tuple(
        int(period) for period in seasons if period == int(period) <= min(len(y) / 2, max_stl_period)
    )
    for period in removed_periods:
        if period not in stl_periods and len(y) >= period:
            shorter_period = max((season for season in seasons if season < period), default=1)
            cycle = decompose_remainder(_fit_harmonic_cycle, start, period, shorter_period)
            phases = (start + np.arange(len(total))) % period
            total += np.interp(phases, np.linspace(0, period, len(cycle)), cycle)
    if indices := [index for index, period in enumerate(stl_periods) if period in removed_periods]:
        components = decompose_remainder(_run_mstl, stl_periods)
        for index in indices:
            component, period = components[index], stl_periods[index]
            total[: len(y)] += component
            total[len(y) :] += component[_get_last_cycle_indices(period, horizon)]
    return total


@lru_cache(maxsize=64)
def _get_last_cycle_indices(period: int, horizon: int) -> Ints:
    """Return, for each step, the negative index of the last row with the same phase."""
    return np.arange(horizon) % period - period


def _run_mstl(y: Floats, periods: tuple[int, ...]) -> Floats:
    from foreproof.kernels.stl import compute_mstl_seasons

    return compute_mstl_seasons(y, np.array(periods))


def _fit_harmonic_cycle(y: Floats, start: int, period: float, shorter_period: float) -> Floats:
    """Return one cycle of a harmonic regression with AR(1) errors and James-Stein shrinkage per harmonic."""
    # The moving average removes the shorter period, so one value per shorter cycle is enough.
    first_index = max(len(y) - _MAX_CYCLE_COUNT * period, 0)
    indices = np.arange(len(y) - 1, first_index - 1, -round(shorter_period), dtype=np.int64)[::-1]
    y = compute_moving_average(y, shorter_period)[indices]
    order_count = int(min(_MAX_HARMONIC_ORDER, (period / shorter_period - 1) / 2, len(y) / 5))
    if order_count < 1:
        return np.zeros(2)
    harmonics = build_harmonic_rows(start + indices, period, order_count)
    cycle_count = len(y) * shorter_period / period
    trend = build_piecewise_linear_basis(len(y), int(cycle_count) - 2)
    if cycle_count <= 1.5:  # one cycle cannot identify a slope
        trend = trend[:1]
    data = np.concatenate([harmonics, [*trend, y - y[0]]]).T
    design, target = data[:, :-1], data[:, -1]
    rho = estimate_ar1_coefficient(target - design @ solve_least_squares(design, target))
    whitened_data = data[1:] - rho * data[:-1]
    design, target = whitened_data[:, :-1], whitened_data[:, -1]
    coefficients = solve_least_squares(design, target)
    noise_variance = np.sum((target - design @ coefficients) ** 2) / max(len(y) - data.shape[1], 1)
    amplitudes = coefficients[: len(harmonics)]
    signal_power = (
        (amplitudes**2 * (design[:, : len(harmonics)] ** 2).sum(axis=0)).reshape(-1, 2).mean(axis=1)
    )
    factors = np.maximum(1 - 2 * noise_variance / np.maximum(signal_power, np.finfo(float).tiny), 0)
    basis = build_harmonic_rows(np.linspace(0, period, 16 * order_count + 1), period, order_count)
    shrunk_cycle, residual_cycle = amplitudes * np.array([factors, 1 - factors]).repeat(2, axis=1) @ basis
    return shrunk_cycle + _extract_peaks(residual_cycle)


def _extract_peaks(residual_cycle: Floats) -> Floats:
    """Apply the nonnegative garrote (Breiman 1995) to the part of a cycle that shrinkage removed.

    A short peak, such as Christmas, has a small coefficient on every harmonic, so shrinkage removes it.
    """
    from foreproof.kernels.order_statistics import select_median

    threshold = _PEAK_THRESHOLD * MAD_TO_STANDARD_DEVIATION * select_median(np.abs(residual_cycle))
    is_peak = np.abs(residual_cycle) > threshold
    return is_peak * (residual_cycle - threshold * (threshold / np.where(is_peak, residual_cycle, 1)))
