"""The only route from a stored series to a model. It applies the cutoff, vintages and regressor leads."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.regular_series import RegularSeries, count_through_last_observation
from foreproof.core.series import Series, SeriesBatch
from foreproof.forecasting.revision_correction import VintageView, correct_recent_values, get_maturity_age
from foreproof.forecasting.revision_prior import RevisionPrior
from foreproof.forecasting.vintages import LATEST_AS_OF, ReleaseSchedule, RevisionHistory
from foreproof.forecasting.window import EvaluationWindow, TrainingSeries

UNLIMITED_LEAD = 2**62


@dataclass(frozen=True)
class PanelTimeline:
    """The panel-wide data that determine which rows of a series are known at a cutoff."""

    calendar: Calendar
    end_time: int  # of the panel's last observation
    end_tick: int
    declared_leads: tuple[int, ...] | None  # by regressor, from `effects.known`; None infers them
    releases: ReleaseSchedule | None = None  # if the panel has vintages
    corrects_revisions: bool = False
    revision_prior: RevisionPrior | None = None


class SeriesSource:
    def __init__(
        self, series: Series, timeline: PanelTimeline, ticks: Ints, regular_series: RegularSeries
    ) -> None:
        self.series, self.timeline, self.ticks, self.regular = series, timeline, ticks, regular_series
        self.observed_length, self.last_tick = (
            regular_series.length,
            regular_series.start + len(regular_series.y) - 1,
        )
        self.last_observed_tick = regular_series.start + self.observed_length - 1
        # Whether the series' rows, blank ones included, end before the panel's last observation.
        self.has_stopped = self.observed_length > 0 and self.last_tick < timeline.end_tick
        self.final_cutoff = self.last_observed_tick if self.has_stopped else timeline.end_tick

    @property
    def first_observed_tick(self) -> int:
        return self.regular.start + int(np.isnan(self.regular.y).argmin())

    @cached_property
    def future_value_counts(self) -> Ints:
        """How many values each regressor has after the final cutoff."""
        future_rows = self.regular.regressors[max(self.final_cutoff + 1 - self.regular.start, 0) :]
        return np.isfinite(future_rows).sum(axis=0)

    @property
    def leads(self) -> Ints:
        """How many steps after a backtest cutoff each regressor may be read."""
        declared_leads = self.timeline.declared_leads
        return self.future_value_counts if declared_leads is None else np.array(declared_leads, np.int64)

    def get_final_window(self, horizon: int) -> EvaluationWindow:
        return EvaluationWindow(self.final_cutoff, horizon, is_final=True)

    def get_training_series(self, window: EvaluationWindow) -> TrainingSeries:
        regular_series = self.get_known_rows(window)
        stop = window.cutoff + 1 - regular_series.start
        first_row = max(stop - window.max_training_length, 0) if window.max_training_length else 0
        y = regular_series.y[first_row : max(stop, 0)]
        y = y[: count_through_last_observation(y)]
        if not len(y):  # step 1 then follows the cutoff
            first_row = stop
        regressors = self._get_known_regressors(first_row, stop, window)
        rows = RegularSeries(regular_series.start + first_row, y, regressors)
        return TrainingSeries(self.series.id, self.series.keys, rows, window)

    def get_known_rows(self, window: EvaluationWindow) -> RegularSeries:
        """Return all rows, with the target as it was known in `window` and corrected for revisions."""
        releases = self.timeline.releases
        if releases is None:
            return self.regular
        is_latest = window.is_final or window.cutoff >= self.timeline.end_tick
        vintage = (
            (LATEST_AS_OF, self.timeline.end_tick) if is_latest else releases.find_vintage(window.cutoff)
        )
        if vintage is None:
            return replace(self.regular, y=np.full_like(self.regular.y, np.nan))
        as_of, last_tick = vintage
        history = self._revision_history
        y = history.get_values(np.arange(len(self.ticks)), as_of) if history else self.series.y
        y = np.where(self.ticks <= last_tick, y, np.nan)
        if history and self.timeline.corrects_revisions:
            if vintage not in self._corrections:
                view = VintageView(self.ticks, y, last_tick)
                prior, maturity_age = self.timeline.revision_prior, get_maturity_age(self.timeline.calendar)
                corrected_y = correct_recent_values(view, history, releases, prior, maturity_age)
                rows = np.flatnonzero((corrected_y != y) & ~np.isnan(y))
                self._corrections[vintage] = rows, corrected_y[rows]
            rows, values = self._corrections[vintage]
            y[rows] = values
        return RegularSeries.from_series(replace(self.series, y=y), self.ticks)

    @cached_property
    def _corrections(self) -> dict[tuple[int, int], tuple[Ints, Floats]]:
        """By vintage, the corrected rows and their values. Training, test values and notices share them."""
        return {}

    @cached_property
    def _revision_history(self) -> RevisionHistory | None:
        return RevisionHistory(self.series) if self.series.vintages else None

    def _get_known_regressors(self, first_row: int, stop: int, window: EvaluationWindow) -> Floats:
        """Return rows `first_row` to the horizon's end, with NaN for each value unknown at the cutoff."""
        stored_regressors = self.regular.regressors
        regressors = np.empty((stop + window.horizon - first_row, stored_regressors.shape[1]))
        if not stored_regressors.shape[1]:
            return regressors
        regressors.fill(np.nan)
        available_rows = stored_regressors[max(first_row, 0) : max(stop + window.horizon, 0)]
        regressors[max(-first_row, 0) :][: len(available_rows)] = available_rows
        # The final forecast reads all future regressor values, even after a gap.
        leads = (
            np.where(self.leads > 0, UNLIMITED_LEAD, 0) if window.cutoff >= self.final_cutoff else self.leads
        )
        regressors[stop - first_row :][np.arange(window.horizon)[:, None] >= leads] = np.nan
        return regressors


def build_series_sources(batch: SeriesBatch, timeline: PanelTimeline) -> list[SeriesSource]:
    """The whole batch's times are converted at once, since that costs more per call than per row."""
    all_ticks, starts, stops = (
        timeline.calendar.compute_ticks(batch.time),
        batch.offsets[:-1],
        batch.offsets[1:],
    )
    jump_counts = np.append(0, np.cumsum(np.diff(all_ticks) != 1))
    is_consecutive = jump_counts[starts] == jump_counts[stops - 1]
    sources = []
    for series, start, stop, has_row_per_tick in zip(
        batch, starts.tolist(), stops.tolist(), is_consecutive.tolist(), strict=True
    ):
        ticks = all_ticks[start:stop]
        if has_row_per_tick:
            regular_series = RegularSeries(ticks.item(0), series.y, series.regressors)
        else:
            ticks = np.maximum.accumulate(ticks)
            regular_series = RegularSeries.from_series(series, ticks)
        sources.append(SeriesSource(series, timeline, ticks, regular_series))
    return sources
