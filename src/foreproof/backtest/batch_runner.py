"""The backtest's first pass: every model's base forecasts in every window of one batch of series."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from foreproof.backtest.panel_artifacts import Artifacts
from foreproof.backtest.study_options import forecast_with_best_window, get_transformed_scale
from foreproof.backtest.window_cache import ForecastsByDigest, Records, decode_forecasts, encode_forecasts
from foreproof.backtest.window_task import WindowTask, get_known_test_values, iter_window_tasks
from foreproof.backtest.windows import BacktestWindow, WindowPlanner
from foreproof.core.arrays import Ints
from foreproof.core.notices import Notice
from foreproof.core.series import PanelMetadata, SeriesBatch
from foreproof.forecasting.base_forecasts import NO_FORECAST, BaseForecast, compute_base_forecasts
from foreproof.forecasting.series_source import PanelTimeline, build_series_sources
from foreproof.forecasting.settings import ForecastSettings
from foreproof.forecasting.spec import ForecastSpec, ModelSpec
from foreproof.models.base import Model
from foreproof.models.forecaster import ModelArtifact
from foreproof.postprocessing.bounds import build_window_record
from foreproof.postprocessing.error_history import ErrorHistory
from foreproof.postprocessing.window_forecasts import WindowForecasts, assemble_window_forecasts

_EXTRA_CACHED_WINDOW_COUNT = 48  # per record, beyond this run's, for experiments that alternate settings
CachedForecasts = dict[tuple[str, str], ForecastsByDigest]  # by series id and model name


@dataclass(frozen=True)
class SchemeResult:
    errors: ErrorHistory
    row_times: Ints
    edge_times: Ints  # by window: the first and last training time, and the last test time
    # If requested and `errors` lacks any: every step of every window, and each window's last training time.
    complete: tuple[WindowForecasts, Ints] | None = None

    def get_complete_forecasts(self) -> tuple[WindowForecasts, Ints]:
        return self.complete or (self.errors.forecasts, self.edge_times[:, 1])


@dataclass(frozen=True)
class BatchResult:
    schemes: dict[str, SchemeResult]
    notices: list[Notice]
    changed_records: Records


@dataclass(frozen=True)
class BatchRunner:
    spec: ForecastSpec
    metadata: PanelMetadata
    timeline: PanelTimeline
    planners: dict[str, WindowPlanner]  # by scheme name
    settings: ForecastSettings
    artifacts: Artifacts
    cached_models: frozenset[str]
    needs_transformed_scales: bool
    vintage_cutoffs: dict[str, Ints]  # the panel's distinct cutoffs by scheme name, if it has vintages
    needs_complete_forecasts: bool = False

    def run_batch(self, batch: SeriesBatch, records: Records) -> BatchResult:
        cached_forecasts: CachedForecasts = defaultdict(
            dict, {key: decode_forecasts(record) for key, record in records.items()}
        )
        initial_sizes = {key: len(forecasts) for key, forecasts in cached_forecasts.items()}
        sources = build_series_sources(batch, self.timeline)
        schemes, notices, window_counts = {}, list[Notice](), Counter[str]()
        for scheme_name, planner in self.planners.items():
            tasks = [
                task
                for indexed_source in enumerate(sources)
                for task in iter_window_tasks(self.spec, planner, *indexed_source)
            ]
            forecasts, transformed_scales = self._forecast_tasks(planner, tasks, cached_forecasts)
            window_counts.update(task.training.id for task in tasks)
            complete_forecasts = self._assemble_complete_forecasts(tasks, forecasts)
            tested_indices = [index for index, task in enumerate(tasks) if len(task.test_y)]
            if len(tested_indices) < len(tasks):
                tasks = [tasks[index] for index in tested_indices]
                transformed_scales = transformed_scales[tested_indices]
                forecasts = {
                    model: [model_forecasts[index] for index in tested_indices]
                    for model, model_forecasts in forecasts.items()
                }
            result = self._assemble_result(scheme_name, batch, tasks, forecasts, transformed_scales)
            schemes[scheme_name] = replace(result, complete=complete_forecasts)
            notices += _iter_notices(scheme_name, planner, batch, tasks, forecasts)
        changed_records = {
            key: encode_forecasts(
                dict(list(forecasts.items())[-window_counts[key[0]] - _EXTRA_CACHED_WINDOW_COUNT :])
            )
            for key, forecasts in cached_forecasts.items()
            if len(forecasts) != initial_sizes.get(key, 0)
        }
        return BatchResult(schemes, notices, changed_records)

    def _forecast_tasks(
        self, planner: WindowPlanner, tasks: list[WindowTask], cached_forecasts: CachedForecasts
    ) -> tuple[dict[str, list[BaseForecast]], np.ndarray]:
        """Return each model's forecast for each task, and each task's transformed scale."""
        forecasts = {name: [NO_FORECAST] * len(tasks) for name in self.spec.models}
        transformed_scales = np.full((len(tasks), 4 * self.needs_transformed_scales), np.nan)
        indices_by_window: dict[BacktestWindow, list[int]] = defaultdict(list)
        for index, task in enumerate(tasks):
            indices_by_window[task.window].append(index)
        for indices in indices_by_window.values():
            window_tasks = [tasks[index] for index in indices]
            digests = (
                [self._compute_digest(planner, task) for task in window_tasks] if self.cached_models else []
            )
            for name, model in self.spec.models.items():
                results = (
                    self._load_or_compute_forecasts(planner, model, window_tasks, digests, cached_forecasts)
                    if name in self.cached_models
                    else self._compute_forecasts(planner, model, window_tasks)
                )
                for index, result in zip(indices, results, strict=True):
                    forecasts[name][index] = result
            for index, task in zip(indices, window_tasks, strict=True):
                if self.needs_transformed_scales:
                    season = self.spec.calendar.season
                    transformed_scales[index] = get_transformed_scale(task.training, task.state, season)
                task.release_state()
        return forecasts, transformed_scales

    def _compute_digest(self, planner: WindowPlanner, task: WindowTask) -> str:
        digest = task.training.compute_digest()
        if task.window.candidates:
            selection_key = repr(
                (task.window.candidates, planner.scheme.best, self.settings.levels, task.source.leads)
            )
            # With vintages, a candidate's training rows are not part of the window's.
            for candidate in task.window.candidates if self.metadata.has_vintages else ():
                digest += task.source.get_training_series(candidate).compute_digest()
            digest = hashlib.sha256(digest + selection_key.encode()).digest()
        return digest[:16].hex()

    def _load_or_compute_forecasts(
        self,
        planner: WindowPlanner,
        model: ModelSpec,
        tasks: list[WindowTask],
        digests: list[str],
        cached_forecasts: CachedForecasts,
    ) -> list[BaseForecast]:
        if model.is_panel_model:  # the artifact's digest extends the key to the whole panel
            artifact = self.artifacts[model.name, tasks[0].window]
            if not isinstance(artifact, ModelArtifact):
                return self._compute_forecasts(planner, model, tasks)
            digests = [digest + artifact.digest[:32] for digest in digests]
        records = [cached_forecasts[task.training.id, model.name] for task in tasks]
        # Removing and reinserting a hit keeps each record in order of last use.
        cache_hits = [record.pop(digest, None) for record, digest in zip(records, digests, strict=True)]
        missed_tasks = [task for task, cache_hit in zip(tasks, cache_hits, strict=True) if cache_hit is None]
        computed_forecasts = iter(
            self._compute_forecasts(planner, model, missed_tasks) if missed_tasks else ()
        )
        results = [next(computed_forecasts) if cache_hit is None else cache_hit for cache_hit in cache_hits]
        for record, digest, result in zip(records, digests, results, strict=True):
            if result.failure is None or result.failure.is_deterministic:
                record[digest] = result
        return results

    def _compute_forecasts(
        self, planner: WindowPlanner, model: ModelSpec, tasks: list[WindowTask]
    ) -> list[BaseForecast]:
        window, metric, levels = tasks[0].window, planner.scheme.best, self.settings.levels
        if metric and isinstance(model.model, Model):
            return [
                forecast_with_best_window(self.spec, model, task.source, window, metric, levels)
                for task in tasks
            ]
        artifact = self.artifacts[model.name, window] if model.is_panel_model else None
        return compute_base_forecasts(
            self.spec, model, [task.state for task in tasks], window.horizon, artifact
        )

    def _assemble_complete_forecasts(
        self, tasks: list[WindowTask], forecasts: dict[str, list[BaseForecast]]
    ) -> tuple[WindowForecasts, Ints] | None:
        """A joint forecast must not depend on which of the later values are missing."""
        if not self.needs_complete_forecasts:
            return None
        ticks = [task.window.cutoff + 1 + np.arange(task.window.horizon) for task in tasks]
        if all(
            np.array_equal(task.test_ticks, horizon_ticks)
            for task, horizon_ticks in zip(tasks, ticks, strict=True)
        ):
            return None
        records = [
            build_window_record(task.series_index, task.training, self.settings, self.metadata)
            for task in tasks
        ]
        steps = [
            horizon_ticks - task.training.origin for task, horizon_ticks in zip(tasks, ticks, strict=True)
        ]
        cutoff_times = np.array([task.edge_times[1] for task in tasks], np.int64)
        return assemble_window_forecasts(records, steps, list(forecasts.values())), cutoff_times

    def _assemble_result(
        self,
        scheme_name: str,
        batch: SeriesBatch,
        tasks: list[WindowTask],
        forecasts: dict[str, list[BaseForecast]],
        transformed_scales: np.ndarray,
    ) -> SchemeResult:
        records = [
            build_window_record(task.series_index, task.training, self.settings, self.metadata)
            for task in tasks
        ]
        steps = [task.test_ticks - task.training.origin for task in tasks]
        window_forecasts = assemble_window_forecasts(records, steps, list(forecasts.values()))
        y = np.concatenate([np.empty(0), *(task.test_y for task in tasks)])
        cutoffs = self.vintage_cutoffs.get(scheme_name)
        known_y = np.empty(0) if cutoffs is None else get_known_test_values(tasks, cutoffs)
        return SchemeResult(
            ErrorHistory(batch.ids, window_forecasts, y, transformed_scales, known_y),
            np.concatenate([np.empty(0, np.int64), *(task.test_times for task in tasks)]),
            np.array([task.edge_times for task in tasks], np.int64).reshape(-1, 3),
        )


def _iter_notices(
    scheme_name: str,
    planner: WindowPlanner,
    batch: SeriesBatch,
    tasks: list[WindowTask],
    forecasts: dict[str, list[BaseForecast]],
) -> Iterator[Notice]:
    task_offsets = np.searchsorted([task.series_index for task in tasks], np.arange(len(batch) + 1)).tolist()
    for series, start, stop in zip(batch, task_offsets, task_offsets[1:], strict=False):
        if start == stop:
            message = (
                f"Not backtested in {scheme_name}: {len(series.y)} rows leave no window with a value to test."
            )
            yield Notice("no-windows", message, series.id)
            continue
        if planner.scheme.score_gaps and np.isnan(series.y).any():
            message = f"The scheme {scheme_name} scores interpolated values too (score_gaps)."
            yield Notice("scored-gaps", message, series.id)
        for name, results in forecasts.items():
            if causes := [result.failure.cause for result in results[start:stop] if result.failure]:
                message = (
                    f"{name} has no forecast in {len(causes)} of {stop - start} windows of {scheme_name}"
                )
                yield Notice("failed-window", f"{message}: {causes[0]}", series.id, name)
