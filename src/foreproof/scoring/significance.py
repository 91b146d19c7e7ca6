"""A paired test of equal forecast loss: a jackknife t-test on the log ratio of losses, over blocks of time.

Overlapping windows share errors, and so do correlated series. All the windows in one block of time therefore
count as one observation (Ibragimov and Müller, 2010). The constants were chosen on the simulations in
tests/scoring/test_significance.py.
"""

from dataclasses import dataclass
from math import exp, inf, log, sqrt
from statistics import median

import numpy as np

from foreproof.core.arrays import Floats, Ints

ALPHA = 0.05
# Forecasts that differ by a constant make each block a sign test, which needs 6 blocks to reach ALPHA.
MIN_BLOCK_COUNT = 6
# A mean over this many series is continuous enough to test with fewer blocks.
LARGE_PANEL_SERIES_COUNT, LARGE_PANEL_MIN_BLOCK_COUNT = 30, 3
RECOMMENDED_BLOCK_COUNT = 12
MORE_WINDOWS_ADVICE = (
    f"{RECOMMENDED_BLOCK_COUNT} windows in each series would do, if they do not overlap: set "
    f"backtest=expanding backtest.schemes.expanding.count={RECOMMENDED_BLOCK_COUNT} and a forecast.horizon "
    f"that fits {RECOMMENDED_BLOCK_COUNT + 1} times after a series' first third, and after its first two "
    "seasons."
)
# A block's weight is its number of series. Where that leaves very few effective blocks, time limits the
# precision more than series do, so every block with a sample of at least this many series has equal weight.
SAMPLE_SERIES_COUNT = 3
_MAX_COUNT_FOR_EQUAL_WEIGHTS = 4.5
_MAX_LOSS_TO_MEDIAN_RATIO = 2.0
_AUTOCORRELATION_BIAS = 2.5  # divided by the block count, it offsets the estimator's downward bias
_OVERLAP_AUTOCORRELATION = 0.4  # the lower bound for adjacent blocks whose windows overlap
_MAX_AUTOCORRELATION = 0.5  # the largest that a first-order moving average can have
_SMALL_SAMPLE_INFLATION = 6.0  # of the variance, divided by the squared block count
_RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class PairedLosses:
    """Two forecasts' losses on their common windows, summed for each cutoff in ascending order."""

    cutoff: Ints
    end: Ints  # the last test time
    window_counts: Floats
    base: Floats
    other: Floats
    series_count: int


@dataclass(frozen=True)
class LossDifference:
    """Mean losses, and the test's result. `p_value` is None if there are too few blocks to test."""

    base: float
    other: float
    block_count: int  # 0 if the losses are equal at every cutoff
    p_value: float | None = None
    interval: tuple[float, float] | None = None  # the 95% confidence interval of `change`

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < ALPHA

    @property
    def is_underpowered(self) -> bool:
        return 0 < self.block_count < RECOMMENDED_BLOCK_COUNT

    @property
    def change(self) -> float | None:
        """The change as a fraction of the base's loss, or None if that is zero."""
        return self.other / self.base - 1 if self.base else None


def estimate_loss_difference(paired_losses: PairedLosses) -> LossDifference:
    """Test whether `paired_losses.base` and `paired_losses.other` have equal expected loss."""
    base_loss, other_loss = (
        float(loss.sum() / paired_losses.window_counts.sum())
        for loss in (paired_losses.base, paired_losses.other)
    )
    if np.all(np.abs(paired_losses.other - paired_losses.base) <= _RELATIVE_TOLERANCE * paired_losses.base):
        return LossDifference(base_loss, base_loss, 0, 1.0, (0.0, 0.0) if base_loss else None)
    block_starts = find_block_starts(paired_losses.cutoff, paired_losses.end)
    losses, weights = _compute_block_losses(paired_losses, block_starts)
    block_count = _compute_effective_count(weights)
    is_large_panel = paired_losses.series_count >= LARGE_PANEL_SERIES_COUNT
    if round(block_count) < (LARGE_PANEL_MIN_BLOCK_COUNT if is_large_panel else MIN_BLOCK_COUNT):
        return LossDifference(base_loss, other_loss, round(block_count))
    if not (base_loss and other_loss):
        return LossDifference(
            base_loss, other_loss, round(block_count), 0.0, (-1.0, -1.0) if base_loss else None
        )

    overlap_fraction = float(
        np.mean(paired_losses.end[block_starts[1:] - 1] > paired_losses.cutoff[block_starts[1:]])
    )
    log_ratio = log(losses[1].sum() / losses[0].sum())
    standard_error = _estimate_standard_error(losses, weights, block_count, overlap_fraction)
    statistic = abs(log_ratio) / standard_error if standard_error else inf
    # Weighting must not reverse the direction of the reported change.
    is_consistent = log_ratio * (other_loss - base_loss) > 0
    from scipy.special import stdtr, stdtrit  # the backtest stage imports this module, and needs no scipy

    p_value = 2 * float(stdtr(block_count - 1, -statistic)) if is_consistent else 1.0
    margin = standard_error * float(stdtrit(block_count - 1, 1 - ALPHA / 2))
    lower_ratio, upper_ratio = exp(log_ratio - margin), exp(min(log_ratio + margin, log(1e12)))
    interval = min(lower_ratio, other_loss / base_loss) - 1, max(upper_ratio, other_loss / base_loss) - 1
    return LossDifference(base_loss, other_loss, round(block_count), p_value, interval)


def find_block_starts(cutoff: Ints, end: Ints) -> Ints:
    """Return the index of each block's first cutoff.

    A block holds a window and the later ones whose cutoffs precede its end. So a final window that overlaps
    the one before it, or is shorter, adds no observation.
    """
    next_starts = np.maximum(np.searchsorted(cutoff, end), np.arange(1, len(cutoff) + 1))
    block_starts = [0]
    while (start := int(next_starts[block_starts[-1]])) < len(cutoff):
        block_starts.append(start)
    if len(block_starts) > 1:
        median_duration = median((end - cutoff)[block_starts[:-1]].tolist())
        is_short = 2 * (end[-1] - cutoff[block_starts[-1]]) < median_duration
        if is_short or len(cutoff) - block_starts[-1] < np.diff(block_starts).min():
            block_starts.pop()  # a remainder joins the preceding block
    return np.array(block_starts)


def _compute_block_losses(paired_losses: PairedLosses, block_starts: Ints) -> tuple[Floats, Floats]:
    """Return the weighted losses by forecast and block, and the weights. Zero-loss blocks are dropped."""
    window_counts = np.add.reduceat(paired_losses.window_counts, block_starts)
    losses = np.add.reduceat([paired_losses.base, paired_losses.other], block_starts, axis=1) / window_counts
    series_counts = np.maximum.reduceat(paired_losses.window_counts, block_starts)
    weights = series_counts / series_counts.max()
    if _compute_effective_count(weights) < _MAX_COUNT_FOR_EQUAL_WEIGHTS:
        weights = np.where(series_counts >= SAMPLE_SERIES_COUNT, 1.0, weights)
    totals = losses.sum(axis=0)
    losses, weights, totals = losses[:, totals > 0], weights[totals > 0], totals[totals > 0]
    # Winsorising stabilises the variance where errors scale with a seasonal level, as in an epidemic.
    max_total = _MAX_LOSS_TO_MEDIAN_RATIO * median(totals.tolist())
    return losses * weights * np.minimum(max_total / totals, 1), weights


def _compute_effective_count(weights: Floats) -> float:
    """Return Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def _estimate_standard_error(
    losses: Floats, weights: Floats, block_count: float, overlap_fraction: float
) -> float:
    """Return the log ratio's delete-one-block jackknife standard error, with first-order autocorrelation."""
    totals = losses.sum(axis=1, keepdims=True)
    remaining_fractions = 1 - losses / totals
    if remaining_fractions.min() <= 0:
        return inf  # all of one forecast's loss is in one block
    deviations = np.log(remaining_fractions[1] / remaining_fractions[0])
    if not deviations.any():
        return 0.0
    autocorrelation = deviations[1:] @ deviations[:-1] / (deviations @ deviations)
    autocorrelation = np.clip(
        autocorrelation + _AUTOCORRELATION_BIAS / block_count,
        _OVERLAP_AUTOCORRELATION * overlap_fraction,
        _MAX_AUTOCORRELATION,
    )
    variance = (1 - weights / weights.sum()) @ deviations**2
    return sqrt(variance * (1 + 2 * autocorrelation) * (1 + _SMALL_SAMPLE_INFLATION / block_count**2))


def adjust_holm(p_values: list[float]) -> list[float]:
    """Return Holm's (1979) adjusted p-values, in the order of `p_values`."""
    order = np.argsort(p_values, kind="stable")
    adjusted_p_values = np.empty(len(order))
    adjusted_p_values[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted_p_values, 1).tolist()
