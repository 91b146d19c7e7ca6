import numpy as np
import pandas as pd
import pytest

from foreproof.core.calendar import DAY, HOUR, Calendar

BERLIN = "Europe/Berlin"


@pytest.mark.parametrize(
    ("calendar", "start", "freq"),
    [
        (Calendar(unit="microsecond", step=HOUR, timezone=BERLIN), "2023-10-28 12:00", "h"),
        (Calendar(unit="microsecond", step=DAY, timezone=BERLIN), "2024-03-20", "D"),
        (Calendar(unit="microsecond", step=7 * DAY, phase=2 * DAY), "1969-11-01", "W-SAT"),
        (Calendar(unit="business", time_of_day=16 * HOUR, timezone=BERLIN), "2024-03-20 16:00", "B"),
        (Calendar(unit="business"), "1969-12-15", "B"),
        (Calendar(unit="month", day=31), "2023-11-30", "ME"),
        (Calendar(unit="month", day=15, time_of_day=HOUR), "2023-11-15 01:00", pd.DateOffset(months=1)),
        (Calendar(unit="month", day=31, roll="backward"), "2023-11-30", "BME"),
        (Calendar(unit="month", step=3, phase=1, timezone=BERLIN), "2023-02-01", "QS-FEB"),
    ],
)
def test_next_times_and_ticks_agree_with_pandas(calendar, start, freq):
    index = pd.date_range(start, periods=30, freq=freq, tz=calendar.timezone).as_unit("us")
    np.testing.assert_array_equal(calendar.get_following_times(index.asi8[0], 29), index.asi8[1:])
    np.testing.assert_array_equal(
        calendar.get_tick_datetimes(calendar.to_ticks(index.asi8)), index.tz_localize(None)
    )


def test_a_weekend_row_shares_fridays_tick_and_is_followed_by_monday():
    calendar = Calendar(unit="business")
    friday, saturday, _, monday = pd.date_range("2024-01-05", periods=4).as_unit("us").asi8
    assert list(np.diff(calendar.to_ticks(np.array([friday, saturday, monday])))) == [0, 1]
    assert calendar.get_following_times(saturday, 1)[0] == monday
