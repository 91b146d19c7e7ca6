"""Operations on runs of consecutive rows with equal keys."""

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints


def find_run_starts(*keys: np.ndarray) -> Ints:
    """Return the first index of each run of rows that are equal in all `keys`."""
    is_start = np.zeros(len(keys[0]), dtype=bool)
    is_start[:1] = True
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(is_start)


def find_run_ends(*keys: np.ndarray) -> Ints:
    """Return the last index of each run of rows that are equal in all `keys`."""
    return np.append(find_run_starts(*keys)[1:], len(keys[0])) - 1


def broadcast_runs(run_values: np.ndarray, run_starts: Ints, row_count: int) -> np.ndarray:
    """Repeat each of `run_values` for each row of its run."""
    return np.repeat(run_values, np.diff(run_starts, append=row_count))


def count_in_runs(mask: Bools, run_starts: Ints) -> Ints:
    return np.add.reduceat(mask, run_starts, dtype=np.int64)


def reduce_runs(values: Floats, run_starts: Ints, function: str) -> Floats:
    """Return the "sum", "mean" or "last" of each run, skipping NaN. A run with no value gives NaN."""
    is_observed = ~np.isnan(values)
    observed_counts = count_in_runs(is_observed, run_starts)
    if function == "last":
        run_values = values[np.maximum.reduceat(np.where(is_observed, np.arange(len(values)), 0), run_starts)]
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            run_values = np.add.reduceat(np.where(is_observed, values, 0), run_starts)
        run_values = run_values / np.maximum(observed_counts, 1) if function == "mean" else run_values
    return np.where((observed_counts > 0) & np.isfinite(run_values), run_values, np.nan)
