"""Type aliases for the arrays that cross module boundaries, and reductions for short arrays.

On a short series, `y.min()` spends most of its time in numpy's dispatch, which `argmin` avoids.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Days = NDArray[np.datetime64]


def get_minimum(y: Floats) -> float:
    return y.item(y.argmin())


def get_range(y: Floats) -> tuple[float, float]:
    """Return the minimum and the maximum, or NaN for both if `y` has one."""
    return y.item(y.argmin()), y.item(y.argmax())


def get_magnitude(y: Floats) -> float:
    """Return the largest absolute value, or 1 if all are zero. Dividing by it keeps squares in range."""
    minimum, maximum = get_range(y)
    return max(-minimum, maximum) or 1.0


def expand_ranges(lengths: Ints) -> tuple[Ints, Ints]:
    """Concatenate a range of each length. Return each element's index in `lengths`, and its value."""
    indices = np.arange(len(lengths)).repeat(lengths)
    return indices, np.arange(len(indices)) - (lengths.cumsum() - lengths)[indices]


def is_all_true(mask: Bools) -> bool:
    return np.count_nonzero(mask) == mask.size
