import numpy as np
import pandas as pd
import pytest
from synthetic_data import build_frame, generate_seasonal_series, get_notices, run_pipeline

from foreproof import InputError
from foreproof.prediction import stored_forecast
from foreproof.storage.parquet import read_batches


def test_a_long_horizon_is_forecast_in_smaller_batches_with_the_same_result(monkeypatch):
    frame = build_frame(
        {
            f"s{index}": generate_seasonal_series(2 if index == 2 else 60, index, noise=0.02 * (index + 1))
            for index in range(5)
        }
    )
    settings = "models=[naive,drift,bayes]", "forecast.model=best"
    single_batch_result = run_pipeline(frame, *settings)
    monkeypatch.setattr(stored_forecast, "BATCH_ROWS", 24)
    multi_batch_result = run_pipeline(frame, *settings)
    assert [len(batch) for batch in read_batches(multi_batch_result._workspace.forecast)] == [24, 24, 12]
    pd.testing.assert_frame_equal(multi_batch_result.forecast, single_batch_result.forecast, check_exact=True)


@pytest.mark.parametrize("horizon", [9000, 100_000])
def test_dates_past_the_year_9999_are_rejected(horizon):
    with pytest.raises(InputError, match=r"year 9999\. Lower forecast\.horizon"):
        run_pipeline(build_frame(generate_seasonal_series(20), "YS"), "models=[naive]", horizon=horizon)


def test_the_point_and_an_interval_do_not_depend_on_the_other_levels():
    frame, columns = build_frame(generate_seasonal_series(80)), ["point", "mean", "lo_80", "hi_80"]
    default_forecast = run_pipeline(frame).forecast
    other_forecast = run_pipeline(
        frame, "forecast.levels=[30,80,99]", "forecast.quantiles=[0.9,0.95]"
    ).forecast
    pd.testing.assert_frame_equal(other_forecast[columns], default_forecast[columns], check_exact=True)
    assert (
        other_forecast["q_0.9"].equals(other_forecast["hi_80"])
        and other_forecast["q_0.95"].between(other_forecast["hi_80"], other_forecast["hi_99"]).all()
    )


def test_levels_with_the_same_column_name_are_deduplicated():
    result = run_pipeline(
        build_frame(generate_seasonal_series(40)), "models=[naive]", "forecast.levels=[66.666666,66.6666667]"
    )
    assert list(result.forecast)[5:] == ["mean", "lo_66.6667", "hi_66.6667", "cutoff"]


def test_a_christmas_peak_with_three_occurrences_is_forecast_within_10_percent():
    days = pd.date_range("2015-03-01", periods=7 * 202).day_of_year.to_numpy()
    expected_values = 100 * (1 + np.exp((days - 358) / 10) * (days <= 358)).reshape(-1, 7).mean(axis=1)
    sales = expected_values[:150] * np.random.default_rng(0).lognormal(0, 0.1, (12, 150))
    result = run_pipeline(build_frame(dict(enumerate(sales)), "W"), "backtest=none", horizon=52)
    points = result.forecast.groupby("step")["point"].mean()
    assert points.to_numpy()[expected_values[150:].argmax()] == pytest.approx(
        expected_values[150:].max(), rel=0.1
    )


@pytest.mark.parametrize(("week_count", "notice_count"), [(40, 0), (80, 1), (104, 0)])
def test_a_yearly_season_with_too_few_cycles_to_test_gives_one_notice(week_count, notice_count):
    result = run_pipeline(
        build_frame(
            {"a": generate_seasonal_series(week_count), "b": generate_seasonal_series(week_count)}, "W"
        ),
        "models=[naive]",
    )
    assert len(get_notices(result, "untested-season")) == notice_count


def test_the_csv_of_hourly_data_has_the_time_of_day_of_a_midnight_cutoff(tmp_path):
    frame = build_frame(generate_seasonal_series(49), "h", "2024-01-01")
    run_pipeline(frame, "models=[naive]", "backtest=none", horizon=2).save(tmp_path / "run")
    cutoffs = pd.read_csv(tmp_path / "run/data/output/forecast.csv")["cutoff"]
    assert cutoffs.tolist() == ["2024-01-03 00:00:00"] * 2
