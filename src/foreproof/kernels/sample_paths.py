"""Loops over sample paths. Every array of samples is by series and path, and is changed in place."""

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.kernels.compile import kernel

_CELLS_PER_UNIT = 4.0  # a cell is narrower than any segment of QUANTILE_LEVELS, so it holds at most one knot


@kernel
def update_autoregression(
    states: np.ndarray,
    coefficients: Floats,
    common_parts: np.ndarray,
    specific_parts: np.ndarray,
    specific_scales: Floats,
) -> None:
    """Set x to a x + sqrt(1 - a^2) (common + scale * specific), which keeps a variance of 1."""
    for row in range(len(states)):
        coefficient, scale = np.float32(coefficients[row]), np.float32(specific_scales[row])
        gain = np.float32(np.sqrt(1 - coefficients[row] ** 2))
        state, common_part = states[row], common_parts[row % len(common_parts)]
        specific_part = specific_parts[row % len(specific_parts)]
        for path in range(len(state)):
            state[path] = coefficient * state[path] + gain * (common_part[path] + scale * specific_part[path])


@kernel
def combine_antithetic_scores(
    persistent: np.ndarray, transient: np.ndarray, persistent_shares: Floats
) -> np.ndarray:
    """Return sqrt(w) P + sqrt(1 - w) T and then its negation. Each row is scaled to a variance of 1."""
    row_count, draw_count = persistent.shape
    scores = np.empty((row_count, 2 * draw_count), np.float32)
    for row in range(row_count):
        persistent_weight, transient_weight = (
            np.float32(np.sqrt(persistent_shares[row])),
            np.float32(np.sqrt(1 - persistent_shares[row])),
        )
        draws, negated_draws = scores[row, :draw_count], scores[row, draw_count:]
        sum_of_squares = np.float32(0)
        for path in range(draw_count):
            draws[path] = persistent_weight * persistent[row, path] + transient_weight * transient[row, path]
            sum_of_squares += draws[path] * draws[path]
        scale = np.float32(np.sqrt(draw_count / sum_of_squares))
        for path in range(draw_count):
            draws[path] *= scale
        for path in range(draw_count):
            negated_draws[path] = -draws[path]
    return scores


@kernel
def interpolate_scores(
    grid: Floats,
    quantiles: Floats,
    bounds: Floats,
    thresholds: Floats,
    scores: np.ndarray,
    samples: Floats,
    rows: Ints,
) -> None:
    """Set `samples[rows[i]]` to `scores[i]` under the piecewise linear map from `grid` to `quantiles[i]`.

    A value below `thresholds[i]` becomes the lower bound, and one above the upper bound becomes that.
    """
    segment_count, last_cell = len(grid) - 1, int((grid[-1] - grid[0]) * _CELLS_PER_UNIT)
    cell_segments, next_knots = np.empty(last_cell + 1, np.uint64), np.empty(last_cell + 1)
    segment = 0
    for cell in range(last_cell + 1):
        while segment < segment_count - 1 and grid[segment + 1] <= grid[0] + cell / _CELLS_PER_UNIT:
            segment += 1
        cell_segments[cell] = segment
        next_knots[cell] = grid[segment + 1] if segment < segment_count - 1 else np.inf
    slopes, intercepts, origin = np.empty(segment_count), np.empty(segment_count), grid[0]
    for row in range(len(rows)):
        for index in range(segment_count):
            slopes[index] = (quantiles[row, index + 1] - quantiles[row, index]) / (
                grid[index + 1] - grid[index]
            )
            intercepts[index] = quantiles[row, index] - slopes[index] * grid[index]
        values, row_scores = samples[rows[row]], scores[row]
        for path in range(len(values)):
            score = row_scores[path]
            cell_index = np.uint64(min(max(int((score - origin) * _CELLS_PER_UNIT), 0), last_cell))
            segment_index = cell_segments[cell_index] + np.uint64(score > next_knots[cell_index])
            values[path] = slopes[segment_index] * score + intercepts[segment_index]
        lower, upper, threshold = bounds[row, 0], bounds[row, 1], thresholds[row]
        for path in range(len(values)):
            value = lower if values[path] < threshold else values[path]
            values[path] = upper if value > upper else value


@kernel
def sum_members(row_starts: Ints, member_rows: Ints, samples: Floats, sum_rows: Ints) -> None:
    """Set `samples[sum_rows[i]]` to the sum of `samples[member_rows[row_starts[i] : row_starts[i + 1]]]`."""
    for row in range(len(sum_rows)):
        values = samples[sum_rows[row]]
        for path in range(len(values)):
            values[path] = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            _add_multiple(values, 1.0, samples[member_rows[entry]])


@kernel
def solve_factorized_system(
    column_starts: Ints, entry_rows: Ints, lower: Floats, diagonal: Floats, order: Ints, samples: Floats
) -> None:
    """Solve L D L' x = `samples[order]` into `samples[order]`. L has a unit diagonal, and is in CSC form."""
    for column in range(len(order)):
        for entry in range(column_starts[column], column_starts[column + 1]):
            if entry_rows[entry] != column:
                _add_multiple(samples[order[entry_rows[entry]]], -lower[entry], samples[order[column]])
    for column in range(len(order) - 1, -1, -1):
        values = samples[order[column]]
        _transform_within_bounds(values, 1 / diagonal[column], 0.0, -np.inf, np.inf)
        for entry in range(column_starts[column], column_starts[column + 1]):
            if entry_rows[entry] != column:
                _add_multiple(values, -lower[entry], samples[order[entry_rows[entry]]])


@kernel
def add_adjustments(
    row_starts: Ints,
    columns: Ints,
    gains: Floats,
    multipliers: Floats,
    bounds: Floats,
    samples: Floats,
    rows: Ints,
) -> None:
    """Add row i of the CSR matrix `gains` times `multipliers` to `samples[rows[i]]`, within `bounds[i]`.

    A value on the lower bound stays there, which keeps the probability of no demand.
    """
    adjustments = np.empty(samples.shape[1])
    for row in range(len(rows)):
        values, lower, upper = samples[rows[row]], bounds[row, 0], bounds[row, 1]
        for path in range(len(values)):
            adjustments[path] = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            _add_multiple(adjustments, gains[entry], multipliers[columns[entry]])
        for path in range(len(values)):
            values[path] += adjustments[path] if values[path] > lower else 0.0
        _transform_within_bounds(values, 1.0, 0.0, lower, upper)


@kernel
def match_means(means: Floats, bounds: Floats, has_mass: Bools, samples: Floats, rows: Ints) -> None:
    """Give `samples[rows[i]]` the average `means[i]`, within `bounds[i]`.

    The values are shifted or, if `has_mass[i]`, scaled about the lower bound, so that its point mass remains.
    """
    for row in range(len(rows)):
        values, mean, lower, upper = samples[rows[row]], means[row], bounds[row, 0], bounds[row, 1]
        average = _compute_average(values)
        if has_mass[row] and average > lower:
            factor = (mean - lower) / (average - lower)
            _transform_within_bounds(values, factor, lower * (1 - factor), lower, upper)
        elif has_mass[row] and lower + len(values) * (mean - lower) <= upper:
            values[row % len(values)] = lower + len(values) * (mean - lower)  # an event too rare to be drawn
        else:
            _transform_within_bounds(values, 1.0, mean - average, lower, upper)
        # Clipping moves the average away from a bound, so contracting towards that bound restores it.
        average = _compute_average(values)
        pivot = lower if average > mean else upper
        if np.isfinite(pivot) and average != pivot:
            factor = (mean - pivot) / (average - pivot)
            _transform_within_bounds(values, factor, pivot * (1 - factor), lower, upper)


@kernel
def _add_multiple(values: Floats, factor: float, addends: Floats) -> None:
    for path in range(len(values)):
        values[path] += factor * addends[path]


@kernel
def _transform_within_bounds(values: Floats, factor: float, shift: float, lower: float, upper: float) -> None:
    """Set `values` to `factor * values + shift`, clipped to [`lower`, `upper`]. NaN propagates."""
    for path in range(len(values)):
        value = factor * values[path] + shift
        value = lower if value < lower else value
        values[path] = upper if value > upper else value


@kernel
def _compute_average(values: Floats) -> float:
    """Return the mean. Four independent partial sums hide the latency of addition."""
    sum_0 = sum_1 = sum_2 = sum_3 = 0.0
    for start in range(0, len(values) - 3, 4):
        sum_0 += values[start]
        sum_1 += values[start + 1]
        sum_2 += values[start + 2]
        sum_3 += values[start + 3]
    for path in range(len(values) // 4 * 4, len(values)):
        sum_0 += values[path]
    return (sum_0 + sum_1 + sum_2 + sum_3) / len(values)
