import json
import re

import numpy as np
import pandas as pd
import pytest

from foreproof import InputError


def test_the_accuracy_metrics_match_the_backtest_table(save_run, generate_daily_sales):
    run = save_run(generate_daily_sales(300), "models=[harmonic]", "evidence.limit=0")
    text, rows = run.read_section("forecast"), run.result.backtest.query("chosen").eval("error = point - y")
    assert "comes from the model harmonic" in text
    assert f"{rows['cutoff'].nunique()} times" in text
    assert (
        f"{len(rows)} values that followed, it missed by {rows['error'].abs().mean():.3f} on average" in text
    )
    assert f"{rows['error'].abs().sum() / rows['y'].sum():.1%} average miss" in text
    assert f"{rows['error'].sum() / rows['y'].sum():+z.1%} bias".replace("-", "−") in text
    assert f"the 80% intervals held {rows.eval('lo_80 <= y <= hi_80').mean():.0%}" in text
    assert "more than chance would explain" in text and "fell well short" not in text


@pytest.mark.parametrize("models", ["[harmonic]", "[harmonic,seasonal_naive]"])
def test_on_seasonal_data_the_baseline_is_seasonal_naive_whether_or_not_it_was_run(
    save_run, generate_daily_sales, models
):
    frame = generate_daily_sales(300)
    overrides = (f"models={models}", "forecast.model=harmonic", "transform.scale=none", "evidence.limit=0")
    run = save_run(frame, *overrides, horizon=10)
    rows, y = run.result.backtest.query("chosen"), frame.set_index("time")["sales"]
    baseline = y[rows["time"] - pd.to_timedelta(np.ceil(rows["step"] / 7) * 7, "D")].to_numpy()
    scale = y.diff(7).abs().expanding().mean()[rows["cutoff"]].to_numpy()
    mase, baseline_mase = (
        (abs(rows["y"] - point) / scale).groupby(rows["cutoff"]).mean().mean()
        for point in (rows["point"], baseline)
    )
    assert f"{1 - mase / baseline_mase:.0%} less error than the seasonal naive forecast" in run.read_section(
        "forecast"
    )


def test_on_a_random_walk_the_baseline_is_naive_and_the_metric_is_the_summary_skill(
    save_run, generate_daily_sales
):
    frame = generate_daily_sales(300).assign(sales=100 + np.random.default_rng(0).normal(size=300).cumsum())
    run = save_run(frame, "evidence.limit=0")
    skill = json.loads((run.root / "metrics/summary.json").read_text())["backtest"]["skill"]
    assert f"{-skill:.0%} more error than the naive forecast" in run.read_section("forecast")


def test_a_small_series_with_a_large_mase_does_not_change_the_headline_metrics(
    save_run, generate_daily_sales
):
    shops = [generate_daily_sales(100, seed).assign(id=f"shop {seed}") for seed in range(3)]
    small_series = generate_daily_sales(100).assign(
        id="tiny", sales=1e-6 * (np.arange(100) % 9) + 0.01 * (np.arange(100) > 90)
    )
    runs = [
        save_run(pd.concat(frames), "models=[harmonic]", "evidence.limit=0", id="id")
        for frames in (shops, [*shops, small_series])
    ]
    tiles = [
        re.search(r"\S+ average miss, .* naive forecast(?= \d)", run.read_section("forecast"))[0]
        for run in runs
    ]
    assert tiles[0] == tiles[1] and "less error" in tiles[0]


def test_on_skewed_data_the_bias_of_the_mean_and_the_error_of_the_sum_are_given(
    save_run, generate_daily_sales
):
    rng = np.random.default_rng(0)
    frame = pd.concat(
        generate_daily_sales(200).assign(id=name, sales=rng.lognormal(3, 1, 200)) for name in "abc"
    )
    run = save_run(frame, "models=[theta]", "transform.scale=log", "evidence.limit=0", id="id")
    rows, text = run.result.backtest.query("chosen"), run.read_section("forecast")
    totals = rows.groupby("time")[["y", "point"]].sum()
    assert f"whose bias was {rows['mean'].sum() / rows['y'].sum() - 1:+.1%}".replace("-", "−") in text
    assert f"missed each day by {(totals['point'] - totals['y']).abs().sum() / totals['y'].sum():.0%}" in text
    assert f"from {rows['time'].min():%F} to {rows['time'].max():%F}" in text


def test_regressors_with_the_same_lead_are_listed_in_one_sentence(save_run, generate_daily_sales):
    frame = generate_daily_sales(107)
    frame[["price", "deal", "rain"]] = np.random.default_rng(0).normal(size=(107, 3))
    frame.loc[100:, "sales"] = frame.loc[102:, "rain"] = np.nan
    run = save_run(
        frame, "dataset.regressors=[price,deal,rain]", "backtest=none", "evidence.limit=0", target="sales"
    )
    assert "the regressors price and deal is taken as known ahead for 7 steps" in run.read_section("forecast")
    assert "The regressor rain is taken as known ahead for 2 steps" in run.read_section("forecast")


def test_a_single_window_with_large_errors_is_reported_with_warnings(save_run, generate_daily_sales):
    frame = generate_daily_sales(100)
    frame.loc[79:, "sales"] = 300 + np.arange(21) % 2
    text = save_run(frame, "backtest=holdout", "evidence.limit=0").read_section("forecast")
    assert "tested on past data once" in text
    assert "larger than those of the naive forecast" in text
    assert "too few tests to rule out chance" in text
    assert "fell well short" in text


def test_a_second_scheme_with_the_opposite_skill_sign_is_reported(save_run, generate_daily_sales):
    frame = generate_daily_sales(100).assign(
        sales=100.0 + np.minimum(np.arange(100), 81)
    )  # a trend that ends
    schemes = ("backtest=holdout", "+backtest.schemes.early={kind:holdout,train:0.3}")
    run = save_run(frame, "models=[drift]", *schemes, "transform.scale=none", "evidence.limit=0")
    assert "larger than those of the naive forecast" in run.read_section("forecast")
    assert re.search(
        r"Other backtests disagree: .* smaller than naive's in “early”", run.read_section("forecast")
    )


def test_with_no_backtest_the_page_reports_no_accuracy(save_run, generate_daily_sales):
    run = save_run(generate_daily_sales(30), "backtest=none", "evidence.limit=0")
    assert "has not been tested" in run.read_section("forecast")
    assert "smaller" not in run.read_section("forecast")
    assert run.figure_names == {"forecast", "components"}


def test_series_with_no_forecast_or_a_fallback_model_are_counted(save_run, generate_daily_sales):
    frames = [
        generate_daily_sales(40).assign(id="empty", sales=np.nan),
        generate_daily_sales(40).assign(id="a"),
        generate_daily_sales(2).assign(id="short"),
    ]
    run = save_run(
        pd.concat(frames), "models=[arima]", "models.arima.p=3", "backtest=none", "evidence.limit=0", id="id"
    )
    text = run.read_section("forecast")
    assert "total of a for the 7 days" in text and "leaves out 1 series" in text
    assert "arima for 1 series and naive for 1 series" in text
    assert "Some series could not be used at all" in text


def test_a_series_that_fails_its_transform_is_counted_as_having_no_forecast(save_run, generate_daily_sales):
    frame = pd.concat(
        [
            generate_daily_sales(30).assign(id="negative", sales=-2.5 - np.arange(30)),
            generate_daily_sales(30).assign(id="a"),
        ]
    )
    run = save_run(frame, "models=[naive]", "transform.scale=log", "backtest=none", id="id")
    assert set(run.result.forecast["id"]) == {"a"}
    assert "There is no forecast for 1 series" in run.read_section("forecast")
    with pytest.raises(InputError, match="'negative' has no forecast"):
        run.result.plot("negative")


def test_known_regressors_and_holiday_effects_are_named(save_run, generate_daily_sales):
    frame = generate_daily_sales(407).assign(price=np.random.default_rng(1).normal(size=407))
    frame["sales"] += 5 * frame["price"] - 40 * (frame["time"].dt.day == 15)
    frame.loc[400:, "sales"] = np.nan
    payday_dates = ",".join(f"{month:02}-15" for month in range(1, 13))
    effects = (
        "dataset.regressors=[price]",
        f"+effects.periods.payday=[{payday_dates}]",
        "transform.scale=none",
    )
    run = save_run(frame, *effects, "models=[harmonic]", "backtest=none", target="sales")
    assert "The regressor price is taken as known ahead for 7 steps" in run.read_section("forecast")
    assert "effects.known" not in run.read_section("forecast")
    assert "These calendar effects were found: payday." in run.read_section("forecast")
    effect_sizes = re.findall(r"(?:per unit|calendar) (−?[\d.]+)", run.read_section("identification"))
    assert sorted(float(effect_size.replace("−", "-")) for effect_size in effect_sizes) == pytest.approx(
        [-40, 5], abs=1
    )


def test_an_ensemble_of_only_naive_is_described_as_naive(save_run, generate_daily_sales):
    frame = generate_daily_sales(400).assign(sales=100 + np.random.default_rng(0).normal(size=400).cumsum())
    run = save_run(frame, "models=[naive,theta]", "transform.scale=none", "backtest=none", "evidence.limit=0")
    np.testing.assert_allclose(run.result.forecast["point"], frame["sales"].iloc[-1])
    assert "uses naive alone" in run.read_section("forecast")
