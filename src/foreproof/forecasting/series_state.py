"""The steps of a single-series model in one window: transform, identify, fit and forecast.

Each step stores its result in a `SeriesState`, and runs only if that result is absent. A backtest window
starts from an empty state. The DVC stages restore the last window's state from the tables of earlier stages.
"""

from dataclasses import dataclass, field
from functools import cached_property
from operator import methodcaller
from typing import Any, cast

import numpy as np
from pydantic_core import from_json, to_json

from foreproof.core.arrays import Floats
from foreproof.core.errors import NO_OBSERVATION_CAUSE, FitError
from foreproof.core.series import ImputedSeries
from foreproof.diagnostics.mean_reversion import MIN_ROW_COUNT
from foreproof.forecasting.calendar_adjustment import CalendarAdjustment, build_calendar_adjustment
from foreproof.forecasting.model_input import ModelInput, build_model_input
from foreproof.forecasting.series_preprocessing import (
    ContextSeries,
    Preprocessing,
    build_context_series,
    fit_preprocessing,
    repair_training_rows,
)
from foreproof.forecasting.spec import DEFAULT_VARIANT, ForecastSpec, ModelSpec
from foreproof.forecasting.transformed_series import TransformedSeries, transform_series
from foreproof.models.base import Forecast, Parameters, Structure
from foreproof.preprocessing.repairs import Repair
from foreproof.preprocessing.transform import IDENTITY_TRANSFORM


@dataclass
class SeriesState:
    spec: ForecastSpec
    id: str
    series: ImputedSeries
    step_count: int = 0  # to forecast
    keys: dict[str, str | None] = field(default_factory=dict)
    preprocessings: dict[str, Preprocessing] = field(default_factory=dict)  # by transform variant
    # The next three are by model name.
    memberships: dict[str, bool] = field(default_factory=dict)
    structures: dict[str, Structure] = field(default_factory=dict)
    parameters: dict[str, Parameters] = field(default_factory=dict)
    decompositions: dict[Any, Any] = field(default_factory=dict)  # shared by this window's models
    _contexts: dict[int | None, ContextSeries] = field(default_factory=dict)  # by `transform.context`
    _transformed: dict[str, TransformedSeries] = field(default_factory=dict)
    _inputs: dict[str, ModelInput] = field(default_factory=dict)

    def extend_horizon(self, step_count: int, keys: dict[str, str | None]) -> SeriesState:
        """Return a state with the same fitted results that forecasts `step_count` steps."""
        if self.step_count == step_count == len(self.series.regressors) - len(self.series.y):
            return self
        state = self.replace_regressors(self.series.resize_regressors(step_count))
        state.step_count, state.keys = step_count, keys
        return state

    def replace_regressors(self, regressors: Floats) -> SeriesState:
        """Return a state with the same fitted results. Only the future rows of `regressors` may differ."""
        series = ImputedSeries(self.series.start, self.series.y, self.series.observed, regressors)
        results = self.preprocessings, self.memberships, self.structures, self.parameters
        return SeriesState(self.spec, self.id, series, self.step_count, self.keys, *results)

    @cached_property
    def _repair_result(self) -> tuple[ImputedSeries, list[Repair]]:
        return repair_training_rows(self.spec, self.series)

    @property
    def repaired_series(self) -> ImputedSeries:
        """What every model trains on, except the baselines."""
        return self._repair_result[0]

    @property
    def repairs(self) -> list[Repair]:
        return self._repair_result[1]

    @cached_property
    def calendar_adjustment(self) -> CalendarAdjustment | None:
        """None unless the settings name holidays and some calendar effect was selected."""
        if not (self.spec.country or self.spec.effects.periods):
            return None
        try:
            with np.errstate(all="ignore"):
                preprocessing = self.get_preprocessing()
        except FitError:  # the transform step reports it, and a batch model can still run
            return None
        return build_calendar_adjustment(self.spec, self.repaired_series, preprocessing, self.step_count)

    @cached_property
    def batch_series(self) -> ImputedSeries:
        """What a batch model trains on: the repaired series without `calendar_adjustment`."""
        adjustment = self.calendar_adjustment
        return adjustment.adjust_series(self.repaired_series) if adjustment else self.repaired_series

    def get_context_series(self, variant: str = DEFAULT_VARIANT) -> ContextSeries:
        max_length = self._get_max_length(variant)
        if max_length not in self._contexts:
            self._contexts[max_length] = build_context_series(
                self.spec, self.repaired_series.truncate(max_length)
            )
        return self._contexts[max_length]

    def _get_max_length(self, variant: str) -> int | None:
        # `resolve_context` has replaced "auto".
        return cast(int | None, self.spec.transforms[variant].context)

    def get_preprocessing(self, variant: str = DEFAULT_VARIANT) -> Preprocessing:
        if variant not in self.preprocessings:
            if not len(self.series.y):
                raise FitError(NO_OBSERVATION_CAUSE)
            settings = self.spec.transforms[variant]
            self.preprocessings[variant] = fit_preprocessing(self.get_context_series(variant), settings)
        return self.preprocessings[variant]

    def get_transformed_series(self, variant: str = DEFAULT_VARIANT) -> TransformedSeries:
        if variant not in self._transformed:
            preprocessing, context = self.get_preprocessing(variant), self.get_context_series(variant)
            for cached_series in self._transformed.values():
                if cached_series.context is context and cached_series.preprocessing == preprocessing:
                    return cached_series
            self._transformed[variant] = transform_series(context, preprocessing, self.step_count)
        return self._transformed[variant]

    def is_mean_reverting(self, variant: str = DEFAULT_VARIANT) -> bool:
        is_tested = self.spec.transforms[variant].mean_reversion and len(self.series.y) >= MIN_ROW_COUNT
        return is_tested and self.get_transformed_series(variant).is_mean_reverting

    def get_model_input(self, model: ModelSpec) -> ModelInput:
        if model.name not in self._inputs:
            variant = self.spec.model_variants[model.name]
            if model.is_baseline and (self.repairs or self.get_context_series(variant).zero_mask is not None):
                transformed_series = self._get_unmodified_series(variant)
            else:
                transformed_series = self.get_transformed_series(variant)
            self._inputs[model.name] = build_model_input(
                transformed_series,
                model.series_model,
                self.is_mean_reverting(variant),
                self.decompositions,
            )
        return self._inputs[model.name]

    def _get_unmodified_series(self, variant: str) -> TransformedSeries:
        """Return a baseline's input. It has no transform, since that was fitted to different values."""
        preprocessing, zero_mask = self.get_preprocessing(variant), self.get_context_series(variant).zero_mask
        if zero_mask is None:
            effects = dict.fromkeys(preprocessing.effects, 0.0)
            preprocessing = Preprocessing(IDENTITY_TRANSFORM, preprocessing.seasons, effects)
        else:
            preprocessing = Preprocessing(IDENTITY_TRANSFORM, (len(zero_mask),), {})
        series = self.series.truncate(self._get_max_length(variant))
        return transform_series(
            build_context_series(self.spec, series, keep_zeros=True), preprocessing, self.step_count
        )

    def is_member(self, model: ModelSpec) -> bool:
        """Return whether `model` is applicable to this series, and so joins its ensemble."""
        if model.name not in self.memberships:
            history = self.get_model_input(model).history
            self.memberships[model.name] = model.is_listed and bool(model.series_model.is_applicable(history))
        return self.memberships[model.name]

    def identify(self, model: ModelSpec) -> Structure:
        """Return the structure after a JSON round trip, so that it equals the stored one in every window."""
        if model.name not in self.structures:
            structure = model.series_model.identify(self.get_model_input(model).history)
            try:
                structure = {**structure}
                self.structures[model.name] = structure and from_json(
                    to_json(structure, fallback=methodcaller("tolist"))
                )
            except AttributeError, TypeError, ValueError:
                raise FitError("`identify` must return a dictionary that JSON can hold") from None
        return self.structures[model.name]

    def fit(self, model: ModelSpec) -> Parameters:
        if model.name not in self.parameters:
            parameters = model.series_model.fit(self.get_model_input(model).history, self.identify(model))
            try:
                self.parameters[model.name] = dict(
                    zip(map(str, parameters), map(float, parameters.values()), strict=True)
                )
            except AttributeError, TypeError, ValueError:
                raise FitError("`fit` must return a dictionary with one number for each name") from None
        return self.parameters[model.name]

    def forecast(self, model: ModelSpec) -> Forecast:
        """Return the forecast of `step_count` steps, on the scale of the model's transform."""
        model_input, structure, parameters = (
            self.get_model_input(model),
            self.identify(model),
            self.fit(model),
        )
        forecast = model.series_model.forecast(model_input.history, structure, parameters, model_input.future)
        return model_input.restore_offset(forecast)
