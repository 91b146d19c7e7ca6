import numpy as np
import pytest
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.stattools import acf, adfuller, kpss, pacf

from foreproof.diagnostics.evidence import compute_correlograms, run_unit_root_tests
from foreproof.diagnostics.residuals import run_ljung_box_test


def generate_moving_average(length, seed):
    errors = np.random.default_rng(seed).normal(size=length + 3)
    return errors[3:] + 0.7 * errors[2:-1] - 0.5 * errors[:-3]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("length", [10, 11, 25, 120, 300])
@pytest.mark.parametrize("seed", range(3))
def test_the_adf_test_selects_the_same_lags_as_statsmodels(length, seed):
    y = generate_moving_average(length, seed).cumsum()
    results = [row[2:4] for row in run_unit_root_tests(y) if row[1] == "adf"]
    expected = [adfuller(np.diff(y, order), autolag="AIC")[:2] for order in range(3)]
    np.testing.assert_allclose(results, expected, rtol=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_an_explosive_series_has_the_adf_p_value_of_statsmodels():
    y = 1.05 ** np.arange(100) + generate_moving_average(100, 0) / 10
    statistic, p_value = next(run_unit_root_tests(y))[2:4]
    assert statistic > 3
    assert (statistic, p_value) == pytest.approx(adfuller(y, autolag="AIC")[:2])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1, 3, 10])
@pytest.mark.parametrize(
    "y",
    [np.resize([1.0, 2.0], 40), np.resize([1.0, 5.0, 2.0, 8.0], 48), np.arange(60.0) ** 2],
    ids=["period 2", "period 4", "quadratic"],
)
def test_a_deterministic_series_has_no_adf_statistic_in_any_unit(y, scale):
    _, _, statistic, p_value, is_stationary = next(run_unit_root_tests(scale * y + 7))
    assert np.isnan(statistic) and np.isnan(p_value) and is_stationary is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [8, 12, 24])
def test_the_adf_statistic_of_short_intermittent_series_does_not_depend_on_the_unit(length):
    for y in np.random.default_rng(0).poisson(0.15, (50, length)).astype(float):
        statistics = [[row[2] for row in run_unit_root_tests(z) if row[1] == "adf"] for z in (y, 0.3 * y + 7)]
        np.testing.assert_allclose(*statistics, atol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("length", [10, 25, 60, 300])
@pytest.mark.parametrize("seed", range(3))
def test_the_kpss_test_matches_statsmodels(length, seed):
    y = generate_moving_average(length, seed).cumsum()
    results = [row[2:4] for row in run_unit_root_tests(y) if row[1] == "kpss"]
    differences = [np.diff(y, order) for order in range(3)]
    expected = [kpss(z, nlags=int(4 * (len(z) / 100) ** 0.25))[:2] for z in differences]
    np.testing.assert_allclose(results, expected, rtol=1e-9)


@pytest.mark.parametrize(("length", "lag_count"), [(10, 4), (300, 40)])
def test_the_correlogram_matches_statsmodels(length, lag_count):
    y = generate_moving_average(length, 0).cumsum()
    rows = np.array([row for row in compute_correlograms(y, 40) if row[0] == 0])
    np.testing.assert_array_equal(rows[:, 1], np.arange(1, lag_count + 1))
    np.testing.assert_allclose(rows[:, 2], acf(y, nlags=lag_count)[1:], atol=1e-10)
    np.testing.assert_allclose(rows[:, 3], pacf(y, nlags=lag_count, method="ldb")[1:], atol=1e-10)


@pytest.mark.parametrize(("period", "term_count"), [(1, 0), (12, 3)])
def test_the_ljung_box_test_matches_statsmodels(period, term_count):
    residuals = 5 + np.random.default_rng(0).normal(size=200)
    statistic, lag_count, p_value = run_ljung_box_test(residuals, period, term_count)
    expected = acorr_ljungbox(residuals, [lag_count], model_df=term_count).iloc[0]
    assert (statistic, p_value) == pytest.approx((expected["lb_stat"], expected["lb_pvalue"]))
