"""Direct multi-step ridge regression on lags, seasonal lags, the calendar and the regressors."""

import numpy as np
from pydantic import Field

from foreproof.core.arrays import Floats, Ints
from foreproof.core.errors import FitError
from foreproof.core.series import ImputedSeries
from foreproof.models.distributions import collect_forecasts, compute_weighted_quantiles, extend_tails
from foreproof.models.features.arrays import compress_values
from foreproof.models.features.autoregression_design import AutoregressionDesign
from foreproof.models.features.lags import LagFeatures
from foreproof.models.forecaster import ForecastBatch, Forecaster, ModelArtifact, PanelBatch
from foreproof.models.ridge import fit_ridge_regressions

# The constants of this module were chosen on the development panels of docs/accuracy.md.
_MIN_LENGTH, _MIN_MEMBER_LENGTH = 12, 100
_MAX_OVERLAP = 16
_MAX_DISTANCE_FACTOR = 3.0  # of a quantile from the last level, relative to the farthest past value


class Autoregression(Forecaster):
    """One regression for each group of steps. In sub-daily data each time of day has its own."""

    max_origins: int = Field(default=900, ge=20)  # the training rows of each regression

    def is_applicable(self, series: ImputedSeries, batch: PanelBatch) -> bool:
        y = series.y
        if len(y) < max(_MIN_MEMBER_LENGTH, 2 * batch.horizon):
            return False
        return batch.calendar.is_subdaily or bool(np.count_nonzero(y[-100:]) > 75)

    def get_prior_weights(self, training_lengths: Ints) -> Floats:
        return np.minimum(training_lengths / 300, 3)

    def forecast_batch(self, artifact: ModelArtifact, batch: PanelBatch, horizon: int) -> ForecastBatch:
        return collect_forecasts(
            batch, horizon, lambda index: self._forecast_series(batch.series[index], batch, horizon)
        )

    def _forecast_series(self, series: ImputedSeries, batch: PanelBatch, horizon: int) -> Floats:
        if len(series.y) < _MIN_LENGTH:
            raise FitError(f"autoregression needs {_MIN_LENGTH} values, but the series has {len(series.y)}")
        design = AutoregressionDesign(series, batch, horizon, self.max_origins)
        lags, origins, steps, weights = design.lags, design.origins, design.steps, design.weights
        if not weights.any(axis=1).all():
            raise FitError("autoregression found no observed value to train on for some steps")
        training_features, future_features = design.build_features()
        targets = lags.normalise_rows(origins + steps, origins)
        is_disjoint = design.by_time_of_day and not ((origins - origins[0]) % lags.unit).any()
        # The errors of this many neighbouring origins overlap.
        overlaps = np.minimum(steps.mean(axis=1) / (lags.unit if is_disjoint else 1), _MAX_OVERLAP) / 2 + 0.75
        coefficients, errors = fit_ridge_regressions(training_features, targets, weights, overlaps)
        centres = (future_features * coefficients[design.step_groups]).sum(axis=1)
        deviations = _compute_error_quantiles(errors, weights, 7 if is_disjoint else 2 * max(lags.unit, 4))
        limit = _compute_limit(lags, targets)
        normalised_quantiles = (centres + deviations[:, design.step_groups]).clip(-limit, limit)
        return lags.restore_units(normalised_quantiles[:, None], design.future_effects)[:, 0]


def _compute_limit(lags: LagFeatures, targets: Floats) -> float:
    """Return the largest normalised forecast. sinh would turn a linear extrapolation into an exponential."""
    # `targets` can be huge after a constant run, where the scale is tiny, so `distances` uses the last scale.
    distances = np.abs(lags.panel.values - lags.level[-1:]).max(keepdims=True) / lags.scale[-1]
    return min(np.abs(targets).max() + 4, compress_values(_MAX_DISTANCE_FACTOR * distances).item())


def _compute_error_quantiles(errors: Floats, weights: Floats, half_life: float) -> Floats:
    """Return quantiles by level and group: one pooled shape, scaled by each group's and the recent errors."""
    scales = (np.abs(errors) * weights).mean(axis=1) + 1e-9
    standardised_errors = errors / scales[:, None]
    recent_weights = weights * 0.5 ** (np.arange(errors.shape[1]) / half_life)
    recent_scale = ((np.abs(standardised_errors) * recent_weights).sum() + 1e-9) / (
        recent_weights.sum() + 1e-9
    )
    stride = errors.size // 6000 + 1
    pooled_quantiles = compute_weighted_quantiles(
        standardised_errors.T.ravel()[::stride], weights.T.ravel()[::stride] + 1e-12
    )
    return extend_tails(pooled_quantiles)[:, None] * scales * np.sqrt(recent_scale)
