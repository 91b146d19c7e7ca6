import pandas as pd
import pytest
from ingest.helpers import (
    build_long_frame,
    get_ids,
    get_messages,
    get_values,
    ingest_series,
    ingest_text,
    run_ingest,
)


def test_an_excluded_total_is_not_reported_as_a_code(tmp_path):
    result = ingest_text(tmp_path, "date,y\n2024-01-01,5\n2024-01-02,6\n2024-01-03,7\nTotal,9999\n")
    assert get_values(result) == [5, 6, 7] and not get_messages(result, "missing_code")


def ingest_values(values, **settings):
    return ingest_series(pd.date_range("2024-01-01", periods=len(values)), values, **settings)


@pytest.mark.parametrize("code", [-200, -999, -9999, -999.9, 9999, 999.9, -99.99, -32768, 1e20])
def test_a_distant_code_is_missing_unless_codes_are_kept(code):
    values = [5, code, -2, 7]
    result = ingest_values(values)
    assert get_values(result) == [5, None, -2, 7]
    assert "dataset.keep_codes=true" in get_messages(result, "missing_code")
    assert get_values(ingest_values(values, keep_codes=True)) == values
    assert get_values(ingest_values(values, keep_codes=True, missing=code)) == [5, None, -2, 7]


def test_several_codes_in_one_column_are_all_missing():
    assert get_values(ingest_values([20, -999, 21, -9999, 9999, 19])) == [20, None, 21, None, None, 19]


def test_a_repeated_code_that_is_the_only_negative_value_is_missing():
    assert get_values(ingest_values([2, -200, 1400, -200, -200, 700])) == [2, None, 1400, None, None, 700]


@pytest.mark.parametrize(
    "values",
    [
        [-200, -150, 300, 999, 800],
        [0, 2, -1, 0, 3, -1, -1],
        [1, -1, 1, 1, -1],
        [1000, 999, 1000],
        [499, 999, 499],
        [0, 0, 999, 0],
        [40, -30, 300, -500, 90],
        [900, -100, 4000, 2500],
    ],
    ids=str,
)
def test_a_plausible_value_is_kept(values):
    assert get_values(ingest_values(values)) == values


def test_a_code_is_classified_by_the_range_of_its_own_series():
    values = {"level": [20, -999, 21, 19], "net": [-1500, -999, 800, 30], "offline": [-999] * 4}
    result = run_ingest(build_long_frame(pd.date_range("2024-01-01", periods=4), values))
    assert (get_values(result, "level"), get_values(result, "net")) == ([20, None, 21, 19], values["net"])
    assert get_ids(result) == ["level", "net"]


def test_a_code_in_a_regressor_is_missing():
    frame = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=3), "y": 1.0, "x": [4, -9999, 5]})
    assert run_ingest(frame, regressors="x").table["x"].to_pylist() == [4, None, 5]
