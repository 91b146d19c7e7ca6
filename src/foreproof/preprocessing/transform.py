"""Invertible transforms of scale and trend, fitted to training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np
from pydantic import FiniteFloat, PositiveInt

from foreproof.core.arrays import Floats, Ints, get_minimum, get_range
from foreproof.core.calendar import Calendar
from foreproof.core.errors import FitError
from foreproof.core.settings import Settings
from foreproof.diagnostics.spread_level import has_proportional_noise
from foreproof.preprocessing.regression import solve_least_squares

_CANDIDATE_POWERS = np.arange(20, -1, -1) / 20
_AUTO_POWERS = np.array([1.0, 0.5, 0.0])
_DATA_DRIVEN_SCALES = "auto", "effects"
_MAX_UNEXPLAINED_SHARE = 0.9  # of the dispersion; above this, the regressors do not decide the scale
# Gauss-Hermite quadrature, for the mean of a normal variable after the inverse transform.
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)

# A series whose level rises and falls by this ratio, with its noise, takes the log. Chosen on flu data.
_MIN_LOG_LEVEL_RATIO, _SPREAD_BLOCK_LENGTH = 8.0, 4
_MIN_AUTO_CONTEXT, _AUTO_CONTEXT_CYCLES = 1008, 6  # rows, and cycles of the longest season


class TransformSettings(Settings):
    scale: Literal["none", "log", "log1p", "boxcox", "auto", "effects"] = "auto"
    power: FiniteFloat | None = None  # of Box-Cox; null estimates it within [0, 1]
    trend: Literal["none", "linear"] = "none"
    future: Literal["extend", "hold"] = "extend"  # the trend after the last training row
    mean_reversion: bool = True  # test for it, and set `History.is_mean_reverting`
    context: PositiveInt | Literal["auto"] | None = None  # train on the latest so many rows; null is all

    def resolve_context(self, calendar: Calendar, has_holidays: bool = False) -> TransformSettings:
        """Replace `context="auto"`, which limits only sub-daily data, by a row count or None.

        There is no limit with `has_holidays`, since their effects need the earlier years.
        """
        if self.context != "auto":
            return self
        # The calendar's yearly season is left to the batch models, unless the user named it.
        seasons = [
            season for season in calendar.seasons if calendar.seasons_given or season <= 7 * calendar.season
        ]
        context = max(_MIN_AUTO_CONTEXT, round(_AUTO_CONTEXT_CYCLES * max(seasons, default=0)))
        return self.model_copy(
            update={"context": context if calendar.is_subdaily and not has_holidays else None}
        )


@dataclass(frozen=True)
class Transform:
    """Box-Cox of (y + shift) / unit, unless `power` is None, minus a linear trend.

    The trend is `intercept` at tick `origin`, and is constant after tick `hold`.
    """

    power: float | None = None
    shift: float = 0.0
    unit: float = 1.0
    intercept: float = 0.0
    slope: float = 0.0
    origin: int = 0
    hold: int | None = None

    @property
    def has_trend(self) -> bool:
        return self.intercept != 0 or self.slope != 0

    @property
    def changes_zero(self) -> bool:
        return self.power is not None or self.has_trend

    def rescale(self, y: Floats) -> Floats:
        if self.power is None:
            return y
        logs = np.log((y + self.shift if self.shift else y) / self.unit)
        return np.expm1(self.power * logs) / self.power if self.power else logs

    def unscale(self, z: Floats) -> Floats:
        return z if self.power is None else invert_boxcox(z, self.power) * self.unit - self.shift

    def compute_trend(self, ticks: Ints) -> Floats:
        clipped_ticks = ticks if self.hold is None else np.minimum(ticks, self.hold)
        return self.intercept + self.slope * (clipped_ticks - self.origin)

    def apply(self, y: Floats, ticks: Ints) -> Floats:
        return self.rescale(y) - self.compute_trend(ticks) if self.has_trend else self.rescale(y)


IDENTITY_TRANSFORM = Transform()


def invert_boxcox(z: Floats, power: float) -> Floats:
    """Box-Cox has a bounded range. Outside it, the inverse returns its limit."""
    return np.maximum(1 + power * z, 0) ** (1 / power) if power else np.exp(z)


def compute_inverse_mean(location: Floats, deviation: Floats, power: float) -> Floats:
    """Return the mean of `invert_boxcox` of a normal variable."""
    values = invert_boxcox(location + np.multiply.outer(_NODES, deviation), power)
    # A matrix product would round differently in batches of different sizes.
    return reduce(np.add, map(np.multiply, _WEIGHTS, values, strict=True)) / _WEIGHTS.sum()


def fit_transform(
    y: Floats, start: int, period: int, settings: TransformSettings, regressors: Sequence[Floats] = ()
) -> Transform:
    transform = _fit_scale(y, period, settings, regressors)
    if settings.trend == "none":
        return transform
    z, positions = transform.rescale(y), np.arange(len(y)) - (len(y) - 1) / 2
    slope = float(positions @ (z - z.mean()) / (positions @ positions)) if len(y) > 1 else 0.0
    hold_tick = start + len(y) - 1 if settings.future == "hold" else None
    return replace(
        transform, intercept=z.mean() + slope * positions[0], slope=slope, origin=start, hold=hold_tick
    )


def _fit_scale(
    y: Floats, period: int, settings: TransformSettings, regressors: Sequence[Floats]
) -> Transform:
    if settings.scale == "none":
        return IDENTITY_TRANSFORM
    if settings.scale in _DATA_DRIVEN_SCALES:
        if has_proportional_noise(y, _SPREAD_BLOCK_LENGTH, _MIN_LOG_LEVEL_RATIO):
            shift = float(y[y > 0].min()) * (y.min() == 0)
            return Transform(0.0, shift, _compute_geometric_mean(y + shift))
        minimum, maximum = get_range(y)
        if minimum <= 0 or len(y) < 8 or minimum == maximum:
            return IDENTITY_TRANSFORM
        if _has_multiplicative_effects(y, period, regressors):
            power = 0.0
        else:
            power = _select_boxcox_lambda(y, period, regressors) if settings.scale == "auto" else 1.0
        return IDENTITY_TRANSFORM if power == 1 else Transform(power, unit=_compute_geometric_mean(y))
    check_scale(y, settings)
    if settings.scale != "boxcox":
        return Transform(0.0, float(settings.scale == "log1p"))
    if settings.power is not None:
        return Transform(settings.power, unit=_compute_geometric_mean(y))
    dispersions = _compute_dispersions(y, period, _CANDIDATE_POWERS, regressors)
    return Transform(float(_CANDIDATE_POWERS[dispersions.argmin()]), unit=_compute_geometric_mean(y))


def check_scale(y: Floats, settings: TransformSettings) -> None:
    """Raise FitError if `y` has values outside the domain of an explicit `settings.scale`."""
    if settings.scale == "none" or settings.scale in _DATA_DRIVEN_SCALES:
        return
    minimum, shift = get_minimum(y), settings.scale == "log1p"
    if minimum + shift <= 0:
        domain = "values above -1" if shift else "positive values, none of them zero"
        raise FitError(
            f"transform.scale={settings.scale} needs {domain}, but the minimum is {minimum:g}; "
            "use transform.scale=auto" + ("" if minimum < 0 else " or log1p")
        )


def _compute_geometric_mean(y: Floats) -> float:
    return math.exp(np.add.reduce(np.log(y)) / len(y))


def _has_multiplicative_effects(y: Floats, period: int, regressors: Sequence[Floats]) -> bool:
    """Return whether `regressors` explain much of `y`, and fit best on the log scale."""
    if not regressors:
        return False
    linear_dispersion, root_dispersion, log_dispersion = _compute_dispersions(
        y, period, _AUTO_POWERS, regressors
    )
    is_explained = (
        log_dispersion < _MAX_UNEXPLAINED_SHARE * _compute_dispersions(y, period, _AUTO_POWERS[2:], ())[0]
    )
    return bool(
        is_explained and log_dispersion < min(root_dispersion, linear_dispersion * np.exp(-2 / len(y)))
    )


def _select_boxcox_lambda(y: Floats, period: int, regressors: Sequence[Floats]) -> float:
    """Return 1, 0.5 or 0, with a bias towards the power that extrapolates most conservatively.

    On the log scale, a decreasing trend converges but an increasing one grows exponentially. The log is
    therefore selected at a near tie if `y` is decreasing, and otherwise only by a large margin.
    """
    linear_dispersion, root_dispersion, log_dispersion = _compute_dispersions(
        y, period, _AUTO_POWERS, regressors
    ).tolist()
    # The factor corresponds to two units of log-likelihood.
    if linear_dispersion <= min(root_dispersion, log_dispersion) * math.exp(-2 / len(y)):
        return 1.0
    span = period * max(len(y) // (6 * period), 1)
    is_decreasing = len(y) >= 2 * span and sum(y[-span:].tolist()) < sum(y[-2 * span : -span].tolist())
    return 0.0 if log_dispersion < (1.1 if is_decreasing else 0.4) * root_dispersion else 0.5


def _compute_dispersions(y: Floats, period: int, powers: Floats, regressors: Sequence[Floats]) -> Floats:
    """Return, for each power, the mean absolute residual of the differences regressed on `regressors`.

    The minimum maximises the Box-Cox (1964) likelihood with Laplace errors, which are robust to outliers.
    """
    from foreproof.kernels import boxcox

    lag = period if len(y) > 2 * period else 1
    if len(y) < lag + 3:
        return np.zeros(len(powers))
    residuals = boxcox.compute_boxcox_differences(np.log(y), lag, powers)
    if len(regressors):
        design = boxcox.compute_centred_differences(np.array(regressors), lag)
        residuals = residuals - solve_least_squares(design.T, residuals.T).T @ design
    return boxcox.compute_mean_magnitudes(residuals)
