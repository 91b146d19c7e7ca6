import numpy as np
import pandas as pd
import pytest
from synthetic_data import build_frame, generate_seasonal_series, get_notices, run_pipeline


def build_random_walk_regressor_frame(future_row_count):
    """The target equals the regressor `walk`, so it is predictable only for the regressor's known steps."""
    walk = 100 + np.random.default_rng(0).normal(0, 1, 300 + future_row_count).cumsum()
    y = walk[:300] + np.random.default_rng(1).normal(0, 0.02, 300)
    return build_frame(np.append(y, [np.nan] * future_row_count), "D", walk=walk)


def compute_errors_by_step(frame, *overrides):
    result = run_pipeline(frame, "dataset.regressors=[walk]", "models=[arima]", *overrides, horizon=6)
    rows = result.backtest.query("chosen")
    return (rows["point"] - rows["y"]).abs().groupby(rows["step"]).mean(), get_notices(result, "regressor")[
        "message"
    ].item()


@pytest.mark.parametrize("lead", [1, 3])
def test_a_window_reads_a_regressor_with_the_same_lead_as_the_final_forecast(lead):
    errors, message = compute_errors_by_step(build_random_walk_regressor_frame(lead))
    assert (errors.loc[:lead] < 0.1).all() and (errors.loc[lead + 1 :] > 0.5).all()
    assert f"known ahead for {lead} step" in message


def test_a_regressor_that_is_declared_known_is_read_for_every_step():
    errors, message = compute_errors_by_step(build_random_walk_regressor_frame(1), "effects.known=[walk]")
    assert (errors < 0.1).all() and "every step" in message


def test_trailing_blanks_within_the_panels_range_give_a_regressor_no_lead():
    complete_frame, trailing_blank_frame = (
        build_random_walk_regressor_frame(0),
        build_random_walk_regressor_frame(0).assign(id="b"),
    )
    trailing_blank_frame.loc[290:, "y"] = np.nan
    errors, message = compute_errors_by_step(pd.concat([complete_frame, trailing_blank_frame]))
    assert (errors > 0.5).all() and "not known ahead" in message


def test_trailing_blanks_extend_a_forecast_and_stopped_rows_do_not():
    panel = {
        name: generate_seasonal_series(length)
        for name, length in (("full", 60), ("blank", 60), ("stopped", 50))
    }
    panel["blank"][-4:] = np.nan
    result = run_pipeline(build_frame(panel), "models=[theta]", horizon=3)
    forecast = result.forecast.groupby("id").agg(
        cutoff=("cutoff", "first"), first=("time", "min"), last=("time", "max")
    )
    assert forecast.map(lambda time: f"{time:%Y-%m}").T.to_dict("list") == {
        "full": ["2014-12", "2015-01", "2015-03"],
        "blank": ["2014-08", "2014-09", "2015-03"],
        "stopped": ["2014-02", "2014-03", "2014-05"],
    }
    assert list(get_notices(result, "trailing-gap")["id"]) == ["blank"]
    assert list(get_notices(result, "stopped-early")["id"]) == ["stopped"]


def test_the_future_rows_of_a_stopped_series_do_not_lengthen_the_horizon():
    current_frame, stopped_frame = (
        build_random_walk_regressor_frame(2),
        build_random_walk_regressor_frame(0)[:250].assign(id="b"),
    )
    stopped_frame.loc[220:, "y"] = np.nan
    result = run_pipeline(
        pd.concat([current_frame, stopped_frame]), "dataset.regressors=[walk]", "models=[naive]"
    )
    assert result.forecast.groupby("id").size().to_dict() == {"a": 2, "b": 2}


def test_the_hour_that_daylight_saving_skips_is_not_reported_as_a_gap():
    times = pd.date_range("2024-03-15", periods=720, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"id": "a", "time": times, "y": generate_seasonal_series(720, period=24)})
    assert get_notices(run_pipeline(frame, "models=[naive]", "backtest=none"), "imputed").empty
    notices = get_notices(run_pipeline(frame.drop(index=100), "models=[naive]", "backtest=none"), "imputed")
    assert notices["message"].item().startswith("Filled 1 of 720 ")
