"""Whole runs on large panels: their growth with the series count, and the CPU time outside the workers."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
from documentation import publish_table
from harness import ResourceUsage, generate_values, measure_command

Target = tuple[str, float, float]  # the name, the measured value and its upper bound
MODELS_OVERRIDE = "models=[naive,theta,ets]"
GROWTH_SERIES_COUNT, SERIAL_SERIES_COUNT = 1_000_000, 100_000
_SERIES_LENGTH, _WORKER_COUNT = 60, 2
# Runs the command line, and then writes the CPU seconds of its own process, without its workers'.
_COMMAND_SCRIPT = """
import sys, time
from pathlib import Path
from foreproof.cli import main
seconds_path = Path(sys.argv.pop(1))
try:
    main()
finally:
    seconds_path.write_text(str(time.process_time()))
"""


def write_shuffled_csv(path: Path, series_count: int) -> None:
    y = generate_values(series_count, _SERIES_LENGTH).ravel()
    row_indices = np.random.default_rng(0).permutation(len(y))
    series_indices, steps = np.divmod(row_indices, _SERIES_LENGTH)
    ids = pa.array([f"s{index:07}" for index in range(series_count)]).take(series_indices)
    times = (np.datetime64("2010-01") + np.arange(_SERIES_LENGTH)).astype("datetime64[D]")[steps]
    table = pa.table({"id": ids, "time": times, "y": y[row_indices]})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def measure_run(data_path: Path, *overrides: str) -> tuple[ResourceUsage, float]:
    """Run with an empty window cache. Return the usage of all processes, and the main one's CPU seconds."""
    directory = data_path.with_name("run")
    directory.mkdir()
    arguments = "run", data_path, "--out", directory / "out", f"reuse.path={directory}/cache", *overrides
    usage = measure_command("python", "-c", _COMMAND_SCRIPT, directory / "seconds", *arguments)
    main_seconds = float((directory / "seconds").read_text())
    shutil.rmtree(directory)
    return usage, main_seconds


def benchmark_growth(series_count: int, is_smoke_test: bool) -> list[Target]:
    """Compare `series_count` series with a tenth as many."""
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        data_path = Path(directory, "data.csv")
        for run_series_count in 2, series_count // 10, series_count:
            write_shuffled_csv(data_path, run_series_count)
            usage, _ = measure_run(data_path, MODELS_OVERRIDE)
            milliseconds_per_series = 1000 * usage.cpu_seconds / run_series_count
            rows.append(
                (
                    f"{run_series_count:,}",
                    usage.wall_seconds,
                    usage.cpu_seconds,
                    milliseconds_per_series,
                    usage.peak_megabytes,
                )
            )
    _, small_panel_row, large_panel_row = rows  # the first run compiles the kernels
    columns = ["series", "seconds", "CPU seconds", "CPU ms per series", "peak MB per process"]
    publish_table(
        "growth",
        "python benchmarks/scaling.py growth",
        columns,
        [small_panel_row, large_panel_row],
        is_smoke_test,
    )
    return [
        (f"CPU ms per series at {series_count:,}", large_panel_row[3], 2.5),
        (f"peak MB per process at {series_count:,}", large_panel_row[4], 1500),
        ("CPU time ratio for ten times the series", large_panel_row[2] / small_panel_row[2], 11),
    ]


def measure_dask_run(data_path: Path) -> tuple[float, float, float]:
    """Return the CPU seconds of the client, the scheduler and the workers, on a loopback cluster."""
    from distributed import Client

    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        scheduler_path = Path(directory, "scheduler.json")

        def start_process(role: str, *options: str) -> psutil.Process:
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host=127.0.0.1", *options]
            command += [
                "--no-dashboard",
                "--dashboard-address=127.0.0.1:0",
                f"--scheduler-file={scheduler_path}",
            ]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return psutil.Process(process.pid)

        processes = [start_process("scheduler", "--port=0")]
        worker_options = "--nthreads=1", "--no-nanny", f"--local-directory={directory}"
        processes += [start_process("worker", *worker_options) for _ in range(_WORKER_COUNT)]
        with Client(scheduler_file=str(scheduler_path)) as client:
            client.wait_for_workers(_WORKER_COUNT, timeout=120)
            address = client.scheduler.address
        start_seconds = np.array([sum(process.cpu_times()[:2]) for process in processes])
        usage, _ = measure_run(data_path, "engine=dask", f"scheduler='{address}'")
        seconds = np.array([sum(process.cpu_times()[:2]) for process in processes]) - start_seconds
    return usage.cpu_seconds, float(seconds[0]), float(seconds[1:].sum())


def benchmark_serial_share(series_count: int, is_smoke_test: bool) -> list[Target]:
    """Run the default models. All of the main process's time counts as outside the workers."""
    with tempfile.TemporaryDirectory() as directory:
        data_path = Path(directory, "data.csv")
        write_shuffled_csv(data_path, min(series_count, 100))
        measure_run(data_path)  # compiles the kernels
        write_shuffled_csv(data_path, series_count)
        usage, main_seconds = measure_run(data_path, f"workers={_WORKER_COUNT}")
        seconds_by_engine = {
            "local": (main_seconds, 0.0, usage.cpu_seconds - main_seconds),
            "Dask": measure_dask_run(data_path),
        }
    rows = [
        (engine, f"{series_count:,}", *seconds, 100 * (1 - seconds[-1] / sum(seconds)))
        for engine, seconds in seconds_by_engine.items()
    ]
    columns = [
        "engine",
        "series",
        "main process, CPU s",
        "scheduler, CPU s",
        "workers, CPU s",
        "outside the workers, %",
    ]
    publish_table("serial share", "python benchmarks/scaling.py serial", columns, rows, is_smoke_test)
    return [(f"% of CPU time outside the workers, {row[0]}", row[-1], 5) for row in rows]
