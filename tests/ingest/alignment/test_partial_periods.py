import numpy as np
import pandas as pd
import pytest
from ingest.helpers import (
    build_long_frame,
    get_ids,
    get_messages,
    get_times,
    get_values,
    ingest_series,
    run_ingest,
)


def ingest_sums_of_ones(times, freq, **settings):
    return ingest_series(times, np.ones(len(times)), freq=freq, aggregate="sum", **settings)


@pytest.mark.parametrize("freq", ["W", "W-WED", "MS", "ME", "QS", "QE", "YS", "YE"])
def test_a_partial_first_or_last_period_is_excluded_with_a_notice(freq):
    days = pd.date_range("2019-02-16", "2024-08-12")
    expected = pd.Series(1, days).resample(freq).sum()
    result = ingest_sums_of_ones(days, freq)
    assert result.table["time"].to_pylist() == list(expected.index[1:-1])
    assert get_values(result) == list(expected[1:-1])
    assert all(
        text in get_messages(result, "partial_period")
        for text in ("2019-02-16", "2024-08-12", "keep_partial")
    )


def test_hours_that_end_at_noon_exclude_the_last_day():
    hours = pd.date_range("2024-03-20", "2024-04-10 12:00", freq="h", tz="Europe/Berlin")
    assert sorted(get_values(ingest_sums_of_ones(hours, "D"))) == [23] + [24] * 20


def test_dataset_end_inside_a_month_excludes_that_month():
    result = ingest_sums_of_ones(pd.date_range("2023-01-01", "2024-06-30"), "MS", end="2024-02-10")
    assert get_times(result)[-1] == "2024-01-01"


@pytest.mark.parametrize(
    ("times", "freq"),
    [
        (pd.date_range("2022-03-01", "2023-02-28"), "MS"),
        (pd.date_range("2022-02-01", "2023-01-31"), "ME"),
        (pd.bdate_range("2022-01-03", "2023-04-28"), "MS"),
        (pd.date_range("2022-01-07", "2023-06-30", freq="W-FRI"), "MS"),
        (pd.date_range("2022-01-07", "2023-08-25", freq="W-FRI"), "ME"),
        (pd.bdate_range("2024-01-01", "2024-06-29", freq="C", weekmask="1111110"), "W"),
    ],
)
def test_complete_periods_are_kept_for_any_source_frequency(times, freq):
    result = ingest_sums_of_ones(times, freq)
    assert sum(get_values(result)) == len(times) and not get_messages(result, "partial_period")


def generate_transaction_times(transaction_count, day_count, seed):
    seconds = np.random.default_rng(seed).uniform(0, day_count * 86_400, transaction_count).round()
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(seconds), unit="s")


@pytest.mark.parametrize(("transaction_count", "day_count"), [(12, 4), (30, 10), (300, 60), (5000, 20)])
def test_irregular_transactions_do_not_make_the_last_day_partial(transaction_count, day_count):
    for seed in range(20):
        assert (
            sum(
                get_values(
                    ingest_sums_of_ones(generate_transaction_times(transaction_count, day_count, seed), "D")
                )
            )
            == transaction_count
        )


def test_frequent_transactions_that_stop_at_noon_make_the_last_day_partial():
    assert get_times(ingest_sums_of_ones(generate_transaction_times(2000, 20.5, 0), "D"))[-1] == "2024-01-20"


def test_a_series_with_rows_only_in_the_partial_period_gets_a_notice():
    days = pd.date_range("2023-01-01", "2023-12-10")
    table = pd.DataFrame({"date": [*days, *days[-3:]], "item": ["old"] * len(days) + ["new"] * 3, "y": 1})
    result = run_ingest(table, id="item", freq="MS", aggregate="sum")
    assert get_ids(result) == ["old"]
    assert [notice.id for notice in result.notices if notice.kind == "skipped"] == ["new"]


DAYS = pd.date_range("2023-01-01", "2023-12-31")


def sum_shops(times, **settings):
    frame = pd.concat([build_long_frame(DAYS, {"complete": 1.0}), build_long_frame(times, {"other": 1.0})])
    return run_ingest(frame, id="shop", aggregate="sum", **{"freq": "MS"} | settings)


@pytest.mark.parametrize("freq", ["MS", "ME"])
@pytest.mark.parametrize(
    "times",
    [
        DAYS[:-26],
        DAYS[-70:-26],
        pd.bdate_range("2023-01-01", "2023-12-05"),
        pd.date_range("2023-01-01", "2023-12-05", freq="W"),
    ],
    ids=["daily", "short", "weekdays", "weekly"],
)
def test_the_partial_last_period_of_one_series_is_missing(times, freq):
    result = sum_shops(times, freq=freq)
    assert (get_values(result, "complete")[-1], get_values(result, "other")[-1]) == (31, None)
    assert get_values(result, "other")[-2] == (times.month == 11).sum()
    assert {notice.id for notice in result.notices if notice.kind == "partial_period"} == {"other"}


def test_the_partial_first_period_of_one_series_is_excluded():
    assert get_values(sum_shops(pd.date_range("2023-10-20", "2023-12-31")), "other") == [30, 31]


def test_keep_partial_keeps_the_partial_period_of_one_series():
    assert get_values(sum_shops(DAYS[:-26], keep_partial=True), "other")[-1] == 5


@pytest.mark.parametrize("seed", range(10))
def test_an_intermittent_series_has_no_partial_period(seed):
    times = DAYS[np.random.default_rng(seed).random(len(DAYS)) < 0.1]
    assert sum(get_values(sum_shops(times), "other")) == len(times)
