"""Conversion of one series to a Chronos network's input, and of the network's quantiles to a forecast."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.errors import FitError
from foreproof.core.quantiles import QUANTILE_LEVELS, get_normal_scores
from foreproof.core.series import ImputedSeries

MIN_OBSERVATION_COUNT = 3


@dataclass(frozen=True)
class ChronosContext:
    """The latest rows of a series, normalised so that float32 represents them without overflow."""

    target: Floats  # NaN where the value was imputed
    covariates: list[Floats]  # each covers the context and the horizon, with NaN where it is unknown
    offset: float
    scale: float
    is_nonnegative: bool

    def build_input(self) -> dict[str, Any]:
        """Return one element of the `inputs` of a Chronos pipeline's `predict`."""
        length = len(self.target)
        named_covariates = {f"x{index}": values for index, values in enumerate(self.covariates)}
        return {
            "target": self.target,
            "past_covariates": {name: values[:length] for name, values in named_covariates.items()},
            "future_covariates": {name: values[length:] for name, values in named_covariates.items()},
        }

    def restore_forecast(self, quantiles: Floats, levels: tuple[float, ...]) -> tuple[Floats, Floats]:
        """Return the mean and the quantiles at QUANTILE_LEVELS, from the network's `quantiles` at `levels`.

        Interpolation and extrapolation are linear in the normal score. The mean is the integral of the
        quantile function, by the trapezoidal rule.
        """
        from scipy.interpolate import make_interp_spline

        quantile_function = make_interp_spline(get_normal_scores(levels), np.sort(quantiles, axis=0), k=1)
        grid_quantiles = self.offset + self.scale * quantile_function(get_normal_scores())
        if self.is_nonnegative:
            grid_quantiles = np.maximum(grid_quantiles, 0)
        probability_range = QUANTILE_LEVELS[-1] - QUANTILE_LEVELS[0]
        return np.trapezoid(grid_quantiles, QUANTILE_LEVELS, axis=0) / probability_range, grid_quantiles


def build_context(series: ImputedSeries, horizon: int, max_length: int) -> ChronosContext:
    """Return the latest `max_length` rows of `series`. Raise FitError if too few of them are observed."""
    start = max(len(series.y) - max_length, 0)
    # The network accepts gaps. An imputed zero is kept, since `impute.method=zero` defines a gap as zero.
    y = series.y[start:]
    target = np.where(series.observed[start:] | (y == 0), y, np.nan)
    if (observation_count := int(series.observed[start:].sum())) < MIN_OBSERVATION_COUNT:
        raise FitError(
            f"too short for Chronos, which needs {MIN_OBSERVATION_COUNT} values and has {observation_count}"
        )
    length = len(target)
    regressors = series.truncate(max_length).resize_regressors(horizon)
    covariates = []
    for values in regressors.T:
        # A regressor with no known future value is omitted, so that it cannot make the forecast worse.
        if np.isfinite(values[:length]).any() and np.isfinite(values[length:]).any():
            offset, scale = _get_normalisation(values[:length])
            if scale:  # the effect of a covariate that is constant in the context cannot be inferred
                covariates.append((values - offset) / scale)
    offset, scale = _get_normalisation(target)
    is_nonnegative = bool(np.nanmin(target) >= 0)
    return ChronosContext((target - offset) / (scale or 1), covariates, offset, scale, is_nonnegative)


def _get_normalisation(values: Floats) -> tuple[float, float]:
    """Return an offset and the range of `values`.

    The offset is zero if the range includes zero, since Chronos-3 treats a minimum of zero as a lower bound.
    """
    minimum, maximum = float(np.nanmin(values)), float(np.nanmax(values))
    return (0.0 if minimum <= 0 <= maximum else minimum / 2 + maximum / 2), maximum - minimum
