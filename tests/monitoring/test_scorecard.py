import json

import numpy as np
import pandas as pd
import pytest
from cli_helpers import FAST_OVERRIDES, generate_sales, run_cli

import foreproof
from foreproof.core.package_paths import TEMPLATE_ROOT
from foreproof.monitoring.issued_forecasts import IssuedForecast
from foreproof.monitoring.scorecard import build_scorecard

SALES = generate_sales(length=66, shops=("north", "<b>|south"))
TRAINING_SALES = SALES[SALES["date"] < "2020"]


@pytest.fixture(scope="module")
def result():
    return foreproof.run(TRAINING_SALES, *FAST_OVERRIDES, horizon=6)


def test_the_backtest_and_baseline_metrics_match_an_independent_calculation(result):
    scorecard = foreproof.score(result, SALES)
    windows = result.backtest.query("chosen and step == 2")
    errors = windows["point"] - windows["y"]
    expected = {
        "mae": errors.abs().mean(),
        "wape": errors.abs().sum() / windows["y"].sum(),
        "bias": errors.mean(),
    }
    assert {key: scorecard.steps[1]["backtest"][key] for key in expected} == pytest.approx(expected)
    actuals = SALES[SALES["date"] >= "2020"].index
    baseline_maes = {
        "naive": (SALES["sold"] - SALES["shop"].map(TRAINING_SALES.groupby("shop")["sold"].last()))[actuals]
        .abs()
        .mean(),
        "seasonal_naive": SALES["sold"].diff(12)[actuals].abs().mean(),
    }
    assert scorecard.baseline["mae"] == pytest.approx(baseline_maes[scorecard.baseline["model"]])
    assert scorecard.baseline["mae"] == pytest.approx(min(baseline_maes.values()))


def test_a_purely_seasonal_series_is_scored_against_seasonal_naive():
    frame = pd.DataFrame(
        {"date": pd.date_range("2015", periods=66, freq="MS"), "y": np.resize(np.arange(1.0, 13) ** 2, 66)}
    )
    scorecard = foreproof.score(foreproof.run(frame[:48], *FAST_OVERRIDES, horizon=18), frame)
    assert (scorecard.baseline["model"], scorecard.baseline["mae"], scorecard.skill) == (
        "seasonal_naive",
        0,
        None,
    )


@pytest.mark.parametrize("month_count", [1, 2])
def test_a_file_of_only_the_newest_rows_gives_the_same_scores_as_the_whole_file(result, month_count):
    sales = SALES[SALES["date"] < f"2020-{month_count + 1}"]
    assert foreproof.score(result, sales[sales["date"] >= "2020"]) == foreproof.score(result, sales)


def test_rows_after_dataset_end_are_scored_from_the_runs_own_file(result, tmp_path, capsys):
    SALES.to_csv(tmp_path / "sales.csv", index=False)
    overrides = *FAST_OVERRIDES, "dataset.end=2019-12-31", "forecast.horizon=6"
    run_cli(capsys, "run", tmp_path / "sales.csv", *overrides, "--out", tmp_path / "out")
    assert (
        json.loads(run_cli(capsys, "score", tmp_path / "out", "--json").stdout)["mae"]
        == foreproof.score(result, SALES).mae
    )
    markdown = run_cli(capsys, "score", tmp_path / "out", "--md").stdout
    assert r"| \<b\>\|south |" in markdown and "### By step" in markdown


@pytest.mark.parametrize(
    ("actuals", "message"),
    [
        (SALES.rename(columns={"sold": "returned"}), "sold"),
        (generate_sales("D", 2000), "dataset.aggregate"),
        (SALES.assign(shop=SALES["shop"].str.upper()), "same ids"),
        (None, "Pass the file"),
    ],
)
def test_actual_values_of_another_target_frequency_or_series_are_rejected(result, actuals, message):
    with pytest.raises(foreproof.InputError, match=message):
        foreproof.score(result, actuals)


def test_with_no_backtest_and_no_95_percent_interval_those_values_are_null():
    result = foreproof.run(TRAINING_SALES, *FAST_OVERRIDES, "backtest=none", "forecast.levels=[50]")
    scorecard = foreproof.score(result, SALES)
    assert (scorecard.coverage_95, scorecard.backtest["mae"]) == (None, None)
    assert scorecard.coverage_50 is not None and "no drift detected" in repr(scorecard)


def test_of_two_forecasts_from_one_cutoff_only_the_later_is_scored(result):
    earlier_result = foreproof.run(TRAINING_SALES, "models=[naive]", horizon=6)
    forecasts = [
        IssuedForecast(name, run._workspace, run._params, None)
        for name, run in (("a", earlier_result), ("b", result))
    ]
    scorecard = build_scorecard("a..b", forecasts, SALES, [])
    assert (scorecard["forecasts"], scorecard["mae"]) == (["b"], foreproof.score(result, SALES).mae)
    assert scorecard["notes"][0].startswith("a is excluded")


def test_a_format_1_run_is_scored():
    directory = TEMPLATE_ROOT / "tests/stored/format_1"
    forecast = pd.read_parquet(directory / "data/output/forecast.parquet")
    scorecard = foreproof.score(directory, forecast[["id", "time"]].assign(y=forecast["point"] + 2))
    assert (scorecard.rows, scorecard.mae, scorecard.bias) == pytest.approx((8, 2, -2))
    assert scorecard.backtest["mae"] > 0


def test_the_sums_of_a_hierarchy_are_excluded_from_the_scores():
    result = foreproof.run(TRAINING_SALES, *FAST_OVERRIDES, "hierarchy.levels=[[]]", horizon=6)
    assert (result.forecast["id"].nunique(), foreproof.score(result, SALES).series) == (3, 2)
