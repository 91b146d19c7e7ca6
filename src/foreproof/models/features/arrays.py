"""Operations on blocks of features. A block's first axis is the feature, so each feature is contiguous."""

from collections.abc import Sequence

import numpy as np

from foreproof.core.arrays import Floats, Ints

_LINEAR_RANGE = 4.0  # asinh is nearly linear up to here; chosen on the development panels of docs/accuracy.md


def smooth_values(values: Floats, *spans: float, lag: int = 1, bounds: Ints | None = None) -> Floats:
    """Return moving averages along the last axis: a feature for each of `spans`, for each one of `values`.

    They restart at each of `bounds`, which delimits concatenated series.
    """
    from foreproof.kernels.moving_averages import compute_moving_averages

    length = values.shape[-1]
    columns = np.ascontiguousarray(values, np.float64).reshape(-1, length)
    bounds = np.array([0, length]) if bounds is None else bounds
    return compute_moving_averages(columns, bounds, lag, np.array(spans, np.float64)).reshape(-1, length)


def stack_features(blocks: Sequence[Floats], shape: tuple[int, ...]) -> Floats:
    """Join `blocks` along their first axis as float32, after broadcasting the other axes to `shape`."""
    features = np.empty((sum(map(len, blocks)), *shape), np.float32)
    first_feature = 0
    for block in blocks:
        features[first_feature : first_feature + len(block)] = block
        first_feature += len(block)
    return features  # type: ignore[return-value]


def get_seasonal_lag_indices(origins: Ints, steps: Ints, period: int) -> Ints:
    """Return the latest row up to each origin that has the target's phase. It may precede the series."""
    return origins + steps - period * ((steps + period - 1) // period)


def compress_values(values: Floats) -> Floats:
    """Return a scaled asinh of `values`, as float32. Without AVX-512, `np.arcsinh` is not vectorised."""
    scaled_values = (values * (1 / _LINEAR_RANGE)).astype(np.float32, copy=False)
    magnitudes = np.minimum(np.abs(scaled_values), 1e18)  # the square must not overflow
    return np.copysign(
        np.log(magnitudes + np.sqrt(magnitudes * magnitudes + 1)) * _LINEAR_RANGE, scaled_values
    )


def expand_values(compressed_values: Floats) -> Floats:
    """Invert `compress_values`."""
    exponentials = np.exp(np.asarray(compressed_values, np.float64) / _LINEAR_RANGE)
    return (exponentials - 1 / exponentials) * (_LINEAR_RANGE / 2)
