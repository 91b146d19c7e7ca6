"""The case files, and real downloads if FOREPROOF_FILES names their directory."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ingest.helpers import get_messages, get_next_times, run_ingest

from foreproof.core.errors import InputError

CASE_DIRECTORY = Path(__file__).parents[1] / "cases"


FILE_INDEX_PATH = Path(os.environ.get("FOREPROOF_FILES", "/nonexistent")) / "files.json"


def load_entries(index_path):
    entries = json.loads(index_path.read_text(encoding="utf-8")) if index_path.exists() else []
    return [pytest.param(entry, id=entry["file"]) for entry in entries]


@pytest.mark.parametrize("case", load_entries(CASE_DIRECTORY / "cases.json"))
def test_each_case_gives_its_calendar_and_next_dates_by_default(case):
    truth = case["truth"]
    if "must_mention" in truth:
        with pytest.raises(InputError, match=truth["must_mention"]):
            run_ingest(CASE_DIRECTORY / case["file"])
        return
    result = run_ingest(CASE_DIRECTORY / case["file"])
    assert (result.panel.target, result.panel.calendar.freq) == (case["target"], truth["freq"])
    assert result.panel.calendar.timezone == truth.get("tz")
    source_values = pd.read_csv(CASE_DIRECTORY / case["file"])[case["target"]]
    assert len(result.table["y"].drop_null()) == source_values.count()
    expected = [pd.Timestamp(time).tz_localize(None) for time in truth.get("next", [])]
    assert list(map(pd.Timestamp, get_next_times(result, len(expected)))) == expected


@pytest.mark.skipif(
    not FILE_INDEX_PATH.exists(), reason="set FOREPROOF_FILES to the directory with files.json"
)
@pytest.mark.parametrize("passes_column_names", [True, False])
@pytest.mark.parametrize("entry", load_entries(FILE_INDEX_PATH))
def test_each_download_gives_its_count_sum_and_endpoints(entry, passes_column_names):
    truth = entry["truth"]
    settings = {key: entry[key] for key in (["time", "target", "id"] if passes_column_names else ["target"])}
    settings = {key: value for key, value in settings.items() if not str(value).startswith("<")}
    result = run_ingest(FILE_INDEX_PATH.parent / entry["file"], missing=truth.get("sentinel"), **settings)
    rows = result.table.to_pandas().dropna()
    if "all_series" in truth:
        assert (len(rows), rows.y.sum()) == (truth["all_series"]["n_non_null"], truth["all_series"]["sum"])
        rows = rows[rows.id.isin(truth["stats_are_for"].values())]
    if "n_censored" in truth:
        assert "0.5" in get_messages(result, "bound")
        rows = rows[rows.y != 0.5]
    if truth["duplicate_timestamps"]:  # the truth counts both of the rows that are averaged
        message = get_messages(result, "daylight_saving")
        rows = pd.concat([rows, rows[[f"repeats {time:%Y-%m-%d %H:%M}" in message for time in rows.time]]])
        rows = rows.sort_values("time")
    assert (len(rows), result.panel.calendar.freq) == (truth["n_non_null"], truth["freq"])
    actual = [rows.y.sum(), rows.y.iloc[0], rows.y.iloc[-1]]
    np.testing.assert_allclose(actual, [truth["sum"], truth["first_value"], truth["last_value"]], rtol=1e-9)
    endpoint_times = [time.isoformat() for time in rows.time.iloc[[0, -1]]]
    assert endpoint_times == [truth["first_timestamp"], truth["last_timestamp"]]
