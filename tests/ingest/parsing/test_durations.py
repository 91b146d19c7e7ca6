import numpy as np
import pandas as pd
import pytest
from ingest.helpers import get_messages, get_times, get_values, ingest_series, ingest_text, run_ingest

from foreproof.core.errors import InputError

SECONDS = [1.5, 90, 90_000, -2]
DAYS = pd.date_range("2024-01-01", periods=4)


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_duration_target_is_read_in_seconds_for_every_unit(unit):
    result = ingest_series(DAYS, pd.to_timedelta(SECONDS, unit="s").as_unit(unit))
    assert get_values(result) == SECONDS
    assert "seconds" in get_messages(result, "units")


def test_durations_in_a_csv_file_are_read_in_seconds(tmp_path):
    frame = pd.DataFrame({"date": DAYS, "wait": pd.to_timedelta(SECONDS, unit="s")})
    assert get_values(ingest_text(tmp_path, frame.to_csv(index=False))) == SECONDS


@pytest.mark.parametrize(
    ("freq", "times", "season"),
    [("h", ["0", "1"], 24), ("15min", ["0", "15"], 96), ("1500ms", ["0", "1500"], 40)],
)
def test_a_timedelta_index_counts_elapsed_time(freq, times, season):
    result = run_ingest(pd.Series(np.arange(30.0), pd.timedelta_range(0, periods=30, freq=freq)))
    assert (get_times(result)[:2], get_values(result)) == (times, list(range(30)))
    assert (result.panel.calendar.is_dated, result.panel.calendar.season) == (False, season)


def test_elapsed_times_are_dated_from_the_start():
    result = run_ingest(pd.Series([1.0, 2, 3], pd.to_timedelta([0, 6, 12], unit="h")), start="2024-05-01")
    assert get_times(result) == ["2024-05-01", "2024-05-01 06:00", "2024-05-01 12:00"]


def test_a_duration_column_after_a_date_column_is_the_time_of_day():
    frame = pd.DataFrame({"date": DAYS[0], "time": pd.to_timedelta([1, 2, 3], unit="h"), "y": [4.0, 5, 6]})
    assert (
        get_times(run_ingest(frame, time=["date", "time"]))[0]
        == get_times(run_ingest(frame))[0]
        == "2024-01-01 01:00"
    )


@pytest.mark.parametrize("header", ["date,time", "date,"])
def test_clock_times_are_never_inferred_as_the_target(tmp_path, header):
    with pytest.raises(InputError, match="no numeric column"):
        ingest_text(tmp_path, f"{header}\n2024-01-01,05:00:00\n2024-01-01,06:00:00\n", aggregate="sum")
