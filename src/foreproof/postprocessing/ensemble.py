"""Combine the members' forecasts, quantile by quantile, in the user's units.

The single-series models form one candidate, their trimmed mean. Each batch model is a candidate of its own.
The ensemble is a weighted average of the candidates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.quantiles import MEDIAN_INDEX, get_normal_scores, widen_quantiles
from foreproof.forecasting.spec import ModelSpec
from foreproof.models.forecaster import Forecaster
from foreproof.postprocessing.ensemble_weights import (
    combine_level_losses,
    compute_pair_losses,
    compute_trimmed_mean_priors,
    solve_weights,
)
from foreproof.postprocessing.error_history import ErrorHistory, FitPoints
from foreproof.postprocessing.pooled_errors import ErrorSummary, PooledErrors
from foreproof.postprocessing.postprocessor import Postprocessor, PostprocessorParameters
from foreproof.postprocessing.window_forecasts import WindowForecasts

_SMALL_SAMPLE_INFLATION = 1.35  # chosen on M3 and Tourism
_MIN_MEMBERS_TO_TRIM = 4

PRETRAINED_PRIOR_SHARE = 0.5  # of all the pretrained members together


class _Candidates(NamedTuple):
    """The trimmed mean is first. A non-member candidate has a prior of zero, and zeros as values."""

    mean: Floats  # by candidate and row
    quantiles: Floats  # by candidate, level and row
    priors: Floats  # by window and candidate


@dataclass(frozen=True)
class EnsembleCombiner(Postprocessor):
    """Appends the ensemble as the last model.

    Its parameter `pair_losses` has a value for each candidate, in the row of each batch model and, for the
    trimmed mean, of the ensemble. The weights follow from it once a window's members are known.
    """

    models: Sequence[ModelSpec]
    sum_level_count: int = 0  # of a hierarchy; needed only to pool errors

    @property
    def _forecasters(self) -> dict[int, Forecaster]:
        return {
            index: spec.model for index, spec in enumerate(self.models) if isinstance(spec.model, Forecaster)
        }

    @property
    def pooled_shape(self) -> tuple[int, ...]:
        """By level: the sum of the ended windows' pair losses, flattened, and then the number of windows."""
        return (1 + self.sum_level_count, (len(self._forecasters) + 1) ** 2 + 1) if self._forecasters else ()

    def summarize_errors(self, errors: ErrorHistory, cutoffs: Ints) -> ErrorSummary:
        sums = np.zeros((len(cutoffs) + 1, *self.pooled_shape), np.int64)
        epochs = np.searchsorted(cutoffs, errors.forecasts.windows["end"])
        losses = self._compute_window_losses(errors).reshape(len(epochs), sums.shape[-1] - 1)
        cells = epochs, errors.forecasts.windows["level_index"]
        np.add.at(sums, cells, np.column_stack([losses, np.ones_like(epochs)]))
        return ErrorSummary.from_sums(sums)

    def fit_parameters(
        self, errors: ErrorHistory, pooled_errors: PooledErrors | None, points: FitPoints
    ) -> PostprocessorParameters:
        if pooled_errors is None:
            return {}
        losses = self._compute_window_losses(errors)
        cumulative_losses = np.concatenate(
            [np.zeros((1, *losses.shape[1:]), np.int64), losses.cumsum(axis=0)]
        )
        first_windows = np.searchsorted(errors.forecasts.windows["series_index"], points.series_indices)
        own_counts = errors.count_windows("end", points, "right")
        own_losses = cumulative_losses[first_windows + own_counts] - cumulative_losses[first_windows]
        windows, is_sum = errors.forecasts.windows, np.zeros(len(errors.series_ids), dtype=bool)
        is_sum[windows["series_index"]] = windows["level_index"] > 0
        pooled_sums = pooled_errors.cumulative_sums[pooled_errors.get_epochs(points.cutoffs)]
        values = np.zeros((len(pooled_sums), len(self.models) + 1, losses.shape[1]))
        values[:, [-1, *self._forecasters]] = combine_level_losses(
            own_losses, own_counts, pooled_sums, is_sum[points.series_indices]
        )
        return {"pair_losses": values}

    def transform_forecasts(
        self, parameters: PostprocessorParameters, forecasts: WindowForecasts
    ) -> WindowForecasts:
        is_member = select_members(self.models, forecasts.is_available, forecasts.is_member)
        if self._forecasters:
            mean, quantiles, weights = self._combine_candidates(parameters, forecasts, is_member)
        else:
            mean, quantiles = _compute_trimmed_forecast(forecasts, is_member)
            weights = np.ones((len(forecasts.windows), 1))
        model_weights = is_member.astype(np.float64)
        model_weights[list(self._forecasters)] = 0
        model_weights *= weights[:, 0] / np.maximum(model_weights.sum(axis=0), 1)
        model_weights[list(self._forecasters)] = weights.T[1:]
        return replace(
            forecasts,
            mean=np.concatenate([forecasts.mean, mean]),
            quantiles=np.concatenate([forecasts.quantiles, quantiles[None]]),
            ensemble_weights=model_weights,
        )

    def _combine_candidates(
        self, parameters: PostprocessorParameters, forecasts: WindowForecasts, is_member: Bools
    ) -> tuple[Floats, Floats, Floats]:
        """Return the ensemble's mean and quantiles, and the weights by window and candidate."""
        candidates = self._build_candidates(forecasts, is_member)
        weights = candidates.priors
        if "pair_losses" in parameters:
            weights = solve_weights(parameters["pair_losses"][:, [-1, *self._forecasters]], weights)
        row_weights = np.where(weights.any(axis=1), weights.T, np.nan)[:, forecasts.window_indices]
        # A batch model's quantiles are all zero only at a structural zero, such as solar output at night.
        is_used = candidates.priors.T[1:, forecasts.window_indices] > 0
        row_weights[:, (is_used & ~candidates.quantiles[1:].any(axis=1)).any(axis=0)] = 0
        mean = _average_values(candidates.mean[:, None], row_weights)
        return mean, _average_quantiles(candidates.quantiles, row_weights), weights

    def _build_candidates(self, forecasts: WindowForecasts, is_member: Bools) -> _Candidates:
        indices, rows = list(self._forecasters), forecasts.window_indices
        is_trimmed = is_member.copy()
        is_trimmed[indices] = False
        mean, quantiles = _compute_trimmed_forecast(forecasts, is_trimmed)
        priors = self._compute_priors(np.vstack([is_trimmed.any(axis=0), is_member[indices]]), forecasts)
        mean = np.concatenate([mean, forecasts.mean[indices]])
        quantiles = np.concatenate([quantiles[None], forecasts.quantiles[indices]])
        is_used = priors.T[:, rows] > 0
        # A quantile beyond a bound would bias the average towards that bound.
        quantiles = np.where(is_used.sum(axis=0) > 1, forecasts.clip_to_bounds(quantiles), quantiles)
        return _Candidates(np.where(is_used, mean, 0), np.where(is_used[:, None], quantiles, 0), priors)

    def _compute_priors(self, is_used: Bools, forecasts: WindowForecasts) -> Floats:
        """`is_used` is by candidate and window, and the result by window and candidate."""
        lengths, forecasters = forecasts.training_lengths, self._forecasters.values()
        priors = is_used.T.astype(float) * np.column_stack(
            [
                compute_trimmed_mean_priors(lengths, forecasts.windows["level_index"] > 0),
                *(model.get_prior_weights(lengths) for model in forecasters),
            ]
        )
        is_pretrained = np.array([False, *(model.is_pretrained for model in forecasters)])
        for mask, prior_share in (
            (is_pretrained, PRETRAINED_PRIOR_SHARE),
            (~is_pretrained, 1 - PRETRAINED_PRIOR_SHARE),
        ):
            priors[:, mask] = prior_share * _normalise_rows(priors[:, mask])
        return _normalise_rows(priors)

    def _compute_window_losses(self, errors: ErrorHistory) -> Ints:
        forecasts = errors.forecasts
        is_member = select_members(self.models, forecasts.is_available, forecasts.is_member)
        candidates = self._build_candidates(forecasts, is_member)
        priors = candidates.priors.T[:, None, forecasts.window_indices]
        # A non-member candidate is scored as the prior average, which favours no weight.
        quantiles = np.where(priors > 0, candidates.quantiles, (priors * candidates.quantiles).sum(axis=0))
        return compute_pair_losses(quantiles, errors.y, forecasts.window_starts, forecasts.windows["scale"])


def _compute_trimmed_forecast(forecasts: WindowForecasts, is_member: Bools) -> tuple[Floats, Floats]:
    """Return the mean, as one level, and the quantiles. `is_member` is by model and window."""
    is_row_member = is_member.take(forecasts.window_indices, axis=1)
    quantiles = compute_trimmed_mean(forecasts.quantiles, is_row_member)
    # Each member ignores the uncertainty of its own form, so the tails are widened as a Student t's are.
    increments = quantiles - quantiles[MEDIAN_INDEX]
    increments *= _SMALL_SAMPLE_INFLATION * get_normal_scores()[:, None] ** 2
    increments /= forecasts.training_lengths[forecasts.window_indices].astype(np.float64)
    quantiles += increments
    return compute_trimmed_mean(forecasts.mean[:, None], is_row_member), quantiles


def _average_values(values: Floats, weights: Floats) -> Floats:
    """Centre on the highest-weight candidate, so that equal values stay exact. Zero weights give zero."""
    reference = np.take_along_axis(values, weights.argmax(axis=0)[None, None], axis=0)[0]
    return weights.any(axis=0) * reference + (weights[:, None] * (values - reference)).sum(axis=0)


def _average_quantiles(quantiles: Floats, weights: Floats) -> Floats:
    """Average by level, and add the variance between the medians, which an average of quantiles omits.

    `quantiles` is by candidate, level and row, and `weights` by candidate and row.
    """
    average = _average_values(quantiles, weights)
    variance = (weights * (quantiles[:, MEDIAN_INDEX] - average[MEDIAN_INDEX]) ** 2).sum(axis=0)
    return np.where(variance > 0, widen_quantiles(average, variance), average)


def _normalise_rows(values: Floats) -> Floats:
    return values / np.maximum(values.sum(axis=1, keepdims=True), 1e-300)


def select_members(models: Sequence[ModelSpec], is_available: Bools, is_applicable: Bools) -> Bools:
    """Return, by model and window, the applicable models, or else all that have a forecast.

    Baselines are combined only with each other. An applicable baseline has found no structure to model, and
    is then the only member.
    """
    is_listed, is_baseline = np.array([(model.is_listed, model.is_baseline) for model in models]).T[
        :, :, None
    ]
    is_member = is_available & (is_listed & ~is_baseline if (is_listed & ~is_baseline).any() else is_listed)
    for is_preferred in (is_member & is_applicable, is_available & is_listed & is_baseline & is_applicable):
        is_member = np.where(is_preferred.any(axis=0), is_preferred, is_member)
    return is_member


def compute_trimmed_mean(values: Floats, is_member: Bools) -> Floats:
    """Average the members, without the highest and the lowest if there are four or more.

    `values` is by model, level and row, and `is_member` by model and row. A row with no member is NaN.
    """
    from foreproof.kernels.ensemble import average_members

    return average_members(
        np.ascontiguousarray(values), np.ascontiguousarray(is_member), _MIN_MEMBERS_TO_TRIM
    )
