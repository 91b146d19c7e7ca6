"""CPU time relative to statsforecast and statsmodels on the same work, and the quality of the fits."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from competitions import iter_groups
from documentation import print_targets, publish_table
from harness import generate_panel, run_foreproof, run_peer_job
from workloads import PEER_SAMPLE_STRIDE, SMOKE_SAMPLE_STRIDE, format_model_overrides, iter_workloads

COMMAND = "python benchmarks/speed.py ratios"


def fit_log_likelihood(table: pd.DataFrame, order: list[int]) -> float:
    """Return foreproof's optimum for `order`, which is p, q, P, Q and the period, with no differencing."""
    settings = dict(zip(["p", "q", "P", "Q", "period"], order, strict=True))
    overrides = format_model_overrides("arima", settings | {"d": 0, "D": 0, "constant": False})
    with tempfile.TemporaryDirectory() as directory:
        output_directory = run_foreproof(table, *overrides, "backtest=none").save(Path(directory) / "run")
        statistics = pd.read_parquet(output_directory / "data/interim/fit/statistics.parquet")
    return statistics.set_index("model").loc["arima", "log_likelihood"]


def count_matching_likelihoods(stride: int) -> tuple[int, int]:
    """Return how many fits of random orders are within 0.1 of the better peer's, and the fit count."""
    rng, tables, orders, log_likelihoods = np.random.default_rng(0), [], {}, {}
    for group in iter_groups("M3"):
        if group.name not in ("quarterly", "monthly"):
            continue
        for series_id, rows in group.sample_series(stride).build_frame().groupby("id"):
            p, q, P, Q = map(int, rng.integers(0, [4, 3, 2, 2]))
            orders[series_id] = [min(p, group.period - 1) or int(not q), q, P, Q, group.period]
            tables.append(rows.assign(y=rows["y"].diff() / rows["y"].std())[1:])
            log_likelihoods[series_id] = fit_log_likelihood(tables[-1], orders[series_id])
    peer_fits, _ = run_peer_job("fit_log_likelihoods", pd.concat(tables), orders=orders)
    is_match = peer_fits["unique_id"].map(log_likelihoods) >= peer_fits["log_likelihood"] - 0.1
    return int(is_match.sum()), len(peer_fits)


def measure_two_core_speedup(series_count: int) -> float:
    table, seconds = generate_panel(series_count, 96), []
    for worker_count in (1, 2):
        start_time = time.perf_counter()
        run_foreproof(table, f"workers={worker_count}", horizon=12)
        seconds.append(time.perf_counter() - start_time)
    return seconds[0] / seconds[1]


def main(is_smoke_test: bool) -> None:
    rows, targets = [], []
    for workload in iter_workloads(is_smoke_test):
        seconds, peer_seconds = workload.measure_foreproof(), workload.measure_peer()
        rows.append((workload.name, seconds, peer_seconds, peer_seconds / seconds))
        targets.append((workload.name, peer_seconds / seconds, workload.target_ratio))
    publish_table("ratios", COMMAND, ["work", "foreproof", "peer", "times as fast"], rows, is_smoke_test)

    stride, series_count = (SMOKE_SAMPLE_STRIDE, 4) if is_smoke_test else (2 * PEER_SAMPLE_STRIDE, 4000)
    match_count, fit_count = count_matching_likelihoods(stride)
    speedup = measure_two_core_speedup(series_count)
    likelihood_name = "ARIMA fits with a log-likelihood within 0.1 of the better peer's, or above it"
    speedup_name = f"throughput of two cores over one, default run on {series_count:,} series"
    quality_rows = [(likelihood_name, f"{match_count} of {fit_count}"), (speedup_name, speedup)]
    publish_table("fit quality", COMMAND, ["measure", "result"], quality_rows, is_smoke_test)
    targets += [(likelihood_name, match_count / fit_count, 0.99), (speedup_name, speedup, 1.7)]
    print_targets(targets, is_upper_bound=False)
