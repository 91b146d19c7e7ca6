"""Forecast every series of a workspace, one batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from foreproof.core.tasks import Task, return_argument
from foreproof.execution.stage_context import StageContext
from foreproof.forecasting.state_tables import StateReader, migrate_forecast_spec, read_artifacts
from foreproof.forecasting.weights_digests import check_weights_digests
from foreproof.postprocessing.sequence import build_postprocessors
from foreproof.prediction.final_forecaster import FinalForecaster, ForecastResult
from foreproof.storage.merge_join import SeriesCursor
from foreproof.storage.parquet import read_metadata
from foreproof.storage.series_table import BATCH_ROWS


def build_final_forecaster(context: StageContext, horizon: int, is_stored: bool = True) -> FinalForecaster:
    """`is_stored` is false if the states will come from this process, and not from the stages' tables."""
    workspace, settings = context.workspace, context.config.forecast
    spec = migrate_forecast_spec(context.spec, workspace) if is_stored else context.spec
    has_panel_model = any(model.is_panel_model for model in spec.models.values())
    artifacts = read_artifacts(workspace.get_interim_path("fit", "artifacts")) if has_panel_model else {}
    parameter_metadata = read_metadata(workspace.get_interim_path("backtest", "lessons"))
    check_weights_digests(spec, parameter_metadata.get("weights_digests", {}))
    postprocessors = build_postprocessors(spec, settings, tuple(parameter_metadata["calibration_levels"]))
    return FinalForecaster(
        spec, context.metadata, context.source.timeline, settings, horizon, artifacts, postprocessors
    )


def get_max_task_size(horizon: int) -> int:
    """Return a series count that shrinks as `horizon` grows, to bound a task's memory."""
    return max(BATCH_ROWS // horizon, 1)


def iter_forecast_tasks(context: StageContext, horizon: int) -> Iterator[Task]:
    """Yield the arguments of `forecast_batch`."""
    state_reader = StateReader(context.workspace, "fit")
    parameter_cursor = SeriesCursor(context.workspace.get_interim_path("backtest", "lessons"))
    for stored_batch in context.source.iter_series_batches():
        for batch in stored_batch.split_series(get_max_task_size(horizon)):
            yield (
                len(batch),
                (batch, state_reader.take_tables(batch.ids), parameter_cursor.take_rows(batch.ids)),
            )


def iter_forecasts(
    context: StageContext, horizon: int, with_aggregations: bool = False
) -> Iterator[ForecastResult]:
    """Yield the delivered forecast, which is reconciled if there is a hierarchy."""
    return map_forecasts(return_argument, context, horizon, with_aggregations)


def map_forecasts[Output](
    function: Callable[[ForecastResult], Output],
    context: StageContext,
    horizon: int,
    with_aggregations: bool = False,
) -> Iterator[Output]:
    """Call `function` on each batch of the delivered forecast: in the workers, unless there are totals."""
    with_aggregations &= bool(context.config.forecast.aggregations)
    if not (with_aggregations or context.metadata.hierarchy_levels):
        context.check_forecast_size(horizon)
        forecast_batch = partial(_forecast_and_call, build_final_forecaster(context, horizon), function)
        return context.map_tasks(forecast_batch, iter_forecast_tasks(context, horizon))
    from foreproof.prediction.joint_forecast import FinalJointForecaster

    joint_forecaster = FinalJointForecaster(context, with_aggregations)
    # A shorter horizon takes the first steps of the run's own, so that both come from the same paths.
    results = iter_marginal_forecasts(
        context, max(horizon, joint_forecaster.run_horizon), keeps_sections=True
    )
    return map(function, joint_forecaster.iter_results(results, horizon))


def _forecast_and_call[Output](
    forecaster: FinalForecaster, function: Callable[[ForecastResult], Output], *arguments: Any
) -> Output:
    return function(forecaster.forecast_batch(*arguments))


def iter_marginal_forecasts(
    context: StageContext, horizon: int, keeps_sections: bool = False
) -> Iterator[ForecastResult]:
    """Yield each series' own forecast."""
    context.check_forecast_size(horizon)
    forecaster = replace(build_final_forecaster(context, horizon), keeps_sections=keeps_sections)
    return context.map_tasks(forecaster.forecast_batch, iter_forecast_tasks(context, horizon))
