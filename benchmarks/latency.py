"""The latency of commands on the bundled data, relative to the import time of common libraries."""

import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from documentation import print_targets, publish_table
from harness import GIT_IDENTITY_VARIABLES, REPOSITORY_ROOT, measure_command

DATA_PATH = REPOSITORY_ROOT / "data/raw/co2.csv"
ALL_KERNELS_OVERRIDES = ("models=[default,stl,tsb]", "models.tsb.optional=false", "dataset.seasons=[52]")
REFERENCE_IMPORTS = "import pandas, statsmodels.tsa.api, matplotlib.pyplot"


def main(is_smoke_test: bool) -> None:
    def measure_median(*arguments: Any, **options: Any) -> float:
        repeat_count = 1 if is_smoke_test else 3
        return median(measure_command(*arguments, **options).wall_seconds for _ in range(repeat_count))

    unit_seconds = measure_median("python", "-c", REFERENCE_IMPORTS)
    with tempfile.TemporaryDirectory() as directory_name:
        directory, cache_variables = Path(directory_name), {"FOREPROOF_CACHE": f"{directory_name}/cache"}
        run_command = ("foreproof", "run", DATA_PATH, "--out", directory / "out", "reuse.enabled=false")
        cold_seconds, warm_seconds = (
            measure_command(*run_command, *ALL_KERNELS_OVERRIDES, **cache_variables).wall_seconds
            for _ in range(2)
        )
        measure_command("foreproof", "init", directory / "project", DATA_PATH, **GIT_IDENTITY_VARIABLES)
        project_options = {"cwd": directory / "project", **cache_variables}
        measure_command("foreproof", "sync", "reuse.enabled=false", **project_options)
        measurements = [  # the name, the seconds, and the target in units of `unit_seconds`
            ("`foreproof --help`", measure_median("foreproof", "--help"), 0.2),
            ("`foreproof run`, report included", measure_median(*run_command, **cache_variables), 3),
            ("`dvc repro -f`", measure_median("dvc", "repro", "-f", **project_options), 7),
            ("`dvc repro` with nothing to do", measure_median("dvc", "repro", **project_options), 1),
            ("compiling the kernels, once for each install", cold_seconds - warm_seconds, 20),
        ]
    rows = [(name, seconds, seconds / unit_seconds) for name, seconds, _ in measurements]
    rows.append(("the reference imports", unit_seconds, 1))
    publish_table("latency", "python benchmarks/speed.py latency", ["", "seconds", "U"], rows, is_smoke_test)
    targets = [(name, seconds / unit_seconds, bound) for name, seconds, bound in measurements]
    print_targets(targets, is_upper_bound=True)
