"""Chronos-2's library and mlforecast, each as a `panels.ForecastFunction`."""

import json
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import measure_call, run_peer_script
from panels import Task
from quantile_loss import DECILE_COLUMNS, DECILES, LEVELS

from foreproof.models.checkpoint import resolve_checkpoint


def forecast_with_chronos(task: Task, tables: list[pd.DataFrame]) -> tuple[list[pd.DataFrame], float]:
    """Use the library's defaults, on one thread. Loading the network is not timed."""
    pipeline, forecasts, seconds, horizon = _load_chronos_pipeline(), [], 0.0, task["horizon"]
    for table in tables:
        times = pd.DatetimeIndex(table["time"].unique()).sort_values()
        times = times[: len(times) - horizon * bool(task["regressors"])]
        future_times = pd.date_range(
            times[-1], periods=horizon + 1, freq=pd.DatetimeIndex(times, freq="infer").freq
        )[1:]
        inputs = {
            series_id: _build_chronos_input(rows, times[-1], task["regressors"])
            for series_id, rows in table.groupby("id")
        }
        (quantiles, _), call_seconds = measure_call(
            pipeline.predict_quantiles, list(inputs.values()), horizon, DECILES.tolist()
        )
        seconds += call_seconds
        index = pd.MultiIndex.from_product([inputs, future_times], names=["id", "time"])
        deciles = np.concatenate([series_quantiles[0].numpy() for series_quantiles in quantiles])
        forecasts.append(pd.DataFrame(deciles, index, DECILE_COLUMNS).reset_index())
    return forecasts, seconds


def forecast_with_mlforecast(task: Task, tables: list[pd.DataFrame]) -> tuple[list[pd.DataFrame], float]:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        (directory / "job.json").write_text(json.dumps([task, LEVELS, len(tables)]))
        for index, table in enumerate(tables):
            table.to_parquet(directory / f"data_{index}.parquet", index=False)
        seconds = run_peer_script("mlforecast_peer.py", directory)
        return [
            pd.read_parquet(directory / f"result_{index}.parquet") for index in range(len(tables))
        ], seconds


@cache
def _load_chronos_pipeline() -> Any:
    import torch
    from chronos import BaseChronosPipeline

    torch.set_num_threads(1)
    return BaseChronosPipeline.from_pretrained(str(resolve_checkpoint("amazon/chronos-2")), device_map="cpu")


def _build_chronos_input(rows: pd.DataFrame, cutoff: pd.Timestamp, regressors: list[str]) -> dict[str, Any]:
    past_rows, future_rows = rows[rows["time"] <= cutoff], rows[rows["time"] > cutoff]
    return {
        "target": past_rows["y"].to_numpy(np.float32, copy=True),
        "past_covariates": {name: past_rows[name].to_numpy(np.float32, copy=True) for name in regressors},
        "future_covariates": {name: future_rows[name].to_numpy(np.float32, copy=True) for name in regressors},
    }
