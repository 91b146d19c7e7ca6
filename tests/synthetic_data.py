"""Seeded synthetic series, and a pipeline run without the report or the window cache."""

import numpy as np
import pandas as pd

import foreproof


def generate_seasonal_series(length, seed=0, period=12, noise=0.04):
    """Return a positive series with a linear trend, a multiplicative season and lognormal noise."""
    steps, rng = np.arange(length), np.random.default_rng(seed)
    season = 1 + 0.25 * np.sin(2 * np.pi * steps / period + seed)
    return (100 + steps * 50 / length) * season * np.exp(rng.normal(0, noise, length))


def build_frame(values, freq="MS", start="2010-01-01", **columns):
    """Return a long table with one series for an array, or a panel for a dictionary of arrays."""
    panel = values if isinstance(values, dict) else {"a": values}
    frames = [
        pd.DataFrame({"id": name, "time": pd.date_range(start, periods=len(y), freq=freq), "y": y, **columns})
        for name, y in panel.items()
    ]
    return pd.concat(frames, ignore_index=True)


def run_pipeline(table, *overrides, horizon=None):
    default_overrides = ("report=none", "evidence.limit=0", "reuse.enabled=false")
    return foreproof.run(
        table, *default_overrides, *overrides, time="time", target="y", id="id", horizon=horizon
    )


def get_notices(result, kind):
    return result.notices[result.notices["kind"] == kind]


def generate_vintages(completeness=(0.6, 0.8, 0.9), delay_days=0, seed=0, length=60, ids="ab"):
    """Return weekly snapshots of series near 100. `completeness` is the reported fraction, by age."""
    rng, times = np.random.default_rng(seed), pd.date_range("2023-01-07", periods=length, freq="7D")
    releases, rows = np.tril_indices(length)
    ages = np.minimum(releases - rows, len(completeness))
    frames = []
    for name in ids:
        fractions = np.append(completeness, 1)[ages] + rng.normal(0, 0.02, len(ages)) * (
            ages < len(completeness)
        )
        y = rng.normal(100, 3, length)[rows] * fractions
        as_of = times[releases] + pd.Timedelta(days=delay_days)
        frames.append(pd.DataFrame({"id": name, "time": times[rows], "as_of": as_of, "y": y}))
    return pd.concat(frames, ignore_index=True)
