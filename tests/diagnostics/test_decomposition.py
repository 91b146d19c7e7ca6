import numpy as np
import pytest
from statsmodels.tsa.seasonal import STL, seasonal_decompose

from foreproof.core.errors import FitError
from foreproof.diagnostics.decomposition import compute_decompositions


@pytest.mark.parametrize("is_multiplicative", [False, True])
@pytest.mark.parametrize(("period", "length"), [(2, 4), (4, 8), (7, 14), (7, 300), (12, 127), (52, 200)])
def test_both_decompositions_match_statsmodels(period, length, is_multiplicative):
    random_walk = np.random.default_rng(0).normal(size=length).cumsum()
    y = 100 + random_walk + 5 * np.cos(np.arange(length) * 2 * np.pi / period)
    components = {method: values for method, *values in compute_decompositions(y, period, is_multiplicative)}
    classical = seasonal_decompose(y, "multiplicative" if is_multiplicative else "additive", period=period)
    expected = [classical.trend, classical.seasonal, classical.resid]
    np.testing.assert_allclose(components["classical"], expected, atol=1e-9)
    jump = max(period // 10, 1)
    stl = STL(np.log(y) if is_multiplicative else y, period, 13, trend_jump=jump, low_pass_jump=jump).fit()
    expected = np.array([stl.trend, stl.seasonal, stl.resid])
    np.testing.assert_allclose(
        components["stl"], np.exp(expected) if is_multiplicative else expected, atol=1e-6
    )


def test_a_series_shorter_than_two_periods_has_no_decomposition():
    assert not list(compute_decompositions(np.arange(1.0, 24), 12, is_multiplicative=False))


def test_a_multiplicative_decomposition_rejects_zero():
    with pytest.raises(FitError, match="positive values, but the minimum is 0"):
        list(compute_decompositions(np.arange(24.0), 12, is_multiplicative=True))
