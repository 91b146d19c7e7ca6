"""Select the regressors and holidays that affect the training rows, and estimate their coefficients."""

import numpy as np

from foreproof.core.arrays import Bools, Floats
from foreproof.core.settings import Settings
from foreproof.preprocessing.periods import Period
from foreproof.preprocessing.regression import (
    build_piecewise_linear_basis,
    build_seasonal_columns,
    estimate_ar1_coefficient,
    solve_least_squares,
)

_MAX_ROW_COUNT = 30_000
_MAX_OPTIONAL_TERM_COUNT = 30
_MIN_DERIVED_GAIN = 0.005


class EffectSettings(Settings):
    known: tuple[str, ...] | None = None  # regressors known ahead; null means those with future rows
    periods: dict[str, tuple[Period, ...]] = {}  # user-defined holidays, by name
    day_of_month: bool = True  # test days of the month and month ends
    derived_terms: bool = True  # test each regressor for curvature, lags and time-of-day interactions
    omit_unknown: bool = True  # do not forecast a persistent regressor that has no future values
    unit_root: bool = True  # forecast a regressor that has a unit root as a random walk
    event_noise: bool = True  # downweight the rows of occasional events whose effect varies


def fit_effects(
    y: Floats,
    observed: Bools,
    start: int,
    seasons: tuple[float, ...],
    regressors: dict[str, Floats],
    calendar_columns: dict[str, Floats],
    derived_columns: dict[str, Floats],
) -> dict[str, float]:
    """Return the coefficient of each linearly independent regressor, and of each other term that BIC selects.

    The regression has a piecewise linear trend, seasonal terms and AR(1) errors (Cochrane and Orcutt 1949).
    """
    rows = slice(max(len(y) - _MAX_ROW_COUNT, 0), len(y))
    columns = calendar_columns | derived_columns | regressors
    candidates = {name: values[rows] for name, values in columns.items() if np.ptp(values[rows]) > 0}
    if not candidates or len(y) < 8:
        return {}
    y, row_mask = y[rows], observed[rows][1:]
    names = list(candidates)
    required_indices = [names.index(name) for name in regressors if name in candidates]
    min_gains = np.array([_MIN_DERIVED_GAIN * (name in derived_columns) for name in names])
    controls = _build_control_columns(start + rows.start, len(y), seasons)
    data = np.column_stack([*candidates.values(), y])
    data -= data.mean(axis=0)
    rho = 0.0
    for _ in range(2):
        whitened_data = (data[1:] - rho * data[:-1])[row_mask]
        whitened_controls = (controls[1:] - rho * controls[:-1])[row_mask]
        control_coefficients = solve_least_squares(whitened_controls, whitened_data)
        residuals = whitened_data - whitened_controls @ control_coefficients
        indices = _select_terms(
            residuals.T @ residuals,
            (whitened_data**2).sum(axis=0),
            required_indices,
            min_gains,
            len(residuals) - controls.shape[1],
        )
        if not indices:
            return {}
        effects = solve_least_squares(residuals[:, indices], residuals[:, -1])
        adjusted_data = data - controls @ control_coefficients
        rho = estimate_ar1_coefficient(adjusted_data[:, -1] - adjusted_data[:, indices] @ effects)
    return {names[index]: float(effect) for index, effect in zip(indices, effects, strict=True)}


def _build_control_columns(start: int, length: int, seasons: tuple[float, ...]) -> Floats:
    columns = build_piecewise_linear_basis(length, min(int(length / max((*seasons, 30))) // 2, 20))
    ticks = np.arange(start, start + length)
    for period in seasons:
        columns += build_seasonal_columns(ticks, [period], 4 if period > 200 else 12)
    return np.column_stack(columns[: max(2, length // 2)])


def _select_terms(
    gram: Floats,
    squared_norms: Floats,
    required_indices: list[int],
    min_gains: Floats,
    degrees_of_freedom: int,
) -> list[int]:
    """Run forward selection on a Gram matrix whose last variable is the target.

    A candidate must also remove the share `min_gains` of the residual sum of squares.
    """
    indices: list[int] = []
    pending_indices = list(required_indices)
    while (
        degrees_of_freedom - len(indices) > 3
        and len(indices) < len(required_indices) + _MAX_OPTIONAL_TERM_COUNT
    ):
        residual_norms = np.diag(gram)
        is_independent = residual_norms[:-1] > 1e-7 * squared_norms[:-1]
        if pending_indices:
            index = pending_indices.pop(0)
            if not is_independent[index]:
                continue
        else:
            gains = gram[-1, :-1] ** 2 / np.where(is_independent, residual_norms[:-1], np.inf)
            gains[gains < min_gains * residual_norms[-1]] = 0
            index = int(gains.argmax())
            variance = max(residual_norms[-1] - gains[index], 1e-12 * squared_norms[-1]) / (
                degrees_of_freedom - len(indices)
            )
            # Extended BIC, which also penalises the number of candidates (Chen and Chen 2008).
            if gains[index] <= variance * (np.log(degrees_of_freedom) + 2 * np.log(len(gains))):
                break
        indices.append(index)
        gram = gram - np.outer(gram[index], gram[index]) / gram[index, index]
    return indices
