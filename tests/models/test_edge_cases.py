"""Properties of both ARIMA and ETS on edge-case series."""

import subprocess
import sys

import numpy as np
import pytest
from model_helpers import build_future, build_history, fit_and_forecast, fit_model, load_case_values

from foreproof.core.errors import FitError
from foreproof.models.arima import Arima
from foreproof.models.ets import Ets

parametrize_models = pytest.mark.parametrize(
    "model", [Arima(), Ets(), Ets(average=3)], ids=["arima", "ets", "averaged"]
)
TICKS = np.arange(96.0)
SEASONAL_PATTERN = np.resize([3.0, 9, 4, -2, 0, 1, 7, 7, 2, -5, 6, 8], 96)


def generate_monthly_series(length, noise=0.5):
    return (
        100
        + 0.05 * np.arange(length)
        + np.resize(SEASONAL_PATTERN, length)
        + np.random.default_rng(0).normal(0, noise, length)
    )


@parametrize_models
@pytest.mark.parametrize(
    "y",
    [
        0 * TICKS,
        0 * TICKS + 7,
        0.1 * TICKS + 0.3,
        5 - 2 * TICKS,
        SEASONAL_PATTERN,
        SEASONAL_PATTERN + 20 + 0.7 * TICKS,
    ],
    ids=lambda y: f"{y[-1]:g}",
)
def test_a_noiseless_pattern_is_extrapolated_with_zero_variance(model, y):
    result = fit_and_forecast(model, build_history(y[:77], 12), 19)
    assert result.mean == pytest.approx(y[77:], abs=1e-7)
    assert result.quantiles[0] == pytest.approx(y[77:], abs=1e-7)


@parametrize_models
@pytest.mark.parametrize("scale", [1e-200, 1e-8, 3.0, 1e200])
def test_rescaling_the_data_rescales_the_forecast(model, scale):
    unscaled_forecast, rescaled_forecast = (
        fit_and_forecast(model, build_history(generate_monthly_series(80) * factor, 12), 12)
        for factor in (1, scale)
    )
    assert rescaled_forecast.quantiles / scale == pytest.approx(unscaled_forecast.quantiles, rel=1e-5)


@parametrize_models
def test_values_near_1e_minus_8_keep_their_trend(model):
    mean = fit_and_forecast(model, build_history(load_case_values("tiny_scale.csv")), 20).mean
    assert mean == pytest.approx((40 + 0.8 * np.arange(90, 110)) * 1e-8, abs=4e-8)


@parametrize_models
@pytest.mark.parametrize("period", [1, 4, 12])
def test_every_short_series_gets_a_forecast_near_its_values(model, period):
    rng = np.random.default_rng(period)
    for length in range(2, 30):
        y = rng.normal(50, 5, length)
        result = fit_and_forecast(model, build_history(y, period), 3)
        assert np.abs(result.mean - 50).max() < 50
        assert (result.quantiles[0] > result.mean).all()


@pytest.mark.parametrize(
    ("model", "length"),
    [
        (Arima(), 1),
        (Ets(), 1),
        (Arima(p=3, d=1, q=3), 6),
        (Arima(D=1), 12),
        (Arima(P=1), 12),
        (Ets(season="additive"), 20),
    ],
)
def test_too_few_values_raise_fit_error(model, length):
    with pytest.raises(FitError, match="too short"):
        fit_and_forecast(model, build_history(generate_monthly_series(length), 12), 3)


@parametrize_models
@pytest.mark.parametrize(("start", "stop"), [(17, 150), (0, 150), (31, 150), (110, 171)])
def test_stored_parameters_apply_to_a_history_with_another_start_and_end(model, start, stop):
    y, noiseless_y = generate_monthly_series(200), generate_monthly_series(200, noise=0)
    structure, parameters = fit_model(model, build_history(y[17:100], 12, start=17))
    history = build_history(y[start:stop], 12, start=start)
    mean = model.forecast(history, structure, parameters, build_future(history, 12)).mean
    assert mean == pytest.approx(noiseless_y[stop : stop + 12], abs=1.2)


@parametrize_models
def test_a_hundred_thousand_points_are_forecast_in_phase(model):
    mean = fit_and_forecast(model, build_history(generate_monthly_series(100_003), 12), 12).mean
    assert mean == pytest.approx(generate_monthly_series(100_015, noise=0)[-12:], abs=0.5)


@parametrize_models
def test_a_season_that_does_not_divide_the_period_is_removed_before_fitting(model):
    history = build_history(generate_monthly_series(800))
    history = type(history)(history.y, history.observed, seasons=(7, 365.25))
    assert model.get_periods_to_remove(history) == (365.25,)
    assert model.model_copy(update={"period": 1}).get_periods_to_remove(history) == ()


def test_validating_settings_does_not_import_numba():
    code = (
        "import sys; from foreproof.models import arima, ets; arima.Arima(); ets.Ets(); print(*sys.modules)"
    )
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
