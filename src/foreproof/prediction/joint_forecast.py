"""The last window's joint forecast: the reconciled table, the aggregations and sample paths."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Ints
from foreproof.core.model_names import RECONCILED
from foreproof.core.notices import Notice
from foreproof.core.quantiles import get_interval_probabilities, interpolate_quantiles
from foreproof.execution.stage_context import StageContext
from foreproof.execution.thread_limit import limit_threads
from foreproof.ingest.messages import format_count
from foreproof.postprocessing.error_history import END_OF_DATA
from foreproof.prediction.final_forecaster import ForecastResult
from foreproof.storage.parquet import TableReader
from foreproof.storage.schemas import get_forecast_schema
from foreproof.storage.series_table import BATCH_ROWS, BATCH_SERIES, read_series_keys
from foreproof.totals.backtest_errors import read_backtest_errors
from foreproof.totals.cross_section import CrossSection, CrossSectionCollector
from foreproof.totals.dependence import DependenceEstimator
from foreproof.totals.joint_distribution import JointForecast
from foreproof.totals.joint_forecaster import JointForecaster, JointWindow
from foreproof.totals.tables import build_span_table, iter_joint_errors


@dataclass(frozen=True)
class FinalJointForecaster:
    context: StageContext
    has_aggregations: bool  # if false, `forecast.aggregations` is ignored

    @cached_property
    def keys(self) -> pa.Table:
        return read_series_keys(self.context.workspace)

    @cached_property
    def run_horizon(self) -> int:
        return self.context.source.get_horizon(self.context.config.forecast.horizon)

    @cached_property
    def forecaster(self) -> JointForecaster:
        config, workspace, metadata = self.context.config, self.context.workspace, self.context.metadata
        if (path := workspace.get_interim_path("backtest", "joint_errors")).exists():
            with TableReader(path) as reader:
                errors, losses = (
                    list(iter_joint_errors(reader, self.keys["id"])),
                    reader.metadata["method_losses"],
                )
        else:
            scheme_name = next(iter(config.backtest.schemes), None)
            errors, losses = (
                read_backtest_errors(workspace, self.keys["id"], metadata.calendar, scheme_name),
                [],
            )
        estimator = DependenceEstimator(metadata.series_count, errors)
        estimator.advance_to_cutoff(END_OF_DATA)
        aggregations = config.forecast.aggregations if self.has_aggregations else {}
        method_losses = [(-END_OF_DATA, window_losses) for window_losses in losses]
        return JointForecaster(
            self.context.source, aggregations, config.hierarchy.method, estimator, method_losses
        )

    def create_collector(self) -> CrossSectionCollector:
        return CrossSectionCollector(bool(self.context.metadata.hierarchy_levels))

    def build_windows(self, collector: CrossSectionCollector) -> list[JointWindow]:
        """In a hierarchy, a series that stopped before the end of the data has no forecast."""
        sections, end_tick = collector.pop_sections(), self.context.source.timeline.end_tick
        if self.context.metadata.hierarchy_levels:
            sections = [section for section in sections if section.cutoff == end_tick]
        return self.forecaster.build_windows(sections)

    def iter_results(self, results: Iterable[ForecastResult], horizon: int) -> Iterator[ForecastResult]:
        """Pass `results` through or, in a hierarchy, replace them. The last one has the aggregations."""
        collector, notices = self.create_collector(), list[Notice]()
        has_hierarchy = bool(self.context.metadata.hierarchy_levels)
        empty_table = self._get_forecast_schema().empty_table()
        for result in results:
            collector.add_batch(result.sections, result.batch_size)
            if has_hierarchy:
                notices += map(_restate_notice, result.notices)
                yield ForecastResult(empty_table, [], 0, weights=result.weights)
            else:
                yield result
        windows = self.build_windows(collector)
        with limit_threads():
            forecasts = [
                self.forecaster.fit_distribution(window, self.run_horizon).summarize_samples(
                    window.spans, window.values.known
                )
                for window in windows
            ]
        if forecasts and (reconciled_section := forecasts[0].reconciled):
            yield from self._iter_reconciled_results(reconciled_section, horizon)
        aggregations = self._build_aggregations(windows, forecasts)
        yield ForecastResult(
            empty_table, [*notices, *self._iter_notices(windows)], 0, aggregations=aggregations
        )

    def get_times(self, section: CrossSection, horizon: int) -> tuple[Ints, Ints]:
        """Return the `horizon` times after the cutoff, and the index of each one's step in `section`."""
        calendar = self.context.metadata.calendar
        times = calendar.get_following_times(section.cutoff_time, horizon)
        return times, np.clip(calendar.to_ticks(times) - section.cutoff - 1, 0, section.horizon - 1)

    def _get_forecast_schema(self) -> pa.Schema:
        settings, calendar = self.context.config.forecast, self.context.metadata.calendar
        return get_forecast_schema(calendar, settings.levels, settings.quantiles, self.keys.column_names[1:])

    def _iter_reconciled_results(self, section: CrossSection, horizon: int) -> Iterator[ForecastResult]:
        settings, (times, steps) = self.context.config.forecast, self.get_times(section, horizon)
        probabilities = (0.5, *get_interval_probabilities(settings.levels), *settings.quantiles)
        batch_size = min(max(BATCH_ROWS // horizon, 1), BATCH_SERIES)
        for start in range(0, len(section.series_indices), batch_size):
            batch_section = section.select_series(slice(start, start + batch_size))
            series_count = len(batch_section.series_indices)
            quantiles = interpolate_quantiles(
                batch_section.quantiles[steps].transpose(1, 2, 0), probabilities
            )
            quantiles = np.clip(quantiles, *batch_section.bounds.T[:, :, None, None])
            point, *quantile_columns = quantiles.transpose(1, 0, 2).reshape(len(probabilities), -1)
            keys = self.keys.take(batch_section.series_indices.repeat(horizon))
            columns = [
                keys["id"],
                np.tile(times, series_count),
                np.tile(np.arange(1, horizon + 1), series_count),
                pa.repeat(RECONCILED, len(keys)),
                point,
                batch_section.mean[steps].T.ravel(),
                *quantile_columns,
                np.full(len(keys), section.cutoff_time),
                *keys.columns[1:],
            ]
            yield ForecastResult(pa.table(columns, schema=self._get_forecast_schema()), [], series_count)

    def _build_aggregations(
        self, windows: list[JointWindow], forecasts: list[JointForecast]
    ) -> pa.Table | None:
        """Order the rows by aggregation, series and start."""
        settings, calendar, tables, sort_keys = (
            self.context.config.forecast,
            self.context.metadata.calendar,
            [],
            [],
        )
        for window, forecast in zip(windows, forecasts, strict=True):
            indices = window.section.series_indices
            for span, span_forecast in zip(window.spans, forecast.span_forecasts, strict=True):
                keep_mask = ~np.isnan(span_forecast.mean)
                table = build_span_table(span, span_forecast, self.keys.take(indices), calendar, settings)
                tables.append(table.filter(keep_mask))
                sort_keys.append(
                    list(settings.aggregations).index(span.name) * len(self.keys) + indices[keep_mask]
                )
        return (
            pa.concat_tables(tables).take(np.argsort(np.concatenate(sort_keys), kind="stable"))
            if tables
            else None
        )

    def _iter_notices(self, windows: list[JointWindow]) -> Iterator[Notice]:
        for window in windows:
            known_values, actual_values = window.values.known, window.values.actual
            for span in window.spans:
                rows = len(known_values) - 1 + span.offsets[span.offsets <= 0]
                gap_counts = (np.isnan(actual_values[rows]) & ~np.isnan(known_values[rows])).sum(axis=0)
                for column in np.flatnonzero(gap_counts).tolist():
                    message = f"{span.name} interpolates {format_count(gap_counts[column], 'missing value')}."
                    series_id = self.keys["id"][window.section.series_indices[column]].as_py()
                    yield Notice("aggregation-gap", message, series_id)


def _restate_notice(notice: Notice) -> Notice:
    """Describe a series that ends early as a hierarchy treats it."""
    if notice.kind != "stopped-early":
        return notice
    message = (
        "Its rows stop before the others', so it is taken as delisted: it has no forecast, and adds nothing "
        "to the sums. To keep it, add rows with a blank value."
    )
    return replace(notice, kind="delisted", message=message)
