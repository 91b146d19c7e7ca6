from typing import get_args

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from synthetic_data import generate_seasonal_series

from foreproof.core.calendar import DAY, WEEK, Calendar
from foreproof.core.series import ImputedSeries
from foreproof.preprocessing.imputation import RepairKind
from foreproof.preprocessing.repairs import repair_series

MONTHLY_CALENDAR = Calendar("MS", "month", seasons=(12.0,), season=12)
WEEKLY_CALENDAR = Calendar("W", "microsecond", WEEK, seasons=(52.18,), season=52)
DAILY_CALENDAR = Calendar("D", "microsecond", DAY, seasons=(7.0, 365.25), season=7)


def repair_values(y, calendar=MONTHLY_CALENDAR, regressor=None, kinds=None, **options):
    """Return the repaired series, and each repair's kind, first tick and last tick."""
    regressors = np.empty((len(y), 0)) if regressor is None else regressor[:, None]
    series = ImputedSeries(0, y, np.ones(len(y), bool), regressors)
    repaired_series, repairs = repair_series(
        series, calendar, get_args(RepairKind) if kinds is None else kinds, **options
    )
    return repaired_series, [(repair.kind, repair.first_tick, repair.last_tick) for repair in repairs]


def generate_noise(length, seed=0):
    return np.random.default_rng(seed).normal(100, 2, length)


@pytest.mark.parametrize("factors", [[8], [0], [0.2, 0.2, 0.5], [6, 4, 2.5, 1.6], [0.3] * 8])
def test_a_shock_is_replaced_by_the_seasonal_pattern(factors):
    expected = generate_seasonal_series(96, noise=0.02)
    y = expected.copy()
    y[70 : 70 + len(factors)] *= factors
    repaired_series, repairs = repair_values(y)
    assert repairs in ([("shock", 70, 69 + len(factors))], [("shock", 70, 70 + len(factors))])
    np.testing.assert_allclose(repaired_series.y, expected, rtol=0.1)
    np.testing.assert_array_equal(repaired_series.observed, repaired_series.y == y)


@pytest.mark.parametrize(("factor", "increment"), [(1, 200), (3, 0), (0.25, 0)])
def test_the_history_before_a_level_shift_is_adjusted_to_the_new_level(factor, increment):
    unshifted_y = generate_seasonal_series(96, noise=0.01)
    expected = unshifted_y * factor + increment
    repaired_series, repairs = repair_values(np.append(unshifted_y[:80], expected[80:]))
    assert repairs == [("level_shift", 80, 80)]
    np.testing.assert_allclose(repaired_series.y, expected, rtol=0.08)


def test_a_shock_is_detected_in_under_three_cycles_of_a_strong_season():
    y = generate_seasonal_series(34, noise=0.02)
    y[26:28] *= 0.45
    assert repair_values(y)[1] == [("shock", 26, 27)]


def test_an_extreme_last_value_is_a_shock_in_noise_but_not_in_a_random_walk():
    noise = generate_noise(80)
    assert repair_values(np.append(noise, 900))[1] == [("shock", 80, 80)]
    assert repair_values(np.append(100 + np.cumsum(noise - 100), 900))[1] == []


def test_zeros_before_a_launch_are_dropped():
    repaired_series, repairs = repair_values(np.append(np.zeros(20), generate_noise(10)))
    assert (repairs, repaired_series.start, len(repaired_series.y), len(repaired_series.regressors)) == (
        [("launch", 0, 19)],
        20,
        10,
        10,
    )


@pytest.mark.parametrize(
    ("calendar", "has_other_zeros", "min_count"),
    [
        (MONTHLY_CALENDAR, False, 4),
        (MONTHLY_CALENDAR, True, 6),
        (DAILY_CALENDAR, False, 28),
        (DAILY_CALENDAR, True, 91),
    ],
)
def test_only_a_long_run_of_trailing_zeros_is_a_discontinuation(calendar, has_other_zeros, min_count):
    y = generate_noise(60)
    y[20] *= not has_other_zeros
    assert repair_values(np.append(y, np.zeros(min_count - 1)), calendar)[0].y.any()
    assert not repair_values(np.append(y, np.zeros(min_count)), calendar)[0].y.any()


def test_an_off_season_is_neither_a_launch_nor_a_discontinuation():
    assert repair_values(generate_noise(55) * (np.arange(55) % 12 >= 7))[1] == []


def test_a_peak_that_recurs_each_year_is_kept():
    y = generate_noise(110)
    y[40] = 400
    assert repair_values(y, WEEKLY_CALENDAR)[1] == [("shock", 40, 40)]
    y[93] = 350
    assert repair_values(y, WEEKLY_CALENDAR)[1] == []


def test_a_peak_at_a_movable_holiday_is_kept_if_the_country_is_named():
    days = pd.date_range("1970-01-01", periods=1000)
    y = generate_noise(1000) + 300 * days.isin(pd.to_datetime([easter(year) for year in (1970, 1971, 1972)]))
    assert repair_values(y, DAILY_CALENDAR)[1]
    assert repair_values(y, DAILY_CALENDAR, country="IT")[1] == []


def test_a_peak_in_a_named_period_or_a_promotion_is_kept():
    promotion = 1.0 * (np.arange(100) == 50)
    y = generate_noise(100) + 300 * promotion
    assert repair_values(y, DAILY_CALENDAR, periods={"sale": ("1970-02-20",)})[1] == []
    assert repair_values(y, DAILY_CALENDAR, promotion)[1] == []
    assert repair_values(y, DAILY_CALENDAR, np.roll(promotion, 20))[1] == [("shock", 50, 50)]


def test_a_repair_keeps_structural_zeros():
    is_open = np.arange(140) % 7 != 3
    y = generate_noise(140) * is_open
    y[50] = 900
    repaired_series, repairs = repair_values(y, DAILY_CALENDAR)
    assert repairs == [("shock", 50, 50)]
    np.testing.assert_allclose(repaired_series.y, 100 * is_open, rtol=0.1)


def test_only_the_listed_kinds_are_repaired():
    y = np.append(np.zeros(20), generate_noise(60))
    y[50] = 900
    assert repair_values(y, kinds=["launch"])[1] == [("launch", 0, 19)]
    np.testing.assert_array_equal(repair_values(y, kinds=[])[0].y, y)


@pytest.mark.parametrize(
    "generate_values",
    [
        lambda rng: rng.normal(0, 1, 30),
        lambda rng: rng.normal(0, 1, 200).cumsum(),
        lambda rng: rng.lognormal(0, 1, 100),
        lambda rng: rng.poisson(0.3, 60) * 1.0,
        lambda rng: rng.poisson(3, 60) * 1.0,
        lambda rng: np.exp(np.arange(80) / 8 + rng.normal(0, 0.05, 80)),
        lambda rng: (50 + 5000 * np.exp(-(((np.arange(100) - 80) / 5) ** 2))) * rng.lognormal(0, 0.1, 100),
    ],
    ids=["noise", "random walk", "lognormal", "intermittent", "counts", "exponential", "epidemic"],
)
def test_series_without_anomalies_are_repaired_in_at_most_2_percent_of_trials(generate_values):
    rng = np.random.default_rng(0)
    assert np.mean([bool(repair_values(generate_values(rng))[1]) for _ in range(200)]) <= 0.02


def test_a_level_shift_is_found_where_the_variance_would_overflow():
    y = generate_noise(60) + 200 * (np.arange(60) >= 40)
    assert repair_values(1e160 * y)[1] == repair_values(y)[1] == [("level_shift", 40, 40)]
