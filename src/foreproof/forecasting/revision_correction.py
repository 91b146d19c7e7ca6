"""Correction of a series' recent values for systematic revisions and for an incomplete first report."""

from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.forecasting.revision_prior import MIN_SYSTEMATIC_T_STATISTIC, RevisionPrior, shrink_to_prior
from foreproof.forecasting.revision_triangle import (
    MATURITY_AGES_PER_SAMPLE,
    ReportPairs,
    RevisionTriangle,
    shrink_insignificant_rates,
)
from foreproof.forecasting.vintages import ReleaseSchedule, RevisionHistory

# These were compared with neighbouring values on weekly influenza admissions.
_MATURITY_AGE, _DAILY_MATURITY_AGE = 8, 28  # later revisions, such as a rebasing, are not corrected
_MIN_T_STATISTIC = 2.0  # to correct an age above 0
# One release that restates several values is one event, though each value is a sample of the rate.
_MIN_REVISING_RELEASE_COUNT = 4


@dataclass(frozen=True)
class VintageView:
    """One series at one vintage."""

    ticks: Ints  # of the series' rows
    y: Floats  # NaN where not yet reported
    last_tick: int  # that the vintage reports, in any series


def get_maturity_age(calendar: Calendar) -> int:
    return _DAILY_MATURITY_AGE if calendar.is_daily_or_finer else _MATURITY_AGE


def correct_recent_values(
    view: VintageView,
    history: RevisionHistory,
    releases: ReleaseSchedule,
    prior: RevisionPrior | None,
    maturity_age: int,
) -> Floats:
    """Return `view.y` with the expected revision added to each value younger than `maturity_age`."""
    release_index = min(int(np.searchsorted(releases.last_ticks, view.last_tick)), len(releases.as_of) - 1)
    sample_length = MATURITY_AGES_PER_SAMPLE * maturity_age
    # Reporting practice often changes during a long gap in releases, so earlier ones are excluded.
    gap_end_indices = 1 + np.flatnonzero(np.diff(releases.last_ticks[: release_index + 1]) > sample_length)
    known = slice(gap_end_indices.max(initial=max(release_index - sample_length, 0)), release_index + 1)
    if known.start == release_index:
        return view.y
    observed_y = view.y[~np.isnan(view.y)]
    is_multiplicative, is_integer = bool((observed_y >= 0).all()), bool((observed_y % 1 == 0).all())
    prior = prior if is_multiplicative else None
    known_releases = ReleaseSchedule(releases.as_of[known], releases.last_ticks[known])
    triangle = RevisionTriangle(history, view.ticks, known_releases, maturity_age, is_multiplicative)
    ages = view.last_tick - view.ticks
    rates = _estimate_rates(triangle, prior, release_index)
    y = triangle.apply_rates(view.y, rates[np.clip(ages, 0, maturity_age)])
    if prior and (ages == 1).any():
        y[ages == 0] = prior.shortfall_model.correct_reports(
            release_index, y[ages == 0], y[ages == 1].mean(), is_integer
        )
    return np.rint(y) if is_integer else y


def _estimate_rates(triangle: RevisionTriangle, prior: RevisionPrior | None, release_index: int) -> Floats:
    """Return the rate of each age up to maturity at the triangle's last release, which is `release_index`."""
    last_ticks, maturity_age = triangle.releases.last_ticks, triangle.maturity_age
    current_indices, earlier_indices = np.array([len(last_ticks) - 1]), np.arange(len(last_ticks) - 1)[None]
    if prior and np.isnan(prior.rates[release_index, 0]):
        prior = None
    # With the panel's support, a series needs only the releases that the prior uses.
    is_used = (last_ticks[-1] - last_ticks[earlier_indices] <= MATURITY_AGES_PER_SAMPLE * maturity_age) | (
        not prior
    )
    rates = np.zeros((1, maturity_age + 1))
    if not prior and round(triangle.count_revising_releases()) < _MIN_REVISING_RELEASE_COUNT:
        return rates[0]
    pairs_by_age = triangle.get_report_pairs(
        current_indices, earlier_indices, is_used, np.arange(maturity_age)[:, None, None]
    )
    for age in range(maturity_age - 1, -1, -1):  # oldest first, as its rate extrapolates the younger values
        estimates = triangle.estimate_rates(ReportPairs(*(field[age] for field in pairs_by_age)), rates)
        if prior:
            rates[:, age] = shrink_to_prior(
                estimates, prior.rates[release_index, age], prior.variances[release_index, age]
            )
        else:
            min_t_statistic = _MIN_T_STATISTIC if age else MIN_SYSTEMATIC_T_STATISTIC
            rates[:, age] = shrink_insignificant_rates(estimates, min_t_statistic)
    return rates[0] if prior or rates[0, 0] else np.zeros(maturity_age + 1)
