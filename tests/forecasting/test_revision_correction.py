"""The corrected latest value against the true one, under simulated revision processes."""

import numpy as np
import pytest
from scipy import stats

from foreproof.core.calendar import Calendar
from foreproof.core.series import Series, Vintages
from foreproof.forecasting.revision_correction import VintageView, correct_recent_values
from foreproof.forecasting.revision_prior import estimate_revision_prior
from foreproof.forecasting.revision_triangle import compute_finite_median, estimate_ratio
from foreproof.forecasting.vintages import ReleaseSchedule, RevisionHistory

SERIES_COUNT, LENGTH, MATURITY_AGE = 20, 50, 8
TICKS = np.arange(LENGTH)
AGES = TICKS[:, None] - TICKS  # by release and tick


def generate_true_values(rng):
    """Return random walks in logarithms with a common factor, by series, one release and tick."""
    shocks = rng.normal(0, 0.1, LENGTH) + rng.normal(0, 0.05, (SERIES_COUNT, 1, LENGTH))
    return 1000 * np.exp(shocks.cumsum(axis=-1))


def compute_corrected_values(reports, is_pooled, release_ticks=TICKS):
    """Return each release's corrected latest value. `reports` is by series, release and tick."""
    times, release_indices = np.nonzero(TICKS[:, None] <= release_ticks)
    as_of = release_ticks[release_indices]
    panel = [
        Series("", TICKS, values[-1], np.empty((LENGTH, 0)), {}, Vintages(times, as_of, values[as_of, times]))
        for values in reports
    ]
    releases = ReleaseSchedule(release_ticks, release_ticks)
    prior = estimate_revision_prior(panel, releases, Calendar(), MATURITY_AGE) if is_pooled else None
    corrected_y = np.full((len(panel), LENGTH), np.nan)
    for index, series in enumerate(panel):
        history = RevisionHistory(series)
        for tick in release_ticks[release_ticks >= 30][::2]:
            vintage_view = VintageView(TICKS, history.get_values(TICKS, tick), tick)
            corrected_y[index, tick] = correct_recent_values(
                vintage_view, history, releases, prior, MATURITY_AGE
            )[tick]
    return corrected_y


def compute_error_ratio(reports, true_y, is_pooled):
    """Return the corrected values' mean absolute relative error, over that of the first reports."""
    corrected_y = compute_corrected_values(reports, is_pooled)
    first_reports = np.where(np.isnan(corrected_y), np.nan, reports[:, TICKS, TICKS])
    corrected_error, reported_error = (
        np.nanmean(np.abs(y / true_y[:, 0] - 1)) for y in (corrected_y, first_reports)
    )
    return corrected_error / reported_error


def generate_delayed_reports(rng, true_y):
    """Omit a fraction of each first report. The fraction varies by series and halves at each release."""
    missing_fractions = rng.uniform(0.1, 0.4, (SERIES_COUNT, 1, 1)) * rng.uniform(0.8, 1.2, true_y.shape)
    return true_y * (1 - missing_fractions * 0.5 ** np.maximum(AGES, 0))


@pytest.mark.parametrize("is_pooled", [False, True])
def test_with_delayed_reports_the_correction_removes_most_of_the_error(is_pooled):
    true_y = generate_true_values(rng := np.random.default_rng(0))
    assert compute_error_ratio(generate_delayed_reports(rng, true_y), true_y, is_pooled) < 0.15


@pytest.mark.parametrize("is_pooled", [False, True])
@pytest.mark.parametrize("kind", ["measurement noise", "news"])
def test_with_unbiased_revisions_the_correction_adds_at_most_2_percent_to_the_error(is_pooled, kind):
    values = generate_true_values(rng := np.random.default_rng(1))
    revised_values = values * rng.normal(1, 0.05, values.shape)
    first_y, true_y = (values, revised_values) if kind == "news" else (revised_values, values)
    assert compute_error_ratio(np.where(AGES < 2, first_y, true_y), true_y, is_pooled) < 1.02


@pytest.mark.parametrize("is_pooled", [False, True])
def test_a_rebasing_of_the_whole_history_does_not_change_the_rates(is_pooled):
    true_y = generate_true_values(rng := np.random.default_rng(2))
    reports, factors = generate_delayed_reports(rng, true_y), np.where(TICKS >= 28, 1.5, 1)
    np.testing.assert_allclose(
        compute_corrected_values(reports * factors[:, None], is_pooled),
        compute_corrected_values(reports, is_pooled) * factors,
        rtol=0.01,
    )


def test_one_release_that_restates_recent_values_causes_no_correction():
    true_y = generate_true_values(np.random.default_rng(3))[:1]
    reports = true_y * np.where((TICKS[:, None] >= 29) & (TICKS >= 21) & (TICKS < 29), 0.4, 1)
    np.testing.assert_array_equal(compute_corrected_values(reports, False)[:, 30::2], true_y[:, 0, 30::2])


def test_revisions_from_before_a_long_gap_between_releases_cause_no_correction():
    true_y = generate_true_values(np.random.default_rng(4))[:1]
    reports = true_y * np.where((AGES == 0) & (TICKS < 15), 0.5, 1)
    corrected_y = compute_corrected_values(reports, False, np.r_[:15, 44:LENGTH])
    np.testing.assert_array_equal(corrected_y[:, 44::2], true_y[:, 0, 44::2])


def test_in_a_panel_occasional_incomplete_reports_are_corrected():
    true_y = generate_true_values(rng := np.random.default_rng(5))
    reported_fractions = np.where(rng.random(true_y.shape) < 0.08, rng.uniform(0, 0.5, true_y.shape), 1)
    assert compute_error_ratio(np.where(AGES == 0, true_y * reported_fractions, true_y), true_y, True) < 0.4


def test_in_a_panel_sudden_decreases_that_are_never_revised_are_not_corrected():
    true_y = generate_true_values(rng := np.random.default_rng(6))
    true_y *= np.where(rng.random(true_y.shape) < 0.08, 0.2, 1)
    corrected_y = compute_corrected_values(np.repeat(true_y, LENGTH, axis=1), True)
    np.testing.assert_array_equal(corrected_y[:, 30::2], true_y[:, 0, 30::2])


def test_with_equal_denominators_the_ratio_is_scipys_winsorised_mean():
    values = np.random.default_rng(7).standard_t(2, 24)
    estimates = estimate_ratio(np.append(2 * values, np.nan)[None], np.full((1, 25), 2.0))
    assert estimates.rates == pytest.approx(stats.mstats.winsorize(values, (0.1, 0.1)).mean())
    assert estimates.counts == 24


def test_the_finite_median_ignores_other_values():
    values = np.array([[4, np.nan, 1, -np.inf], [3, 1, np.inf, 9], [np.nan] * 4])
    np.testing.assert_array_equal(compute_finite_median(values), [2.5, 3, np.nan])
