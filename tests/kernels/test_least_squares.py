import numpy as np
import pytest
from scipy.optimize import least_squares

from foreproof.kernels.least_squares import (
    advance_optimiser,
    concentrate_errors,
    create_optimiser,
    get_sum_of_squares,
)

TIMES = np.linspace(0, 4, 40)
DECAY_VALUES = 2 * np.exp(-0.7 * TIMES) + 0.5 + np.random.default_rng(0).normal(0, 0.05, 40)


def minimise_squares(compute_errors, initial_values, lower=-np.inf, upper=np.inf):
    initial_values = np.array(initial_values, float)
    optimiser = create_optimiser(
        initial_values,
        np.zeros_like(initial_values) + lower,
        np.zeros_like(initial_values) + upper,
        len(compute_errors(initial_values)),
        1e-14,
    )
    while advance_optimiser(optimiser):
        for point_index in range(len(initial_values) + 1):
            optimiser.errors[:, point_index] = compute_errors(optimiser.points[:, point_index])
    return optimiser.optimum, get_sum_of_squares(optimiser)


def compute_decay_errors(x):
    return x[0] * np.exp(-x[1] * TIMES) + x[2] - DECAY_VALUES


def test_rosenbrock_function_converges_to_its_minimum():
    optimum, _ = minimise_squares(lambda x: np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]]), [-1.2, 1])
    assert optimum == pytest.approx([1, 1], abs=1e-6)


@pytest.mark.parametrize("upper", [[9, 9, 9], [9, 0.5, 9], [1.5, 9, 0.4]])
def test_bounded_optimum_matches_scipy(upper):
    optimum, cost = minimise_squares(compute_decay_errors, [1, 0.1, 0], 0, np.array(upper))
    expected = least_squares(compute_decay_errors, [1, 0.1, 0.01], bounds=(0, upper), ftol=1e-14, xtol=1e-14)
    assert optimum == pytest.approx(expected.x, abs=1e-5)
    assert cost == pytest.approx(2 * expected.cost)


def test_more_parameters_than_lanes_give_the_linear_solution():
    design = np.random.default_rng(1).normal(size=(40, 19))
    optimum, _ = minimise_squares(lambda x: design @ x - DECAY_VALUES, np.zeros(19))
    assert optimum == pytest.approx(np.linalg.lstsq(design, DECAY_VALUES)[0], abs=1e-6)


def test_a_parameter_with_no_effect_keeps_its_initial_value():
    optimum, _ = minimise_squares(lambda x: x[1] - DECAY_VALUES, [3, 0])
    assert optimum == pytest.approx([3, DECAY_VALUES.mean()])


def test_a_trial_with_errors_that_are_not_finite_is_rejected():
    optimum, _ = minimise_squares(lambda x: np.array([np.log(x[0]) if x[0] > 0 else np.nan]), [20])
    assert optimum == pytest.approx([1])


def test_non_finite_initial_errors_give_an_infinite_cost():
    assert minimise_squares(lambda x: x * np.nan, [1])[1] == np.inf


@pytest.mark.parametrize("magnitude", [1e-9, 1, 1e9])
def test_concentrated_errors_are_scaled_by_a_geometric_mean_that_does_not_overflow(magnitude):
    rng = np.random.default_rng(0)
    errors, scales = rng.normal(size=(500, 8)), magnitude * rng.uniform(1, 2, (500, 8))
    expected = (errors / scales)[3:] * np.exp(np.log(scales[3:]).mean(axis=0))
    scales[[10, 20], 7], expected[:, 7] = -magnitude, np.nan
    concentrate_errors(errors, 0, scales, 3)
    assert errors == pytest.approx(np.vstack([np.zeros((3, 8)), expected]), nan_ok=True)
