from pathlib import Path

import holidays
import numpy as np
import pandas as pd
import pytest
from synthetic_data import build_frame, generate_seasonal_series, get_notices, run_pipeline

import foreproof
from foreproof.core.calendar import DAY, Calendar
from foreproof.core.public_holidays import get_holiday_table
from foreproof.preprocessing.holidays import build_holiday_columns

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"
DAILY_CALENDAR = Calendar("D", "microsecond", DAY)


def build_daily_columns(country, start, stop, effect_names=()):
    days = np.arange(start, stop, dtype="datetime64[D]")
    columns = build_holiday_columns(days.astype(np.int64), DAILY_CALENDAR, country, {}, effect_names)
    return pd.DataFrame(columns, index=pd.DatetimeIndex(days))


def run_case(name, country, horizon):
    settings = (f"dataset.country={country}", "report=none", "backtest=none", "evidence.limit=0")
    return foreproof.run(CASES_DIRECTORY / f"{name}.csv", *settings, horizon=horizon)


def test_a_holiday_with_an_estimated_date_keeps_its_effect():
    assert 165 <= run_case("estimated_holiday", "AE", 160).forecast["point"].max() <= 195


@pytest.mark.parametrize("country", ["AE", "AL", "CN", "ID", "KR", "MY", "NG", "SG", "TR"])
def test_holiday_names_have_no_label_that_depends_on_the_occurrence(country):
    days = np.array(["2020-01-01", "2040-01-01"], "datetime64[D]")
    names = get_holiday_table(country, days).dates_by_name
    assert names and not [name for name in names if "estimated" in name or "substituted" in name]


def test_effects_keyed_by_labelled_names_get_the_columns_that_they_were_fitted_to():
    names = ["Eid al-Fitr", "Eid al-Fitr (estimated)"]
    labelled_columns = build_daily_columns("AE", "2024-01-01", "2041-01-01", names)[names]
    merged_column = build_daily_columns("AE", "2024-01-01", "2041-01-01")["Eid al-Fitr"]
    assert labelled_columns.any().all() and labelled_columns.sum(axis=1).equals(merged_column)


@pytest.mark.parametrize(
    ("country", "date", "is_weekend"),
    [
        ("AE", "2021-06-04", True),  # Friday
        ("AE", "2021-06-06", False),
        ("AE", "2022-06-03", False),
        ("AE", "2022-06-05", True),
        ("MY-KDH", "2024-06-07", True),
        ("MY-KUL", "2024-06-07", False),
        ("CN", "2024-02-04", False),  # a Sunday that was declared a working day
        ("LK", "2140-01-02", True),  # a Saturday after the last supported year
        ("LK", "2140-01-04", False),
    ],
)
def test_weekends_depend_on_the_date_and_the_subdivision(country, date, is_weekend):
    days = np.array([date], "datetime64[D]")
    assert (days[0] in get_holiday_table(country, days).weekend_dates) == is_weekend


def test_a_holiday_on_a_former_weekend_day_is_not_on_a_working_day():
    columns = build_daily_columns("AE", "2021-01-01", "2027-01-02")  # both New Year's Days are Fridays
    assert columns.loc[["2021-01-01", "2027-01-01"], "holiday on a working day"].tolist() == [0, 1]


@pytest.mark.parametrize("country", ["DE-Augsburg", "de-augsburg", "DE-AUGSBURG"])
def test_a_subdivision_matches_in_any_case(country):
    assert build_daily_columns(country, "2024-08-08", "2024-08-09")["holiday on a working day"].item() == 1


@pytest.mark.parametrize(("country", "message"), [("Atlantis", "ISO"), ("MON", "ISO"), ("DE-XX", "BY")])
def test_an_unknown_country_is_rejected(country, message):
    with pytest.raises(foreproof.InputError, match=f"dataset.country={country}.*{message}"):
        run_pipeline(build_frame(generate_seasonal_series(60), "D"), f"dataset.country={country}")


@pytest.mark.parametrize("year", [holidays.LK.start_year - 2, holidays.LK.end_year + 2])
def test_unsupported_years_get_fixed_date_holidays_and_a_notice(year):
    columns = build_daily_columns("LK", f"{year}-01-01", f"{year + 1}-01-01")
    assert list(columns.index[columns["Christmas Day"] == 1]) == [pd.Timestamp(year, 12, 25)]
    table = build_frame(generate_seasonal_series(60), "D", f"{year}-01-01")
    result = run_pipeline(table, "dataset.country=LK", "backtest=none", "models=[naive]")
    assert str(holidays.LK.end_year) in get_notices(result, "holiday-years")["message"].iloc[0]


def test_a_horizon_after_the_last_supported_year_gets_one_notice():
    panel = {name: generate_seasonal_series(60) for name in "ab"}
    table = build_frame(panel, "D", f"{holidays.LK.end_year}-10-20")
    result = run_pipeline(table, "dataset.country=LK", "backtest=none", "models=[naive]", horizon=28)
    assert len(get_notices(result, "holiday-years")) == 1


def test_forecast_dates_skip_the_holidays_of_a_market():
    expected_dates = pd.bdate_range("2024-12-23", "2025-01-07").drop(["2024-12-25", "2025-01-01"])
    result = run_case("market_holidays", "NYSE", 10)
    assert list(result.forecast["time"]) == list(expected_dates)
    assert "NYSE" in get_notices(result, "holidays-skipped")["message"].item()


@pytest.mark.parametrize(
    ("absent_dates", "settings", "skipped_dates"),
    [
        ([], [], []),
        (["2023-12-25"], [], []),
        (["2022-12-25", "2023-12-25"], [], ["2024-12-25"]),
        (list(holidays.IT(years=range(2022, 2025))), [], ["2024-12-25", "2024-12-26"]),
        (list(holidays.IT(years=range(2022, 2025))), ["dataset.absent=zero"], []),
    ],
)
def test_only_holidays_that_are_always_absent_are_skipped(absent_dates, settings, skipped_dates):
    table = build_frame(generate_seasonal_series(1000, period=7), "D", "2022-03-27")
    table = table[~table["time"].isin(pd.to_datetime(absent_dates))]
    overrides = ("dataset.country=IT", "backtest=none", "models=[naive]", *settings)
    times = run_pipeline(table, *overrides, horizon=8).forecast["time"]
    assert list(times) == list(pd.date_range("2024-12-21", periods=20).drop(skipped_dates)[:8])


def test_the_weekly_pattern_stays_aligned_after_a_skipped_holiday():
    days = pd.bdate_range("2023-01-02", "2024-12-20")
    days = days[~days.isin(pd.to_datetime(list(holidays.NYSE(years=[2023, 2024]))))]
    table = pd.DataFrame({"id": "a", "time": days, "y": 100.0 + 10 * days.day_of_week})
    forecast = run_pipeline(table, "dataset.country=NYSE", "backtest=none", horizon=10).forecast
    np.testing.assert_allclose(forecast["point"], 100 + 10 * forecast["time"].dt.day_of_week, atol=1)


@pytest.mark.parametrize("model", ["autoregression", "gradient_boosting", "empirical"])
def test_a_batch_model_forecasts_the_effect_of_one_holiday(model):
    days = pd.date_range("2021-01-01", "2024-04-05")
    expected = 100 + 80 * days.isin(["2021-04-04", "2022-04-17", "2023-04-09", "2024-03-31"])
    y = expected[:-10] + np.random.default_rng(0).normal(0, 1, len(days) - 10)
    overrides = ("dataset.country=IT", "backtest=none", f"models=[{model}]")
    forecast = run_pipeline(build_frame(y, "D", days[0]), *overrides, horizon=10).forecast
    np.testing.assert_allclose(forecast["point"], expected[-10:], atol=4)


def test_hourly_data_keeps_the_earlier_years_that_contain_a_holiday():
    times = pd.date_range("2022-12-01", "2023-12-25 23:00", freq="h")
    expected = 100 - 40 * ((times.month == 12) & (times.day == 25))
    y = expected[:-24] + np.random.default_rng(0).normal(0, 1, len(times) - 24)
    overrides = ("dataset.country=US", "backtest=none", "models=[theta]")
    forecast = run_pipeline(build_frame(y, "h", times[0]), *overrides, horizon=24).forecast
    np.testing.assert_allclose(forecast["point"], 60, atol=2)
