import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from ingest.helpers import run_ingest

from foreproof.core.errors import InputError
from foreproof.ingest import limits

MONTHS = pd.date_range("2020-01-01", periods=14, freq="MS")


FRAME = pd.DataFrame({"date": MONTHS, "sales": np.arange(14) + 0.5})


def test_too_many_rows_are_rejected(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv.gz", index=False)
    FRAME.to_excel(tmp_path / "a.xlsx", index=False)
    FRAME.to_parquet(tmp_path / "a.parquet")
    for source in (FRAME, *tmp_path.iterdir()):
        assert len(run_ingest(source, max_rows=14).table) == 14
        with pytest.raises(InputError, match=r"dataset\.max_rows"):
            run_ingest(source, max_rows=13)


MEMORY_LIMITED_SCRIPT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from foreproof.ingest.panel import ingest_source
from foreproof.ingest.settings import DatasetSettings
for path in sys.argv[1:]:
    try:
        ingest_source(path, DatasetSettings())
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="requires RLIMIT_DATA as Linux enforces it")
def test_the_default_limits_reject_input_under_a_memory_limit(tmp_path):
    minutes = pd.date_range("2024-01-01", periods=5000, freq="min").strftime("%Y-%m-%d %H:%M").tolist()
    minutes[77] = "9024" + minutes[77][4:]
    pd.DataFrame({"time": minutes, "y": 1.5}).to_csv(tmp_path / "typo.csv", index=False)
    (tmp_path / "long.csv.gz").write_bytes(gzip.compress(b"1\n" * 1_000_000) * 201)
    command = [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, tmp_path / "typo.csv", tmp_path / "long.csv.gz"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "9024-01-01 01:17" in output
    assert "more than 200,000,000 rows" in output


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"7" * 9_000_000, "Line 1 is longer than 4 MB"), (b"1\r" * 50, "more than 9 rows")],
    ids=["one line", "carriage returns"],
)
def test_compressed_text_above_a_limit_is_rejected_while_it_is_scanned(tmp_path, content, message):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(content))
    with pytest.raises(InputError, match=message):
        run_ingest(tmp_path / "a.csv.gz", max_rows=9)


@pytest.mark.parametrize(
    ("name", "limit_name"), [("a.xlsx", "_MAX_WORKBOOK_BYTES"), ("a.parquet", "_MAX_TEXT_BYTES")]
)
def test_a_workbook_or_parquet_file_is_limited_by_its_uncompressed_size(
    tmp_path, monkeypatch, name, limit_name
):
    frame, path = (
        FRAME.assign(note=[f"{index}" + "x" * 30_000 for index in range(len(FRAME))]),
        tmp_path / name,
    )
    (frame.to_excel if name == "a.xlsx" else frame.to_parquet)(path, index=False)
    monkeypatch.setattr(limits, limit_name, 200_000)
    assert path.stat().st_size < 200_000
    with pytest.raises(InputError, match="more than 0 GB"):
        run_ingest(path)
