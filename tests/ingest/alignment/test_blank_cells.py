import numpy as np
import pandas as pd
import pytest
from ingest.helpers import build_long_frame, get_messages, get_values, ingest_series, run_ingest

from foreproof.core.errors import InputError

DAYS = pd.date_range("2023-01-01", "2023-04-30")
MONTHS = pd.date_range("2023-01-01", periods=10, freq="MS")


def sum_days(blank_mask, **settings):
    return ingest_series(DAYS, np.where(blank_mask, np.nan, 10), freq="MS", aggregate="sum", **settings)


def sum_regions(values_by_region):
    return get_values(run_ingest(build_long_frame(MONTHS, values_by_region, "region"), aggregate="sum"))


def test_a_period_with_many_blank_cells_is_missing_unless_partial_periods_are_kept():
    blank_mask = (DAYS.month == 2) & (DAYS.day > 10)
    result = sum_days(blank_mask)
    assert get_values(result) == [310, None, 310, 300]
    assert "2023-02-01" in get_messages(result, "blank_in_sum")
    assert get_values(sum_days(blank_mask, keep_partial=True)) == [310, 100, 310, 300]


def test_a_few_blank_cells_are_estimated():
    assert get_values(sum_days(DAYS.day == 15)) == [310, 280, 310, 300]


def test_a_weekday_that_is_always_blank_is_not_counted_as_missing():
    assert get_values(sum_days(DAYS.day_of_week == 6)) == [260, 240, 270, 250]


def test_blank_cells_in_every_period_are_rejected_with_the_setting():
    with pytest.raises(InputError, match=r"dataset\.keep_partial"):
        sum_days(DAYS.day % 2 == 0)


@pytest.mark.parametrize(("value", "expected"), [(100, None), (1, 41)])
def test_a_blank_component_is_estimated_only_if_it_is_small(value, expected):
    values = dict.fromkeys("abcd", 10.0) | {"e": [value] * 9 + [np.nan]}
    assert sum_regions(values) == [40 + value] * 9 + [expected]


def test_a_component_is_excluded_before_its_first_value_and_after_the_reporting_delay():
    assert sum_regions({"a": 10.0, "b": [np.nan] * 2 + [5] * 2 + [np.nan] * 6}) == [
        10,
        10,
        15,
        15,
        None,
        None,
        None,
        10,
        10,
        10,
    ]
