"""The combination of reconciliation methods that `hierarchy.method=auto` uses."""

from collections.abc import Mapping, Sequence

import numpy as np

from foreproof.totals.settings import ReconciliationMethod

# `wls_sd` weights by standard deviations, which is between OLS and WLS. `scaled_ols` is OLS for members of
# equal spread: a sum's variance is its members' mean, and adjustments are proportional to the spreads.
# OLS itself is excluded, because its adjustments do not depend on a series' scale.
_PRIOR_WEIGHTS = {"bottom_up": 0.2, "scaled_ols": 0.4, "wls_sd": 0.2, "wls": 0.1, "mint": 0.1}
_LEARNING_RATE = 10.0  # a loss that is 10% higher in one window divides a weight by e


def compute_method_weights(
    method: ReconciliationMethod, window_losses: Sequence[Mapping[str, float]]
) -> dict[str, float]:
    """Weight the methods exponentially by relative loss, at a rate that falls as 1 / sqrt(windows)."""
    if method != "auto":
        return {method: 1.0}
    losses = np.array([[window[name] for name in _PRIOR_WEIGHTS] for window in window_losses])
    weights = np.array(list(_PRIOR_WEIGHTS.values()))
    if losses.any():
        total_losses = losses.sum(axis=0)
        # Relative to the lowest loss, so that one method's huge loss does not hide the others' differences.
        excess_losses = (total_losses - total_losses.min()) / max(
            total_losses.min(), 1e-9 * total_losses.max()
        )
        weights *= np.exp(-_LEARNING_RATE * np.sqrt(len(losses)) * excess_losses)
    return dict(zip(_PRIOR_WEIGHTS, (weights / weights.sum()).tolist(), strict=True))
