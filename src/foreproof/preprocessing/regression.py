"""Basis functions and least squares, shared by the preprocessing steps and the harmonic models."""

from collections.abc import Collection, Iterable

import numpy as np

from foreproof.core.arrays import Floats, Ints


def build_harmonic_rows(ticks: Ints | Floats, period: float, max_order: int) -> Floats:
    """Return the sine and the cosine of each order of `period`, up to `max_order` or the Nyquist frequency.

    The sine at that frequency is zero, so it is omitted.
    """
    from foreproof.kernels.harmonics import compute_harmonics

    order_count = min(max_order, int(period / 2))
    rows = compute_harmonics(2 * np.pi / period * (ticks % period), order_count)
    return np.delete(rows, -2, axis=0) if 2 * order_count == period else rows


def build_harmonic_columns(ticks: Ints | Floats, period: float, orders: Collection[int]) -> dict[str, Floats]:
    """Return the Fourier terms of `orders` by name."""
    rows, columns = build_harmonic_rows(ticks, period, max(orders, default=0)), {}
    for order in orders:
        if 2 * order < period:
            columns[f"sin_{period:g}_{order}"] = rows[2 * order - 2]
        if 2 * order <= period:
            columns[f"cos_{period:g}_{order}"] = rows[min(2 * order, len(rows)) - 1]
    return columns


def build_seasonal_columns(ticks: Ints, periods: Iterable[float], max_order: int) -> list[Floats]:
    return [row for period in periods for row in build_harmonic_rows(ticks, period, max_order)]


def build_piecewise_linear_basis(length: int, knot_count: int) -> list[Floats]:
    """Return a constant, a linear trend, and a hinge function at each of `knot_count` evenly spaced knots."""
    positions, segment_count = np.arange(length) / max(length - 1, 1), max(knot_count, 0) + 1
    hinges = (np.maximum(positions - knot / segment_count, 0) for knot in range(segment_count))
    return [np.ones(length), *hinges]


def solve_least_squares(design: Floats, target: Floats) -> Floats:
    """Solve the normal equations. A tiny ridge penalty regularises constant and collinear columns."""
    from foreproof.kernels.projection import solve_normal_equations

    gram, products = design.T @ design, design.T @ target
    targets = np.ascontiguousarray(products if products.ndim == 2 else products[:, None])
    return solve_normal_equations(gram, targets, 1e-11, np.zeros(len(gram))).reshape(products.shape)


def estimate_ar1_coefficient(residuals: Floats) -> float:
    """Return the autocorrelation at lag 1, clipped to [0, 0.999]."""
    sum_of_squares = residuals @ residuals
    if not sum_of_squares > 0:
        return 0.0
    return min(max(float(residuals[1:] @ residuals[:-1] / sum_of_squares), 0.0), 0.999)


def fit_seasonal_mean(values: Floats, ticks: Ints, periods: Iterable[float]) -> Floats:
    """Regress `values` on a constant and Fourier terms, and predict at `ticks`, which may be longer."""
    design = np.array([np.ones(len(ticks)), *build_seasonal_columns(ticks, periods, 6)]).T
    return design @ solve_least_squares(design[: len(values)], values)
