"""The last window of one batch: restore its state, forecast, postprocess, and build the forecast table."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from foreproof.core.model_names import BEST, ENSEMBLE, NAIVE
from foreproof.core.notices import Notice
from foreproof.core.quantiles import get_interval_probabilities
from foreproof.core.series import PanelMetadata, SeriesBatch
from foreproof.forecasting.base_forecasts import NO_FORECAST, BaseForecast, compute_base_forecasts
from foreproof.forecasting.series_source import PanelTimeline, build_series_sources
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.settings import ForecastSettings
from foreproof.forecasting.spec import ForecastSpec, ModelSpec
from foreproof.forecasting.state_tables import StateTables, restore_states
from foreproof.models.base import Model
from foreproof.models.forecaster import ModelArtifact
from foreproof.postprocessing.bounds import build_window_record
from foreproof.postprocessing.parameter_table import build_weight_table, parse_parameter_table
from foreproof.postprocessing.postprocessor import Postprocessor
from foreproof.postprocessing.selection import resolve_model_name
from foreproof.postprocessing.sequence import apply_postprocessors
from foreproof.postprocessing.window_forecasts import WindowForecasts, assemble_window_forecasts
from foreproof.prediction.final_window import (
    FinalWindow,
    build_final_windows,
    extend_horizons,
    iter_window_notices,
)
from foreproof.storage.schemas import WEIGHTS, get_forecast_schema
from foreproof.totals.cross_section import CrossSection, split_by_cutoff


@dataclass(frozen=True)
class ForecastResult:
    table: pa.Table
    notices: list[Notice]
    series_count: int  # that have a forecast
    batch_size: int = 0
    sections: list[CrossSection] = field(default_factory=list)  # the batch's distributions, if requested
    aggregations: pa.Table | None = None
    weights: pa.Table = field(default_factory=WEIGHTS.empty_table)  # of the ensemble's members


@dataclass(frozen=True)
class FinalForecaster:
    spec: ForecastSpec
    metadata: PanelMetadata
    timeline: PanelTimeline
    settings: ForecastSettings
    horizon: int
    artifacts: dict[str, ModelArtifact]
    postprocessors: list[Postprocessor]
    keeps_sections: bool = False

    @property
    def model_names(self) -> list[str]:
        return [*self.spec.models, ENSEMBLE]

    def forecast_batch(
        self, batch: SeriesBatch, tables: StateTables, parameter_table: pa.Table
    ) -> ForecastResult:
        windows = build_final_windows(build_series_sources(batch, self.timeline), self.timeline, self.horizon)
        return self.forecast_states(windows, restore_states(self.spec, tables), parameter_table)

    def forecast_states(
        self, windows: list[FinalWindow], states: dict[str, SeriesState], parameter_table: pa.Table
    ) -> ForecastResult:
        forecasts, notices = self.compute_forecasts(windows, states, parameter_table)
        series_count = int((forecasts.selected_models >= 0).sum())
        sections = []
        if self.keeps_sections:
            sections = list(split_by_cutoff(forecasts, np.array([window.cutoff_time for window in windows])))
        weights = build_weight_table([window.training.id for window in windows], self.model_names, forecasts)
        return ForecastResult(
            self.build_table(windows, forecasts),
            notices,
            series_count,
            len(windows),
            sections,
            weights=weights,
        )

    def compute_forecasts(
        self, windows: list[FinalWindow], states: dict[str, SeriesState], parameter_table: pa.Table
    ) -> tuple[WindowForecasts, list[Notice]]:
        """Return every model's postprocessed forecasts, with one window for each series."""
        series_ids = [window.training.id for window in windows]
        states = extend_horizons(states, windows)
        results: dict[str, list[BaseForecast]] = {}
        for name, model in self.spec.models.items():
            # An unlisted naive model comes last. It is needed only if requested, or where all others failed.
            requested_ids = series_ids if model.is_listed else self._find_fallback_ids(series_ids, results)
            results[name] = self._forecast_model(
                model, series_ids, [states[series_id] for series_id in requested_ids if series_id in states]
            )
        records = [
            build_window_record(index, window.training, self.settings, self.metadata)
            for index, window in enumerate(windows)
        ]
        forecasts = assemble_window_forecasts(
            records, [window.steps for window in windows], list(results.values())
        )
        parameters = parse_parameter_table(parameter_table, series_ids, self.model_names)
        forecasts = apply_postprocessors(self.postprocessors, parameters, forecasts)
        return forecasts, list(self._iter_notices(windows, results, forecasts))

    def _find_fallback_ids(self, series_ids: list[str], results: dict[str, list[BaseForecast]]) -> list[str]:
        is_requested = self.settings.model == NAIVE
        return [
            series_id
            for series_id, *forecasts in zip(series_ids, *results.values(), strict=True)
            if is_requested or any(forecast.mean is None for forecast in forecasts)
        ]

    def _forecast_model(
        self, model: ModelSpec, series_ids: list[str], states: list[SeriesState]
    ) -> list[BaseForecast]:
        if isinstance(model.model, Model):  # an earlier stage has reported each missing transform or fit
            variant = self.spec.model_variants[model.name]
            states = [
                state
                for state in states
                if (model.name in state.parameters if model.is_listed else variant in state.preprocessings)
            ]
        elif model.is_panel_model and model.name not in self.artifacts:
            states = []
        results = compute_base_forecasts(
            self.spec, model, states, self.horizon, self.artifacts.get(model.name)
        )
        results_by_id = {state.id: result for state, result in zip(states, results, strict=True)}
        return [results_by_id.get(series_id) or NO_FORECAST for series_id in series_ids]

    def build_table(self, windows: list[FinalWindow], forecasts: WindowForecasts) -> pa.Table:
        settings, key_columns = (
            self.settings,
            dict.fromkeys((*self.metadata.id_columns, *self.metadata.attributes)),
        )
        rows = np.flatnonzero(forecasts.selected_models[forecasts.window_indices] >= 0)
        window_indices = forecasts.window_indices[rows]
        model_indices = forecasts.selected_models[window_indices]
        probabilities = (*get_interval_probabilities(settings.levels), *settings.quantiles)

        def repeat_by_series(values: list[str | None]) -> pa.Array:
            return pa.array(values, pa.string()).take(window_indices)

        columns = [
            repeat_by_series([window.training.id for window in windows]),
            np.concatenate([window.times for window in windows])[rows],
            rows - forecasts.window_starts[window_indices] + 1,
            pa.array(self.model_names).take(model_indices),
            forecasts.median[model_indices, rows],
            forecasts.mean[model_indices, rows],
            *forecasts.get_quantiles(probabilities)[model_indices, :, rows].T.copy(),
            np.array([window.origin_time for window in windows])[window_indices],
            *(
                repeat_by_series([window.training.keys.get(name) for window in windows])
                for name in key_columns
            ),
        ]
        return pa.table(
            columns,
            schema=get_forecast_schema(self.spec.calendar, settings.levels, settings.quantiles, key_columns),
        )

    def _iter_notices(
        self, windows: list[FinalWindow], results: dict[str, list[BaseForecast]], forecasts: WindowForecasts
    ) -> Iterator[Notice]:
        requested_model = resolve_model_name(self.spec.models, self.settings.model)
        may_select_naive = requested_model == NAIVE or (
            requested_model == BEST and self.spec.models[NAIVE].is_listed
        )
        naive_index = self.model_names.index(NAIVE)
        for index, (window, selected_index) in enumerate(
            zip(windows, forecasts.selected_models.tolist(), strict=True)
        ):
            series_id = window.training.id
            for name, model_results in results.items():
                if failure := model_results[index].failure:
                    yield Notice("failed-fit", f"{name} failed: {failure.cause}", series_id, name)
            yield from iter_window_notices(window, self.spec)
            if selected_index < 0:
                yield Notice("no-forecast", "This series has no forecast.", series_id)
            elif selected_index == naive_index and not may_select_naive:
                yield Notice(
                    "fallback",
                    f"{requested_model} gave no forecast, so naive is the fallback.",
                    series_id,
                    NAIVE,
                )
