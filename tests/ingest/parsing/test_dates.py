import pandas as pd
import pytest
from ingest.helpers import get_times, get_values, ingest_series, ingest_text

from foreproof.core.errors import InputError


@pytest.mark.parametrize(
    ("strings", "first_time", "freq"),
    [
        ("2020 Q4|2021 Q1", "2020-10-01", "QS"),
        ("Q4 2020|Q1 2021", "2020-10-01", "QS"),
        ("4Q20|1Q21", "2020-10-01", "QS"),
        ("2020.4|2021.1", "2020-10-01", "QS"),
        ("2020-S2|2021-S1", "2020-07-01", "2QS"),
        ("2020-W53|2021-W01", "2020-12-28", "W-MON"),
        ("202053|202101", "2020-12-28", "W-MON"),
        ("Dec-68|Jan-69", "1968-12-01", "MS"),
        ("Dec-99|Jan-00", "1999-12-01", "MS"),
        ("März 2020|April 2020|Mai 2020", "2020-03-01", "MS"),
        ("1958.2027|1958.2877", "1958-03-01", "MS"),
        ("2010-11|2011-12|2012-13", "2010-01-01", "YS"),
        ("1960 [YR1960]|1961 [YR1961]", "1960-01-01", "YS"),
        ("2024年1月31日|2024年2月1日", "2024-01-31", "D"),
        ("Monday, January 1st, 2024|Tuesday, January 2nd, 2024", "2024-01-01", "D"),
        ("31012023|1022023|2022023", "2023-01-31", "D"),
        ("Mon Jan  1 23:00:00 2024|Tue Jan  2 00:00:00 2024", "2024-01-01 23:00", "h"),
        ("45292|45293", "2024-01-01", "D"),
        ("1704067200000|1704070800000", "2024-01-01", "h"),
        ("1/13/2024 11:30 PM|1/14/2024 12:00 AM", "2024-01-13 23:30", "30min"),
        ("2024-01-01/2024-01-07|2024-01-08/2024-01-14", "2024-01-01", "W-MON"),
        ("5|10|15", "5", "row"),
    ],
)
def test_each_date_format_gives_its_calendar(strings, first_time, freq):
    result = ingest_series(strings.split("|"))
    assert (get_times(result)[0], result.panel.calendar.freq, None in get_values(result)) == (
        first_time,
        freq,
        False,
    )


def test_ambiguous_day_and_month_are_rejected_until_dayfirst_is_set():
    strings = [f"01/{month:02}/2021" for month in range(1, 13)]
    with pytest.raises(InputError, match=r"dataset\.dayfirst"):
        ingest_series(strings)
    assert ingest_series(strings, dayfirst=True).panel.calendar.freq == "MS"
    assert ingest_series(strings, dayfirst=False).panel.calendar.freq == "D"


def test_days_with_no_year_are_rejected():
    with pytest.raises(InputError, match="not complete dates"):
        ingest_series(pd.date_range("2023-01-01", periods=90).strftime("%b %d"))


@pytest.mark.parametrize(
    "text",
    [
        "MMWR week,y|202401,1|202402,2",
        "epiweek,y|202401,1|202402,2",
        "MMWR Week,y|2024-W01,1|2024-W02,2",
        "mmwr_week,y|2024-01,1|2024-02,2",
        "Year,MMWR week,y|2024,1,1|2024,2,2",
        "MMWRyear,MMWRweek,y|2024,1,1|2024,2,2",
    ],
)
def test_weeks_named_mmwr_start_on_sunday(tmp_path, text):
    assert get_times(ingest_text(tmp_path, text.replace("|", "\n"))) == ["2023-12-31", "2024-01-07"]
