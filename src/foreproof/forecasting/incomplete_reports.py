"""First reports that fall far below what the rest of the panel implies, as when some sources report late.

A report's *shortfall* is its distance below a lower bound: the series' previous value, times the panel's
median growth, less one standard deviation. Earlier releases show how much of a shortfall is reported later.
"""

from dataclasses import dataclass, replace

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.quantiles import MAD_TO_STANDARD_DEVIATION
from foreproof.forecasting.revision_triangle import (
    compute_finite_median,
    estimate_ratio,
    shrink_insignificant_rates,
)

_MIN_T_STATISTIC = 3.0


@dataclass(frozen=True)
class ShortfallModel:
    """Each field is by release."""

    growth: Floats  # the median ratio of the latest value to the previous one
    spread: Floats  # the standard deviation of that ratio's logarithm between series
    slopes: Floats  # the revision per unit of shortfall; 0 where it is not significant

    def compute_shortfalls(
        self, release_index: Ints | int, y: Floats, previous_y: Floats, is_integer: Bools | bool
    ) -> tuple[Floats, Floats]:
        """Return the shortfalls of the latest values `y`, and their expected values."""
        expected_y = previous_y * self.growth[release_index]
        expected_y = np.where(expected_y > 0, expected_y, np.nan)
        poisson_variances = 2 * is_integer / expected_y  # of the log ratio of two counts
        lower_bounds = expected_y * np.exp(-np.sqrt(self.spread[release_index] ** 2 + poisson_variances))
        return np.fmax(lower_bounds - y, 0), expected_y

    def correct_reports(self, release_index: int, y: Floats, previous_y: float, is_integer: bool) -> Floats:
        """Add the expected revision of each shortfall in `y`, up to the expected value."""
        shortfalls, expected_y = self.compute_shortfalls(release_index, y, np.array(previous_y), is_integer)
        return np.where(shortfalls > 0, np.fmin(y + self.slopes[release_index] * shortfalls, expected_y), y)


def estimate_shortfall_model(
    y: Floats, previous_y: Floats, mature_y: Floats, earlier_releases: Ints, is_integer: Bools
) -> ShortfallModel:
    """`y` and `previous_y` are each release's latest two values after the rates, by series and release.

    `mature_y`, by series, release and lag, is what the `y` of the `earlier_releases` had become, or NaN.
    """
    with np.errstate(all="ignore"):
        ratios = np.where(previous_y > 0, y / previous_y, np.nan).T
        growth = compute_finite_median(ratios)
        deviations = np.abs(np.log(ratios / growth[:, None]))
    spread = MAD_TO_STANDARD_DEVIATION * compute_finite_median(deviations)
    model = ShortfallModel(growth, spread, slopes=np.zeros(len(growth)))
    shortfalls, expected_y = model.compute_shortfalls(np.arange(len(growth)), y, previous_y, is_integer)
    # Relative to the expected value, so that a series' weight does not depend on its units.
    scales = np.where(shortfalls > 0, expected_y, np.nan)[:, earlier_releases]
    revisions, exposures = (
        (values / scales).transpose(1, 0, 2).reshape(len(growth), -1)
        for values in (mature_y - y[:, earlier_releases], shortfalls[:, earlier_releases])
    )
    estimates = estimate_ratio(np.clip(revisions, -1, 1), exposures, winsorised_fraction=0)
    return replace(model, slopes=np.maximum(shrink_insignificant_rates(estimates, _MIN_T_STATISTIC), 0))
