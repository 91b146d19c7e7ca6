"""Select the model to deliver in each window."""

from dataclasses import dataclass, replace

import numpy as np

from foreproof.core.model_names import BEST, ENSEMBLE, NAIVE
from foreproof.forecasting.settings import ForecastSettings
from foreproof.forecasting.spec import ModelSpec
from foreproof.postprocessing.error_history import ErrorHistory, FitPoints
from foreproof.postprocessing.pooled_errors import PooledErrors
from foreproof.postprocessing.postprocessor import Postprocessor, PostprocessorParameters
from foreproof.postprocessing.window_forecasts import WindowForecasts
from foreproof.scoring.metrics import TRANSFORMED_SUFFIX, compute_metric


def resolve_model_name(models: dict[str, ModelSpec], requested_model: str) -> str:
    """Replace "auto" by the only listed model, or else by the ensemble."""
    listed_names = [name for name, model in models.items() if model.is_listed]
    if requested_model != "auto":
        return requested_model
    return listed_names[0] if len(listed_names) == 1 else ENSEMBLE


@dataclass(frozen=True)
class ModelSelector(Postprocessor):
    """Its parameter `loss` is each model's `forecast.metric` over the series' windows that had ended."""

    models: dict[str, ModelSpec]
    settings: ForecastSettings

    def fit_parameters(
        self, errors: ErrorHistory, pooled_errors: PooledErrors | None, points: FitPoints
    ) -> PostprocessorParameters:
        metric, levels = self.settings.metric, self.settings.levels
        window_errors = errors.build_errors(
            errors.get_quantiles(levels), levels, metric.endswith(TRANSFORMED_SUFFIX)
        )
        totals, weights = compute_metric(metric, window_errors)
        # A model with no forecast in a scored window has infinite loss, so a failure cannot lower its mean.
        totals = np.where((weights == 0) & weights.any(axis=0), np.inf, totals)
        series_indices = errors.forecasts.windows["series_index"]
        # By series and window number. Number 0 stays empty, and represents a series with no ended window.
        window_numbers = 1 + np.arange(len(series_indices)) - np.searchsorted(series_indices, series_indices)
        sums = np.zeros((len(totals) + 1, len(errors.series_ids), window_numbers.max(initial=0) + 1))
        sums[:, series_indices, window_numbers] = np.vstack([totals, weights.max(axis=0, initial=0)])
        past_sums = sums.cumsum(axis=-1)[
            :, points.series_indices, errors.count_windows("end", points, "right")
        ]
        with np.errstate(all="ignore"):
            return {"loss": (past_sums[:-1] / past_sums[-1]).T[..., None]}

    def transform_forecasts(
        self, parameters: PostprocessorParameters, forecasts: WindowForecasts
    ) -> WindowForecasts:
        """With no past loss, the best model is the ensemble. The naive forecast replaces a failed model."""
        names, is_available = [*self.models, ENSEMBLE], forecasts.is_available
        requested_model = resolve_model_name(self.models, self.settings.model)
        indices = np.full(
            len(forecasts.windows), names.index(ENSEMBLE if requested_model == BEST else requested_model)
        )
        if requested_model == BEST and "loss" in parameters:
            losses = parameters["loss"][:, :-1, 0].T
            is_listed = np.array([model.is_listed for model in self.models.values()])
            losses = np.where(is_available[:-1] & is_listed[:, None] & ~np.isnan(losses), losses, np.inf)
            indices = np.where(np.isfinite(losses).any(axis=0), losses.argmin(axis=0), indices)
        fallback = np.where(is_available[names.index(NAIVE)], names.index(NAIVE), -1)
        indices = np.where(is_available[indices, np.arange(len(indices))], indices, fallback)
        return replace(forecasts, selected_models=indices)
