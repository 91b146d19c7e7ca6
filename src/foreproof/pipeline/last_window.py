"""Run the stages impute, transform, identify, fit and forecast in one pass, after the backtest.

DVC runs them separately, and writes the same tables. Here each stage takes the states of the previous one,
and so neither restores them nor repeats their preprocessing.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace

import pyarrow as pa

from foreproof.config.schema import Config
from foreproof.core.series import SeriesBatch
from foreproof.execution.stage_context import StageBatch, StageContext, StateStep
from foreproof.forecasting.series_source import PanelTimeline, build_series_sources
from foreproof.forecasting.spec import ForecastSpec
from foreproof.pipeline import fit, forecast, identify, impute, transform
from foreproof.prediction.components import ComponentExplainer
from foreproof.prediction.final_forecaster import FinalForecaster
from foreproof.prediction.final_window import build_final_windows, extend_horizons
from foreproof.prediction.stored_forecast import build_final_forecaster, get_max_task_size
from foreproof.storage.merge_join import SeriesCursor
from foreproof.storage.parquet import open_table_writers
from foreproof.storage.series_table import MAX_BATCH_SERIES
from foreproof.storage.workspace import Workspace

_STATE_STAGES = "impute", "transform", "identify", "fit"


def run(config: Config, workspace: Workspace, defers_outputs: bool = False) -> None:
    context = StageContext.open("forecast", config, workspace)
    horizon = context.source.get_horizon(config.forecast.horizon)
    # Otherwise the forecast stage schedules its own tasks, from the stored states.
    includes_forecast = not (
        context.metadata.hierarchy_levels
        or config.forecast.aggregations
        or any(model.is_pretrained for model in context.spec.models.values())
        or min(context.metadata.series_count, MAX_BATCH_SERIES) > get_max_task_size(horizon)
    )
    results = _run_pass(context, horizon if includes_forecast else None, defers_outputs)
    if includes_forecast:
        forecast.write_results(context, results, defers_outputs)
    else:
        list(results)
        forecast.run(config, workspace, defers_outputs)


def _run_pass(
    context: StageContext, horizon: int | None, defers_outputs: bool
) -> Iterator[forecast.EncodedResult]:
    """Write the tables of `_STATE_STAGES`. With a `horizon`, yield each batch's forecast."""
    contexts = {name: replace(context, name=name) for name in _STATE_STAGES}
    steps = transform.create_step(context), identify.create_step(context), fit.create_step(context)
    panel_notices = fit.fit_panel_models(contexts["fit"])
    forecaster = build_final_forecaster(context, horizon, is_stored=False) if horizon else None
    regressor_columns = context.config.dataset.regressors
    explainer = (
        ComponentExplainer(forecaster, regressor_columns) if forecaster and not defers_outputs else None
    )
    runner = _BatchRunner(context.spec, context.source.timeline, steps, forecaster, explainer)
    cursor = SeriesCursor(context.workspace.get_interim_path("backtest", "lessons"))
    tasks = (
        (len(batch), (batch, cursor.take_rows(batch.ids) if horizon else None))
        for batch in context.source.iter_series_batches()
    )
    with ExitStack() as stack:
        notices = {name: stack.enter_context(contexts[name].open_notices()) for name in _STATE_STAGES}
        with open_table_writers() as write_table:
            for outputs, result, components in contexts["fit"].map_tasks(runner.run_batch, tasks):
                for name, output in zip(_STATE_STAGES, outputs, strict=True):
                    contexts[name].write_batch(output, write_table, notices[name])
                if components is not None:
                    write_table(context.workspace.components, components)
                if result:
                    yield result
        impute.add_panel_notices(context, notices["impute"])
        transform.add_panel_notices(context, notices["transform"])
        notices["fit"].add_notices(panel_notices)


@dataclass(frozen=True)
class _BatchRunner:
    spec: ForecastSpec
    timeline: PanelTimeline
    steps: tuple[StateStep, ...]
    forecaster: FinalForecaster | None
    explainer: ComponentExplainer | None  # None if the components and the CSV files are deferred

    def run_batch(
        self, batch: SeriesBatch, parameter_table: pa.Table | None
    ) -> tuple[list[StageBatch], forecast.EncodedResult | None, pa.Table | None]:
        sources = build_series_sources(batch, self.timeline)
        states, impute_output = impute.impute_batch(self.spec, sources)
        if not self.forecaster:
            return [impute_output, *(step(states) for step in self.steps)], None, None
        windows = build_final_windows(sources, self.timeline, self.forecaster.horizon)
        states_by_id = {state.id: state for state in states}
        if not self.spec.regressors:  # the choice of regressors reads all future rows, at any horizon
            states_by_id = extend_horizons(states_by_id, windows)
        outputs = [impute_output, *(step(list(states_by_id.values())) for step in self.steps)]
        result = self.forecaster.forecast_states(windows, states_by_id, parameter_table)
        encoded_result = forecast.encode_result(not self.explainer, self.spec.calendar, result)
        if not self.explainer:
            return outputs, encoded_result, None
        components = self.explainer.explain_states(windows, states_by_id, parameter_table, result.table)
        return outputs, encoded_result, components
