"""One series in one backtest window: its training data and its observed test rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from foreproof.backtest.study_options import interpolate_gaps
from foreproof.backtest.windows import BacktestWindow, WindowPlanner
from foreproof.core.arrays import Floats, Ints, is_all_true
from foreproof.forecasting.base_forecasts import create_series_state
from foreproof.forecasting.fit_errors import FitFailure
from foreproof.forecasting.series_source import SeriesSource
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec
from foreproof.forecasting.window import EvaluationWindow, TrainingSeries


@dataclass
class WindowTask:
    spec: ForecastSpec
    series_index: int  # in the batch
    source: SeriesSource
    window: BacktestWindow
    training: TrainingSeries
    edge_times: tuple[int, int, int]  # the first and last training time, and the last test time
    test_times: Ints
    test_ticks: Ints
    test_y: Floats

    @cached_property
    def state(self) -> SeriesState | FitFailure:
        """Created on first use, so that a cached window is not imputed."""
        return create_series_state(self.spec, self.training)

    def release_state(self) -> None:
        vars(self).pop("state", None)


def iter_window_tasks(
    spec: ForecastSpec, planner: WindowPlanner, series_index: int, source: SeriesSource
) -> Iterator[WindowTask]:
    """Yield the series' windows that have an observed value to train on, and one to test.

    In a hierarchy, a series that has not ended is part of its sums whether or not it can be tested.
    """
    if not source.observed_length:
        return
    times, ticks = source.series.time, source.ticks
    y = interpolate_gaps(source) if planner.scheme.score_gaps else source.series.y
    observed_rows = slice(None) if is_all_true(is_observed := y == y) else is_observed
    observed_times, observed_ticks, observed_y = times[observed_rows], ticks[observed_rows], y[observed_rows]
    for window in planner.generate_series_windows(
        source.series.id, source.first_observed_tick, source.last_observed_tick
    ):
        test_end_tick = min(window.cutoff + window.horizon, source.last_observed_tick)
        test_rows = slice(
            *observed_ticks.searchsorted((window.cutoff + window.gap, test_end_tick), "right").tolist()
        )
        is_reconciled = planner.shared_extent and source.last_tick >= window.cutoff
        if test_rows.start >= test_rows.stop and not is_reconciled:
            continue
        training = source.get_training_series(window)
        if not len(training.rows.y):
            continue
        training_start, training_stop, test_stop = ticks.searchsorted(
            (training.rows.start - 1, window.cutoff, test_end_tick), "right"
        ).tolist()
        edge_times = times.item(training_start), times.item(training_stop - 1), times.item(test_stop - 1)
        test_values = observed_times[test_rows], observed_ticks[test_rows], observed_y[test_rows]
        yield WindowTask(spec, series_index, source, window, training, edge_times, *test_values)


def get_known_test_values(tasks: list[WindowTask], cutoffs: Ints) -> Floats:
    """Return the test values of `tasks`, each as known at the first of `cutoffs` at or after its tick."""
    values: list[Floats] = [np.empty(0)]
    for _, group in groupby(tasks, lambda task: task.series_index):
        series_tasks = list(group)
        source, ticks = series_tasks[0].source, np.concatenate([task.test_ticks for task in series_tasks])
        next_cutoffs = np.append(cutoffs, source.timeline.end_tick)[np.searchsorted(cutoffs, ticks)]
        known_y = np.empty(len(ticks))
        for cutoff in np.unique(next_cutoffs).tolist():
            rows, cutoff_mask = source.get_known_rows(EvaluationWindow(cutoff, 0)), next_cutoffs == cutoff
            known_y[cutoff_mask] = rows.y[ticks[cutoff_mask] - rows.start]
        values.append(known_y)
    return np.concatenate(values)
