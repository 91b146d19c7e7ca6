"""The forecasts of every model for many windows, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.quantiles import MEDIAN_INDEX, QUANTILE_LEVELS, interpolate_quantiles
from foreproof.forecasting.base_forecasts import BaseForecast


class WindowRecord(NamedTuple):
    """One series in one window."""

    series_index: int  # in the batch
    origin: int  # the tick of the last observation up to the cutoff
    cutoff: int
    end: int  # the last tick of the horizon
    lower_bound: float
    upper_bound: float
    scale: float  # of MASE
    level_index: int = 0  # 0 unless the series is a sum; then 1 + its index in `hierarchy.levels`


WINDOW_DTYPE = np.dtype(list(WindowRecord.__annotations__.items()))


@dataclass(frozen=True)
class WindowForecasts:
    """Windows in order of series and cutoff, each with at least one row. NaN marks a missing forecast."""

    windows: np.ndarray  # of WINDOW_DTYPE
    window_indices: Ints  # by row
    steps: Ints  # by row, counted from the window's origin
    mean: Floats  # by model and row
    quantiles: Floats  # by model, level and row
    is_member: Bools  # by base model and window
    training_lengths: Ints  # by window
    selected_models: Ints  # by window: the index of the model to deliver, or -1
    ensemble_weights: Floats  # by base model and window; zero until the ensemble is appended

    @cached_property
    def window_starts(self) -> Ints:
        """The first row of each window."""
        return np.flatnonzero(np.diff(self.window_indices, prepend=-1))

    @property
    def ticks(self) -> Ints:
        return self.windows["origin"][self.window_indices] + self.steps

    @property
    def median(self) -> Floats:
        return self.quantiles[:, MEDIAN_INDEX]

    @property
    def is_available(self) -> Bools:
        """By model and window."""
        return ~np.isnan(self.median[:, self.window_starts])

    def filter_rows(self, row_mask: Bools) -> tuple[WindowForecasts, Ints]:
        """Return the rows in `row_mask`, and the indices of the windows that keep a row."""
        source_window_indices, window_indices = np.unique(self.window_indices[row_mask], return_inverse=True)
        return replace(
            self,
            windows=self.windows[source_window_indices],
            window_indices=window_indices,
            steps=self.steps[row_mask],
            mean=self.mean[:, row_mask],
            quantiles=self.quantiles[:, :, row_mask],
            is_member=self.is_member[:, source_window_indices],
            training_lengths=self.training_lengths[source_window_indices],
            selected_models=self.selected_models[source_window_indices],
            ensemble_weights=self.ensemble_weights[:, source_window_indices],
        ), source_window_indices

    def clip_to_bounds(self, values: Floats) -> Floats:
        """Clip `values`, whose last axis is the row, to each window's bounds."""
        lower, upper = (self.windows[name][self.window_indices] for name in ("lower_bound", "upper_bound"))
        clipped_values = np.maximum(values, lower)
        return np.minimum(clipped_values, upper, out=clipped_values)

    def get_quantiles(self, probabilities: tuple[float, ...]) -> Floats:
        """Return the bounded quantiles at any `probabilities`, by model, probability and row."""
        return self.clip_to_bounds(interpolate_quantiles(self.quantiles, probabilities))


def assemble_window_forecasts(
    records: Sequence[WindowRecord], steps: Sequence[Ints], forecasts: Sequence[Sequence[BaseForecast]]
) -> WindowForecasts:
    """`steps` has the steps to keep in each window, and `forecasts` is by model and window."""
    windows = np.array(records, WINDOW_DTYPE)
    window_indices = np.arange(len(windows)).repeat([len(window_steps) for window_steps in steps])
    row_steps = np.concatenate([np.empty(0, np.int64), *steps])
    mean = np.full((len(forecasts), len(row_steps)), np.nan)
    quantiles = np.full((len(forecasts), len(QUANTILE_LEVELS), len(row_steps)), np.nan)
    is_member = np.zeros((len(forecasts), len(windows)), dtype=bool)
    training_lengths = np.ones(len(windows), np.int64)
    for model_index, results in enumerate(forecasts):
        means = [result.mean for result in results if result.mean is not None]
        if not means:
            continue
        # Concatenate the windows that have a forecast, and then index the requested steps.
        lengths = np.array([0 if result.mean is None else len(result.mean) for result in results])
        rows = np.flatnonzero(lengths[window_indices])
        columns = ((lengths.cumsum() - lengths)[window_indices] + row_steps - 1)[rows]
        row_selector = slice(None) if len(rows) == len(row_steps) else rows
        mean[model_index, row_selector] = np.concatenate(means)[columns]
        all_quantiles = np.concatenate(
            [result.quantiles for result in results if result.quantiles is not None], axis=1
        )
        quantiles[model_index][:, row_selector] = all_quantiles.take(columns, axis=1)
        is_member[model_index] = [result.is_member for result in results]
        training_lengths = np.maximum(training_lengths, [result.training_length for result in results])
    selected_models = np.full(len(windows), -1)
    return WindowForecasts(
        windows,
        window_indices,
        row_steps,
        mean,
        quantiles,
        is_member,
        training_lengths,
        selected_models,
        np.zeros(is_member.shape),
    )
