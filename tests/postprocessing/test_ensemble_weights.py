import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from foreproof.core.quantiles import QUANTILE_LEVELS, get_normal_scores
from foreproof.postprocessing.ensemble_weights import (
    combine_level_losses,
    combine_pair_losses,
    compute_pair_losses,
    compute_trimmed_mean_priors,
    solve_weights,
)

DECILES = np.array(QUANTILE_LEVELS[4:13])[:, None]


def fit_weights(centres, y, window_count, priors):
    """`centres` is by candidate and row. The windows belong to one series."""
    quantiles = centres[:, None] + get_normal_scores()[:, None]
    window_starts = np.arange(0, len(y), len(y) // window_count)
    loss_sums, window_counts = (
        compute_pair_losses(quantiles, y, window_starts, np.ones(window_count)).sum(axis=0)[None],
        np.array([window_count]),
    )
    return solve_weights(
        combine_pair_losses(loss_sums, window_counts, loss_sums, window_counts), np.array([priors])
    )[0]


def generate_forecasts(row_count):
    rng = np.random.default_rng(0)
    return rng.normal(0, [[0.7], [1.4]], (2, row_count)), rng.normal(0, 1, row_count)


def test_many_windows_give_the_weights_that_minimise_the_quantile_loss():
    centres, y = generate_forecasts(20_000)

    def compute_loss(weight):
        errors = y - weight * centres[0] - (1 - weight) * centres[1] - get_normal_scores()[4:13, None]
        return np.maximum(DECILES * errors, (DECILES - 1) * errors).mean()

    expected = minimize_scalar(compute_loss, bounds=(0, 1)).x
    assert fit_weights(centres, y, 1000, [0.2, 0.8]) == pytest.approx([expected, 1 - expected], abs=0.03)


def test_with_one_window_the_weights_are_near_the_prior():
    assert 0.2 < fit_weights(*generate_forecasts(200), 1, [0.2, 0.8])[0] < 0.45


def test_a_candidate_with_a_zero_prior_has_zero_weight_even_with_zero_error():
    centres, y = generate_forecasts(2000)
    weights = fit_weights(np.vstack([centres, y]), y, 100, [0.5, 0.5, 0])
    assert weights[2] == 0 and weights.sum() == pytest.approx(1)


def test_with_no_window_the_weights_are_the_prior():
    priors = np.array([[0.1, 0.6, 0.3]])
    np.testing.assert_allclose(solve_weights(np.zeros((1, 3, 3)), priors), priors)


def test_bottom_series_pool_with_each_other_and_sums_count_each_level_equally():
    first_lower_losses, second_lower_losses = np.array([[100, 150, 150, 200, 1], [200, 150, 150, 100, 1]])
    pooled_losses = np.tile(
        [500 * second_lower_losses, first_lower_losses, 20 * second_lower_losses], (2, 1, 1)
    )
    series_losses, window_counts = np.zeros((2, 2, 2), np.int64), np.zeros(2, np.int64)
    bottom_losses, sum_losses = combine_level_losses(
        series_losses, window_counts, pooled_losses, np.array([False, True])
    )
    assert bottom_losses[0, 0] == pytest.approx(2 * bottom_losses[1, 1])
    assert sum_losses[0, 0] == pytest.approx(sum_losses[1, 1]) and sum_losses[0, 0] > 0


def test_only_a_sum_with_a_short_history_has_a_higher_prior_for_the_single_series_models():
    priors = compute_trimmed_mean_priors(np.array([100, 100, 5000]), np.array([False, True, True]))
    assert priors.tolist() == [1, 8, 1]
