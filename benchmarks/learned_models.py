"""Time the default, `chronos2` and `gradient_boosting` against peers, on the panels of docs/accuracy.md.

By default it runs only each task's last cutoffs, and scales their time to all its cutoffs.
"""

import os
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import pandas as pd
from documentation import create_parser, print_table, publish_table
from harness import generate_panel
from panel_peers import forecast_with_chronos, forecast_with_mlforecast
from panels import (
    ForecastFunction,
    Task,
    compute_scaled_quantile_loss,
    forecast_with_foreproof,
    read_panel,
    read_tasks,
    run_task,
)

FORECAST_FUNCTIONS: dict[str, ForecastFunction] = {
    "default": partial(forecast_with_foreproof, []),
    "chronos2": partial(forecast_with_foreproof, ["models=[chronos2]", "backtest=none"]),
    "gradient_boosting": partial(forecast_with_foreproof, ["models=[gradient_boosting]", "backtest=none"]),
    "Chronos-2": forecast_with_chronos,
    "mlforecast": forecast_with_mlforecast,
}
COMMAND = "python benchmarks/speed.py panels"
_COLUMNS = [
    "work",
    "foreproof",
    "peer",
    "times as fast",
    "target",
    "SQL",
    "peer's SQL",
    "MASE",
    "peer's MASE",
]
TimingRow = tuple[str | float, ...]  # a value for each of _COLUMNS


class TaskScore(NamedTuple):
    seconds: float  # scaled to all the task's cutoffs
    quantile_loss: float
    absolute_error: float  # scaled, as in MASE


def measure_default(directory: Path | None, is_smoke_test: bool, cutoff_count: int = 1) -> list[TimingRow]:
    workload_name = "the default, with its backtest and no cache"
    return _compare_with_peer(
        workload_name, "default", "Chronos-2", 2, None if is_smoke_test else directory, cutoff_count
    )


def measure_chronos(directory: Path | None, is_smoke_test: bool, cutoff_count: int = 1) -> list[TimingRow]:
    return _compare_with_peer(
        "`chronos2` alone", "chronos2", "Chronos-2", 2, None if is_smoke_test else directory, cutoff_count
    )


def measure_boosting(directory: Path | None, is_smoke_test: bool, cutoff_count: int = 3) -> list[TimingRow]:
    workload_name, directory = "`gradient_boosting` alone", None if is_smoke_test else directory
    return _compare_with_peer(workload_name, "gradient_boosting", "mlforecast", None, directory, cutoff_count)


def _compare_with_peer(
    workload_name: str,
    name: str,
    peer: str,
    target_ratio: float | None,
    directory: Path | None,
    cutoff_count: int,
) -> list[TimingRow]:
    """Print each task's time and accuracy. With no `directory`, the task is one small synthetic panel."""
    if peer == "Chronos-2" and not find_spec("chronos"):
        print(f"Skipping {workload_name}: its peer needs the chronos extra.")
        return []
    scores, peer_scores = (
        _score_tasks(forecaster_name, directory, cutoff_count) for forecaster_name in (name, peer)
    )
    rows = [
        (task, *(value for pair in zip(score, peer_scores[task], strict=True) for value in pair))
        for task, score in scores.items()
    ]
    columns = list(zip(*rows, strict=True))
    seconds, peer_seconds = sum(columns[1]), sum(columns[2])
    rows.append(("sum; geometric mean", seconds, peer_seconds, *map(geometric_mean, columns[3:])))
    headers = [header for metric_name in ("CPU s", "SQL", "MASE") for header in (metric_name, "peer's")]
    print_table(
        f"{name} beside {peer}, from up to {cutoff_count} cutoffs of each task", ["task", *headers], rows
    )
    label = f"{workload_name}, beside {peer}"
    return [(label, seconds, peer_seconds, peer_seconds / seconds, target_ratio or "none", *rows[-1][3:])]


@cache
def _score_tasks(name: str, directory: Path | None, cutoff_count: int) -> dict[str, TaskScore]:
    forecast_function, scores = FORECAST_FUNCTIONS[name], {}
    if name != "mlforecast":  # a warm-up, which loads the libraries, the kernels and the network
        panel, task = _generate_task()
        run_task(panel, task, task["cutoffs"], forecast_function)
    for task_name, panel, task in _iter_tasks(directory):
        cutoffs = task["cutoffs"][-cutoff_count:]
        rows, seconds = run_task(panel, task, cutoffs, forecast_function)
        errors = (rows["y"] - rows["point"]).abs() / rows["scale"]
        scores[task_name] = TaskScore(
            seconds * len(task["cutoffs"]) / len(cutoffs),
            compute_scaled_quantile_loss(rows),
            float(errors.groupby([rows["id"], rows["cutoff"]]).mean().mean()),
        )
    return scores


def _iter_tasks(directory: Path | None) -> Iterator[tuple[str, pd.DataFrame, Task]]:
    if directory is None:
        yield "synthetic", *_generate_task()
        return
    for name, task in read_tasks(directory).items():
        yield name, read_panel(directory, name), task


def _generate_task() -> tuple[pd.DataFrame, Task]:
    panel = generate_panel(3, 240, "D", 7)
    panel["weekday"] = panel["time"].dt.day_of_week
    cutoff = str(panel["time"].max() - pd.Timedelta(days=7))
    return panel, {"horizon": 7, "mase_season": 7, "regressors": ["weekday"], "cutoffs": [cutoff]}


_BENCHMARKS = {"default": measure_default, "chronos2": measure_chronos, "gradient_boosting": measure_boosting}


def publish_ratios(is_smoke_test: bool) -> None:
    directory = Path(os.environ.get("FOREPROOF_PANELS", "data/panels"))
    if not (is_smoke_test or (directory.exists() and find_spec("chronos"))):
        print("Skipping the panels: set FOREPROOF_PANELS to their directory, and install the chronos extra.")
        return
    rows = [row for run_benchmark in _BENCHMARKS.values() for row in run_benchmark(directory, is_smoke_test)]
    publish_table("panel ratios", COMMAND, _COLUMNS, rows, is_smoke_test)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("directory", type=Path, nargs="?", help="as for panels.py")
    parser.add_argument("--only", nargs="+", choices=_BENCHMARKS, default=list(_BENCHMARKS))
    parser.add_argument("--cutoffs", type=int, metavar="COUNT", help="of each task; 20 runs them all")
    options = parser.parse_args()
    if not (options.directory or options.smoke):
        parser.error("pass the directory of the panels, or pass --smoke")
    arguments = options.directory, options.smoke, *filter(None, [options.cutoffs])
    rows = [row for name in options.only for row in _BENCHMARKS[name](*arguments)]
    print_table("CPU seconds on one core", _COLUMNS, rows)


if __name__ == "__main__":
    main()
