import json

import pandas as pd
import pytest
from panel_models import PANEL_MODEL_OVERRIDE
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof.storage import series_table


def test_the_batch_size_changes_no_result(monkeypatch):
    frame = build_frame({f"s{seed}": generate_seasonal_series(48 + seed % 5, seed) for seed in range(70)})
    overrides = "models=[naive,theta]", PANEL_MODEL_OVERRIDE, "+backtest.schemes.last.kind=holdout"
    expected = run_pipeline(frame, *overrides, horizon=3)
    monkeypatch.setattr(series_table, "BATCH_SERIES", 3)
    actual = run_pipeline(frame, *overrides, horizon=3)
    for name in "backtest", "forecast", "scores":
        pd.testing.assert_frame_equal(getattr(actual, name), getattr(expected, name), check_exact=True)
    assert actual._workspace.summary.read_bytes() == expected._workspace.summary.read_bytes()


def test_the_summary_wape_and_bias_exclude_a_series_that_is_a_total():
    panel = {name: generate_seasonal_series(60, seed) for seed, name in enumerate(("north", "south", "west"))}
    result = run_pipeline(build_frame(panel | {"Total": sum(panel.values())}), "models=[theta]", horizon=3)
    rows = result.backtest.query("chosen and id != 'Total'")
    errors, summary = rows["point"] - rows["y"], json.loads(result._workspace.summary.read_bytes())
    assert "Total" in set(result.backtest["id"])
    assert summary["backtest"]["wape"] == pytest.approx(errors.abs().sum() / rows["y"].abs().sum())
    assert summary["backtest"]["bias"] == pytest.approx(
        errors.groupby([rows["id"], rows["cutoff"]]).mean().mean()
    )
