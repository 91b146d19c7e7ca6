"""Terms derived from a regressor: hinge functions, lags, trailing means and time-of-day interactions.

A term is defined by its name, such as "temperature [mean of 24, above 17.5]", which is the key of its effect.
"""

import re
from collections.abc import Container, Iterator, Mapping

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.preprocessing.regression import build_harmonic_columns

_TERM_NAME = re.compile(r"(.*) \[([^][]*)\]", re.DOTALL)
_OPERATION = re.compile(r"(lag|mean of|above|below|times) (\S+)")
_KNOT_LEVELS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
_MIN_ROWS_BEYOND_KNOT = 12
_ROWS_PER_LAG = 20
_MAX_LAG = 7
_MAX_HARMONIC_ORDER = 2


def list_candidate_terms(name: str, values: Floats, calendar: Calendar) -> list[str]:
    """Return the names of the terms to test for the regressor `name`, given its training `values`."""
    return [f"{name} [{operations}]" for operations in _iter_candidate_operations(values, calendar)]


def _iter_candidate_operations(values: Floats, calendar: Calendar) -> Iterator[str]:
    yield from (f"above {knot}" for knot in _select_knots(values, _KNOT_LEVELS))
    max_lag = min(_MAX_LAG, len(values) // _ROWS_PER_LAG)
    steps_per_day = calendar.seasons[0] if calendar.is_subdaily and calendar.seasons else 0
    if not steps_per_day or len(values) < _ROWS_PER_LAG * steps_per_day:
        yield from (f"lag {lag}" for lag in range(1, max_lag + 1))
        return
    day_length = round(steps_per_day)
    yield from (f"lag {lag}" for lag in sorted({1, 2, day_length}))
    for width in sorted({max(day_length // 4, 2), day_length}):
        yield f"mean of {width}"
        means = _compute_trailing_mean(values, width)
        yield from (f"mean of {width}, above {knot}" for knot in _select_knots(means, _KNOT_LEVELS[1::2]))
    harmonics = build_harmonic_columns(np.zeros(0), day_length, range(1, _MAX_HARMONIC_ORDER + 1))
    median = np.median(values)
    for side in ("above", "below"):
        yield from (f"{side} {median:.6g}, times {harmonic}" for harmonic in harmonics)


def _select_knots(values: Floats, levels: Floats) -> list[str]:
    """Return the quantiles that have enough values on both sides to estimate a change of slope."""
    sorted_values = np.sort(values)
    knots = np.unique(sorted_values[(levels * len(values)).astype(np.int64)])
    counts_below = np.searchsorted(sorted_values, knots)
    counts_above = len(values) - np.searchsorted(sorted_values, knots, "right")
    return [f"{knot:.6g}" for knot in knots[np.minimum(counts_below, counts_above) >= _MIN_ROWS_BEYOND_KNOT]]


def get_source_regressor(term_name: str, regressor_names: Container[str]) -> str | None:
    """Return the regressor that `term_name` is or is derived from, or None for a calendar effect."""
    if term_name in regressor_names:
        return term_name
    match = _TERM_NAME.fullmatch(term_name)
    return match[1] if match and match[1] in regressor_names else None


def get_term_lag(term_name: str) -> int:
    """Return the lag of a lag term, whose first values are unknown; 0 for any other term."""
    match = re.search(r" \[lag (\d+)\]$", term_name)
    return int(match[1]) if match else 0


def build_term_column(term_name: str, regressors: Mapping[str, Floats], ticks: Ints) -> Floats:
    """Return the values of a regressor or derived term. Each depends only on its own and earlier rows."""
    source_name = get_source_regressor(term_name, regressors)
    if source_name is None:
        raise KeyError(term_name)
    values = regressors[source_name]
    for operation, argument in _OPERATION.findall(term_name[len(source_name) :].rstrip("]").replace(",", "")):
        match operation:
            case "lag":
                values = values[np.maximum(np.arange(len(values)) - int(argument), 0)]
            case "mean of":
                values = _compute_trailing_mean(values, int(argument))
            case "above":
                values = np.maximum(values - float(argument), 0)
            case "below":
                values = np.maximum(float(argument) - values, 0)
            case "times":
                _, period, order = argument.split("_")
                cycle = build_harmonic_columns(np.arange(int(period)), int(period), [int(order)])[argument]
                values = values * cycle[ticks % int(period)]
    return values


def sum_terms_by_regressor(
    effects: Mapping[str, float], regressors: Mapping[str, Floats], ticks: Ints
) -> dict[str, Floats]:
    """Return the total effect of each regressor that has a term in `effects`."""
    totals: dict[str, Floats] = {}
    for name, coefficient in effects.items():
        if (source_name := get_source_regressor(name, regressors)) is not None:
            totals[source_name] = totals.get(source_name, 0) + coefficient * build_term_column(
                name, regressors, ticks
            )
    return totals


def _compute_trailing_mean(values: Floats, width: int) -> Floats:
    """Average the known values among the last `width`. The result is NaN only where `values` is."""
    is_known = ~np.isnan(values)
    sums, known_counts = np.where(is_known, values - values[0], 0).cumsum(), is_known.cumsum()
    sums[width:], known_counts[width:] = (
        sums[width:] - sums[:-width],
        known_counts[width:] - known_counts[:-width],
    )
    return values[0] + sums / np.where(is_known, known_counts, np.nan)
