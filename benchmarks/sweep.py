"""Time each feature through each interface, on small and large inputs."""

import gzip
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from documentation import publish_table
from harness import GIT_IDENTITY_VARIABLES, generate_panel, measure_command, run_foreproof

# The arguments of `generate_panel`.
SHAPES = [(1, 100), (1, 100_000, "h", 24), (10, 60), (10_000, 60)]
MAX_GARCH_SERIES_COUNT = 100
MODELS = (
    "naive",
    "arima",
    "ets",
    "theta",
    "bayes",
    "stl",
    "harmonic",
    "harmonic_arma",
    "croston",
    "tsb",
    "garch",
)
DRIFT_OVERRIDES = ("models=[drift]", "backtest=none")
METRICS = "[mse,rmse,mae,ssr,mape,smape,mase,wape,corr,acf1,bias,pinball,coverage,msis,rmse_transformed]"
OVERRIDES_BY_FEATURE = {
    **{f"model `{name}`": (f"models=[{name}]", "backtest=none") for name in MODELS},
    **{
        f"impute {name}": (*DRIFT_OVERRIDES, f"impute.method={name}")
        for name in ("linear", "seasonal", "ffill", "zero")
    },
    "impute outliers": (*DRIFT_OVERRIDES, "impute.outliers=true"),
    **{f"scale {name}": (*DRIFT_OVERRIDES, f"transform.scale={name}") for name in ("none", "log", "boxcox")},
    "linear trend": ("models=[theta]", "backtest=none", "transform.trend=linear"),
    "holidays": ("models=[theta]", "backtest=none", "dataset.country=US"),
    "a regressor": ("models=[theta]", "backtest=none", "dataset.regressors=[x]"),
    **{
        f"scheme {name}": ("models=[drift]", f"backtest={name}")
        for name in ("holdout", "sliding", "expanding")
    },
    "every metric": ("models=[drift]", f"backtest.metrics={METRICS}"),
}


def add_gaps_and_regressor(table: pd.DataFrame) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return table.assign(y=table["y"].mask(rng.random(len(table)) < 0.02), x=rng.normal(size=len(table)))


def measure_api_call(table: pd.DataFrame, overrides: tuple[str, ...]) -> float | str:
    if "models=[garch]" in overrides and table["id"].nunique() > MAX_GARCH_SERIES_COUNT:
        return "not run"
    start_time = time.perf_counter()
    run_foreproof(table, *overrides)
    return time.perf_counter() - start_time


def measure_commands(table: pd.DataFrame, directory: Path) -> dict[str, float]:
    """Return the wall seconds of each command, by its description."""
    csv_path = directory / "data.csv"
    table = table.drop(columns="x")
    table.to_csv(csv_path, index=False)
    table.to_parquet(directory / "data.parquet")
    table.to_excel(directory / "data.xlsx", index=False)
    (directory / "data.csv.gz").write_bytes(gzip.compress(csv_path.read_bytes(), 1))

    def measure_run(path: Path, output_name: str, *overrides: str) -> float:
        flags = ("--time", "time", "--target", "y", "--id", "id", "--out", directory / output_name)
        return measure_command(
            "foreproof", "run", path, *flags, "reuse.enabled=false", *overrides
        ).wall_seconds

    seconds = {}
    for suffix in ("csv", "csv.gz", "parquet", "xlsx"):
        name = f"`foreproof run`, {suffix}, `drift` alone"
        seconds[name] = measure_run(directory / f"data.{suffix}", "formats", *DRIFT_OVERRIDES, "report=none")
    seconds["`foreproof run`, default"] = measure_run(csv_path, "default")
    seconds_without_report = measure_run(csv_path, "drift", "models=[drift]", "report=none")
    seconds["the report's part of a run"] = (
        measure_run(csv_path, "drift", "models=[drift]") - seconds_without_report
    )
    for subcommand, *arguments in (
        ("compare", directory / "drift", directory / "default"),
        ("predict", directory / "default", "--horizon", 24),
    ):
        seconds[f"`foreproof {subcommand}`"] = measure_command(
            "foreproof", subcommand, *arguments
        ).wall_seconds
    measure_command("foreproof", "init", directory / "project", csv_path, **GIT_IDENTITY_VARIABLES)
    command = ("dvc", "exp", "run", "-S", "reuse.enabled=false")
    usage = measure_command(*command, cwd=directory / "project", **GIT_IDENTITY_VARIABLES)
    return seconds | {"`dvc exp run`, default": usage.wall_seconds}


def main(is_smoke_test: bool) -> None:
    shapes = SHAPES[:1] if is_smoke_test else SHAPES
    tables = [add_gaps_and_regressor(generate_panel(*shape)) for shape in shapes]
    run_foreproof(tables[0], "models=[default,garch]")  # a warm-up, which loads the libraries and kernels
    seconds_by_shape = []
    for table in tables:
        with tempfile.TemporaryDirectory() as directory:
            seconds_by_shape.append(measure_commands(table, Path(directory)))
    rows = [(name, *(seconds[name] for seconds in seconds_by_shape)) for name in seconds_by_shape[0]]
    rows += [
        (f"`foreproof.run()`, {feature}", *(measure_api_call(table, overrides) for table in tables))
        for feature, overrides in OVERRIDES_BY_FEATURE.items()
    ]
    columns = ["series × points", *(f"{shape[0]:,} × {shape[1]:,}" for shape in shapes)]
    publish_table("sweep", "python benchmarks/speed.py sweep", columns, rows, is_smoke_test)
