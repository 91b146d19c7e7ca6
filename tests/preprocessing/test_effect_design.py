from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from synthetic_data import build_frame, get_notices, run_pipeline

from foreproof.core.calendar import Calendar
from foreproof.core.series import ImputedSeries
from foreproof.preprocessing.effect_design import EffectDesign
from foreproof.preprocessing.effects import EffectSettings
from foreproof.preprocessing.regressor_terms import build_term_column


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def forecast_with_regressor(y, x, horizon, *overrides, freq="D"):
    """Mask the last `horizon` values of `y`. If `x` is shorter than `y`, its later values are unknown."""
    frame = build_frame(np.append(y[:-horizon], [np.nan] * horizon)[: len(x)], freq, x=x)
    return run_pipeline(frame, "dataset.regressors=[x]", "backtest=none", *overrides, horizon=horizon)


def create_design(y, x):
    series = ImputedSeries(0, y, np.ones(len(y), bool), x[:, None])
    return EffectDesign(series, Calendar(), ("x",), None, EffectSettings())


@pytest.mark.parametrize(
    ("operations", "expected"),
    [
        ("lag 2", [1, 1, 1, 3]),
        ("below 4", [3, 1, 0, 0]),
        ("mean of 2, above 1.5", [0, 0.5, 2.5, 5.5]),
        ("above -1e+00, times cos_4_1", [2, 0, -6, 0]),
    ],
)
def test_a_term_is_rebuilt_from_its_name(operations, expected):
    regressors = {"lag 1 [m, s]": np.array([1.0, 3, 5, 9])}
    column = build_term_column(f"lag 1 [m, s] [{operations}]", regressors, np.arange(4))
    np.testing.assert_allclose(column, expected, atol=1e-12)


def test_a_trailing_mean_skips_an_unknown_value():
    column = build_term_column("x [mean of 3]", {"x": np.array([1, 3, np.nan, 7])}, np.arange(4))
    np.testing.assert_array_equal(column, [1, 2, np.nan, 5])


def test_a_linear_effect_gets_a_derived_term_in_at_most_5_percent_of_trials(rng):
    samples = [(2 * x + rng.normal(0, 1, 300), x) for x in rng.normal(0, 1, (100, 300))]
    assert np.mean([list(create_design(y, x).fit_effects(y, ())) != ["x"] for y, x in samples]) <= 0.05


@pytest.mark.parametrize(("is_enabled", "min_error", "max_error"), [(True, 0, 1), (False, 5, np.inf)])
def test_a_lagged_effect_is_forecast_only_with_derived_terms(rng, is_enabled, min_error, max_error):
    x = rng.normal(0, 1, 310)
    expected = 100 + 10 * np.roll(x, 2)
    overrides = (f"effects.derived_terms={is_enabled}", "models=[theta]")
    forecast = forecast_with_regressor(expected + rng.normal(0, 1, 310), x, 10, *overrides).forecast
    assert min_error <= np.abs(forecast["point"] - expected[-10:]).mean() <= max_error


def test_an_effect_that_varies_by_hour_is_forecast(rng):
    x = rng.normal(0, 1, 1224)
    expected = 100 + 5 * x * (1 - np.cos(2 * np.pi * np.arange(1224) / 24))
    y = expected + rng.normal(0, 0.5, 1224)
    forecast = forecast_with_regressor(y, x, 24, "models=[ets,arima]", freq="h").forecast
    np.testing.assert_allclose(forecast["point"], expected[-24:], atol=1.5)


def test_a_promotion_multiplies_a_growing_level(rng):
    x = 1.0 * (rng.random(158) < 0.2)
    x[-8:] = [0, 1, 0, 0, 1, 0, 1, 0]
    expected = np.linspace(50, 400, 158) * 2.5**x
    forecast = forecast_with_regressor(expected * rng.lognormal(0, 0.04, 158), x, 8, freq="W").forecast
    np.testing.assert_allclose(forecast["point"], expected[-8:], rtol=0.1)


def test_a_promotion_with_a_variable_effect_widens_only_its_own_interval(rng):
    x = 1.0 * (np.arange(204) % 200 == 1) + np.append(rng.random(200) < 0.1, [0] * 4) * (np.arange(204) != 1)
    y = rng.normal(0, 1, 204) + x * rng.normal(100, 20, 204)
    forecast = forecast_with_regressor(y, x, 4, "models=[ets,arima]").forecast
    expected_widths = 2 * 1.96 * np.array([1, 20, 1, 1])
    np.testing.assert_allclose(forecast["hi_95"] - forecast["lo_95"], expected_widths, rtol=0.35)


@pytest.mark.parametrize(("coefficient", "drift"), [(1, 0), (1, 0.3), (0.9, 0)])
def test_an_autocorrelated_regressor_with_no_future_values_is_omitted(rng, coefficient, drift):
    x = lfilter([1], [1, -coefficient], rng.normal(drift, 1, 210))
    y = 100 + 3 * x + rng.normal(0, 1, 210)
    result = forecast_with_regressor(y, x[:200], 10, "models=[naive,ets,arima,theta]")
    expected = run_pipeline(
        build_frame(y[:200], "D"), "backtest=none", "models=[naive,ets,arima,theta]", horizon=10
    )
    pd.testing.assert_frame_equal(result.forecast, expected.forecast)
    assert "Left out x" in get_notices(result, "omitted-regressor")["message"].item()


def test_an_omitted_regressor_still_applies_to_a_scenario(rng):
    x = rng.normal(0, 1, 300).cumsum()
    y = 3 * x + rng.normal(0, 0.1, 300)
    design = create_design(y, x)
    effects = design.fit_effects(y, ())
    assert not design.evaluate_effects(effects, y, 2).scenario_offset.any()
    scenario = replace(design.series, regressors=np.append(x, [x[-1], x[-1] + 10])[:, None])
    offset = replace(design, series=scenario).evaluate_effects(effects, y, 2).scenario_offset
    np.testing.assert_allclose(offset, [0] * 301 + [30], atol=0.3)


def test_a_leading_indicator_with_no_future_values_is_predictive_up_to_its_lead(rng):
    x = lfilter([1], [1, -0.8], rng.normal(0, 1, 305))
    expected = 100 + 10 * np.roll(x, 3)
    result = forecast_with_regressor(expected + rng.normal(0, 0.5, 305), x[:300], 5, "models=[ets,arima]")
    np.testing.assert_allclose(result.forecast["point"][:3], expected[-5:-2], atol=1)
    widths = result.forecast["hi_95"] - result.forecast["lo_95"]
    assert widths[2] < 4 and widths[3] > 30


def test_a_random_walk_regressor_stays_at_its_last_known_value(rng):
    x = np.append(rng.normal(0, 1, 280), np.ones(22)).cumsum()
    y = np.append(3 * x + rng.normal(0, 0.1, 302), np.zeros(18))
    forecast = forecast_with_regressor(y, x, 20, "models=[ets,arima]").forecast
    np.testing.assert_allclose(forecast["point"][1:], 3 * x[-1], atol=0.5)


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_last_weekday_of_the_month_is_forecast_unless_disabled(rng, is_enabled):
    days = pd.bdate_range("2022-01-03", periods=425)
    is_month_end = days.isin(pd.date_range("2022-01-01", periods=24, freq="BME"))
    y = rng.normal(100, 2, 425) + 30 * is_month_end
    overrides = ("backtest=none", "models=[theta]", f"effects.day_of_month={is_enabled}")
    forecast = run_pipeline(build_frame(y[:400], "B", days[0]), *overrides, horizon=25).forecast
    np.testing.assert_allclose(forecast["point"], 100 + 30 * is_month_end[400:] * is_enabled, atol=4)
