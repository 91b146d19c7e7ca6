import numpy as np
import pytest
from synthetic_data import build_frame, generate_seasonal_series, get_notices, run_pipeline

from foreproof.core.calendar import Calendar
from foreproof.core.series import ImputedSeries
from foreproof.preprocessing.structural_zeros import find_structural_zeros

VALUE_COLUMNS = ["point", "mean", "lo_95", "hi_95"]


def find_zero_mask(y, *seasons):
    series = ImputedSeries(0, y, np.ones(len(y), bool), np.empty((len(y), 0)))
    return find_structural_zeros(series, Calendar(seasons=seasons))


@pytest.fixture(scope="module")
def shop_run():
    table = build_frame(generate_seasonal_series(140, period=7), "D")
    table.loc[table["time"].dt.day_of_week == 6, "y"] = 0
    return table, run_pipeline(table)


def test_a_structural_zero_is_forecast_as_exactly_zero(shop_run):
    forecast = shop_run[1].forecast
    is_sunday = forecast["time"].dt.day_of_week == 6
    assert (forecast.loc[is_sunday, VALUE_COLUMNS] == 0).all(axis=None)
    assert forecast.loc[~is_sunday, VALUE_COLUMNS].stack().between(90, 230).all()
    assert "1 of every 7" in get_notices(shop_run[1], "closed")["message"].item()


def test_the_naive_baseline_still_repeats_the_last_value(shop_run):
    table, result = shop_run
    naive_rows = result.backtest.query("model == 'naive'")
    np.testing.assert_allclose(naive_rows["point"], table.set_index("time")["y"][naive_rows["cutoff"]])


def test_nights_and_weekends_are_both_detected():
    hours = np.arange(5 * 168)
    is_open = (hours % 24 >= 8) & (hours % 168 < 120)
    assert (find_zero_mask(generate_seasonal_series(len(hours)) * is_open, 24, 168) == ~is_open[:168]).all()


@pytest.mark.parametrize("rate", [0, 0.02, 0.2, 1])
@pytest.mark.parametrize(("period", "length"), [(7, 30), (7, 200), (12, 40), (24, 100)])
def test_random_zeros_are_not_structural(rate, period, length):
    poisson_samples = np.random.default_rng(0).poisson(rate, (300, length)) * 1.0
    assert np.mean([find_zero_mask(y, period) is not None for y in poisson_samples]) <= 0.01
