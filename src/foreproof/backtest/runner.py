"""Run a backtest: base forecasts for every batch, and then postprocessing in order of time."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from foreproof.backtest.base_pass import BasePass
from foreproof.backtest.batch_runner import BatchRunner
from foreproof.backtest.panel_artifacts import fit_panel_artifacts
from foreproof.backtest.postprocessing_pass import PostprocessedBatch, PostprocessingPass
from foreproof.backtest.settings import BacktestSettings
from foreproof.backtest.window_cache import WindowCache
from foreproof.backtest.window_sampling import add_sampled_windows
from foreproof.backtest.windows import BacktestWindow, WindowPlanner
from foreproof.core.arrays import Ints
from foreproof.core.series import SeriesBatch
from foreproof.core.tasks import StoredValue, Task, TaskExecutor
from foreproof.core.terminal import print_escaped
from foreproof.forecasting.panel_source import PanelSource, hash_series_ids
from foreproof.forecasting.settings import ForecastSettings
from foreproof.forecasting.spec import ForecastSpec
from foreproof.postprocessing.pooled_errors import ErrorAccumulator, ErrorSummary
from foreproof.postprocessing.sequence import build_postprocessors, split_into_passes
from foreproof.scoring.metrics import TRANSFORMED_SUFFIX
from foreproof.storage.notice_table import NoticeWriter

_TARGET_TASK_COUNT, _MIN_TASK_COUNT = 20, 4  # a small panel is still split, so that every core has work
_MIN_TASK_ROWS = 2000  # with fewer rows, a task's fixed cost is a large share of its work
# A run that wrote more than the cache holds would evict each record before the next run could read it.
_MAX_CACHE_SHARE = 0.8
_PassResults = Iterator[tuple[dict[str, ErrorSummary], StoredValue]]


@dataclass(frozen=True)
class BacktestRunner:
    spec: ForecastSpec
    source: PanelSource
    settings: BacktestSettings
    forecast_settings: ForecastSettings
    cache: WindowCache
    executor: TaskExecutor

    def map_batches[Result](
        self, function: Callable[[PostprocessedBatch], Result], notices: NoticeWriter
    ) -> Iterator[Result]:
        """Call `function` in the workers on each postprocessed batch, in the order of the series table.

        The workers store the forecasts between passes. This process only accumulates the pooled errors.
        """
        planners, series_count = self._build_planners(), self.source.metadata.series_count
        cutoffs = {
            name: np.unique(
                np.array([window.cutoff for window in self._iter_windows({name: planner})], np.int64)
            )
            for name, planner in planners.items()
        }
        level_count = len(self.source.metadata.hierarchy_levels)
        steps = build_postprocessors(self.spec, self.forecast_settings, sum_level_count=level_count)
        step_groups = split_into_passes(steps)
        next_steps = [*(steps[0] for steps in step_groups[1:]), None]
        first_pass, *later_passes = (
            PostprocessingPass(steps, next_step, cutoffs)
            for steps, next_step in zip(step_groups, next_steps, strict=True)
        )
        *middle_passes, last_pass = later_passes or [PostprocessingPass((), None, cutoffs)]
        base_pass = BasePass(self._build_batch_runner(planners, cutoffs), self.cache, first_pass)
        task_sizes: list[int] = []
        results = self._run_base_pass(base_pass, planners, task_sizes, notices)
        for postprocessing in middle_passes:
            postprocessing, tasks = _pool_errors(postprocessing, results, task_sizes)
            results = self.executor.map_storing_tasks(postprocessing.run_batch, tasks, series_count)
        last_pass, tasks = _pool_errors(last_pass, results, task_sizes)
        return self.executor.map_tasks(partial(_run_last_pass, last_pass, function), tasks, series_count)

    def _run_base_pass(
        self,
        base_pass: BasePass,
        planners: dict[str, WindowPlanner],
        task_sizes: list[int],
        notices: NoticeWriter,
    ) -> _PassResults:
        """Append each task's series count to `task_sizes`."""
        bytes_per_series, cache_error = 0.0, None

        def iter_tasks() -> Iterator[Task]:
            submitted_count = 0
            for batch in self._iter_batches():
                submitted_count += len(batch)
                task_sizes.append(len(batch))
                has_capacity = bytes_per_series * submitted_count < _MAX_CACHE_SHARE * self.cache.max_bytes
                yield (
                    len(batch),
                    (batch, _restrict_planners(planners, batch.ids), has_capacity and not cache_error),
                )

        series_count = self.source.metadata.series_count
        for result, stored_batch in self.executor.map_storing_tasks(
            base_pass.run_batch, iter_tasks(), series_count
        ):
            notices.add_notices(result.notices)
            bytes_per_series = max(bytes_per_series, result.cached_bytes_per_series)
            if result.cache_error and not cache_error:
                print_escaped(cache_error := result.cache_error, sys.stderr)
            yield result.summaries, stored_batch

    def _build_batch_runner(
        self, planners: dict[str, WindowPlanner], cutoffs: dict[str, Ints]
    ) -> BatchRunner:
        metadata, metrics = self.source.metadata, (*self.settings.metrics, self.forecast_settings.metric)
        artifacts = fit_panel_artifacts(
            self.spec, self.source, self._iter_windows(planners), self.cache, self.executor.map_tasks
        )
        return BatchRunner(
            self.spec,
            metadata,
            self.source.timeline,
            {},  # each task has its own planners
            self.forecast_settings,
            artifacts,
            self.cache.model_names,
            needs_transformed_scales=any(name.endswith(TRANSFORMED_SUFFIX) for name in metrics),
            vintage_cutoffs=cutoffs if metadata.has_vintages else {},
            needs_complete_forecasts=bool(metadata.hierarchy_levels or self.forecast_settings.aggregations),
        )

    def _build_planners(self) -> dict[str, WindowPlanner]:
        extents, metadata = self.source.extents, self.source.metadata
        horizon = step = self.source.get_backtest_horizon(self.forecast_settings.horizon)
        if (
            self.source.known_columns is None
        ):  # steps beyond the future rows would be scored with no regressors
            horizon = self.source.get_horizon(self.forecast_settings.horizon)
        median_length = int(np.quantile(extents.last_ticks + 1 - extents.first_ticks, 0.5, method="higher"))
        panel_shape = metadata.series_count, self.source.timeline.end_tick, median_length
        shared_extent = (
            (int(extents.first_ticks.min()), panel_shape[1]) if metadata.hierarchy_levels else None
        )
        schemes = self.settings.schemes.items()
        return {
            name: add_sampled_windows(
                WindowPlanner(scheme, metadata.calendar, horizon, *panel_shape, shared_extent, step), extents
            )
            for name, scheme in schemes
        }

    @cached_property
    def _distinct_extents(self) -> list[tuple[int, int]]:
        """Each pair of a first and a last tick that any series has."""
        extents = self.source.extents
        return sorted(set(zip(map(int, extents.first_ticks), map(int, extents.last_ticks), strict=True)))

    def _iter_windows(self, planners: dict[str, WindowPlanner]) -> Iterator[BacktestWindow]:
        """Yield each distinct window of the panel."""
        yield from dict.fromkeys(
            window
            for planner in planners.values()
            for first_tick, last_tick in self._distinct_extents
            for window in planner.generate_windows(first_tick, last_tick)
        )
        for planner in planners.values():
            yield from dict.fromkeys(chain.from_iterable(planner.sampled_windows.values()))

    def _iter_batches(self) -> Iterator[SeriesBatch]:
        series_count = self.source.metadata.series_count
        min_size, max_size = (series_count // count + 1 for count in (_TARGET_TASK_COUNT, _MIN_TASK_COUNT))
        for stored_batch in self.source.iter_series_batches():
            efficient_size = _MIN_TASK_ROWS * len(stored_batch) // len(stored_batch.y)
            yield from stored_batch.split_series(min(max(efficient_size, min_size), max_size))


def _restrict_planners(planners: dict[str, WindowPlanner], series_ids: list[str]) -> dict[str, WindowPlanner]:
    """Keep only the sampled windows of `series_ids`, so that a task's size does not grow with the panel."""
    id_hashes = set(hash_series_ids(series_ids).tolist())
    return {
        name: replace(
            planner,
            sampled_windows={
                id_hash: planner.sampled_windows[id_hash]
                for id_hash in planner.sampled_windows.keys() & id_hashes
            },
        )
        for name, planner in planners.items()
    }


def _pool_errors(
    postprocessing: PostprocessingPass, earlier_results: _PassResults, task_sizes: list[int]
) -> tuple[PostprocessingPass, Iterator[Task]]:
    """Finish the earlier pass. Return `postprocessing` with its pooled errors, and its tasks."""
    accumulators = {
        name: ErrorAccumulator(cutoffs, step.pooled_shape)
        for name, cutoffs in postprocessing.cutoffs.items()
        for step in postprocessing.steps[:1]
    }
    stored_batches = deque[StoredValue]()
    for summaries, stored_batch in earlier_results:
        stored_batches.append(stored_batch)
        for name, summary in summaries.items():
            accumulators[name].add_summary(summary)
    pooled_errors = {name: accumulator.build_pooled_errors() for name, accumulator in accumulators.items()}
    # A Dask worker frees a value when its last handle is dropped.
    tasks = ((series_count, (stored_batches.popleft(),)) for series_count in task_sizes)
    return replace(postprocessing, pooled_errors=pooled_errors), tasks


def _run_last_pass[Result](
    postprocessing: PostprocessingPass,
    function: Callable[[PostprocessedBatch], Result],
    batch: PostprocessedBatch,
) -> Result:
    return function(postprocessing.apply_steps(batch))
