"""Coverage of aggregations and totals on simulated processes, over sampled futures of each history."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import run_foreproof

PROCESSES = ("independent errors", "AR(1) of 0.7", "random walk", "intermittent counts", "common shock")
HORIZON, _LENGTH, _FUTURE_COUNT = 8, 100, 400
_AGGREGATIONS = tuple(
    f"+forecast.aggregations.{function}={{function:{function},steps:{HORIZON}}}"
    for function in ("sum", "max")
)


def simulate_panel(process: str, series_count: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a history, and its continuations by future, series and step."""
    rng = np.random.default_rng(seed)
    shape = _FUTURE_COUNT, series_count, _LENGTH + HORIZON
    values = rng.standard_normal(shape)
    if process == "common shock":
        values = np.sqrt(0.5) * (values + rng.standard_normal((_FUTURE_COUNT, 1, shape[2])))
    elif process == "intermittent counts":
        rates = rng.uniform(0.2, 0.6, (series_count, 1))
        values = 1.0 * (rng.random(shape) < rates) * (1 + rng.poisson(3, shape))
    values[:, :, :_LENGTH] = values[0, :, :_LENGTH]
    if coefficient := {"AR(1) of 0.7": 0.7, "random walk": 1.0}.get(process):
        for step in range(1, shape[2]):
            values[..., step] += coefficient * values[..., step - 1]
    if process != "intermittent counts":
        values = 200 + 5 * values
    history = {
        "id": np.repeat([f"s{index:03}" for index in range(series_count)], _LENGTH),
        "time": np.tile(pd.date_range("2020-01-05", periods=_LENGTH, freq="W"), series_count),
        "y": values[0, :, :_LENGTH].ravel(),
    }
    return pd.DataFrame(history), values[..., _LENGTH:]


def compute_coverage(rows: pd.DataFrame, future_paths: np.ndarray) -> float:
    """The last axis of `future_paths` matches `rows`."""
    return float(
        ((rows["lo_80"].to_numpy() <= future_paths) & (future_paths <= rows["hi_80"].to_numpy())).mean()
    )


def measure_panel(process: str, series_count: int, seed: int) -> list[float]:
    """Return the coverage of one step, the sum, the maximum and the panel's total."""
    history, future_paths = simulate_panel(process, series_count, seed)
    overrides = "workers=1", "reuse.enabled=true"
    result = run_foreproof(history, *overrides, *_AGGREGATIONS, horizon=HORIZON)
    reconciled_forecast = run_foreproof(
        history, *overrides, "hierarchy.levels=[[]]", horizon=HORIZON
    ).forecast
    return [
        compute_coverage(result.forecast, future_paths.reshape(_FUTURE_COUNT, -1)),
        compute_coverage(result.aggregations.query("name == 'sum'"), future_paths.sum(axis=2)),
        compute_coverage(result.aggregations.query("name == 'max'"), future_paths.max(axis=2)),
        compute_coverage(reconciled_forecast.query("level == 'total'"), future_paths.sum(axis=1)),
    ]


def iter_coverage_rows(panel_count: int, series_count: int) -> Iterator[tuple[str | float, ...]]:
    for index, process in enumerate(PROCESSES):
        coverages = [
            measure_panel(process, series_count, 100 * index + panel_index)
            for panel_index in range(panel_count)
        ]
        yield process, *(100 * np.mean(coverages, axis=0)).tolist()
