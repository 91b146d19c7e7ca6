import pandas as pd
import pytest
from ingest.helpers import get_messages, get_next_times, get_times, get_values, ingest_series

from foreproof.core.errors import InputError


@pytest.mark.parametrize(
    ("freq", "seasons", "season"),
    [("min", (60, 1440, 10080), 1440), ("h", (24, 168, 8766), 24), ("D", (7, 365.25), 7), ("B", (5, 261), 5),
     ("W", (52.18,), 52), ("ME", (12,), 12), ("QS", (4,), 4), ("YS", (), 1)],
)  # fmt: skip
def test_each_frequency_has_its_seasons(freq, seasons, season):
    times = pd.date_range("2020-01-01", periods=30, freq=freq)
    calendar = ingest_series(times).panel.calendar
    assert (calendar.seasons, calendar.season, calendar.seasons_given) == (seasons, season, False)
    configured_calendar = ingest_series(times, seasons=[9, 3]).panel.calendar
    assert (configured_calendar.seasons, configured_calendar.seasons_given) == ((3, 9), True)


def test_a_weekend_row_is_kept_and_its_absent_friday_is_added():
    days = pd.bdate_range("2024-01-01", periods=40).drop(["2024-01-19"]).union(pd.to_datetime(["2024-01-20"]))
    result = ingest_series(days)
    assert get_times(result)[14:17] == ["2024-01-19", "2024-01-20", "2024-01-22"]
    assert get_values(result)[14:17] == [None, 24, 25]


def test_a_week_shifted_by_a_holiday_is_realigned():
    fridays = pd.date_range("2024-01-05", periods=30, freq="W-FRI")
    result = ingest_series(fridays.where(fridays != "2024-03-29", pd.Timestamp("2024-03-28")))
    assert get_times(result) == list(fridays.strftime("%Y-%m-%d"))
    assert "2024-03-28 to 2024-03-29" in get_messages(result, "moved")


def test_times_with_jitter_keep_their_frequency():
    times = pd.date_range("2024-01-01", periods=50, freq="15min")
    result = ingest_series(times + pd.to_timedelta([index * 7 % 23 - 9 for index in range(50)], unit="s"))
    assert result.table["time"].to_pylist() == list(times)


@pytest.mark.parametrize("freq", ["W", "W-WED", "MS", "ME", "QS", "QE", "YE"])
def test_resampling_agrees_with_pandas(freq):
    days = pd.Series(range(500), pd.date_range("2023-02-10", periods=500))
    expected = days.resample(freq).sum()
    result = ingest_series(days.index, days.to_numpy(), freq=freq, aggregate="sum", keep_partial=True)
    assert (result.table["time"].to_pylist(), get_values(result)) == (list(expected.index), list(expected))


def test_equal_values_in_one_coarser_step_are_not_duplicates():
    with pytest.raises(InputError, match=r"dataset\.aggregate"):
        ingest_series(pd.date_range("2024-01-01", periods=60), [1] * 60, freq="MS")


def test_the_repeated_hour_is_averaged_unless_a_time_zone_is_set():
    times = pd.date_range("2023-10-29", periods=6, freq="h", tz="Europe/Berlin").tz_localize(None)
    result = ingest_series(times, [0, 1, 2, 3, 4, 5])
    assert get_values(result) == [0, 1, 2.5, 4, 5]
    assert "2023-10-29 02:00" in get_messages(result, "daylight_saving")
    assert get_values(ingest_series(times, [0, 1, 2, 3, 4, 5], timezone="Europe/Berlin")) == [
        0,
        1,
        2,
        3,
        4,
        5,
    ]
    with pytest.raises(InputError, match="2023-10-30 02:00"):
        ingest_series(times + pd.Timedelta(days=1))


def test_local_midnights_with_offsets_stay_midnights():
    days = pd.bdate_range("2023-10-02", "2024-03-08", tz="America/New_York")
    assert get_next_times(ingest_series(days.astype(str)), 2) == ["2024-03-11", "2024-03-12"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"timezone": "Berlin"}, "dataset.timezone"), ({"timezone": "Europe/Berlin"}, "02:00 does not exist"),
     ({"freq": "often"}, "dataset.freq"), ({"end": "31/03/2024"}, "dataset.end")],
)  # fmt: skip
def test_an_invalid_time_setting_is_rejected(settings, message):
    with pytest.raises(InputError, match=message):
        ingest_series(pd.date_range("2024-03-31", periods=6, freq="h"), **settings)


@pytest.mark.parametrize(
    ("timezone", "date"),
    [("Europe/London", "2024-03-31"), ("America/New_York", "2024-03-10"), ("Australia/Sydney", "2024-10-06")],
)
@pytest.mark.parametrize("freq", ["h", "15min"])
def test_the_skipped_hour_is_absent_only_on_other_days(timezone, date, freq):
    times = pd.date_range(date, periods=30, freq=freq, tz=timezone).tz_localize(None)
    assert None not in get_values(ingest_series(times))
    assert None in get_values(ingest_series(times + pd.Timedelta(weeks=2)))
