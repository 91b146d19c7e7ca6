"""The block test's size and power in seeded simulations, and its agreement with SciPy and statsmodels."""

import numpy as np
import pytest
from scipy import stats
from scoring.loss_simulations import (
    DESIGNS,
    EQUAL_FORECASTERS,
    HORIZON,
    TRIAL_COUNT,
    build_default_design,
    compute_power,
    compute_rejection_rate,
    generate_correlated_errors,
    simulate_tests,
)
from statsmodels.stats.multitest import multipletests

from foreproof.scoring.significance import (
    PairedLosses,
    adjust_holm,
    estimate_loss_difference,
    find_block_starts,
)


def build_single_series_losses(base, other):
    cutoffs = np.arange(len(base)) * HORIZON
    return PairedLosses(cutoffs, cutoffs + HORIZON, np.ones(len(base)), base, other, 1)


@pytest.mark.parametrize("generate_errors", EQUAL_FORECASTERS)
@pytest.mark.parametrize(("series_count", "window_count", "step"), DESIGNS)
def test_equal_forecasters_differ_significantly_in_at_most_7_percent_of_trials(
    generate_errors, series_count, window_count, step
):
    results = simulate_tests(generate_errors, np.arange(window_count) * step, series_count)
    assert all(result.p_value is not None for result in results)
    assert compute_rejection_rate(results) <= 0.07


@pytest.mark.parametrize("generate_errors", EQUAL_FORECASTERS)
@pytest.mark.parametrize(("last_step", "last_length"), [(2, 6), (2, 4), (6, 1)])
def test_a_final_window_that_overlaps_or_is_short_keeps_false_positives_at_7_percent_or_less(
    generate_errors, last_step, last_length
):
    cutoffs = np.append(np.arange(8) * HORIZON, 7 * HORIZON + last_step)
    results = simulate_tests(generate_errors, cutoffs, step_counts=np.array([HORIZON] * 8 + [last_length]))
    assert results[0].block_count == 8
    assert compute_rejection_rate(results) <= 0.07


@pytest.mark.parametrize(("window_count", "series_count"), [(60, 1), (24, 20)])
def test_a_20_percent_gain_is_detected_in_80_percent_of_trials_at_the_documented_size(
    window_count, series_count
):
    results = simulate_tests(
        generate_correlated_errors, np.arange(window_count) * HORIZON, series_count, gain=0.2
    )
    assert compute_power(results) >= 0.8
    assert np.mean([result.interval[0] <= -0.2 <= result.interval[1] for result in results]) >= 0.93


@pytest.mark.parametrize(("series_count", "length"), [(1, 360), (1, 4998), (2, 360), (200, 240)])
def test_with_the_default_windows_a_20_percent_gain_is_detected_in_60_percent_of_trials(series_count, length):
    cutoffs, is_tested = build_default_design(series_count, length)
    results = simulate_tests(generate_correlated_errors, cutoffs, series_count, 0.2, is_tested)
    assert compute_power(results) >= 0.6


@pytest.mark.parametrize("generate_errors", EQUAL_FORECASTERS)
def test_with_the_default_windows_of_200_series_false_positives_are_7_percent_or_less(generate_errors):
    cutoffs, is_tested = build_default_design(200)
    assert compute_rejection_rate(simulate_tests(generate_errors, cutoffs, 200, is_tested=is_tested)) <= 0.07


def test_an_8_percent_gain_over_44_series_is_detected_although_4_others_end_earlier():
    rng, cutoffs, results = np.random.default_rng(0), np.arange(26) * HORIZON, []
    window_counts = np.array([4.0] * 13 + [44.0] * 13)
    for _ in range(200):
        base_losses = window_counts * rng.uniform(1, 2, 26)
        other_losses = base_losses * (0.92 + 0.4 * rng.standard_normal(26) / np.sqrt(window_counts))
        results.append(
            estimate_loss_difference(
                PairedLosses(cutoffs, cutoffs + HORIZON, window_counts, base_losses, other_losses, 48)
            )
        )
    assert compute_power(results) >= 0.9


def test_a_few_series_that_end_on_other_dates_add_no_blocks_and_no_false_positives():
    rng, cutoffs, results = np.random.default_rng(0), np.arange(24) * HORIZON, []
    window_counts = np.array([1.0] * 21 + [200.0] * 3)
    for _ in range(TRIAL_COUNT):
        base_losses, other_losses = window_counts * (10 + rng.standard_normal((2, 24)))
        results.append(
            estimate_loss_difference(
                PairedLosses(cutoffs, cutoffs + HORIZON, window_counts, base_losses, other_losses, 207)
            )
        )
    assert results[0].is_underpowered and results[0].block_count == 3
    assert compute_rejection_rate(results) <= 0.07


def test_for_small_uncorrelated_differences_the_p_value_is_that_of_the_paired_t_test():
    rng = np.random.default_rng(1)
    base_losses = rng.uniform(1, 2, 400)
    other_losses = base_losses + 1e-4 * (np.tile([1, -1], 200) * rng.uniform(0, 1, 400) + 0.05)
    result = estimate_loss_difference(build_single_series_losses(base_losses, other_losses))
    assert (result.block_count, result.is_underpowered) == (400, False)
    assert result.p_value == pytest.approx(stats.ttest_rel(base_losses, other_losses).pvalue, rel=0.01)


def test_a_gain_in_most_windows_is_not_significant_if_the_mean_loss_is_higher():
    base_losses = np.random.default_rng(0).uniform(1, 1.2, 60)
    other_losses = np.append(100, 0.5 * base_losses[1:])
    result = estimate_loss_difference(build_single_series_losses(base_losses, other_losses))
    assert not result.is_significant and result.interval[0] < 0 < result.change <= result.interval[1]


def test_five_windows_of_one_series_give_no_test_however_large_the_difference():
    result = estimate_loss_difference(build_single_series_losses(np.arange(100.0, 105.0), np.ones(5)))
    assert result.is_underpowered and result.p_value is None and result.interval is None


def test_windows_in_which_both_forecasts_are_exact_are_excluded_from_the_test():
    base_losses = np.array([0.0] * 22 + [1, 2])
    assert estimate_loss_difference(build_single_series_losses(base_losses, 2 * base_losses)).p_value is None


def test_losses_that_differ_only_by_rounding_error_are_equal():
    assert estimate_loss_difference(build_single_series_losses(np.ones(24), np.ones(24) + 1e-13)).p_value == 1


def test_a_base_with_zero_loss_is_significantly_better_and_has_no_relative_change():
    result = estimate_loss_difference(build_single_series_losses(np.zeros(24), np.ones(24)))
    assert result.is_significant and result.change is None and result.interval is None


@pytest.mark.parametrize(
    ("step", "window_count", "expected"),
    [(1, 20, [0, 6, 12]), (6, 3, [0, 1, 2]), (12, 3, [0, 1, 2]), (4, 7, [0, 2, 4]), (6, 1, [0])],
)
def test_blocks_span_one_horizon_and_a_remainder_joins_the_last_block(step, window_count, expected):
    cutoffs = np.arange(window_count) * step
    assert find_block_starts(cutoffs, cutoffs + HORIZON).tolist() == expected


def test_months_of_unequal_length_are_one_block_each():
    days = np.arange("2020-01", "2022-04", dtype="datetime64[M]").astype("datetime64[D]").astype(np.int64)
    assert find_block_starts(days[:-1], days[1:]).tolist() == list(range(26))


def test_holm_adjustment_matches_statsmodels():
    p_values = np.random.default_rng(2).uniform(0, 0.3, 9).tolist()
    assert adjust_holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
