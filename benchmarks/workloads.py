"""The workloads of the table "Beside statsforecast" in docs/performance.md."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from competitions import CompetitionGroup, iter_groups
from harness import SINGLE_THREAD_VARIABLES, find_study_file, generate_panel, run_foreproof, run_peer_job

PEER_SAMPLE_STRIDE = 8  # the stride at which series are sampled for the slowest peers
SMOKE_SAMPLE_STRIDE = 400
Job = tuple[pd.DataFrame, int]  # the table and the horizon of one call of `foreproof.run`


@dataclass(frozen=True)
class Workload:
    name: str
    jobs: list[Job]
    overrides: tuple[str, ...]
    measure_peer: Callable[[], float]  # CPU seconds, on the same basis as `measure_foreproof`
    target_ratio: int
    divisor: int = 1  # the series count, for a workload that is reported per fit

    def measure_foreproof(self, python: str = sys.executable, repeat_count: int = 3) -> float:
        """Return the median CPU seconds on one core, for the foreproof that is installed for `python`."""
        with tempfile.TemporaryDirectory() as directory:
            for index, (table, _) in enumerate(self.jobs):
                table.to_parquet(Path(directory) / f"{index}.parquet")
            horizons = [horizon for _, horizon in self.jobs]
            request = json.dumps([directory, horizons, self.overrides, repeat_count])
            command = [python, Path(__file__).with_name("timed_run.py"), request]
            output = subprocess.check_output(command, env=os.environ | SINGLE_THREAD_VARIABLES)
        return float(output) / self.divisor


def iter_workloads(is_smoke_test: bool) -> Iterator[Workload]:
    m3_groups = {group.name: group for group in iter_groups("M3")}

    def sample_m3(stride: int, *names: str) -> list[CompetitionGroup]:
        return [
            m3_groups[name].sample_series(SMOKE_SAMPLE_STRIDE if is_smoke_test else stride) for name in names
        ]

    yield build_automatic_workload("arima", "AutoARIMA", sample_m3(PEER_SAMPLE_STRIDE, "monthly"), 50)
    yield build_automatic_workload("arima", "AutoARIMA", sample_m3(1, "yearly", "quarterly"), 30)
    yield build_automatic_workload("ets", "AutoETS", sample_m3(1, "monthly"), 10)
    yield build_automatic_workload("theta", "AutoTheta", sample_m3(1, "monthly"), 25)
    series_count = 1 if is_smoke_test else 40
    yield build_fit_workload((1, 0, 1), (1, 1, 1), 24, generate_panel(series_count, 1000, "h", 24))
    yield build_fit_workload((0, 1, 1), (0, 1, 1), 52, generate_panel(series_count, 520, "W", 52))
    yield from iter_gold_workloads(5 if is_smoke_test else 500)
    yield build_default_workload(*sample_m3(6 * PEER_SAMPLE_STRIDE, "monthly"))
    yield from iter_simple_workloads(20 if is_smoke_test else 20_000)
    yield build_stl_workload(1 if is_smoke_test else 50)


def iter_simple_workloads(series_count: int) -> Iterator[Workload]:
    """Yield the baselines and the intermittent models. The latter's peers make no intervals."""
    table, rng = generate_panel(series_count, 60), np.random.default_rng(0)
    demand = table.assign(y=rng.poisson(3, len(table)) * (rng.random(len(table)) < 0.3))

    def measure_peer(table: pd.DataFrame, specs: dict[str, dict]) -> float:
        return run_peer_job(
            "run_forecast", table, specs=specs, horizon=12, has_intervals=table is not demand
        )[1]

    for model, model_table, specs, target_ratio in (
        ("naive", table, {"Naive": {}}, 2),
        ("seasonal_naive", table, {"SeasonalNaive": {"season_length": 12}}, 2),
        ("drift", table, {"RandomWalkWithDrift": {}}, 2),
        ("croston", demand, {"CrostonOptimized": {}}, 1),
        ("tsb", demand, {"TSB": {"alpha_d": 0.1, "alpha_p": 0.1}}, 1),
    ):
        name, overrides = (
            f"`{model}`, {series_count:,} series of 60 points",
            (f"models=[{model}]", "backtest=none"),
        )
        yield Workload(
            name, [(model_table, 12)], overrides, partial(measure_peer, model_table, specs), target_ratio
        )


def build_stl_workload(series_count: int) -> Workload:
    table = generate_panel(series_count, 1008, "h", 24)
    table["y"] *= 1 - 0.2 * (table["time"].dt.day_of_week >= 5)

    def measure_peer() -> float:
        return run_peer_job("run_forecast", table, specs={"MSTL": {"season_length": [24, 168]}}, horizon=48)[
            1
        ]

    name = f"`stl`, {series_count} hourly series of 1,008 points"
    return Workload(name, [(table, 48)], ("models=[stl]", "backtest=none"), measure_peer, 10)


def build_automatic_workload(
    model: str, peer_model: str, groups: list[CompetitionGroup], target_ratio: int
) -> Workload:
    jobs = [(group.build_frame(), group.horizon) for group in groups]

    def measure_peer() -> float:
        return sum(
            run_peer_job(
                "run_forecast", table, specs={peer_model: {"season_length": group.period}}, horizon=horizon
            )[1]
            for group, (table, horizon) in zip(groups, jobs, strict=True)
        )

    series_count = sum(len(group.series) for group in groups)
    name = f"automatic `{model}`, {series_count:,} M3 {' and '.join(group.name for group in groups)} series"
    return Workload(name, jobs, (f"models=[{model}]", "backtest=none"), measure_peer, target_ratio)


def build_fit_workload(
    order: tuple[int, ...], seasonal_order: tuple[int, ...], period: int, table: pd.DataFrame
) -> Workload:
    """Time one fit, as the mean over a panel. statsmodels is slow, so it fits at most three series."""
    series_count = table["id"].nunique()
    length = len(table) // series_count

    def measure_peer() -> float:
        specs = {"ARIMA": {"order": order, "seasonal_order": seasonal_order, "season_length": period}}
        _, statsforecast_seconds = run_peer_job("run_forecast", table, specs=specs, horizon=period)
        orders = {"order": order, "seasonal_order": (*seasonal_order, period)}
        _, statsmodels_seconds = run_peer_job(
            "run_statsmodels_arima", table[: 3 * length], horizon=period, **orders
        )
        return min(statsforecast_seconds / series_count, statsmodels_seconds / min(series_count, 3))

    settings = dict(zip("pdqPDQ", order + seasonal_order, strict=True)) | {"period": period}
    overrides = (*format_model_overrides("arima", settings), "backtest=none")
    label = f"ARIMA{order}{seasonal_order}".replace(" ", "")
    name = f"one {label} fit, period {period}, {length:,} points"
    return Workload(name, [(table, period)], overrides, measure_peer, 30, series_count)


def iter_gold_workloads(window_count: int) -> Iterator[Workload]:
    if not (path := find_study_file("gold")):
        return
    y = np.log(pd.read_csv(path)["Close"])
    table = pd.DataFrame({"id": "gold", "time": np.arange(len(y)), "y": y})  # in row order, as in the study
    scheme = (f"backtest.schemes.expanding.count={window_count}", "backtest.schemes.expanding.step=1")

    def measure_peer(specs: dict[str, dict]) -> float:
        return run_peer_job(
            "run_cross_validation", table, specs=specs, horizon=10, window_count=window_count
        )[1]

    holt_settings = {"error": "additive", "trend": "additive", "damped": False, "season": "none"}
    for label, model, settings, specs in (
        ("ARIMA(2,1,2)", "arima", {"p": 2, "d": 1, "q": 2, "period": 1}, {"ARIMA": {"order": (2, 1, 2)}}),
        ("Holt", "ets", holt_settings, {"Holt": {}}),
    ):
        name = f"{window_count} expanding windows on gold, {label}"
        overrides = (*format_model_overrides(model, settings), *scheme)
        yield Workload(name, [(table, 10)], overrides, partial(measure_peer, specs), 10)


def build_default_workload(group: CompetitionGroup) -> Workload:
    """The peer gets the training rows of each of foreproof's windows, and the whole series."""
    table = group.build_frame()
    windows = (
        run_foreproof(table, "workers=1", horizon=group.horizon).backtest[["id", "cutoff"]].drop_duplicates()
    )

    def measure_peer() -> float:
        rows = windows.merge(table).query("time <= cutoff")
        peer_table = pd.concat([table, rows.assign(id=rows["id"] + rows["cutoff"].astype(str))])
        specs = {name: {"season_length": 12} for name in ("AutoARIMA", "AutoETS", "AutoTheta", "AutoCES")}
        return run_peer_job("run_forecast", peer_table, specs=specs, horizon=group.horizon)[1]

    name = f"the default backtest and forecast, {len(group.series)} monthly series, {len(windows)} windows"
    return Workload(name, [(table, group.horizon)], (), measure_peer, 30)


def format_model_overrides(model: str, settings: dict[str, object]) -> tuple[str, ...]:
    """Return the overrides that run `model` alone, with `settings` and no transform."""
    model_overrides = (f"models.{model}.{key}={value}" for key, value in settings.items())
    return f"models=[{model}]", "transform.scale=none", *model_overrides
