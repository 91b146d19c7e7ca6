"""The reconcilers against the dense formula S (S' W^-1 S)^-1 S' W^-1 y."""

from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from scipy.optimize import nnls

from foreproof.core.quantiles import get_normal_scores
from foreproof.totals.cross_section import CrossSection
from foreproof.totals.factor_correlation import ErrorSample
from foreproof.totals.hierarchy import Hierarchy
from foreproof.totals.projection import Projection, reconcile_within_bounds
from foreproof.totals.reconciliation import Reconciler

LABELS = [*product([None, "a", "b", "c"], [None, "w", "x", "y", "z"])]
BOTTOM_LABELS = [labels for labels in LABELS if all(labels)]
SUMMING_MATRIX = np.array(
    [
        [store in (None, member[0]) and item in (None, member[1]) for member in BOTTOM_LABELS]
        for store, item in LABELS
    ],
    dtype=float,
)


def build_hierarchy():
    levels = [["total", "item", "store", "bottom"][2 * bool(store) + bool(item)] for store, item in LABELS]
    stores, items = zip(*LABELS, strict=True)
    keys = pa.table({"store": stores, "item": items, "level": levels})
    return Hierarchy.from_keys(keys, [(), ("store",), ("item",)])


def compute_dense_shrunk_correlation(scores):
    """Schäfer and Strimmer's estimator, with the normal-theory variance of a correlation."""
    moments = scores @ scores.T
    correlation = moments / np.sqrt(np.outer(np.diag(moments), np.diag(moments)))
    off_diagonal = correlation[~np.eye(len(scores), dtype=bool)]
    shrinkage = (1 - off_diagonal.mean() ** 2) ** 2 / scores.shape[1] / (off_diagonal**2).mean()
    assert 0.05 < shrinkage < 1
    return shrinkage * np.eye(len(scores)) + (1 - shrinkage) * correlation


@pytest.mark.parametrize("method", ["bottom_up", "ols", "wls", "wls_sd", "scaled_ols", "mint"])
def test_each_method_matches_its_dense_formula(method):
    rng, series_count, matrix = np.random.default_rng(0), len(LABELS), SUMMING_MATRIX
    mean, standard_deviations = (
        10 * matrix.sum(axis=1) + rng.normal(0, 3, series_count),
        rng.uniform(0.5, 4, series_count),
    )
    scores = matrix @ rng.normal(size=(len(BOTTOM_LABELS), 30)) + rng.normal(size=(series_count, 30))
    quantiles = mean[:, None] + standard_deviations[:, None] * get_normal_scores()
    bounds = np.tile([-np.inf, np.inf], (series_count, 1))
    section = CrossSection(0, 0, np.arange(series_count), bounds, mean[None], quantiles[None])
    hierarchy, correlation = build_hierarchy(), ErrorSample(scores, 30).shrink_to_identity()
    reconciler = Reconciler(
        section, hierarchy, correlation, {method: 1.0}, np.zeros(len(hierarchy.sum_indices))
    )

    if method == "bottom_up":
        expected = matrix @ mean[[all(labels) for labels in LABELS]]
    else:
        covariance = {
            "ols": np.eye(series_count),
            "wls": np.diag(standard_deviations**2),
            "wls_sd": np.diag(standard_deviations),
            "scaled_ols": np.diag(
                matrix @ standard_deviations[[all(labels) for labels in LABELS]] / matrix.sum(axis=1)
            ),
            "mint": np.outer(standard_deviations, standard_deviations)
            * compute_dense_shrunk_correlation(scores),
        }[method]
        precision = np.linalg.inv(covariance)
        expected = matrix @ np.linalg.inv(matrix.T @ precision @ matrix) @ matrix.T @ precision @ mean
    np.testing.assert_allclose(reconciler.mean[0], expected, rtol=1e-9)


@pytest.mark.parametrize("method", ["ols", "wls", "wls_sd", "scaled_ols", "mint"])
def test_a_horizon_of_several_systems_matches_each_step_reconciled_alone(method):
    rng, hierarchy, shape = np.random.default_rng(1), build_hierarchy(), (130, len(LABELS))
    mean = SUMMING_MATRIX.sum(axis=1) * rng.uniform(0.1, 3, shape)
    mean[7] = np.nan
    quantiles = mean[..., None] + rng.uniform(0.5, 4, (*shape, 1)) * get_normal_scores()
    bounds = np.tile([0, np.inf], (len(LABELS), 1))
    scores = SUMMING_MATRIX @ rng.normal(size=(len(BOTTOM_LABELS), 30)) + rng.normal(size=(len(LABELS), 30))
    correlation = ErrorSample(scores, 30).shrink_to_identity()
    membership_changes = rng.integers(0, 2, len(hierarchy.sum_indices)).astype(float)

    def reconcile_steps(steps):
        section = CrossSection(0, 0, np.arange(len(LABELS)), bounds, mean[steps], quantiles[steps])
        return Reconciler(section, hierarchy, correlation, {method: 1.0}, membership_changes).mean

    expected = np.concatenate([reconcile_steps([step]) for step in range(len(mean))])
    assert 0 < (expected == 0).any(axis=1).sum() < len(mean) - 1  # only some steps have an active bound
    np.testing.assert_allclose(reconcile_steps(slice(None)), expected, rtol=1e-9, atol=1e-12)


def test_a_mean_that_would_be_negative_matches_nonnegative_least_squares():
    mean = SUMMING_MATRIX @ np.array([0.1, 9, 9, 9, 0.2, 9, 9, 9, 9, 9, 9, 9])
    mean[0] -= 25
    bounds = np.tile([0, np.inf], (len(mean), 1))
    (bottom_means,) = reconcile_within_bounds(build_hierarchy(), mean[None], bounds, np.ones((1, len(mean))))
    assert (bottom_means == 0).sum() == 2
    np.testing.assert_allclose(bottom_means, nnls(SUMMING_MATRIX, mean)[0], atol=1e-9)


def test_series_with_zero_variance_are_not_adjusted():
    hierarchy, mean = build_hierarchy(), 1.0 + np.arange(len(LABELS))
    bounds = np.tile([0, np.inf], (len(mean), 1))
    (bottom_means,) = reconcile_within_bounds(hierarchy, mean[None], bounds, np.zeros((1, len(mean))))
    np.testing.assert_array_equal(bottom_means, mean[hierarchy.bottom_indices])


def test_adjusted_samples_match_the_dense_formula():
    rng, hierarchy = np.random.default_rng(0), build_hierarchy()
    samples, variances = rng.normal(size=(len(LABELS), 5)), rng.uniform(0.5, 4, len(LABELS))
    weighted_transpose, bottom_indices = SUMMING_MATRIX.T / variances, hierarchy.bottom_indices
    expected = np.linalg.solve(weighted_transpose @ SUMMING_MATRIX, weighted_transpose @ samples)
    discrepancies = samples[hierarchy.sum_indices] - hierarchy.summing_matrix @ samples[bottom_indices]
    bounds = np.tile([-np.inf, np.inf], (len(bottom_indices), 1))
    Projection(hierarchy, variances[None]).adjust_samples(discrepancies, bounds, samples, bottom_indices)
    np.testing.assert_allclose(samples[bottom_indices], expected)


@pytest.mark.parametrize("removed_labels", [[], [(None, None), ("a", None), (None, "w"), ("b", "x")]])
def test_the_constraint_system_matches_the_dense_product_after_a_call_with_zero_variances(removed_labels):
    """With `removed_labels`, the bottom series belong to different numbers of sums."""
    hierarchy = build_hierarchy().select_series(
        np.flatnonzero([each not in removed_labels for each in LABELS])
    )
    matrix, system = hierarchy.summing_matrix.toarray(), hierarchy.constraint_system
    sum_variances, bottom_variances = (
        np.random.default_rng(0).uniform(0.5, 4, size) for size in matrix.shape
    )
    for variances in (np.zeros_like(bottom_variances), bottom_variances):
        expected = np.diag(sum_variances) + matrix * variances @ matrix.T
        np.testing.assert_allclose(
            system.build_matrix(sum_variances[None], variances[None]).toarray(), expected
        )
