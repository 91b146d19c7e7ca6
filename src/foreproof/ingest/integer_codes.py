"""Dictionary encoding of integer arrays, such as times and label codes."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Ints
from foreproof.ingest.runs import find_run_starts


def encode_integers(values: Ints) -> tuple[Ints, Ints]:
    """Return each value's index among the sorted unique values, and those values."""
    encoded_values = pa.array(values).dictionary_encode()
    unique_values, ranks = np.unique(encoded_values.dictionary.to_numpy(), return_inverse=True)
    return ranks[encoded_values.indices.to_numpy()], unique_values


def argsort_codes(codes: Ints) -> Ints:
    """Return the stable sort order of non-negative `codes`. Their values and count must be below 2**31."""
    # With the index in its low bits each key is unique, so numpy's vectorised unstable sort applies.
    keys = codes.astype(np.int64) << 32 | np.arange(len(codes))
    keys.sort()
    return keys & 0xFFFF_FFFF


def combine_codes(left_codes: Ints, right_codes: Ints) -> Ints:
    """Return dense codes for the distinct pairs of two arrays of non-negative codes."""
    pair_codes = left_codes.astype(np.int64) * (int(right_codes.max()) + 1) + right_codes
    if pair_codes.max() < 4 * len(pair_codes):  # a lookup table is faster than hashing
        is_present = np.zeros(pair_codes.max() + 1, dtype=bool)
        is_present[pair_codes] = True
        return np.cumsum(is_present)[pair_codes] - 1
    return encode_integers(pair_codes)[0]


def encode_code_pairs(left_codes: Ints, right_codes: Ints, right_count: int) -> tuple[Ints, Ints, Ints]:
    """Return each row's index among the distinct pairs, and the left and the right code of each pair."""
    pair_codes = pa.array(left_codes.astype(np.int64) * right_count + right_codes).dictionary_encode()
    unique_left_codes, unique_right_codes = np.divmod(pair_codes.dictionary.to_numpy(), right_count)
    return pair_codes.indices.to_numpy(), unique_left_codes, unique_right_codes


def map_unique_times(function: Callable[[Ints], Ints], times: Ints) -> Ints:
    """Apply `function` once to each unique time, since the series of a panel share their times."""
    encoded_times = pa.array(times).dictionary_encode()
    return function(encoded_times.dictionary.to_numpy())[encoded_times.indices.to_numpy()]


def collect_unique_times(arrays: Iterable[Ints]) -> Ints:
    """Return the sorted unique values of all `arrays`."""
    times = np.sort(np.concatenate([pa.array(array).unique().to_numpy() for array in arrays]))
    return times[find_run_starts(times)]
