import numpy as np
import pytest
import statsmodels.api as sm
from model_helpers import build_history, fit_and_forecast, fit_model, get_variances
from scipy.signal import lfilter
from statsmodels.tsa.forecasting.theta import ThetaModel
from synthetic_data import build_frame, run_pipeline

from foreproof.kernels import bayes_trend
from foreproof.models.bayes import Bayes
from foreproof.models.harmonic import Harmonic
from foreproof.models.intermittent import Croston, Tsb
from foreproof.models.naive import Drift, Naive, SeasonalNaive
from foreproof.models.theta import Theta

NOISE = np.random.default_rng(0).normal(0, 1, 200)


@pytest.mark.parametrize(
    ("model", "mean", "variance"),
    [
        (Naive(), [7, 7, 7], [26 / 3, 52 / 3, 26]),
        (Drift(), [9, 11, 13], [7 + 7 / 3, 14 + 28 / 3, 21 + 21]),
        (SeasonalNaive(period=2), [3, 7, 3], [6.5, 6.5, 13]),
    ],
)
def test_baselines_match_closed_form_values(model, mean, variance):
    result = fit_and_forecast(model, build_history([1, 4, 3, 7]), 3)
    assert (list(result.mean), list(get_variances(result))) == (mean, pytest.approx(variance))


def test_theta_matches_statsmodels():
    y = 50 + 0.4 * np.arange(200) + NOISE.cumsum() + NOISE[::-1]
    expected = ThetaModel(y, deseasonalize=False).fit().forecast(12)
    np.testing.assert_allclose(fit_and_forecast(Theta(), build_history(y), 12).mean, expected, rtol=1e-3)


def test_harmonic_regression_matches_ordinary_least_squares():
    angle = 2 * np.pi * np.arange(200) / 52.18
    y = 5 + 3 * np.sin(angle) + 2 * np.cos(2 * angle) + NOISE / 2
    model, history = Harmonic(periods=(52.18,), harmonics=(2,), trend=False), build_history(y)
    fourier_terms = [function(order * angle) for order in (1, 2) for function in (np.sin, np.cos)]
    expected = sm.OLS(y, sm.add_constant(np.column_stack(fourier_terms))).fit()
    diagnostics = model.compute_diagnostics(history, *fit_model(model, history))
    np.testing.assert_allclose(diagnostics.fitted, expected.fittedvalues)
    np.testing.assert_allclose(
        [diagnostics.log_likelihood, *diagnostics.standard_errors.values()], [expected.llf, *expected.bse]
    )


@pytest.mark.parametrize("criterion", ["aic", "validation"])
def test_harmonic_selection_includes_the_true_harmonics(criterion):
    y = 3 * np.sin(3 * 2 * np.pi * np.arange(200) / 40) + NOISE
    model = Harmonic(periods=(40,), criterion=criterion, max_harmonics=15)
    assert 3 <= model.identify(build_history(y))["orders"][0][1] <= 6


def test_the_trend_posterior_is_that_of_a_gaussian_regression():
    y, (alpha, beta, phi, kappa) = (NOISE[:30] + 0.3).cumsum(), (0.4, 0.1, 0.8, 0.5)
    weights = np.linspace(0.5, 1.5, 30)

    def run_filter(level, slope, drift):
        errors = []
        for value in y[1:]:
            prediction = level + drift + phi * slope
            errors.append(value - prediction)
            level, slope = prediction + alpha * errors[-1], phi * slope + beta * errors[-1]
        return np.array(errors), (level, slope, drift)

    initial_state = np.array([y[0], 0, 0])
    initial_errors = run_filter(*initial_state)[0]
    effects = np.column_stack(
        [initial_errors - run_filter(*initial_state + basis_vector)[0] for basis_vector in np.eye(3)]
    )
    prior = np.diag([(1 - alpha) ** 2 + 1e-6, beta**2 / (1 - phi**2) + 1e-9, kappa**2])
    covariance = np.diag(1 / weights[1:]) + effects @ prior @ effects.T
    weighted_errors = np.linalg.solve(covariance, initial_errors)
    log_evidence = (
        -(29 * np.log(initial_errors @ weighted_errors) + np.linalg.slogdet(covariance * weights[1:])[1]) / 2
    )
    expected = [log_evidence, *run_filter(*initial_state + prior @ effects.T @ weighted_errors)[1]]
    posterior = bayes_trend.compute_trend_posterior(y, weights, np.array([[alpha, beta, phi, kappa]]))
    np.testing.assert_allclose(posterior[0, :4], expected)


def test_bayesian_trend_extrapolates_only_a_significant_drift():
    assert np.diff(fit_and_forecast(Bayes(), build_history((NOISE + 2).cumsum()), 50).mean)[
        -1
    ] == pytest.approx(2, abs=0.15)
    assert np.diff(fit_and_forecast(Bayes(), build_history(NOISE), 50).mean)[-1] == pytest.approx(0, abs=0.01)


def test_croston_and_tsb_match_closed_form_values():
    history = build_history([0, 4, 0, 0, 0, 8])
    # Sizes 4 and 8 from their mean 6; intervals 2 and 4 from 3; probabilities from 1 / 3.
    demand_size, demand_interval = 6.5, 3.25
    probability = 1 / 3 / 64 + 1 / 32 + 1 / 2
    assert fit_and_forecast(Croston(alpha=0.5), history, 1).mean == pytest.approx(
        0.75 * demand_size / demand_interval
    )
    assert fit_and_forecast(Tsb(alpha=0.5), history, 1).mean == pytest.approx(probability * demand_size)


@pytest.mark.parametrize("model", ["stl", "harmonic_arma", "arima", "default"])
def test_a_daily_and_a_weekly_season_are_forecast_together(model):
    hours = np.arange(24 * 7 * 7)
    noiseless_y = 100 + 20 * np.sin(2 * np.pi * hours / 24) + 10 * np.sin(2 * np.pi * hours / 168)
    noisy_y = noiseless_y[:-168] + np.random.default_rng(0).normal(0, 1, len(hours) - 168)
    result = run_pipeline(build_frame(noisy_y, "h"), f"models=[{model}]", "backtest=none", horizon=168)
    assert np.abs(result.forecast["point"] - noiseless_y[-168:]).mean() < 1


def test_leading_zeros_affect_neither_intermittency_nor_the_demand_rate():
    assert not build_history(np.append(np.zeros(40), np.arange(1, 20))).intermittent
    launched_history = build_history(np.append(np.zeros(90), np.tile([0, 0, 6], 10)))
    assert launched_history.intermittent
    assert fit_and_forecast(Tsb(), launched_history, 1).mean == pytest.approx(2, rel=0.1)


def test_the_default_forecast_of_a_stationary_series_reverts_to_its_mean():
    innovations = np.random.default_rng(0).normal(0, 1, (40, 400))
    panel = 50 + lfilter([1], [1, -0.7], innovations)
    result = run_pipeline(
        build_frame({f"s{index:02}": y for index, y in enumerate(panel)}, "D"), "backtest=none", horizon=40
    )
    last_step_points = result.forecast.query("step == 40")["point"]
    assert np.abs(last_step_points - 50).mean() < 0.6 * np.abs(panel[:, -1] - 50).mean()


@pytest.mark.parametrize("month_count", [24, 30])
def test_the_ensemble_has_a_lower_mae_than_seasonal_naive_on_two_years_of_a_noisy_sinusoid(month_count):
    rng, steps = np.random.default_rng(0), np.arange(month_count + 12)
    sinusoids = 100 + 0.3 * steps + 20 * np.sin(2 * np.pi * steps / 12 + rng.uniform(0, 7, (60, 1)))
    table = build_frame(
        {f"s{index}": y for index, y in enumerate(sinusoids + rng.normal(0, 8, sinusoids.shape))}
    )
    errors = run_pipeline(
        table, "backtest=holdout", f"backtest.schemes.holdout.train={month_count}"
    ).scores.set_index("model")["mae"]
    assert errors["ensemble"] < errors["seasonal_naive"]
