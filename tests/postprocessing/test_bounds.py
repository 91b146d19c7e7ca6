import numpy as np
import pytest
from synthetic_data import build_frame, run_pipeline

from foreproof import InputError

VALUE_COLUMNS = ["point", "mean", "lo_95", "hi_95", "lo_99.99", "hi_99.99"]
RANDOM_WALK_WITH_DRIFT = 50 + np.random.default_rng(0).normal(0.5, 2, 60).cumsum()


def test_bounds_apply_to_the_forecast_and_the_backtest():
    lower, upper = RANDOM_WALK_WITH_DRIFT.min() - 1, RANDOM_WALK_WITH_DRIFT.max() + 1
    overrides = "models=[drift]", f"forecast.bounds=[{lower},{upper}]", "forecast.levels=[95,99.99]"
    result = run_pipeline(build_frame(RANDOM_WALK_WITH_DRIFT), *overrides)
    assert result.forecast[VALUE_COLUMNS].max(axis=None) == upper
    assert result.backtest[VALUE_COLUMNS].min(axis=None) == lower


def test_a_null_lower_bound_is_still_inferred_and_a_given_one_replaces_zero():
    frame = build_frame(np.abs(np.random.default_rng(0).normal(0, 5, 60)))
    overrides = "models=[naive]", "transform.scale=none"
    assert run_pipeline(frame, *overrides, "forecast.bounds=[null,20]").forecast["lo_95"].min() == 0
    assert run_pipeline(frame, *overrides, "forecast.bounds=[-3,null]").forecast["lo_95"].min() == -3


def test_bounds_in_the_wrong_order_are_rejected():
    with pytest.raises(InputError, match="lower bound 5 must be less"):
        run_pipeline(build_frame(RANDOM_WALK_WITH_DRIFT), "forecast.bounds=[5,1]")
