from datetime import date

import pandas as pd
import pyarrow as pa
import pytest
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof import InputError
from foreproof.prediction.profile import iter_day_forecasts
from foreproof.prediction.queries import iter_date_forecasts
from foreproof.storage.notice_table import NoticeWriter


def predict_date(result, day):
    notices = NoticeWriter("predict", lambda table: None)
    return pa.concat_tables(iter_date_forecasts(result._config, result._workspace, day, notices)).to_pandas()


def run_two_series(freq, length, start="2020-01-01", horizon=40):
    return run_pipeline(
        build_frame(
            {"a": generate_seasonal_series(length, 1, 7), "b": generate_seasonal_series(length - 1, 2, 7)},
            freq,
            start,
        ),
        horizon=horizon,
    )


@pytest.mark.parametrize(
    ("freq", "day", "times"),
    [
        ("D", date(2020, 3, 10), ["2020-03-10"]),
        ("B", date(2020, 4, 6), ["2020-04-06"]),
        ("MS", date(2025, 6, 20), ["2025-06-01"]),
        ("ME", date(2025, 6, 20), ["2025-06-30"]),
        ("W-MON", date(2021, 3, 8), ["2021-03-08"]),
        ("8h", date(2020, 1, 25), ["2020-01-25 00:00", "2020-01-25 08:00", "2020-01-25 16:00"]),
    ],
)
def test_a_date_gives_the_forecast_rows_of_that_date(freq, day, times):
    result = run_two_series(freq, 60)
    expected = result.forecast[result.forecast["time"].isin(pd.to_datetime(times))].reset_index(drop=True)
    assert len(expected) == 2 * len(times)
    pd.testing.assert_frame_equal(predict_date(result, day), expected)


def test_a_day_and_weekday_give_the_next_date_that_matches_both():
    result = run_two_series("D", 60)
    assert (
        list(
            pa.concat_tables(iter_day_forecasts(result._config, result._workspace, 100, "mon")).to_pandas()[
                "time"
            ]
        )
        == [pd.Timestamp("2023-04-10")] * 2
    )


def test_a_date_inside_the_data_is_rejected():
    result = run_two_series("D", 60)
    with pytest.raises(InputError, match="Forecasts begin on 2020-02-29"):
        predict_date(result, date(2020, 2, 1))
