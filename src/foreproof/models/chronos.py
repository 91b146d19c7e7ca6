"""The pretrained Chronos networks, through `chronos-forecasting`. They forecast zero-shot, with no fitting.

PyTorch is imported lazily, so that validating settings does not load it.
"""

import hashlib
import warnings
from collections import defaultdict
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from foreproof.core.arrays import Floats
from foreproof.core.errors import NOT_FINITE_CAUSE, FitError, InputError
from foreproof.core.thread_count import network_thread_count
from foreproof.models.checkpoint import compute_directory_digest, resolve_checkpoint
from foreproof.models.chronos_context import MIN_OBSERVATION_COUNT, ChronosContext, build_context
from foreproof.models.forecaster import ForecastBatch, Forecaster, ModelArtifact, PanelBatch

_DISTRIBUTIONS = ("chronos-forecasting", "transformers", "torch")
# Rows in one forward pass, counting each target and covariate. On a CPU, a small batch needs less padding,
# but each pass reads all the weights, so short rows are batched up to a number of values.
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE, _CPU_BATCH_VALUE_COUNT = 16, 256, 20_000


class Chronos2(Forecaster):
    """Chronos-2, with 120 million parameters."""

    is_pretrained: ClassVar[bool] = True
    pipeline_class_name: ClassVar[str] = "Chronos2Pipeline"
    predict_options: ClassVar[dict[str, Any]] = {}

    checkpoint: str = Field(default="amazon/chronos-2", min_length=1)  # a hub name or a directory
    # The cost is proportional to it. The default is eight weeks of hourly rows.
    context_length: int = Field(default=1344, ge=MIN_OBSERVATION_COUNT)

    def compute_checkpoint_digest(self) -> str:
        parts = [*_get_library_versions(), self.compute_weights_digest()]
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]

    def compute_weights_digest(self) -> str:
        _get_library_versions()  # reports a missing extra, without which a hub name cannot be resolved
        return compute_directory_digest(resolve_checkpoint(self.checkpoint))

    def forecast_batch(self, artifact: ModelArtifact, batch: PanelBatch, horizon: int) -> ForecastBatch:
        digest = self.compute_checkpoint_digest()
        pipeline = _load_pipeline(resolve_checkpoint(self.checkpoint), digest, self.pipeline_class_name)
        max_length = min(self.context_length, pipeline.model_context_length)
        forecasts = ForecastBatch.allocate(batch.series_ids, horizon)
        # The inputs of one `predict` call must all have the same number of covariates.
        contexts_by_covariate_count: dict[int, dict[int, ChronosContext]] = defaultdict(dict)
        for index, series in enumerate(batch.series):
            try:
                context = build_context(series, horizon, max_length)
            except FitError as error:
                forecasts.failures[batch.series_ids[index]] = str(error)
            else:
                contexts_by_covariate_count[len(context.covariates)][index] = context
        for contexts in contexts_by_covariate_count.values():
            indices = sorted(contexts, key=lambda index: len(contexts[index].target))
            predictions = self._predict_quantiles(pipeline, [contexts[index] for index in indices], horizon)
            for index, quantiles in zip(indices, predictions, strict=True):
                if np.isfinite(quantiles).all():
                    forecast = contexts[index].restore_forecast(quantiles, tuple(pipeline.quantiles))
                    forecasts.mean[index], forecasts.quantiles[index] = forecast
                else:
                    forecasts.failures[batch.series_ids[index]] = NOT_FINITE_CAUSE
        return forecasts

    def _predict_quantiles(self, pipeline: Any, contexts: list[ChronosContext], horizon: int) -> list[Floats]:
        """Return the network's quantiles for each of `contexts`, by level and step."""
        import torch

        batch_size = _MAX_BATCH_SIZE
        if pipeline.model.device.type == "cpu":
            row_length = max(len(context.target) for context in contexts) + horizon
            batch_size = min(max(_CPU_BATCH_VALUE_COUNT // row_length, _MIN_BATCH_SIZE), _MAX_BATCH_SIZE)
        previous_thread_count = torch.get_num_threads()
        torch.set_num_threads(network_thread_count.get())
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "We recommend keeping prediction length")
                predictions = pipeline.predict(
                    [context.build_input() for context in contexts],
                    prediction_length=horizon,
                    batch_size=batch_size,
                    # Cross-learning would make a forecast depend on the other series in the batch.
                    cross_learning=False,
                    **self.predict_options,
                )
        except RuntimeError as error:  # a device fault must stop the run, or the ensemble would change
            raise InputError(
                f"PyTorch failed to run {self.checkpoint}: {error}. If memory ran out, lower the model's "
                "`context_length`. To avoid the GPU, set CUDA_VISIBLE_DEVICES to an empty string."
            ) from None
        finally:
            torch.set_num_threads(previous_thread_count)
        return [prediction[0].double().numpy() for prediction in predictions]


class Chronos3(Chronos2):
    """Chronos-3. The default checkpoint has 46 million parameters."""

    pipeline_class_name: ClassVar[str] = "Chronos3Pipeline"
    # The context is normalised, so integer values in it do not indicate counts.
    predict_options: ClassVar[dict[str, Any]] = {"snap_integers": False}

    checkpoint: str = Field(default="amazon/chronos-3-mini", min_length=1)
    context_length: int = Field(default=2048, ge=MIN_OBSERVATION_COUNT)


@cache
def _get_library_versions() -> list[str]:
    try:
        return [version(distribution) for distribution in _DISTRIBUTIONS]
    except PackageNotFoundError as error:
        raise InputError(
            f"The Chronos models need foreproof's `chronos` extra, and {error.name} is not installed. In a "
            "checkout, run: pip install '.[chronos]'. docs/pretrained.md shows a smaller, CPU-only install."
        ) from None


@lru_cache(maxsize=4)
def _load_pipeline(directory: Path, digest: str, class_name: str) -> Any:
    """Load the network once in each process. `digest` is in the cache key, so modified files are reloaded."""
    try:
        import torch
        from chronos import BaseChronosPipeline
        from transformers.utils import logging

        logging.disable_progress_bar()
        device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        pipeline = BaseChronosPipeline.from_pretrained(
            str(directory), device_map=device.type, use_safetensors=True
        )
    except Exception as error:  # the three libraries share no exception type
        raise InputError(f"Cannot load the checkpoint {directory}: {type(error).__name__}: {error}") from None
    if type(pipeline).__name__ != class_name:
        raise InputError(
            f"The checkpoint {directory} is for a {type(pipeline).__name__}, and this model needs one for a "
            f"{class_name}. Set the model's `checkpoint` to another."
        )
    return pipeline
