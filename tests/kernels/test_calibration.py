import numpy as np

from foreproof.kernels.calibration import scale_intervals


def test_scaled_intervals_equal_interpolated_factors_times_the_spreads_and_never_cross():
    rng = np.random.default_rng(0)
    quantiles, factors = rng.normal(size=(2, 7, 20)), rng.uniform(0.2, 3, (4, 2, 2, 3))
    quantiles[1, :, 5] = np.nan
    window_indices, band_positions = rng.integers(0, 4, 20), np.linspace(0, 2, 20)
    level_positions, expected = np.array([0, 0.3, 1]), quantiles.copy()
    for model, row in np.ndindex(2, 20):
        by_level = [
            np.interp(band_positions[row], range(3), level_factors)
            for level_factors in factors[window_indices[row], model]
        ]
        median = quantiles[model, 3, row]
        for sign, levels in (-1, [2, 1, 0]), (1, [4, 5, 6]):
            spreads = (
                sign
                * (quantiles[model, levels, row] - median)
                * np.interp(level_positions, range(2), by_level)
            )
            expected[model, levels, row] = median + sign * np.maximum.accumulate(np.maximum(spreads, 0))
    actual = scale_intervals(quantiles, factors, window_indices, band_positions, level_positions)
    np.testing.assert_allclose(actual, expected)
