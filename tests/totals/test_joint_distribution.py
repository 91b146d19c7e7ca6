"""Coherent samples of a total and its members, from given marginal forecasts."""

import numpy as np
import pyarrow as pa
import pytest

from foreproof.core.quantiles import QUANTILE_LEVELS, get_normal_scores
from foreproof.totals.cross_section import CrossSection
from foreproof.totals.dependence import DependenceEstimator
from foreproof.totals.hierarchy import Hierarchy
from foreproof.totals.joint_distribution import JointDistribution
from foreproof.totals.method_weights import compute_method_weights
from foreproof.totals.reconciliation import Reconciler

SCORES = get_normal_scores()
# 70% zeros, which quantile averaging has made slightly positive.
INTERMITTENT_QUANTILES = 4 * np.maximum(SCORES - 0.5, 0) + 0.02 * np.array(QUANTILE_LEVELS)


def draw_samples(quantiles, means, method="auto"):
    """Return one step's samples. The first of `quantiles` and of `means` is the total's."""
    series_count = len(means)
    hierarchy = Hierarchy.from_keys(pa.table({"level": ["total", *["bottom"] * (series_count - 1)]}), [()])
    bounds = np.tile([0, np.inf], (series_count, 1))
    section = CrossSection(0, 0, np.arange(series_count), bounds, np.array([means]), np.array([quantiles]))
    estimator, bottom_indices = DependenceEstimator(series_count), hierarchy.bottom_indices
    correlation = estimator.build_error_sample(section.series_indices).shrink_to_identity()
    distribution = JointDistribution(
        section,
        estimator.fit_temporal_dependence(section.select_series(bottom_indices), 1),
        estimator.build_error_sample(bottom_indices).shrink_to_equicorrelation(),
        Reconciler(section, hierarchy, correlation, compute_method_weights(method, []), np.zeros(1)),
    )
    samples = next(distribution.iter_samples(1000, (0, 0)))
    np.testing.assert_allclose(samples.mean(axis=1), distribution.reconciler.mean[0])
    np.testing.assert_allclose(samples[0], samples[1:].sum(axis=0))
    return samples


def test_intermittent_members_and_their_total_keep_their_zeros_when_their_means_rise():
    total_quantiles = 6 * np.maximum(SCORES + 0.5, 0)
    samples = draw_samples([total_quantiles, *[INTERMITTENT_QUANTILES] * 3], [4.2, 0.8, 0.8, 0.8])
    assert samples[1:].mean() > 1
    assert (samples[1:] == 0).mean() == pytest.approx(0.7, abs=0.04)
    assert (samples[0] == 0).mean() > 0.3


@pytest.mark.parametrize("method", ["auto", "ols", "wls", "mint"])
def test_a_discontinued_member_stays_zero_when_the_total_exceeds_the_sum_of_the_members(method):
    samples = draw_samples([120 + 8 * SCORES, 100 + 8 * SCORES, 0 * SCORES], [120.0, 100, 0], method)
    assert not samples[2].any() and samples[1].mean() > 105


def test_a_member_whose_mean_is_too_small_to_be_drawn_is_zero_in_all_paths_but_one():
    samples = draw_samples([100 + 8 * SCORES, 100 + 8 * SCORES, 0 * SCORES], [100, 100, 1e-3])
    assert np.count_nonzero(samples[2]) == 1


def test_auto_adjusts_a_small_member_in_proportion_to_its_size():
    quantiles = [11_000 + 500 * SCORES, 10_000 + 500 * SCORES, 10 + SCORES]
    assert 10 < draw_samples(quantiles, [11_000.0, 10_000, 10])[2].mean() < 11.5


def test_one_extreme_loss_does_not_equalise_the_weights_of_the_other_methods():
    losses = dict.fromkeys(compute_method_weights("auto", []), 1.0) | {"bottom_up": 1e9, "scaled_ols": 2.0}
    weights = compute_method_weights("auto", [losses])
    assert weights["bottom_up"] + weights["scaled_ols"] < 1e-3
