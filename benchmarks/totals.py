"""Accuracy, coverage and cost of hierarchies and aggregations. The data are in FOREPROOF_PANELS."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from documentation import create_parser, print_targets, publish_table
from harness import generate_panel, measure_call, measure_command, run_foreproof, run_peer_job
from quantile_loss import LEVELS_OVERRIDE, compute_quantile_losses
from totals_simulations import iter_coverage_rows

import foreproof

COMMAND, HORIZON = "make bench-totals", 12
# By file: the levels, and the highest acceptable scaled CRPS.
HIERARCHIES = {
    "tourism_monthly_hier": (
        [[], ["state"], ["zone"], ["region"], ["purpose"], ["state", "purpose"], ["zone", "purpose"]],
        0.132,
    ),
    "labour_hier": ([[], ["state"], ["state", "sex"]], 0.0083),
}
_MIN_LEVEL_SERIES_COUNT = 7  # a smaller level's coverage has a large sampling error


def read_panel(name: str, is_smoke_test: bool) -> pd.DataFrame | None:
    path = Path(os.environ.get("FOREPROOF_PANELS", "data/panels")) / f"{name}.parquet"
    if not path.exists():
        print(f"Skipping {name}: set FOREPROOF_PANELS to the directory of {path.name}.")
        return None
    table = pd.read_parquet(path)
    return (
        table[table["id"].isin(table["id"].unique()[:4])].groupby("id").tail(500) if is_smoke_test else table
    )


def run_hierarchy(table: pd.DataFrame, levels: list[list[str]], *overrides: str) -> foreproof.Result:
    attributes = sorted({name for level in levels for name in level})
    settings = (f"dataset.attributes={attributes}", f"hierarchy.levels={levels}", "workers=1", *overrides)
    return run_foreproof(table, LEVELS_OVERRIDE, *settings, horizon=HORIZON)


def measure_accuracy(is_smoke_test: bool) -> None:
    """Forecast a year from each of the last three year ends, with the default settings."""
    rows, targets = [], []
    for name, (levels, max_crps) in HIERARCHIES.items():
        if (table := read_panel(name, is_smoke_test)) is None:
            continue
        actuals = run_hierarchy(table, levels, "models=[naive]", "backtest=none").series
        scores, forecasts = [], []
        for cutoff in np.sort(table["time"].unique())[-3 * HORIZON - 1 : -1 : HORIZON]:
            forecast = run_hierarchy(
                table[table["time"] <= cutoff], levels, "reuse.enabled=true"
            ).forecast.merge(actuals)
            scores.append(compute_quantile_losses(forecast).sum(skipna=False) / forecast["y"].abs().sum())
            forecasts.append(forecast.assign(is_covered=forecast.eval("lo_80 <= y <= hi_80")))
        coverage_by_level = (
            pd.concat(forecasts)
            .groupby("level")
            .agg(series_count=("id", "nunique"), coverage=("is_covered", "mean"))
        )
        coverages = coverage_by_level[
            coverage_by_level["series_count"]
            >= min(_MIN_LEVEL_SERIES_COUNT, coverage_by_level["series_count"].max())
        ].sort_values("series_count")
        description = ", ".join(
            f"{level} {coverage:.0%}" for level, coverage in coverages["coverage"].items()
        )
        rows.append(
            (
                name.partition("_")[0],
                int(coverage_by_level["series_count"].sum()),
                f"{np.mean(scores):.4g}",
                description,
            )
        )
        targets.append((f"{name}: scaled CRPS", float(np.mean(scores)), max_crps))
    columns = ["hierarchy", "series", "scaled CRPS", "coverage of the 80% interval"]
    publish_table("hierarchy accuracy", COMMAND, columns, rows, is_smoke_test)
    print_targets(targets, is_upper_bound=True)


def measure_simulated_coverage(is_smoke_test: bool) -> None:
    rows = list(iter_coverage_rows(*((1, 2) if is_smoke_test else (10, 6))))
    columns = ["process", "one step, %", "8-step sum, %", "8-step maximum, %", "panel total, %"]
    publish_table("simulated coverage", COMMAND, columns, rows, is_smoke_test)


def measure_real_coverage(is_smoke_test: bool) -> None:
    """Score the aggregations in the backtest, where each window is fitted to earlier errors only."""
    scheme, rows = "backtest.schemes.expanding", []
    cases = {
        "vic_elec": ("daily peak", "{function:max,period:D}", "[temperature,holiday]", 48, 30, 552),
        "orange_juice": ("four-week sum", "{function:sum,steps:4}", "[price,deal,feat]", 4, 8, 4),
    }
    for name, (label, aggregation, regressors, horizon, window_count, step) in cases.items():
        if (table := read_panel(name, is_smoke_test)) is None:
            continue
        overrides = (
            f"+forecast.aggregations.total={aggregation}",
            f"dataset.regressors={regressors}",
            f"effects.known={regressors}",
            f"{scheme}.count={window_count}",
            f"{scheme}.step={step}",
        )
        summary = run_foreproof(table, "workers=1", *overrides, horizon=horizon)._summary
        scores = summary["aggregations"]["total"]
        coverages = summary["backtest"]["coverage_80"], scores["coverage_80"], scores["coverage_95"]
        rows.append((name, label, scores["rows"], *(100 * coverage for coverage in coverages)))
    columns = ["panel", "aggregation", "values", "one step at 80, %", "at 80, %", "at 95, %"]
    publish_table("aggregation coverage", COMMAND, columns, rows, is_smoke_test)


def measure_speed(is_smoke_test: bool) -> None:
    name = next(iter(HIERARCHIES))
    if (table := read_panel(name, is_smoke_test)) is None:
        return
    levels = HIERARCHIES[name][0]
    run_hierarchy(table.head(456), levels)  # loads the kernels
    _, seconds = measure_call(run_hierarchy, table, levels)
    keys = table.drop(columns=["time", "y"]).drop_duplicates().to_dict("list")
    _, peer_seconds = run_peer_job("run_reconciliation", table, keys=keys, levels=levels, horizon=HORIZON)
    columns = ["foreproof with its backtest, CPU s", "AutoETS and MinT, CPU s", "ratio"]
    publish_table(
        "hierarchy speed", COMMAND, columns, [(seconds, peer_seconds, seconds / peer_seconds)], is_smoke_test
    )
    print_targets([("CPU time over the peers'", seconds / peer_seconds, 0.5)], is_upper_bound=True)


def measure_scaling(is_smoke_test: bool) -> None:
    """Run the naive model on 10 stores crossed with products, so that reconciliation is most of the work."""
    rows = []
    for series_count in (30, 300) if is_smoke_test else (3_000, 30_000):
        table = generate_panel(series_count, 36)
        product, store = np.divmod(np.arange(len(table)) // 36, 10)
        table = table.assign(store=store, product=product, category=product // 100).drop(columns="id")
        with tempfile.TemporaryDirectory() as directory:
            table.to_parquet(path := Path(directory) / "sales.parquet")
            settings = (
                "dataset.id=[store,product]",
                "dataset.attributes=[category]",
                "hierarchy.levels=[[],[store],[category],[store,category],[product]]",
                *("models=[naive]", "report=none", "reuse.enabled=false", "workers=1"),
            )
            arguments = (
                "run",
                path,
                "--target=y",
                "--time=time",
                "--horizon=6",
                "--out",
                Path(directory) / "out",
            )
            usage = measure_command("foreproof", *arguments, *settings)
        rows.append((f"{series_count:,}", usage.cpu_seconds, usage.peak_megabytes))
    publish_table("hierarchy scaling", COMMAND, ["bottom series", "CPU s", "peak MB"], rows, is_smoke_test)
    print_targets(
        [("peak MB", rows[1][2], 2048), ("time ratio", rows[1][1] / rows[0][1], 12)], is_upper_bound=True
    )


def main() -> None:
    benchmarks_by_name = {
        "accuracy": measure_accuracy,
        "simulations": measure_simulated_coverage,
        "coverage": measure_real_coverage,
        "speed": measure_speed,
        "scaling": measure_scaling,
    }
    parser = create_parser(__doc__)
    parser.add_argument("parts", nargs="*", choices=list(benchmarks_by_name), help="by default, all")
    options = parser.parse_args()
    for name in options.parts or benchmarks_by_name:
        benchmarks_by_name[name](options.smoke)


if __name__ == "__main__":
    main()
