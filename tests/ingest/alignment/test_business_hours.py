import numpy as np
import pandas as pd
import pytest
from ingest.helpers import get_messages, get_next_times, get_times, get_values, ingest_series


def generate_open_times(weekmask, clock_times, day_count, timezone=None):
    dates = pd.bdate_range("2023-10-16", periods=day_count, freq="C", weekmask=weekmask)
    return pd.DatetimeIndex(
        [f"{date:%Y-%m-%d} {clock_time}" for date in dates for clock_time in clock_times], tz=timezone
    )


WEEKDAYS = "Mon Tue Wed Thu Fri"


TRADING_HOURS = [f"{hour}:30" for hour in range(9, 16)]


SIX_DAY_WEEK_TIMES = generate_open_times(f"{WEEKDAYS} Sat", ["00:00"], 120)


@pytest.mark.parametrize(
    ("weekmask", "clock_times", "day_count", "timezone", "seasons"),
    [
        (f"{WEEKDAYS} Sat", ["00:00"], 60, None, (6, 313)),
        ("Sun Mon Tue Wed Thu", ["00:00"], 60, None, (5, 261)),
        ("Mon Wed Fri", ["00:00"], 30, None, (3, 157)),
        (WEEKDAYS, TRADING_HOURS, 40, "America/New_York", (7, 35)),
        (WEEKDAYS, TRADING_HOURS, 10, None, (7, 35)),
        (WEEKDAYS, ["09:00", "10:00", "11:00", "13:00", "14:00"], 40, None, (5, 25)),
        (WEEKDAYS, [f"{hour}:00" for hour in range(24)], 40, None, (24, 120)),
    ],
)
def test_non_business_times_are_neither_absent_nor_forecast(
    weekmask, clock_times, day_count, timezone, seasons
):
    times = generate_open_times(weekmask, clock_times, day_count, timezone)
    history_length = len(times) // 2
    result = ingest_series(times[:history_length])
    assert result.table["time"].to_pylist() == list(times[:history_length])
    assert list(map(pd.Timestamp, get_next_times(result, history_length))) == list(
        times[history_length:].tz_localize(None)
    )
    assert result.panel.calendar.seasons == seasons
    assert "closed" in get_messages(result, "calendar")


def test_a_holiday_is_missing_and_a_row_on_a_non_business_day_is_kept():
    result = ingest_series(SIX_DAY_WEEK_TIMES.drop(["2023-12-25"]).union(pd.to_datetime(["2023-12-24"])))
    index = get_times(result).index("2023-12-23")
    assert get_times(result)[index : index + 4] == ["2023-12-23", "2023-12-24", "2023-12-25", "2023-12-26"]
    assert get_values(result)[index : index + 4] == [69, 70, None, 71]


def test_a_recently_opened_weekday_is_forecast():
    result = ingest_series(SIX_DAY_WEEK_TIMES.union(pd.date_range(end="2024-02-25", periods=3, freq="W")))
    assert get_next_times(result, 1) == ["2024-03-03"]


@pytest.mark.parametrize("settings", [{"freq": "D"}, {"aggregate": "sum"}, {"absent": "zero"}])
def test_a_configured_frequency_or_zero_filling_keeps_the_non_business_days(settings):
    assert get_next_times(ingest_series(SIX_DAY_WEEK_TIMES, **settings), 1) == ["2024-03-03"]


@pytest.mark.parametrize("missing_fraction", [0.02, 0.1, 0.3, 0.6])
@pytest.mark.parametrize(("freq", "row_count"), [("D", 28), ("D", 60), ("h", 100), ("h", 700)])
def test_randomly_absent_rows_give_no_business_hours(freq, row_count, missing_fraction):
    times = pd.date_range("2024-01-01", periods=row_count, freq=freq)
    for seed in range(5):
        keep_mask = np.random.default_rng(seed).random(row_count) > missing_fraction
        assert not get_messages(ingest_series(times[keep_mask]), "calendar")
