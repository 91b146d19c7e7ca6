"""A backtest window and a final forecast from the same rows are equal, bit for bit."""

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st
from panel_models import PANEL_MODEL_OVERRIDE
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

LENGTH, HORIZON = 130, 7
FEATURES = (
    "gaps",
    "trailing_gap",
    "ignored",
    "known_regressor",
    "unknown_regressor",
    "holidays",
    "zeros",
    "panel_model",
)
COLUMNS = ["id", "time", "point", "mean", "lo_80", "hi_80", "lo_95", "hi_95"]


def build_case(features, seed):
    """Return a daily panel of two series with `features`, and the overrides that they need."""
    rng = np.random.default_rng(seed)
    frame = build_frame(
        {name: generate_seasonal_series(LENGTH, seed + index, 7) for index, name in enumerate("ab")}, "D"
    )
    row_numbers, training_length = frame.groupby("id").cumcount(), LENGTH - HORIZON
    regressors = [name for name in ("known_regressor", "unknown_regressor") if name in features]
    overrides = [f"dataset.regressors=[{','.join(regressors)}]", "evidence.limit=0"]
    for name in regressors:
        frame[name] = rng.normal(10, 2, len(frame))
        frame["y"] += 4 * frame[name]
    if "known_regressor" in features:
        overrides.append("effects.known=[known_regressor]")
    if "holidays" in features:
        frame.loc[frame["time"].isin(pd.to_datetime(["2010-01-18", "2010-02-15"])), "y"] *= 0.5
        overrides.append("dataset.country=US")
    if "zeros" in features:
        frame.loc[frame["time"].dt.day_of_week == 6, "y"] = 0
    if "gaps" in features:
        frame.loc[(rng.random(len(frame)) < 0.1) & row_numbers.between(1, training_length - 2), "y"] = np.nan
    if "trailing_gap" in features:
        frame.loc[
            (frame["id"] == "b") & row_numbers.between(training_length - 3, training_length - 1), "y"
        ] = np.nan
    if "ignored" in features:
        overrides.append("impute.ignore=[2010-01-01/2010-03-15,2010-04-20/2010-04-22]")
    if "panel_model" in features:
        overrides += [PANEL_MODEL_OVERRIDE, "+models.pooled.refit_interval=5"]
    return frame, overrides


def mask_future_values(frame, cutoff):
    """Return `frame` with the target and unknown regressors set to NaN after `cutoff`."""
    columns = [name for name in ("y", "unknown_regressor") if name in frame]
    return frame.assign(**{name: frame[name].mask(frame["time"] > cutoff) for name in columns})


def assert_equal_forecasts(backtest, forecast, cutoff):
    backtest_rows = backtest[backtest["chosen"] & (backtest["cutoff"] == cutoff)]
    forecast_rows = forecast[forecast["time"] > cutoff]
    assert len(backtest_rows) == 2 * HORIZON
    pd.testing.assert_frame_equal(
        *(rows[COLUMNS].reset_index(drop=True) for rows in (backtest_rows, forecast_rows)), check_exact=True
    )


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(features=st.sets(st.sampled_from(FEATURES)), seed=st.integers(0, 99))
@example(features=set(FEATURES), seed=0)
@example(features={"ignored"}, seed=1)
def test_a_backtest_window_equals_the_final_forecast_from_the_same_rows(features, seed):
    frame, overrides = build_case(features, seed)
    holdout_overrides = "backtest=holdout", "backtest.schemes.holdout.train=null"
    backtest = run_pipeline(frame, *overrides, *holdout_overrides, horizon=HORIZON).backtest
    cutoff = frame["time"].max() - pd.Timedelta(days=HORIZON)
    forecast = run_pipeline(
        mask_future_values(frame, cutoff), *overrides, "backtest=none", horizon=HORIZON
    ).forecast
    assert_equal_forecasts(backtest, forecast, cutoff)


def test_a_window_equals_the_final_forecast_with_postprocessing_fitted_to_earlier_windows():
    frame, overrides = build_case({"gaps", "known_regressor", "panel_model"}, 2)
    scheme = f"+backtest.schemes.fixed={{anchor:start,train:{LENGTH - 6 * HORIZON},step:{HORIZON}}}"
    overrides += ["backtest=none", scheme]
    backtest = run_pipeline(frame, *overrides, horizon=HORIZON).backtest
    cutoff = frame["time"].max() - pd.Timedelta(days=HORIZON)
    forecast = run_pipeline(mask_future_values(frame, cutoff), *overrides, horizon=HORIZON).forecast
    assert backtest["cutoff"].nunique() == 6
    assert_equal_forecasts(backtest, forecast, cutoff)
