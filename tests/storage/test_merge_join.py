import pyarrow as pa

from foreproof.storage.merge_join import SeriesCursor
from foreproof.storage.parquet import open_batch_writer


def test_rows_are_joined_by_id_across_row_groups_and_absent_series(tmp_path):
    schema = pa.schema({"id": pa.string()})
    with open_batch_writer(tmp_path / "table.parquet", schema) as write_batch:
        for ids in ("", "zz", "bba", "", "q"):
            write_batch(pa.table({"id": list(ids)}, schema))
    cursor = SeriesCursor(tmp_path / "table.parquet")
    rows = ["".join(cursor.take_rows(list(ids))["id"].to_pylist()) for ids in ("x", "zb", "y", "awq", "v")]
    assert rows == ["", "zzbb", "", "aq", ""]
