"""Seeded trials of the drift test, on the errors of the naive forecast of simulated series."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from foreproof.core.calendar import Calendar
from foreproof.monitoring.drift import ALPHA, compute_drift_p_value
from foreproof.monitoring.scored_forecast import ScoredForecast

HORIZON, TRAINING_LENGTH, WEEK_COUNT = 4, 40, 8


def build_naive_rows(y, cutoffs, error_scales):
    """`y` is by series and time. `error_scales` has the standard deviation of the error at each step."""
    series, cutoff, step = (
        grid.ravel() for grid in np.meshgrid(range(len(y)), cutoffs, range(1, HORIZON + 1))
    )
    series, cutoff, step = (values[cutoff + step < y.shape[1]] for values in (series, cutoff, step))
    absolute_error = np.abs(y[series, cutoff + step] - y[series, cutoff])
    columns = {
        "id": series,
        "cutoff": cutoff,
        "time": cutoff + step,
        "step": step,
        "absolute_error": absolute_error,
    }
    return pd.DataFrame(
        columns
        | {
            "scale": 1.0,
            "normal_score": absolute_error / error_scales[step - 1],
            "lo_95": np.nan,
            "coverage_95": absolute_error <= 1.96 * error_scales[step - 1],
        }
    )


def simulate_trial(
    seed,
    series_count=1,
    window_count=12,
    cutoff_spacing=HORIZON,
    ar_coefficient=1.0,
    degrees_of_freedom=1000,
    noise_ratio=1.0,
    level_shift=0.0,
):
    """Return whether drift is detected. Half of the variance of each shock is common to all series."""
    rng, first_cutoff = np.random.default_rng(seed), TRAINING_LENGTH + window_count * cutoff_spacing + HORIZON
    shocks = rng.standard_t(degrees_of_freedom, (series_count + 1, first_cutoff + WEEK_COUNT + 1)) * np.sqrt(
        1 - 2 / degrees_of_freedom
    )
    shocks[:, first_cutoff + 1 :] *= noise_ratio
    y = lfilter([1], [1, -ar_coefficient], (shocks[1:] + shocks[0]) / np.sqrt(2))
    y[:, -3:] += level_shift
    steps = np.arange(1, HORIZON + 1)
    error_scales = np.sqrt(
        steps if ar_coefficient == 1 else 2 * (1 - ar_coefficient**steps) / (1 - ar_coefficient**2)
    )
    error_scales *= rng.lognormal(0, 0.15)  # estimated, as a model's intervals are
    backtest = build_naive_rows(
        y, first_cutoff - HORIZON - cutoff_spacing * np.arange(window_count), error_scales
    )
    forecasts = [
        ScoredForecast(
            str(week), Calendar(), build_naive_rows(y, [first_cutoff + week], error_scales), backtest
        )
        for week in range(WEEK_COUNT)
    ]
    return compute_drift_p_value(forecasts) < ALPHA


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window_count": 4},
        {"ar_coefficient": 0.3, "degrees_of_freedom": 4},
        {"series_count": 30, "window_count": 24, "cutoff_spacing": 1},
    ],
    ids=["random walk", "few windows", "heavy tails", "panel with overlapping windows"],
)
def test_stable_errors_give_a_false_positive_in_at_most_7_percent_of_trials(options):
    assert np.mean([simulate_trial(seed, **options) for seed in range(100)]) <= 0.07


@pytest.mark.parametrize(
    "options",
    [
        {"level_shift": 12.0},
        {"level_shift": 12.0, "window_count": 3},
        {"noise_ratio": 4.0},
        {"series_count": 30, "noise_ratio": 2.5},
    ],
)
def test_a_level_shift_or_increased_noise_is_detected_in_most_trials(options):
    assert np.mean([simulate_trial(seed, **options) for seed in range(30)]) >= 0.8


def test_intervals_that_were_already_too_narrow_in_two_backtest_windows_are_not_drift():
    y = np.arange(20.0)[None]
    rows, backtest = (build_naive_rows(y, cutoffs, np.full(HORIZON, 0.01)) for cutoffs in ([15], [7, 11]))
    assert compute_drift_p_value([ScoredForecast("a", Calendar(), rows, backtest)]) == 1
    assert compute_drift_p_value([ScoredForecast("a", Calendar(), rows, backtest[:0])]) < ALPHA
