"""Regression with seasonal ARIMA errors, at given orders: estimation, forecasts and diagnostics.

The series and the regressors are differenced first. The constant is the mean of the differenced residuals.
"""

import math
import re
from functools import cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Floats, get_magnitude, get_minimum
from foreproof.core.errors import FitError
from foreproof.core.quantiles import get_normal_scores
from foreproof.diagnostics.differencing import apply_differences, is_flat
from foreproof.kernels import arma
from foreproof.kernels.projection import solve_normal_equations
from foreproof.models import gaussian
from foreproof.models.arima_order import ArimaOrder
from foreproof.models.base import FitDiagnostics, Forecast, Future, History, Parameters

MAX_SEARCH_LENGTH = 3000  # the number of latest values on which orders and initial points are compared
COARSE_TOLERANCE, FINE_TOLERANCE = 1e-2, 1e-6  # in units of log-likelihood
INNER_BOUND, OUTER_BOUND = 0.98, 0.99999  # on the partial autocorrelations
MULTISTART_BUDGET = 5000  # the number of initial points times the series length
RESERVED_NAME_PATTERN = re.compile(r"s?(ar|ma)\d+|constant|sigma")


class Optimum(NamedTuple):
    partials: Floats  # `coefficients` as partial autocorrelations, which the optimiser varies
    coefficients: Floats  # the ARMA terms, then the standardised constant if there is one
    sum_of_squares: float


class StandardisedSeries(NamedTuple):
    values: Floats
    offset: float
    scale: float

    @classmethod
    def from_values(cls, values: Floats, has_intercept: bool) -> StandardisedSeries:
        offset = float(np.add.reduce(values)) / len(values) if has_intercept else 0.0
        values = values - offset
        scale = math.sqrt(values.dot(values) / len(values)) or 1.0
        return cls(values / scale, offset, scale)


def fit_regression(y: Floats, regressors: Floats, has_intercept: bool) -> Floats:
    """Return the least-squares slopes of `y` on the rows of `regressors`, whose values are of order 1.

    A row that depends linearly on the earlier ones gets a slope of 0.
    """
    if not len(regressors):
        return np.zeros(0)
    if has_intercept:
        y, regressors = y - y.sum() / len(y), regressors - regressors.sum(axis=1, keepdims=True) / len(y)
    gram = regressors @ regressors.T
    min_pivots = np.maximum(1e-10 * gram.diagonal(), 1e-20 * len(y))
    return solve_normal_equations(gram, (regressors @ y).reshape(-1, 1), 0.0, min_pivots).ravel()


def normalise_history(history: History) -> tuple[Floats, float, Floats, Floats]:
    """Return the normalised series, its scale, the normalised regressors as rows, and their scales."""
    scale = get_magnitude(history.y)
    if not history.regressors:
        return history.y / scale, scale, np.empty((0, len(history.y))), np.empty(0)
    regressor_scales = np.array([get_magnitude(x) for x in history.regressors.values()])
    regressors = np.array(list(history.regressors.values()), float).reshape(
        len(regressor_scales), len(history.y)
    )
    regressors /= regressor_scales[:, None]
    for regressor in regressors:
        if is_flat(regressor):  # it is collinear with the constant, so its coefficient is not identified
            regressor[:] = 0
    return history.y / scale, scale, regressors, regressor_scales


def fit_arima(history: History, order: ArimaOrder, initial_partials: list[float] | None) -> Parameters:
    """Return maximum likelihood estimates, from `initial_partials`, or by multistart if that is None."""
    order.check_length(
        len(history.y), max(order.term_count + order.constant, max(order.P, order.Q) * order.period) + 1
    )
    y, scale, regressors, regressor_scales = normalise_history(history)
    y = apply_differences(y, *order.differencing_orders)
    regressors = apply_differences(regressors, *order.differencing_orders)
    slopes = fit_regression(y, regressors, order.constant)
    active_indices = slopes.nonzero()[0]
    parameter_count = order.term_count + order.constant + len(active_indices)
    order.check_length(len(history.y), parameter_count + 1)
    residuals = y - slopes @ regressors if len(active_indices) else y
    if is_flat(residuals if order.constant else np.concatenate((residuals, (0.0,)))):
        coefficients, constant, sigma = np.zeros(order.term_count), float(residuals.mean()), 0.0
    else:
        standardised_series = StandardisedSeries.from_values(residuals, order.constant)
        optimum = _maximise_likelihood(standardised_series.values, order, initial_partials)
        if len(active_indices):
            optimum, slope_corrections = _fit_feasible_gls(
                standardised_series.values, regressors[active_indices], order, optimum
            )
            slopes[active_indices] += slope_corrections * standardised_series.scale
            residuals = y - slopes @ regressors
        coefficients = optimum.coefficients[: order.term_count]
        constant = (
            standardised_series.offset + standardised_series.scale * optimum.coefficients[-1]
            if order.constant
            else 0.0
        )
        errors, scales, _ = arma.compute_innovations(
            (residuals - constant)[None], order.arma_orders, coefficients
        )
        innovations = errors[0] / scales
        sigma = math.sqrt(innovations @ innovations / (len(y) - parameter_count))
    if not math.isfinite(sigma):
        raise FitError(f"{order} has no finite likelihood on this series; set other orders")
    parameters = dict(zip(order.coefficient_names, coefficients.tolist(), strict=True))
    if order.constant:
        parameters["constant"] = float(constant * scale)
    parameters.update(
        zip(
            map(_get_parameter_name, history.regressors),
            (slopes * scale / regressor_scales).tolist(),
            strict=True,
        )
    )
    return parameters | {"sigma": sigma * scale}


def _maximise_likelihood(y: Floats, order: ArimaOrder, initial_partials: list[float] | None) -> Optimum:
    recent_y = y[-MAX_SEARCH_LENGTH:]
    if initial_partials is None:
        partials = run_multistart(
            recent_y, order, generate_initial_points(order)[: max(2, MULTISTART_BUDGET // len(recent_y))]
        ).partials
    else:
        partials = np.array(initial_partials, float)
    return _refine_optimum(y, order, partials)


def _refine_optimum(y: Floats, order: ArimaOrder, partials: Floats) -> Optimum:
    return Optimum(*arma.maximise_likelihood(y, order.arma_orders, partials, 0, FINE_TOLERANCE, OUTER_BOUND))


def run_multistart(
    y: Floats, order: ArimaOrder, initial_points: list[Floats], conditioning_count: int = 0
) -> Optimum:
    """Optimise coarsely from each of `initial_points`, and return the best optimum."""
    optima = [
        arma.maximise_likelihood_in_nested_bounds(
            y, order.arma_orders, point, conditioning_count, COARSE_TOLERANCE, INNER_BOUND, OUTER_BOUND
        )
        for point in initial_points
    ]
    return Optimum(*min(optima, key=itemgetter(2)))


@cache
def generate_initial_points(order: ArimaOrder) -> list[Floats]:
    """Return white noise, nearly cancelling AR and MA factors, and seeded random points, in that order.

    Local optima often lie near cancelling factors.
    """
    blocks: list[list[list[float]]] = [[[], [], [], []]]
    if order.P and order.Q:
        blocks += [[[], [], [0.9], [-0.7]]]
    if order.p and order.q:
        blocks += [[[0.9], [-0.8], [], []], [[-0.9], [0.8], [], []]]
    if order.p > 1 and order.q > 1:
        blocks += [[[c, -0.9], [-c, 0.8], [], []] for c in (0.9, -0.9, 0.6, -0.6, 0.0)]
    if order.q:
        blocks += [[[0.5], [-0.95], [], []]]
    random_points = np.random.default_rng(0).uniform(-0.9, 0.9, (3 * order.term_count, order.term_count))
    blocks += [order.unpack_parameters(partials)[:4] for partials in random_points]
    return [order.pack_parameters([*arma_blocks, []]) for arma_blocks in blocks]


def _fit_feasible_gls(
    y: Floats, regressors: Floats, order: ArimaOrder, optimum: Optimum
) -> tuple[Optimum, Floats]:
    """Alternate generalised least squares and ARMA estimation. Return the ARMA optimum and the slopes.

    The two sets of parameters are asymptotically orthogonal, so a few iterations suffice.
    """
    regressor_means = regressors.mean(axis=1) * order.constant
    matrix = np.vstack([y, np.ones((int(order.constant), len(y))), regressors - regressor_means[:, None]])
    slopes = np.zeros(len(regressors))
    for _ in range(50):
        errors, scales, _ = arma.compute_innovations(matrix, order.arma_orders, optimum.coefficients)
        errors /= scales
        solution = fit_regression(errors[0], errors[1:], has_intercept=False)
        slopes, previous_cost = solution[order.constant :], optimum.sum_of_squares
        initial_partials = np.concatenate([optimum.partials[: order.term_count], solution[: order.constant]])
        optimum = _refine_optimum(y - slopes @ matrix[1 + order.constant :], order, initial_partials)
        if not (previous_cost - optimum.sum_of_squares) * len(y) > 2e-3 * previous_cost:
            break
    if order.constant:
        optimum.coefficients[-1] -= slopes @ regressor_means
    return optimum, slopes


def forecast_arima(history: History, order: ArimaOrder, parameters: Parameters, future: Future) -> Forecast:
    order.check_length(len(history.y), 0)
    y = history.y - _sum_regressor_effects(history.regressors, parameters)
    constant = parameters.get("constant", 0.0)
    coefficients = np.array([parameters[name] for name in order.coefficient_names], float)
    stationary_y = apply_differences(y, *order.differencing_orders) - constant
    _, _, workspace = arma.compute_innovations(stationary_y[None], order.arma_orders, coefficients)
    mean, variance = arma.compute_forecast_moments(
        workspace,
        order.arma_orders,
        _build_differencing_polynomial(*order.differencing_orders),
        y,
        constant,
        future.horizon,
    )
    if not get_minimum(variance) > 0:
        raise FitError(f"{order} is too near a unit root to forecast; add a difference or lower the orders")
    mean += _sum_regressor_effects(future.regressors, parameters)
    deviation = parameters["sigma"] * np.sqrt(variance)
    return Forecast(mean, mean + get_normal_scores(future.probabilities)[:, None] * deviation)


def compute_arima_diagnostics(history: History, order: ArimaOrder, parameters: Parameters) -> FitDiagnostics:
    order.check_length(len(history.y), 1)
    scale = get_magnitude(history.y)
    parameter_scales = dict.fromkeys(order.coefficient_names, 1.0) | (
        {"constant": scale} if order.constant else {}
    )
    parameter_scales |= {
        _get_parameter_name(name): scale / get_magnitude(regressor)
        for name, regressor in history.regressors.items()
        if parameters.get(_get_parameter_name(name))
    }

    def compute_innovations(values: Floats) -> tuple[Floats, Floats]:
        trial_parameters = dict(zip(parameter_scales, values, strict=True))
        y = apply_differences(
            history.y - _sum_regressor_effects(history.regressors, trial_parameters),
            *order.differencing_orders,
        )
        stationary_y = (y - trial_parameters.get("constant", 0.0)) / scale
        errors, scales, _ = arma.compute_innovations(
            stationary_y[None], order.arma_orders, values[: order.term_count]
        )
        return errors[0], scales

    optimum = np.array([parameters[name] for name in parameter_scales], float)
    errors, scales = compute_innovations(optimum)
    fitted_values = history.y - np.concatenate([np.full(order.differencing_degree, np.nan), errors * scale])
    log_likelihood = gaussian.compute_log_likelihood(
        np.sum(gaussian.concentrate_errors(errors, scales) ** 2), len(errors), scale
    )
    step_sizes = 1e-7 * np.array(list(parameter_scales.values()))
    standard_errors = gaussian.compute_standard_errors(
        lambda values: gaussian.concentrate_errors(*compute_innovations(values)), optimum, step_sizes
    )
    errors_by_name = dict(zip(parameter_scales, standard_errors.tolist(), strict=True))
    return FitDiagnostics(
        fitted_values,
        log_likelihood,
        len(optimum) + 1,
        len(errors),
        errors_by_name,
        arma_term_count=order.term_count,
    )


def _get_parameter_name(regressor: str) -> str:
    return f"{regressor} (regressor)" if RESERVED_NAME_PATTERN.fullmatch(regressor) else regressor


def _sum_regressor_effects(regressors: dict[str, Floats], parameters: Parameters) -> Floats | float:
    return sum(
        (parameters.get(_get_parameter_name(name), 0.0) * values for name, values in regressors.items()), 0.0
    )


@cache
def _build_differencing_polynomial(d: int, D: int, period: int) -> Floats:
    degree = d + D * period
    return apply_differences(np.eye(1, 2 * degree + 1, degree)[0], d, D, period)
