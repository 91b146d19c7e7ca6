"""Scale each interval by a factor that is fitted to earlier errors, as in split conformal prediction.

An error's nonconformity score is its size divided by the interval's half-width on that side. The 95% interval
holds when it is scaled by the 95% quantile of the scores. Scores are kept as histograms, so that any number
of series can be pooled in fixed memory.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.quantiles import (
    MEDIAN_INDEX,
    get_interval_probabilities,
    get_normal_scores,
    interpolate_quantiles,
)
from foreproof.postprocessing.error_history import ErrorHistory, FitPoints
from foreproof.postprocessing.pooled_errors import ErrorSummary, PooledErrors
from foreproof.postprocessing.postprocessor import Postprocessor, PostprocessorParameters
from foreproof.postprocessing.window_forecasts import WindowForecasts

CALIBRATION_LEVELS = (80.0, 95.0)  # other levels interpolate between their factors
BAND_COUNT = 8  # of steps ahead, doubling in width: 1, 2-3, 4-7, ...
_BIN_COUNT, _MIN_LOG_SCORE, _BIN_WIDTH = 40, -1.6, 0.1
# The next three were chosen on M3 and Tourism. The first two are in windows: the weight of the model's own
# interval, and the maximum weight of that and other series' errors together.
_PRIOR_WEIGHT, _MAX_POOLED_WEIGHT = 20.0, 80.0
# Errors in the same windows are correlated across series. So a log factor is shrunk towards zero: by half
# where it equals this constant divided by (3 + the series' window count).
_SHRINKAGE_SCALE = 3.0
_MAX_FACTOR = 4.0  # larger scores come from a structural break, which does not predict the next error
_BAND_WEIGHTS: Floats = np.exp2(-np.arange(BAND_COUNT))  # a band's steps are correlated, and count as one


@dataclass(frozen=True)
class IntervalCalibrator(Postprocessor):
    """Its parameter `widen` has a factor for each of `levels` and each band."""

    model_count: int
    is_enabled: bool = True  # `forecast.calibrate`; if false, every factor is 1
    levels: tuple[float, ...] = CALIBRATION_LEVELS

    @property
    def pooled_shape(self) -> tuple[int, ...]:
        """A histogram of the scores for each model, level and band."""
        return (self.model_count, len(self.levels), BAND_COUNT, _BIN_COUNT) if self.is_enabled else ()

    def summarize_errors(self, errors: ErrorHistory, cutoffs: Ints) -> ErrorSummary:
        epochs, bands = np.searchsorted(cutoffs, errors.forecasts.ticks), _get_bands(errors.forecasts.steps)
        bins = self._compute_bins(errors)
        histogram_count = self.model_count * len(self.levels)
        histograms = epochs * histogram_count + np.arange(histogram_count).reshape(*bins.shape[:2], 1)
        cells = (histograms * BAND_COUNT + bands) * _BIN_COUNT + bins
        return ErrorSummary.from_sums(np.bincount(cells[bins >= 0]))

    def fit_parameters(
        self, errors: ErrorHistory, pooled_errors: PooledErrors | None, points: FitPoints
    ) -> PostprocessorParameters:
        if pooled_errors is None:
            return {"widen": np.ones((len(points.cutoffs), self.model_count, len(self.levels) * BAND_COUNT))}
        from foreproof.kernels.calibration import compute_score_quantiles

        forecasts, point_order = errors.forecasts, np.lexsort((points.cutoffs, points.series_indices))
        epochs = pooled_errors.get_epochs(points.cutoffs)
        queries = np.column_stack([points.series_indices, points.cutoffs, epochs])[point_order]
        row_series = forecasts.windows["series_index"][forecasts.window_indices]
        row_order = np.lexsort((forecasts.ticks, row_series))
        rows = np.column_stack([row_series, forecasts.ticks, _get_bands(forecasts.steps)])[row_order]
        bins = self._compute_bins(errors)[..., row_order]
        positions = np.empty((len(queries), self.model_count, len(self.levels), BAND_COUNT))
        for level_index, level in enumerate(self.levels):
            prior = _compute_prior_counts(level / 100)
            for model_index, model_bins in enumerate(bins[:, level_index]):
                scored_rows = np.column_stack([rows, model_bins])[model_bins >= 0]
                pooled_counts = pooled_errors.cumulative_sums[:, model_index, level_index].copy()
                positions[point_order, model_index, level_index] = compute_score_quantiles(
                    scored_rows, queries, pooled_counts, prior, level / 100, _BAND_WEIGHTS, _MAX_POOLED_WEIGHT
                )
        log_factors = np.round(_MIN_LOG_SCORE + _BIN_WIDTH * positions, 9).reshape(
            len(queries), self.model_count, -1
        )
        shrinkage = (_SHRINKAGE_SCALE / (3 + errors.count_windows("cutoff", points, "left")))[
            :, None, None
        ] ** 2
        factors = np.exp(log_factors * log_factors**2 / (log_factors**2 + shrinkage))
        return {"widen": np.minimum(factors, _MAX_FACTOR)}

    def transform_forecasts(
        self, parameters: PostprocessorParameters, forecasts: WindowForecasts
    ) -> WindowForecasts:
        from foreproof.kernels.calibration import scale_intervals

        shape = len(forecasts.windows), len(forecasts.quantiles), len(self.levels), BAND_COUNT
        factors = (
            np.array(parameters["widen"], order="C").reshape(shape)
            if "widen" in parameters
            else np.ones(shape)
        )
        # The middle of a band is at a whole position.
        band_positions = np.clip(np.log2(forecasts.steps + 0.5) - 0.585, 0, BAND_COUNT - 1)
        level_scores = get_normal_scores(get_interval_probabilities(self.levels))[1::2]
        level_positions = np.interp(
            get_normal_scores()[MEDIAN_INDEX + 1 :], level_scores, range(len(self.levels))
        )
        quantiles = scale_intervals(
            np.ascontiguousarray(forecasts.quantiles),
            factors,
            forecasts.window_indices,
            band_positions,
            level_positions,
        )
        return replace(forecasts, quantiles=quantiles)

    def _compute_bins(self, errors: ErrorHistory) -> Ints:
        """Return each score's bin by model, level and row; -1 where there is no forecast or no width."""
        forecasts, y = errors.forecasts, errors.y
        median = forecasts.median[:, None]
        bounds = interpolate_quantiles(forecasts.quantiles, get_interval_probabilities(self.levels))
        half_widths = np.abs(np.where(y < median, bounds[:, ::2], bounds[:, 1::2]) - median)
        # A median beyond a bound is clipped to it, and then has no error if the actual value is on the bound.
        absolute_errors = np.where(forecasts.clip_to_bounds(median) == y, 0, np.abs(y - median))
        with np.errstate(all="ignore"):
            positions = (np.log(absolute_errors / half_widths) - _MIN_LOG_SCORE) / _BIN_WIDTH
        is_scalable = half_widths > 1e-9 * np.abs(median)
        return np.where(is_scalable, np.clip(positions, 0, _BIN_COUNT - 1), -1).astype(np.int64)


def _get_bands(steps: Ints) -> Ints:
    return np.minimum(np.log2(steps).astype(np.int64), BAND_COUNT - 1)


def _compute_prior_counts(coverage: float) -> Floats:
    """Return the histogram of the scores of a correct normal interval."""
    normal = NormalDist()
    edges = np.exp(_MIN_LOG_SCORE + _BIN_WIDTH * np.arange(1, _BIN_COUNT)) * normal.inv_cdf(
        0.5 + coverage / 2
    )
    return _PRIOR_WEIGHT * np.diff([0, *(2 * normal.cdf(edge) - 1 for edge in edges), 1])
