"""Score the default forecast on the 13 panels of docs/accuracy.md, relative to Chronos-2."""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from documentation import print_table, print_targets
from harness import measure_call, run_foreproof
from quantile_loss import LEVELS_OVERRIDE, compute_quantile_losses

HELD_OUT_TASKS = ("epf_de", "m5_small", "hospital")  # no constant was chosen on these
SEASONAL_TASK, SEASON_MONTHS = (
    "flu_admissions",
    {"December to February": (12, 1, 2), "June to September": (6, 7, 8, 9)},
)
Task = dict[str, Any]
# Takes a task and an input table for each cutoff. Returns each one's forecast, and the CPU seconds of all.
ForecastFunction = Callable[[Task, list[pd.DataFrame]], tuple[list[pd.DataFrame], float]]


def read_tasks(directory: Path) -> dict[str, Task]:
    return json.loads((directory / "tasks.json").read_text("utf-8"))


def read_panel(directory: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(directory / f"{name}.parquet").astype({"id": str})


def split_panel(panel: pd.DataFrame, task: Task, cutoff: pd.Timestamp) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the input table at `cutoff`, and the actual values with each series' scale."""
    regressors, lag = task["regressors"], task["mase_season"]
    past_rows = panel[panel["time"] <= cutoff]
    future_rows = panel[panel["time"] > cutoff].groupby("id").head(task["horizon"])
    table = pd.concat([past_rows, future_rows.assign(y=np.nan)]) if regressors else past_rows
    scales = past_rows.groupby("id")["y"].diff(lag).abs().groupby(past_rows["id"]).mean().rename("scale")
    actuals = future_rows[["id", "time", "y"]].dropna().join(scales, on="id").query("scale > 0")
    return table[["id", "time", "y", *regressors]], actuals


def forecast_with_foreproof(
    overrides: Sequence[str], task: Task, tables: list[pd.DataFrame]
) -> tuple[list[pd.DataFrame], float]:
    regressors = ",".join(task["regressors"])
    settings = (LEVELS_OVERRIDE, f"dataset.regressors=[{regressors}]", "workers=1", *overrides)
    return measure_call(
        lambda: [run_foreproof(table, *settings, horizon=task["horizon"]).forecast for table in tables]
    )


def run_task(
    panel: pd.DataFrame, task: Task, cutoffs: Sequence[Any], forecast_function: ForecastFunction
) -> tuple[pd.DataFrame, float]:
    """Return the forecasts from `cutoffs` joined with the actual values, and their CPU seconds."""
    cutoffs = list(pd.to_datetime(cutoffs))
    tables, actuals = zip(*(split_panel(panel, task, cutoff) for cutoff in cutoffs), strict=True)
    forecasts, seconds = forecast_function(task, list(tables))
    scored_tables = [
        actual_table.merge(forecast_table, "left", ["id", "time"]).assign(cutoff=cutoff)
        for actual_table, forecast_table, cutoff in zip(actuals, forecasts, cutoffs, strict=True)
    ]
    return pd.concat(scored_tables), seconds


def compute_scaled_quantile_loss(forecasts: pd.DataFrame) -> float:
    """Return twice the pinball loss of the deciles over the scale, averaged over series and cutoffs."""
    losses = compute_quantile_losses(forecasts) / forecasts["scale"]
    if losses.isna().any():
        raise SystemExit("Some actual values have no forecast.")
    return float(losses.groupby([forecasts["id"], forecasts["cutoff"]]).mean().mean())


def compute_coverage(forecasts: pd.DataFrame, level: int) -> float:
    return 100 * float(forecasts["y"].between(forecasts[f"lo_{level}"], forecasts[f"hi_{level}"]).mean())


def print_task_scores(options: argparse.Namespace, tasks: dict[str, Task]) -> None:
    rows = []
    for name in options.tasks or tasks:
        task = tasks[name]
        forecasts, seconds = run_task(
            read_panel(options.directory, name),
            task,
            task["cutoffs"],
            partial(forecast_with_foreproof, options.set),
        )
        if options.save:
            options.save.mkdir(parents=True, exist_ok=True)
            forecasts.to_parquet(options.save / f"{name}.parquet", index=False)
        loss = compute_scaled_quantile_loss(forecasts)
        coverages = [compute_coverage(forecasts, level) for level in (80, 95)]
        rows.append((name, loss, loss / task["reference_sql"]["chronos2"], *coverages, seconds))
        print(
            "{}: SQL {:.4f}, ratio {:.3f}, coverage {:.1f} and {:.1f}, {:.0f} s".format(*rows[-1]), flush=True
        )
    columns = ["task", "SQL", "ratio", "inside 80%", "inside 95%", "CPU s"]
    scores = pd.DataFrame(rows, columns=columns).set_index("task")
    is_held_out = scores.index.isin(HELD_OUT_TASKS)
    groups = {"development": scores[~is_held_out], "held out": scores[is_held_out], "all": scores}
    for label, group in groups.items():
        if len(group):
            ratio = float(np.exp(np.log(group["ratio"]).mean()))
            rows.append((label, "", ratio, *group[columns[3:5]].mean(), float(group["CPU s"].sum())))
    print_table("Scaled quantile loss, and its ratio to Chronos-2's", columns, rows)
    _, _, overall_ratio, _, coverage, _ = rows[-1]
    targets = [("headline", overall_ratio, 1.0), ("worst task", scores["ratio"].max(), 1.15)]
    print_targets(
        [*targets, ("95% coverage, distance from 95", abs(coverage - 95), 2.0)], is_upper_bound=True
    )


def print_seasonal_coverage(options: argparse.Namespace, task: Task) -> None:
    """Forecast every two weeks between the task's first and last cutoff, and group by the target's month."""
    cutoffs = list(pd.date_range(task["cutoffs"][0], task["cutoffs"][-1], freq="14D"))
    panel = read_panel(options.directory, SEASONAL_TASK)
    forecasts, _ = run_task(panel, task, cutoffs, partial(forecast_with_foreproof, options.set))
    groups = {
        label: forecasts[forecasts["time"].dt.month.isin(months)] for label, months in SEASON_MONTHS.items()
    }
    rows = [
        (label, *(compute_coverage(group, level) for level in (80, 95))) for label, group in groups.items()
    ]
    print_table(f"{SEASONAL_TASK}, from {len(cutoffs)} cutoffs", ["", "inside 80%", "inside 95%"], rows)
    targets = [(f"{label}, distance from 80", abs(coverage - 80), 10.0) for label, coverage, _ in rows]
    print_targets(targets, is_upper_bound=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains tasks.json, and NAME.parquet for each task")
    parser.add_argument("--tasks", nargs="+", metavar="NAME", help="by default, all of them")
    parser.add_argument("--set", nargs="+", default=[], metavar="OVERRIDE", help="such as backtest=none")
    parser.add_argument(
        "--save", type=Path, metavar="DIRECTORY", help="write each task's forecasts as Parquet"
    )
    parser.add_argument("--only", choices=["scores", "seasons"], help="skip the other table")
    options = parser.parse_args()
    tasks = read_tasks(options.directory)
    if unknown_names := set(options.tasks or ()) - set(tasks):
        parser.error(f"{min(unknown_names)} is not in tasks.json, which has {', '.join(tasks)}")
    if options.only != "seasons":
        print_task_scores(options, tasks)
    if options.only != "scores" and SEASONAL_TASK in (options.tasks or tasks):
        print_seasonal_coverage(options, tasks[SEASONAL_TASK])


if __name__ == "__main__":
    main()
