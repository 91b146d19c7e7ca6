"""Reconcile the means of one cross-section."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.totals.cross_section import CrossSection
from foreproof.totals.factor_correlation import FactorCorrelation
from foreproof.totals.hierarchy import Hierarchy
from foreproof.totals.projection import reconcile_within_bounds

BOTTOM_UP = "bottom_up"
_MAX_MEANS_PER_SYSTEM = 2000  # series times steps; a larger hierarchy is solved one step at a time


@dataclass(frozen=True)
class Reconciler:
    section: CrossSection
    hierarchy: Hierarchy  # of the section's series
    correlation: FactorCorrelation  # of the errors, for MinT
    method_weights: Mapping[str, float]
    membership_changes: Floats  # by sum: the net amount that recent launches and delistings add to it

    @cached_property
    def method_means(self) -> dict[str, Floats]:
        """By method, the bottom series' means by step and series."""
        return {name: self._reconcile_means(name) for name in self.method_weights}

    @cached_property
    def mean(self) -> Floats:
        """By step and series."""
        bottom_means = sum(weight * self.method_means[name] for name, weight in self.method_weights.items())
        bounds = self.section.bounds[self.hierarchy.bottom_indices]
        return self.hierarchy.sum_bottom_values(np.clip(bottom_means, *bounds.T).T).T

    def compute_losses(self, y: Floats) -> dict[str, float]:
        """Return each method's absolute error, summed over all series and the steps at which `y` is known."""
        return {
            name: float(np.nansum(np.abs(self.hierarchy.sum_bottom_values(means.T).T - y)))
            for name, means in self.method_means.items()
        }

    def get_base_weights(self, spreads: Floats) -> Floats:
        """By sum: its own forecast's weight, which is low if its members changed by more than its spread."""
        variances = spreads[..., self.hierarchy.sum_indices] ** 2
        changes = (2 * self.membership_changes) ** 2
        return np.divide(variances, variances + changes, out=np.ones(variances.shape), where=changes > 0)

    def _reconcile_means(self, method: str) -> Floats:
        bottom_means = self.section.mean[:, self.hierarchy.bottom_indices]
        if method != BOTTOM_UP:
            # A tick that a clock change skips has no forecast.
            steps = np.flatnonzero(~np.isnan(self.section.mean).any(axis=1))
            chunk_length = max(_MAX_MEANS_PER_SYSTEM // self.section.mean.shape[1], 1)
            for start in range(0, len(steps), chunk_length):
                chunk_steps = steps[start : start + chunk_length]
                bottom_means[chunk_steps] = self._reconcile_steps(method, chunk_steps)
        return bottom_means

    def _reconcile_steps(self, method: str, steps: Ints) -> Floats:
        hierarchy, mean, spreads = self.hierarchy, self.section.mean[steps], self.section.spreads[steps]
        member_sums = hierarchy.sum_members_by_step(mean[:, hierarchy.bottom_indices])
        mean[:, hierarchy.sum_indices] = member_sums + self.get_base_weights(spreads) * (
            mean[:, hierarchy.sum_indices] - member_sums
        )
        return reconcile_within_bounds(
            hierarchy, mean, self.section.bounds, *self._build_covariance(method, spreads)
        )

    def _build_covariance(self, method: str, spreads: Floats) -> tuple[Floats, Floats | None]:
        """Return the diagonal and the factors of the error covariance that `method` assumes, by step."""
        if method == "mint":
            correlation = self.correlation
            return spreads**2 * correlation.specific_variances, spreads[..., None] * correlation.loadings
        if method == "ols":
            variances = np.ones(spreads.shape)
            variances[:, self.hierarchy.bottom_indices] = spreads[:, self.hierarchy.bottom_indices] > 0
            return variances, None
        if method == "scaled_ols":
            matrix, variances = self.hierarchy.summing_matrix, spreads.copy()
            spread_sums = self.hierarchy.sum_members_by_step(spreads[:, self.hierarchy.bottom_indices])
            variances[:, self.hierarchy.sum_indices] = spread_sums / np.diff(matrix.indptr)
            return variances, None
        return spreads ** {"wls_sd": 1, "wls": 2}[method], None
