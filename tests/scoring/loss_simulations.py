"""Seeded pairs of forecasters, for measuring the significance test's size and power.

Run this file to print the table in docs/compare.md.
"""

import numpy as np
from scipy import signal

from foreproof.backtest.settings import Scheme
from foreproof.backtest.window_sampling import add_sampled_windows
from foreproof.backtest.windows import WindowPlanner
from foreproof.core.calendar import Calendar
from foreproof.forecasting.panel_source import SeriesExtents, hash_series_id
from foreproof.scoring.significance import PairedLosses, estimate_loss_difference

TRIAL_COUNT = 2000
HORIZON = 6


def generate_shocks(rng, series_count, length):
    """Half of each shock's variance is common to all the series."""
    return (rng.standard_normal(length) + rng.standard_normal((series_count, length))) / np.sqrt(2)


def generate_random_walk_errors(rng, cutoffs, series_count):
    """Return a random walk's displacement by series, cutoff and step."""
    shocks = generate_shocks(rng, series_count, cutoffs[-1] + HORIZON + 1)
    return shocks[:, cutoffs[:, None] + np.arange(1, HORIZON + 1)].cumsum(axis=-1)


def generate_correlated_errors(rng, cutoffs, series_count):
    """The series is the sum of three random walks, and each forecaster predicts a different one."""
    common_errors, first_component, second_component = (
        generate_random_walk_errors(rng, cutoffs, series_count) for _ in range(3)
    )
    return common_errors + first_component / 2, common_errors + second_component / 2


def generate_oppositely_biased_errors(rng, cutoffs, series_count):
    """The forecasts differ by a constant, so each loss difference is nearly binary."""
    errors = generate_random_walk_errors(rng, cutoffs, series_count)
    return errors + 0.2, errors - 0.2


def generate_autoregressive_errors(rng, cutoffs, series_count):
    """AR(1) errors with coefficient 0.8, which correlate adjacent windows."""
    length, rows = cutoffs[-1] + HORIZON + 51, cutoffs[:, None] + np.arange(51, HORIZON + 51)
    return [signal.lfilter([1], [1, -0.8], generate_shocks(rng, series_count, length))[:, rows] for _ in "ab"]


def generate_differently_distributed_errors(rng, cutoffs, series_count):
    """Equal expected loss at each step, from a random walk and from white noise."""
    noise = generate_shocks(rng, series_count, len(cutoffs) * HORIZON).reshape(series_count, -1, HORIZON)
    return generate_random_walk_errors(rng, cutoffs, series_count), noise * np.arange(1, HORIZON + 1) ** 0.5


def generate_heteroscedastic_errors(rng, cutoffs, series_count):
    """Correlated errors whose scale is log-normal across windows, as in an epidemic."""
    scale = rng.lognormal(0, 1.3, cutoffs[-1] // HORIZON + 1)[cutoffs // HORIZON, None]
    return [errors * scale for errors in generate_correlated_errors(rng, cutoffs, series_count)]


EQUAL_FORECASTERS = [
    generate_correlated_errors,
    generate_oppositely_biased_errors,
    generate_autoregressive_errors,
    generate_differently_distributed_errors,
    generate_heteroscedastic_errors,
]


def simulate_tests(generate_errors, cutoffs, series_count=1, gain=0.0, is_tested=True, step_counts=HORIZON):
    """Return TRIAL_COUNT test results.

    `gain` scales down the second forecaster's errors. `is_tested` masks windows by series and cutoff, and
    `step_counts` has each window's length.
    """
    rng = np.random.default_rng(0)
    is_tested = np.broadcast_to(is_tested, (series_count, len(cutoffs)))
    step_counts = np.broadcast_to(step_counts, cutoffs.shape)
    step_weights = (np.arange(HORIZON) < step_counts[:, None]) / step_counts[:, None]
    results = []
    for _ in range(TRIAL_COUNT):
        base_losses, other_losses = (
            np.einsum("sch,sc,ch->c", np.abs(errors), is_tested, step_weights)
            for errors in generate_errors(rng, cutoffs, series_count)
        )
        window_counts, ends = is_tested.sum(axis=0, dtype=float), cutoffs + step_counts
        paired_losses = PairedLosses(
            cutoffs, ends, window_counts, base_losses, other_losses * (1 - gain), series_count
        )
        results.append(estimate_loss_difference(paired_losses))
    return results


def compute_rejection_rate(results):
    return np.mean([result.is_significant for result in results])


def compute_power(results):
    return np.mean([result.is_significant and result.other < result.base for result in results])


def build_default_design(series_count, length=40 * HORIZON):
    """Return the cutoffs and the mask of tested windows of the default backtest."""
    planner = WindowPlanner(Scheme(), Calendar(), HORIZON, series_count, length - 1, length)
    series_ids = [f"s{index}" for index in range(series_count)]
    id_hashes = np.array([hash_series_id(series_id) for series_id in series_ids])
    first_ticks = np.zeros(series_count, np.int64)
    planner = add_sampled_windows(
        planner, SeriesExtents(first_ticks, first_ticks + length - 1, id_hashes, length - 1)
    )
    cutoffs_by_series = [
        [window.cutoff for window in planner.generate_series_windows(series_id, 0, length - 1)]
        for series_id in series_ids
    ]
    cutoffs = np.unique(np.concatenate(cutoffs_by_series))
    return cutoffs - cutoffs[0], np.array(
        [np.isin(cutoffs, series_cutoffs) for series_cutoffs in cutoffs_by_series]
    )


# The number of series, the number of windows and the steps between cutoffs.
DESIGNS = [
    (1, 36, 1),
    (1, 72, 1),
    (1, 6, 6),
    (1, 12, 6),
    (1, 24, 6),
    (1, 36, 6),
    (1, 60, 6),
    (2, 24, 6),
    (20, 24, 6),
    (200, 3, 6),
]


def print_table_row(labels, cutoffs, series_count, is_tested=True):
    false_positive_rate = max(
        compute_rejection_rate(simulate_tests(generate_errors, cutoffs, series_count, is_tested=is_tested))
        for generate_errors in EQUAL_FORECASTERS
    )
    power = compute_power(simulate_tests(generate_correlated_errors, cutoffs, series_count, 0.2, is_tested))
    print(f"| {' | '.join(map(str, labels))} | {false_positive_rate:.1%} | {power:.0%} |")


if __name__ == "__main__":
    for series_count, window_count, step in DESIGNS:
        print_table_row((series_count, window_count, step), np.arange(window_count) * step, series_count)
    cutoffs, is_tested = build_default_design(200)
    print_table_row((200, "3, and the sample", HORIZON), cutoffs, 200, is_tested)
