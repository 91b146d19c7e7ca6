import numpy as np
import pandas as pd
import pytest
from ingest.helpers import (
    build_long_frame,
    get_ids,
    get_messages,
    get_next_times,
    get_times,
    get_values,
    ingest_series,
    ingest_text,
    run_ingest,
)

from foreproof.core.errors import InputError

MONTHS = pd.date_range("2020-01-01", periods=14, freq="MS")


FRAME = pd.DataFrame({"date": MONTHS, "sales": np.arange(14) + 0.5})


def test_invalid_series_get_their_own_notices_and_the_others_are_read(tmp_path):
    cells = {"empty": ["", ""], "good": [1, 2], "huge": [1, "inf"], "words": ["a", "b"]}
    lines = [f"{name},2024-01-0{day},{y}" for name in cells for day, y in enumerate(cells[name], 1)]
    result = ingest_text(tmp_path, "\n".join(["shop,date,y", *lines]), id="shop", target="y")
    assert (get_ids(result), result.panel.series_count, get_values(result)) == (
        ["good", "huge"],
        2,
        [1, 2, 1, None],
    )
    assert {(notice.id, notice.kind) for notice in result.notices if notice.id} == {
        ("empty", "skipped"), ("huge", "not_a_number"), ("words", "not_a_number"), ("words", "skipped"),
    }  # fmt: skip


def test_notices_are_capped_when_thousands_of_series_are_empty():
    frame = pd.DataFrame({"id": np.arange(10_000) // 2, "date": np.tile(MONTHS[:2], 5000), "y": np.nan})
    frame.loc[:1, "y"] = 1.0
    result = run_ingest(frame, id="id")
    assert len(result.notices) < 210
    assert "4,799 more series" in get_messages(result, "skipped")


def test_series_keep_their_own_spans_and_weekdays():
    times = ["2024-01-01", "2024-01-08", "2024-01-22", "2023-05-04", "2023-05-11"]
    result = run_ingest(pd.DataFrame({"shop": list("aaabb"), "date": times, "y": 1.0}), id="shop")
    assert get_times(result) == [*times[:2], "2024-01-15", *times[2:]]
    assert get_next_times(result, 1) == ["2023-05-18"]


def test_years_from_1_to_2999_are_read():
    result = ingest_series([f"{year:04}-01-01" for year in range(1, 3000)])
    assert (result.panel.calendar.freq, get_next_times(result, 1)) == ("YS", ["3000-01-01"])


def test_leading_blanks_are_dropped_and_trailing_ones_keep_their_regressors(tmp_path):
    text = "date,y,promo\n2024-01-01,,no\n2024-01-02,2,no\n2024-01-03,,yes\n"
    table = ingest_text(tmp_path, text, regressors="promo").table
    assert table.select(["y", "promo"]).to_pydict() == {"y": [2, None], "promo": [0, 1]}


def test_exact_duplicates_are_dropped_unless_rows_are_aggregated():
    times = ["2024-01-01", "2024-01-02", "2024-01-02", "2024-01-04"]
    result = ingest_series(times, [1, 2, 2, 4])
    assert get_values(result) == [1, 2, None, 4]
    assert "2024-01-02" in get_messages(result, "repeats")
    assert get_values(ingest_series(times, [1, 2, 2, 4], aggregate="sum")) == [1, 4, 0, 4]
    assert get_values(ingest_series(times, [1, 2, 3, 4], aggregate="sum", absent="missing")) == [
        1,
        5,
        None,
        4,
    ]
    assert get_values(ingest_series(times, [1, 2, 3, 4], aggregate="mean")) == [1, 2.5, None, 4]
    assert get_values(ingest_series(times, [1, 3, 2, 4], aggregate="last")) == [1, 2, None, 4]
    with pytest.raises(InputError, match=r"2024-01-02.*dataset\.aggregate"):
        ingest_series(times, [1, 2, 3, 4])


def test_sums_are_zero_filled_to_the_last_observation():
    frame = pd.DataFrame({"sku": list("abbb"), "date": MONTHS[[0, 1, 2, 3]], "y": [1, 2, 3, None]})
    assert get_values(run_ingest(frame, id="sku", aggregate="sum")) == [1, 0, 0, 2, 3, None]


def test_parts_contain_the_rows_before_they_are_summed():
    frame = pd.DataFrame({"date": MONTHS[:3].repeat(2), "type": list("bababa"), "y": [1, 2, 3, 4, 5, 6]})
    result = run_ingest(frame, parts="type", aggregate="sum", end="2020-02")
    assert get_values(result) == [3, 7]
    assert result.parts.select(["part", "y"]).to_pydict() == {"part": list("aabb"), "y": [2, 4, 1, 3]}


def test_undated_rows_are_numbered_or_dated_from_the_start():
    assert get_times(run_ingest(FRAME[::-1], time="none"))[:2] == ["0", "1"]
    assert get_values(run_ingest(FRAME[::-1], time="none"))[0] == 13.5
    undated_frame = FRAME[["sales"]][:2]
    assert get_times(run_ingest(undated_frame, start="2024-01-31", freq="M")) == ["2024-01-31", "2024-02-29"]
    assert get_times(run_ingest(undated_frame, start="2024-01-06", freq="B")) == ["2024-01-08", "2024-01-09"]


def test_a_range_keeps_whole_periods_and_an_empty_one_is_rejected():
    assert get_values(run_ingest(FRAME, start="2020-11", end=2020)) == [10.5, 11.5]
    with pytest.raises(InputError, match="2020-01-01 to 2021-02-01"):
        run_ingest(FRAME, start="2030-01-01")


@pytest.mark.parametrize(
    ("settings", "expected_ids"),
    [({}, ["old"]), ({"regressors": "price"}, ["new", "old"]), ({"attributes": "group"}, ["new", "old"])],
)
def test_a_series_with_only_future_rows_is_kept_if_it_has_regressors_or_attributes(settings, expected_ids):
    frame = pd.concat(
        [
            build_long_frame(MONTHS[:5], {"old": [1, 2, 3, np.nan, np.nan]}),
            build_long_frame(MONTHS[3:5], {"new": np.nan}),
            build_long_frame(MONTHS[:2], {"ended": np.nan}),
        ]
    )
    result = run_ingest(frame.assign(price=2.5, group="tea"), id="shop", target="y", **settings)
    assert get_ids(result) == result.keys["id"].to_pylist() == expected_ids
    assert get_values(result, "new") == [None, None] * (len(expected_ids) - 1)
