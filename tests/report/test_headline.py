"""The headline sentences, and the list of series."""

import re

import numpy as np
import pandas as pd
import pytest

from foreproof.report.files import write_report
from foreproof.report.sections import series_list
from foreproof.report.settings import ReportSettings
from foreproof.storage.workspace import Workspace

FAST_OVERRIDES = ("backtest=none", "evidence.limit=0", "transform.scale=none")


def test_the_headline_of_daily_sales_compares_the_horizon_total_with_the_preceding_week(single_series_run):
    total, previous_value = (
        single_series_run.result.forecast["mean"].sum(),
        single_series_run.result.series["y"][-7:].sum(),
    )
    text = single_series_run.read_section("forecast")
    assert text.startswith(
        f"The forecast total of sales for the 7 days from 2021-10-31 to 2021-11-06 is {total:.1f}."
    )
    assert f"the preceding 7 days ({previous_value:.1f})." in text


def test_the_headline_of_hourly_load_compares_the_peak_with_the_same_hours_a_week_earlier(save_run):
    hours = np.arange(24 * 21)
    load = 2000 + hours + 500 * np.sin((hours - 12) * np.pi / 12)
    frame = pd.DataFrame({"time": pd.date_range("2021-01-04", periods=len(hours), freq="h"), "load": load})
    run = save_run(frame, *FAST_OVERRIDES, horizon=48)
    peak, previous_value = run.result.forecast["point"].max(), load[-168:-120].max()
    text = run.read_section("forecast")
    assert re.match(
        rf"The forecast peak of load for the 48 hours .* is {peak:,.0f}, at 2021-01-25 18:00 \(95%", text
    )
    assert (
        f"{peak / previous_value - 1:.0%} above the same hours a week earlier ({previous_value:,.0f})" in text
    )


@pytest.mark.parametrize(
    ("target", "is_integer", "overrides", "statistic"),
    [
        ("y", True, (), "total"),
        ("y", False, (), "average"),
        ("UnitPrice", True, (), "average"),
        ("beds_occupied", True, (), "average"),
        ("revenue", False, (), "total"),
        ("revenue", False, ("report.headline=peak",), "peak"),
    ],
)
def test_the_statistic_depends_on_the_target_name_and_the_setting(
    save_run, generate_daily_sales, target, is_integer, overrides, statistic
):
    frame = (
        generate_daily_sales(30).round({"sales": 0 if is_integer else 2}).rename(columns={"sales": target})
    )
    text = save_run(frame, *FAST_OVERRIDES, *overrides).read_section("forecast")
    assert text.startswith(f"The forecast {statistic} of {target} ")


def test_monthly_data_are_compared_with_a_year_earlier_and_with_the_preceding_months(
    save_run, generate_daily_sales
):
    frame = generate_daily_sales(36, freq="MS").assign(sales=100.0 + np.arange(36))
    text = save_run(frame, "models=[naive]", *FAST_OVERRIDES, horizon=3).read_section("forecast")
    assert (
        "is 405.0. That is 8% above the same months a year earlier (375.0), and 1% above the preceding 3"
        in text
    )


def test_a_panel_total_sums_the_series_with_a_common_end_time_and_counts_the_others(panel_run):
    total = panel_run.result.forecast.query("id != 'shop 111'")["mean"].sum()
    previous_value = panel_run.result.series.query("id != 'shop 111'").groupby("id").tail(7)["y"].sum()
    text = panel_run.read_section("forecast")
    assert text.startswith("Summed over 119 series")
    assert f"is {total:,.0f}." in text and f"the preceding 7 days ({previous_value:,.0f})" in text
    assert "leaves out 1 series whose data end at another time" in text


def test_prices_are_averaged_over_the_series(save_run, generate_daily_sales):
    frames = [
        generate_daily_sales(30).assign(id=name, sales=price) for name, price in (("a", 2.5), ("b", 4.5))
    ]
    frame = pd.concat(frames).rename(columns={"sales": "price"})
    text = save_run(frame, *FAST_OVERRIDES, id="id").read_section("forecast")
    assert re.match(r"Averaged over 2 series, the forecast average of price .* is 3\.500\.", text)


def test_every_series_is_listed_with_its_forecast_and_accuracy(panel_run):
    text = panel_run.read_section("series")
    rows = panel_run.result.backtest.query("chosen and id == 'shop 105'")
    total = panel_run.result.forecast.query("id == 'shop 105'")["mean"].sum()
    wape = (rows["point"] - rows["y"]).abs().sum() / rows["y"].sum()
    assert all(series_id in text for series_id in panel_run.result.series["id"].unique())
    assert re.search(rf"shop 105 {total:.0f} \d+ \S+ {wape:.1%} ", text)


def test_beyond_the_limit_the_largest_series_are_listed_and_the_limit_is_stated(
    save_run, generate_daily_sales, monkeypatch
):
    frame = pd.concat(
        generate_daily_sales(20).assign(id=f"s{shop_index}", sales=shop_index**2 + 0.5)
        for shop_index in range(2, 6)
    )
    run = save_run(frame, *FAST_OVERRIDES, id="id")
    monkeypatch.setattr(series_list, "MAX_SERIES_COUNT", 2)
    write_report(Workspace(run.root), ReportSettings(), {})
    text = run.read_section("series")
    assert re.findall(r"\bs\d", text) == ["s5", "s4"] and "The largest 2 of 4 series" in text


def test_a_series_that_totals_the_others_is_not_added_to_them(save_run, generate_daily_sales):
    states = [
        generate_daily_sales(60, seed).round({"sales": 0}).assign(id=f"state {seed}") for seed in range(3)
    ]
    national_total = states[0].assign(id="US", sales=sum(state["sales"] for state in states))
    expected, actual = (
        save_run(pd.concat(frames), "evidence.limit=0", id="id")
        for frames in (states, [national_total, *states])
    )
    text = actual.read_section("forecast")
    assert text.startswith(expected.read_section("forecast").split(" The sum of the series")[0])
    assert "It leaves out US, which is a total of other series." in text
    assert "US (a total)" in actual.read_section("series")
    for name in ("forecast", "error_by_step", "error_by_window"):
        pd.testing.assert_frame_equal(actual.read_curve(name), expected.read_curve(name))


def test_a_series_whose_last_values_are_blank_is_in_the_total_for_the_common_horizon(
    save_run, generate_daily_sales
):
    complete_series, trailing_blank_series = (
        generate_daily_sales(30).assign(id=name, sales=value) for name, value in (("a", 10.0), ("b", 1.0))
    )
    trailing_blank_series.loc[28:, "sales"] = np.nan
    text = save_run(
        pd.concat([complete_series, trailing_blank_series]), *FAST_OVERRIDES, id="id"
    ).read_section("forecast")
    assert "from 2021-02-03 to 2021-02-09 is 77.00. That is level with the preceding 7 days (77.00)." in text


def test_a_series_with_no_history_in_the_reference_period_is_counted_in_the_comparison(
    save_run, generate_daily_sales
):
    frames = [generate_daily_sales(30).assign(id=name, sales=10.0) for name in "abc"]
    text = save_run(
        pd.concat([*frames[:2], frames[2][-4:]]), "models=[naive]", *FAST_OVERRIDES, id="id"
    ).read_section("forecast")
    assert (
        "is 210.0. That is 17% above the preceding 7 days (180.0, without 1 series that started later)."
        in text
    )


def test_an_hourly_horizon_across_a_dst_transition_keeps_its_length_and_shows_midnight(
    save_run, generate_daily_sales
):
    frame = generate_daily_sales(24 * 83, freq="h", tz="Europe/Berlin")
    text = save_run(frame, *FAST_OVERRIDES, horizon=48).read_section("forecast")
    assert "48 hours from 2021-03-28 00:00 to 2021-03-30 00:00" in text and "the preceding 48 hours" in text
