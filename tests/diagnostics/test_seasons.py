import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from foreproof.core.calendar import Calendar
from foreproof.diagnostics.random_walk import is_random_walk
from foreproof.diagnostics.seasons import compute_seasonality_score, find_seasons


def test_the_score_is_the_f_test_of_seasonal_dummies():
    phases = np.arange(90) % 6
    y = np.random.default_rng(0).normal(0, 1, 90).cumsum() + 0.3 * (phases == 2)
    restricted_design = np.column_stack([np.ones(89), np.arange(89), y[:-1]])
    full_model = sm.OLS(y[1:], np.column_stack([restricted_design, np.eye(6)[phases[1:], 1:]])).fit()
    p_value = full_model.compare_f_test(sm.OLS(y[1:], restricted_design).fit())[1]
    assert compute_seasonality_score(y, phases) == pytest.approx(stats.norm.isf(p_value), abs=0.03)


@pytest.mark.parametrize(
    ("candidates", "length", "expected_periods"),
    [
        ((24, 168, 8766), 3 * 8766, (24, 168, 8766)),
        ((24, 168, 8766), 2000, (24,)),
        ((7, 365.25), 1200, (7, 365.25)),
        ((7, 365.25), 1200, (365.25,)),
        ((52.18,), 200, (52.18,)),
        ((12,), 24, (12,)),
    ],
)
def test_the_seasons_that_are_present_are_detected(candidates, length, expected_periods):
    y = sum(np.sin(2 * np.pi * np.arange(length) / period) for period in expected_periods)
    y = y + np.random.default_rng(0).normal(0, 0.1, length)
    assert find_seasons(y, 0, Calendar(seasons=candidates)) == expected_periods


@pytest.mark.parametrize("transform_noise", [np.cumsum, np.asarray])
@pytest.mark.parametrize(
    ("period", "length", "max_false_positive_rate"), [(12, 96, 0.09), (365.25, 1100, 0.03)]
)
def test_noise_and_random_walks_have_a_low_false_positive_rate(
    transform_noise, period, length, max_false_positive_rate
):
    noise = np.random.default_rng(0).normal(0, 1, (300, length))
    assert (
        np.mean([bool(find_seasons(transform_noise(y), 0, Calendar(seasons=(period,)))) for y in noise])
        <= max_false_positive_rate
    )


def test_only_a_driftless_walk_is_classified_as_a_random_walk():
    noise = np.random.default_rng(0).standard_t(5, (100, 600))
    random_walks = noise.cumsum(axis=1)

    def compute_detection_rate(samples):
        return np.mean([is_random_walk(y) for y in samples])

    assert compute_detection_rate(random_walks) > 0.93
    assert (
        compute_detection_rate(noise)
        == compute_detection_rate(random_walks + 0.4 * np.arange(600))
        == compute_detection_rate(random_walks + 2 * noise[::-1])
        == 0
    )


@pytest.mark.parametrize(
    "pattern",
    [lambda week: 3 * np.sin(2 * np.pi * week / 52.18), lambda week: 8 * (abs(week % 52.18 - 40.5) < 1)],
)
def test_a_sinusoid_or_a_short_peak_is_detected_in_two_years_of_weeks(pattern):
    samples = pattern(np.arange(110)) + np.random.default_rng(0).normal(0, 1, (100, 110))
    assert np.mean([bool(find_seasons(y, 0, Calendar(seasons=(52.18,)))) for y in samples]) > 0.8
