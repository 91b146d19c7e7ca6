"""Load the cases in tests/cases, and assert that a forecast satisfies a case's expected values (`truth`)."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

CASES_DIRECTORY = Path(__file__).parent / "cases"


def load_cases(file_name):
    """Return the cases that the JSON file `file_name` lists, by the stem of their data file."""
    cases = json.loads((CASES_DIRECTORY / file_name).read_text())
    return {case["file"].removesuffix(".csv"): case for case in cases}


def assert_forecast_meets_truth(forecast, truth):
    assert np.isfinite(forecast.select_dtypes(float)).all(axis=None)
    assert (forecast.groupby("id").size() == truth["horizon"]).all()
    if "values" in truth:
        np.testing.assert_allclose(forecast["point"], truth["values"], rtol=0, atol=truth["atol"])
    if "range" in truth:
        assert_between(forecast["point"], *truth["range"])
    for series_id, bounds in truth.get("range_by_id", {}).items():
        assert_between(forecast.loc[forecast["id"] == series_id, "point"], *bounds)
    if "next" in truth:
        assert list(forecast["time"][: len(truth["next"])]) == [pd.Timestamp(time) for time in truth["next"]]
    if "width" in truth:
        assert_between(forecast["hi_95"] - forecast["lo_95"], *truth["width"])
    assert_between(forecast["lo_95"], truth.get("lower_min", -np.inf), np.inf)
    assert_between(forecast["hi_95"], -np.inf, truth.get("upper_max", np.inf))
    for step, maximum in truth.get("upper_max_by_step", {}).items():
        assert_between(forecast.loc[forecast["step"] == int(step), "hi_95"], -np.inf, maximum)


def assert_between(values, minimum, maximum):
    """An empty `values` fails, since its minimum is NaN."""
    assert minimum <= values.min() and values.max() <= maximum, (values.name, values.min(), values.max())
