import numpy as np
import pytest

from foreproof.models.ridge import fit_ridge_regressions, solve_ridge


def generate_regressions(regression_count, feature_count, row_count, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(regression_count, feature_count, row_count)).astype(np.float32)
    features[:] = features[0] + 0.1 * features  # the regressions share their origins
    coefficients = rng.normal(size=(regression_count, feature_count)).astype(np.float32)
    noise = rng.normal(size=(regression_count, row_count)).astype(np.float32)
    return features, coefficients, np.vecmat(coefficients, features) + noise


def test_a_weighted_ridge_solution_equals_least_squares_on_augmented_rows():
    rng = np.random.default_rng(0)
    features, targets, weights = rng.normal(size=(4, 30)), rng.normal(size=30), rng.random(30)
    design = np.vstack([(features * np.sqrt(weights)).T, np.sqrt(3) * np.eye(4)])
    expected = np.linalg.lstsq(design, np.append(targets * np.sqrt(weights), np.zeros(4)))[0]
    np.testing.assert_allclose(solve_ridge(features, targets, weights, 3), expected)


@pytest.mark.parametrize("regression_count", [1, 2, 24])
def test_leave_one_out_errors_are_as_large_as_the_errors_on_new_rows(regression_count):
    features, _, targets = generate_regressions(regression_count, 40, 2400)
    training_features, weights = features[..., :200].copy(), np.ones((regression_count, 200), np.float32)
    coefficients, errors = fit_ridge_regressions(
        training_features, targets[:, :200], weights, np.ones(regression_count)
    )
    new_errors = (targets - np.vecmat(coefficients, features))[:, 200:]
    assert errors.std() == pytest.approx(new_errors.std(), rel=0.05 if regression_count > 2 else 0.15)


def test_outliers_bias_the_coefficients_by_under_a_third_of_the_least_squares_bias():
    features, expected, targets = generate_regressions(8, 5, 400)
    targets[:, ::40] += 100
    least_squares_coefficients = np.array(
        [np.linalg.lstsq(x.T, y)[0] for x, y in zip(features, targets, strict=True)]
    )
    coefficients, _ = fit_ridge_regressions(features, targets, np.ones_like(targets), np.ones(8))
    assert np.abs(coefficients - expected).mean() < np.abs(least_squares_coefficients - expected).mean() / 3


def test_the_target_of_a_row_with_zero_weight_does_not_change_the_fit():
    features, _, targets = generate_regressions(8, 5, 100)
    weights = np.ones_like(targets)
    weights[:, :10] = 0
    expected = fit_ridge_regressions(features.copy(), targets, weights, np.ones(8))
    targets[:, :10] = 1000
    np.testing.assert_equal(fit_ridge_regressions(features, targets, weights, np.ones(8)), expected)
