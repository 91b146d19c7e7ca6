"""Keep forecasts within the values that a series can take."""

from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Floats, get_minimum
from foreproof.core.hierarchy_levels import BOTTOM_LEVEL, LEVEL_COLUMN, list_level_names
from foreproof.core.regular_series import compute_mase_scale
from foreproof.core.series import PanelMetadata
from foreproof.forecasting.settings import ForecastSettings
from foreproof.forecasting.window import TrainingSeries
from foreproof.postprocessing.postprocessor import Postprocessor, PostprocessorParameters
from foreproof.postprocessing.window_forecasts import WindowForecasts, WindowRecord

_MAX_NEGATIVE_SHARE = 0.05
_MIN_ROW_COUNT = 12


def infer_bounds(y: Floats, settings: ForecastSettings, metadata: PanelMetadata) -> tuple[float, float]:
    """Return the lower and upper bound: those of `forecast.bounds`, or else from the training values `y`."""
    lower, upper = settings.bounds
    if upper is None:
        is_share = metadata.is_percentage and not ((y < 0) | (y > 100)).any()
        upper = 100.0 if is_share else np.inf
    if lower is None:
        lower = (
            _infer_lower_bound(y)
            if settings.nonnegative is None
            else 0.0
            if settings.nonnegative
            else -np.inf
        )
    return min(lower, upper), upper


def _infer_lower_bound(y: Floats) -> float:
    """Return 0 if `y` is nonnegative, or its minimum if negative values are rare, as returns are in sales."""
    if not len(y) or get_minimum(y) >= 0:
        return 0.0
    values = y[~np.isnan(y)]
    is_negative = values < 0
    if not is_negative.any():
        return 0.0
    is_rare = len(values) >= _MIN_ROW_COUNT and is_negative.sum() <= max(_MAX_NEGATIVE_SHARE * len(values), 1)
    return float(values.min()) if is_rare and not is_negative[-2:].all() else -np.inf


def build_window_record(
    series_index: int, training_series: TrainingSeries, settings: ForecastSettings, metadata: PanelMetadata
) -> WindowRecord:
    y, window, level_index = training_series.rows.y, training_series.window, 0
    if metadata.hierarchy_levels and training_series.keys[LEVEL_COLUMN] != BOTTOM_LEVEL:
        # `forecast.bounds` and a percentage's limit apply to a sum only through its members.
        settings = settings.model_copy(update={"bounds": (None, None)})
        metadata = replace(metadata, is_percentage=False)
        level_index = 1 + list_level_names(metadata.hierarchy_levels).index(
            str(training_series.keys[LEVEL_COLUMN])
        )
    bounds, scale = infer_bounds(y, settings, metadata), compute_mase_scale(y, metadata.calendar.season)
    return WindowRecord(
        series_index,
        training_series.origin,
        window.cutoff,
        window.cutoff + window.horizon,
        *bounds,
        scale,
        level_index,
    )


class BoundsClipper(Postprocessor):
    def transform_forecasts(
        self, parameters: PostprocessorParameters, forecasts: WindowForecasts
    ) -> WindowForecasts:
        clip = forecasts.clip_to_bounds
        return replace(forecasts, mean=clip(forecasts.mean), quantiles=clip(forecasts.quantiles))
