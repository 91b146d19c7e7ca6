"""One series' reports by release and age, and the chain-ladder estimate of their revision rates.

A value's *age* is the number of ticks from its own to the latest tick of a release. For each age, earlier
releases show how much values of that age were revised until they were mature.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.forecasting.vintages import ReleaseSchedule, RevisionHistory
from foreproof.kernels.winsorised_ratio import estimate_row_ratios

MATURITY_AGES_PER_SAMPLE = 3  # only recent releases are used, since reporting practice changes
MIN_RELEASE_COUNT = 4  # for a series' own estimate
_RESTATEMENT_ROW_COUNT = 8
_WINSORISED_FRACTION = 0.1  # of the relative revisions, in each tail


class RateEstimates(NamedTuple):
    """Revisions per unit of the reported value, or per value if they are additive. NaN where undefined."""

    rates: Floats
    variances: Floats
    counts: Ints


class ReportPairs(NamedTuple):
    """Earlier releases' values of one age, and their later reports. By current release and lag."""

    early_y: Floats  # NaN where the earlier release is not used
    later_y: Floats  # at maturity, or at the current release if that is earlier; without restatements
    later_ages: Ints  # at most the maturity age


@dataclass(frozen=True)
class RevisionTriangle:
    history: RevisionHistory
    ticks: Ints  # of the series' rows
    releases: ReleaseSchedule
    maturity_age: int
    is_multiplicative: bool = True

    def get_reports(self, release_indices: Ints, age: Ints | int) -> Floats:
        return self.history.get_values_at_age(self.ticks, self.releases, release_indices, age)[0]

    def apply_rates(self, y: Floats, rates: Floats) -> Floats:
        return y * (1 + rates) if self.is_multiplicative else y + rates

    def get_report_pairs(
        self, current_indices: Ints, earlier_indices: Ints, is_used: Bools, age: Ints | int
    ) -> ReportPairs:
        """`earlier_indices` and `is_used` are by current release and lag. `age` is broadcast with them."""
        last_ticks = self.releases.last_ticks
        value_ticks = last_ticks[earlier_indices] - age
        # The first release at maturity or later, since a gap between releases can be long.
        later_indices = np.minimum(
            np.searchsorted(last_ticks, value_ticks + self.maturity_age), current_indices[:, None]
        )
        later_ages = last_ticks[later_indices] - value_ticks
        return ReportPairs(
            np.where(is_used, self.get_reports(earlier_indices, age), np.nan),
            self._remove_restatements(
                self.get_reports(later_indices, later_ages), earlier_indices, later_indices
            ),
            np.minimum(later_ages, self.maturity_age),
        )

    def get_mature_values(self, pairs: ReportPairs, rates: Floats) -> Floats:
        """`rates`, by current release and age, extrapolate a later report that is not yet mature."""
        return self.apply_rates(pairs.later_y, rates[np.arange(len(rates))[:, None], pairs.later_ages])

    def estimate_rates(self, pairs: ReportPairs, rates: Floats) -> RateEstimates:
        """Return the rate of the pairs' age at each current release, given the `rates` of older values."""
        early_y = pairs.early_y
        revisions = self.get_mature_values(pairs, rates) - early_y
        return estimate_ratio(revisions, early_y if self.is_multiplicative else np.ones_like(early_y))

    def count_revising_releases(self) -> float:
        """Return Kish's effective number of releases behind the revisions of immature values."""
        old_y, new_y = self._get_successive_reports(np.arange(self.maturity_age))
        indices = np.arange(len(old_y))[:, None]
        new_y = self._remove_restatements(new_y, indices, indices + 1)
        sizes = np.abs(np.nansum(new_y - old_y, axis=1))
        if self.is_multiplicative:
            totals = np.nansum(np.abs(old_y) + np.abs(new_y), axis=1)
            sizes /= np.where(totals > 0, totals, 1)
        return float(sizes.sum() ** 2 / (sizes @ sizes)) if sizes.any() else 0.0

    def _remove_restatements(self, y: Floats, earlier_indices: Ints, later_indices: Ints) -> Floats:
        """Return the `later_indices` releases' values `y` on the basis of the `earlier_indices` releases."""
        restatements = (
            self._cumulative_restatements[later_indices] - self._cumulative_restatements[earlier_indices]
        )
        return y * np.exp(-restatements) if self.is_multiplicative else y - restatements

    def _get_successive_reports(self, ages: Ints) -> tuple[Floats, Floats]:
        """Return each release's values of `ages`, and the same rows in the next release."""
        indices = np.arange(len(self.releases.as_of) - 1)[:, None]
        next_ages = ages + np.diff(self.releases.last_ticks)[:, None]
        return self.get_reports(indices, ages), self.get_reports(indices + 1, next_ages)

    @cached_property
    def _cumulative_restatements(self) -> Floats:
        """By release, the summed median change in mature values, in logarithms if multiplicative.

        A rebasing changes old and recent values alike, so it is no evidence of incomplete reports.
        """
        old_y, new_y = self._get_successive_reports(self.maturity_age + np.arange(_RESTATEMENT_ROW_COUNT))
        with np.errstate(all="ignore"):
            changes = np.log(new_y / old_y) if self.is_multiplicative else new_y - old_y
        return np.append(0, np.nan_to_num(compute_finite_median(changes)).cumsum())


def estimate_ratio(
    numerators: Floats, denominators: Floats, winsorised_fraction: float = _WINSORISED_FRACTION
) -> RateEstimates:
    """Return the winsorised ratio of sums of each row."""
    numerators, denominators = np.ascontiguousarray(numerators), np.ascontiguousarray(denominators)
    return RateEstimates(*estimate_row_ratios(numerators, denominators, float(winsorised_fraction)))


def shrink_insignificant_rates(estimates: RateEstimates, min_t_statistic: float) -> Floats:
    """Return each rate times 1 - 1/t², or 0 if its t statistic is at most `min_t_statistic`."""
    squares = np.where(estimates.counts >= MIN_RELEASE_COUNT, estimates.rates**2, np.nan)
    is_significant = squares > min_t_statistic**2 * estimates.variances
    return np.where(
        is_significant, estimates.rates * (1 - estimates.variances / np.where(is_significant, squares, 1)), 0
    )


def compute_finite_median(values: Floats) -> Floats:
    """Return the median of the finite values along the last axis, or NaN if there are none."""
    is_finite = np.isfinite(values)
    ordered, counts = np.sort(np.where(is_finite, values, np.nan)), is_finite.sum(axis=-1, keepdims=True)
    return np.take_along_axis(ordered, np.concatenate([counts - 1, counts], axis=-1) // 2, -1).mean(axis=-1)
