import numpy as np

from foreproof.kernels.weighted_quantiles import select_weighted_quantiles


def test_the_quantiles_match_the_inverted_cdf_of_numpy_for_each_weighting():
    rng, levels = np.random.default_rng(0), np.array([0.001, 0.1, 0.5, 0.9, 0.999])
    values, weightings = rng.poisson(9, (6, 40)).astype(float), rng.random((3, 6, 40))
    expected = [
        np.quantile(values, levels, 1, method="inverted_cdf", weights=weights).T for weights in weightings
    ]
    quantiles = select_weighted_quantiles(values, values.argsort(), weightings, levels)
    np.testing.assert_array_equal(quantiles, expected)
