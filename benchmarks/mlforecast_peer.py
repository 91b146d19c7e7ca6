# /// script
# requires-python = ">=3.14"
# dependencies = ["mlforecast==1.1.0", "lightgbm==4.7.0", "pyarrow"]
# ///
"""Forecast with mlforecast and LightGBM. `panel_peers.py` runs this in a separate environment."""

import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean
from mlforecast.target_transforms import Differences, LocalStandardScaler
from mlforecast.utils import PredictionIntervals


def forecast_table(table: pd.DataFrame, task: dict[str, Any], levels: list[int]) -> pd.DataFrame:
    """mlforecast has no default features. These are recent and seasonal lags, rolling means and the date."""
    horizon, regressors = task["horizon"], task["regressors"]
    times = pd.DatetimeIndex(table["time"].unique()).sort_values()
    step = times[1] - times[0]
    if step < pd.Timedelta(days=1):
        lags, season, date_features = [1, 2, 3, 24, 48, 168], 24, ["hour", "dayofweek"]
    elif step == pd.Timedelta(days=1):
        lags, season, date_features = [1, 2, 3, 7, 14, 28], 7, ["dayofweek", "month"]
    else:
        lags, season, date_features = [1, 2, 3, 4, 6, 12], 4, ["month"]
    # A seasonal difference lowered its loss on the hourly panels, and raised it on most of the others.
    differences = [Differences([season])] if season == 24 else []
    table = table.sort_values(["id", "time"])
    is_future = table["time"] > times[-1 - horizon * bool(regressors)]
    groups = table.groupby("id")[["y", *regressors]]
    table[["y", *regressors]] = groups.ffill().fillna(groups.bfill())  # mlforecast rejects a NaN y
    forecaster = MLForecast(
        {"point": LGBMRegressor(n_jobs=1, verbosity=-1)},
        pd.infer_freq(times),
        lags,
        {1: [RollingMean(season), RollingMean(4 * season)]},
        date_features,
        target_transforms=[*differences, LocalStandardScaler()],
    )
    intervals = PredictionIntervals(n_windows=2, h=horizon)
    forecaster.fit(table[~is_future], "id", "time", "y", static_features=[], prediction_intervals=intervals)
    future = table[is_future].drop(columns="y") if regressors else None
    forecast = forecaster.predict(horizon, level=levels, X_df=future)
    return forecast.rename(columns=lambda name: name.removeprefix("point-").replace("-", "_"))


def main(directory: Path) -> None:
    warnings.simplefilter("ignore")
    task, levels, table_count = json.loads((directory / "job.json").read_text())
    tables = [pd.read_parquet(directory / f"data_{index}.parquet") for index in range(table_count)]
    start_time = time.process_time()
    forecasts = [forecast_table(table, task, levels) for table in tables]
    (directory / "seconds").write_text(str(time.process_time() - start_time))
    for index, forecast in enumerate(forecasts):
        forecast.to_parquet(directory / f"result_{index}.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
