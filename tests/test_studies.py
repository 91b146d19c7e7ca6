"""The three published studies, through the pipeline. docs/studies.md explains the figures."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from model_helpers import build_future, build_history
from statsmodels.tsa.arima.model import ARIMA

import foreproof
from foreproof.models.arima import Arima
from foreproof.models.ets import Ets
from foreproof.models.harmonic import Harmonic

STUDY_FILES = {
    "gold": "goldstock.csv",
    "italy": "caricoITAday.xlsx",
    "singapore": "Singapore_C19_Time_Series.csv",
}
LOG_SCALE_METRICS = ["mse_transformed", "rmse_transformed", "mae_transformed"]


def get_study_path(study):
    path = Path(os.environ.get("FOREPROOF_STUDIES", "data/raw")) / STUDY_FILES[study]
    if not path.exists():
        pytest.skip(
            f"run `foreproof fetch {study}`, or set FOREPROOF_STUDIES to a directory with {path.name}"
        )
    return path


@pytest.fixture(scope="module")
def run_study(tmp_path_factory):
    @cache
    def run_study_once(name, *overrides):
        output_directory = tmp_path_factory.mktemp(name) / "run"
        foreproof.run(get_study_path(name), *(overrides or [f"study={name}"]), "report=none").save(
            output_directory
        )
        return output_directory

    return run_study_once


def read_scores(run_directory, scheme, model, names):
    return [
        json.loads((run_directory / "metrics/scores.json").read_text())[scheme][model][name] for name in names
    ]


def read_interim_table(run_directory, name):
    return pd.read_parquet(run_directory / f"data/interim/{name}.parquet")


@pytest.mark.parametrize(
    ("scheme", "model", "published_scores"),
    [
        ("holdout", "arima", (0.00264, 0.05141, 0.03811)),
        ("holdout", "holt_winters", (0.00268, 0.05173, 0.03832)),
        ("holdout", "naive", (0.00423, 0.06505, 0.05567)),
        ("sliding", "arima", (0.00964, 0.08669, 0.07832)),
        ("sliding", "holt_winters", (0.00955, 0.08620, 0.07784)),
        ("sliding", "naive", (0.00639, 0.06688, 0.06049)),
        ("expanding", "arima", (0.01794, 0.11611, 0.10004)),
        ("expanding", "holt_winters", (0.01802, 0.11656, 0.10042)),
        ("expanding", "naive", (0.01426, 0.10127, 0.08570)),
    ],
)
def test_gold_is_within_two_percent_of_the_study(run_study, scheme, model, published_scores):
    assert read_scores(run_study("gold"), scheme, model, LOG_SCALE_METRICS) == pytest.approx(
        published_scores, rel=0.02
    )


def forecast_with_statsmodels(y, structure, parameters, horizon):
    """Filter the first differences with foreproof's parameters, and integrate the forecast."""
    p, q = structure["p"], structure["q"]
    names = [
        "constant",
        *(f"ar{lag_index + 1}" for lag_index in range(p)),
        *(f"ma{lag_index + 1}" for lag_index in range(q)),
    ]
    differences = (
        ARIMA(np.diff(y), order=(p, 0, q)).filter([*map(parameters.get, names), 1.0]).forecast(horizon)
    )
    return y[-1] + differences.cumsum()


def forecast_with_holt_recursion(y, structure, parameters, horizon):
    level, slope = parameters["level"], parameters["slope"]
    for value in y:
        error = value - level - slope
        level, slope = level + slope + parameters["alpha"] * error, slope + parameters["beta"] * error
    return level + slope * np.arange(1, horizon + 1)


@pytest.mark.parametrize(
    ("scheme", "windows"),
    [
        ("sliding_best", [(start, start + 500, 100) for start in (0, 600, 1200)]),
        ("expanding_best", [(0, stop, 418) for stop in (421, 839, 1257)]),
    ],
)
@pytest.mark.parametrize(
    ("name", "model", "compute_forecast"),
    [
        (
            "arima",
            Arima(d=1, constant=True, search="grid", max_p=3, max_q=3, criterion="aic"),
            forecast_with_statsmodels,
        ),
        (
            "holt_winters",
            Ets(error="additive", trend="additive", damped=False, season="none"),
            forecast_with_holt_recursion,
        ),
    ],
)
def test_the_best_window_matches_a_reference_loop(run_study, scheme, windows, name, model, compute_forecast):
    y = np.log(pd.read_csv(get_study_path("gold"))["Close"].to_numpy())
    scored_windows = []
    for start, stop, horizon in windows:
        history = build_history(y[start:stop])
        fit_result = (structure := model.identify(history)), model.fit(history, structure)
        scored_windows.append(
            (
                np.mean((compute_forecast(history.y, *fit_result, horizon) - y[stop : stop + horizon]) ** 2),
                start,
                fit_result,
            )
        )
    _, start, fit_result = min(scored_windows, key=lambda window: window[0])
    errors = compute_forecast(y[start:2008], *fit_result, 503) - y[2008:]
    expected = [np.mean(errors**2), np.sqrt(np.mean(errors**2)), np.mean(np.abs(errors))]
    assert read_scores(run_study("gold"), scheme, name, LOG_SCALE_METRICS) == pytest.approx(
        expected, rel=1e-5
    )


def test_italy_matches_to_six_digits(run_study):
    assert read_scores(run_study("italy"), "holdout", "harmonic", ["mse"]) == pytest.approx(
        [3.888857], abs=5e-7
    )
    actual = read_scores(run_study("italy"), "holdout", "harmonic_holidays", ["ssr", "mse", "rmse"])
    assert actual == pytest.approx([1186.772448087, 3.251431365, 1.803172583], rel=1e-7)


def forecast_italian_second_year(run_directory, annual_harmonic_count, trend_fit_length):
    y = read_interim_table(run_directory, "series")["y"].interpolate().to_numpy()
    days = np.arange(730)
    trend = np.polyval(np.polyfit(days[:trend_fit_length], y[:trend_fit_length], 1), days)
    model = Harmonic(periods=(7, 365), harmonics=(3, annual_harmonic_count), intercept=False)
    history = build_history((y - trend)[:365])
    structure = model.identify(history)
    mean = model.forecast(history, structure, model.fit(history, structure), build_future(history, 365)).mean
    return y[365:], trend, mean, structure


def test_italy_matches_the_published_error_with_a_trend_fitted_to_both_years(run_study):
    actual, trend, mean, _ = forecast_italian_second_year(run_study("italy"), 10, 730)
    assert np.mean((actual - trend[365:] - mean) ** 2) == pytest.approx(3.836955832, rel=1e-7)


def test_italy_validation_errors_match_the_study_and_aic_selects_twelve_harmonics(run_study):
    published_scores = [7.479534, 7.184165, 6.105071, 6.059099, 5.626306, 5.014057]
    published_scores += [4.915949, 4.617779, 4.358754, 3.888857, 3.947851, 3.896575]
    for annual_harmonic_count, expected in enumerate(published_scores, start=1):
        actual, trend, mean, _ = forecast_italian_second_year(run_study("italy"), annual_harmonic_count, 365)
        assert np.mean((actual - trend[364] - mean) ** 2) == pytest.approx(expected, abs=5e-7)
    assert forecast_italian_second_year(run_study("italy"), None, 365)[-1]["orders"] == [[7, 3], [365, 12]]


def test_the_italian_profile_table_matches_reference_cells(run_study):
    profile = pd.read_csv(run_study("italy") / "data/output/profile.csv", index_col="day").drop(columns="id")
    cells = [(1, "Thursday"), (100, "Monday"), (220, "Sunday"), (365, "Saturday")]
    assert profile.shape == (365, 7)
    assert [profile.loc[cell] for cell in cells] == pytest.approx(
        [29.103305, 31.108963, 19.828227, 23.573724], abs=5e-7
    )


def test_singapore_has_the_published_unit_root_tests(run_study):
    adf = read_interim_table(run_study("singapore"), "identify/tests").query("test == 'adf'")
    assert list(adf["statistic"]) == pytest.approx([-1.5014, -1.2538, -6.9270], abs=5e-5)
    assert list(adf["p_value"]) == pytest.approx([0.5328, 0.6501, 0.0], abs=5e-5)


def test_singapore_arima_321_has_the_published_scores(run_study):
    names = [f"{name}_transformed" for name in ("mape", "mae", "rmse", "corr", "acf1")]
    actual = read_scores(run_study("singapore"), "holdout", "arima_321", names)
    assert actual == pytest.approx([0.05778, 0.4637, 0.5016, 0.6256, 0.1882], rel=5e-4)
    assert read_scores(run_study("singapore"), "holdout", "arima_212", names[:1]) == pytest.approx(
        [0.0401], abs=5e-5
    )


def test_singapore_has_the_published_likelihoods_on_its_training_days(run_study):
    run_directory = run_study("singapore", "study=singapore", "dataset.end=2022-04-18", "backtest=none")
    statistics = read_interim_table(run_directory, "fit/statistics").set_index("model")
    assert list(statistics.loc["arima_321", ["log_likelihood", "aic"]]) == pytest.approx(
        [-13.50, 36.99], abs=0.006
    )
    assert statistics.loc["arima_212", "log_likelihood"] == pytest.approx(-4.72, abs=0.006)


def test_holiday_regressors_give_a_lower_mse_than_the_italian_study(run_study):
    settings = ("dataset.country=IT", "dataset.seasons=[7,365]", "models=[harmonic]")
    assert read_scores(
        run_study("italy", "dataset=italy", "backtest=italy", *settings), "holdout", "harmonic", ["mse"]
    ) <= [2.5]


def test_the_default_ensemble_gives_a_lower_mape_than_the_singapore_study(run_study):
    run_directory = run_study("singapore", "dataset=singapore", "backtest=singapore")
    assert read_scores(run_directory, "holdout", "ensemble", ["mape"]) <= [0.16]


@pytest.mark.parametrize("scheme", ["sliding", "expanding"])
def test_the_default_ensemble_is_within_five_percent_of_naive_on_gold(run_study, scheme):
    run_directory = run_study("gold", "dataset=gold", "backtest=gold")
    assert (
        read_scores(run_directory, scheme, "ensemble", ["rmse"])[0]
        <= 1.05 * read_scores(run_directory, scheme, "naive", ["rmse"])[0]
    )
