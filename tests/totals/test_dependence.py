"""The copula against processes whose sums have a known variance."""

from itertools import islice

import numpy as np
import pytest

from foreproof.core.quantiles import QUANTILE_LEVELS, get_normal_scores, interpolate_quantiles
from foreproof.totals.copula import compensate_attenuation, iter_normal_scores
from foreproof.totals.cross_section import CrossSection
from foreproof.totals.dependence import DependenceEstimator, WindowErrors
from foreproof.totals.factor_correlation import FactorCorrelation
from foreproof.totals.marginals import (
    compute_normal_scores,
    compute_sample_quantiles,
    evaluate_quantile_functions,
    integrate_quantile_functions,
)
from foreproof.totals.temporal_dependence import TemporalDependence

HORIZON = 8


def get_loadings(coefficient):
    """Return the matrix that maps an AR(1)'s innovations to its forecast errors."""
    lags = np.subtract.outer(np.arange(HORIZON), np.arange(HORIZON))
    return np.where(lags >= 0, float(coefficient) ** np.maximum(lags, 0), 0)


def build_section(cutoff, standard_deviations, series_count):
    quantiles = np.tile(standard_deviations[:, None, None] * get_normal_scores(), (1, series_count, 1))
    bounds = np.tile([-np.inf, np.inf], (series_count, 1))
    return CrossSection(cutoff, cutoff, np.arange(series_count), bounds, quantiles[..., 8], quantiles)


def draw_errors(loadings, series_count, window_count, common_share=0.0, seed=0):
    """Fit the copula to simulated errors, and return errors sampled from it by step, series and path."""
    rng, standard_deviations = np.random.default_rng(seed), np.sqrt((loadings**2).sum(axis=1))
    estimator = DependenceEstimator(series_count)
    for window in range(window_count):
        idiosyncratic_shocks, common_shock = (
            rng.normal(size=(HORIZON, series_count)),
            rng.normal(size=(HORIZON, 1)),
        )
        y = loadings @ (
            np.sqrt(1 - common_share) * idiosyncratic_shocks + np.sqrt(common_share) * common_shock
        )
        estimator.add_errors(
            WindowErrors.from_section(build_section(window * HORIZON, standard_deviations, series_count), y)
        )
    section = build_section(window_count * HORIZON, standard_deviations, series_count)
    estimator.advance_to_cutoff(section.cutoff)
    temporal_dependence = estimator.fit_temporal_dependence(section, HORIZON)
    correlation = estimator.build_error_sample(section.series_indices).shrink_to_equicorrelation()
    scores = np.array(
        list(islice(iter_normal_scores(temporal_dependence, correlation, 2000, (0, 0)), HORIZON))
    )
    return standard_deviations[:, None, None] * scores


@pytest.mark.parametrize("window_count", [0, 3, 24])
@pytest.mark.parametrize("coefficient", [0, 0.7, 1])
def test_the_standard_deviation_of_a_sum_over_steps_matches_that_of_the_process(coefficient, window_count):
    loadings = get_loadings(coefficient)
    sums = draw_errors(loadings, 60, window_count).sum(axis=0)
    assert sums.std(axis=1).mean() == pytest.approx(np.linalg.norm(loadings.sum(axis=0)), rel=0.08)


def test_autocorrelation_under_constant_intervals_is_estimated_from_earlier_windows():
    loadings = np.ones((HORIZON, 1)) @ np.eye(1, HORIZON)
    assert draw_errors(loadings, 60, 3).sum(axis=0).std(axis=1).mean() == pytest.approx(HORIZON, rel=0.05)


@pytest.mark.parametrize("common_share", [0, 0.1, 0.6])
def test_the_standard_deviation_of_a_sum_over_series_matches_that_of_the_process(common_share):
    standard_deviations = [
        draw_errors(get_loadings(0), 100, 12, common_share, seed).sum(axis=1).std() for seed in range(8)
    ]
    assert np.mean(standard_deviations) == pytest.approx(np.sqrt(100 * (1 + 99 * common_share)), rel=0.08)


def test_a_window_that_has_not_ended_is_not_used():
    estimator, section = DependenceEstimator(3), build_section(0, np.ones(HORIZON), 3)
    estimator.add_errors(WindowErrors.from_section(section, np.ones((HORIZON, 3))))
    estimator.advance_to_cutoff(HORIZON - 1)
    assert not estimator.build_error_sample(np.arange(3)).scores.size
    estimator.advance_to_cutoff(HORIZON)
    assert estimator.build_error_sample(np.arange(3)).scores.shape == (3, HORIZON)


def test_normal_scores_and_quantile_functions_invert_each_other():
    quantiles, probabilities = np.exp(get_normal_scores())[None], (0.01, 0.33, 0.5, 0.93)
    scores = get_normal_scores(probabilities)[None]
    values = evaluate_quantile_functions(quantiles, np.array([[0, np.inf]]), scores)
    np.testing.assert_allclose(values, interpolate_quantiles(quantiles.T, probabilities).T)
    np.testing.assert_allclose(
        compute_normal_scores(values[0], quantiles.repeat(4, 0), get_normal_scores()), scores[0]
    )


@pytest.mark.parametrize("quantile_offset", [0, 1e-3])
def test_scores_of_intermittent_demand_are_centred_even_if_the_low_quantiles_exceed_zero(quantile_offset):
    y = np.maximum(np.random.default_rng(0).normal(-0.3, 1, 5000), 0)
    quantiles = np.maximum(get_normal_scores() - 0.3, 0) + quantile_offset * np.array(QUANTILE_LEVELS)
    scores = compute_normal_scores(y, np.tile(quantiles, (len(y), 1)), get_normal_scores())
    assert scores.mean() == pytest.approx(0, abs=0.05)


def test_sample_quantiles_match_numpy():
    samples = np.random.default_rng(0).normal(size=(3, 1000))
    expected = np.quantile(samples, QUANTILE_LEVELS, axis=1, method="hazen").T
    np.testing.assert_allclose(compute_sample_quantiles(samples), expected)


def test_slightly_growing_intervals_and_a_few_windows_with_a_common_shock_do_not_widen_a_sum():
    """The errors are independent across steps, and an ensemble's intervals still grow by about a tenth."""
    widths = []
    for seed in range(40):
        rng, estimator = np.random.default_rng(seed), DependenceEstimator(6)
        sections = [build_section(index * HORIZON, np.linspace(0.95, 1.05, HORIZON), 6) for index in range(6)]
        for section in sections[:-1]:
            y = np.sqrt(0.5) * (rng.normal(size=(HORIZON, 6)) + rng.normal(size=(HORIZON, 1)))
            estimator.add_errors(WindowErrors.from_section(section, y))
        estimator.advance_to_cutoff(sections[-1].cutoff)
        temporal_dependence = estimator.fit_temporal_dependence(sections[-1], HORIZON)
        widths.append(
            sum(islice(iter_normal_scores(temporal_dependence, None, 2000, (seed, 0)), HORIZON)).std()
        )
    assert np.mean(widths) == pytest.approx(np.sqrt(HORIZON), rel=0.08)


def test_the_integral_of_a_lognormal_quantile_function_is_its_mean():
    assert integrate_quantile_functions(np.exp(0.5 * get_normal_scores())) == pytest.approx(
        np.exp(0.125), rel=0.01
    )


def test_a_sum_over_series_of_unlike_persistence_keeps_its_variance():
    temporal_dependence = TemporalDependence(np.linspace(0, 1, 40), np.zeros(40), np.ones(40, dtype=bool))
    correlation = compensate_attenuation(
        FactorCorrelation(np.full((40, 1), np.sqrt(0.3))), temporal_dependence
    )
    scores = next(iter_normal_scores(temporal_dependence, correlation, 20_000, (0, 0)))
    assert scores.sum(axis=0).var() == pytest.approx(40 * (1 + 39 * 0.3), rel=0.03)
