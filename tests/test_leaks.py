"""Changing the data after a cutoff leaves the forecasts up to that cutoff bit-identical."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chronos_checkpoints import requires_chronos, write_random_checkpoint
from hierarchy_data import AGGREGATION_OVERRIDES, FAST_OVERRIDES, HIERARCHY_OVERRIDES, build_store_panel
from panel_models import PANEL_MODEL_OVERRIDE
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

MODEL_DIRECTORY = Path(__file__).parents[1] / "conf" / "models"
MODEL_NAMES = sorted(
    {path.stem for path in MODEL_DIRECTORY.glob("*.yaml")}
    - {"default", "gold", "italy", "singapore", "chronos2", "chronos3"}
)
WINDOW_OVERRIDES = ("backtest.schemes.expanding.count=5", "backtest.schemes.expanding.step=3")


def build_ragged_panel(freq="MS", period=12, length=100):
    """Return series that end on different dates, with gaps that span the cutoffs."""
    panel = {
        name: generate_seasonal_series(length - 5 * seed, seed, period) for seed, name in enumerate("abc")
    }
    panel["a"][length - 20 : length - 12] = np.nan
    panel["b"][[7, length - 19, length - 16]] = np.nan
    return build_frame(panel, freq)


def assert_no_leak(frame, *overrides, changed_columns=("y",), changed_ids="abc", lead=0):
    """Alter `changed_columns` of `changed_ids` from `lead` rows after a cutoff. Return the model names."""
    original_backtest = run_pipeline(frame, *overrides, horizon=6).backtest
    cutoffs = np.sort(original_backtest["cutoff"].unique())
    cutoff = cutoffs[len(cutoffs) // 2]
    steps_after_cutoff = (frame["time"] > cutoff).groupby(frame["id"]).cumsum()
    altered_frame = frame.copy()
    for column in changed_columns:
        is_changed = (steps_after_cutoff > (0 if column == "y" else lead)) & frame["id"].isin(
            list(changed_ids)
        )
        # Negative values must not change an earlier window's log scale or its lower bound of zero.
        altered_frame.loc[is_changed, column] *= np.random.default_rng(1).uniform(-1, 9, is_changed.sum())
    altered_backtest = run_pipeline(altered_frame, *overrides, horizon=6).backtest
    earlier_rows = [
        rows[rows["cutoff"] <= cutoff].drop(columns="y").reset_index(drop=True)
        for rows in (original_backtest, altered_backtest)
    ]
    pd.testing.assert_frame_equal(*earlier_rows, check_exact=True)
    assert (earlier_rows[0]["time"] > cutoff).any()
    assert not original_backtest["point"].equals(altered_backtest["point"])
    return set(earlier_rows[0]["model"])


def add_planned_price(frame, future_row_count):
    """Add a regressor with an effect on `y`, and mask the last `future_row_count` targets of each series."""
    price = np.random.default_rng(2).normal(10, 1, len(frame))
    is_future = frame.groupby("id").cumcount(ascending=False) < future_row_count
    return frame.assign(price=price, y=(frame["y"] + 5 * price).mask(is_future))


def test_no_model_leaks_future_data():
    assert assert_no_leak(
        build_ragged_panel(), f"models=[{','.join(MODEL_NAMES)}]", *WINDOW_OVERRIDES
    ) >= set(MODEL_NAMES)


@pytest.mark.parametrize("method", ["linear", "seasonal", "ffill", "zero"])
@pytest.mark.parametrize("outliers", [False, True])
def test_no_imputation_method_leaks_future_data(method, outliers):
    assert_no_leak(
        build_ragged_panel(), f"impute.method={method}", f"impute.outliers={outliers}", *WINDOW_OVERRIDES
    )


@pytest.mark.parametrize("scale", ["none", "log", "log1p", "boxcox", "auto"])
@pytest.mark.parametrize(
    "trend", [(), ("transform.trend=linear",), ("transform.trend=linear", "transform.future=hold")]
)
def test_no_transform_leaks_future_data(scale, trend):
    assert_no_leak(
        build_ragged_panel(),
        "models=[naive,theta,harmonic]",
        f"transform.scale={scale}",
        *trend,
        *WINDOW_OVERRIDES,
    )


def test_best_model_selection_does_not_leak_future_data():
    assert "best" in assert_no_leak(build_ragged_panel(), "forecast.model=best", *WINDOW_OVERRIDES)


@pytest.mark.parametrize(
    "scheme", ["{kind:sliding,train:40,step:2,gap:2,count:9}", "{kind:expanding,step:1,count:9}"]
)
def test_no_scheme_leaks_future_data(scheme):
    assert_no_leak(build_ragged_panel(), "backtest=none", f"+backtest.schemes.other={scheme}")


def test_best_window_selection_does_not_leak_the_holdout():
    scheme = "+backtest.schemes.other={kind:sliding,train:40,step:6,best:mae}"
    frame = build_frame(generate_seasonal_series(100))
    forecasts = []
    for factor in (1, 7):
        frame.loc[80:, "y"] *= factor
        forecasts.append(run_pipeline(frame, "backtest=none", scheme, horizon=6).backtest.drop(columns="y"))
    assert len(forecasts[0])
    pd.testing.assert_frame_equal(*forecasts, check_exact=True)


def test_holidays_and_multiple_seasons_do_not_leak_future_data():
    frame = build_ragged_panel("D", 7, 800)
    frame["y"] += 30 * np.sin(2 * np.pi * frame["time"].dt.day_of_year / 365) - 30 * (
        frame["time"].dt.day_of_year == 1
    )
    settings = ("dataset.country=US", "impute.ignore=[2010-06-01/2010-06-20]", "models=[default,stl]")
    assert "harmonic_arma" in assert_no_leak(frame, *settings, *WINDOW_OVERRIDES)


def test_structural_zeros_do_not_leak_future_data():
    frame = build_ragged_panel("D", 7)
    is_zero = (frame["time"].dt.day_of_week == 6) & (frame["time"] < "2010-04-01")
    assert_no_leak(frame.assign(y=frame["y"].mask(is_zero, 0)), *WINDOW_OVERRIDES)


def test_intermittent_demand_models_do_not_leak_future_data():
    frame = build_ragged_panel("W")
    frame["y"] = frame["y"].round() * (np.random.default_rng(0).random(len(frame)) < 0.4)
    assert {"croston", "tsb"} <= assert_no_leak(frame, *WINDOW_OVERRIDES)


def test_a_regressor_that_is_not_known_ahead_is_not_read_from_the_future():
    frame = build_ragged_panel()
    frame["price"] = np.random.default_rng(2).normal(10, 1, len(frame))
    frame["y"] += 5 * frame["price"]
    assert_no_leak(frame, "dataset.regressors=[price]", *WINDOW_OVERRIDES, changed_columns=("y", "price"))


def test_the_leak_assertion_detects_a_regressor_that_is_read_ahead():
    frame = build_ragged_panel()
    frame["price"] = np.random.default_rng(2).normal(10, 1, len(frame))
    with pytest.raises(AssertionError, match="different"):
        assert_no_leak(
            frame,
            "dataset.regressors=[price]",
            "effects.known=[price]",
            *WINDOW_OVERRIDES,
            changed_columns=("price",),
        )


@pytest.mark.parametrize("lead", [1, 3])
def test_a_regressor_with_a_short_lead_is_read_only_up_to_that_lead(lead):
    frame, overrides = (
        add_planned_price(build_ragged_panel(), lead),
        ("dataset.regressors=[price]", *WINDOW_OVERRIDES),
    )
    assert_no_leak(frame, *overrides, changed_columns=("y", "price"), lead=lead)
    with pytest.raises(AssertionError, match="different"):
        assert_no_leak(frame, *overrides, changed_columns=("price",), lead=lead - 1)


@pytest.mark.parametrize("refit_interval", [1, 4])
def test_a_panel_model_does_not_leak_the_future_data_of_other_series(refit_interval):
    overrides = PANEL_MODEL_OVERRIDE, f"+models.pooled.refit_interval={refit_interval}", *WINDOW_OVERRIDES
    assert "pooled" in assert_no_leak(build_ragged_panel(), *overrides, changed_ids="ab")


@pytest.mark.parametrize("deletion", ["scattered", "all", "one_series"])
def test_deleting_later_rows_changes_no_earlier_forecast(deletion):
    frame, cutoff = add_planned_price(build_ragged_panel(), 0), pd.Timestamp("2015-12-01")
    scheme = "+backtest.schemes.fixed={train:60,step:3,count:99,horizon:6}"
    overrides = (
        "backtest=none",
        scheme,
        PANEL_MODEL_OVERRIDE,
        "dataset.regressors=[price]",
        "forecast.model=best",
    )
    # A window needs test rows, so the last row of the horizon is kept.
    last_test_time = cutoff + pd.DateOffset(months=6)
    is_deletable = (frame["time"] > cutoff) & (frame["time"] != last_test_time)
    is_deleted = {"scattered": frame.index % 3 == 0, "all": True, "one_series": frame["id"] == "a"}[
        deletion
    ] & is_deletable
    original_backtest, altered_backtest = (
        run_pipeline(rows, *overrides, horizon=6).backtest for rows in (frame, frame[~is_deleted])
    )
    keys = ["id", "model", "cutoff", "time"]
    earlier_rows = altered_backtest[altered_backtest["cutoff"] <= cutoff].set_index(keys).sort_index()
    pd.testing.assert_frame_equal(
        earlier_rows, original_backtest.set_index(keys).loc[earlier_rows.index], check_exact=True
    )
    assert earlier_rows.xs(cutoff, level="cutoff").index.get_level_values("id").nunique() == 3 and len(
        altered_backtest
    ) < len(original_backtest)


@requires_chronos
@pytest.mark.parametrize("generation", [2, 3])
def test_a_pretrained_member_reads_no_future_target_and_no_regressor_beyond_its_lead(generation, tmp_path):
    name, frame = f"chronos{generation}", add_planned_price(build_ragged_panel(), 2)
    checkpoint = f"models.{name}.checkpoint={write_random_checkpoint(tmp_path, generation)}"
    overrides = (f"models=[theta,{name}]", checkpoint, "dataset.regressors=[price]", *WINDOW_OVERRIDES)
    assert {name, "ensemble"} <= assert_no_leak(frame, *overrides, changed_columns=("y", "price"), lead=2)


def test_repairs_do_not_leak_future_data():
    panel = {name: generate_seasonal_series(100, seed, noise=0.01) for seed, name in enumerate("abcde")}
    panel["a"][[60, 87]] *= 9
    panel["b"][:30] = 0
    panel["c"][78:] += 300
    panel["d"][76:] = 0
    panel["e"][87:] *= 3  # at a cutoff, only later rows distinguish this from a shock
    frame = build_frame(panel)
    notices = run_pipeline(frame, "backtest=none").notices
    assert {"shock", "launch", "level-shift", "discontinuation"} <= set(notices["kind"])
    assert_no_leak(
        frame, "backtest.schemes.expanding.count=12", "backtest.schemes.expanding.step=1", changed_ids="abcde"
    )


def test_derived_terms_events_and_days_of_the_month_do_not_leak_future_data():
    rng = np.random.default_rng(0)
    temperature, promotion = rng.normal(15, 5, 300), 1.0 * (rng.random(300) < 0.1)
    frame = build_frame(rng.normal(500, 2, 300), "D", temperature=temperature, promotion=promotion)
    frame["y"] += (temperature - 15) ** 2 + 5 * np.roll(temperature, 1) + promotion * rng.normal(100, 30, 300)
    frame["y"] = (frame["y"] + 200 * frame["time"].dt.is_month_start).mask(frame.index >= 298)
    overrides = ("dataset.regressors=[temperature,promotion]", *WINDOW_OVERRIDES)
    assert_no_leak(frame, *overrides, changed_columns=("y", "temperature", "promotion"), lead=2)


@pytest.mark.parametrize("method", [None, "auto", "mint"])
@pytest.mark.parametrize("change", ["values", "deletion"])
def test_dependence_and_reconciliation_weights_do_not_leak_future_data(method, change):
    frame, cutoff = build_store_panel(), pd.Timestamp("2014-09-01")
    frame.loc[(frame["id"] == "ay") & frame["time"].between("2014-08", "2014-11"), "y"] = np.nan
    frame = frame.query("not (id == 'ax' and time < '2014-05' or id == 'bx' and time < '2015-01')")
    is_later = frame["time"] > cutoff
    if change == "values":
        altered_frame = frame.assign(
            y=frame["y"] * np.where(is_later, np.random.default_rng(1).uniform(-1, 9, len(frame)), 1)
        )
    else:
        altered_frame = frame[~(is_later & (frame["id"] == "by") & (frame["time"] < "2015-06"))]
    overrides = (*HIERARCHY_OVERRIDES, f"hierarchy.method={method}") if method else ()
    overrides += ("backtest=none", "+backtest.schemes.fixed={train:30,step:3,count:99,horizon:6}")
    results = [
        run_pipeline(rows, *overrides, *AGGREGATION_OVERRIDES, *FAST_OVERRIDES, horizon=6)
        for rows in (frame, altered_frame)
    ]
    aggregations = (
        pd.read_parquet(result._workspace.get_interim_path("backtest", "aggregations")) for result in results
    )
    for tables, keys in (
        ((result.backtest for result in results), ["model", "time"]),
        (aggregations, ["name", "end"]),
    ):
        original_backtest, altered_backtest = (
            rows.drop(columns="y").set_index(["cutoff", "id", *keys]).sort_index() for rows in tables
        )
        earlier_rows = altered_backtest[:cutoff]
        assert earlier_rows.index[-1][0] == cutoff and not original_backtest.equals(altered_backtest)
        pd.testing.assert_frame_equal(
            earlier_rows, original_backtest.loc[earlier_rows.index], check_exact=True
        )


@pytest.mark.parametrize("changed_ids", ["abc", "b"])
def test_boosted_trees_and_ensemble_weights_do_not_leak_future_data(changed_ids):
    frame = add_planned_price(build_ragged_panel("D", 7, 260), 6)
    models = "models=[theta,autoregression,gradient_boosting,empirical]"
    settings = (
        "dataset.regressors=[price]",
        "backtest.schemes.expanding.count=10",
        "models.gradient_boosting.rows=1000",
    )
    assert assert_no_leak(
        frame, models, *settings, changed_columns=("y", "price"), changed_ids=changed_ids, lead=6
    ) >= {
        "gradient_boosting",
        "ensemble",
    }
