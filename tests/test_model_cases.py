"""The series of cases/model_cases.json, and others of each kind, get a plausible forecast by default."""

import model_case_generators
import numpy as np
import pytest
from case_assertions import CASES_DIRECTORY, assert_forecast_meets_truth, load_cases

import foreproof

CASES = load_cases("model_cases.json")


def run_case(case, source):
    overrides = ["report=none", "evidence.limit=0", "workers=1", *case.get("settings", ())]
    if "exog" in case["truth"]:
        overrides.append(f"dataset.regressors=[{','.join(case['truth']['exog'])}]")
    columns = {key: case[key] for key in ("time", "target", "id")}
    return foreproof.run(source, *overrides, horizon=case["truth"]["horizon"], **columns)


@pytest.mark.parametrize("name", CASES)
def test_the_case_file_gets_the_expected_forecast(name):
    case = CASES[name]
    assert_forecast_meets_truth(run_case(case, CASES_DIRECTORY / case["file"]).forecast, case["truth"])


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", CASES)
def test_a_generated_series_of_the_same_kind_gets_the_expected_forecast(name, seed):
    table, expected = getattr(model_case_generators, f"generate_{name}")(np.random.default_rng(seed))
    assert_forecast_meets_truth(run_case(CASES[name], table).forecast, CASES[name]["truth"] | expected)
