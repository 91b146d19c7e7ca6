"""The batch interface of a model: it receives many series at one cutoff, in the user's units."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.quantiles import QUANTILE_LEVELS
from foreproof.core.series import ImputedSeries
from foreproof.core.settings import Settings


@dataclass(frozen=True)
class PanelBatch:
    """Some series' training data. No value in it became known after the window's cutoff.

    Each series' `y` ends at its last observation, and step 1 of its forecast is the next tick. `y` is empty
    for a series that has only future rows.
    """

    series_ids: Sequence[str]
    series: Sequence[ImputedSeries]
    attributes: Sequence[Mapping[str, str | None]]  # of each series, by id column and attribute
    calendar: Calendar
    horizon: int  # of the window
    regressor_names: tuple[str, ...] = ()
    country: str | None = None
    periods: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # `effects.periods`


@dataclass(frozen=True)
class ForecastBatch:
    """Forecasts in the user's units. All values are NaN for a series that has no forecast."""

    series_ids: Sequence[str]
    mean: Floats  # by series and step
    quantiles: Floats  # by series, level of QUANTILE_LEVELS and step
    failures: dict[str, str] = field(default_factory=dict)  # the cause of each failed fit, by series id
    transient_failure_ids: set[str] = field(default_factory=set)  # failures that must not be cached
    # Series found inapplicable during the forecast. They are treated as if `is_applicable` were false.
    inapplicable_ids: set[str] = field(default_factory=set)

    @classmethod
    def allocate(cls, series_ids: Sequence[str], horizon: int) -> ForecastBatch:
        """Return a batch that is filled with NaN."""
        shape = len(series_ids), len(QUANTILE_LEVELS), horizon
        return cls(series_ids, np.full(shape[::2], np.nan), np.full(shape, np.nan))


@dataclass(frozen=True)
class ModelArtifact:
    """A fitted panel model, as named byte strings in its library's own format. It is never a pickle."""

    files: Mapping[str, bytes] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name in sorted(self.files):
            digest.update(name.encode() + hashlib.sha256(self.files[name]).digest())
        return digest.hexdigest()


class Forecaster(Settings):
    """A model's fields are its settings. It raises `FitError` for a panel or batch that it cannot fit."""

    # What a forecast depends on, and so what its cache key covers. Only "panel" calls `fit_panel`.
    dependency_scope: ClassVar[Literal["series", "panel"]] = "series"
    # `fit_panel` gets a seeded sample of at most so many series.
    max_training_series: ClassVar[int] = 2000
    # A pretrained network is loaded once, so a local stage that runs one uses a single process.
    is_pretrained: ClassVar[bool] = False

    def compute_checkpoint_digest(self) -> str:
        """Return a digest of the external files that forecasts depend on, such as pretrained weights.

        It is part of the stage fingerprints and the window cache key. Raise InputError if they are missing.
        """
        return ""

    def compute_weights_digest(self) -> str:
        """Return the digest that `predict` compares with the run's. It should omit library versions."""
        return self.compute_checkpoint_digest()

    def is_applicable(self, series: ImputedSeries, batch: PanelBatch) -> bool:
        """Return whether the model joins the ensemble for `series`."""
        return True

    def get_prior_weights(self, training_lengths: Ints) -> Floats:
        """Return the prior weight in the ensemble for each length. The single-series models share 1."""
        return np.ones(len(training_lengths))

    def get_refit_interval(self, history_length: int, horizon: int) -> int:
        """Return the ticks between refits, given the ticks from the panel's start to the cutoff.

        A window uses the model that was fitted at the latest multiple of the interval up to its cutoff.
        """
        return 1

    def fit_panel(self, batches: Iterable[PanelBatch]) -> ModelArtifact:
        return ModelArtifact()

    def fit_optional_panel(self, batches: Iterable[PanelBatch]) -> ModelArtifact:
        """Replace `fit_panel` under `optional: true`. It may skip work that only non-members would need."""
        return self.fit_panel(batches)

    @abstractmethod
    def forecast_batch(self, artifact: ModelArtifact, batch: PanelBatch, horizon: int) -> ForecastBatch:
        """Forecast each series from `artifact` and its own rows, independently of the rest of `batch`.

        `horizon` may exceed the one that `artifact` was fitted for.
        """
