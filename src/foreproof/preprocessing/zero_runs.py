"""Detect the zeros before a product's launch and after its discontinuation."""

from math import lgamma, log

from foreproof.core.arrays import Floats

_MIN_NONZERO_COUNT = 3
_SIGNIFICANCE_LEVEL = 1e-3
_MIN_RUN_RATIO = 2  # to the longest interior run of zeros, which may be an off-season or a stock-out


def count_leading_zeros(y: Floats, min_length: int) -> int:
    """Return the length of the leading run of zeros, or 0 if intermittent or seasonal demand explains it.

    The run must have `min_length` rows, be longer than the interior runs, and be improbable if the nonzero
    values were placed at random. Trailing zeros are ignored.
    """
    if len(y) < min_length or y[0] != 0 or y[min_length - 1] != 0:
        return 0
    indices = y.nonzero()[0]
    if len(indices) < _MIN_NONZERO_COUNT:
        return 0
    run_length, length, nonzero_count = int(indices[0]), int(indices[-1]) + 1, len(indices)
    if run_length < max(min_length, _MIN_RUN_RATIO * ((indices[1:] - indices[:-1]).max() - 1)):
        return 0
    log_probability = _compute_log_binomial(length - run_length, nonzero_count) - _compute_log_binomial(
        length, nonzero_count
    )
    return run_length if log_probability < log(_SIGNIFICANCE_LEVEL) else 0


def _compute_log_binomial(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
