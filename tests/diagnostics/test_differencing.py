import numpy as np
import pytest
from model_helpers import load_case_values
from statsmodels.tsa.seasonal import seasonal_decompose
from statsmodels.tsa.stattools import kpss

from foreproof.diagnostics.differencing import (
    compute_seasonal_strength,
    select_difference_order,
    select_seasonal_difference_order,
)
from foreproof.kernels import stationarity

NOISE = np.random.default_rng(0).normal(size=(200, 240))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("lags", [0, 3, 12])
def test_the_kpss_statistic_matches_statsmodels(lags):
    y = NOISE[0].cumsum()
    assert stationarity.compute_kpss_statistic(y, lags) == pytest.approx(kpss(y, nlags=lags)[0])


@pytest.mark.parametrize("period", [7, 12])
def test_the_moving_average_is_that_of_a_classical_decomposition(period):
    expected = seasonal_decompose(NOISE[0], period=period).trend
    assert stationarity.remove_moving_average(NOISE[0], period)[0] == pytest.approx(
        expected[np.isfinite(expected)]
    )


@pytest.mark.parametrize("d", [0, 1, 2])
def test_noise_integrated_d_times_needs_d_differences_in_over_85_percent_of_trials(d):
    series = NOISE
    for _ in range(d):
        series = series.cumsum(axis=1)
    assert np.mean([select_difference_order(y) == d for y in series]) > 0.85


def test_an_exact_line_of_any_length_needs_one_difference():
    line = load_case_values("adf_exact_line.csv")
    assert {select_difference_order(line[:length]) for length in range(3, len(line) + 1)} == {1}


def test_a_constant_needs_no_difference():
    assert (
        select_difference_order(np.full(50, 0.1)),
        select_seasonal_difference_order(np.full(50, 0.1), 12),
    ) == (0, 0)


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_seasonal_strength_estimates_the_seasons_share_of_the_variance(share):
    season = np.sqrt(2 * share) * np.sin(np.arange(240) * np.pi / 6)
    strengths = [
        compute_seasonal_strength(season + np.sqrt(1 - share) * y + np.arange(240), 12) for y in NOISE
    ]
    assert np.mean(strengths) == pytest.approx(share, abs=0.07)


@pytest.mark.parametrize("length", [25, 26, 30, 36, 60])
def test_a_few_cycles_of_noise_rarely_get_a_seasonal_difference(length):
    assert np.mean([select_seasonal_difference_order(y[:length], 12) for y in NOISE]) < 0.15
