"""Boosted trees over the whole panel, for all series and steps at once."""

from collections.abc import Iterable
from functools import lru_cache
from math import log2
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt

from foreproof.core.arrays import Floats, Ints
from foreproof.core.errors import FitError
from foreproof.core.series import ImputedSeries
from foreproof.models.boosting.cold_start import COLD_START_LENGTH, ColdStartModel
from foreproof.models.boosting.rows import MIN_LENGTH, RowBuilder
from foreproof.models.boosting.trees import BoostedQuantileModel
from foreproof.models.distributions import collect_forecasts
from foreproof.models.forecaster import ForecastBatch, Forecaster, ModelArtifact, PanelBatch

# The constants of this module were chosen on the development panels of docs/accuracy.md, M3 and Tourism.
_MIN_TREE_OBSERVATIONS = 500  # in the panel; with fewer, only the linear part is fitted
_MIN_UNIVARIATE_OBSERVATIONS = 4000  # with fewer and no known regressor, the ensemble gains nothing


class GradientBoosting(Forecaster):
    dependency_scope: ClassVar[Literal["series", "panel"]] = "panel"
    max_training_series: ClassVar[int] = 500

    rows: int = Field(default=16_000, ge=100)  # the (series, origin, step) samples to train on
    trees: PositiveInt = 80

    def get_prior_weights(self, training_lengths: Ints) -> Floats:
        # A very short series is less informative than the similar series of its panel.
        return np.maximum(np.clip(training_lengths / 200, 0.3, 2), (8 / training_lengths) ** 3)

    def get_refit_interval(self, history_length: int, horizon: int) -> int:
        return 2 ** round(log2(max(min(history_length / 10, 16 * horizon), 1)))

    def fit_panel(self, batches: Iterable[PanelBatch]) -> ModelArtifact:
        return self._fit_artifact(list(batches), is_optional=False)

    def fit_optional_panel(self, batches: Iterable[PanelBatch]) -> ModelArtifact:
        return self._fit_artifact(list(batches), is_optional=True)

    def _fit_artifact(self, batches: list[PanelBatch], is_optional: bool) -> ModelArtifact:
        builder = RowBuilder.from_batches(batches)
        files = builder.to_files() | ColdStartModel.fit_files(batches, builder.regressor_columns)
        is_needed = _is_member(builder) or not is_optional
        if is_needed and (rows := builder.sample_training_rows(batches, self.rows)):
            tree_count = max(round(self.trees * min(len(rows.steps) / self.rows, 1) ** 0.5), 1)
            has_trees = builder.observation_count >= _MIN_TREE_OBSERVATIONS
            files |= BoostedQuantileModel.fit_files(rows, tree_count * has_trees, builder.has_regressors)
        return ModelArtifact(files)

    def forecast_batch(self, artifact: ModelArtifact, batch: PanelBatch, horizon: int) -> ForecastBatch:
        builder, cold_start, model = _load_models(artifact)

        def is_cold_start(series: ImputedSeries) -> bool:
            return cold_start is not None and len(series.y) < COLD_START_LENGTH

        indices = [
            index
            for index, series in enumerate(batch.series)
            if len(series.y) >= MIN_LENGTH and not is_cold_start(series)
        ]
        quantiles: dict[int, Floats] = {}
        if model:
            panel, forecasts = [batch.series[index] for index in indices], list[Floats]()
            for lags, rows in builder.iter_forecast_rows(panel, batch, horizon):
                normalised_quantiles = model.predict_quantiles(rows).reshape(-1, len(lags.lengths), horizon)
                forecasts.extend(lags.restore_units(normalised_quantiles).swapaxes(0, 1))
            quantiles = dict(zip(indices, forecasts, strict=True))

        def get_quantiles(index: int) -> Floats:
            series = batch.series[index]
            if cold_start and is_cold_start(series):
                return cold_start.predict_quantiles(series, batch.attributes[index], batch.calendar, horizon)
            if index not in quantiles:
                raise FitError(f"gradient_boosting needs {MIN_LENGTH} values that are not all equal")
            return quantiles[index]

        forecast_batch = collect_forecasts(batch, horizon, get_quantiles)
        forecast_batch.inapplicable_ids.update(
            series_id
            for index, (series_id, series) in enumerate(zip(batch.series_ids, batch.series, strict=True))
            if not is_cold_start(series) and (index not in quantiles or not _is_member(builder))
        )
        return forecast_batch


def _is_member(builder: RowBuilder) -> bool:
    """Return whether the panel is large enough for the trees to improve the ensemble."""
    min_observation_count = _MIN_TREE_OBSERVATIONS if builder.has_regressors else _MIN_UNIVARIATE_OBSERVATIONS
    return builder.observation_count >= min_observation_count


@lru_cache(maxsize=16)  # a fit is used for many windows and batches
def _load_models(
    artifact: ModelArtifact,
) -> tuple[RowBuilder, ColdStartModel | None, BoostedQuantileModel | None]:
    files = artifact.files
    return (
        RowBuilder.from_files(files),
        ColdStartModel.from_files(files),
        BoostedQuantileModel.from_files(files),
    )
