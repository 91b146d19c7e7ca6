"""The backtest's third pass: reconcile and aggregate each cutoff's forecasts, in order of time."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from foreproof.backtest.batch_runner import SchemeResult
from foreproof.backtest.postprocessing_pass import PostprocessedBatch
from foreproof.backtest.spill_file import SpillFile
from foreproof.core.tasks import MapTasks, Task
from foreproof.forecasting.panel_source import PanelSource
from foreproof.forecasting.settings import ForecastSettings
from foreproof.postprocessing.window_forecasts import WindowForecasts
from foreproof.storage.parquet import write_table
from foreproof.storage.series_table import read_series_keys
from foreproof.totals.aggregation import compute_actual_values, compute_naive_values
from foreproof.totals.cross_section import CrossSection, CrossSectionCollector, split_by_cutoff
from foreproof.totals.dependence import DependenceEstimator, WindowErrors
from foreproof.totals.joint_distribution import JointDistribution, JointForecast
from foreproof.totals.joint_forecaster import JointForecaster, JointWindow
from foreproof.totals.settings import ReconciliationMethod
from foreproof.totals.tables import build_span_table, write_joint_errors


@dataclass
class JointBacktest:
    source: PanelSource
    settings: ForecastSettings
    method: ReconciliationMethod
    scheme_names: Sequence[str]
    map_tasks: MapTasks
    limit_threads: Callable[[], AbstractContextManager[Any]]
    aggregation_tables: list[pa.Table] = field(default_factory=list)

    def iter_batches(
        self, batches: Iterable[PostprocessedBatch], spill_directory: Path
    ) -> Iterator[PostprocessedBatch]:
        """Yield `batches`, reconciled if there is a hierarchy, and write this pass's tables."""
        has_hierarchy, parameters_by_batch = bool(self.source.metadata.hierarchy_levels), []
        collectors = {name: CrossSectionCollector(has_hierarchy) for name in self.scheme_names}
        with ExitStack() as stack:
            spill_files = {
                name: SpillFile(stack.enter_context(tempfile.TemporaryFile(dir=spill_directory)))
                for name in collectors
            }
            for batch in batches:
                for name, result in batch.schemes.items():
                    sections = list(split_by_cutoff(*result.get_complete_forecasts()))
                    collectors[name].add_batch(sections, len(result.errors.series_ids))
                    if has_hierarchy:
                        spill_files[name].append_result(replace(result, complete=None))
                if has_hierarchy:
                    parameters_by_batch.append(batch.final_parameters)
                else:
                    yield batch
            reconciled_by_scheme = {
                name: self._run_scheme(name, collector.pop_sections())
                for name, collector in collectors.items()
            }
            if self.aggregation_tables:
                write_table(self._get_path("aggregations"), pa.concat_tables(self.aggregation_tables))
            first_index, readers = 0, {name: file.iter_results() for name, file in spill_files.items()}
            for final_parameters in parameters_by_batch:
                schemes = {
                    name: _append_reconciled_model(next(reader), reconciled_by_scheme[name], first_index)
                    for name, reader in readers.items()
                }
                first_index += len(schemes[self.scheme_names[0]].errors.series_ids)
                yield PostprocessedBatch(schemes, final_parameters)

    def _run_scheme(self, scheme_name: str, sections: list[CrossSection]) -> dict[int, CrossSection]:
        """Return the reconciled forecasts by cutoff. Store the first scheme's errors."""
        estimator, keys = (
            DependenceEstimator(self.source.metadata.series_count),
            read_series_keys(self.source.workspace),
        )
        forecaster = JointForecaster(self.source, self.settings.aggregations, self.method, estimator)
        windows, reconciled_by_cutoff, errors = forecaster.build_windows(sections), {}, list[WindowErrors]()
        sections.clear()
        pending_windows: deque[JointWindow] = deque()

        def iter_tasks() -> Iterator[Task]:
            """No fit depends on an earlier window's samples, so the fits run ahead of the workers."""
            while windows:
                pending_windows.append(window := windows.pop(0))
                section, y = window.section, window.values.reported
                with self.limit_threads():
                    distribution = forecaster.fit_distribution(window, section.horizon)
                    errors.append(WindowErrors.from_section(section, y))
                    if distribution.reconciler:
                        losses = distribution.reconciler.compute_losses(y)
                        forecaster.method_losses.append((errors[-1].end, losses))
                estimator.add_errors(errors[-1])
                yield len(section.series_indices), (distribution, window.spans, window.values.known)

        series_count = sum(len(window.section.series_indices) for window in windows)
        for forecast in self.map_tasks(JointDistribution.summarize_samples, iter_tasks(), series_count):
            if forecast.reconciled:
                reconciled_by_cutoff[forecast.reconciled.cutoff] = forecast.reconciled
            window = pending_windows.popleft()
            self.aggregation_tables += self._iter_span_tables(scheme_name, window, forecast, keys)
        if scheme_name == self.scheme_names[0]:
            method_losses = [losses for _, losses in forecaster.method_losses]
            write_joint_errors(self._get_path("joint_errors"), errors, keys["id"], method_losses)
        return reconciled_by_cutoff

    def _iter_span_tables(
        self, scheme_name: str, window: JointWindow, forecast: JointForecast, keys: pa.Table
    ) -> Iterator[pa.Table]:
        """Yield the aggregations whose values were all observed."""
        calendar, values = self.source.metadata.calendar, window.values
        settings = self.settings.model_copy(update={"quantiles": ()})
        ids = keys.select(["id"]).take(window.section.series_indices)
        for span, span_forecast in zip(window.spans, forecast.span_forecasts, strict=True):
            y = compute_actual_values(span, values.actual, len(values.known))
            table = build_span_table(span, span_forecast, ids, calendar, settings)
            columns = {
                "scheme": pa.repeat(scheme_name, len(y)),
                "cutoff": pa.array(np.full(len(y), window.section.cutoff_time), calendar.time_type),
                "y": pa.array(y),
                "naive": pa.array(compute_naive_values(span, values.known)),
            }
            for name, column in columns.items():
                table = table.append_column(name, column)
            yield table.filter(~np.isnan(y + span_forecast.mean))

    def _get_path(self, table_name: str) -> Path:
        return self.source.workspace.get_interim_path("backtest", table_name)


def _append_reconciled_model(
    result: SchemeResult, sections: dict[int, CrossSection], first_index: int
) -> SchemeResult:
    """Append the selected model and its reconciled forecast as two further models, and select the last."""
    forecasts: WindowForecasts = result.errors.forecasts
    windows, row_windows, all_rows = (
        forecasts.windows.copy(),
        forecasts.window_indices,
        np.arange(len(forecasts.steps)),
    )
    mean = np.full((2, len(all_rows)), np.nan)
    quantiles = np.full((2, *forecasts.quantiles.shape[1:]), np.nan)
    selected_models = np.full(len(windows), -1)
    row_series, row_cutoffs = (windows[name][row_windows] for name in ("series_index", "cutoff"))
    for cutoff, section in sections.items():
        rows = all_rows[(row_cutoffs == cutoff) & np.isin(row_series + first_index, section.series_indices)]
        columns = np.searchsorted(section.series_indices, row_series[rows] + first_index)
        steps, models = forecasts.ticks[rows] - cutoff - 1, forecasts.selected_models[row_windows[rows]]
        mean[:, rows] = forecasts.mean[models, rows], section.mean[steps, columns]
        quantiles[:, :, rows] = forecasts.quantiles[models, :, rows].T, section.quantiles[steps, columns].T
        selected_models[row_windows[rows]] = len(forecasts.mean) + 1
        for name, bounds in zip(("lower_bound", "upper_bound"), section.bounds.T, strict=True):
            windows[name][row_windows[rows]] = bounds[columns]
    forecasts = replace(
        forecasts,
        windows=windows,
        mean=np.concatenate([forecasts.mean, mean]),
        quantiles=np.concatenate([forecasts.quantiles, quantiles]),
        selected_models=selected_models,
    )
    return replace(result, errors=replace(result.errors, forecasts=forecasts))
