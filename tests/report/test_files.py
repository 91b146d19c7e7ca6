import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

from foreproof.config.compose import compose_packaged_settings
from foreproof.config.schema import validate_settings
from foreproof.report.files import write_report
from foreproof.report.settings import ReportSettings
from foreproof.storage.workspace import Workspace

DISABLED_REPORT_SCRIPT = """
import pathlib, sys
from foreproof.pipeline.report import Config, Workspace, run
config = Config(models={"naive": {"_target_": "foreproof.models.naive.Naive"}}, report={"enabled": False})
run(config, Workspace(pathlib.Path(sys.argv[1])))
assert "matplotlib" not in sys.modules
"""


def read_report_files(root):
    paths = [root / "data/output/report.html", *(root / "plots").rglob("*.*")]
    return {path.relative_to(root): path.read_bytes() for path in paths}


@pytest.mark.parametrize("fixture_name", ["single_series_run", "panel_run"])
def test_curves_match_the_chosen_rows_of_the_backtest(fixture_name, request):
    run = request.getfixturevalue(fixture_name)
    rows = run.result.backtest.query("chosen").eval("absolute_error = abs(y - point)")

    def drop_sparse_groups(key):
        series_counts = rows.groupby(key)["id"].transform("nunique")
        return rows[series_counts >= series_counts.max() / 2]

    for name, key, table in (
        ("error_by_step", "step", rows),
        ("error_by_window", "cutoff", drop_sparse_groups("cutoff")),
    ):
        assert list(run.read_curve(name)) == [key, "mae"]
        np.testing.assert_allclose(run.read_curve(name)["mae"], table.groupby(key)["absolute_error"].mean())
    rows = drop_sparse_groups("time")
    latest_totals = (
        rows.sort_values("cutoff").groupby(["id", "time"])[["y", "point"]].last().groupby("time").sum()
    )
    curve = run.read_curve("forecast")
    assert list(pd.to_datetime(curve["time"])) == list(latest_totals.index)
    np.testing.assert_allclose(curve[["actual", "forecast"]], latest_totals)


def test_worker_count_directory_and_matplotlib_settings_do_not_change_the_bytes(
    save_run, generate_daily_sales, tmp_path
):
    runs = []
    for workers, style in (
        (1, {}),
        (2, {"font.size": 20, "axes.facecolor": "red", "timezone": "Asia/Tokyo"}),
    ):
        path = tmp_path / str(workers) / "sales.csv"
        path.parent.mkdir()
        generate_daily_sales(30).to_csv(path, index=False)
        with mpl.rc_context(style):
            runs.append(save_run(path, f"workers={workers}"))
    assert read_report_files(runs[0].root) == read_report_files(runs[1].root)
    assert str(tmp_path) not in runs[0].page_path.read_text("utf-8")


def test_a_rerun_removes_its_stale_figures_and_keeps_the_users_figures(save_run, generate_daily_sales):
    run = save_run(generate_daily_sales(30), "backtest=none")
    Image.new("RGB", (2, 2)).save(run.root / "plots/figures/mine.png")
    assert {"forecast", "mine"} < run.figure_names
    write_report(Workspace(run.root), ReportSettings(enabled=False), {})
    assert run.figure_names == {"mine", "no-report"}
    write_report(Workspace(run.root), ReportSettings(), {})
    assert "no-report" not in run.figure_names


def test_report_none_writes_every_output_without_matplotlib(save_run, generate_daily_sales):
    run = save_run(generate_daily_sales(30), "report=none")
    shutil.rmtree(run.root / "plots")
    run.page_path.unlink()
    subprocess.run([sys.executable, "-c", DISABLED_REPORT_SCRIPT, run.root], check=True)
    assert "switched off" in run.page_path.read_text()
    assert run.figure_names == {"no-report"}
    assert list(run.read_curve("forecast")) == ["time", "actual", "forecast"]
    assert run.read_curve("error_by_step").empty
    assert run.read_curve("error_by_window").empty


@pytest.mark.parametrize("study", ["gold", "italy", "singapore"])
def test_a_study_selects_the_full_report_which_an_override_can_disable(study):
    assert validate_settings(compose_packaged_settings([f"study={study}"], {})).report.detail == "full"
    assert not validate_settings(
        compose_packaged_settings([f"study={study}", "report=none"], {})
    ).report.enabled


def test_dvc_draws_each_curve_of_dates_on_a_time_axis(single_series_run, tmp_path):
    """DVC's default template parses a date as a number, which gives an empty plot."""
    repository_root = Path(__file__).parents[2]
    shutil.copytree(single_series_run.root / "plots", tmp_path / "plots")
    shutil.copytree(repository_root / "conf", tmp_path / "conf")
    plots = yaml.safe_load((repository_root / "dvc.yaml").read_text())["plots"]
    (tmp_path / "dvc.yaml").write_text(yaml.safe_dump({"plots": plots}))
    options = {"cwd": tmp_path, "check": True, "env": os.environ | {"DVC_NO_ANALYTICS": "1"}}
    subprocess.run([sys.executable, "-m", "dvc", "init", "--no-scm"], **options)
    process = subprocess.run(
        [sys.executable, "-m", "dvc", "plots", "show", "--json"], stdout=subprocess.PIPE, **options
    )
    plot_data = json.loads(process.stdout)["data"]
    axes = {
        name: plot_data[f"plots/{name}.csv"][0]["content"]["encoding"]["x"]["type"]
        for name in ("forecast", "error_by_window")
    }
    assert axes == {"forecast": "temporal", "error_by_window": "temporal"}
    assert "plots/figures/forecast.png" in plot_data
