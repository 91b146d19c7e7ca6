"""Edge-case series get a plausible forecast or a notice that names the cause."""

import numpy as np
import pandas as pd
import pytest
from synthetic_data import build_frame, generate_seasonal_series, get_notices, run_pipeline

QUANTILE_COLUMNS = ["lo_95", "lo_80", "point", "hi_80", "hi_95"]
STEPS = np.arange(72.0)


def generate_edge_case_series():
    rng = np.random.default_rng(0)
    spiked_values = rng.normal(50, 2, 72)
    spiked_values[[20, 50, 66]] = 5000
    return {
        "zeros": np.zeros(72),
        "constant": np.full(72, -3.5),
        "one": np.array([5.0]),
        "two": np.array([5.0, 6.0]),
        "five": np.array([5.0, 1, 7, 2, 4]),
        "line": 10 + 2 * STEPS,
        "cycle": 10 + STEPS % 12,
        "doubling": 2**STEPS,
        "tiny": generate_seasonal_series(72) * 1e-100,
        "huge": generate_seasonal_series(72) * 1e100,
        "offset": generate_seasonal_series(72) + 1e12,
        "sparse": rng.poisson(0.3, 72) * 1.0,
        "one sale": 9.0 * (STEPS == 30),
        "spikes": spiked_values,
        "step": 10.0 + 90 * (STEPS > 40),
        "signed": rng.normal(0, 1, 72),
        "mostly gaps": np.where(STEPS % 7 == 1, generate_seasonal_series(72), np.nan),
    }


@pytest.fixture(scope="module")
def result():
    return run_pipeline(build_frame(generate_edge_case_series()), horizon=12)


def test_every_series_gets_ordered_finite_quantiles(result):
    assert set(result.forecast["id"]) == set(generate_edge_case_series())
    for table in (result.forecast, result.backtest):
        assert np.isfinite(table[QUANTILE_COLUMNS]).all(axis=None)
        assert (np.diff(table[QUANTILE_COLUMNS].to_numpy(), axis=1) >= 0).all()


def test_no_model_fails_for_a_reason_other_than_length(result):
    failures = result.notices[result.notices["kind"].str.startswith("failed")]
    assert list(failures.loc[~failures["message"].str.contains("too short"), "message"]) == []


@pytest.mark.parametrize("name", sorted(set(generate_edge_case_series()) - {"doubling", "line"}))
def test_forecasts_stay_near_the_range_of_the_data(result, name):
    y, forecast = generate_edge_case_series()[name], result.forecast.query("id == @name")
    minimum, maximum = np.nanmin(y), np.nanmax(y)
    assert (
        forecast[["point", "mean"]]
        .stack()
        .between(minimum - (maximum - minimum) * 2, maximum + (maximum - minimum) * 2)
        .all()
    )
    assert minimum < 0 or forecast["lo_95"].min() >= 0


@pytest.mark.parametrize(("name", "expected"), [("line", 154 + 2 * STEPS[:12]), ("cycle", 10 + STEPS[:12])])
def test_an_exact_pattern_is_extrapolated(result, name, expected):
    np.testing.assert_allclose(result.forecast.query("id == @name")["point"], expected, rtol=1e-3)


def test_a_single_value_gives_a_wide_interval(result):
    forecast = result.forecast.query("id == 'one'")
    assert (forecast["hi_80"] > 1.5 * forecast["point"]).all()


def test_repaired_spikes_do_not_increase_the_forecast():
    result = run_pipeline(build_frame(generate_edge_case_series()["spikes"]), "impute.outliers=true")
    assert result.forecast["point"].between(45, 55).all()
    assert len(get_notices(result, "set-aside")) == 1


@pytest.mark.parametrize("unit", [1e-9, 3.0, 1e12])
def test_rescaling_the_data_rescales_the_forecast(unit):
    panel = {
        "seasonal": generate_seasonal_series(80),
        "walk": np.random.default_rng(3).normal(0, 1, 40).cumsum(),
        "sparse": generate_edge_case_series()["sparse"],
    }
    expected = run_pipeline(build_frame(panel)).forecast[["mean", *QUANTILE_COLUMNS]]
    scaled_forecast = run_pipeline(build_frame({name: y * unit for name, y in panel.items()})).forecast[
        ["mean", *QUANTILE_COLUMNS]
    ]
    np.testing.assert_allclose(scaled_forecast / unit, expected, rtol=2e-3, atol=2e-3)


def test_a_panel_with_some_invalid_series_completes_and_lists_each():
    table = build_frame({f"s{seed}": generate_seasonal_series(30, seed) for seed in range(396)}).astype(
        {"y": object}
    )
    invalid_series = {
        "empty": [np.nan] * 30,
        "short": [4.0, 5.0],
        "constant": [2.0] * 30,
        "non-numeric": ["xyz"] * 30,
    }
    result = run_pipeline(pd.concat([table, build_frame(invalid_series)]), "models=[naive,theta,ets]")
    assert set(result.forecast["id"]) == set(table["id"]) | {"short", "constant"}
    causes = result.notices.dropna(subset="id").groupby("id")["message"].sum().str.lower()
    assert set(causes.index) == set(invalid_series)
    assert "too short" in causes["short"] and "constant" in causes["constant"]
    assert "no observation" in causes["empty"] and "xyz" in causes["non-numeric"]


def test_a_fallback_is_attributed_to_naive_and_not_to_the_model_that_failed():
    result = run_pipeline(
        build_frame({"long": generate_seasonal_series(60), "short": generate_seasonal_series(2)}),
        "models=[bayes]",
    )
    assert result.forecast.groupby("id")["model"].first().to_dict() == {"long": "bayes", "short": "naive"}
    assert list(get_notices(result, "fallback")["id"]) == ["short"]


def test_a_repair_is_reported_and_can_be_disabled():
    y = np.random.default_rng(0).normal(80, 3, 60)
    y[-3] = 2000
    frame, overrides = build_frame(y), ("backtest=none", "models=[theta]")
    repaired_result = run_pipeline(frame, *overrides)
    assert "at 2014-10-01" in get_notices(repaired_result, "shock")["message"].item()
    assert repaired_result.forecast["hi_95"].max() < 100
    unrepaired_result = run_pipeline(frame, *overrides, "impute.repairs=[]")
    assert get_notices(unrepaired_result, "shock").empty and unrepaired_result.forecast["hi_95"].min() > 300


def test_a_baseline_uses_the_unrepaired_values():
    y = np.append(np.zeros(10), generate_seasonal_series(50))
    y[-5] = 2000
    overrides = ("backtest=none", "models=[seasonal_naive,theta]", "forecast.model=seasonal_naive")
    result = run_pipeline(build_frame(y), *overrides, horizon=12)
    assert {"launch", "shock"} <= set(result.notices["kind"])
    np.testing.assert_allclose(result.forecast["point"], y[-12:])
