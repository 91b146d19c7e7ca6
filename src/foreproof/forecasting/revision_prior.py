"""The revisions that a panel's series share, as known at each release."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.calendar import Calendar
from foreproof.core.series import Series
from foreproof.forecasting.incomplete_reports import ShortfallModel, estimate_shortfall_model
from foreproof.forecasting.revision_triangle import (
    MATURITY_AGES_PER_SAMPLE,
    MIN_RELEASE_COUNT,
    RateEstimates,
    RevisionTriangle,
    compute_finite_median,
)
from foreproof.forecasting.vintages import ReleaseSchedule, RevisionHistory

MAX_SAMPLE_SERIES_COUNT = 100
MIN_SYSTEMATIC_T_STATISTIC = 3.0
_MIN_SERIES_COUNT = 8
_MIN_POOLED_RELEASE_COUNT, _MAX_POOLED_RELEASE_COUNT = 2, 24
_MEDIAN_SQUARE_TO_VARIANCE = 2.2  # for a normal distribution
_MIN_VARIANCE = 1e-5


@dataclass(frozen=True)
class RevisionPrior:
    """By release and age: the median relative revision over series, and its variance between series."""

    rates: Floats  # NaN where the panel shows no systematic revision
    variances: Floats
    shortfall_model: ShortfallModel


def shrink_to_prior(estimates: RateEstimates, prior_rates: Floats, prior_variances: Floats) -> Floats:
    """Return the posterior mean of each rate, or the prior's if a series has too few releases."""
    weights = prior_variances / (prior_variances + estimates.variances)
    adjustments = weights * (estimates.rates - prior_rates)
    is_usable = (estimates.counts >= MIN_RELEASE_COUNT) & np.isfinite(adjustments)
    return prior_rates + np.where(is_usable, adjustments, 0)


def estimate_revision_prior(
    sample: Sequence[Series], releases: ReleaseSchedule, calendar: Calendar, maturity_age: int
) -> RevisionPrior | None:
    """Return None if `sample` has too few series. Each release's estimate reads no later vintage."""
    triangles = [
        RevisionTriangle(RevisionHistory(series), calendar.to_ticks(series.time), releases, maturity_age)
        for series in sample
        if series.vintages
    ]
    if len(triangles) < _MIN_SERIES_COUNT:
        return None
    current_indices, lags = np.arange(len(releases.as_of)), np.arange(1, _MAX_POOLED_RELEASE_COUNT + 1)
    earlier_indices = np.maximum(current_indices[:, None] - lags, 0)  # by release and lag
    elapsed_ticks = releases.last_ticks[:, None] - releases.last_ticks[earlier_indices]
    is_recent = (lags <= current_indices[:, None]) & (
        elapsed_ticks <= MATURITY_AGES_PER_SAMPLE * maturity_age
    )
    series_rates = np.zeros(
        (len(triangles), len(current_indices), maturity_age + 1)
    )  # the last age is mature
    rates, variances = np.zeros((2, len(current_indices), maturity_age))
    for age in range(maturity_age - 1, -1, -1):
        series_estimates = (
            triangle.estimate_rates(
                triangle.get_report_pairs(current_indices, earlier_indices, is_recent, age), own_rates
            )
            for triangle, own_rates in zip(triangles, series_rates, strict=True)
        )
        estimates = RateEstimates(*map(np.array, zip(*series_estimates, strict=True)))
        rates[:, age], variances[:, age], standard_errors = _pool_rates(estimates)
        series_rates[..., age] = shrink_to_prior(estimates, rates[:, age], variances[:, age])
    is_systematic = np.abs(rates[:, 0]) > MIN_SYSTEMATIC_T_STATISTIC * standard_errors
    series_rates *= is_systematic[:, None]

    reports = np.array(
        [triangle.get_reports(current_indices[:, None], np.arange(2)) for triangle in triangles]
    )
    mature_y = [
        triangle.get_mature_values(
            triangle.get_report_pairs(current_indices, earlier_indices, is_recent, 0), own_rates
        )
        for triangle, own_rates in zip(triangles, series_rates, strict=True)
    ]
    latest_y = np.where(reports >= 0, reports, np.nan) * (1 + series_rates[..., :2])
    is_integer = np.logical_and.accumulate(~(reports % 1 > 0).any(axis=-1), axis=1)
    shortfall_model = estimate_shortfall_model(
        latest_y[..., 0], latest_y[..., 1], np.where(is_recent, mature_y, np.nan), earlier_indices, is_integer
    )
    return RevisionPrior(np.where(is_systematic[:, None], rates, np.nan), variances, shortfall_model)


def _pool_rates(estimates: RateEstimates) -> tuple[Floats, Floats, Floats]:
    """Return by release: the median rate, the variance between series, and the median's standard error.

    `estimates` are by series and release. With too few series, the rate is 0 and the standard error NaN.
    """
    is_usable = ((estimates.counts >= _MIN_POOLED_RELEASE_COUNT) & ~np.isnan(estimates.rates)).T
    series_counts = is_usable.sum(axis=1, keepdims=True)
    is_usable &= series_counts >= _MIN_SERIES_COUNT
    rates, sampling_variances = (np.where(is_usable, values.T, np.nan) for values in estimates[:2])
    medians = compute_finite_median(rates)
    variances = _MEDIAN_SQUARE_TO_VARIANCE * compute_finite_median((rates - medians[:, None]) ** 2)
    return (
        np.nan_to_num(medians),
        np.fmax(variances - compute_finite_median(sampling_variances), _MIN_VARIANCE),
        np.sqrt(np.pi / 2 * variances / series_counts[:, 0]),
    )
