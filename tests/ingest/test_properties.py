"""Round trips of random calendars and number formats, and fuzzing with corrupt bytes."""

import contextlib
import random

import pandas as pd
import pytest
from ingest.helpers import get_values, ingest_text, run_ingest

from foreproof.core.columns import convert_to_integers
from foreproof.core.errors import InputError

DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%Y", "%B %d, %Y", "%Y%m%d"]


DATETIME_FORMATS = [
    day + clock_time for day in DATE_FORMATS[:7] for clock_time in (" %H:%M", " %H:%M:%S", " %I:%M %p")
]


FORMATS_BY_FREQUENCY = {
    **dict.fromkeys(["5min", "30min", "h", "6h"], DATETIME_FORMATS),
    **dict.fromkeys(["D", "B", "W-WED", "W-SUN", "2W-FRI", "4W-SAT", "ME", "BME", "BMS", "QE"], DATE_FORMATS),
    "W-MON": [*DATE_FORMATS, "%G-W%V"],
    "MS": [*DATE_FORMATS, "%Y-%m", "%YM%m", "%b %Y", "%m/%Y", "%Y%m"],
    "QS": DATE_FORMATS,
    "YS": ["%Y", *DATE_FORMATS],
}


def format_number(number, separators, template):
    text = f"{abs(number):,.2f}".translate({ord(","): separators[0], ord("."): separators[1]})
    return template.format("-" * (number < 0) + text)


@pytest.mark.parametrize("seed", [*range(90), 162, 189, 567])
def test_a_random_file_round_trips_its_times_and_values(tmp_path, seed):
    rng = random.Random(seed)
    freq = list(FORMATS_BY_FREQUENCY)[seed % len(FORMATS_BY_FREQUENCY)]
    start_time = pd.Timestamp(rng.randint(1950, 2020), rng.randint(1, 12), rng.randint(13, 28))
    *times, next_time = pd.date_range(start_time, periods=rng.randint(30, 60), freq=freq)
    numbers = [round(rng.uniform(-1, 3) * 10 ** rng.randint(0, 7), 2) for _ in times]
    absent_indices = rng.sample(range(1, len(times) - 1), 3)
    date_format, delimiter = rng.choice(FORMATS_BY_FREQUENCY[freq]), rng.choice(",;\t|")
    separators = rng.choice([("", "."), (",", "."), (".", ","), ("", ","), ("\xa0", ","), ("'", ".")])
    template = rng.choice(["{}", "${}", "{} €", "{}%"])
    lines = [
        f'"{time:{date_format}}"{delimiter}"{format_number(number, separators, template)}"'
        for index, (time, number) in enumerate(zip(times, numbers, strict=True))
        if index not in absent_indices
    ]
    rng.shuffle(lines)
    result = ingest_text(
        tmp_path, "\n".join([*rng.choice([[], ["Report", ""]]), f"Date{delimiter}Sum", *lines])
    )
    assert result.table["time"].to_pylist() == times
    assert get_values(result) == [None if index in absent_indices else y for index, y in enumerate(numbers)]
    next_times = result.panel.calendar.get_following_times(
        int(convert_to_integers(result.table["time"])[-1]), 1
    )
    assert pd.Timestamp(next_times[0], unit="us") == next_time


BYTE_FRAGMENTS = [
    *(b",", b";", b"\n", b"\r", b'"', b"\t", b"\0", b"\xff", b"-", b".", b" ", b"9" * 20, b"1e999", b"0000"),
    *(
        b"date",
        b"year",
        b"Jan",
        b"Q1",
        b"2024",
        b"2024-01-01",
        b"13/01/24",
        b"12:30",
        b"+25:00",
        b"Z",
        b"Total",
    ),
]


VALID_TABLES = [
    b"date,y\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n2024-01-05,4\n",
    b"id;year;month;y\na;2020;1;1,5\na;2020;2;2\nb;2020;1;3\nb;2020;2;4\n",
    b"name,2020,2021,2022\na,1,2,3\nb,4,,6\n",
    b"t,y\n2024-03-31T01:00+01:00,1\n2024-03-31T03:00+02:00,2\n2024-03-31T04:00+02:00,2\n",
    b"Year,Jan,Feb,Mar\n2020,1,2,3\n2021,4,5,6\n",
    b"y\n1\n2\n",
]


def generate_corrupt_bytes(rng):
    if rng.random() < 0.1:
        return rng.randbytes(rng.randint(0, 200))
    content = rng.choice(VALID_TABLES)
    for _ in range(rng.randint(1, 5)):
        index = rng.randint(0, len(content))
        content = (
            content[:index]
            + rng.choice([b"", *BYTE_FRAGMENTS])
            + content[index + rng.choice([0, 0, 1, 4, 12]) :]
        )
    return content


def test_arbitrary_bytes_give_an_ordered_table_or_an_input_error(tmp_path):
    rng, tables = random.Random(0), []
    for suffix in [".csv"] * 300 + [".xlsx", ".xls", ".parquet", ".gz", ".zip", ".xz", ".zst"] * 3:
        path = tmp_path / f"data{suffix}"
        path.write_bytes(generate_corrupt_bytes(rng))
        with contextlib.suppress(InputError):
            tables.append(run_ingest(path).table)
    assert len(tables) > 50
    assert all(table.equals(table.sort_by([("id", "ascending"), ("time", "ascending")])) for table in tables)
