import numpy as np

from foreproof.kernels.projection import project_onto_basis, solve_normal_equations


def test_a_projection_matches_weighted_least_squares_despite_a_collinear_row():
    rng = np.random.default_rng(0)
    basis, target, weights = rng.normal(size=(4, 30)), rng.normal(size=30), rng.uniform(size=30)
    basis[2], weights[0] = basis[0] - 2 * basis[1], 0
    coefficients = np.linalg.lstsq((basis * np.sqrt(weights)).T, target * np.sqrt(weights))[0]
    np.testing.assert_allclose(project_onto_basis(target, weights, basis), coefficients @ basis)


def test_the_normal_equations_give_a_dependent_variable_a_zero_coefficient():
    rng = np.random.default_rng(0)
    design, targets = rng.normal(size=(30, 4)), rng.normal(size=(30, 2))
    design[:, 2] = design[:, 0] - design[:, 1]
    solution = solve_normal_equations(design.T @ design, design.T @ targets, 0.0, np.full(4, 1e-9))
    assert not solution[2].any()
    np.testing.assert_allclose(solution[[0, 1, 3]], np.linalg.lstsq(design[:, [0, 1, 3]], targets)[0])
