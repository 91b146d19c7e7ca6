"""Remove a series' fitted calendar effects from a batch model's input, and restore them in its forecast.

A batch model's features are the same for every series and window, so they cannot name a single holiday.
"""

from dataclasses import dataclass, replace

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.series import ImputedSeries
from foreproof.forecasting.series_preprocessing import Preprocessing
from foreproof.forecasting.spec import ForecastSpec
from foreproof.preprocessing.calendar_effects import CalendarEffects
from foreproof.preprocessing.effect_design import list_calendar_terms
from foreproof.preprocessing.structural_zeros import find_structural_zeros
from foreproof.preprocessing.transform import Transform


@dataclass(frozen=True)
class CalendarAdjustment:
    transform: Transform
    offset: Floats  # the calendar effects on the transformed scale, over the history and the horizon
    train_length: int

    def adjust_series(self, series: ImputedSeries) -> ImputedSeries:
        y = self._add_offset(series.y, -self.offset[: self.train_length])
        return replace(series, y=np.maximum(y, 0) if series.y.min() >= 0 else y)

    def restore_forecast(self, values: Floats) -> Floats:
        """`values` has the forecast steps on its last axis."""
        return self._add_offset(values, self.offset[self.train_length :][: values.shape[-1]])

    def _add_offset(self, values: Floats, offset: Floats) -> Floats:
        """Values with no offset, or outside the transform's domain, are returned unchanged."""
        with np.errstate(all="ignore"):
            shifted_values = self.transform.unscale(self.transform.rescale(values) + offset)
        return np.where((offset != 0) & np.isfinite(shifted_values), shifted_values, values)


def build_calendar_adjustment(
    spec: ForecastSpec, series: ImputedSeries, preprocessing: Preprocessing, horizon: int
) -> CalendarAdjustment | None:
    """Return None if `preprocessing` has no calendar effect."""
    if not (names := list_calendar_terms(preprocessing.effects, spec.regressors)):
        return None
    ticks = series.start + np.arange(len(series.y) + horizon)
    columns = CalendarEffects(spec.calendar, spec.country, spec.effects).build_columns(names, ticks)
    offset = np.sum([preprocessing.effects[name] * values for name, values in columns.items()], axis=0)
    if (zero_mask := find_structural_zeros(series, spec.calendar)) is not None:
        offset[zero_mask[ticks % len(zero_mask)]] = 0
    return CalendarAdjustment(preprocessing.transform, offset, len(series.y))
