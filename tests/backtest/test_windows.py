import numpy as np
import pandas as pd
import pytest
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof.backtest.settings import Scheme
from foreproof.backtest.windows import WindowPlanner
from foreproof.core.calendar import Calendar


def get_row_ranges(length, horizon=12, start=0, series_count=1, **scheme):
    """Return each window's first training row, and the exclusive ends of its training and test rows."""
    end = start + length - 1
    planner = WindowPlanner(Scheme(**scheme), Calendar(season=12), horizon, series_count, end, length)
    return [
        (stop - (window.max_training_length or stop), stop, min(stop + window.horizon, length))
        for window in planner.generate_windows(start, end)
        for stop in [window.cutoff + 1 - start]
    ]


def run_naive_backtest(frame, horizon):
    return run_pipeline(frame, "models=[naive]", horizon=horizon).backtest


def test_a_holdout_splits_at_a_fraction_or_at_the_last_horizon():
    assert get_row_ranges(2511, kind="holdout", train=0.8) == [(0, 2008, 2511)]
    assert get_row_ranges(100, kind="holdout") == [(0, 88, 100)]


def test_sliding_windows_keep_their_size_and_a_gap_delays_the_test():
    assert get_row_ranges(40, kind="sliding", train=20, horizon=5, step=6, gap=2, anchor="start") == [
        (0, 20, 27),
        (6, 26, 33),
        (12, 32, 39),
    ]


def test_all_default_cutoffs_except_the_latest_are_on_a_fixed_grid():
    for start in (0, 5, -31):
        assert {(start + stop) % 12 for _, stop, _ in get_row_ranges(200, start=start)[:-1]} == {0}
    assert get_row_ranges(720)[1:] == get_row_ranges(732)[:-1]


@pytest.mark.parametrize("length", range(600, 613))
def test_default_windows_cover_the_last_row_without_overlap_and_an_append_changes_at_most_two(length):
    windows = get_row_ranges(length)
    assert windows[-1][2] == length
    assert all(window[2] <= next_window[1] for window, next_window in zip(windows, windows[1:], strict=False))
    assert len(set(get_row_ranges(length + 1)) - set(windows)) <= 2


@pytest.mark.parametrize(
    ("series_count", "window_count"), [(1, 36), (2, 24), (100, 6), (150, 4), (151, 3), (100_000, 3)]
)
def test_the_default_count_depends_on_the_number_of_series(series_count, window_count):
    assert len(get_row_ranges(1000, series_count=series_count)) == window_count


def test_one_series_of_over_5000_rows_has_24_windows():
    assert (len(get_row_ranges(5000)), len(get_row_ranges(5001))) == (36, 24)


@pytest.mark.parametrize("length", range(5, 60))
def test_every_series_of_five_rows_or_more_has_a_window(length):
    windows = get_row_ranges(length)
    assert windows and all(4 <= stop < end <= length for _, stop, end in windows)


@pytest.mark.parametrize("start", pd.date_range("2021-01-03", periods=8, freq="W")[::3])
def test_121_weeks_give_at_least_four_disjoint_windows(start):
    backtest = run_naive_backtest(build_frame(generate_seasonal_series(121), "W", start), 8)
    assert backtest["cutoff"].nunique() >= 4 and backtest["time"].is_unique


def test_series_with_the_same_end_time_share_their_cutoffs():
    frame = build_frame({name: generate_seasonal_series(120, seed) for seed, name in enumerate("abc")})
    row_numbers = frame.groupby("id").cumcount()
    backtest = run_naive_backtest(frame[row_numbers >= frame["id"].map({"a": 0, "b": 55, "c": 80})], 12)
    cutoffs = backtest.groupby("id")["cutoff"].unique().map(list)
    assert len(cutoffs["c"]) and all(cutoffs[name] == cutoffs["a"][-len(cutoffs[name]) :] for name in "bc")


def test_a_series_that_ends_earlier_gets_its_latest_windows_from_the_shared_grid():
    frame = build_frame({"a": generate_seasonal_series(203), "b": generate_seasonal_series(150)})
    backtest = run_naive_backtest(frame, 12)
    cutoffs = backtest.groupby("id")["cutoff"].unique()
    assert {cutoff.month for cutoff in [*cutoffs["a"][:-1], *cutoffs["b"]]} == {12}
    assert backtest.query("id == 'b'")["time"].max() == frame.query("id == 'b'")["time"].max()


@pytest.mark.parametrize("horizon", [6, 24, 36, 48])
def test_hourly_cutoffs_have_the_time_of_day_of_the_last_row(horizon):
    frame = build_frame(generate_seasonal_series(24 * 40 + 11, period=24), "h")
    backtest = run_naive_backtest(frame, horizon)
    assert np.unique(backtest["cutoff"].dt.hour) == [10] and backtest["cutoff"].nunique() >= 4
    assert horizon < 24 or backtest["time"].max() == frame["time"].max()


@pytest.mark.parametrize(("known", "step_count"), [("null", 8), ("[price]", 13)])
def test_the_default_horizon_exceeds_the_future_rows_only_if_regressors_are_declared_known(known, step_count):
    frame = build_frame(
        np.append(generate_seasonal_series(120), [np.nan] * 8), "W", price=np.arange(128.0) % 5
    )
    result = run_pipeline(frame, "models=[naive]", "dataset.regressors=[price]", f"effects.known={known}")
    assert (len(result.forecast), result.backtest["step"].max()) == (8, step_count)
