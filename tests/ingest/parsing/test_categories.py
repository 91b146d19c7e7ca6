import numpy as np
import pandas as pd
import pytest
from ingest.helpers import get_messages, get_values, run_ingest

from foreproof.core.errors import InputError


def ingest_categories(categories, **settings):
    frame = pd.DataFrame(
        {"date": pd.date_range("2024-01-01", periods=len(categories)), "y": 1.0, "promo": categories}
    )
    return (
        run_ingest(frame[::-1], regressors="promo", **settings)
        .table.drop_columns(["id", "time", "y"])
        .to_pydict()
    )


def test_each_category_becomes_an_indicator_that_is_null_for_a_blank_cell():
    assert ingest_categories(["none", "tv", None, "flyer", "TV "]) == {
        "promo=none": [1, 0, None, 0, 0],
        "promo=tv": [0, 1, None, 0, 1],
        "promo=flyer": [0, 0, None, 1, 0],
    }


@pytest.mark.parametrize("history_length", [3, 32, 35])
def test_later_categories_do_not_change_the_earlier_columns(history_length):
    history = [f"m{index}" for index in range(history_length)]
    earlier_columns, later_columns = ingest_categories(history), ingest_categories(history + ["a", "z"] * 40)
    assert list(later_columns)[: len(earlier_columns)] == list(earlier_columns)
    assert {name: later_columns[name][:history_length] for name in earlier_columns} == earlier_columns
    assert not any(
        any(later_columns[name][:history_length]) for name in later_columns.keys() - earlier_columns.keys()
    )
    assert len(later_columns) <= 33


def test_aggregation_gives_each_category_its_share_of_the_period():
    assert ingest_categories(["a", "a", "a", "b"], freq="W", aggregate="mean") == {
        "promo=a": [0.75],
        "promo=b": [0.25],
    }


@pytest.mark.parametrize(
    ("cells", "expected"), [(["yes", "no", "NA"], [1, 0, None]), (["1", "2", "error"], [1, 2, None])]
)
def test_booleans_and_numbers_with_one_text_cell_are_not_categorical(cells, expected):
    assert ingest_categories(cells) == {"promo": expected}


STOCK_FRAME = pd.DataFrame(
    {"date": pd.date_range("2024-01-01", periods=28), "y": 5.0, "in_stock": np.arange(28) != 8}
)


@pytest.mark.parametrize("spelling", [(False, True), (0, 1), ("No", "Yes"), ("FALSE", None)])
@pytest.mark.parametrize("settings", [{}, {"absent": "zero"}, {"aggregate": "sum"}], ids=str)
def test_an_unavailable_row_is_missing(spelling, settings):
    frame = STOCK_FRAME.assign(in_stock=[spelling[int(flag)] for flag in STOCK_FRAME["in_stock"]])
    result = run_ingest(frame, available="in_stock", **settings)
    assert get_values(result) == [5] * 8 + [None] + [5] * 19
    assert "row 9" in get_messages(result, "unavailable")


@pytest.mark.parametrize(("aggregate", "expected"), [("sum", [35, None, 35, 35]), ("mean", [5] * 4)])
def test_an_unavailable_row_censors_a_sum_and_is_excluded_from_a_mean(aggregate, expected):
    frame = STOCK_FRAME.assign(y=STOCK_FRAME["y"] * STOCK_FRAME["in_stock"])
    assert get_values(run_ingest(frame, available="in_stock", freq="W", aggregate=aggregate)) == expected


def test_an_availability_column_of_other_text_is_rejected():
    with pytest.raises(InputError, match="dataset.available.*'maybe' in row 1"):
        run_ingest(STOCK_FRAME.assign(in_stock="maybe"), available="in_stock")
