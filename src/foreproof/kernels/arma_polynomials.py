"""A seasonal ARMA model's lag polynomials and autocovariances, for eight models at once.

They are stored in the matrix `workspace`, which has a row for each lag and a block of LANES columns at each
of the offsets AR, MA and so on.
"""

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel
from foreproof.kernels.lanes import LANES, allocate_aligned, broadcast_scalar, load_lanes, store_lanes

Orders = tuple[int, int, int, int, int]  # p, q, P, Q and the period; coefficients have the same order
AR, MA, COVARIANCE, GAIN, CHANGE, STATE, SCRATCH = range(0, 7 * LANES, LANES)


@kernel
def allocate_workspace(orders: Orders) -> Floats:
    p, q, P, Q, period = orders
    return allocate_aligned(2 * (p + q + (P + Q) * period) + 2, SCRATCH + LANES)


@kernel
def convert_partials_to_coefficients(partials: Floats, orders: Orders, coefficients: Floats) -> None:
    """Map partial autocorrelations in (-1, 1) to stationary and invertible coefficients (Jones 1980)."""
    for column in range(0, partials.shape[1], LANES):
        offset = 0
        for polynomial in range(4):
            sign = 1.0 if polynomial % 2 else -1.0
            for k in range(orders[polynomial]):
                partial = load_lanes(partials, offset + k, column)
                for j in range((k + 1) // 2):
                    left = load_lanes(coefficients, offset + j, column)
                    right = load_lanes(coefficients, offset + k - 1 - j, column)
                    store_lanes(coefficients, offset + j, left + sign * partial * right, column)
                    store_lanes(coefficients, offset + k - 1 - j, right + sign * partial * left, column)
                store_lanes(coefficients, offset + k, partial, column)
            offset += orders[polynomial]


@kernel
def expand_polynomials(coefficients: Floats, column: int, orders: Orders, workspace: Floats) -> None:
    """Multiply the seasonal and non-seasonal factors into AR = 1 - phi(B) and MA = 1 + theta(B)."""
    for is_ma in range(2):
        block, sign = (MA, 1.0) if is_ma else (AR, -1.0)
        nonseasonal_offset = is_ma * orders[0]
        seasonal_offset = orders[0] + orders[1] + is_ma * orders[2]
        for lag in range(len(workspace)):
            store_lanes(workspace, lag, 0.0, block)
        for j in range(orders[2 + is_ma] + 1):
            seasonal_term = (
                sign * load_lanes(coefficients, seasonal_offset + j - 1, column)
                if j
                else broadcast_scalar(1.0)
            )
            for i in range(orders[is_ma] + 1):
                nonseasonal_term = (
                    sign * load_lanes(coefficients, nonseasonal_offset + i - 1, column)
                    if i
                    else broadcast_scalar(1.0)
                )
                lag = i + j * orders[4]
                store_lanes(
                    workspace,
                    lag,
                    load_lanes(workspace, lag, block) + nonseasonal_term * seasonal_term,
                    block,
                )


@kernel
def compute_autocovariances(workspace: Floats, p: int, q: int) -> None:
    """Fill COVARIANCE up to lag max(p, q), for innovations of unit variance and degrees `p` and `q`.

    Levinson's recursion, run backwards and then forwards, gives the autocovariances of the autoregression.
    They are then convolved with those of the moving average. The blocks GAIN and SCRATCH are overwritten.
    """
    for lag in range(p + 1):
        store_lanes(workspace, lag, load_lanes(workspace, lag, AR), SCRATCH)
    variance = broadcast_scalar(1.0)
    for k in range(p, 0, -1):
        partial = load_lanes(workspace, k, SCRATCH)
        inflation = 1 / (1 - partial * partial)
        variance *= inflation
        for j in range(1, k // 2 + 1):
            left, right = load_lanes(workspace, j, SCRATCH), load_lanes(workspace, k - j, SCRATCH)
            store_lanes(workspace, j, (left - partial * right) * inflation, SCRATCH)
            store_lanes(workspace, k - j, (right - partial * left) * inflation, SCRATCH)
    store_lanes(workspace, 0, variance, GAIN)
    for k in range(1, max(p, q) + q + 1):
        if k <= p:
            partial = load_lanes(workspace, k, SCRATCH)
            for j in range(1, k // 2 + 1):
                left, right = load_lanes(workspace, j, SCRATCH), load_lanes(workspace, k - j, SCRATCH)
                store_lanes(workspace, j, left + partial * right, SCRATCH)
                store_lanes(workspace, k - j, right + partial * left, SCRATCH)
        total = broadcast_scalar(0.0)
        for j in range(min(k, p), 0, -1):
            total -= load_lanes(workspace, j, SCRATCH) * load_lanes(workspace, k - j, GAIN)
        store_lanes(workspace, k, total, GAIN)
    for j in range(q + 1):
        total = broadcast_scalar(0.0)
        for i in range(q + 1 - j):
            total += load_lanes(workspace, i, MA) * load_lanes(workspace, i + j, MA)
        store_lanes(workspace, j, total, SCRATCH)
    for k in range(max(p, q) + 1):
        total = load_lanes(workspace, 0, SCRATCH) * load_lanes(workspace, k, GAIN)
        for j in range(1, q + 1):
            total += load_lanes(workspace, j, SCRATCH) * (
                load_lanes(workspace, k + j, GAIN) + load_lanes(workspace, abs(k - j), GAIN)
            )
        store_lanes(workspace, k, total, COVARIANCE)


@kernel
def has_all_roots_outside(coefficients: Floats, radius: float) -> bool:
    """Return whether every root of 1 + c1 z + c2 z^2 + ... has a modulus above `radius` (Schur-Cohn)."""
    scaled_coefficients, power = np.empty(len(coefficients)), 1.0
    for i in range(len(scaled_coefficients)):
        power *= radius
        scaled_coefficients[i] = coefficients[i] * power
    for k in range(len(scaled_coefficients) - 1, -1, -1):
        partial = scaled_coefficients[k]
        if not abs(partial) < 1:
            return False
        for j in range((k + 1) // 2):
            left, right = scaled_coefficients[j], scaled_coefficients[k - 1 - j]
            scaled_coefficients[j] = (left - partial * right) / (1 - partial * partial)
            scaled_coefficients[k - 1 - j] = (right - partial * left) / (1 - partial * partial)
    return True
