"""The cache of base forecasts and panel model fits. It holds JSON and raw arrays, and never a pickle."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from foreproof.backtest.record_store import RecordStore
from foreproof.backtest.settings import ReuseSettings
from foreproof.core.cache_directory import get_cache_directory
from foreproof.core.quantiles import QUANTILE_LEVELS
from foreproof.fingerprinting.code_digest import compute_code_digest, compute_model_digest
from foreproof.fingerprinting.libraries import NUMERICAL_LIBRARIES
from foreproof.forecasting.base_forecasts import BaseForecast
from foreproof.forecasting.fit_errors import FitFailure
from foreproof.forecasting.spec import ForecastSpec
from foreproof.models.forecaster import Forecaster, ModelArtifact

ForecastsByDigest = dict[str, BaseForecast]  # one model on one series, by the digest of each window's input
# By series id and model name. One record holds all their windows, which amortises the cost of a write.
Records = dict[tuple[str, str], bytes]

_PACKAGES = (
    "core",
    "kernels",
    "diagnostics",
    "preprocessing",
    "models",
    "scoring",
    "forecasting",
    "backtest",
)


@dataclass(frozen=True)
class WindowCache:
    """The cache's location and keys, which can be sent to a worker."""

    directory: Path | None  # None means the cache directory of the process that connects
    max_bytes: int
    key_prefixes: dict[str, str]  # by model name

    @classmethod
    def from_settings(
        cls, settings: ReuseSettings, spec: ForecastSpec, is_remote: bool = False
    ) -> WindowCache:
        """A model whose running code has no fingerprint is not cached."""
        directory = Path(settings.path).absolute() if settings.path else None
        if directory is None and not is_remote:  # a pool's workers keep the environment of their start
            directory = get_cache_directory().absolute()
        return cls(directory, settings.size_mb * 2**20, _build_key_prefixes(spec) if settings.enabled else {})

    @property
    def model_names(self) -> frozenset[str]:
        """The models that are cached."""
        return frozenset(self.key_prefixes)

    def connect(self) -> CacheConnection:
        path = (self.directory or get_cache_directory()) / "foreproof-windows" / "windows.sqlite"
        return CacheConnection(
            RecordStore(path, self.max_bytes) if self.key_prefixes else None, self.key_prefixes
        )


def _build_key_prefixes(spec: ForecastSpec) -> dict[str, str]:
    shared_prefix = compute_code_digest(_PACKAGES, NUMERICAL_LIBRARIES) + repr(replace(spec, models={}))
    key_prefixes = {}
    for name, model in spec.models.items():
        if (digest := compute_model_digest(model.model)) is not None:
            if isinstance(model.model, Forecaster):
                digest += model.model.compute_checkpoint_digest()
            description = f"{shared_prefix} {type(model.model)} {model!r} {digest}"
            key_prefixes[name] = hashlib.sha256(description.encode()).hexdigest()[:32]
    return key_prefixes


class CacheConnection:
    def __init__(self, store: RecordStore | None, key_prefixes: dict[str, str]) -> None:
        self._store, self._key_prefixes = store, key_prefixes

    @property
    def error_message(self) -> str | None:
        """Why the cache could not be used, if so."""
        return self._store.error_message if self._store else None

    def load_forecasts(self, series_ids: Iterable[str]) -> Records:
        record_ids_by_key = {
            self._compute_key(model_name, "series", series_id): (series_id, model_name)
            for series_id in series_ids
            for model_name in self._key_prefixes
        }
        return (
            {
                record_ids_by_key[key]: record
                for key, record in self._store.load_records(record_ids_by_key).items()
            }
            if self._store
            else {}
        )

    def save_forecasts(self, records: Records) -> None:
        if self._store:
            self._store.save_records(
                {
                    self._compute_key(model_name, "series", series_id): record
                    for (series_id, model_name), record in records.items()
                }
            )

    def load_artifact(self, model_name: str, sample_digest: str) -> ModelArtifact | None:
        if self._store and model_name in self._key_prefixes:
            for record in self._store.load_records(
                [self._compute_key(model_name, "panel", sample_digest)]
            ).values():
                header, _, body = record.partition(b"\n")
                return ModelArtifact({name: body[start:stop] for name, start, stop in json.loads(header)})
        return None

    def save_artifact(self, model_name: str, sample_digest: str, artifact: ModelArtifact) -> None:
        if self._store and model_name in self._key_prefixes:
            offsets = np.cumsum([0, *map(len, artifact.files.values())]).tolist()
            header = json.dumps(list(zip(artifact.files, offsets, offsets[1:], strict=False))).encode()
            record = b"".join([header, b"\n", *artifact.files.values()])
            self._store.save_records({self._compute_key(model_name, "panel", sample_digest): record})

    def close(self) -> None:
        if self._store:
            self._store.close()

    def _compute_key(self, model_name: str, scope: str, name: str) -> bytes:
        return hashlib.sha256(f"{self._key_prefixes[model_name]} {scope} {name}".encode()).digest()


def encode_forecasts(forecasts: Mapping[str, BaseForecast]) -> bytes:
    """Return a line of JSON, followed by the arrays' bytes."""
    headers, chunks = [], []
    for digest, forecast in forecasts.items():
        step_count = 0
        if forecast.mean is not None and forecast.quantiles is not None:
            step_count = len(forecast.mean)
            chunks += [forecast.mean.tobytes(), forecast.quantiles.tobytes()]
        cause = forecast.failure and forecast.failure.cause
        headers.append((digest, step_count, forecast.is_member, forecast.training_length, cause))
    return b"".join([json.dumps(headers).encode(), b"\n", *chunks])


def decode_forecasts(record: bytes) -> ForecastsByDigest:
    header, _, body = record.partition(b"\n")
    values, offset, forecasts = np.frombuffer(body), 0, {}
    for digest, step_count, is_member, training_length, cause in json.loads(header):
        if step_count:
            rows = values[offset : offset + (1 + len(QUANTILE_LEVELS)) * step_count].reshape(-1, step_count)
            forecasts[digest], offset = (
                BaseForecast(rows[0], rows[1:], is_member, training_length),
                offset + rows.size,
            )
        else:
            forecasts[digest] = BaseForecast(is_member=is_member, failure=cause and FitFailure(cause))
    return forecasts
