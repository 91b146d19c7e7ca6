"""A series with its fitted preprocessing applied. The models that have the same transform share it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.diagnostics import mean_reversion
from foreproof.forecasting.series_preprocessing import ContextSeries, Preprocessing
from foreproof.preprocessing.effect_design import EffectValues
from foreproof.preprocessing.regression import fit_seasonal_mean


@dataclass
class TransformedSeries:
    context: ContextSeries
    preprocessing: Preprocessing
    ticks: Ints  # of the history and the horizon
    y: Floats  # on the transformed scale, with its trend and effects
    effect_values: EffectValues | None

    def remove_effects(self) -> Floats:
        """Return `y` without the fitted effects."""
        return self.y - self.effect_values.total_offset[: len(self.y)] if self.effect_values else self.y

    @cached_property
    def is_mean_reverting(self) -> bool:
        """Whether the series is stationary and persistent without its trend, effects and seasons."""
        length = len(self.y)
        if length < mean_reversion.MIN_ROW_COUNT or self.context.design.calendar.is_subdaily:
            return False
        rows = slice(max(length - mean_reversion.MAX_ROW_COUNT, 0), length)
        values = self.remove_effects()[rows] - self.preprocessing.transform.compute_trend(self.ticks[rows])
        if self.preprocessing.seasons:
            values = values - fit_seasonal_mean(values, self.ticks[rows], self.preprocessing.seasons)
        return mean_reversion.is_mean_reverting(values)


def transform_series(context: ContextSeries, preprocessing: Preprocessing, horizon: int) -> TransformedSeries:
    start, y = context.series.start, preprocessing.transform.rescale(context.series.y)
    effects = preprocessing.effects
    effect_values = context.design.evaluate_effects(effects, y, horizon) if effects else None
    return TransformedSeries(
        context, preprocessing, np.arange(start, start + len(y) + horizon), y, effect_values
    )
