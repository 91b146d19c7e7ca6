"""Estimate each model's parameters in the last window. For a few series, also store residual diagnostics."""

from collections import defaultdict
from functools import partial

import numpy as np

from foreproof.backtest.panel_artifacts import fit_panel_artifacts
from foreproof.backtest.window_cache import WindowCache
from foreproof.config.schema import Config
from foreproof.core.notices import Notice
from foreproof.core.regular_series import get_tick_times
from foreproof.execution.stage_context import StageBatch, StageContext, StateStep
from foreproof.forecasting.fit_errors import call_capturing_cause
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec, ModelSpec
from foreproof.forecasting.state_tables import build_model_parameter_table, write_artifacts
from foreproof.forecasting.window import EvaluationWindow
from foreproof.models.forecaster import ModelArtifact
from foreproof.storage.schemas import RowsByTable, build_table, get_fit_schemas
from foreproof.storage.workspace import Workspace

_MAX_RESIDUAL_COUNT = 3000


def run(config: Config, workspace: Workspace) -> None:
    context = StageContext.open("fit", config, workspace)
    with context.open_notices() as notices:
        context.write_batches(context.map_states(create_step(context), "identify"), notices)
        notices.add_notices(fit_panel_models(context))


def create_step(context: StageContext) -> StateStep:
    return partial(_fit_batch, context.spec, context.select_evidence_ids())


def fit_panel_models(context: StageContext) -> list[Notice]:
    """Write the artifacts, and return a notice for each failed fit."""
    spec, source, artifacts, notices = context.spec, context.source, {}, []
    if any(model.is_panel_model for model in spec.models.values()):
        window = EvaluationWindow(
            source.timeline.end_tick, source.get_horizon(context.config.forecast.horizon)
        )
        cache = WindowCache.from_settings(context.config.reuse, spec)
        fit_results = fit_panel_artifacts(spec, source, [window], cache, context.map_tasks)
        for (name, _), fit_result in fit_results.items():
            if isinstance(fit_result, ModelArtifact):
                artifacts[name] = fit_result
            else:
                notices.append(Notice("failed-fit", f"{name} failed: {fit_result.cause}", model=name))
    write_artifacts(context.workspace.get_interim_path("fit", "artifacts"), artifacts)
    return notices


@np.errstate(all="ignore")
def _fit_batch(spec: ForecastSpec, evidence_ids: frozenset[str], states: list[SeriesState]) -> StageBatch:
    rows: RowsByTable = defaultdict(list)
    notices, models, parameters = [], spec.get_series_models(), {}
    for state in states:
        for model in models:
            if model.name not in state.structures:
                continue
            key = state.id, model.name
            if (cause := call_capturing_cause(state.fit, model)) is not None:
                notices.append(Notice("failed-fit", f"{model.name} failed: {cause}", *key))
                continue
            parameters[key] = state.parameters[model.name]
            if state.id in evidence_ids and (
                cause := call_capturing_cause(_add_diagnostics, rows, state, model)
            ):
                notices.append(Notice("no-evidence", f"Some evidence is missing: {cause}", *key))
    tables = {
        name: build_table(rows[name], schema) for name, schema in get_fit_schemas(spec.calendar).items()
    }
    return StageBatch(tables | {"parameters": build_model_parameter_table(parameters)}, notices)


def _add_diagnostics(rows: RowsByTable, state: SeriesState, model: ModelSpec) -> None:
    from foreproof.diagnostics.residuals import compute_information_criteria, run_ljung_box_test

    key, series_model, model_input = (
        (state.id, model.name),
        model.series_model,
        state.get_model_input(model),
    )
    history, structure, parameters = model_input.history, state.identify(model), state.fit(model)
    diagnostics = series_model.compute_diagnostics(history, structure, parameters)
    standard_errors, log_likelihood = diagnostics.standard_errors, diagnostics.log_likelihood
    rows["coefficients"] += [
        (*key, name, value, standard_errors.get(name)) for name, value in parameters.items()
    ]
    residuals = np.where(history.observed, history.y - diagnostics.fitted, np.nan)
    criteria = compute_information_criteria(
        log_likelihood, diagnostics.parameter_count, diagnostics.observation_count
    )
    ljung_box = run_ljung_box_test(
        residuals[-_MAX_RESIDUAL_COUNT:], history.period, diagnostics.arma_term_count
    )
    rows["statistics"].append(
        (*key, str(series_model.format_label(structure)), log_likelihood, *criteria, *ljung_box)
    )
    indices = np.flatnonzero(np.isfinite(residuals))[-_MAX_RESIDUAL_COUNT:]
    times = get_tick_times(history.calendar, history.ticks[indices]).to_pylist()
    columns = (
        state.series.y[-len(history.y) :],
        model_input.invert_fitted_values(diagnostics.fitted),
        residuals,
    )
    rows["residuals"] += [
        (*key, *row) for row in zip(times, *(column[indices].tolist() for column in columns), strict=True)
    ]
