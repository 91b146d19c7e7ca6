import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ingest.helpers import build_long_frame, get_ids, get_values, ingest_text, run_ingest

from foreproof.core.errors import InputError

MONTHS = pd.date_range("2020-01-01", periods=14, freq="MS")


FRAME = pd.DataFrame({"date": MONTHS, "sales": np.arange(14) + 0.5})


@pytest.mark.parametrize(
    "times",
    [MONTHS, MONTHS.as_unit("s"), MONTHS.as_unit("ns"), MONTHS.to_period("M"), MONTHS.date,
     MONTHS.astype(object), MONTHS.strftime("%b %Y"), pd.Categorical(MONTHS),
     MONTHS.year * 100 + MONTHS.month],
)  # fmt: skip
def test_a_frame_and_its_parquet_give_the_table_of_the_csv(tmp_path, times):
    expected = ingest_text(tmp_path, FRAME.to_csv(index=False)).table
    frame = FRAME.assign(date=times)
    frame.set_index("date").to_parquet(tmp_path / "data.parquet")
    for source in (
        frame,
        frame.set_index("date"),
        frame.set_index("date")["sales"],
        tmp_path / "data.parquet",
    ):
        assert run_ingest(source).table.equals(expected)


PANEL = build_long_frame(MONTHS, {"007": np.arange(14.0), "a b": np.arange(14.0) ** 2})


@pytest.mark.parametrize("partition_columns", [["shop"], ["year"], ["year", "shop"]])
def test_a_partitioned_parquet_directory_gives_the_table_of_its_frame(tmp_path, partition_columns):
    PANEL.assign(year=PANEL["date"].dt.year).to_parquet(tmp_path / "data", partition_cols=partition_columns)
    (tmp_path / "data" / "_SUCCESS").touch()
    assert run_ingest(tmp_path / "data").table.equals(run_ingest(PANEL).table)


def test_parquet_files_with_integer_and_float_targets_are_combined(tmp_path):
    pq.write_table(pa.table({"date": MONTHS[:2], "y": [1, 2]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"date": MONTHS[2:4], "y": [3.5, 4]}), tmp_path / "b.parquet")
    assert get_values(run_ingest(tmp_path)) == [1, 2, 3.5, 4]


def test_a_directory_without_parquet_files_is_rejected(tmp_path):
    with pytest.raises(InputError, match="no Parquet file"):
        run_ingest(tmp_path)
    FRAME.to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="only Parquet files"):
        run_ingest(tmp_path)


@pytest.mark.parametrize(
    "convert_frame",
    [
        pa.Table.from_pandas,
        lambda frame: pa.Table.from_pandas(frame.set_index("date")),
        lambda frame: pa.Table.from_pandas(frame).to_reader(5),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"shop": pl.Categorical, "date": pl.Date, "y": pl.Int32}),
    ],
    ids=["table", "indexed table", "stream", "polars", "polars types"],
)
def test_arrow_and_polars_tables_give_the_table_of_the_frame(convert_frame):
    assert run_ingest(convert_frame(PANEL)).table.equals(run_ingest(PANEL).table)


def test_a_polars_series_is_one_undated_series():
    result = run_ingest(pl.Series("load", [1.5, 2, 3]))
    assert (get_ids(result), get_values(result)) == (["load"], [1.5, 2, 3])


@pytest.mark.parametrize(
    ("source", "message"), [([1, 2], "not a list"), (pl.LazyFrame({"y": [1]}), "collect")]
)
def test_an_unsupported_object_is_rejected(source, message):
    with pytest.raises(InputError, match=message):
        run_ingest(source)
