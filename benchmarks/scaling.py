"""Time and memory by input size, the window cache's speedup, and the serial share: `make bench-scaling`."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from documentation import create_parser, print_targets, publish_table
from harness import REPOSITORY_ROOT, ResourceUsage, generate_panel, measure_call, measure_command
from large_panels import (
    GROWTH_SERIES_COUNT,
    MODELS_OVERRIDE,
    SERIAL_SERIES_COUNT,
    Target,
    benchmark_growth,
    benchmark_serial_share,
)

from foreproof.config.compose import compose_settings
from foreproof.config.schema import validate_settings
from foreproof.core.terminal import configure_garbage_collector
from foreproof.pipeline.runner import run_stage
from foreproof.storage.workspace import Workspace

RUNS_COMMAND = "python benchmarks/scaling.py runs"
SECTIONS = "runs", "cache", "serial", "growth"
# The arguments of `generate_panel`: two panels of monthly series, then two hourly series.
SHAPES = [(10_000, 60), (100_000, 60), (1, 10_000, "h", 24), (1, 100_000, "h", 24)]
SMOKE_SHAPES = [(2, 60), (20, 60), (1, 200, "h", 24), (1, 2000, "h", 24)]
REPORT_SCRIPT = """
import sys, yaml
from pathlib import Path
from foreproof.config.schema import validate_settings
from foreproof.pipeline.runner import run_stage
from foreproof.storage.workspace import Workspace
workspace = Workspace(Path(sys.argv[1]))
run_stage("report", validate_settings(yaml.safe_load(workspace.params.read_text())), workspace)
"""


def measure_run(directory: Path, *shape: Any) -> ResourceUsage:
    """Run on a new panel with an empty window cache, and write the results to `directory`/out."""
    directory.mkdir()
    generate_panel(*shape).to_csv(directory / "data.csv", index=False)
    overrides = (MODELS_OVERRIDE, f"reuse.path={directory}/cache")
    return measure_command("foreproof", "run", directory / "data.csv", "--out", directory / "out", *overrides)


def benchmark_runs(root: Path, is_smoke_test: bool) -> list[Target]:
    shapes = SMOKE_SHAPES if is_smoke_test else SHAPES
    measure_run(root / "warm_up", 2, 60)  # compiles the kernels
    usages, run_rows, report_rows, comparison_rows = [], [], [], []
    for index, shape in enumerate(shapes):
        name = f"{shape[0]:,} × {shape[1]:,}, {'monthly' if shape[0] > 1 else 'hourly'}"
        usages.append(measure_run(root / str(index), *shape))
        run_rows.append((name, usages[-1].wall_seconds, usages[-1].peak_megabytes))
        output_directory = root / str(index) / "out"
        usage = measure_command("python", "-c", REPORT_SCRIPT, output_directory)
        page_megabytes = next(output_directory.rglob("*.html")).stat().st_size / 2**20
        report_rows.append((name, usage.cpu_seconds, usage.peak_megabytes, page_megabytes))
        if shape == shapes[1]:
            copy_directory = shutil.copytree(output_directory, root / "copy")
            for subcommand, *arguments in (
                ("show", output_directory),
                ("compare", copy_directory, output_directory),
            ):
                usage = measure_command("foreproof", subcommand, *arguments)
                comparison_rows.append(
                    (f"`foreproof {subcommand}`, {name}", usage.cpu_seconds, usage.peak_megabytes)
                )
    publish_table("scaling", RUNS_COMMAND, ["series × points", "seconds", "peak MB"], run_rows, is_smoke_test)
    report_columns = ["series × points", "CPU seconds", "peak MB", "page MB"]
    publish_table("report", RUNS_COMMAND, report_columns, report_rows, is_smoke_test)
    publish_table(
        "comparison", RUNS_COMMAND, ["work", "CPU seconds", "peak MB"], comparison_rows, is_smoke_test
    )
    small_panel, large_panel, short_series, long_series = usages
    return [
        ("peak MB of the larger panel", large_panel.peak_megabytes, 2000),
        ("time ratio for ten times the series", large_panel.wall_seconds / small_panel.wall_seconds, 11),
        ("memory ratio for ten times the series", large_panel.peak_megabytes / small_panel.peak_megabytes, 2),
        ("time ratio for ten times the points", long_series.wall_seconds / short_series.wall_seconds, 12),
    ]


def measure_backtest(directory: Path, series_count: int, length: int, *overrides: str) -> float:
    """Return the CPU seconds of the backtest stage alone, on 12 windows one step apart."""
    scheme = ("backtest.schemes.expanding.count=12", "backtest.schemes.expanding.step=1")
    columns = ("dataset.id=id", "dataset.time=time", "dataset.target=y")
    all_overrides = (*scheme, *columns, "workers=1", f"reuse.path={directory}", *overrides)
    config = validate_settings(compose_settings(REPOSITORY_ROOT / "conf", all_overrides))
    table = generate_panel(series_count, 61).groupby("id").head(length)
    run_stage("ingest", config, Workspace(directory), table)
    return measure_call(run_stage, "backtest", config, Workspace(directory))[1]


def benchmark_window_cache(is_smoke_test: bool) -> list[Target]:
    series_count, repeat_count = (2, 1) if is_smoke_test else (500, 5)
    with tempfile.TemporaryDirectory() as directory:  # a warm-up, which loads the libraries and kernels
        measure_backtest(Path(directory), 2, 60)
    rows, targets = [], []
    for name, models in ("the default", "models=[default]"), ("naive, Theta, ETS", MODELS_OVERRIDE):
        timings = []
        for _ in range(repeat_count):
            with tempfile.TemporaryDirectory() as directory:
                runs = [(60, models, "reuse.enabled=false"), (60, models), (61, models)]
                timings.append([measure_backtest(Path(directory), series_count, *run) for run in runs])
        uncached_seconds, cold_seconds, appended_seconds = np.mean(timings, axis=0).tolist()
        rows.append((name, uncached_seconds, cold_seconds, appended_seconds, cold_seconds / appended_seconds))
        targets.append((f"empty cache over no cache, {name}", cold_seconds / uncached_seconds, 1.1))
        targets.append(
            (f"one period appended over empty cache, {name}", appended_seconds / cold_seconds, 0.2)
        )
    columns = ["models", "no cache", "empty cache", "one period appended", "times as fast"]
    publish_table("window cache", "python benchmarks/scaling.py cache", columns, rows, is_smoke_test)
    return targets


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="by default all")
    parser.add_argument("--series", type=int, help="the size of serial and growth; leaves the docs unchanged")
    options = parser.parse_args()
    sections, series_count = options.sections or SECTIONS, options.series or (20 if options.smoke else None)
    configure_garbage_collector()  # as the commands and DVC's stages do
    targets = []
    if "runs" in sections:
        with tempfile.TemporaryDirectory() as directory:
            targets += benchmark_runs(Path(directory), options.smoke)
    if "cache" in sections:
        targets += benchmark_window_cache(options.smoke)
    if "serial" in sections:
        targets += benchmark_serial_share(series_count or SERIAL_SERIES_COUNT, bool(series_count))
    if "growth" in sections:
        targets += benchmark_growth(series_count or GROWTH_SERIES_COUNT, bool(series_count))
    print_targets(targets, is_upper_bound=True)


if __name__ == "__main__":
    main()
