import numpy as np
from scipy import stats

from foreproof.core.quantiles import QUANTILE_LEVELS, interpolate_quantiles


def test_grid_levels_are_returned_unchanged():
    quantiles = np.sort(np.random.default_rng(0).random((2, len(QUANTILE_LEVELS), 3)), axis=1)
    np.testing.assert_array_equal(interpolate_quantiles(quantiles, QUANTILE_LEVELS), quantiles)


def test_other_levels_are_exact_for_a_normal_and_close_for_a_skewed_distribution():
    for distribution, probabilities, tolerance in (
        (stats.norm(10, 2), (5e-7, 0.01, 0.25, 0.75, 0.99999), 1e-9),
        (stats.lognorm(0.5), (0.01, 0.25, 0.75, 0.85, 0.99), 0.015),
    ):
        actual = interpolate_quantiles(distribution.ppf(QUANTILE_LEVELS)[:, None], probabilities)[:, 0]
        np.testing.assert_allclose(actual, distribution.ppf(probabilities), rtol=tolerance)
