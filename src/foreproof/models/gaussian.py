"""Gaussian likelihoods with a concentrated variance, information criteria and standard errors."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from foreproof.core.arrays import Floats

Criterion = Literal["aicc", "aic", "bic"]


def compute_log_likelihood(sum_of_squares: float, observation_count: int, scale: float = 1.0) -> float:
    """Return the log-likelihood in the data's units, from errors that were divided by `scale`."""
    # The lower bound makes exact fits tie, so that the simplest is selected.
    variance = max(sum_of_squares / observation_count, 1e-24)
    return -observation_count * (math.log(2 * math.pi * variance) / 2 + 0.5 + math.log(scale))


def compute_information_criterion(
    criterion: Criterion, log_likelihood: float, parameter_count: int, observation_count: int
) -> float:
    """Return `criterion`, which is lower for a better model. It is infinite where AICc is undefined."""
    if criterion == "bic":
        return parameter_count * math.log(observation_count) - 2 * log_likelihood
    if criterion == "aic":
        return 2 * parameter_count - 2 * log_likelihood
    degrees_of_freedom = observation_count - parameter_count - 1
    return (
        2 * parameter_count * observation_count / degrees_of_freedom - 2 * log_likelihood
        if degrees_of_freedom > 0
        else math.inf
    )


def concentrate_errors(errors: Floats, scales: Floats) -> Floats:
    """Rescale `errors` of unequal `scales`, so that their sum of squares determines the likelihood."""
    return errors / scales * np.exp(np.log(scales).mean())


def compute_standard_errors(
    compute_errors: Callable[[Floats], Floats], optimum: Floats, step_sizes: Floats
) -> Floats:
    """Return standard errors from the Gauss-Newton information, with NaN for unidentified parameters."""
    errors = compute_errors(optimum)
    with np.errstate(all="ignore"):
        differences = np.array(
            [compute_errors(optimum + step) - errors for step in np.diag(step_sizes)]
        ).reshape(len(optimum), len(errors))
        norms = np.linalg.norm(differences, axis=1)
        has_effect = norms > 0
        directions = differences[has_effect] / norms[has_effect, None]
        eigenvalues, eigenvectors = np.linalg.eigh(directions @ directions.T)
        variance_inflation = (eigenvectors**2 / np.maximum(eigenvalues, 1e-16)).sum(axis=1)
        standard_errors = np.full(len(optimum), np.nan)
        standard_errors[has_effect] = np.where(
            variance_inflation < 1e10,
            np.sqrt(variance_inflation * np.mean(errors**2)) / norms[has_effect],
            np.nan,
        )
    return standard_errors * step_sizes
