"""Windows on revised data: the vintages that they read, and the correction of systematic revisions."""

import numpy as np
import pandas as pd
import pytest
from panel_models import PANEL_MODEL_OVERRIDE
from synthetic_data import generate_vintages, get_notices, run_pipeline

WINDOW_OVERRIDES = ("backtest=none", "+backtest.schemes.fixed={train:30,step:1,count:99}")
NO_CORRECTION_OVERRIDE = "dataset.correct_revisions=false"


def run_naive_model(frame, *overrides):
    return run_pipeline(
        frame,
        "dataset.as_of=as_of",
        "models=[naive]",
        "transform.scale=none",
        *WINDOW_OVERRIDES,
        *overrides,
        horizon=2,
    )


def get_naive_rows(result):
    return result.backtest.query("model == 'naive'").set_index(["id", "cutoff"])


@pytest.mark.parametrize("delay_days", [0, 4, 45])
def test_a_window_trains_on_its_first_report_and_is_scored_on_the_latest(delay_days):
    frame = generate_vintages(delay_days=delay_days)
    reports = frame.sort_values("as_of").groupby(["id", "time"])["y"]
    rows = get_naive_rows(run_naive_model(frame, NO_CORRECTION_OVERRIDE))
    assert rows.index.nunique() > 40
    np.testing.assert_allclose(rows["point"], reports.first()[rows.index])
    np.testing.assert_array_equal(
        rows["y"], reports.last()[rows.reset_index().set_index(["id", "time"]).index]
    )


def test_a_cutoff_with_no_release_reads_the_previous_release_and_no_cutoff_precedes_the_first():
    frame = generate_vintages()
    times = np.sort(frame["time"].unique())
    frame = frame[(frame["as_of"] >= times[40]) & (frame["as_of"] != times[50])]
    points = (
        get_naive_rows(run_naive_model(frame, NO_CORRECTION_OVERRIDE))["point"]["a"].groupby("cutoff").first()
    )
    assert points.index.min() == times[40]
    assert points[times[50]] == points[times[49]] != points[times[48]]


@pytest.mark.parametrize(
    ("completeness", "offset"),
    [((0.6, 0.8, 0.9), 0), ((1.3, 1.1), 0), ((0.6, 0.8, 0.9), -100)],
    ids=["too low", "too high", "signed"],
)
def test_systematic_revisions_are_corrected_with_a_notice(completeness, offset):
    frame = generate_vintages(completeness)
    frame["y"] += offset
    corrected_result, uncorrected_result = (
        run_naive_model(frame),
        run_naive_model(frame, NO_CORRECTION_OVERRIDE),
    )
    assert corrected_result.scores["mae"].min() < 0.5 * uncorrected_result.scores["mae"].min()
    np.testing.assert_allclose(corrected_result.forecast["point"] - offset, 100, rtol=0.15)
    assert list(get_notices(corrected_result, "revision-corrected")["id"]) == ["a", "b"]
    assert get_notices(uncorrected_result, "revision-corrected").empty
    pd.testing.assert_frame_equal(corrected_result.series, uncorrected_result.series)


@pytest.mark.parametrize("seed", range(3))
def test_unbiased_revisions_are_not_corrected(seed):
    frame = generate_vintages((1, 1, 1), seed=seed)
    result = run_naive_model(frame, "forecast.calibrate=false")
    assert get_notices(result, "revision-corrected").empty
    np.testing.assert_allclose(
        result.forecast.groupby("id")["point"].first(), result.series.groupby("id")["y"].last()
    )


def test_a_series_that_stopped_is_forecast_from_its_latest_vintage():
    frame = generate_vintages()
    result = run_naive_model(frame[(frame["id"] == "a") | (frame["time"] < "2024-01-01")])
    assert result.forecast["point"].iloc[-1] == pytest.approx(result.series["y"].iloc[-1])


@pytest.mark.parametrize("change", ["values", "deleted revisions"])
def test_later_vintages_change_no_earlier_forecast(change):
    frame = generate_vintages()
    times = np.sort(frame["time"].unique())
    # One series stops early, and some releases are absent, including the cutoff's.
    frame = frame[
        ((frame["id"] == "a") | (frame["time"] <= times[44])) & ~frame["as_of"].isin(times[[38, 46]])
    ]
    cutoff = times[46]
    is_later = frame["as_of"] > cutoff
    if change == "values":
        altered_frame = frame.assign(
            y=frame["y"].mask(is_later, frame["y"] * np.random.default_rng(1).uniform(-1, 9, len(frame)))
        )
    else:
        altered_frame = frame[~(is_later & (frame["time"] <= cutoff) & (frame["time"] != cutoff))]
    overrides = (
        "dataset.as_of=as_of",
        "models=[ets,theta]",
        PANEL_MODEL_OVERRIDE,
        "forecast.model=best",
        *WINDOW_OVERRIDES,
    )
    original_backtest, altered_backtest = (
        run_pipeline(rows, *overrides, horizon=2).backtest for rows in (frame, altered_frame)
    )
    earlier_rows = [
        rows[rows["cutoff"] <= cutoff].drop(columns="y").reset_index(drop=True)
        for rows in (original_backtest, altered_backtest)
    ]
    assert not original_backtest["point"].equals(altered_backtest["point"])
    assert {"pooled", "ensemble", "best"} <= set(earlier_rows[0]["model"])
    pd.testing.assert_frame_equal(*earlier_rows, check_exact=True)


PANEL_IDS = "abcdefghijkl"


@pytest.mark.parametrize(("completeness", "corrected_count"), [((0.6, 0.8, 0.9), 12), ((1, 1, 1), 0)])
def test_a_panel_corrects_from_fewer_releases_than_one_series_needs(completeness, corrected_count):
    frame = generate_vintages(completeness, ids=PANEL_IDS)
    frame = frame[frame["as_of"] >= np.sort(frame["as_of"].unique())[-4]]
    result = run_naive_model(frame)
    assert len(get_notices(result, "revision-corrected")) == corrected_count
    assert result.forecast["point"].mean() == pytest.approx(100, rel=0.05)
    assert get_notices(run_naive_model(frame[frame["id"] == "a"]), "revision-corrected").empty


def test_the_pooled_correction_reads_no_later_vintage():
    frame = generate_vintages(ids=PANEL_IDS)
    cutoff = np.sort(frame["time"].unique())[45]
    altered_frame = frame.assign(y=frame["y"].mask(frame["as_of"] > cutoff, 3 * frame["y"]))
    original_backtest, altered_backtest = (
        run_naive_model(rows).backtest.drop(columns="y") for rows in (frame, altered_frame)
    )
    is_earlier = original_backtest["cutoff"] <= cutoff
    pd.testing.assert_frame_equal(
        original_backtest[is_earlier], altered_backtest[is_earlier], check_exact=True
    )
    assert not original_backtest["point"].equals(altered_backtest["point"])
