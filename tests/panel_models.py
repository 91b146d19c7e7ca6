"""A small panel model, for tests of the batch interface."""

import json

import numpy as np

from foreproof import ForecastBatch, Forecaster, ModelArtifact
from foreproof.core.quantiles import get_normal_scores


class PooledGrowth(Forecaster):
    """A random walk with drift, where the drift is the mean change of the whole panel."""

    dependency_scope = "panel"
    refit_interval: int = 1

    def get_refit_interval(self, history_length, horizon):
        return self.refit_interval

    def fit_panel(self, batches):
        changes = np.concatenate([np.diff(series.y) for batch in batches for series in batch.series])
        return ModelArtifact({"moments.json": json.dumps([changes.mean(), changes.std()]).encode()})

    def forecast_batch(self, artifact, batch, horizon):
        drift, standard_deviation = json.loads(artifact.files["moments.json"])
        steps = np.arange(1, horizon + 1)
        mean = np.array([series.y[-1] for series in batch.series])[:, None] + drift * steps
        quantile_offsets = get_normal_scores()[:, None] * standard_deviation * np.sqrt(steps)
        return ForecastBatch(batch.series_ids, mean, mean[:, None] + quantile_offsets)


PANEL_MODEL_OVERRIDE = "+models.pooled._target_=panel_models.PooledGrowth"
