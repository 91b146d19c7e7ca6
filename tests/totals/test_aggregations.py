import numpy as np
import pandas as pd
import pytest
from hierarchy_data import AGGREGATION_OVERRIDES, FAST_OVERRIDES, build_store_panel
from synthetic_data import build_frame, generate_seasonal_series, get_notices, run_pipeline

from foreproof import InputError


def run_aggregation(frame, aggregation, *overrides, horizon):
    return run_pipeline(
        frame, f"+forecast.aggregations.a={aggregation}", *FAST_OVERRIDES, *overrides, horizon=horizon
    )


@pytest.fixture(scope="module")
def result():
    overrides = (*AGGREGATION_OVERRIDES, *FAST_OVERRIDES, "forecast.quantiles=[0.95]")
    return run_pipeline(build_store_panel(), *overrides, horizon=6)


def test_a_sum_has_the_sum_of_the_means_and_an_interval_narrower_than_the_sum_of_the_bounds(result):
    rows = result.aggregations.query("name == 'next4'").set_index("id")
    sums = result.forecast.query("step <= 4").groupby("id")[["mean", "lo_80", "hi_80"]].sum()
    np.testing.assert_allclose(rows["mean"], sums["mean"])
    assert (sums["lo_80"] < rows["lo_80"]).all() and (rows["hi_80"] < sums["hi_80"]).all()
    assert (rows["hi_80"] < rows["q_0.95"]).all() and (rows["q_0.95"] < rows["hi_95"]).all()


def test_paths_match_the_forecast_quantiles_and_aggregations(result):
    paths = result.sample_paths(path_count=3000).merge(result.forecast)
    for column, probability in {"lo_95": 0.025, "lo_80": 0.1, "point": 0.5, "hi_80": 0.9}.items():
        fractions_below = (paths["value"] <= paths[column]).groupby([paths["id"], paths["time"]]).mean()
        np.testing.assert_allclose(fractions_below, probability, atol=0.02)
    sums = paths.query("step <= 4").groupby(["id", "path"])["value"].sum().unstack("id")
    bounds = result.aggregations.query("name == 'next4'").set_index("id")["hi_80"]
    np.testing.assert_allclose((sums <= bounds).mean(), 0.9, atol=0.025)


def test_paths_depend_on_the_seed_and_keep_their_values_when_more_are_drawn(result):
    five_paths = result.sample_paths(path_count=5, seed=3)
    pd.testing.assert_frame_equal(
        result.sample_paths(1200, 3).query("path < 5").reset_index(drop=True), five_paths
    )
    assert (result.sample_paths(path_count=5, seed=4)["value"] != five_paths["value"]).all()


@pytest.mark.parametrize("arguments", [{"path_count": 0}, {"path_count": 2.5}, {"seed": -1}])
def test_an_invalid_path_count_or_seed_raises_input_error(result, arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        result.sample_paths(**arguments)


def test_paths_of_a_run_with_no_aggregations_reproduce_a_common_shock():
    rng = np.random.default_rng(0)
    common_shock = rng.normal(0, 5, 120)
    frame = build_frame({f"s{index}": 100 + common_shock + rng.normal(0, 1, 120) for index in range(4)})
    result = run_pipeline(frame, *FAST_OVERRIDES, horizon=3)
    values = result.sample_paths().pivot(index=["path", "time"], columns="id", values="value")
    assert result.aggregations.empty
    assert values.corr().to_numpy().min() > 0.85


def test_the_backtest_scores_each_aggregation_against_its_actual_value(result, tmp_path):
    rows = pd.read_parquet(result.save(tmp_path) / "data/interim/backtest/aggregations.parquet")
    series = result.series.set_index(["id", "time"])["y"]
    for row in rows.iloc[::17].itertuples():
        values = series[row.id][row.start : row.end]
        assert row.y == pytest.approx(values.sum() if row.name == "next4" else values.max())
    scores, rows = result._summary["aggregations"]["next4"], rows.query("name == 'next4'")
    assert scores["mae"] == pytest.approx((rows["point"] - rows["y"]).abs().mean())
    assert scores["coverage_80"] == pytest.approx(rows.eval("lo_80 <= y <= hi_80").mean())


@pytest.mark.parametrize("function", ["sum", "mean", "max", "min"])
def test_a_partly_observed_month_includes_its_observed_days(function):
    frame = build_frame(generate_seasonal_series(135, period=7), "D", "2024-01-01")  # to 14 May
    result = run_aggregation(frame, f"{{function:{function},period:MS}}", horizon=28)
    (row,) = result.aggregations.itertuples()
    assert (row.start, row.end) == (pd.Timestamp("2024-05-01"), pd.Timestamp("2024-05-31"))
    observed_y, paths = frame["y"].to_numpy()[-14:], result.sample_paths().query("time <= '2024-05-31'")
    values = np.column_stack([np.tile(observed_y, (1000, 1)), paths["value"].to_numpy().reshape(1000, 17)])
    expected = getattr(np, function)(values, axis=1)
    assert row.mean == pytest.approx(expected.mean(), abs=0.2 * expected.std() + 1e-9)


def test_a_gap_in_the_observed_part_is_interpolated_with_a_notice():
    frame = build_frame(np.full(135, 10.0), "D", "2024-01-01")
    frame.loc[[128, 132], "y"] = np.nan
    result = run_aggregation(frame, "{function:sum,period:MS}", horizon=28)
    assert result.aggregations["point"].tolist() == pytest.approx([310])
    assert "2 missing values" in get_notices(result, "aggregation-gap")["message"].item()


@pytest.mark.parametrize(("last_time", "hour_count"), [("2023-10-28 23:00", 25), ("2023-03-25 23:00", 23)])
def test_a_day_with_a_dst_transition_sums_all_its_hours(last_time, hour_count):
    times = pd.date_range(end=last_time, periods=24 * 20, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"id": "a", "time": times, "y": 2.0})
    rows = run_aggregation(frame, "{function:sum,period:D}", horizon=49).aggregations
    assert rows["point"].tolist() == pytest.approx([2 * hour_count, 48])


def test_a_week_ends_on_its_anchor_day():
    frame = build_frame(generate_seasonal_series(100, period=7), "D", "2024-01-01")
    rows = run_aggregation(frame, "{function:sum,period:W-SAT}", horizon=14).aggregations
    assert set(rows["start"].dt.day_name()) == {"Sunday"} and set(rows["end"].dt.day_name()) == {"Saturday"}


@pytest.mark.parametrize(
    ("aggregation", "message"),
    [
        ("{function:sum,steps:9}", "forecast.horizon to 9"),
        ("{function:sum,period:YS}", "forecast.horizon to 12"),
        ("{function:sum}", "exactly one of"),
        ("{function:sum,period:fortnight}", "not a period"),
        ("{function:median,steps:2}", "function"),
    ],
)
def test_an_invalid_aggregation_raises_an_error_that_names_the_cause(aggregation, message):
    with pytest.raises(InputError, match=message):
        run_aggregation(build_frame(generate_seasonal_series(48)), aggregation, horizon=6)
