"""Synthetic sales with the columns that the features of features.py read."""

import numpy as np
import pandas as pd
from harness import generate_panel

SERIES_PER_REGION = 40
STOCK_OUT_PROBABILITY = 0.03
# The fraction of the final value in a period's first, second and third report.
REPORTED_FRACTIONS = (0.8, 0.95, 1.0)


def generate_inputs(
    series_count: int, length: int, freq: str, period: int, horizon: int
) -> dict[str, pd.DataFrame]:
    """Return the input tables by name. `length` is the number of observed values in each series."""
    table = generate_panel(series_count, length + horizon, freq, period)
    rng = np.random.default_rng(2)
    series_indices, steps = np.divmod(np.arange(len(table)), length + horizon)
    prices = rng.uniform(8, 12, len(table)).round(2)
    table = table.assign(
        y=(table["y"] * (prices / 10) ** -2).round(2),
        price=prices,
        region=[f"region {index}" for index in series_indices // SERIES_PER_REGION],
        in_stock=rng.random(len(table)) > STOCK_OUT_PROBABILITY,
    )
    is_observed = steps < length
    return {
        "history": table[is_observed],
        "planned": table.assign(y=table["y"].where(is_observed)),
        "vintages": generate_vintages(table[is_observed], freq),
        "scenario": table.loc[~is_observed, ["id", "time"]].assign(price=9.0),
        "update": table[steps >= length].assign(y=table["y"].where(steps == length)),
        "actuals": table,
    }


def generate_vintages(history: pd.DataFrame, freq: str) -> pd.DataFrame:
    """Return a row for each report of each value. Its first is published in its own period."""
    step = pd.tseries.frequencies.to_offset(freq)
    reports = pd.concat(
        history[["id", "time"]].assign(
            published=history["time"] + age * step, y=(history["y"] * fraction).round(2)
        )
        for age, fraction in enumerate(REPORTED_FRACTIONS)
    )
    return reports[reports["published"] <= history["time"].max()]
