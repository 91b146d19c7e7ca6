"""On runs of the real pipeline, the leaderboard and the comparison agree with the stored scores."""

import json

import numpy as np
import pandas as pd
import pytest
from synthetic_data import build_frame, run_pipeline

from foreproof.comparison.commands import compare
from foreproof.core.errors import InputError
from foreproof.report.leaderboard_text import format_leaderboards
from foreproof.scoring.stored_leaderboard import build_leaderboards
from foreproof.storage.workspace import Workspace

BEST_OVERRIDES = ("models=[seasonal_naive,drift]", "forecast.model=best")


def generate_shop_panel():
    """Return monthly series that differ in scale and end date, with rising noise. The first is constant."""
    rng, series = np.random.default_rng(0), {}
    for index in range(6):
        steps = np.arange(144 - 6 * index)
        pattern = 100 + 20 * np.sin(steps * np.pi / 6) + rng.normal(0, 1 + steps / 30)
        series[f"shop{index}"] = (10**index - 1) * pattern + 1
    return build_frame(series)


def save_run(directory, frame, *overrides):
    return run_pipeline(frame, *overrides, "workers=1", horizon=3).save(directory)


def compare_as_json(capsys, base, other, **options):
    compare(str(base), str(other), json=True, **options)
    return json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def runs_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    save_run(directory / "naive", generate_shop_panel(), "models=[naive]")
    save_run(directory / "best", generate_shop_panel(), *BEST_OVERRIDES)
    save_run(directory / "none", generate_shop_panel(), "models=[naive]", "backtest=none")
    return directory


@pytest.mark.parametrize("metric", ["mae", "mase", "rmse", "smape", "pinball", "interval_score_95"])
def test_a_compared_loss_equals_the_stored_score(runs_directory, capsys, metric):
    result = compare_as_json(capsys, runs_directory / "naive", runs_directory / "best", metric=metric)
    scores = json.loads(Workspace(runs_directory / "best").scores.read_text())["expanding"]
    assert result["loss"]["other"] == pytest.approx(scores["best"][metric])
    assert result["verdict"] == "better"


def test_a_constant_series_is_excluded_from_mase_with_a_note(runs_directory, capsys):
    result = compare_as_json(capsys, runs_directory / "naive", runs_directory / "best")
    assert (result["metric"], result["series"], result["improved"]) == ("mase", 5, 5)
    window_count = (
        pd.read_parquet(runs_directory / "best/data/interim/backtest/windows.parquet")
        .eval("id == 'shop0'")
        .sum()
    )
    assert result["notes"] == [f"mase is undefined in {window_count} windows, which are excluded."]


def test_the_forecast_difference_matches_the_forecast_tables(runs_directory, capsys):
    forecasts = compare_as_json(capsys, runs_directory / "naive", runs_directory / "best")["forecasts"]
    base_forecast, other_forecast = (
        pd.read_parquet(Workspace(runs_directory / name).forecast) for name in ("naive", "best")
    )
    change, widths = (
        other_forecast["point"] - base_forecast["point"],
        [table.eval("hi_95 - lo_95").sum() for table in (base_forecast, other_forecast)],
    )
    assert forecasts["row_count"] == 18
    assert forecasts["absolute_change"] == pytest.approx(change.abs().sum() / base_forecast["point"].sum())
    assert forecasts["net_change"] == pytest.approx(change.sum() / base_forecast["point"].sum())
    assert (forecasts["level"], forecasts["width_change"]) == (95, pytest.approx(widths[1] / widths[0] - 1))
    assert list(forecasts["largest_changes"]) == list(
        change.abs().groupby(base_forecast["id"]).sum().nlargest(3).index
    )


@pytest.mark.parametrize("is_base_newer", [False, True])
def test_with_a_restated_value_both_configurations_run_on_the_newer_data(
    runs_directory, capsys, tmp_path, is_base_newer
):
    frame = generate_shop_panel()
    frame.loc[frame.query("id == 'shop3'").index[-5], "y"] *= 1.5
    frame.loc[len(frame)] = ["shop0", pd.Timestamp("2022-01-01"), 1.0]
    newer_run = save_run(tmp_path / "newer", frame, *BEST_OVERRIDES)
    reference_run = save_run(tmp_path / "reference", frame, "models=[naive]")
    argument_order = slice(None, None, -1 if is_base_newer else 1)
    actual = compare_as_json(capsys, *[runs_directory / "naive", newer_run][argument_order])
    expected = compare_as_json(capsys, *[reference_run, newer_run][argument_order])
    assert (
        actual["notes"][0]
        == f"Both configurations were run on the newer data, from {newer_run}, which restates 1 past value."
    )
    for key in ("loss", "p_value", "rows", "forecasts"):
        assert actual[key] == expected[key]


def test_runs_with_different_ingest_settings_and_restated_values_are_not_rerun(runs_directory, tmp_path):
    frame = generate_shop_panel().eval("y = 2 * y")
    newer_run = save_run(tmp_path, frame, "models=[naive]", "hierarchy.levels=[[]]")
    with pytest.raises(InputError, match="different actual values"):
        compare(str(runs_directory / "naive"), str(newer_run))


def test_for_a_panel_the_leaderboard_skill_equals_the_summary_skill(runs_directory):
    workspace = Workspace(runs_directory / "best")
    (leaderboard,) = build_leaderboards(workspace)
    summary = json.loads(workspace.summary.read_text())["backtest"]
    best_row = next(row for row in leaderboard.rows if row.model == "best")
    assert best_row.skill == pytest.approx(summary["skill"], rel=1e-9)
    assert (best_row.series_count, best_row.against_naive, leaderboard.window_count) == (
        6,
        "better",
        summary["windows"],
    )
    assert format_leaderboards(workspace).startswith(
        f"Backtest expanding: {summary['windows']} windows over 6 series"
    )


def test_for_one_series_with_a_growing_scale_the_leaderboard_skill_equals_the_summary_skill(tmp_path):
    y = np.exp(np.arange(90) / 15 + np.random.default_rng(0).normal(0, 0.1, 90))
    workspace = Workspace(save_run(tmp_path, build_frame(y), "models=[drift]"))
    (leaderboard,) = build_leaderboards(workspace)
    drift_row = next(row for row in leaderboard.rows if row.model == "drift")
    assert drift_row.skill == pytest.approx(
        json.loads(workspace.summary.read_text())["backtest"]["skill"], rel=1e-9
    )


def test_with_no_backtest_there_is_no_leaderboard_and_no_verdict(runs_directory):
    assert build_leaderboards(Workspace(runs_directory / "none")) == []
    with pytest.raises(InputError, match="none has no backtest windows"):
        compare(str(runs_directory / "naive"), str(runs_directory / "none"))
