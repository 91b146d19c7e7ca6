"""`show`, `compare` and the report read format 1 results without fitting a model.

format_1_project.tar.gz is a project that version 0.1.0 created and ran, with its DVC cache.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from cli_helpers import read_files, run_cli, run_process

from foreproof.report.files import write_report
from foreproof.report.settings import ReportSettings
from foreproof.scoring.stored_leaderboard import build_leaderboards
from foreproof.storage.workspace import Workspace

RUN_DIRECTORY = Path(__file__).with_name("format_1")
PROJECT_ARCHIVE = Path(__file__).with_name("format_1_project.tar.gz")


def read_backtest_summary(directory):
    return json.loads(Workspace(directory).summary.read_text())["backtest"]


def commit_files(directory):
    run_process(directory, "git", "add", "--all")
    run_process(
        directory, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Run"
    )


@pytest.fixture
def project(tmp_path, monkeypatch):
    with tarfile.open(PROJECT_ARCHIVE) as archive:
        archive.extractall(tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    run_process(Path(), "git", "init")
    commit_files(Path())
    return tmp_path / "project"


def test_show_gives_the_skill_that_the_run_stored(capsys):
    (leaderboard,) = build_leaderboards(Workspace(RUN_DIRECTORY))
    skill = next(row.skill for row in leaderboard.rows if row.model == "ensemble")
    assert skill == pytest.approx(read_backtest_summary(RUN_DIRECTORY)["skill"], rel=1e-9)
    assert f"{skill:+.1%}" in run_cli(capsys, "show", RUN_DIRECTORY).stdout


def test_compare_on_run_directories_gives_the_stored_mase(capsys):
    result = run_cli(capsys, "compare", RUN_DIRECTORY, RUN_DIRECTORY, "--json")
    document = json.loads(result.stdout)
    assert document["loss"]["base"] == pytest.approx(read_backtest_summary(RUN_DIRECTORY)["mase"], rel=1e-9)
    assert (document["forecasts"]["row_count"], result.stderr) == (8, "")


def test_the_report_gives_the_stored_forecast_and_changes_no_table(tmp_path):
    workspace = Workspace(shutil.copytree(RUN_DIRECTORY, tmp_path / "run"))
    write_report(workspace, ReportSettings(headline="total", detail="full"), {})
    forecast = pd.read_csv(workspace.get_output_path("forecast.csv"))
    html = workspace.report.read_text("utf-8")
    for series_id, total in forecast.groupby("id")["mean"].sum().items():
        assert f'<td>{series_id}</td><td class="number">{total:,.0f}</td>' in html
    assert f"missed by {read_backtest_summary(RUN_DIRECTORY)['mae']:.2f} on average" in html
    assert read_files(workspace.root, "**/*.parquet") == read_files(RUN_DIRECTORY, "**/*.parquet")


def test_after_an_upgrade_the_old_commit_is_compared_from_the_dvc_cache(project, capsys):
    stored_mase = read_backtest_summary(project)["mase"]
    run_cli(capsys, "upgrade")
    commit_files(project)
    overrides = ("models=[naive]", "report=none", "workers=1")
    run_cli(capsys, "run", "data/raw/sales.csv", "--horizon", "3", "--out", "../new", *overrides)
    result = run_cli(capsys, "compare", "../new", "HEAD^", "--json")
    document = json.loads(result.stdout)
    assert result.stderr == ""  # a recomputation would print a message
    assert document["loss"]["other"] == pytest.approx(stored_mase, rel=1e-9)
    assert document["forecasts"]["row_count"] == 6
