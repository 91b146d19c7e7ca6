"""The leaks, misread files and calendars of cases/input_cases.json, each through the public interface."""

import json
from pathlib import Path

import pandas as pd
import pytest

import foreproof

CASE_DIRECTORY = Path(__file__).parent / "cases"
CASES = {
    Path(case["file"]).stem: case for case in json.loads((CASE_DIRECTORY / "input_cases.json").read_text())
}
REJECTED_CASES = ["panel_mixed_steps"]
FORECAST_CASES = [name for name in CASES if name not in REJECTED_CASES]


def run_case(name):
    case = CASES[name]
    overrides = ["report=none", "workers=1", *case.get("settings", [])]
    if "exog" in case["truth"]:
        overrides.append(f"dataset.regressors=[{','.join(case['truth']['exog'])}]")
    columns = {key: case[key] for key in ("time", "target", "id")}
    return foreproof.run(
        CASE_DIRECTORY / case["file"], *overrides, horizon=case["truth"]["horizon"], **columns
    )


def select_points(forecast, times):
    return forecast.loc[forecast["time"].isin(pd.to_datetime(times)), "point"]


def are_within_bounds(values, bounds):
    return len(values) > 0 and values.between(*bounds).all()


# The condition on a result for each key of a case's `truth`.
CONDITIONS_BY_KEY = {
    "horizon": lambda result, horizon: (result.forecast.groupby("id").size() >= horizon).all(),
    "range": lambda result, bounds: are_within_bounds(result.forecast["point"], bounds),
    "range_by_time": lambda result, bounds_by_time: all(
        are_within_bounds(select_points(result.forecast, [time]), bounds)
        for time, bounds in bounds_by_time.items()
    ),
    "peak": lambda result, bounds: bounds[0] <= result.forecast["point"].max() <= bounds[1],
    "next": lambda result, times: list(result.forecast["time"][: len(times)]) == list(pd.to_datetime(times)),
    "times_for_all_ids": lambda result, times: (
        len(select_points(result.forecast, times)) == len(times) * result.series["id"].nunique()
    ),
    "observed_count": lambda result, count: result.series["y"].count() == count,
    "backtest_mae_min": lambda result, min_mae: result.scores["mae"].min() >= min_mae,
}


@pytest.mark.parametrize("name", FORECAST_CASES)
def test_default_settings_give_the_expected_forecast(name):
    result, truth = run_case(name), CASES[name]["truth"]
    for key in sorted(truth.keys() - {"exog", "refusal_ok"}):
        assert CONDITIONS_BY_KEY[key](result, truth[key]), (key, truth[key], result.forecast)


@pytest.mark.parametrize("name", REJECTED_CASES)
def test_an_ambiguous_file_is_rejected_with_its_cause(name):
    with pytest.raises(foreproof.InputError, match=CASES[name]["truth"]["refusal_ok"]):
        run_case(name)


@pytest.mark.parametrize(
    "overrides", [(), ("dataset.timezone=Europe/Berlin",), ("dataset.absent=zero",)], ids=str
)
def test_complete_hours_across_the_spring_transition_have_no_gap(overrides):
    times = pd.date_range("2024-03-15", periods=720, freq="h", tz="Europe/Berlin").tz_localize(None)
    frame = pd.DataFrame({"time": times, "y": times.hour + 1.0})
    result = foreproof.run(
        frame, "models=[seasonal_naive]", "backtest=none", "report=none", *overrides, horizon=24
    )
    assert not {"imputed", "absent"} & set(result.notices["kind"])
    assert list(result.series["y"]) == list(frame["y"])
    assert list(result.forecast["point"]) == pytest.approx(list(result.forecast["time"].dt.hour + 1))
