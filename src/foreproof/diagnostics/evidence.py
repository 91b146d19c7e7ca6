"""The report's unit-root tests and correlograms, at up to two differences."""

from collections.abc import Iterator

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.diagnostics.autocorrelation import compute_autocorrelations, compute_partial_autocorrelations
from foreproof.diagnostics.unit_roots import run_adf_test, run_kpss_test

MAX_ROW_COUNT = 3000  # only the latest rows are analysed
_MIN_ROW_COUNT = 8


def run_unit_root_tests(y: Floats) -> Iterator[tuple[int, str, float, float, bool | None]]:
    """Yield the difference order, test name, statistic, p-value and whether it is stationary at 5%.

    The last is None if the ADF regression is singular or exact, as for an exactly periodic series.
    """
    for order, z, is_constant in _iter_differences(y):
        # For a constant or exactly linear series, a statistic would measure only rounding error.
        if is_constant or _is_constant(np.diff(z), z):
            yield from ((order, test_name, np.nan, np.nan, is_constant) for test_name in ("adf", "kpss"))
            continue
        (adf_statistic, adf_p_value), (kpss_statistic, kpss_p_value) = run_adf_test(z), run_kpss_test(z)
        yield order, "adf", adf_statistic, adf_p_value, None if np.isnan(adf_p_value) else adf_p_value < 0.05
        yield order, "kpss", kpss_statistic, kpss_p_value, kpss_p_value > 0.05


def compute_correlograms(y: Floats, max_lag: int) -> Iterator[tuple[int, int, float, float, float]]:
    """Yield the difference order, lag, ACF, PACF and the 95% confidence bound for white noise."""
    for order, z, is_constant in _iter_differences(y):
        if not is_constant:
            autocorrelations = compute_autocorrelations(z, min(max_lag, len(z) // 2 - 1))
            partial_autocorrelations = compute_partial_autocorrelations(autocorrelations)
            for lag, values in enumerate(zip(autocorrelations, partial_autocorrelations, strict=True), 1):
                yield order, lag, *values, 1.96 / np.sqrt(len(z))


def _iter_differences(y: Floats) -> Iterator[tuple[int, Floats, bool]]:
    """Yield each order up to 2, the differences scaled to unit range, and whether they are constant."""
    for order in range(3):
        z = np.diff(y, order)
        if len(z) >= _MIN_ROW_COUNT:
            is_constant = _is_constant(z, y)
            yield order, z if is_constant else z / np.ptp(z), is_constant


def _is_constant(differences: Floats, y: Floats) -> bool:
    return bool(np.ptp(differences) <= 1e-11 * np.abs(y).max())
