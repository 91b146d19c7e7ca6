"""Generate a scheme's windows. By default, every series takes its cutoffs from one grid for the panel."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

from foreproof.backtest.settings import Scheme
from foreproof.core.calendar import DAY, Calendar
from foreproof.forecasting.panel_source import hash_series_id
from foreproof.forecasting.window import EvaluationWindow

# The default count is enough for a significance test on a few series, and bounds the time on large panels.
MAX_WINDOW_COUNT, MIN_WINDOW_COUNT, PANEL_WINDOW_BUDGET = 24, 3, 600
# The window count that gives one series 60% power for a 20% gain, and the maximum length at which it is used.
_SINGLE_SERIES_WINDOW_COUNT, _MAX_SINGLE_SERIES_LENGTH = 36, 5_000
_TARGET_WINDOW_COUNT = 4  # the minimum training length and the step shrink until this count is reached
_MIN_TRAINING_LENGTH = 4


@dataclass(frozen=True)
class BacktestWindow(EvaluationWindow):
    gap: int = 0  # the first steps of the horizon, which are not scored
    candidates: tuple[BacktestWindow, ...] = ()  # if any, the best of these supplies the fitted model
    panel_fit_cutoff: int | None = None  # if set, panel models are fitted as for this earlier cutoff


@dataclass(frozen=True)
class WindowPlanner:
    scheme: Scheme
    calendar: Calendar
    default_horizon: int
    series_count: int
    end_tick: int  # of the panel's last observation
    median_length: int  # of the series, which sets the step of the shared grid
    shared_extent: tuple[int, int] | None = None  # in a hierarchy, every series uses this extent's windows
    default_step: int | None = None  # between cutoffs, if it is not `default_horizon`
    sampled_windows: dict[int, list[BacktestWindow]] = field(default_factory=dict)  # by hash of the id
    _windows_by_extent: dict[tuple[int, int], list[BacktestWindow]] = field(default_factory=dict, init=False)

    def generate_windows(self, first_tick: int, last_tick: int) -> list[BacktestWindow]:
        """Return the windows of a series observed from `first_tick` to `last_tick`, earliest first."""
        if (extent := self.shared_extent or (first_tick, last_tick)) not in self._windows_by_extent:
            self._windows_by_extent[extent] = self._generate_windows(*extent)
        return self._windows_by_extent[extent]

    def generate_series_windows(
        self, series_id: str, first_tick: int, last_tick: int
    ) -> list[BacktestWindow]:
        """Return the windows of `generate_windows`, after those for which this series was sampled."""
        windows = self.generate_windows(first_tick, last_tick)
        if not (windows and self.sampled_windows):
            return windows
        sampled_windows = self.sampled_windows.get(hash_series_id(series_id), [])
        return [window for window in sampled_windows if window.cutoff < windows[0].cutoff] + windows

    def list_earlier_windows(self, count: int) -> list[BacktestWindow]:
        """Return up to `count` grid windows that precede the default ones, if those are MIN_WINDOW_COUNT."""
        scheme = self.scheme
        is_default = self._follows_last_row and not (scheme.count or scheme.best or scheme.kind == "holdout")
        if not is_default or self.shared_extent or self._default_count > MIN_WINDOW_COUNT:
            return []
        first_tick = self.end_tick + 1 - self.median_length
        return self._select_from_grid(first_tick, self.end_tick, count)[:-MIN_WINDOW_COUNT]

    def _generate_windows(self, first_tick: int, last_tick: int) -> list[BacktestWindow]:
        scheme, length = self.scheme, last_tick + 1 - first_tick
        if scheme.best:
            cutoff = first_tick - 1 + _count_rows(1 - scheme.holdout, length)
            planner = replace(self, scheme=scheme.model_copy(update={"best": None}))
            candidates = planner._restrict_to_series(first_tick, cutoff).generate_windows(first_tick, cutoff)
            is_valid = candidates and cutoff < last_tick
            return (
                [BacktestWindow(cutoff, last_tick - cutoff, candidates=tuple(candidates))] if is_valid else []
            )
        if scheme.kind == "holdout":
            return self._generate_holdout(first_tick, last_tick)
        planner = self._restrict_to_series(first_tick, last_tick) if scheme.anchor == "start" else self
        return planner._select_from_grid(first_tick, last_tick)

    def _restrict_to_series(self, first_tick: int, last_tick: int) -> WindowPlanner:
        return replace(self, end_tick=last_tick, median_length=last_tick + 1 - first_tick)

    def _generate_holdout(self, first_tick: int, last_tick: int) -> list[BacktestWindow]:
        scheme, test_end_tick = self.scheme, last_tick
        if scheme.train is None:
            cutoff = last_tick - self._horizon
        else:
            cutoff = first_tick - 1 + _count_rows(scheme.train, last_tick + 1 - first_tick)
            test_end_tick = min(cutoff + self._horizon, last_tick) if scheme.horizon else last_tick
        return (
            [BacktestWindow(cutoff, test_end_tick - cutoff, gap=scheme.gap)]
            if first_tick <= cutoff < test_end_tick - scheme.gap
            else []
        )

    def _select_from_grid(
        self, first_tick: int, last_tick: int, extra_count: int = 0
    ) -> list[BacktestWindow]:
        scheme = self.scheme
        min_length, sliding_length = self._get_min_training_length(last_tick + 1 - first_tick), None
        if scheme.kind == "sliding":
            sliding_length = min_length if scheme.train else self._get_min_training_length(self.median_length)
            min_length = min(min_length, sliding_length)
        cutoffs = self._list_cutoffs(self._step, first_tick - 1 + min_length, last_tick)
        window_count = scheme.count or (len(cutoffs) if scheme.anchor == "start" else self._default_count)
        return [
            BacktestWindow(cutoff, self._horizon, sliding_length, scheme.gap)
            for cutoff in cutoffs[-window_count - extra_count :]
        ]

    @property
    def _horizon(self) -> int:
        """From the cutoff to the last test row."""
        return self.scheme.gap + (self.scheme.horizon or self.default_horizon)

    @property
    def _default_count(self) -> int:
        if self.series_count == 1 and self.median_length <= _MAX_SINGLE_SERIES_LENGTH:
            return _SINGLE_SERIES_WINDOW_COUNT
        return min(max(PANEL_WINDOW_BUDGET // self.series_count, MIN_WINDOW_COUNT), MAX_WINDOW_COUNT)

    @property
    def _follows_last_row(self) -> bool:
        return self.scheme.step is None and self.scheme.anchor == "calendar"

    @cached_property
    def _day_length(self) -> int:
        """The ticks in a day if the cutoffs are to keep the last row's time of day, or else 1."""
        calendar = self.calendar
        if not self._follows_last_row:
            return 1
        if calendar.unit == "business":
            slot_counts = set(calendar.open_slots_by_day.sum(axis=1).tolist()) - {0}
            return slot_counts.pop() if len(slot_counts) == 1 and calendar.step == 1 else 1
        return DAY // calendar.step if calendar.unit == "microsecond" and DAY % calendar.step == 0 else 1

    @property
    def _initial_step(self) -> int:
        step = self.scheme.horizon or self.default_step or self.default_horizon
        return ceil(step / self._day_length) * self._day_length

    @cached_property
    def _step(self) -> int:
        """Halve the step, in whole days if possible, until a series of median length has enough windows."""
        if self.scheme.step:
            return self.scheme.step
        step, earliest_cutoff = self._initial_step, self._earliest_median_cutoff
        target_count = self.scheme.count or min(self._default_count, _TARGET_WINDOW_COUNT)
        while step > 1 and len(self._list_cutoffs(step, earliest_cutoff, self.end_tick)) < target_count:
            step_multiple = self._day_length if step > self._day_length else 1
            step = ceil(step / step_multiple / 2) * step_multiple
        return step

    @property
    def _earliest_median_cutoff(self) -> int:
        return self.end_tick - self.median_length + self._get_min_training_length(self.median_length)

    def _get_min_training_length(self, length: int) -> int:
        """By default a third of `length`, and two seasons unless that leaves too few windows."""
        if self.scheme.train:
            return _count_rows(self.scheme.train, length)
        two_seasons = 2 * self.calendar.season
        seasonal_length = (
            two_seasons if length >= two_seasons + self._horizon - self.scheme.gap else length // 2
        )
        if self._follows_last_row:
            tested_length = self._horizon + _TARGET_WINDOW_COUNT * self._initial_step - 1
            seasonal_length = min(seasonal_length, max(length - tested_length, length // 2))
        return max(_MIN_TRAINING_LENGTH, length // 3, seasonal_length)

    def _list_cutoffs(self, step: int, earliest_cutoff: int, last_tick: int) -> list[int]:
        """Return the cutoffs from `earliest_cutoff` that are valid for a series that ends at `last_tick`."""
        scheme, latest_cutoff = self.scheme, self.end_tick - self._horizon
        if self._follows_last_row:
            # The grid is fixed to the calendar, so appended rows reuse its windows. One further window, which
            # overlaps none of them, tests the latest rows.
            step_multiple = self._day_length if step % self._day_length == 0 else 1
            latest_cutoff = (
                self.end_tick
                - max(self._horizon // step_multiple, scheme.gap // step_multiple + 1) * step_multiple
            )
            if scheme.horizon is None:  # a short series is tested on a truncated horizon
                latest_cutoff = max(latest_cutoff, self._earliest_median_cutoff)
            phase = (self.end_tick + 1) % step_multiple - 1
            grid_cutoffs = [
                *range(
                    earliest_cutoff + (phase - earliest_cutoff) % step,
                    min(latest_cutoff - step, last_tick) + 1,
                    step,
                ),
                latest_cutoff,
            ]
            min_test_length = 1 if last_tick == self.end_tick else ceil((self._horizon - scheme.gap) / 2)
        else:
            offset = 0 if scheme.anchor == "start" else (-1 - earliest_cutoff) % step
            grid_cutoffs, min_test_length = (
                list(range(earliest_cutoff + offset, last_tick, step)),
                self._horizon - scheme.gap,
            )
        testable_cutoffs = [
            cutoff for cutoff in grid_cutoffs if earliest_cutoff <= cutoff < last_tick - scheme.gap
        ]
        cutoffs = [
            cutoff for cutoff in testable_cutoffs if cutoff + scheme.gap + min_test_length <= last_tick
        ]
        return cutoffs or ([] if scheme.horizon else testable_cutoffs[:1])


def _count_rows(size_or_fraction: float, length: int) -> int:
    return (
        size_or_fraction
        if isinstance(size_or_fraction, int)
        else max(int(size_or_fraction * length + 1e-9), 1)
    )
