"""The stored panel, read one batch at a time."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from math import ceil
from pathlib import Path

import numpy as np

from foreproof.core.arrays import Ints
from foreproof.core.calendar import Calendar
from foreproof.core.columns import convert_to_floats, convert_to_integers, encode_runs
from foreproof.core.errors import InputError
from foreproof.core.series import PanelMetadata, SeriesBatch
from foreproof.forecasting.revision_correction import get_maturity_age
from foreproof.forecasting.revision_prior import (
    MAX_SAMPLE_SERIES_COUNT,
    RevisionPrior,
    estimate_revision_prior,
)
from foreproof.forecasting.series_source import (
    UNLIMITED_LEAD,
    PanelTimeline,
    SeriesSource,
    build_series_sources,
)
from foreproof.forecasting.settings import MAX_HORIZON, get_default_horizon
from foreproof.forecasting.vintages import ReleaseSchedule
from foreproof.forecasting.window import EvaluationWindow, TrainingSeries
from foreproof.storage.file_change_guard import read_file_signature
from foreproof.storage.parquet import read_batches
from foreproof.storage.series_table import iter_series_batches
from foreproof.storage.workspace import Workspace

_MAX_SAMPLE_ROWS = 5_000_000  # bounds the memory of a panel model's training sample


@dataclass(frozen=True)
class SeriesExtents:
    """For each series that has an observation: its first and last observed tick, and a hash of its id."""

    first_ticks: Ints
    last_ticks: Ints
    id_hashes: Ints
    end_time: int  # of the panel's last observation


def get_source_column(regressor_name: str, column_names: tuple[str, ...]) -> str:
    """Return the entry of `column_names` that a regressor comes from. A category is named COLUMN=category."""
    matches = (
        name for name in column_names if regressor_name == name or regressor_name.startswith(f"{name}=")
    )
    return next(matches, regressor_name)


@dataclass(frozen=True)
class PanelSource:
    workspace: Workspace
    metadata: PanelMetadata
    known_columns: tuple[str, ...] | None  # `effects.known`

    @cached_property
    def extents(self) -> SeriesExtents:
        path = self.workspace.series.absolute()
        return _read_extents(path, self.metadata.calendar, read_file_signature(path))

    @cached_property
    def timeline(self) -> PanelTimeline:
        leads = None
        if (known_columns := self.known_columns) is not None:
            regressors = self.metadata.regressors
            leads = tuple(
                UNLIMITED_LEAD * (get_source_column(name, known_columns) in known_columns)
                for name in regressors
            )
        end_tick = int(self.extents.last_ticks.max())
        calendar, releases, prior = self.metadata.calendar, None, None
        if self.metadata.has_vintages:
            workspace = Workspace(self.workspace.root.absolute())
            paths = workspace.series, workspace.get_interim_path("ingest", "vintages")
            releases, prior = _load_releases_and_prior(
                workspace, self.metadata, tuple(map(read_file_signature, paths))
            )
        return PanelTimeline(
            calendar,
            self.extents.end_time,
            end_tick,
            leads,
            releases,
            self.metadata.corrects_revisions,
            prior,
        )

    def iter_series_batches(self) -> Iterator[SeriesBatch]:
        return iter_series_batches(self.workspace)

    def iter_id_batches(self) -> Iterator[list[str]]:
        for table in read_batches(self.workspace.series, ["id"]):
            yield encode_runs(table["id"])[0]

    def iter_series_sources(self) -> Iterator[SeriesSource]:
        for batch in self.iter_series_batches():
            yield from build_series_sources(batch, self.timeline)

    def iter_training_batches(
        self, window: EvaluationWindow, max_series_count: int
    ) -> Iterator[list[TrainingSeries]]:
        """Yield a sample of the series at `window`: those with the lowest id hashes that fit the limits."""
        has_started = self.extents.first_ticks <= window.cutoff
        id_hashes = np.sort(self.extents.id_hashes[has_started])
        if not len(id_hashes):
            return
        # The length since the panel's start bounds each series' rows, and no later row can change it.
        max_length = window.max_training_length or window.cutoff + 1 - int(self.extents.first_ticks.min())
        max_hash = id_hashes[: min(max_series_count, max(_MAX_SAMPLE_ROWS // max_length, 1))][-1]
        for batch in self.iter_series_batches():
            indices = np.flatnonzero(hash_series_ids(batch.ids) <= max_hash)
            sources = build_series_sources(batch.take_series(indices), self.timeline)
            training_series = (source.get_training_series(window) for source in sources)
            if sample := [series.copy() for series in training_series if len(series.rows.y)]:
                yield sample

    def get_horizon(self, requested_horizon: int | None) -> int:
        """Return `requested_horizon`; else the length of the regressors' future rows; else the default."""
        return requested_horizon or self._future_row_count or get_default_horizon(self.metadata.calendar)

    def get_backtest_horizon(self, requested_horizon: int | None) -> int:
        """Round up to a multiple of the default, so that windows stay fixed as future rows are used up."""
        default_horizon = get_default_horizon(self.metadata.calendar)
        return requested_horizon or ceil(self.get_horizon(None) / default_horizon) * default_horizon

    @cached_property
    def _future_row_count(self) -> int:
        lengths = (
            int(source.ticks[-1]) - source.final_cutoff
            for source in (self.iter_series_sources() if self.metadata.regressors else ())
            if not source.has_stopped and source.leads.any()
        )
        return min(max(max(lengths, default=0), 0), MAX_HORIZON)


@lru_cache(maxsize=1)
def _read_extents(path: Path, calendar: Calendar, signature: tuple[int, ...]) -> SeriesExtents:
    """Cached, since every stage of a run in one process needs them. `signature` is part of the key."""
    records = []
    for table in read_batches(path, ["id", "time", "y"]):
        if (is_missing := np.isnan(convert_to_floats(table["y"]))).any():
            table = table.filter(~is_missing)
        (ids, offsets), times = encode_runs(table["id"]), convert_to_integers(table["time"])
        records.append(np.column_stack([times[offsets[:-1]], times[offsets[1:] - 1], hash_series_ids(ids)]))
    extents = np.concatenate(records)
    if not len(extents):
        raise InputError("No series could be forecast. The data have no observed value.")
    times, time_indices = np.unique(extents[:, :2], return_inverse=True)
    ticks = calendar.to_ticks(times)[time_indices].reshape(-1, 2)
    return SeriesExtents(ticks[:, 0], ticks[:, 1], extents[:, 2], int(times[-1]))


@lru_cache(maxsize=1)
def _load_releases_and_prior(
    workspace: Workspace, metadata: PanelMetadata, signatures: tuple[tuple[int, ...], ...]
) -> tuple[ReleaseSchedule, RevisionPrior | None]:
    """Return the release schedule and the revision prior. `signatures` is only part of the cache key."""
    calendar, vintage_batches = (
        metadata.calendar,
        read_batches(workspace.get_interim_path("ingest", "vintages")),
    )
    releases = ReleaseSchedule.from_batches(vintage_batches, calendar)
    if not metadata.corrects_revisions:
        return releases, None
    sample = list(islice(chain.from_iterable(iter_series_batches(workspace)), MAX_SAMPLE_SERIES_COUNT))
    return releases, estimate_revision_prior(sample, releases, calendar, get_maturity_age(calendar))


def hash_series_ids(series_ids: list[str]) -> Ints:
    return np.fromiter(map(hash_series_id, series_ids), np.int64, len(series_ids))


def hash_series_id(series_id: str) -> int:
    return zlib.crc32(series_id.encode())
