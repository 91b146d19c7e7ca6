"""Medians and other order statistics. numba takes several seconds to compile its own np.partition."""

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel


@kernel
def select_order_statistic(values: Floats, rank: int) -> float:
    """Return the value with `rank` smaller ones, and reorder `values` so that no earlier one exceeds it.

    This is quickselect with a branch-free partition.
    """
    start, stop, includes_pivot = 0, len(values), False
    while stop - start > 1:
        left, middle, right = values[start], values[(start + stop) // 2], values[stop - 1]
        pivot, split_index = max(min(left, right), min(max(left, right), middle)), start
        # If no value is below the pivot, a second partition moves those that equal it.
        for includes_pivot in (False, True):
            for index in range(start, stop):
                value = values[index]
                values[index], values[split_index] = values[split_index], value
                split_index += (not value > pivot) if includes_pivot else value < pivot
            if split_index > start:
                break
        if rank >= split_index:
            start = split_index
        elif includes_pivot:
            return pivot
        else:
            stop = split_index
    return values[start]


@kernel
def select_median(values: Floats) -> float:
    """Return the median, and reorder `values`."""
    upper = select_order_statistic(values, len(values) // 2)
    if len(values) % 2:
        return upper
    lower = values[0]
    for index in range(len(values) // 2):
        lower = max(lower, values[index])
    return (lower + upper) / 2
