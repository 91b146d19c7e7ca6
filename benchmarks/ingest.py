"""Measure ingest's CPU time on clean CSV files, relative to pyarrow's read and sort."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from documentation import create_parser, publish_table
from harness import measure_call

from foreproof.ingest.panel import ingest_source
from foreproof.ingest.settings import DatasetSettings

REPEAT_COUNT = 2  # the minimum time is reported
# name: rows in each series (None for a single series), the time unit, and whether the rows are shuffled
FILE_SHAPES = {
    "daily panel": (1000, "D", False),
    "daily panel, shuffled": (1000, "D", True),
    "monthly panel": (100, "M", False),
    "one series of minutes": (None, "m", False),
}


def write_csv(path: Path, row_count: int, series_length: int | None, unit: str, is_shuffled: bool) -> None:
    rng = np.random.default_rng(0)
    row_indices = rng.permutation(row_count) if is_shuffled else np.arange(row_count)
    series_indices, steps = np.divmod(row_indices, series_length or row_count)
    times = (np.datetime64("2000-01", unit) + steps).astype(
        "datetime64[s]" if unit == "m" else "datetime64[D]"
    )
    ids = pa.array([f"item_{index:06}" for index in range(series_indices.max() + 1)]).take(series_indices)
    table = pa.table({"id": ids, "time": times, "y": rng.normal(100, 10, row_count).round(2)})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def read_and_sort(path: Path) -> pa.Table:
    return pyarrow.csv.read_csv(path).sort_by([("id", "ascending"), ("time", "ascending")])


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    options = parser.parse_args()
    row_count = 10_000 if options.smoke else options.rows
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "clean.csv"
        for name, shape in FILE_SHAPES.items():
            write_csv(path, row_count, *shape)
            peer_seconds = min(measure_call(read_and_sort, path)[1] for _ in range(REPEAT_COUNT))
            ingest_seconds = min(
                measure_call(ingest_source, path, DatasetSettings())[1] for _ in range(REPEAT_COUNT)
            )
            rows.append((name, f"{row_count:,}", peer_seconds, ingest_seconds, ingest_seconds / peer_seconds))
    columns = ["file", "rows", "pyarrow, CPU s", "foreproof, CPU s", "ratio"]
    publish_table("ingest", "make bench-ingest", columns, rows, options.smoke)


if __name__ == "__main__":
    main()
