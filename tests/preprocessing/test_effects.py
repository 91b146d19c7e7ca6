import json

import holidays
import numpy as np
import pandas as pd
import pytest
from synthetic_data import build_frame, generate_seasonal_series, get_notices, run_pipeline


def read_effects(result, directory):
    result.save(directory / "run")
    return json.loads(
        pd.read_parquet(directory / "run/data/interim/transform/transforms.parquet")["effects"][0]
    )


def test_easter_and_bridge_days_are_detected_and_forecast():
    days = pd.date_range("2019-01-01", "2024-05-12")
    is_holiday = pd.Series(days.isin(pd.to_datetime(list(holidays.DE(years=range(2019, 2025))))))
    is_workday = days.day_of_week < 5
    is_bridge_day = ~is_holiday & (
        (is_holiday.shift(1) & (days.day_of_week == 4)) | (is_holiday.shift(-1) & (days.day_of_week == 0))
    )
    expected = (70 + 30 * (is_workday & ~is_holiday) - 15 * is_bridge_day).to_numpy()
    y = expected[:-60] + np.random.default_rng(0).normal(0, 1, len(days) - 60)
    forecast = run_pipeline(
        build_frame(y, "D", days[0]), "dataset.country=DE", "backtest=none", horizon=60
    ).forecast
    assert expected[-60:].tolist().count(85) == 1
    np.testing.assert_allclose(forecast["point"], expected[-60:], atol=2.5)


def test_the_easter_effect_applies_to_the_month_that_contains_it():
    easter = {
        year: holidays.IT(years=year, language="en_US").get_named("Easter Sunday")[0]
        for year in range(2000, 2025)
    }
    months = pd.date_range("2000-01-01", "2024-06-01", freq="MS")
    expected = np.array([100.0 + 40 * (easter[month.year].month == month.month) for month in months])
    y = expected[:-6] + np.random.default_rng(0).normal(0, 1, len(months) - 6)
    forecast = run_pipeline(
        build_frame(y, "MS", months[0]), "dataset.country=IT", "backtest=none", horizon=6
    ).forecast
    np.testing.assert_allclose(forecast["point"], [100, 100, 140, 100, 100, 100], atol=4)


def test_holidays_with_no_effect_are_not_selected(tmp_path):
    assert (
        read_effects(
            run_pipeline(
                build_frame(generate_seasonal_series(900, period=7), "D"),
                "dataset.country=US",
                "backtest=none",
            ),
            tmp_path,
        )
        == {}
    )


@pytest.mark.parametrize("models", ["[default]", "[ets]", "[arima]", "[harmonic]"])
def test_future_regressors_set_the_horizon_and_collinear_ones_are_dropped(models):
    rng = np.random.default_rng(0)
    price = rng.uniform(5, 15, 105)
    expected = 200 - 8 * price
    y = np.append(expected[:100] + rng.normal(0, 1, 100), [np.nan] * 5)
    table = build_frame(y, "D", price=price, cents=100 * price, area=3.0)
    result = run_pipeline(table, "dataset.regressors=[price,cents,area]", f"models={models}")
    np.testing.assert_allclose(result.forecast["point"], expected[100:], atol=2)
    assert "cents, area" in get_notices(result, "unused-regressor")["message"].item()
    assert get_notices(result, "regressor")["message"].str.contains("taken as known").all()


def test_a_regressor_with_no_future_rows_is_forecast_with_a_notice():
    temperature = (
        10 + 8 * np.sin(2 * np.pi * np.arange(132) / 12) + np.random.default_rng(0).normal(0, 0.3, 132)
    )
    result = run_pipeline(
        build_frame(50 + 3 * temperature[:120], temperature=temperature[:120]),
        "dataset.regressors=[temperature]",
    )
    np.testing.assert_allclose(result.forecast["point"], 50 + 3 * temperature[120:], atol=4)
    assert "not known ahead" in get_notices(result, "regressor")["message"].item()


def test_a_random_walk_that_depends_on_a_known_regressor_is_forecast_from_it():
    rate = np.random.default_rng(0).normal(0, 1, 405).cumsum()
    y = np.append(3 * rate[:400] + np.random.default_rng(1).normal(0, 0.05, 400), [np.nan] * 5)
    result = run_pipeline(build_frame(y, "D", rate=rate), "dataset.regressors=[rate]", "backtest=none")
    np.testing.assert_allclose(result.forecast["point"], 3 * rate[400:], atol=0.2)


def build_promotion_frame(future_row_count):
    """Return sales of 100, or 140 in a promotion, followed by `future_row_count` rows with no target."""
    rng = np.random.default_rng(0)
    promo = 1.0 * (rng.random(150 + future_row_count) < 0.4)
    y = 100 + 40 * promo[:150] + np.random.default_rng(1).normal(0, 2, 150)
    return build_frame(np.append(y, [np.nan] * future_row_count), "W", promo=promo)


@pytest.mark.parametrize("models", ["[default]", "[arima]", "[ets]"])
def test_after_the_last_future_row_the_interval_covers_both_regressor_values(models):
    result = run_pipeline(
        build_promotion_frame(8), "dataset.regressors=[promo]", f"models={models}", horizon=13
    )
    known_rows, unknown_rows = result.forecast[:8], result.forecast[8:]
    assert (known_rows["hi_95"] - known_rows["lo_95"] < 15).all()
    assert unknown_rows["lo_95"].between(60, 100).all() and unknown_rows["hi_95"].between(140, 180).all()
    assert "promo has no value for 5 of the 13" in get_notices(result, "short-plan")["message"].item()


def test_unknown_regressors_that_cancel_do_not_widen_the_interval():
    rng = np.random.default_rng(0)
    gross = rng.normal(0, 50, 200)
    net = gross + rng.normal(0, 1, 200)
    table = build_frame(100 + 3 * (gross - net) + rng.normal(0, 0.1, 200), "D", gross=gross, net=net)
    forecast = run_pipeline(table, "dataset.regressors=[gross,net]", "backtest=none").forecast
    np.testing.assert_allclose(forecast["hi_95"] - forecast["lo_95"], 2 * 1.96 * 3, rtol=0.2)


def test_the_grid_and_with_known_regressors_the_windows_do_not_depend_on_the_future_row_count():
    baseline = run_pipeline(build_promotion_frame(8), "models=[theta]")
    assert "'promo'" in get_notices(baseline, "unused_plan")["message"].item()
    for future_row_count in (8, 9):
        arguments = build_promotion_frame(future_row_count), "models=[theta]", "dataset.regressors=[promo]"
        result, known_result = run_pipeline(*arguments), run_pipeline(*arguments, "effects.known=[promo]")
        assert len(result.forecast) == future_row_count and get_notices(result, "unused_plan").empty
        assert known_result.backtest[["cutoff", "time"]].equals(baseline.backtest[["cutoff", "time"]])
        assert set(baseline.backtest["cutoff"].unique()[:-1]) < set(result.backtest["cutoff"])
        assert result.backtest["time"].max() == baseline.backtest["time"].max()
