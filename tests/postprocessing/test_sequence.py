import numpy as np
import pytest
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof.postprocessing.ensemble import compute_trimmed_mean


def test_calibration_widens_narrow_intervals_to_their_nominal_coverage():
    """The naive model assumes independent increments, but these are autocorrelated."""
    shocks = np.random.default_rng(0).normal(0, 1, (200, 160))
    walks = np.array([np.convolve(row, np.ones(8), "valid").cumsum() for row in shocks])
    frame = build_frame({str(index): y[:-6] for index, y in enumerate(walks)})

    def compute_coverage(*settings):
        forecast = run_pipeline(
            frame, "models=[naive]", "backtest.schemes.expanding.count=16", *settings, horizon=6
        ).forecast
        y = np.concatenate([walks[int(name), -6:] for name in forecast["id"].unique()])
        return [
            np.mean((forecast[f"lo_{level}"] <= y) & (y <= forecast[f"hi_{level}"])) for level in (80, 95)
        ]

    assert compute_coverage("forecast.calibrate=false")[1] < 0.8
    assert compute_coverage() == pytest.approx([0.8, 0.95], abs=0.04)


def test_the_first_window_has_no_errors_to_calibrate_on():
    frame = build_frame(generate_seasonal_series(120))
    calibrated_backtest, uncalibrated_backtest = (
        run_pipeline(frame, f"forecast.calibrate={value}").backtest for value in ("true", "false")
    )
    is_first_window = calibrated_backtest["cutoff"] == calibrated_backtest["cutoff"].min()
    assert calibrated_backtest[is_first_window].equals(
        uncalibrated_backtest[is_first_window]
    ) and not calibrated_backtest[~is_first_window].equals(uncalibrated_backtest[~is_first_window])


def test_the_best_model_is_selected_from_windows_that_end_by_the_cutoff():
    panel = {
        "seasonal": generate_seasonal_series(120, noise=0.01),
        "line": np.arange(120.0) + np.sin(np.arange(120) ** 2),
    }
    settings = ("models=[drift,seasonal_naive]", "forecast.model=best", "backtest.schemes.expanding.step=4")
    result = run_pipeline(build_frame(panel), *settings, "forecast.metric=mae")
    assert result.forecast.groupby("id")["model"].first().to_dict() == {
        "seasonal": "seasonal_naive",
        "line": "drift",
    }
    for _, rows in result.backtest.assign(loss=lambda rows: abs(rows["y"] - rows["point"])).groupby("id"):
        candidates = rows[rows["model"].isin(["drift", "seasonal_naive"])]
        for cutoff, window in rows.groupby("cutoff"):
            completed_windows = candidates[candidates.groupby("cutoff")["time"].transform("max") <= cutoff]
            expected = (
                completed_windows.groupby("model")["loss"].mean().idxmin()
                if len(completed_windows)
                else "ensemble"
            )
            assert list(window.query("chosen")["point"]) == list(window["point"][window["model"] == expected])


def test_a_backtest_window_equals_the_forecast_from_the_same_rows():
    y, settings = (
        generate_seasonal_series(96),
        ("forecast.calibrate=false", "backtest=holdout", "backtest.schemes.holdout.train=84"),
    )
    backtest_rows = run_pipeline(build_frame(y), *settings).backtest.query("chosen")
    forecast_rows = run_pipeline(build_frame(y[:84]), "backtest=none").forecast
    for column in ("time", "point", "lo_80", "hi_95"):
        assert list(backtest_rows[column]) == list(forecast_rows[column])


def test_only_observed_values_are_scored():
    y = generate_seasonal_series(60)
    y[[50, 55]] = np.nan
    backtest = run_pipeline(build_frame(y), "models=[naive]", "backtest=holdout").backtest
    assert list(backtest["step"]) == [1, 2, 4, 5, 6, 7, 9, 10, 11, 12]


def test_the_trimmed_mean_drops_the_extremes_only_with_four_members():
    values = np.array([1.0, 2, 6, 100])[:, None, None] * np.ones((4, 4, 3))
    is_member = np.array([[1, 1, 0], [1, 1, 0], [1, 1, 0], [1, 0, 0]], bool)
    np.testing.assert_array_equal(compute_trimmed_mean(values, is_member)[1], [4, 3, np.nan])
