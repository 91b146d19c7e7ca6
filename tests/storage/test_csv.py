import pandas as pd
import pyarrow as pa
import pytest

from foreproof.storage.csv import open_csv_writer


@pytest.mark.parametrize(
    ("freq", "timezone", "expected"),
    [
        ("D", None, ["2024-03-31", "2024-04-01"]),
        ("D", "Europe/Rome", ["2024-03-31", "2024-04-01"]),
        ("h", None, ["2024-03-31 00:00:00", "2024-03-31 01:00:00"]),
        ("2h", "Europe/Rome", ["2024-03-31 00:00:00+0100", "2024-03-31 03:00:00+0200"]),
    ],
)
def test_times_are_written_in_local_time_and_midnights_as_dates(tmp_path, freq, timezone, expected):
    times = pd.date_range("2024-03-31", periods=2, freq=freq, tz=timezone, unit="us")
    with open_csv_writer(tmp_path / "out.csv") as write_rows:
        write_rows(pa.table({"id": ["=1+1", "a"], "time": times}))
    assert pd.read_csv(tmp_path / "out.csv").to_dict("list") == {"id": ["'=1+1", "a"], "time": expected}


@pytest.mark.parametrize(
    ("text", "is_escaped"),
    [
        ("-5", False),
        ("+3.5", False),
        ("-1e3", False),
        ("-5+A1", True),
        ("-", True),
        ("@a", True),
        ("\t1", True),
    ],
)
def test_formulas_are_escaped_in_cells_and_headers_but_plain_numbers_are_not(tmp_path, text, is_escaped):
    with open_csv_writer(tmp_path / "out.csv") as write_rows:
        write_rows(pa.table({text: [text]}))
    expected = "'" * is_escaped + text
    assert pd.read_csv(tmp_path / "out.csv", dtype=str).to_dict("list") == {expected: [expected]}


def test_a_batch_of_midnights_keeps_its_times_in_subdaily_data(tmp_path):
    expected = ["2024-03-31 00:00:00", "2024-03-31 13:00:00"]
    with open_csv_writer(tmp_path / "out.csv", is_subdaily=True) as write_rows:
        for time in expected:
            write_rows(pa.table({"time": pd.to_datetime([time]).as_unit("us")}))
    assert pd.read_csv(tmp_path / "out.csv")["time"].tolist() == expected
