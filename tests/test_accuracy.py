"""Regression tests of the default forecast's accuracy, on seeded data with a known optimal forecast."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

DECILES = np.arange(1, 10) / 10
DECILE_COLUMNS = ["lo_80", "lo_60", "lo_40", "lo_20", "point", "hi_20", "hi_40", "hi_60", "hi_80"]
BASE_OVERRIDES = "forecast.levels=[20,40,60,80]", "workers=1"
SHORT_BACKTEST_OVERRIDE = "backtest.schemes.expanding.count=6"


def compute_loss_ratio(forecast, distribution):
    """Return the expected quantile loss of `forecast`, over that of the true `distribution` of its rows."""
    draws = distribution.rvs((500, 1, len(forecast)), random_state=0)
    errors = [
        draws - quantiles
        for quantiles in (forecast[DECILE_COLUMNS].T.to_numpy(), distribution.ppf(DECILES[:, None]))
    ]
    actual_loss, optimal_loss = (
        np.maximum(DECILES[:, None] * error, (DECILES[:, None] - 1) * error).mean() for error in errors
    )
    return actual_loss / optimal_loss


def test_hourly_load_with_a_nonlinear_temperature_effect_is_near_the_optimal_loss():
    rng, hours = np.random.default_rng(0), np.arange(24 * 240)
    solar_profile = np.maximum(np.sin(2 * np.pi * (hours % 24 - 6) / 24), 0)
    temperature = (
        16 + 4 * solar_profile + np.convolve(rng.normal(0, 1, len(hours) + 29), np.ones(30), "valid")
    )
    mean = (
        1000 + 200 * solar_profile * (hours // 24 % 7 < 5) + (1 + 2 * solar_profile) * (temperature - 18) ** 2
    )
    y = np.where(hours < len(hours) - 48, mean + rng.normal(0, 25, len(hours)), np.nan)
    frame = build_frame(y, "h", "2023-01-02", temperature=temperature)
    forecast = run_pipeline(frame, "dataset.regressors=[temperature]", *BASE_OVERRIDES, horizon=48).forecast
    assert compute_loss_ratio(forecast, stats.norm(mean[-48:], 25)) < 1.2


def test_intermittent_counts_are_near_the_optimal_loss():
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.2, 1.2, 30)
    frame = build_frame({f"{index:02}": rng.poisson(rate, 60) for index, rate in enumerate(rates)})
    forecast = run_pipeline(frame, *BASE_OVERRIDES, SHORT_BACKTEST_OVERRIDE, horizon=6).forecast
    assert compute_loss_ratio(forecast, stats.poisson(rates.repeat(6))) < 1.08


def test_skewed_daily_views_are_near_the_optimal_loss_and_no_member_diverges():
    rng, days = np.random.default_rng(0), np.arange(414)
    medians = rng.uniform(20, 500, (8, 1)) * (1 + 0.3 * (days % 7 < 5))
    y = np.ceil(medians * rng.lognormal(0, 1.0, medians.shape))
    result = run_pipeline(
        build_frame({str(index): row[:400] for index, row in enumerate(y)}, "D"),
        *BASE_OVERRIDES,
        SHORT_BACKTEST_OVERRIDE,
        horizon=14,
    )
    assert compute_loss_ratio(result.forecast, stats.lognorm(1.0, scale=medians[:, 400:].ravel())) < 1.06
    losses = result.scores.set_index("model")["pinball"]
    assert losses.drop("naive").max() < 2 * losses["seasonal_naive"]


@pytest.mark.parametrize("name", ["ets", "arima", "bayes_linear"])
def test_a_model_run_alone_matches_the_same_model_in_the_default_run(name):
    frame, settings = build_frame(generate_seasonal_series(60)), ("backtest=holdout", "workers=1")
    tables = (run_pipeline(frame, f"models=[{models}]", *settings).backtest for models in (name, "default"))
    pd.testing.assert_series_equal(
        *(table[table["model"] == name]["point"].reset_index(drop=True) for table in tables)
    )


def test_the_report_shows_the_weights_that_the_run_stored(tmp_path):
    frame = build_frame(generate_seasonal_series(130))
    directory = run_pipeline(frame, "report=default", "backtest=none", "workers=1").save(tmp_path / "run")
    weights = pd.read_parquet(directory / "data/interim/forecast/weights.parquet").set_index("model")[
        "weight"
    ]
    assert weights.sum() == pytest.approx(1)
    assert f"{weights['autoregression']:.1%}" in (directory / "data/output/report.html").read_text("utf-8")
