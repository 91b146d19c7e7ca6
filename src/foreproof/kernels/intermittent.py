"""Croston's and the TSB method, which smooth the demand probability and the demand size separately."""

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel


@kernel
def compute_demand_rates(y: Floats, alpha: float, smooths_intervals: bool) -> tuple[Floats, float, float]:
    """Return the expected demand before each value, and the probability and the size after the last.

    With `smooths_intervals`, the probability is Croston's inverse of the inter-demand interval, with Syntetos
    and Boylan's correction. The series starts at most its longest interval before its first demand, and
    earlier rates are NaN. Each state starts at its mean.
    """
    demand_count, first_demand, last_demand, max_interval, total_demand = 0, 0, -1, 0, 0.0
    for t in range(len(y)):
        if y[t] > 0:
            if demand_count:
                max_interval = max(max_interval, t - last_demand)
            else:
                first_demand = t
            demand_count, last_demand, total_demand = demand_count + 1, t, total_demand + y[t]
    rates = np.zeros(len(y))
    if not demand_count:
        return rates, 0.0, 0.0
    launch_index = max(first_demand + 1 - max_interval, 0) if demand_count > 1 else 0
    for t in range(launch_index):
        rates[t] = np.nan
    demand_size, interval = total_demand / demand_count, (last_demand + 1 - launch_index) / demand_count
    probability = (1 - alpha / 2) / interval if smooths_intervals else demand_count / (len(y) - launch_index)
    last_demand = launch_index - 1
    for t in range(launch_index, len(y)):
        rates[t] = probability * demand_size
        if not smooths_intervals:
            probability += alpha * ((y[t] > 0) - probability)
        if y[t] > 0:
            demand_size += alpha * (y[t] - demand_size)
            if smooths_intervals:
                interval += alpha * (t - last_demand - interval)
                probability, last_demand = (1 - alpha / 2) / interval, t
    return rates, probability, demand_size


@kernel
def select_alpha(y: Floats, alphas: Floats, smooths_intervals: bool) -> float:
    """Return the first of `alphas` that minimises the squared one-step error."""
    best_alpha, min_error = alphas[0], np.inf
    for alpha in alphas:
        rates, error = compute_demand_rates(y, alpha, smooths_intervals)[0], 0.0
        for t in range(len(y)):
            if not np.isnan(rates[t]):
                error += (y[t] - rates[t]) * (y[t] - rates[t])
        if error < min_error:
            best_alpha, min_error = alpha, error
    return best_alpha


@kernel
def compute_demand_forecast(
    sorted_y: Floats, probability: float, demand_size: float, levels: Floats, horizon: int
) -> Floats:
    """Return the mean and then a row for each quantile level, by step.

    Demand is zero, or with `probability` a past size rescaled so that their mean is `demand_size`.
    """
    first_demand, total_demand = len(sorted_y), 0.0
    while first_demand and sorted_y[first_demand - 1] > 0:
        first_demand -= 1
        total_demand += sorted_y[first_demand]
    demand_count, forecast = len(sorted_y) - first_demand, np.empty((len(levels) + 1, horizon))
    for row in range(len(forecast)):
        value = probability * demand_size
        if row and value > 0:
            position = (1 - (1 - levels[row - 1]) / probability) * (demand_count - 1)
            value = 0.0
            if 1 - levels[row - 1] < probability:
                lower = sorted_y[first_demand + int(position)]
                upper = sorted_y[first_demand + min(int(position) + 1, demand_count - 1)]
                value = (lower + (upper - lower) * (position - int(position))) * (
                    demand_size / (total_demand / demand_count)
                )
        for step in range(horizon):
            forecast[row, step] = value
    return forecast
