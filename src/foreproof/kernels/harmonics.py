"""Fourier terms by the angle addition formulas, which need one sine and one cosine for each angle."""

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel


@kernel
def compute_harmonics(angles: Floats, order_count: int) -> Floats:
    """Return the sine and then the cosine of each multiple of `angles`, from 1 to `order_count`, as rows."""
    rows = np.empty((2 * order_count, len(angles)))
    for t in range(len(angles) if order_count else 0):
        rows[0, t], rows[1, t] = np.sin(angles[t]), np.cos(angles[t])
    for row in range(2, len(rows), 2):
        for t in range(len(angles)):
            sine, cosine = rows[row - 2, t], rows[row - 1, t]
            rows[row, t] = sine * rows[1, t] + cosine * rows[0, t]
            rows[row + 1, t] = cosine * rows[1, t] - sine * rows[0, t]
    return rows
