"""Fit the panel models for a set of windows, through the window cache."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import cast

from foreproof.backtest.window_cache import CacheConnection, WindowCache
from foreproof.backtest.windows import BacktestWindow
from foreproof.core.tasks import MapTasks, Task
from foreproof.core.terminal import print_escaped
from foreproof.forecasting.base_forecasts import FittedPanelModel
from foreproof.forecasting.panel_fit import fit_panel_model, get_refit_window
from foreproof.forecasting.panel_source import PanelSource
from foreproof.forecasting.spec import ForecastSpec
from foreproof.forecasting.window import EvaluationWindow
from foreproof.models.forecaster import Forecaster, ModelArtifact

Artifacts = dict[tuple[str, EvaluationWindow], FittedPanelModel]  # by model name and served window


def fit_panel_artifacts(
    spec: ForecastSpec,
    source: PanelSource,
    windows: Iterable[EvaluationWindow],
    cache: WindowCache,
    map_tasks: MapTasks,
) -> Artifacts:
    """`windows` is not consumed unless `spec` has a panel model."""
    models = [model for model in spec.models.values() if model.is_panel_model]
    if not models:
        return {}
    panel_start = int(source.extents.first_ticks.min())
    refit_windows = {
        (model.name, window): get_refit_window(model, _get_panel_fit_window(window), panel_start)
        for window in windows
        for model in models
    }
    refits = list(dict.fromkeys((name, refit_window) for (name, _), refit_window in refit_windows.items()))
    with closing(cache.connect()) as connection:
        fits = _load_or_fit_artifacts(spec, source, refits, connection, map_tasks)
    if connection.error_message:
        print_escaped(connection.error_message, sys.stderr)
    return {
        (name, window): fits[name, refit_window] for (name, window), refit_window in refit_windows.items()
    }


def _load_or_fit_artifacts(
    spec: ForecastSpec,
    source: PanelSource,
    refits: list[tuple[str, EvaluationWindow]],
    cache: CacheConnection,
    map_tasks: MapTasks,
) -> Artifacts:
    fits: Artifacts = {}
    pending_fits: list[tuple[str, EvaluationWindow, str]] = []

    def iter_uncached_tasks() -> Iterator[Task]:
        for name, window in refits:
            max_series_count = cast(Forecaster, spec.models[name].model).max_training_series
            sample = [
                series for batch in source.iter_training_batches(window, max_series_count) for series in batch
            ]
            sample.sort(key=lambda series: series.id)  # the file's order of ids can depend on later rows
            digest = hashlib.sha256(
                b"".join(series.id.encode() + series.compute_digest() for series in sample)
            )
            if artifact := cache.load_artifact(name, digest.hexdigest()):
                fits[name, window] = artifact
            else:
                pending_fits.append((name, window, digest.hexdigest()))
                yield 1, (spec.models[name], sample)

    for index, result in enumerate(
        map_tasks(partial(fit_panel_model, spec), iter_uncached_tasks(), len(refits))
    ):
        name, window, sample_digest = pending_fits[index]
        fits[name, window] = result
        if isinstance(result, ModelArtifact):
            cache.save_artifact(name, sample_digest, result)
    return fits


def _get_panel_fit_window(window: EvaluationWindow) -> EvaluationWindow:
    """Sampled windows share one fit, because a fit costs the same however few series it forecasts."""
    if isinstance(window, BacktestWindow) and window.panel_fit_cutoff is not None:
        return replace(window, cutoff=window.panel_fit_cutoff)
    return window
