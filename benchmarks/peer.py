# /// script
# requires-python = ">=3.14"
# dependencies = ["statsforecast==2.1.1", "hierarchicalforecast==1.5.3", "statsmodels==0.15.*", "pyarrow"]
# ///
"""One job for statsforecast or statsmodels. `harness.run_peer_job` runs it in a separate environment."""

import json
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from statsforecast import StatsForecast, models
from statsmodels.tsa.arima.model import ARIMA


def build_forecaster(specs: dict[str, dict[str, Any]]) -> StatsForecast:
    instances = [getattr(models, name)(**settings) for name, settings in specs.items()]
    return StatsForecast(instances, freq=1, n_jobs=1, fallback_model=models.Naive())


def run_forecast(
    data: pd.DataFrame, specs: dict[str, Any], horizon: int, has_intervals: bool = True
) -> pd.DataFrame:
    return build_forecaster(specs).forecast(df=data, h=horizon, level=[80, 95] if has_intervals else None)


def run_cross_validation(
    data: pd.DataFrame, specs: dict[str, Any], horizon: int, window_count: int
) -> pd.DataFrame:
    return build_forecaster(specs).cross_validation(
        df=data, h=horizon, n_windows=window_count, level=[80, 95]
    )


def run_reconciliation(
    data: pd.DataFrame, keys: dict[str, list[str]], levels: list[list[str]], horizon: int
) -> pd.DataFrame:
    """Forecast every level of monthly data with AutoETS, and reconcile by shrunk MinT."""
    from hierarchicalforecast.core import HierarchicalReconciliation
    from hierarchicalforecast.methods import MinTrace
    from hierarchicalforecast.utils import aggregate

    table = data.rename(columns={"unique_id": "id"}).merge(pd.DataFrame(keys)).assign(total="total")
    history, summing_matrix, tags = aggregate(table, [["total", *level] for level in (*levels, list(keys))])
    forecaster = build_forecaster({"AutoETS": {"season_length": 12}})
    base_forecasts = forecaster.forecast(df=history, h=horizon, level=[80, 95], fitted=True)
    return HierarchicalReconciliation([MinTrace("mint_shrink")]).reconcile(
        Y_hat_df=base_forecasts,
        Y_df=forecaster.forecast_fitted_values(),
        S_df=summing_matrix,
        tags=tags,
        level=[80, 95],
    )


def run_statsmodels_arima(data: pd.DataFrame, horizon: int, **orders: Any) -> pd.DataFrame:
    fit_results = (ARIMA(rows["y"].to_numpy(), **orders).fit() for _, rows in data.groupby("unique_id"))
    return pd.concat(fit_result.get_forecast(horizon).summary_frame() for fit_result in fit_results)


def fit_log_likelihoods(data: pd.DataFrame, orders: dict[str, list[int]]) -> pd.DataFrame:
    """Return the better of the two peers' optima, for series that are already differenced."""
    best_by_id = {}
    for series_id, rows in data.groupby("unique_id"):
        (p, q, P, Q, period), y, log_likelihoods = orders[series_id], rows["y"].to_numpy(), []
        seasonal_order = (P, 0, Q)
        try:
            log_likelihoods.append(
                models.ARIMA((p, 0, q), period, seasonal_order, include_mean=False).fit(y).model_["loglik"]
            )
        except ValueError, RuntimeError, ArithmeticError:
            log_likelihoods.append(float("nan"))
        statsmodels_order = (*seasonal_order, period if period > 1 else 0)
        log_likelihoods.append(
            ARIMA(y, order=(p, 0, q), seasonal_order=statsmodels_order, trend="n").fit().llf
        )
        best_by_id[series_id] = pd.Series(log_likelihoods).max()
    return pd.DataFrame({"unique_id": best_by_id.keys(), "log_likelihood": best_by_id.values()})


def main(directory: Path) -> None:
    warnings.simplefilter("ignore")
    arguments, data = (
        json.loads((directory / "job.json").read_text()),
        pd.read_parquet(directory / "data.parquet"),
    )
    job = globals()[arguments.pop("job")]
    if job is run_reconciliation:
        import_module("hierarchicalforecast.core")
    if job is run_forecast:  # a warm-up, so that lazy imports are not timed
        job(data[data["unique_id"] == data["unique_id"][0]].tail(700), **arguments)
    start_time = time.process_time()
    result = job(data, **arguments)
    (directory / "seconds").write_text(str(time.process_time() - start_time))
    result.to_parquet(directory / "result.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
