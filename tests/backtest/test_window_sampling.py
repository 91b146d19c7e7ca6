import numpy as np
import pandas as pd
import pytest
from panel_models import PANEL_MODEL_OVERRIDE
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof.backtest import panel_artifacts
from foreproof.backtest.settings import Scheme
from foreproof.backtest.window_sampling import add_sampled_windows
from foreproof.backtest.windows import WindowPlanner
from foreproof.core.calendar import Calendar
from foreproof.forecasting.panel_source import SeriesExtents


@pytest.fixture(scope="module")
def frame():
    return build_frame({f"s{seed}": generate_seasonal_series(100, seed) for seed in range(160)})


def run_backtest(frame, *overrides):
    return run_pipeline(frame, "models=[naive]", "workers=1", *overrides, horizon=3)


def list_windows(result):
    windows = result.backtest[["cutoff", "id"]].drop_duplicates()
    return windows.sort_values(["cutoff", "id"], ignore_index=True)


def test_a_large_panel_has_15_sampled_cutoffs_of_3_series_each_in_any_row_order(frame):
    windows = list_windows(run_backtest(frame))
    assert windows.groupby("cutoff").size().tolist() == [3] * 15 + [160] * 3
    assert windows["id"][:45].nunique() > 30
    pd.testing.assert_frame_equal(list_windows(run_backtest(frame[::-1])), windows)


def test_an_explicit_count_has_no_sample(frame):
    windows = list_windows(run_backtest(frame, "backtest.schemes.expanding.count=3"))
    assert windows.groupby("cutoff").size().tolist() == [160] * 3


def test_the_sampled_windows_add_one_fit_of_a_panel_model(frame, monkeypatch):
    fit_panel_model, cutoffs = panel_artifacts.fit_panel_model, []

    def record_fit(spec, model, sample):
        cutoffs.append(sample[0].window.cutoff)
        return fit_panel_model(spec, model, sample)

    monkeypatch.setattr(panel_artifacts, "fit_panel_model", record_fit)
    result = run_backtest(frame, PANEL_MODEL_OVERRIDE)
    assert result.backtest.query("model == 'pooled'")["cutoff"].nunique() == 18
    assert len(cutoffs) == 5  # the final fit, the three default windows, and the sample


def test_series_whose_id_hashes_collide_get_each_sampled_window_once():
    extents = SeriesExtents(np.zeros(200, np.int64), np.full(200, 99), np.arange(200) % 4, 99)
    planner = add_sampled_windows(WindowPlanner(Scheme(), Calendar(), 3, 200, 99, 100), extents)
    assert planner.sampled_windows
    assert all(len(set(windows)) == len(windows) for windows in planner.sampled_windows.values())
