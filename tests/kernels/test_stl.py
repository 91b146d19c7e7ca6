import numpy as np
import pytest
from statsmodels.tsa.seasonal import STL

from foreproof.kernels.stl import compute_stl_season


@pytest.mark.parametrize(
    ("period", "length", "jump"), [(4, 8, 1), (4, 45, 1), (7, 300, 1), (12, 121, 2), (24, 481, 4)]
)
def test_the_season_matches_statsmodels(period, length, jump):
    y = np.random.default_rng(0).normal(0, 1, length).cumsum() + 3 * np.sin(
        np.arange(length) * 2 * np.pi / period
    )
    reference_model = STL(y, period, 11, 2 * period + 1, seasonal_deg=0, trend_jump=jump, low_pass_jump=jump)
    expected = reference_model.fit(inner_iter=2, outer_iter=0).seasonal
    season = compute_stl_season(y, period, 11, 2 * period + 1, jump, seasonal_degree=0.0, iteration_count=2)
    np.testing.assert_allclose(season, expected, atol=1e-6)
