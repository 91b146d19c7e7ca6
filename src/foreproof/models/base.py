"""The single-series model interface. It is independent of windows, transforms, scores and storage."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from foreproof.core.arrays import Bools, Floats, Ints, get_minimum
from foreproof.core.calendar import Calendar
from foreproof.core.quantiles import get_normal_scores
from foreproof.core.settings import Settings

Structure = dict[str, Any]  # JSON-serialisable choices, such as orders, components or harmonic counts
Parameters = dict[str, float]
Periods = tuple[Annotated[float, Field(gt=1, allow_inf_nan=False)], ...]


@dataclass(frozen=True)
class History:
    """The training values, one for each tick from `start`. They are imputed, transformed and finite."""

    y: Floats
    observed: Bools  # false where a value was imputed
    start: int = 0
    calendar: Calendar = Calendar()
    seasons: tuple[float, ...] = ()  # the periods detected in these rows, shortest first
    regressors: dict[str, Floats] = field(default_factory=dict)  # includes holiday indicators
    rescaled: bool = False  # `y` is on a log or Box-Cox scale, or detrended, so its zero is arbitrary
    removed: tuple[float, ...] = ()  # the periods that were removed from `y` and from `seasons`
    is_mean_reverting: bool = False  # a test found a constant mean, with persistent deviations from it

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """Intermediate results that a model may reuse between its methods. It can be empty at any call."""
        return {}

    @property
    def ticks(self) -> Ints:
        return np.arange(self.start, self.start + len(self.y))

    @cached_property
    def period(self) -> int:
        """The period for a state-space model: the longest integer in `seasons` up to 52, or 1."""
        return int(
            max((season for season in self.seasons if season == int(season) and season <= 52), default=1)
        )

    @property
    def long_seasons(self) -> tuple[float, ...]:
        """The `seasons` that do not divide `period`."""
        return tuple(season for season in self.seasons if self.period % season)

    @property
    def unsupported_seasons(self) -> tuple[float, ...]:
        """The seasons that a state-space model cannot estimate: all of them, given under four cycles."""
        return self.long_seasons if len(self.y) >= 4 * self.period else self.seasons

    @property
    def intermittent(self) -> bool:
        """Whether the mean recent inter-demand interval is at least 1.32 (Syntetos, Boylan and Croston 2005).

        Leading zeros are excluded, since they precede the product's launch.
        """
        if get_minimum(self.y) != 0:
            return False
        recent_values = self.y[int((self.y != 0).argmax()) :][-max(2 * self.calendar.season, 100) :]
        return bool(len(recent_values) >= 1.32 * np.count_nonzero(recent_values))


@dataclass(frozen=True)
class Future:
    """The ticks that follow the history, their regressor values, and the requested quantile levels."""

    ticks: Ints
    probabilities: tuple[float, ...]
    regressors: dict[str, Floats] = field(default_factory=dict)

    @property
    def horizon(self) -> int:
        return len(self.ticks)


@dataclass(frozen=True)
class Forecast:
    mean: Floats
    quantiles: Floats  # a row for each probability, a column for each step

    @classmethod
    def normal(cls, mean: Floats, variance: Floats, future: Future) -> Forecast:
        return cls(mean, mean + get_normal_scores(future.probabilities)[:, None] * np.sqrt(variance))


@dataclass(frozen=True)
class FitDiagnostics:
    """Statistics for the report. They are computed for a few series, and never in a backtest window."""

    fitted: Floats  # one step ahead; NaN where the model makes no prediction
    log_likelihood: float = np.nan
    parameter_count: int = 0  # for the information criteria; includes the variance
    observation_count: int = 0  # in the likelihood
    standard_errors: Parameters = field(default_factory=dict)
    arma_term_count: int = 0  # subtracted from the Ljung-Box test's degrees of freedom


class Model(Settings):
    """A model's fields are its settings. It raises `FitError` for a series that it cannot fit."""

    reads_regressors: ClassVar[bool] = False  # if false, their effects are subtracted and added back later
    baseline: ClassVar[bool] = False  # a reference model, which is seldom in the ensemble

    def get_periods_to_remove(self, history: History) -> tuple[float, ...]:
        """Return the periods whose seasonal component is subtracted from `y` and added to the forecast."""
        return ()

    def is_applicable(self, history: History) -> bool:
        """Return whether the model joins the ensemble for this series."""
        return True

    def identify(self, history: History) -> Structure:
        return {}

    @abstractmethod
    def fit(self, history: History, structure: Structure) -> Parameters: ...

    @abstractmethod
    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        """Filter `history`, which may be longer than the fitted one, with `parameters`, and forecast."""

    def format_label(self, structure: Structure) -> str:
        """Return a short description of `structure`, such as ARIMA(1,1,0)."""
        return type(self).__name__

    def list_candidates(self, history: History) -> list[tuple[str, str, float]]:
        """Return the label, criterion name and criterion value of each candidate that `identify` compares."""
        return []

    def compute_diagnostics(
        self, history: History, structure: Structure, parameters: Parameters
    ) -> FitDiagnostics:
        return FitDiagnostics(np.full(len(history.y), np.nan))
