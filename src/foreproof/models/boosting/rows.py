"""The feature rows of `gradient_boosting`. A row is one series, origin and step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.series import ImputedSeries
from foreproof.models.boosting.array_files import decode_arrays, encode_arrays
from foreproof.models.features.arrays import compress_values, stack_features
from foreproof.models.features.dates import build_clock_features, build_event_columns, find_month_days
from foreproof.models.features.lags import LagFeatures, build_panel
from foreproof.models.features.regressors import RegressorFeatures, get_regressor_leads
from foreproof.models.forecaster import PanelBatch

MIN_LENGTH = 6
_MAX_LENGTH = 30_000  # of each series' context
_MIN_MONTH_DAY_SHARE = 0.1  # of the series, in which a day of the month must be significant
_CHUNK_SIZE = 30_000  # training rows and feature rows; it bounds the memory of the moving averages


class FeatureRows(NamedTuple):
    linear: Floats  # by feature and row: the inputs of the linear model and of the trees
    state: Floats  # by feature and row: the inputs of the trees alone
    steps: Ints
    zeros: Floats  # the normalised value of y = 0
    ticks: Ints  # of the target
    targets: Floats  # normalised; empty for a forecast
    weights: Floats  # likewise

    @classmethod
    def concatenate(cls, parts: Sequence[FeatureRows]) -> FeatureRows:
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


@dataclass(frozen=True)
class RowBuilder:
    """Its fields are fitted to the panel, so that every series has the same columns."""

    regressor_columns: Ints  # those whose future is known
    month_days: Ints
    observation_count: int

    @property
    def has_regressors(self) -> bool:
        return len(self.regressor_columns) > 0

    @classmethod
    def from_batches(cls, batches: Sequence[PanelBatch]) -> RowBuilder:
        panel = [series.truncate(_MAX_LENGTH) for batch in batches for series in batch.series]
        is_known = np.any([get_regressor_leads(series) for series in panel], axis=0)
        month_day_shares = np.mean([find_month_days(series, batches[0].calendar) for series in panel], axis=0)
        observation_count = sum(
            int(np.count_nonzero(series.observed)) for series in panel if _is_trainable(series)
        )
        return cls(
            np.flatnonzero(is_known),
            np.flatnonzero(month_day_shares >= _MIN_MONTH_DAY_SHARE),
            observation_count,
        )

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> RowBuilder:
        return cls(**decode_arrays("features", files))

    def to_files(self) -> dict[str, bytes]:
        return encode_arrays("features", asdict(self))

    def sample_training_rows(self, batches: Sequence[PanelBatch], row_count: int) -> FeatureRows | None:
        """Return about `row_count` seeded samples, in which recent origins are more frequent."""
        generator, parts = np.random.default_rng(0), []
        sampling_rate = min(row_count / max(self.observation_count, 1), 4, batches[0].horizon)
        panel = [series for batch in batches for series in batch.series if _is_trainable(series)]
        for chunk, lags in _iter_chunks(panel, batches[0], 0):
            starts, observed = lags.panel.bounds[:-1], np.concatenate([series.observed for series in chunk])
            sample_counts = (sampling_rate * np.add.reduceat(observed, starts, dtype=np.int64)).astype(
                np.int64
            ) + 1
            indices = np.repeat(np.arange(len(chunk)), sample_counts)
            steps = generator.integers(1, lags.limit_horizon(batches[0].horizon)[indices] + 1)
            spans = (lags.lengths - lags.first_origins)[indices] - steps
            offsets = (spans * generator.random(len(steps)) ** 0.7).astype(np.int64)
            origins = (starts + lags.first_origins)[indices] + offsets
            is_observed = observed[origins + steps]
            if is_observed.any():
                indices, origins, steps = indices[is_observed], origins[is_observed], steps[is_observed]
                # The square root is between equal weights and those of a loss in the user's units.
                unit_sizes = lags.get_unit_sizes(origins) + 1e-300
                mean_unit_sizes = np.bincount(indices, unit_sizes)[indices] / np.bincount(indices)[indices]
                rows = self._build_rows(chunk, lags, batches[0], indices, origins, steps)._replace(
                    targets=lags.normalise_rows(origins + steps, origins),
                    weights=(np.sqrt(unit_sizes / mean_unit_sizes) + 0.05).astype(np.float32),
                )
                parts.append(rows)
        return FeatureRows.concatenate(parts) if parts else None

    def iter_forecast_rows(
        self, panel: Sequence[ImputedSeries], batch: PanelBatch, horizon: int
    ) -> Iterator[tuple[LagFeatures, FeatureRows]]:
        """Yield, for consecutive chunks of `panel`, the lag features and the rows of steps 1 to `horizon`."""
        for chunk, lags in _iter_chunks(panel, batch, horizon):
            indices, steps = np.divmod(np.arange(len(chunk) * horizon), horizon)
            yield (
                lags,
                self._build_rows(chunk, lags, batch, indices, lags.panel.bounds[indices + 1] - 1, steps + 1),
            )

    def _build_rows(
        self,
        chunk: Sequence[ImputedSeries],
        lags: LagFeatures,
        batch: PanelBatch,
        indices: Ints,
        origins: Ints,
        steps: Ints,
    ) -> FeatureRows:
        """`indices` is ascending, and gives each row's series in `chunk`."""
        positions, distances = origins - lags.panel.bounds[indices], lags.get_distances_to_zero(origins)
        ticks = np.array([series.start for series in chunk])[indices] + positions + steps
        linear_blocks = [*lags.build_linear_features(origins, steps), np.ones((1, 1))]
        state_blocks = [
            *lags.build_state_features(origins),
            steps[None],
            build_clock_features(batch.calendar, ticks),
        ]
        if batch.country or batch.periods or len(self.month_days) or self.has_regressors:
            linear_parts, state_parts = [], []
            row_bounds = indices.searchsorted(np.arange(len(chunk) + 1))
            for index in np.unique(indices):
                series, rows = chunk[index], slice(*row_bounds[index : index + 2])
                length = max(len(series.y), int((positions[rows] + steps[rows]).max()) + 1)
                events = build_event_columns(batch, series.start, length, self.month_days)
                regressors = RegressorFeatures(series, lags, self.regressor_columns, events)
                blocks = regressors.build_linear_features(positions[rows], steps[rows], distances[rows])
                linear_parts.append(np.concatenate(blocks))
                state_parts += regressors.build_raw_features(positions[rows], steps[rows])
            linear_blocks.append(np.hstack(linear_parts))
            state_blocks.append(np.hstack(state_parts))
        matrices = stack_features(linear_blocks, steps.shape), stack_features(state_blocks, steps.shape)  # type: ignore[arg-type]
        return FeatureRows(*matrices, steps, compress_values(-distances), ticks, np.empty(0), np.empty(0))


def _iter_chunks(
    panel: Sequence[ImputedSeries], batch: PanelBatch, horizon: int
) -> Iterator[tuple[list[ImputedSeries], LagFeatures]]:
    """Yield consecutive series of `panel`, truncated to the context, with their lag features."""
    chunk, row_count = [], 0
    for index, series in enumerate(panel, 1):
        chunk.append(series.truncate(_MAX_LENGTH))
        row_count += len(chunk[-1].y) + horizon
        if row_count >= _CHUNK_SIZE or index == len(panel):
            yield (
                chunk,
                LagFeatures(build_panel([member.y for member in chunk], batch.calendar), batch.calendar),
            )
            chunk, row_count = [], 0


def _is_trainable(series: ImputedSeries) -> bool:
    y = series.y[-_MAX_LENGTH:]
    return len(y) >= MIN_LENGTH and bool(y[0] != y[-1] or np.ptp(y))
