"""Forecast every earlier window, fit the postprocessing in order of time, and score the result."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from foreproof.backtest.postprocessing_pass import PostprocessedBatch
from foreproof.backtest.runner import BacktestRunner
from foreproof.backtest.score_accumulator import ScoreAccumulator
from foreproof.backtest.score_tables import BatchScorer, ScoreSums
from foreproof.backtest.total_scores import LevelScoreAccumulator, WindowSums
from foreproof.backtest.window_cache import WindowCache
from foreproof.config.schema import Config
from foreproof.core.model_names import ENSEMBLE
from foreproof.core.tasks import return_argument
from foreproof.execution.executor import Executor
from foreproof.execution.stage_context import StageContext
from foreproof.execution.thread_limit import limit_threads
from foreproof.forecasting.weights_digests import compute_weights_digests
from foreproof.postprocessing.calibration import CALIBRATION_LEVELS
from foreproof.postprocessing.parameter_table import build_parameter_table
from foreproof.storage.atomic import write_json
from foreproof.storage.notice_table import NoticeWriter
from foreproof.storage.parquet import open_table_writers, write_table
from foreproof.storage.schemas import EMPTY_LESSONS
from foreproof.storage.workspace import Workspace


@dataclass(frozen=True)
class _BatchOutput:
    tables: dict[str, pa.Table]  # rows, windows, scores and lessons
    sums: dict[str, ScoreSums]  # by scheme name
    window_sums: dict[str, WindowSums]  # by scheme name; empty if there is no hierarchy


def run(config: Config, workspace: Workspace) -> None:
    context = StageContext.open("backtest", config, workspace)
    scorer = BatchScorer(context.spec, config.forecast, config.backtest.metrics, context.metadata)
    accumulators = {name: ScoreAccumulator(name, scorer) for name in config.backtest.schemes}
    has_hierarchy = bool(context.metadata.hierarchy_levels)
    level_scores = LevelScoreAccumulator(workspace, context.metadata, scorer) if has_hierarchy else None
    paths = {name: workspace.get_interim_path("backtest", name) for name in ("windows", "scores", "lessons")}
    paths["rows"] = workspace.backtest
    parameter_metadata: dict[str, object] = {"calibration_levels": CALIBRATION_LEVELS}
    if weights_digests := compute_weights_digests(context.spec):
        parameter_metadata["weights_digests"] = weights_digests
    with (
        context.open_notices() as notices,
        open_table_writers({paths["lessons"]: parameter_metadata}) as write_batch,
        Executor(context.name, config, paths["lessons"].parent) as executor,
    ):
        write_batch(paths["rows"], scorer.rows_schema.empty_table())
        write_batch(paths["windows"], scorer.windows_schema.empty_table())
        write_batch(paths["scores"], scorer.scores_schema.empty_table())
        if not accumulators:
            write_batch(paths["lessons"], EMPTY_LESSONS.empty_table())
        for output in _iter_outputs(context, executor, scorer, notices) if accumulators else ():
            for name, sums in output.sums.items():
                accumulators[name].add_batch(sums)
            if level_scores:
                for name, window_sums in output.window_sums.items():
                    level_scores.add_batch(name, window_sums)
            for name, table in output.tables.items():
                write_batch(paths[name], table)
    if level_scores:
        write_table(workspace.get_interim_path("backtest", "levels"), level_scores.build_table())
    headlines = [accumulator.get_headline() for accumulator in accumulators.values()]
    write_table(workspace.get_interim_path("backtest", "headline"), pa.Table.from_pylist(headlines[:1]))
    write_json(
        workspace.scores, {name: accumulator.get_scores() for name, accumulator in accumulators.items()}
    )


def _iter_outputs(
    context: StageContext, executor: Executor, scorer: BatchScorer, notices: NoticeWriter
) -> Iterator[_BatchOutput]:
    """With totals, the joint pass needs every series' forecasts, so scoring follows it as separate tasks."""
    config, metadata = context.config, context.metadata
    cache = WindowCache.from_settings(config.reuse, context.spec, is_remote=config.engine == "dask")
    runner = BacktestRunner(context.spec, context.source, config.backtest, config.forecast, cache, executor)
    has_hierarchy = bool(metadata.hierarchy_levels)
    score_batch = partial(_score_batch, scorer, [*context.spec.models, ENSEMBLE], has_hierarchy)
    if not (has_hierarchy or config.forecast.aggregations):
        return runner.map_batches(score_batch, notices)

    from foreproof.backtest.joint_backtest import JointBacktest

    schemes = list(config.backtest.schemes)
    joint_backtest = JointBacktest(
        context.source, config.forecast, config.hierarchy.method, schemes, executor.map_tasks, limit_threads
    )
    spill_directory = context.workspace.get_interim_path("backtest", "windows").parent
    batches = joint_backtest.iter_batches(runner.map_batches(return_argument, notices), spill_directory)
    tasks = ((len(batch.series_ids), (batch,)) for batch in batches)
    return executor.map_tasks(score_batch, tasks, metadata.series_count)


def _score_batch(
    scorer: BatchScorer, model_names: list[str], has_hierarchy: bool, batch: PostprocessedBatch
) -> _BatchOutput:
    scored_batches = {name: scorer.score_batch(name, result) for name, result in batch.schemes.items()}
    series_ids = batch.series_ids
    window_sums = {
        name: WindowSums(
            series_ids, result.errors.forecasts.windows["series_index"], scored_batches[name].window_sums
        )
        for name, result in batch.schemes.items()
        if has_hierarchy
    }
    tables = {
        "rows": _merge_by_series([scored_batch.rows for scored_batch in scored_batches.values()], series_ids),
        "windows": _merge_by_series(
            [scored_batch.windows for scored_batch in scored_batches.values()], series_ids
        ),
        "scores": _merge_by_series(
            [scored_batch.series_scores for scored_batch in scored_batches.values()], series_ids
        ),
        "lessons": build_parameter_table(series_ids, model_names, batch.final_parameters),
    }
    sums = {name: scored_batch.sums for name, scored_batch in scored_batches.items()}
    return _BatchOutput(tables, sums, window_sums)


def _merge_by_series(tables: list[pa.Table], series_ids: list[str]) -> pa.Table:
    """Keep each series' rows together, so that their order does not depend on the size of the batches."""
    table = pa.concat_tables(tables)
    if len(tables) == 1:
        return table
    return table.take(pc.sort_indices(pc.index_in(table["id"], pa.array(series_ids, pa.string()))))
