"""Test whether issued forecasts have larger errors than their backtest and their intervals predicted.

The errors of one forecast are correlated across its steps and series, so a forecast is one observation: its
mean square root of the scaled absolute error, which is nearly normal even for a single row. One-sided t-tests
compare it with two references, and their p-values have a Bonferroni correction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
import pandas as pd
from scipy.special import stdtr

from foreproof.monitoring.scored_forecast import ScoredForecast, select_test_level

# Heavy-tailed errors raise the false positive rate above the nominal level. These three constants were chosen
# on the simulations in tests/monitoring/test_drift.py, to keep that rate near 5% or below.
ALPHA = 0.03
_MIN_WINDOW_COUNT = 3
_INTERVAL_WINDOW_COUNT = 10  # the intervals' scale is treated as an estimate from this many windows
# The null hypothesis allows this ratio of errors. Without it, a large panel would detect any small change.
_TOLERATED_ERROR_RATIO = 1.1
# The mean and variance of the square root of |Z|, for a standard normal Z.
_NORMAL_LOSS_MEAN, _NORMAL_LOSS_VARIANCE = 0.8222, 0.1219


@dataclass(frozen=True)
class _Observation:
    excess_loss: float  # the mean loss of a forecast's rows, minus the reference's
    variance: float  # of that mean loss, under the null hypothesis
    window_count: int  # that the reference was estimated from
    has_uncovered_value: bool


def compute_drift_p_value(forecasts: Sequence[ScoredForecast]) -> float | None:
    """Return None if neither reference covers any row. `forecasts` are in order of issue.

    Only the first forecast's backtest is used, because later backtests contain the errors under test.
    """
    all_rows = pd.concat([forecast.rows for forecast in forecasts], keys=range(len(forecasts)))
    latest_rows = all_rows.sort_values("cutoff", kind="stable").drop_duplicates(["id", "time"], keep="last")
    p_values = []
    for reference in _BacktestReference(forecasts[0]), _IntervalReference(forecasts[0]):
        # Test each forecast separately, to detect a structural break.
        if observations := list(
            filter(None, (reference.compare_rows(forecast.rows) for forecast in forecasts))
        ):
            p_values.append(
                min(_compute_mean_loss_p_value([observation]) for observation in observations)
                * len(observations)
            )
        # Test the mean, to detect a gradual increase. Only the latest forecast of each time is used, so that
        # the observations cover disjoint periods and are independent.
        groups = (rows for _, rows in latest_rows.groupby(level=0))
        if len(observations := list(filter(None, map(reference.compare_rows, groups)))) > 1:
            p_values.append(_compute_mean_loss_p_value(observations))
    return min(min(p_values) * len(p_values), 1.0) if p_values else None


class _BacktestReference:
    """The losses of the backtest's windows on the same series and steps. It measures their correlation."""

    def __init__(self, forecast: ScoredForecast) -> None:
        backtest = forecast.backtest[forecast.backtest["scale"] > 0].sort_values(["id", "cutoff"])
        self._scales = backtest.groupby("id")["scale"].last()
        # Windows are aligned by their rank from the end, because series may end on different dates.
        self._losses = backtest.assign(
            loss=np.sqrt(backtest["absolute_error"] / backtest["scale"]),
            window=backtest.groupby("id")["cutoff"].rank(method="dense", ascending=False),
        ).pivot_table("loss", ["id", "step"], "window")
        windows = backtest.drop_duplicates(["id", "cutoff"])
        ticks = pd.Series(
            forecast.calendar.compute_ticks(windows["cutoff"].to_numpy(np.int64)), windows["id"]
        )
        self._cutoff_spacing = ticks.groupby(level=0).diff().median()

    def compare_rows(self, rows: pd.DataFrame) -> _Observation | None:
        """Return None if fewer than _MIN_WINDOW_COUNT disjoint windows cover any of `rows`."""
        if self._losses.shape[1] < _MIN_WINDOW_COUNT:
            return None
        losses = self._losses.reindex(pd.MultiIndex.from_frame(rows[["id", "step"]])).to_numpy(copy=True)
        max_step = rows["step"].to_numpy()[np.isfinite(losses).any(axis=1)].max(initial=1)
        stride = ceil(max_step / max(self._cutoff_spacing, 1))
        losses[:, np.arange(losses.shape[1]) % stride > 0] = np.nan  # overlapping windows share errors
        is_covered = np.isfinite(losses).sum(axis=1) >= _MIN_WINDOW_COUNT
        if not is_covered.any():
            return None
        rows, losses = rows[is_covered], losses[is_covered]
        mean_losses = np.nanmean(losses, axis=1)
        window_losses = pd.DataFrame(losses - mean_losses[:, None]).mean().dropna()
        scales = rows["id"].map(self._scales) * _TOLERATED_ERROR_RATIO
        excess_loss = float(np.mean(np.sqrt(rows["absolute_error"] / scales) - mean_losses))
        return _Observation(excess_loss, window_losses.var(), len(window_losses), _has_uncovered_value(rows))


class _IntervalReference:
    """The forecast's own intervals, with all rows assumed fully correlated. It needs no backtest window."""

    def __init__(self, forecast: ScoredForecast) -> None:
        # Intervals that were already too narrow in the backtest are no evidence of a change.
        self._inflation_factor = np.fmax(
            np.sqrt(forecast.backtest["normal_score"]).mean() / _NORMAL_LOSS_MEAN, 1
        )

    def compare_rows(self, rows: pd.DataFrame) -> _Observation | None:
        """Return None if no interval of `rows` has a nonzero width."""
        if np.isnan(loss := np.sqrt(rows["normal_score"] / _TOLERATED_ERROR_RATIO).mean()):
            return None
        excess_loss = float(loss / self._inflation_factor - _NORMAL_LOSS_MEAN)
        return _Observation(
            excess_loss, _NORMAL_LOSS_VARIANCE, _INTERVAL_WINDOW_COUNT, _has_uncovered_value(rows)
        )


def _has_uncovered_value(rows: pd.DataFrame) -> bool:
    return bool((rows[f"coverage_{select_test_level(rows)}"] == 0).any())


def _compute_mean_loss_p_value(observations: list[_Observation]) -> float:
    """Return the p-value of the mean excess loss of independent observations."""
    excess_loss = float(np.mean([observation.excess_loss for observation in observations]))
    # The windows of an intermittent series can all have zero error, making any nonzero error significant.
    if excess_loss <= 0 or not any(observation.has_uncovered_value for observation in observations):
        return 1.0
    variances, window_counts = np.array(
        [(observation.variance, observation.window_count) for observation in observations]
    ).T
    # All observations subtract means of the same windows, so those means' errors do not average out.
    reference_error = np.sqrt(variances / window_counts).mean()
    standard_error = sqrt(variances.mean() / len(observations) + reference_error**2)
    return float(stdtr(window_counts.min() - 1, -excess_loss / standard_error)) if standard_error else 0.0
