"""Impute and repair one series' training rows, and fit its scale, trend, seasons and effects."""

from dataclasses import dataclass, field

import numpy as np

from foreproof.core.arrays import Bools
from foreproof.core.regular_series import RegularSeries
from foreproof.core.series import ImputedSeries
from foreproof.diagnostics.seasons import find_seasons
from foreproof.forecasting.spec import ForecastSpec
from foreproof.preprocessing.effect_design import EffectDesign
from foreproof.preprocessing.imputation import impute_series
from foreproof.preprocessing.repairs import Repair, repair_series
from foreproof.preprocessing.structural_zeros import fill_structural_zeros
from foreproof.preprocessing.transform import Transform, TransformSettings, check_scale, fit_transform


@dataclass(slots=True)
class Preprocessing:
    """The parameters that the transform step fits to the training rows."""

    transform: Transform
    seasons: tuple[float, ...]
    effects: dict[str, float]


def impute_training_rows(spec: ForecastSpec, rows: RegularSeries) -> ImputedSeries:
    if not len(rows.y):  # a panel model can still forecast it from its regressors and attributes
        return ImputedSeries(rows.start, rows.y, np.zeros(0, dtype=bool), rows.regressors)
    return impute_series(rows.start, rows.y, rows.regressors, spec.calendar, spec.imputation)


@np.errstate(all="ignore")
def repair_training_rows(spec: ForecastSpec, series: ImputedSeries) -> tuple[ImputedSeries, list[Repair]]:
    return repair_series(series, spec.calendar, spec.imputation.repairs, spec.country, spec.effects.periods)


@dataclass(slots=True)
class ContextSeries:
    """The training rows within one `transform.context`, and what the transforms with that context share."""

    unfilled_series: ImputedSeries
    series: ImputedSeries  # with any structural zeros filled
    zero_mask: Bools | None  # the structural zeros of one cycle
    design: EffectDesign
    seasons: tuple[float, ...] | None = None  # of `series`, once they are tested
    preprocessings: dict[Transform, Preprocessing] = field(default_factory=dict)  # fitted to `series` so far


def build_context_series(
    spec: ForecastSpec, series: ImputedSeries, keep_zeros: bool = False
) -> ContextSeries:
    filled_series, zero_mask = (series, None) if keep_zeros else fill_structural_zeros(series, spec.calendar)
    design = EffectDesign(filled_series, spec.calendar, spec.regressors, spec.country, spec.effects)
    return ContextSeries(series, filled_series, zero_mask, design)


def fit_preprocessing(context: ContextSeries, settings: TransformSettings) -> Preprocessing:
    """The result does not depend on the other settings that were fitted to `context` before."""
    check_scale(context.unfilled_series.y, settings)
    series, design = context.series, context.design
    if (seasons := context.seasons) is None:
        seasons = context.seasons = find_seasons(series.y, series.start, design.calendar)
    regressors = [
        values for name, values in design.past_regressors.items() if name not in design.omitted_names
    ]
    period = round(min(seasons, default=1))
    transform = fit_transform(series.y, series.start, period, settings, regressors)
    preprocessing = _fit_effects_and_seasons(context, transform, seasons)
    if preprocessing.effects and (lag_columns := design.build_lag_columns(preprocessing.effects)):
        # The first selection of the scale treated the lagged effects as noise.
        transform = fit_transform(series.y, series.start, period, settings, [*regressors, *lag_columns])
        return _fit_effects_and_seasons(context, transform, seasons)
    return preprocessing


def _fit_effects_and_seasons(
    context: ContextSeries, transform: Transform, seasons: tuple[float, ...]
) -> Preprocessing:
    """The result is cached in `context`, by `transform`."""
    if (preprocessing := context.preprocessings.get(transform)) is None:
        series, design = context.series, context.design
        effects = design.fit_effects(transform.rescale(series.y), seasons) if design.has_candidates else {}
        if effects:  # large effects can mask a season, so the test is repeated without them
            scaled_y = transform.rescale(series.y)
            remainder = scaled_y - design.evaluate_effects(effects, scaled_y, 0).total_offset
            seasons = find_seasons(remainder, series.start, design.calendar)
        preprocessing = context.preprocessings[transform] = Preprocessing(transform, seasons, effects)
    return preprocessing
