"""The quantile loss at the deciles, which the accuracy benchmarks share."""

import numpy as np
import pandas as pd

# The interval levels whose bounds include every decile.
LEVELS = (20, 40, 60, 80, 95)
LEVELS_OVERRIDE = f"forecast.levels={list(LEVELS)}"
DECILES = np.arange(1, 10) / 10
DECILE_COLUMNS = ["lo_80", "lo_60", "lo_40", "lo_20", "point", "hi_20", "hi_40", "hi_60", "hi_80"]


def compute_quantile_losses(forecasts: pd.DataFrame) -> pd.Series:
    """Return twice each row's mean pinball loss at the DECILES. It is NaN if `y` or a decile is."""
    errors = forecasts[["y"]].to_numpy() - forecasts[DECILE_COLUMNS].to_numpy()
    return pd.Series(2 * (errors * (DECILES - (errors < 0))).mean(axis=1), forecasts.index)
