"""Backtest forecasts beside their actual values, and the cutoffs at which parameters are fitted to them."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.quantiles import get_interval_probabilities
from foreproof.postprocessing.window_forecasts import WindowForecasts
from foreproof.preprocessing.transform import Transform
from foreproof.scoring.metrics import ForecastErrors

END_OF_DATA = np.iinfo(np.int64).max


@dataclass(frozen=True)
class FitPoints:
    """The (series, cutoff) pairs that need parameters. Each may use only errors dated up to its cutoff."""

    series_indices: Ints
    cutoffs: Ints


@dataclass(frozen=True)
class ErrorHistory:
    """One scheme's windows for one batch of series. Its rows are the observed values only."""

    series_ids: list[str]
    forecasts: WindowForecasts
    y: Floats
    # By window: the power (NaN for none), shift, unit and MASE scale that `_transformed` metrics use.
    transformed_scales: Floats
    # With vintages, by row: the value as known at the first cutoff that follows it, or NaN. Else empty.
    known_y: Floats = field(default_factory=lambda: np.empty(0))

    def select_known_errors(self) -> ErrorHistory:
        """Return the errors that parameters may be fitted to. `y` can hold revisions from after a cutoff."""
        if not len(self.known_y):
            return self
        is_known = ~np.isnan(self.known_y)
        forecasts, source_window_indices = self.forecasts.filter_rows(is_known)
        return ErrorHistory(
            self.series_ids, forecasts, self.known_y[is_known], self.transformed_scales[source_window_indices]
        )

    def get_fit_points(self) -> FitPoints:
        """Return each window's cutoff, followed by the end of the data for each series."""
        windows, series_count = self.forecasts.windows, len(self.series_ids)
        return FitPoints(
            np.concatenate([windows["series_index"], np.arange(series_count)]),
            np.concatenate([windows["cutoff"], np.full(series_count, END_OF_DATA)]),
        )

    def count_windows(self, field_name: str, points: FitPoints, side: Literal["left", "right"]) -> Ints:
        """Count each point's own windows with `field_name` before its cutoff (left) or up to it (right)."""
        windows = self.forecasts.windows
        ticks = np.unique(windows[field_name])
        stride = len(ticks) + 1
        keys = windows["series_index"] * stride + np.searchsorted(ticks, windows[field_name])
        first_keys = points.series_indices * stride
        last_keys = first_keys + np.searchsorted(ticks, points.cutoffs, side)
        return np.searchsorted(keys, last_keys) - np.searchsorted(keys, first_keys)

    def get_quantiles(self, levels: tuple[float, ...]) -> Floats:
        """Return the median and then the bounds of each interval level, by model, quantile and row."""
        return self.forecasts.get_quantiles((0.5, *get_interval_probabilities(levels)))

    def build_errors(
        self, quantiles: Floats, levels: tuple[float, ...], is_transformed: bool
    ) -> ForecastErrors:
        """`quantiles` is laid out as `get_quantiles` returns it."""
        starts, y, scales = self.forecasts.window_starts, self.y, self.forecasts.windows["scale"]
        if is_transformed:
            y, quantiles, scales = y.copy(), quantiles.copy(), self.transformed_scales[:, 3]
            for start, stop, (power, shift, unit, _) in zip(
                starts, [*starts[1:], len(y)], self.transformed_scales, strict=False
            ):
                if not np.isnan(power):
                    rescale = Transform(power, shift, unit).rescale
                    with np.errstate(all="ignore"):
                        y[start:stop] = rescale(y[start:stop])
                        quantiles[..., start:stop] = rescale(quantiles[..., start:stop])
        return ForecastErrors.from_quantiles(y, quantiles, levels, starts, scales)
