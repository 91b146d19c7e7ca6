"""Scores of many windows and models at once.

A metric gives each window a total and a weight. A score is the sum of totals over the sum of weights: the
mean over windows for most, and a pooled ratio for WAPE. An undefined window has no weight.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreproof.core.arrays import Floats, Ints


@dataclass(frozen=True)
class ForecastErrors:
    """Test rows on the last axis, grouped by window. Leading axes, such as the model, are broadcast."""

    y: Floats
    point: Floats
    bounds: dict[float, tuple[Floats, Floats]]  # by level
    starts: Ints  # each window's first row
    scale: Floats  # each window's seasonal naive error in training

    @classmethod
    def from_quantiles(
        cls, y: Floats, quantiles: Floats, levels: tuple[float, ...], starts: Ints, scale: Floats
    ) -> ForecastErrors:
        """The second-last axis of `quantiles` has the median, then each level's lower and upper bound."""
        bounds = {
            level: (quantiles[..., 2 * index + 1, :], quantiles[..., 2 * index + 2, :])
            for index, level in enumerate(levels)
        }
        return cls(y, quantiles[..., 0, :], bounds, starts, scale)

    @cached_property
    def error(self) -> Floats:
        return self.point - self.y

    @cached_property
    def row_counts(self) -> Ints:
        return np.diff(self.starts, append=len(self.y))

    def sum_by_window(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts, axis=-1)

    def average_by_window(self, values: Floats) -> Floats:
        return self.sum_by_window(values) / self.row_counts

    def centre_by_window(self, values: Floats) -> Floats:
        # Subtracting the first value makes a constant exactly zero, with no rounding error.
        values = values - np.repeat(values[..., self.starts], self.row_counts, axis=-1)
        return values - np.repeat(self.average_by_window(values), self.row_counts, axis=-1)


def _compute_mape(errors: ForecastErrors) -> Floats:
    """Rows whose actual value is zero are excluded."""
    return errors.sum_by_window(
        np.abs(errors.error) / np.where(errors.y == 0, np.inf, np.abs(errors.y))
    ) / errors.sum_by_window(1.0 * (errors.y != 0))


def _compute_smape(errors: ForecastErrors) -> Floats:
    magnitude = np.abs(errors.y) + np.abs(errors.point)
    return errors.average_by_window(2 * np.abs(errors.error) / np.where(magnitude == 0, 1, magnitude))


def _compute_correlation(errors: ForecastErrors) -> Floats:
    y, point = errors.centre_by_window(errors.y), errors.centre_by_window(errors.point)
    return (
        errors.sum_by_window(y * point)
        / np.sqrt(errors.sum_by_window(y**2))
        / np.sqrt(errors.sum_by_window(point**2))
    )


def _compute_error_autocorrelation(errors: ForecastErrors) -> Floats:
    error = errors.centre_by_window(errors.error)
    previous_error = np.roll(error, 1, axis=-1)
    previous_error[..., errors.starts] = 0
    return errors.sum_by_window(error * previous_error) / errors.sum_by_window(error**2)


def _compute_pinball_loss(errors: ForecastErrors) -> Floats:
    """The mean over the median and every bound."""
    quantiles = [(0.5, errors.point)]
    for level, (lower, upper) in errors.bounds.items():
        quantiles += [(0.5 - level / 200, lower), (0.5 + level / 200, upper)]
    return np.mean(
        [
            errors.average_by_window((errors.y - quantile) * (probability - (errors.y < quantile)))
            for probability, quantile in quantiles
        ],
        axis=0,
    )


def _compute_coverage(errors: ForecastErrors, level: float) -> Floats:
    lower, upper = errors.bounds[level]
    tolerance = 1e-9 * np.abs(errors.y)  # for rounding error at a bound
    return errors.average_by_window(
        np.where(np.isnan(lower), np.nan, (lower - tolerance <= errors.y) & (errors.y <= upper + tolerance))
    )


def _compute_interval_score(errors: ForecastErrors, level: float) -> Floats:
    """Gneiting and Raftery (2007): the width, plus a penalty for each value outside."""
    lower, upper = errors.bounds[level]
    distance_outside = np.maximum(lower - errors.y, 0) + np.maximum(errors.y - upper, 0)
    return errors.average_by_window(upper - lower + 200 / (100 - level) * distance_outside)


_POINT_METRICS: dict[str, Callable[[ForecastErrors], Floats]] = {
    "mse": lambda errors: errors.average_by_window(errors.error**2),
    "rmse": lambda errors: np.sqrt(errors.average_by_window(errors.error**2)),
    "mae": lambda errors: errors.average_by_window(np.abs(errors.error)),
    "ssr": lambda errors: errors.sum_by_window(errors.error**2),
    "mape": _compute_mape,
    "smape": _compute_smape,
    "mase": lambda errors: errors.average_by_window(np.abs(errors.error)) / errors.scale,
    "wape": lambda errors: errors.sum_by_window(np.abs(errors.error)),
    "corr": _compute_correlation,
    "acf1": _compute_error_autocorrelation,
    "bias": lambda errors: errors.average_by_window(errors.error),
    "pinball": _compute_pinball_loss,
    # The weighted interval score (Bracher, Ray, Gneiting and Reich 2021) equals twice the mean quantile loss.
    "wis": lambda errors: 2 * _compute_pinball_loss(errors),
}
_INTERVAL_METRICS: dict[str, Callable[[ForecastErrors, float], Floats]] = {
    "coverage": _compute_coverage,
    "interval_score": _compute_interval_score,
    "msis": lambda errors, level: _compute_interval_score(errors, level) / errors.scale,
}
_NON_LOSS_METRICS = ("corr", "acf1", "bias", "coverage")
_NAME_PATTERN = re.compile(r"(?P<base>[a-z_]+?1?)(_(?P<level>\d+(\.\d+)?))?(?P<suffix>_transformed)?")
TRANSFORMED_SUFFIX = "_transformed"


def _parse_metric_name(name: str) -> tuple[str, float | None, str]:
    match = _NAME_PATTERN.fullmatch(name)
    if not match or match["base"] not in (
        _INTERVAL_METRICS if match["level"] else _POINT_METRICS | _INTERVAL_METRICS
    ):
        raise ValueError(
            f"{name!r} is not a metric. Choose from {', '.join(_POINT_METRICS | _INTERVAL_METRICS)}."
        )
    return match["base"], float(match["level"]) if match["level"] else None, match["suffix"] or ""


def check_loss_metric(name: str) -> str:
    """Return `name`, or raise ValueError if that metric cannot rank models."""
    base_name, level, _ = _parse_metric_name(name)
    if base_name in _NON_LOSS_METRICS or (base_name in _INTERVAL_METRICS and level is None):
        raise ValueError(f"{name!r} cannot rank models. Use a loss, such as mase, rmse or msis_95.")
    return name


def expand_metric_names(names: tuple[str, ...], levels: tuple[float, ...]) -> list[str]:
    """Expand each interval metric that has no level, such as `coverage`, to one for each of `levels`."""
    expanded_names = []
    for name in names:
        base_name, level, suffix = _parse_metric_name(name)
        if level is not None and level not in levels:
            raise ValueError(f"the metric {name} needs {level:g} among forecast.levels")
        is_per_level = base_name in _INTERVAL_METRICS and level is None
        expanded_names += (
            [f"{base_name}_{interval_level:g}{suffix}" for interval_level in levels]
            if is_per_level
            else [name]
        )
    return list(dict.fromkeys(expanded_names))


def compute_metric(name: str, errors: ForecastErrors) -> tuple[Floats, Floats]:
    """Return each window's total and weight. For a `_transformed` metric, pass transformed `errors`."""
    base_name, level, _ = _parse_metric_name(name)
    with np.errstate(all="ignore"):
        total = (
            _POINT_METRICS[base_name](errors)
            if level is None
            else _INTERVAL_METRICS[base_name](errors, level)
        )
    is_defined = np.isfinite(total)
    weight = errors.sum_by_window(np.abs(errors.y)) if base_name == "wape" else 1.0
    return np.where(is_defined, total, 0.0), is_defined * weight
