"""Split each delivered mean into a level, seasons, holidays and regressors that add up to it.

A regressor's component is the change in the delivered forecast when its future values are set to a reference,
so it holds for any model. Holidays and seasons are the estimates of the window's shared preprocessing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Floats, Ints, get_magnitude, get_range
from foreproof.core.columns import convert_to_floats, encode_runs
from foreproof.core.model_names import NAIVE
from foreproof.core.series import ImputedSeries, SeriesBatch
from foreproof.execution.stage_context import StageContext
from foreproof.forecasting.calendar_adjustment import CalendarAdjustment, build_calendar_adjustment
from foreproof.forecasting.fit_errors import call_capturing_cause
from foreproof.forecasting.panel_source import get_source_column
from foreproof.forecasting.series_source import build_series_sources
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.state_tables import StateTables, restore_states
from foreproof.prediction.final_forecaster import FinalForecaster
from foreproof.prediction.final_window import FinalWindow, build_final_windows, extend_horizons
from foreproof.prediction.stored_forecast import build_final_forecaster, iter_forecast_tasks
from foreproof.preprocessing.seasonal_adjustment import estimate_seasonal_component
from foreproof.storage.merge_join import SeriesCursor
from foreproof.storage.parquet import open_batch_writer
from foreproof.storage.schemas import get_components_schema

_RESERVED_NAMES = ("level", "holidays", "day_of_month", "reconciliation")
# A week of 5-minute steps. A year of hours has so few cycles that STL would show their noise as the season.
_MAX_STL_PERIOD = 2016


def write_components(context: StageContext) -> None:
    """Explain the stored forecast, with no refit."""
    horizon = context.source.get_horizon(context.config.forecast.horizon)
    explainer = ComponentExplainer(
        build_final_forecaster(context, horizon), context.config.dataset.regressors
    )
    cursor = SeriesCursor(context.workspace.forecast)
    tasks = (
        (series_count, (batch, *tables, cursor.take_rows(batch.ids)))
        for series_count, (batch, *tables) in iter_forecast_tasks(context, horizon)
    )
    with open_batch_writer(
        context.workspace.components, get_components_schema(context.metadata.calendar)
    ) as write_batch:
        for table in context.map_tasks(explainer.explain_batch, tasks):
            write_batch(table)


@dataclass(frozen=True)
class ComponentExplainer:
    forecaster: FinalForecaster
    regressor_columns: tuple[str, ...]  # `dataset.regressors`

    def explain_batch(
        self, batch: SeriesBatch, tables: StateTables, parameter_table: pa.Table, forecast: pa.Table
    ) -> pa.Table:
        timeline, states = self.forecaster.timeline, restore_states(self.forecaster.spec, tables)
        windows = build_final_windows(
            build_series_sources(batch, timeline), timeline, self.forecaster.horizon
        )
        return self.explain_states(windows, states, parameter_table, forecast)

    @np.errstate(all="ignore")
    def explain_states(
        self,
        windows: list[FinalWindow],
        states: dict[str, SeriesState],
        parameter_table: pa.Table,
        forecast: pa.Table,
    ) -> pa.Table:
        counterfactual_means = dict(self._iter_counterfactual_means(windows, states, parameter_table))
        states, steps = (
            extend_horizons(states, windows),
            {window.training.id: window.steps for window in windows},
        )
        delivered_means, (series_ids, offsets) = (
            convert_to_floats(forecast["mean"]),
            encode_runs(forecast["id"]),
        )
        model_names = forecast["model"].take(offsets[:-1]).to_pylist()
        names, values, component_counts = list[str](), [np.empty(0)], []
        for series_id, model_name, (start, stop) in zip(
            series_ids, model_names, pairwise(offsets.tolist()), strict=True
        ):
            components = {"level": delivered_means[start:stop]}
            rows = slice(start - stop, None)  # a hierarchy has no rows for a series' trailing gap
            for name, means in counterfactual_means.items():
                mean = means[series_id][rows]
                _split_level(components, name, np.where(np.isnan(mean), components["level"], mean))
            if state := states.get(series_id):  # if an estimate fails, its component remains in "level"
                call_capturing_cause(
                    self._split_adjustments, components, state, model_name, steps[series_id][rows]
                )
            names += list(components) * (stop - start)
            values.append(np.array(list(components.values())).T.ravel())
            component_counts.append(len(components))
        components_per_row = np.array(component_counts, np.int64).repeat(np.diff(offsets))
        keys = forecast.select(["id", "time"]).take(np.arange(len(forecast)).repeat(components_per_row))
        schema = get_components_schema(self.forecaster.spec.calendar)
        return pa.table([*keys.columns, names, np.concatenate(values)], schema=schema)

    def _split_adjustments(
        self, components: dict[str, Floats], state: SeriesState, model_name: str, steps: Ints
    ) -> None:
        for name, adjustment in self._iter_adjustments(state, model_name, components["level"]):
            _split_level(components, name, _remove_offset(components["level"], adjustment, steps))

    def _iter_counterfactual_means(
        self, windows: list[FinalWindow], states: dict[str, SeriesState], parameter_table: pa.Table
    ) -> Iterator[tuple[str, dict[str, Floats]]]:
        """Yield each component's name, and each series' mean without it and without those before it."""
        spec, columns_by_regressor = self.forecaster.spec, dict[str, list[int]]()
        for index, name in enumerate(spec.regressors):
            columns_by_regressor.setdefault(get_source_column(name, self.regressor_columns), []).append(index)
        regressor_components = [
            (f"regressor {name}" if name in _RESERVED_NAMES else name, columns)
            for name, columns in columns_by_regressor.items()
        ]
        removed_groups = []
        for name, columns in (
            [("reconciliation", [])] if self.forecaster.metadata.hierarchy_levels else []
        ) + regressor_components:
            removed_groups += [columns] if columns else []
            counterfactual_states = {
                series_id: state.replace_regressors(_build_reference_regressors(state.series, removed_groups))
                for series_id, state in states.items()
            }
            forecasts, _ = self.forecaster.compute_forecasts(windows, counterfactual_states, parameter_table)
            model_indices = forecasts.selected_models[forecasts.window_indices]
            means = np.where(
                model_indices >= 0, forecasts.mean[model_indices, np.arange(len(model_indices))], np.nan
            )
            series_ids = (window.training.id for window in windows)
            yield name, dict(zip(series_ids, np.split(means, forecasts.window_starts[1:]), strict=True))

    def _iter_adjustments(
        self, state: SeriesState, model_name: str, mean: Floats
    ) -> Iterator[tuple[str, CalendarAdjustment]]:
        """Yield the calendar effects and each season, unless the delivered model has none."""
        spec = state.spec
        is_baseline = model_name in spec.models and spec.models[model_name].is_baseline
        is_linear = len(mean) > 2 and _is_linear(mean)
        if model_name == NAIVE or is_linear:
            return
        preprocessing = state.get_preprocessing()
        calendar_effects = build_calendar_adjustment(
            spec, state.repaired_series, preprocessing, state.step_count
        )
        if calendar_effects and not is_baseline:
            yield "holidays" if spec.country or spec.effects.periods else "day_of_month", calendar_effects
        if not preprocessing.seasons:
            return
        transformed_series = state.get_transformed_series()
        y = transformed_series.remove_effects()
        for period in preprocessing.seasons:
            seasonal_component = estimate_seasonal_component(
                y,
                transformed_series.context.series.start,
                state.step_count,
                preprocessing.seasons,
                (period,),
                state.decompositions,
                _MAX_STL_PERIOD,
            )
            yield (
                f"season_{period:g}",
                CalendarAdjustment(preprocessing.transform, seasonal_component, len(y)),
            )


def _split_level(components: dict[str, Floats], name: str, remainder: Floats) -> None:
    """Set the component `name` to the level minus `remainder`, and the level to `remainder`."""
    components[name], components["level"] = components["level"] - remainder, remainder


def _is_linear(values: Floats) -> bool:
    minimum, maximum = get_range(values[2:] - 2 * values[1:-1] + values[:-2])
    return max(-minimum, maximum) <= 1e-9 * get_magnitude(values)


def _remove_offset(mean: Floats, adjustment: CalendarAdjustment, steps: Ints) -> Floats:
    offset = adjustment.offset[adjustment.train_length + steps - 1]
    return CalendarAdjustment(adjustment.transform, -offset, 0).restore_forecast(mean)


def _build_reference_regressors(series: ImputedSeries, column_groups: list[list[int]]) -> Floats:
    """Set known future values to the modal past category, to 0 for a flag, or else to the past mean."""
    regressors, length = series.regressors.copy(), len(series.y)
    for columns in column_groups:
        past_values = regressors[:length, columns]
        if not len(past_values := past_values[~np.isnan(past_values).any(axis=1)]):
            continue
        reference_values = past_values.mean(axis=0)
        if np.isin(past_values, (0, 1)).all():
            reference_values = np.eye(len(columns))[reference_values.argmax()] * (len(columns) > 1)
        future_values = regressors[length:, columns]
        regressors[length:, columns] = np.where(np.isnan(future_values), np.nan, reference_values)
    return regressors
