"""With the size limits lowered, a source is processed out of core and must give the in-memory result."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from ingest.helpers import get_messages, ingest_text, run_ingest
from synthetic_data import generate_vintages

from foreproof.config.compose import compose_packaged_settings
from foreproof.config.schema import validate_settings
from foreproof.core.errors import InputError
from foreproof.ingest import limits
from foreproof.ingest.readers import delimited_text
from foreproof.pipeline import ingest as ingest_stage
from foreproof.storage.workspace import Workspace


@contextmanager
def lower_size_limits(partition_row_count=400):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(limits, "MAX_IN_MEMORY_ROWS", 0)
        monkeypatch.setattr(limits, "PARTITION_ROWS", partition_row_count)
        monkeypatch.setattr(delimited_text, "BLOCK_BYTES", 4096)
        yield


def generate_sales(shop_count=12, freq="D", length=100):
    """Return shuffled rows of series with ragged ends, absent rows and blank cells."""
    rng, times = np.random.default_rng(0), pd.date_range("2024-01-10", periods=length, freq=freq)
    frame = pd.DataFrame(
        {
            "shop": np.repeat([f"s{index:03}" for index in range(shop_count)], length),
            "date": np.tile(times, shop_count),
        }
    )
    frame["y"] = np.where(rng.random(len(frame)) < 0.03, np.nan, rng.integers(1, 900, len(frame)) / 4)
    is_early_shop, is_late_shop = frame["shop"] < "s005", frame["shop"] == "s007"
    frame = frame[
        ~(is_early_shop & (frame["date"] > times[-length // 4]))
        & ~(is_late_shop & (frame["date"] < times[length // 3]))
    ]
    return frame.sample(frac=0.97, random_state=0)


SALES = generate_sales()
ROW_NUMBERS = np.arange(len(SALES))
SOURCES = {
    "inferred columns": (SALES, {}),
    "zeros": (SALES, {"absent": "zero"}),
    "monthly sums": (SALES, {"id": "shop", "freq": "MS", "aggregate": "sum"}),
    "parts and totals": (
        pd.concat(
            SALES.assign(part=part, y=SALES["y"] * factor)
            for part, factor in (("a", 1), ("b", 2), ("Total", 3))
        ),
        {"id": "shop", "parts": "part"},
    ),
    "date range": (SALES, {"start": "2024-04-05"}),
    "two ids": (SALES.assign(shop=SALES["shop"].str[-1].astype(int), region="r" + SALES["shop"].str[-2]), {}),
    "attributes": (SALES.assign(group=SALES["shop"].str[-1]), {"attributes": "group"}),
    "id variants": (
        SALES.assign(shop=SALES["shop"].mask(ROW_NUMBERS % 9 == 0, SALES["shop"].str.upper())),
        {"id": "shop"},
    ),
    "total series": (
        pd.concat([SALES, SALES.groupby("date", as_index=False)["y"].sum().assign(shop="US")]),
        {},
    ),
    "categories": (
        SALES.assign(
            promo=np.where(SALES["shop"] > "s009", np.array(["tv", "flyer"])[ROW_NUMBERS % 2], "none")
        ),
        {"regressors": "promo"},
    ),
    "day first": (
        SALES[(SALES["shop"] > "s005") | (SALES["date"].dt.day < 13)].pipe(
            lambda rows: rows.assign(date=rows["date"].dt.strftime("%d/%m/%Y"))
        ),
        {},
    ),
    "date components": (
        SALES.assign(year=2024, month=SALES["date"].dt.month, day=SALES["date"].dt.day).drop(columns="date"),
        {},
    ),
    "integer times": (SALES.assign(date=SALES["date"].dt.day_of_year), {"time": "date"}),
    "business days": (generate_sales(freq="B"), {"country": "US"}),
    "time zone": (generate_sales(freq="h"), {"timezone": "Europe/Rome"}),
    "vintages": (
        generate_vintages(length=20).pipe(lambda rows: pd.concat([rows, rows.assign(id=rows["id"] + "2")])),
        {"as_of": "as_of"},
    ),
}


def assert_same_result(actual, expected):
    assert actual.panel == expected.panel
    for name in ("table", "keys", "parts", "vintages"):
        assert getattr(actual, name).equals(getattr(expected, name)), name
    assert {(notice.kind, notice.id) for notice in actual.notices} == {
        (notice.kind, notice.id) for notice in expected.notices
    }


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("name", SOURCES)
def test_partitions_give_the_in_memory_result(tmp_path, name, suffix):
    (frame, settings), path = SOURCES[name], tmp_path / f"data.{suffix}"
    getattr(frame, f"to_{suffix}")(path, index=False)
    with lower_size_limits():
        result = run_ingest(path, **settings)
    assert len(list(result.tables)) > 1
    assert_same_result(result, run_ingest(path, **settings))


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (SALES.query("shop == 's001'"), {}),
        (SALES.assign(other=1.5), {"target": ["y", "other"]}),
        (SALES.pivot(index="shop", columns="date", values="y").reset_index(), {}),
    ],
    ids=["one series", "several targets", "wide"],
)
def test_a_layout_that_cannot_be_partitioned_is_read_in_memory(tmp_path, frame, settings):
    frame.to_csv(tmp_path / "data.csv", index=False)
    with lower_size_limits():
        result = run_ingest(tmp_path / "data.csv", **settings)
    assert_same_result(result, run_ingest(tmp_path / "data.csv", **settings))


def test_titles_short_rows_and_footers_keep_their_row_numbers(tmp_path):
    lines = ["Sales", "", *SALES.assign(note="x").to_csv(index=False).splitlines(), "Source: tills"]
    lines[5::7] = [line.removesuffix(",x") for line in lines[5::7]]
    lines[899] = "s011,2024-05-01,pending,x"
    with lower_size_limits():
        result = ingest_text(tmp_path, "\n".join(lines))
    assert_same_result(result, run_ingest(tmp_path / "data.csv"))
    assert "row 900 ('pending')" in get_messages(result, "not_a_number")


@pytest.mark.parametrize(
    ("line", "settings", "message"),
    [
        ("s011,2024-02-30,1", {}, "'2024-02-30' in row 900"),
        ("s011,2024-05-01,1,200", {}, "Row 900 has more fields"),
        ("s011,2024-04-01,0\ns011,2024-04-01,1", {}, "several values for 2024-04-01 of 's011'"),
        ("", {"start": "2030"}, "select no row"),
        ("", {"max_absent": 20}, "above the limit of 20"),
        (
            "\n".join(
                f"weekly,{date:%Y-%m-%d},1" for date in pd.date_range("2024-01-10", periods=12, freq="W")
            ),
            {},
            "'weekly' is weekly",
        ),
    ],
    ids=["date", "fields", "conflict", "range", "gaps", "frequency"],
)
def test_an_invalid_row_outside_the_sample_is_rejected(tmp_path, line, settings, message):
    lines = SALES.to_csv(index=False).splitlines()
    lines.insert(899, line)
    with lower_size_limits(), pytest.raises(InputError, match=message):
        ingest_text(tmp_path, "\n".join(lines), **settings)


def test_any_row_order_and_partition_size_give_the_same_files(tmp_path):
    frame = generate_sales(shop_count=230, freq="MS", length=12).assign(group="x")
    config = validate_settings(compose_packaged_settings(["dataset.attributes=[group]"], {}))

    def ingest_and_read_files(rows, name):
        rows.to_csv(tmp_path / "data.csv.gz", index=False)
        ingest_stage.run(config, Workspace(tmp_path / name), tmp_path / "data.csv.gz")
        return {
            path.name: path.read_bytes()
            for path in (tmp_path / name).rglob("*.parquet")
            if path.stem != "notices"
        }

    expected = ingest_and_read_files(frame.sort_values(["shop", "date"]), "in memory")
    assert len(expected) == 4
    for partition_row_count, rows in ((300, frame), (1000, frame.sort_values("date"))):
        with lower_size_limits(partition_row_count):
            assert ingest_and_read_files(rows, str(partition_row_count)) == expected
