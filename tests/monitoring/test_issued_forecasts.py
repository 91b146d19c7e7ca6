"""Eight weeks of a real DVC project, scored from git and the DVC cache."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from cli_helpers import commit_all, replace_text, run_cli, run_process

FIRST_LENGTH, WEEK_COUNT, HORIZON = 90, 8, 4
DATES = pd.date_range("2020-01-04", periods=FIRST_LENGTH + WEEK_COUNT + HORIZON, freq="W-SAT")


def select_weeks(sales, week_count):
    return sales[sales["date"] < DATES[week_count]]


@pytest.fixture(scope="module")
def project_history(tmp_path_factory):
    """The project, each week's forecast.csv with its naive forecast, and the final data."""
    directory, rng = tmp_path_factory.mktemp("weeks"), np.random.default_rng(1)
    sales = pd.concat(
        [
            pd.DataFrame(
                {
                    "date": DATES,
                    "shop": shop,
                    "sold": (level + rng.normal(0, 4, len(DATES)).cumsum()).round(1),
                }
            )
            for shop, level in (("north", 200), ("south", 500))
        ],
        ignore_index=True,
    )
    select_weeks(sales, FIRST_LENGTH).to_csv(directory / "sales.csv", index=False)
    run_process(directory, "foreproof", "init", "project", "sales.csv")
    project = directory / "project"
    for old_text, new_text in (
        ("[default]", "[drift]"),
        ("report: default", "report: none"),
        ("horizon: null", f"horizon: {HORIZON}"),
    ):
        replace_text(project / "conf/config.yaml", old_text, new_text)
    run_process(project, "foreproof", "sync")
    run_process(project, "git", "tag", "start")
    forecasts = []
    for length in range(FIRST_LENGTH, FIRST_LENGTH + WEEK_COUNT):
        sales.loc[length - 2, "sold"] += 1.5  # restates the value that the previous forecast was based on
        select_weeks(sales, length).to_csv(project / "data/raw/sales.csv", index=False)
        run_process(project, "dvc", "repro", "forecast")
        commit_all(project, f"Week {length}")
        forecast = pd.read_csv(project / "data/output/forecast.csv", parse_dates=["time"])
        forecasts.append(
            forecast.assign(
                naive=forecast["id"].map(select_weeks(sales, length).groupby("shop")["sold"].last())
            )
        )
    (project / "notes.txt").write_text("A commit with no new forecast.")
    commit_all(project, "Add notes")
    return project, forecasts, sales


@pytest.fixture
def run_score(project_history, capsys, monkeypatch):
    monkeypatch.chdir(project_history[0])
    return lambda *arguments, status=0: run_cli(capsys, "score", *arguments, status=status)


def join_actuals(forecasts, sales):
    return pd.concat(forecasts).merge(sales, left_on=["id", "time"], right_on=["shop", "date"])


def compute_expected_metrics(rows):
    error = rows["point"] - rows["sold"]
    return {
        "rows": len(rows),
        "mae": error.abs().mean(),
        "wape": error.abs().sum() / rows["sold"].sum(),
        "bias": error.mean(),
        "coverage_80": rows["sold"].between(rows["lo_80"], rows["hi_80"]).mean(),
        "coverage_95": rows["sold"].between(rows["lo_95"], rows["hi_95"]).mean(),
    }


def assert_metrics_match(metrics, rows):
    expected = compute_expected_metrics(rows)
    assert {key: metrics[key] for key in expected} == pytest.approx(expected)


def test_a_range_matches_an_independent_calculation_and_shows_no_drift(project_history, run_score):
    project, forecasts, sales = project_history
    scorecard = json.loads(run_score("start..HEAD", "--json", "--fail-on-drift").stdout)
    rows = join_actuals(forecasts, select_weeks(sales, FIRST_LENGTH + WEEK_COUNT - 1))
    assert len(scorecard["forecasts"]) == WEEK_COUNT - 1  # the last has no actual value yet
    assert_metrics_match(scorecard, rows)
    for step, (_, step_rows) in zip(scorecard["steps"], rows.groupby("step"), strict=True):
        assert_metrics_match(step, step_rows)
    assert scorecard["baseline"]["model"] == "naive"
    assert scorecard["baseline"]["mae"] == pytest.approx((rows["naive"] - rows["sold"]).abs().mean())
    assert scorecard["drift"]["p_value"] > 0.05
    assert run_process(project, "git", "status", "--porcelain").stdout == ""


def test_an_injected_break_exits_1_and_its_series_has_the_largest_error(project_history, run_score, tmp_path):
    sales = project_history[2].copy()
    sales.loc[(sales["shop"] == "north") & (sales["date"] >= DATES[FIRST_LENGTH + 5]), "sold"] *= 1.5
    sales.to_csv(tmp_path / "break.csv", index=False)
    stdout = run_score("start..", tmp_path / "break.csv", "--fail-on-drift", status=1).stdout
    assert stdout.startswith("start..: errors have drifted")
    assert [line.split()[0] for line in stdout.splitlines()[-2:]] == ["north", "south"]


def test_a_revision_and_an_experiment_are_each_one_forecast(project_history, run_score, tmp_path):
    project, forecasts, sales = project_history
    sales.to_csv(tmp_path / "final.csv", index=False)
    scorecard = json.loads(run_score("HEAD~3", tmp_path / "final.csv", "--json").stdout)
    assert_metrics_match(scorecard, join_actuals(forecasts[-3:-2], sales))
    run_process(project, "dvc", "repro", "report")  # `dvc exp save` needs every output
    run_process(project, "dvc", "exp", "save", "--name", "saved")
    run_process(project, "git", "reset", "--hard")
    scorecard = json.loads(run_score("saved", tmp_path / "final.csv", "--json").stdout)
    assert_metrics_match(scorecard, join_actuals(forecasts[-1:], sales))


def test_a_missing_forecast_or_one_with_no_actual_value_exits_2_with_the_cause(
    project_history, run_score, tmp_path, monkeypatch
):
    assert "has no forecast" in run_score("start", status=2).stderr
    assert "no series and time that HEAD forecast" in run_score("HEAD", status=2).stderr
    assert "typo is not a run directory" in run_score("typo..HEAD", status=2).stderr
    monkeypatch.chdir(
        shutil.copytree(project_history[0], tmp_path / "copy", ignore=shutil.ignore_patterns("cache"))
    )
    assert "dvc fetch --all-commits" in run_score("HEAD~3", status=2).stderr
