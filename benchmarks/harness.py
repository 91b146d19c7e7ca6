"""Run foreproof and its peers on the same table, and measure them."""

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

import foreproof

BIN_DIRECTORY = Path(sys.executable).parent
REPOSITORY_ROOT = Path(__file__).parents[1]
SINGLE_THREAD_VARIABLES = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
GIT_IDENTITY_VARIABLES = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "benchmark"), ("EMAIL", "benchmark@example.invalid"))
}

# A child process inherits its parent's peak memory, so a small intermediate process starts the command.
_MEASURE_SCRIPT = """
import resource, subprocess, sys, time
start_time = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak_megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime, peak_megabytes)
"""


@dataclass(frozen=True)
class ResourceUsage:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest process


def run_foreproof(table: pd.DataFrame, *overrides: str, horizon: int | None = None) -> foreproof.Result:
    """Run without the report and the window cache."""
    with contextlib.redirect_stderr(io.StringIO()):
        all_overrides = ("report=none", "reuse.enabled=false", *overrides)
        return foreproof.run(table, *all_overrides, time="time", target="y", id="id", horizon=horizon)


def run_peer_job(job_name: str, table: pd.DataFrame, **arguments: Any) -> tuple[pd.DataFrame, float]:
    """Return the result of the function `job_name` in peer.py, and its CPU seconds on one core."""
    data = pd.DataFrame({"unique_id": table["id"], "ds": table.groupby("id").cumcount(), "y": table["y"]})
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        data.to_parquet(directory / "data.parquet", index=False)
        (directory / "job.json").write_text(json.dumps({"job": job_name, **arguments}))
        seconds = run_peer_script("peer.py", directory)
        return pd.read_parquet(directory / "result.parquet"), seconds


def run_peer_script(script_name: str, directory: Path) -> float:
    """Run a uv script on the job in `directory`, and return the CPU seconds that it wrote there."""
    command = [
        BIN_DIRECTORY / "uv",
        "run",
        "--quiet",
        "--script",
        Path(__file__).with_name(script_name),
        directory,
    ]
    subprocess.run(command, check=True, env=os.environ | SINGLE_THREAD_VARIABLES)
    return float((directory / "seconds").read_text())


def rename_peer_columns(result: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return the forecast of statsforecast's `model` under foreproof's column names."""
    bounds = {f"{model}-{side}-{level}": f"{side}_{level}" for side in ("lo", "hi") for level in (80, 95)}
    return result.rename(columns={"unique_id": "id", model: "point", **bounds})


def measure_call[T](function: Callable[..., T], *arguments: Any, **keywords: Any) -> tuple[T, float]:
    """Return the result of `function`, and the CPU seconds that this process spent on it."""
    start_time = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start_time


def measure_command(
    program: str, *arguments: Any, cwd: Path | None = None, **variables: str
) -> ResourceUsage:
    """Run `program` from this Python environment, with the additional environment `variables`."""
    command = [sys.executable, "-c", _MEASURE_SCRIPT, str(BIN_DIRECTORY / program), *map(str, arguments)]
    environment = os.environ | {"PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}"} | variables
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(process.stderr)
    return ResourceUsage(*map(float, process.stdout.split()))


def find_study_file(study: str) -> Path | None:
    name = Path(yaml.safe_load((REPOSITORY_ROOT / f"conf/dataset/{study}.yaml").read_text())["path"]).name
    path = Path(os.environ.get("FOREPROOF_STUDIES", REPOSITORY_ROOT / "data/raw")) / name
    if path.exists():
        return path
    print(f"Skipping {study}: run `foreproof fetch {study}`, or set FOREPROOF_STUDIES.")
    return None


def generate_values(series_count: int, length: int, period: float = 12) -> np.ndarray:
    """Return seeded series whose logarithm is a random walk plus a sinusoid and noise."""
    rng, steps = np.random.default_rng(0), np.arange(length)
    seasonal_component = np.sin(2 * np.pi * steps / period + rng.uniform(0, 7, (series_count, 1)))
    random_walk = rng.normal(0, 0.15 / np.sqrt(length), (series_count, length)).cumsum(axis=1)
    log_y = (
        rng.normal(5, 1, (series_count, 1))
        + rng.uniform(0, 0.3, (series_count, 1)) * seasonal_component
        + random_walk
    )
    return np.exp(log_y + rng.normal(0, 0.05, log_y.shape)).round(2)


def generate_panel(series_count: int, length: int, freq: str = "MS", period: float = 12) -> pd.DataFrame:
    y = generate_values(series_count, length, period)
    ids = np.repeat([f"s{index:06}" for index in range(series_count)], length)
    times = np.tile(pd.date_range("2010-01-01", periods=length, freq=freq), series_count)
    return pd.DataFrame({"id": ids, "time": times, "y": y.ravel()})
