"""The edge cases of cases/cases.json, each run through the public interface."""

import re

import numpy as np
import pandas as pd
import pytest
from case_assertions import CASES_DIRECTORY, assert_forecast_meets_truth, load_cases

import foreproof
from foreproof.diagnostics.differencing import select_difference_order
from foreproof.diagnostics.evidence import run_unit_root_tests

CASES = load_cases("cases.json")
FORECAST_CASE_NAMES = [
    name for name, case in CASES.items() if "task" not in case["truth"] and name != "duplicate_date"
]


def run_case(name, *overrides, source=None):
    case = CASES[name]
    columns = {key: case[key] for key in ("time", "target", "id")}
    if "exog" in case["truth"]:
        overrides += (f"dataset.regressors=[{','.join(case['truth']['exog'])}]",)
    source = CASES_DIRECTORY / case["file"] if source is None else source
    return foreproof.run(source, "report=none", *overrides, horizon=case["truth"]["horizon"], **columns)


def assert_expected_forecast(name, forecast):
    assert_forecast_meets_truth(forecast, CASES[name]["truth"])


@pytest.mark.parametrize("name", FORECAST_CASE_NAMES)
def test_default_settings_give_the_expected_forecast(name):
    assert_expected_forecast(name, run_case(name).forecast)


def test_a_date_with_two_values_is_rejected_and_the_error_names_it():
    with pytest.raises(foreproof.InputError, match="2024-04-18"):
        run_case("duplicate_date")


def test_forcing_the_log_scale_on_zeros_is_rejected_with_the_cause():
    with pytest.raises(foreproof.InputError, match="zero|positive"):
        run_case("zeros_multiplicative", "transform.scale=log")


def test_a_multiplicative_season_accepts_structural_zeros_and_rejects_any_other():
    overrides = "models=[ets]", "models.ets.season=multiplicative"
    assert_expected_forecast("zeros_multiplicative", run_case("zeros_multiplicative", *overrides).forecast)
    table = pd.read_csv(CASES_DIRECTORY / "zeros_multiplicative.csv")
    table.loc[table.index[table["value"] > 0][8], "value"] = 0
    with pytest.raises(foreproof.InputError, match="zero|positive"):
        run_case("zeros_multiplicative", *overrides, source=table)


def test_four_points_are_too_short_for_a_large_model():
    with pytest.raises(foreproof.InputError) as error:
        run_case("four_points", "models=[garch]")
    assert re.search(CASES["four_points"]["truth"]["refusal_ok"], str(error.value))


@pytest.mark.parametrize("scale", ["boxcox", "log"])
def test_a_decline_towards_zero_stays_finite_under_a_transform(scale):
    assert_expected_forecast("boxcox_nan", run_case("boxcox_nan", f"transform.scale={scale}").forecast)


def test_an_exact_line_is_not_level_stationary_at_any_length():
    y = pd.read_csv(CASES_DIRECTORY / "adf_exact_line.csv")["value"].to_numpy(float)
    for length in [*range(60, 85), len(y)]:
        stationarity_flags = [
            stationary for d, _, _, _, stationary in run_unit_root_tests(y[:length]) if d == 0
        ]
        assert stationarity_flags == [False, False]
        assert select_difference_order(y[:length]) > 0


def test_garch_estimates_do_not_depend_on_the_unit(tmp_path):
    truth, returns = CASES["garch_scale"]["truth"], pd.read_csv(CASES_DIRECTORY / "garch_scale.csv")
    estimates = []
    for unit in (1, truth["rescale"]):
        scaled_returns = returns.assign(value=returns["value"] * unit)
        result = run_case("garch_scale", "models=[garch]", "backtest=none", source=scaled_returns)
        sigma = (result.forecast["hi_95"] - result.forecast["lo_95"]).item() / (2 * 1.96 * unit)
        assert sigma == pytest.approx(truth["next_sigma"], rel=truth["rtol"])
        result.save(tmp_path / str(unit))
        parameters = pd.read_parquet(tmp_path / str(unit) / "data/interim/fit/parameters.parquet")
        estimates.append(parameters.set_index("name").loc[["alpha", "beta"], "value"])
    np.testing.assert_allclose(*estimates, atol=truth["param_atol"])


@pytest.mark.parametrize("source", ["country", "periods"])
def test_a_holiday_shifts_the_week_that_contains_it(source):
    dates = ",".join(CASES["weekly_holiday"]["truth"]["holidays"])
    setting = {"country": "dataset.country=GB", "periods": f"+effects.periods.good_friday=[{dates}]"}[source]
    assert_expected_forecast("weekly_holiday", run_case("weekly_holiday", setting).forecast)


def run_holdout_backtest(name, *overrides):
    cutoff = pd.Timestamp(CASES[name]["truth"]["origin"])
    train_length = (
        cutoff - pd.read_csv(CASES_DIRECTORY / f"{name}.csv", parse_dates=["date"])["date"].min()
    ).days + 1
    horizon = f"backtest.schemes.holdout.horizon={CASES[name]['truth']['horizon']}"
    result = run_case(
        name, "backtest=holdout", f"backtest.schemes.holdout.train={train_length}", horizon, *overrides
    )
    assert (result.backtest["cutoff"] == cutoff).all()
    return result


@pytest.mark.parametrize("method", ["linear", "seasonal", "ffill"])
def test_a_gap_before_the_cutoff_is_not_imputed_from_later_values(method):
    backtest = run_holdout_backtest("impute_leak", f"impute.method={method}").backtest
    assert (backtest.groupby("model").size() == 7).all()
    assert backtest["point"].between(45, 55).all()


def test_mape_excludes_zero_actuals():
    scores = run_holdout_backtest("mape_zeros", "models=[naive]").scores.iloc[0]
    assert (scores["mae"], scores["mape"]) == pytest.approx((10, 0.5))
