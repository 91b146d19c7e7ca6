import numpy as np
import pandas as pd
import pytest
from hierarchy_data import (
    AGGREGATION_OVERRIDES,
    FAST_OVERRIDES,
    HIERARCHY_OVERRIDES,
    assert_coherent,
    build_store_panel,
)
from synthetic_data import get_notices, run_pipeline

import foreproof
from foreproof import InputError
from foreproof.execution import executor
from foreproof.storage import series_table


def run_hierarchy(frame, *overrides):
    return run_pipeline(frame, *HIERARCHY_OVERRIDES, *FAST_OVERRIDES, *overrides, horizon=6)


def build_ragged_store_panel():
    """Series "ax" has three months of data, "by" ends seven months early, and "ay" has gaps."""
    frame = build_store_panel()
    frame.loc[(frame["id"] == "ay") & (frame["time"].dt.month == 5), "y"] = np.nan
    return frame.query("not (id == 'ax' and time < '2015-08' or id == 'by' and time > '2015-03-01')")


def get_total(table, column):
    return table[table["id"] == "Total"].set_index("time")[column]


@pytest.fixture(scope="module")
def result():
    return run_hierarchy(build_store_panel(), *AGGREGATION_OVERRIDES)


@pytest.mark.parametrize("method", ["auto", "bottom_up", "ols", "wls", "mint"])
def test_intermittent_series_are_coherent_and_nonnegative(method):
    frame, rng = build_ragged_store_panel(), np.random.default_rng(0)
    frame = frame.assign(
        y=frame["y"] * np.where(frame["store"] == "a", 0.01 * rng.poisson(0.3, len(frame)), 1)
    )
    result = run_hierarchy(frame, f"hierarchy.method={method}")
    paths = result.sample_paths(path_count=20).merge(result.forecast)
    assert_coherent(result.forecast, "mean")
    assert_coherent(paths, "value", ("path", "time"))
    assert paths["value"].min() >= 0 and (result.forecast[["mean", "lo_95"]] >= 0).all(axis=None)


def test_a_sum_has_a_level_and_nulls_in_the_columns_that_it_sums_over(result):
    keys = result.forecast.drop_duplicates("id").set_index("id")[["store", "category", "level"]].fillna("")
    assert keys.loc[["Total", "store=a", "category=x", "ax"]].to_numpy().tolist() == [
        ["", "", "total"],
        ["a", "", "store"],
        ["", "x", "category"],
        ["a", "x", "bottom"],
    ]


def test_the_default_paths_have_the_forecasts_means_and_quantiles(result):
    paths = result.sample_paths().groupby(["id", "time"])["value"]
    forecast = result.forecast.set_index(["id", "time"])
    np.testing.assert_allclose(paths.mean(), forecast["mean"])
    np.testing.assert_allclose(paths.agg(np.quantile, 0.9, method="hazen"), forecast["hi_80"])


def test_sums_over_time_and_the_backtests_chosen_rows_are_coherent(result):
    assert_coherent(result.aggregations.query("name == 'next4'"), "mean", ("start",))
    keys = result.forecast.drop_duplicates("id")[["id", "store", "category", "level"]]
    chosen_rows = result.backtest.query("chosen").merge(keys)
    assert set(chosen_rows["model"]) == {"reconciled"}
    for column in ("mean", "y"):
        assert_coherent(chosen_rows, column, ("cutoff", "time"))


def test_the_summary_scores_each_level_before_and_after_reconciliation(result):
    rows = result.backtest[result.backtest["id"].str.startswith("store=")]
    errors = (rows["point"] - rows["y"]).abs().groupby(rows["model"]).mean()
    scores = result._summary["levels"]["store"]
    assert (scores["mae"], scores["unreconciled_mae"]) == pytest.approx(
        (errors["reconciled"], errors["ensemble"])
    )


@pytest.mark.parametrize("horizon", [2, 9])
def test_predict_is_coherent_and_matches_the_run(result, horizon):
    predicted_forecast = result.predict(horizon)
    assert_coherent(predicted_forecast, "mean")
    shared_rows = (
        table.query(f"step <= {min(horizon, 6)}").reset_index(drop=True)
        for table in (predicted_forecast, result.forecast)
    )
    pd.testing.assert_frame_equal(*shared_rows, rtol=1e-9)


def test_a_backtest_window_equals_the_forecast_from_the_same_rows():
    frame, scheme = build_ragged_store_panel(), "+backtest.schemes.fixed={train:30,step:6,horizon:6,count:99}"
    backtest = run_hierarchy(frame, "backtest=none", scheme).backtest.query("chosen")
    cutoff = backtest["cutoff"].max()
    forecast = run_hierarchy(frame[frame["time"] <= cutoff], "backtest=none", scheme).forecast
    expected, columns = (
        backtest[backtest["cutoff"] == cutoff].set_index(["id", "time"]),
        ["mean", "point", "hi_95"],
    )
    actual = forecast.set_index(["id", "time"]).loc[expected.index]
    pd.testing.assert_frame_equal(actual[columns], expected[columns], check_exact=True)


def test_the_batch_size_changes_no_result(result, monkeypatch):
    monkeypatch.setattr(series_table, "BATCH_SERIES", 5)
    small_batch_result = run_hierarchy(build_store_panel(), *AGGREGATION_OVERRIDES)
    pd.testing.assert_frame_equal(small_batch_result.forecast, result.forecast, check_exact=True)
    pd.testing.assert_frame_equal(small_batch_result.aggregations, result.aggregations, check_exact=True)
    pd.testing.assert_frame_equal(
        small_batch_result.sample_paths(3), result.sample_paths(3), check_exact=True
    )


def test_sampling_in_workers_changes_no_result(result, monkeypatch):
    for name in ("MIN_SECONDS_TO_START_POOL", "MIN_SECONDS_TO_REUSE_POOL"):
        monkeypatch.setattr(executor, name, -1e9)
    parallel_result = run_hierarchy(build_store_panel(), *AGGREGATION_OVERRIDES, "workers=2")
    pd.testing.assert_frame_equal(parallel_result.backtest, result.backtest, check_exact=True)
    assert parallel_result._summary["aggregations"] == result._summary["aggregations"]


def test_a_gap_in_a_member_does_not_reduce_the_total():
    frame = build_store_panel()
    expected = frame.groupby("time")["y"].sum()
    is_gap = (frame["id"] == "ay") & frame["time"].between("2013-02", "2013-09")
    is_late = (frame["id"] == "bz") & (frame["time"] == frame["time"].max())
    result = run_hierarchy(frame[~is_gap & ~is_late])
    np.testing.assert_allclose(get_total(result.series, "y"), expected, rtol=0.025)
    assert get_notices(result, "late-series")["id"].tolist() == ["bz"]
    assert result.forecast["id"].nunique() == 12


@pytest.mark.parametrize("method", ["auto", "ols"])
@pytest.mark.parametrize("change", ["launch", "delisting"])
def test_a_recent_launch_or_delisting_does_not_change_the_other_series(change, method):
    frame = build_store_panel()
    is_recent, is_changed = frame["time"] >= "2015-09", frame["id"] == "ax"
    expected = run_hierarchy(frame[~is_changed], f"hierarchy.method={method}").forecast
    result = run_hierarchy(
        frame[~is_changed | (is_recent == (change == "launch"))], f"hierarchy.method={method}"
    )
    other_series_totals = (
        result.forecast.query("level == 'bottom' and id != 'ax'").groupby("time")["mean"].sum()
    )
    np.testing.assert_allclose(other_series_totals, get_total(expected, "mean"), rtol=0.02)
    assert get_total(result.series, "y").notna().sum() == 70
    assert ("ax" in set(result.forecast["id"])) == (change == "launch")
    assert len(get_notices(result, "delisted")) == (change == "delisting")


def test_totals_in_the_input_file_are_not_counted_twice():
    frame = build_store_panel().drop(columns="id")
    totals = frame.groupby(["time", "store"], as_index=False)["y"].sum().assign(category="Total")
    overrides = "hierarchy.levels=[[],[store]]", "backtest=none", "report=none", *FAST_OVERRIDES
    result_without_totals, result_with_totals = (
        foreproof.run(table, *overrides, id=["store", "category"], target="y")
        for table in (frame, pd.concat([frame, totals]))
    )
    pd.testing.assert_frame_equal(result_with_totals.forecast, result_without_totals.forecast)
    assert "totals of others" in get_notices(result_with_totals, "hierarchy")["message"].item()


def test_bounds_apply_to_the_members_and_not_to_their_sums():
    forecast = run_hierarchy(build_store_panel(), "forecast.bounds=[0,170]").forecast
    assert forecast.query("level == 'bottom'")["hi_95"].max() == 170
    assert get_total(forecast, "mean").min() > 700
    assert_coherent(forecast, "mean")


def test_the_best_model_of_each_series_is_reconciled():
    backtest = run_hierarchy(build_store_panel(), "forecast.model=best").backtest
    assert set(backtest.query("chosen")["model"]) == {"reconciled"} and "best" in set(backtest["model"])


def test_a_sum_has_the_mean_of_its_members_regressors():
    frame = build_store_panel().assign(price=lambda rows: np.arange(len(rows)) % 11)
    frame.loc[frame["time"] > "2015-04-01", "y"] = np.nan
    result = run_hierarchy(frame, "dataset.regressors=[price]")
    np.testing.assert_allclose(get_total(result.series, "price"), frame.groupby("time")["price"].mean())
    assert_coherent(result.forecast, "mean")


@pytest.mark.parametrize(
    ("levels", "message"),
    [("[[region]]", "dataset.attributes"), ("[store]", "list of columns"), ("[[id]]", "no level")],
)
def test_invalid_levels_raise_an_error_that_names_the_cause(levels, message):
    with pytest.raises(InputError, match=message):
        run_hierarchy(build_store_panel(), f"hierarchy.levels={levels}")


@pytest.mark.parametrize(
    "overrides",
    [
        ("backtest=holdout",),
        ("+backtest.schemes.other={kind:sliding,train:30,gap:2,count:3}",),
        ("backtest=none",),
    ],
)
def test_any_scheme_gives_a_coherent_forecast(overrides):
    result = run_hierarchy(build_ragged_store_panel(), *overrides, *AGGREGATION_OVERRIDES)
    assert_coherent(result.forecast, "mean")
    assert_coherent(result.aggregations.query("name == 'next4'"), "mean", ("start",))


@pytest.mark.parametrize("last_time", ["2023-10-28 23:00", "2023-03-25 23:00", "2023-10-31 23:00"])
def test_hourly_series_are_coherent_across_a_dst_transition(last_time):
    times = pd.date_range(end=last_time, periods=24 * 12, freq="h", tz="Europe/Berlin")
    rng = np.random.default_rng(0)
    frame = pd.concat(
        pd.DataFrame({"id": name, "time": times, "y": rng.normal(50, 2, len(times))}) for name in "ab"
    )
    result = run_pipeline(frame, "hierarchy.levels=[[]]", "models=[seasonal_naive]", "workers=1", horizon=24)
    np.testing.assert_allclose(get_total(result.series, "y"), frame.groupby("time")["y"].sum())
    assert result.forecast["hi_80"].notna().all() and len(result.forecast) == 3 * 24
    assert_coherent(result.forecast, "mean")


@pytest.mark.parametrize("value", [0.0, 7.0, -3.0])
@pytest.mark.parametrize("length", [3, 40])
def test_constant_series_have_constant_sums(value, length):
    forecast = run_hierarchy(build_store_panel(length).assign(y=value)).forecast
    np.testing.assert_allclose(
        forecast.query("id == 'Total'")[["mean", "lo_95", "hi_95"]], 6 * value, atol=1e-6
    )
