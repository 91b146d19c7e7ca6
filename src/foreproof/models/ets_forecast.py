"""Forecasts and diagnostics of one ETS form at given parameters."""

import numpy as np

from foreproof.core.arrays import Floats, is_all_true
from foreproof.core.errors import FitError
from foreproof.core.quantiles import get_normal_scores
from foreproof.kernels import ets, ets_estimation, ets_forecast
from foreproof.kernels.ets import ALPHA, BETA, GAMMA, LEVEL, SEASON
from foreproof.kernels.lanes import LANES
from foreproof.models import gaussian
from foreproof.models.base import FitDiagnostics, Future, History, Parameters
from foreproof.models.ets_fit import check_history, get_training_sample
from foreproof.models.ets_form import EtsForm
from foreproof.models.ets_layout import VectorLayout, get_vector_layout

PATH_COUNT = 4000  # simulated, for the forms that have no formula for their variance


def _align_initial_states(
    history: History, form: EtsForm, layout: VectorLayout, parameters: Parameters
) -> tuple[Floats, float, Floats]:
    """Return the normalised values to filter, their scale, and the parameter vector before the first one."""
    estimates = np.fromiter(map(parameters.__getitem__, layout.names), np.float64, len(layout.names))
    origin_index = int(parameters[layout.origin_name]) - history.start
    contains_origin = 0 <= origin_index < len(history.y)
    y, scale, vector = ets_forecast.normalise_estimates(
        history.y[origin_index * contains_origin :], layout.codes, estimates, layout.indices, form.period
    )
    if contains_origin:
        return y, scale, vector
    # `origin` lies outside this history, so re-estimate the states with the smoothing parameters fixed.
    check_history(history, form)
    sample, lower, upper = get_training_sample(history, form.period), layout.lower.copy(), layout.upper.copy()
    initial_vector = ets_estimation.estimate_initial_states(sample.y, layout.codes, form.period)
    initial_vector[:LEVEL], lower[:LEVEL], upper[:LEVEL] = vector[:LEVEL], 0, 0
    initial_vector[BETA] /= vector[ALPHA]
    initial_vector[GAMMA] /= 1 - vector[ALPHA]
    vector[LEVEL:] = ets.maximise_likelihood(
        sample.y, layout.codes, initial_vector, lower, upper, ets_estimation.FINE_TOLERANCE
    )[0][LEVEL:]
    return sample.y, sample.scale, vector


def forecast_ets(
    history: History, form: EtsForm, parameters: Parameters, future: Future, is_prefixed: bool = False
) -> Floats:
    """Return the mean and then the quantiles as rows. `is_prefixed` is as for `get_vector_layout`."""
    layout = get_vector_layout(form, is_prefixed)
    y, scale, vector = _align_initial_states(history, form, layout, parameters)
    codes, horizon, is_multiplicative_error = layout.codes, future.horizon, form.error == "multiplicative"
    sigma = parameters[layout.sigma_name] / (1 if is_multiplicative_error else scale)
    if form.trend == "multiplicative" or (form.season == "multiplicative" and not is_multiplicative_error):
        predictions, final_vector = ets.compute_predictions(y, codes, vector, horizon)
        paths = _simulate_paths(form, final_vector, sigma, horizon)
        rows = np.vstack([predictions[len(y) :], np.nanquantile(paths, future.probabilities, axis=1)]) * scale
        is_finite = is_all_true(np.isfinite(rows))
    else:
        scores = get_normal_scores(future.probabilities)
        rows, is_finite = ets_forecast.compute_normal_forecast(
            y, codes, vector, sigma, scale, scores, horizon
        )
    if not is_finite:
        raise FitError(f"the forecasts of {form} are not finite on this series; use additive components")
    return rows


def _simulate_paths(form: EtsForm, vector: Floats, sigma: float, horizon: int) -> Floats:
    """Return a matrix by step and path. A step's innovations do not depend on `horizon`."""
    innovations = np.random.default_rng(0).normal(0, sigma, (horizon, PATH_COUNT // LANES, LANES))
    paths = innovations.transpose(1, 0, 2).copy()
    for block in paths:
        ets.run_recursion(
            form.component_codes, np.repeat(vector[:, None], LANES, axis=1), block, np.empty_like(block), True
        )
    return np.hstack(list(paths))


def compute_ets_diagnostics(history: History, form: EtsForm, parameters: Parameters) -> FitDiagnostics:
    layout = get_vector_layout(form)
    y, scale, vector = _align_initial_states(history, form, layout, parameters)
    # The last seasonal state is not free, since the normalisation determines it.
    free_indices = layout.indices[: form.parameter_count - 1]

    def compute_errors(free_values: Floats) -> Floats:
        trial_vector = vector.copy()
        trial_vector[free_indices] = free_values
        trial_vector[-1] -= (trial_vector - vector)[SEASON:].sum()
        predictions, _ = ets.compute_predictions(y, form.component_codes, trial_vector, 0)
        return (
            gaussian.concentrate_errors(y - predictions, predictions)
            if form.error == "multiplicative"
            else y - predictions
        )

    fitted_values = np.full(len(history.y), np.nan)
    fitted_values[-len(y) :] = ets.compute_predictions(y, form.component_codes, vector, 0)[0] * scale
    log_likelihood = gaussian.compute_log_likelihood(
        np.sum(compute_errors(vector[free_indices]) ** 2), len(y), scale
    )
    standard_errors = gaussian.compute_standard_errors(
        compute_errors, vector[free_indices], np.full(len(free_indices), 1e-7)
    ) * [ets_forecast.get_parameter_unit(layout.codes, index, scale) for index in free_indices]
    return FitDiagnostics(
        fitted_values,
        log_likelihood,
        form.parameter_count,
        len(y),
        dict(zip(layout.names, standard_errors.tolist(), strict=False)),
    )
