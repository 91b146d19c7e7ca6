"""A seeded generator for each kind of series in cases/model_cases.json.

Each returns a table with the case's columns, and the keys of the case's `truth` that depend on the seed.
"""

import holidays
import numpy as np
import pandas as pd


def build_table(y, freq, start="2018-01-01", target="value", **columns):
    return pd.DataFrame({"date": pd.date_range(start, periods=len(y), freq=freq), target: y, **columns})


def add_noise(rng, mean, standard_deviation, horizon):
    """Return the training values: `mean` plus noise, without the last `horizon` steps."""
    return (mean + rng.normal(0, 1, len(mean)) * standard_deviation)[: len(mean) - horizon]


def append_future_rows(y, horizon):
    return np.append(y, [np.nan] * horizon)


def generate_monthly_cycle(rng, length):
    return np.sin(2 * np.pi * (np.arange(length) + rng.integers(12)) / 12)


def generate_level_shift(rng):
    shift = rng.choice([-140, 160]) * (np.arange(96) >= rng.integers(70, 79))
    mean = 300 + 28 * generate_monthly_cycle(rng, 96) + shift
    return build_table(add_noise(rng, mean, 5, 12), "MS"), {"values": mean[-12:]}


def generate_lockdown_echo(rng):
    mean = (1000 + 2 * np.arange(86)) * (1 + 0.18 * generate_monthly_cycle(rng, 86))
    y, start = add_noise(rng, mean, 20, 12), rng.integers(58, 67)
    y[start : start + 3] *= np.array([0.15, 0.25, 0.6]) * rng.uniform(0.8, 1.2)
    return build_table(y, "MS"), {"values": mean[-12:]}


def generate_spike_near_end(rng):
    y = rng.normal(80, 5, 90).round()
    y[-rng.integers(2, 5)] = rng.uniform(600, 3000)
    return build_table(y, "W-MON"), {}


def generate_zeros_before_launch(rng):
    mean = 500 + 180 * generate_monthly_cycle(rng, 96)
    y = add_noise(rng, mean, 15, 12) * (np.arange(84) >= rng.integers(40, 50))
    return build_table(y, "MS"), {"values": mean[-12:]}


def generate_discontinued(rng):
    y = add_noise(rng, 400 + 220 * generate_monthly_cycle(rng, 74), 20, 0)
    y[-rng.integers(8, 20) :] = 0
    return build_table(y, "MS"), {}


def generate_percent_near_100(rng):
    mean = 98 / (1 + np.exp(-(np.arange(60) - rng.uniform(24, 28)) / 8))
    cells = [f"{value:.2f}%" for value in add_noise(rng, mean, 0.3, 0)]
    return build_table(cells, "MS", target="coverage_pct"), {}


def generate_lunar_new_year(rng):
    days = pd.date_range("2019-01-01", "2025-02-03")
    mean = np.array([1050.0] * 5 + [900, 850])[days.day_of_week]
    first_offset, last_offset = rng.integers(-4, 0), rng.integers(3, 10)
    for year in range(2019, 2026):
        new_year = min(holidays.CN(years=year, language="en_US").get_named("Spring Festival"))
        offsets = (days - pd.Timestamp(new_year)).days
        mean[(offsets >= first_offset) & (offsets <= last_offset)] *= 0.3
    return build_table(add_noise(rng, mean, 30, 20), "D", days[0]), {"values": mean[-20:]}


def generate_first_of_month(rng):
    days = pd.date_range("2022-01-01", periods=rng.integers(700, 1300))
    is_large = days.is_month_end if rng.random() < 0.5 else days.is_month_start
    mean = np.array([440.0, 420, 400, 400, 420, 340, 320])[days.day_of_week]
    mean += 500 * is_large + 250 * (days.day == rng.integers(10, 26))
    return build_table(add_noise(rng, mean, 15, 56), "D", days[0]), {"values": mean[-56:]}


def generate_text_regressor(rng):
    codes = rng.choice(3, 314, p=[0.7, 0.2, 0.1])
    mean = np.resize([150.0, 180, 170, 180, 200, 240, 280], 314) + np.array([0, 60, 180])[codes]
    y = append_future_rows(add_noise(rng, mean, 8, 14), 14)
    return build_table(y, "D", promo=np.array(["none", "flyer", "tv"])[codes]), {"values": mean[-14:]}


def generate_promotion_flop(rng):
    y, promo = rng.poisson(21, 104).astype(float), np.zeros(108)
    indices = np.arange(8, 100, 17) + rng.integers(-3, 4, 6)
    y[indices], y[-1] = rng.uniform(600, 1300, 6).round(), 35
    promo[[*indices, 103]] = 1
    return build_table(append_future_rows(y, 4), "W-MON", promo=promo), {}


def generate_u_shaped_regressor(rng):
    temperature = np.append(rng.normal(17, 6, 730).round(1), [31, 17, 5])
    mean = 4000 + 6 * (temperature - 17) ** 2
    y = append_future_rows(add_noise(rng, mean, 50, 3), 3)
    return build_table(y, "D", temp=temperature), {"values": mean[-3:]}


def generate_epidemic_trough(rng):
    weeks = np.arange(262)
    peak_weeks = 26 + 52.18 * np.arange(5) + rng.normal(0, 2, 5)
    epidemic_waves = rng.uniform(20_000, 50_000, 5) @ np.exp(
        -0.5 * ((weeks - peak_weeks[:, None]) / 4.5) ** 2
    )
    return build_table(
        ((800 + epidemic_waves) * rng.lognormal(0, 0.07, 262)).round(), "W-SAT", "2021-07-03"
    ), {}


def generate_solar_winter(rng):
    times = pd.date_range("2023-06-01", "2023-12-09 23:00", freq="h")
    half_day_hours = 6 + 2 * np.cos(2 * np.pi * (times.day_of_year.to_numpy() - 172) / 365)
    elevation = np.maximum(1 - ((times.hour.to_numpy() - 12) / half_day_hours) ** 2, 0)
    clear_sky_index = rng.uniform(0.55, 1.15, len(times) // 24).repeat(24)
    return build_table(np.minimum(800 * elevation * clear_sky_index, 800).round(1), "h", times[0]), {}


def generate_mean_reversion(rng):
    deviations = np.zeros(2000)
    for index, innovation in enumerate(rng.normal(0, 1, 1999), 1):
        deviations[index] = 0.9 * deviations[index - 1] + innovation
    length = 600 + np.abs(deviations[600:]).argmax() + 1  # the last value has the largest deviation
    last_deviation = deviations[length - 1]
    expected = {"values": 50 + last_deviation * 0.9 ** np.arange(1, 29), "atol": 0.3 * abs(last_deviation)}
    return build_table(50 + deviations[:length], "D"), expected


def generate_panel_level_shift(rng):
    mean = 100.0 + 100 * (np.arange(96) >= rng.integers(60, 70))
    tables = [build_table(add_noise(rng, mean, 2, 0), "MS", item=f"s{index:02}") for index in range(30)]
    return pd.concat(tables), {}


def generate_one_return(rng):
    y = rng.negative_binomial(1, 0.13, 90).astype(float)
    y[rng.integers(10, 80)] = -1
    return build_table(y, "W-MON"), {}


def generate_year_ahead_hourly(rng):
    hours = np.arange(17_520)
    noise = pd.Series(rng.normal(0, 1200, len(hours))).ewm(alpha=0.05).mean().to_numpy()
    yearly_cycle, daily_cycle = np.cos(2 * np.pi * hours / 8766), -np.cos(2 * np.pi * hours / 24)
    y = 4400 + 300 * yearly_cycle + 550 * daily_cycle - 300 * (hours // 24 % 7 < 2) + noise
    return build_table(y[240:].round(), "h", "2022-01-11"), {}
