import holidays
import numpy as np
import pandas as pd
import pytest
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

HORIZON = 28


def pivot_components(result):
    components = result.components.pivot(index=["id", "time"], columns="component", values="value")
    np.testing.assert_allclose(
        components.sum(axis=1), result.forecast.set_index(["id", "time"])["mean"][components.index]
    )
    return components


@pytest.mark.parametrize("seed", [0, 1])
def test_components_recover_the_true_effects_and_sum_to_the_mean(seed):
    rng, days = np.random.default_rng(seed), pd.date_range(end="2024-12-12", periods=900)
    price, promo = rng.uniform(5, 15, len(days)), 1.0 * (rng.random(len(days)) < 0.25)
    calendar = holidays.country_holidays("US", years=range(2022, 2025))
    true_effects = {
        "season_7": 30 * np.sin(2 * np.pi * days.day_of_week.to_numpy() / 7),
        "holidays": -70.0 * days.isin(pd.to_datetime(list(calendar))),
        "price": -6 * (price - price[:-HORIZON].mean()),
        "promo": 50 * promo,
    }
    y = 400 + sum(true_effects.values()) + rng.normal(0, 3, len(days))
    y[-HORIZON:] = np.nan
    frame = build_frame(y, "D", days[0], price=price, promo=promo)
    overrides = "dataset.regressors=[price,promo]", "dataset.country=US", "backtest.schemes.expanding.count=3"
    components = pivot_components(run_pipeline(frame, *overrides))
    for name, effect in (true_effects | {"level": np.full(len(days), 400.0)}).items():
        expected = effect[-HORIZON:]
        assert np.abs(components[name] - expected).sum() < 0.15 * np.abs(expected).sum(), name


def test_a_naive_forecast_has_only_a_level_component():
    frame = build_frame(np.append(generate_seasonal_series(60), [np.nan] * 3), price=np.arange(63.0) % 5)
    components = pivot_components(run_pipeline(frame, "models=[naive]", "dataset.regressors=[price]"))
    assert list(components) == ["level", "price"] and (components["price"] == 0).all()


def test_a_reconciled_forecast_has_a_component_for_the_reconciliation():
    frame = build_frame({name: generate_seasonal_series(60, seed) for seed, name in enumerate("abc")})
    components = pivot_components(run_pipeline(frame, "models=[theta]", "hierarchy.levels=[[]]"))
    assert components.loc["Total", "reconciliation"].abs().max() > 0 and "season_12" in components


def test_a_reconciled_series_with_a_trailing_gap_has_components_for_the_horizon_only():
    frame = build_frame({"a": generate_seasonal_series(60, 0), "b": generate_seasonal_series(60, 0) + 5})
    frame.loc[frame.query("id == 'a'").index[-2:], "y"] = np.nan
    components = pivot_components(run_pipeline(frame, "models=[theta]", "hierarchy.levels=[[]]"))
    assert components.loc["a"].index.equals(components.loc["b"].index)
    assert components.loc["a", "season_12"].corr(components.loc["b", "season_12"]) > 0.9


def test_the_yearly_season_of_hourly_data_is_smooth():
    rng, hours = np.random.default_rng(0), np.arange(3 * 8766 + 48)
    yearly_season = 40 * np.cos(2 * np.pi * hours / 8766)
    y = 400 + yearly_season + 30 * np.sin(2 * np.pi * hours / 24) + rng.normal(0, 15, len(hours))
    overrides = "models=[harmonic]", "dataset.seasons=[24,8766]", "backtest=none"
    components = pivot_components(run_pipeline(build_frame(y[:-48], "h"), *overrides, horizon=48))
    np.testing.assert_allclose(components["season_8766"], yearly_season[-48:], rtol=0.15)
