"""Extend a large panel's default backtest into the past, on a small rotating sample of its series.

Series share shocks, so the significance test needs many cutoffs more than it needs many series at each one.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from foreproof.backtest.windows import BacktestWindow, WindowPlanner
from foreproof.forecasting.panel_source import SeriesExtents
from foreproof.scoring.significance import SAMPLE_SERIES_COUNT

# The minimum at which tests/scoring/loss_simulations.py has 60% power for a 20% gain, plus a margin.
SAMPLED_CUTOFF_COUNT = 15
_SERIES_PER_SAMPLED_SERIES = 200


def add_sampled_windows(planner: WindowPlanner, extents: SeriesExtents) -> WindowPlanner:
    """Return `planner` with earlier windows for a sample of series, which differs at each cutoff."""
    windows = planner.list_earlier_windows(SAMPLED_CUTOFF_COUNT)
    if not windows:
        return planner
    has_median_length = extents.first_ticks <= planner.end_tick + 1 - planner.median_length
    id_hashes = np.unique(
        extents.id_hashes[has_median_length & (extents.last_ticks > planner.end_tick - windows[0].horizon)]
    )
    sample_size = min(
        max(planner.series_count // _SERIES_PER_SAMPLED_SERIES, SAMPLE_SERIES_COUNT), len(id_hashes)
    )
    windows_by_id_hash: dict[int, list[BacktestWindow]] = defaultdict(list)
    for window in windows:
        # The seed is the cutoff, so that appended rows keep each sample and reuse its cached windows.
        rng = np.random.default_rng(window.cutoff % 2**64)
        for id_hash in rng.choice(id_hashes, sample_size, replace=False).tolist():
            windows_by_id_hash[id_hash].append(replace(window, panel_fit_cutoff=windows[0].cutoff))
    return replace(planner, sampled_windows=dict(windows_by_id_hash))
