"""Print the median CPU seconds of a workload. It uses only `foreproof.run`, so it works with any release."""

import contextlib
import io
import json
import sys
import time
from statistics import median

import pandas as pd

import foreproof


def measure_run(table: pd.DataFrame, horizon: int, overrides: list[str]) -> float:
    all_overrides = ("report=none", "reuse.enabled=false", "workers=1", *overrides)
    start_time = time.process_time()
    with contextlib.redirect_stderr(io.StringIO()):
        result = foreproof.run(table, *all_overrides, time="time", target="y", id="id", horizon=horizon)
    assert len(result.forecast)
    return time.process_time() - start_time


def main() -> None:
    directory, horizons, overrides, repeat_count = json.loads(sys.argv[1])
    jobs = [
        (pd.read_parquet(f"{directory}/{index}.parquet"), horizon) for index, horizon in enumerate(horizons)
    ]
    for table, horizon in jobs:  # a warm-up, which loads the libraries and the kernels
        measure_run(table[table["id"].isin(table["id"].unique()[:10])], horizon, overrides)
    print(median(sum(measure_run(*job, overrides) for job in jobs) for _ in range(repeat_count)))


if __name__ == "__main__":
    main()
