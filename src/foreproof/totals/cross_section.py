"""The delivered forecasts of all series that share a cutoff."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.quantiles import QUANTILE_LEVELS
from foreproof.postprocessing.window_forecasts import WindowForecasts
from foreproof.totals.marginals import compute_spreads


@dataclass(frozen=True)
class CrossSection:
    """Step 0 is the tick after `cutoff`. NaN marks a step that a series has no forecast for."""

    cutoff: int
    cutoff_time: int
    series_indices: Ints  # in the series table, ascending
    bounds: Floats  # by series, then lower and upper
    mean: Floats  # by step and series
    quantiles: Floats  # by step, series and level of QUANTILE_LEVELS

    @property
    def horizon(self) -> int:
        return len(self.mean)

    @cached_property
    def spreads(self) -> Floats:
        """By step and series."""
        return compute_spreads(self.quantiles)

    def select_series(self, selector: slice | Bools | Ints) -> CrossSection:
        return replace(
            self,
            series_indices=self.series_indices[selector],
            bounds=self.bounds[selector],
            mean=self.mean[:, selector],
            quantiles=self.quantiles[:, selector],
        )


def split_by_cutoff(forecasts: WindowForecasts, cutoff_times: Ints) -> Iterator[CrossSection]:
    """Yield the delivered forecasts. `cutoff_times` is by window. Series count from the batch's first."""
    windows, row_windows = forecasts.windows, forecasts.window_indices
    steps = forecasts.ticks - windows["cutoff"][row_windows] - 1
    is_delivered = (steps >= 0) & (forecasts.selected_models[row_windows] >= 0)
    for cutoff_time in np.unique(cutoff_times).tolist():
        rows = np.flatnonzero(is_delivered & (cutoff_times[row_windows] == cutoff_time))
        if not len(rows):
            continue
        window_indices, columns = np.unique(row_windows[rows], return_inverse=True)
        model_indices, section_windows = forecasts.selected_models[row_windows[rows]], windows[window_indices]
        mean = np.full((steps[rows].max() + 1, len(section_windows)), np.nan)
        quantiles = np.full((*mean.shape, len(QUANTILE_LEVELS)), np.nan)
        mean[steps[rows], columns] = forecasts.mean[model_indices, rows]
        quantiles[steps[rows], columns] = forecasts.quantiles[model_indices, :, rows]
        bounds = np.column_stack([section_windows["lower_bound"], section_windows["upper_bound"]])
        cutoff = int(section_windows["cutoff"][0])
        yield CrossSection(
            cutoff, cutoff_time, section_windows["series_index"].copy(), bounds, mean, quantiles
        )


class CrossSectionCollector:
    """Joins the batches' cross-sections. Series whose ticks have different dates are joined on request."""

    def __init__(self, joins_by_tick: bool) -> None:
        self._joins_by_tick, self._series_count = joins_by_tick, 0
        self._parts: dict[tuple[int, int], list[CrossSection]] = defaultdict(list)

    def add_batch(self, sections: Sequence[CrossSection], series_count: int) -> None:
        """Call this for each batch, in the order of the series table."""
        for section in sections:
            key = section.cutoff, 0 if self._joins_by_tick else section.cutoff_time
            self._parts[key].append(
                replace(section, series_indices=section.series_indices + self._series_count)
            )
        self._series_count += series_count

    def pop_sections(self) -> list[CrossSection]:
        """Return the joined cross-sections in order of cutoff."""
        return [_concatenate_sections(self._parts.pop(key)) for key in sorted(self._parts)]


def _concatenate_sections(parts: Sequence[CrossSection]) -> CrossSection:
    series_indices = np.sort(np.concatenate([part.series_indices for part in parts]))
    mean = np.full((max(part.horizon for part in parts), len(series_indices)), np.nan)
    quantiles = np.full((*mean.shape, len(QUANTILE_LEVELS)), np.nan)
    bounds = np.empty((len(series_indices), 2))
    for part in parts:
        columns = np.searchsorted(series_indices, part.series_indices)
        mean[: part.horizon, columns], quantiles[: part.horizon, columns] = part.mean, part.quantiles
        bounds[columns] = part.bounds
    cutoff_time = max(part.cutoff_time for part in parts)
    return CrossSection(parts[0].cutoff, cutoff_time, series_indices, bounds, mean, quantiles)
