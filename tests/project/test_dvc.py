"""The real DVC, on copies of one small project."""

import io
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import panel_models
import pytest
import yaml
from cli_helpers import (
    USER_MODEL_OVERRIDES,
    commit_all,
    read_result_files,
    replace_text,
    run_process,
    write_sales,
    write_user_model,
)

import foreproof
from foreproof.core.package_paths import PACKAGE_DIRECTORY
from foreproof.storage.workspace import STAGES

MODEL_STAGES = ["identify", "fit", "backtest", "forecast", "report"]


@pytest.fixture(scope="module")
def baseline_project(tmp_path_factory):
    """A project that has run and been committed. Its dataset's name contains shell metacharacters."""
    directory = tmp_path_factory.mktemp("baseline_project")
    run_process(
        directory, "foreproof", "init", "project", write_sales(directory / "sales $(touch ran); 'x'.csv")
    )
    project = directory / "project"
    replace_text(project / "conf/config.yaml", "models: [default]", "models: [drift, naive]")
    replace_text(project / "conf/config.yaml", "report: default", "report: none")
    run_process(project, "foreproof", "sync")
    assert run_process(project, "dvc", "repro").executed_stages == list(STAGES)
    commit_all(project)
    return project


@pytest.fixture
def project(baseline_project, tmp_path):
    return Path(shutil.copytree(baseline_project, tmp_path / "project"))


def run_experiment(project, *overrides, flags=(), **options):
    settings = (part for override in overrides for part in ("-S", override))
    return run_process(project, "dvc", "exp", "run", *flags, *settings, **options)


def read_forecast(project):
    return pd.read_parquet(project / "data/output/forecast.parquet")


def get_dataset_path(project):
    return next((project / "data/raw").glob("sales*"))


def test_a_second_run_executes_no_stage_and_leaves_the_working_tree_clean(project):
    assert run_process(project, "dvc", "repro").executed_stages == []
    assert run_process(project, "git", "status", "--porcelain").stdout == ""
    assert not list(project.parent.rglob("ran"))


def test_a_fresh_clone_runs_every_stage_to_the_same_bytes(baseline_project, tmp_path):
    run_process(tmp_path, "git", "-c", "core.autocrlf=true", "clone", "--quiet", baseline_project, "clone")
    assert run_process(tmp_path / "clone", "dvc", "repro").executed_stages == list(STAGES)
    assert read_result_files(tmp_path / "clone") == read_result_files(baseline_project)
    assert run_process(tmp_path / "clone", "git", "status", "--porcelain").stdout == ""


def test_an_experiments_override_appears_in_metrics_diff_and_in_the_next_repro_message(project):
    process = run_experiment(project, "forecast.horizon=3")
    assert process.executed_stages == ["backtest", "forecast", "report"]
    assert "differs from conf/" not in process.stderr and "WARNING" not in process.stderr
    metric_changes = json.loads(run_process(project, "dvc", "metrics", "diff", "--json").stdout)
    assert metric_changes["metrics/summary.json"]["horizon"] == {"old": 12, "new": 3, "diff": -9}
    assert metric_changes["metrics/scores.json"]["expanding.drift.mae"]["diff"] != 0
    repro_process = run_process(project, "dvc", "repro")
    assert repro_process.executed_stages == []
    assert "differs from conf/ in forecast.horizon" in repro_process.stderr


def test_a_report_setting_reruns_only_the_report_and_an_execution_setting_no_stage(project):
    assert run_experiment(project, "workers=1", "reuse.enabled=false").executed_stages == []
    assert run_experiment(project, "report=default").executed_stages == ["report"]
    run_process(project, "dvc", "plots", "diff")
    page = (project / "dvc_plots/index.html").read_text()
    assert "Backtest error by step ahead" in page
    assert ".png" in page


def test_dvc_the_command_and_the_function_give_the_same_bytes(project, tmp_path):
    overrides = "models=[ets,arima]", "+models.arima.transform.scale=log", "report=default"
    run_experiment(project, *overrides)
    run_process(tmp_path, "foreproof", "run", get_dataset_path(project), *overrides, "--out", "command")
    foreproof.run(get_dataset_path(project), *overrides).save(tmp_path / "function")
    assert "ets" in json.loads((project / "metrics/scores.json").read_text())["expanding"]
    assert (
        read_result_files(project)
        == read_result_files(tmp_path / "command")
        == read_result_files(tmp_path / "function")
    )


def test_a_stale_params_file_is_rejected_until_sync(project):
    replace_text(project / "conf/config.yaml", "horizon: null", "horizon: 2")
    assert "foreproof sync" in run_process(project, "dvc", "repro", status=None).stderr
    run_process(project / "conf", "foreproof", "sync", "--if-stale")
    run_process(project, "foreproof", "sync", "--if-stale", "forecast.horizon=5")
    run_process(project, "dvc", "repro", "check")
    assert yaml.safe_load((project / "params.yaml").read_text())["forecast"]["horizon"] == 2


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("forecast.horizn=3", "Could not override 'forecast.horizn'"),
        ("+forecast.horizn=3", "forecast.horizn is not a setting"),
        ("study=gold", "foreproof fetch gold"),
    ],
)
def test_a_mistyped_key_or_missing_data_is_rejected_before_any_stage_runs(project, override, message):
    process = run_experiment(project, override, status=None)
    assert process.executed_stages == []
    assert message in process.stderr


def test_an_experiment_from_a_subdirectory_is_rejected_and_edits_are_kept(project):
    replace_text(project / "conf/config.yaml", "horizon: null", "horizon: 2")
    assert "project's root" in run_experiment(project / "data", "forecast.horizon=3", status=None).stderr
    assert run_process(project, "git", "status", "--porcelain").stdout == " M conf/config.yaml\n"


def test_editing_the_library_reruns_the_stages_that_use_it(project):
    package_copy = Path(shutil.copytree(PACKAGE_DIRECTORY, project / "src/foreproof"))
    replace_text(package_copy / "models/theta.py", '"""\n', '"""  # a model that does not run\n')
    replace_text(package_copy / "report/files.py", "No report", "Report disabled")
    assert run_process(project, "dvc", "repro").executed_stages == ["report"]
    assert "Report disabled" in (project / "data/output/report.html").read_text()


def test_temp_and_queue_run_their_own_copy_of_the_code(project):
    package_copy = Path(shutil.copytree(PACKAGE_DIRECTORY, project / "src/foreproof"))
    commit_all(project)
    editable_options = {"env": {"PYTHONPATH": str(project / "src")}}
    replace_text(
        package_copy / "storage/atomic.py",
        "json.dumps(content,",
        'json.dumps(content | {"code": __file__} if "horizon" in content else content,',
    )
    run_experiment(project, flags=["--temp", "--name", "temp"], **editable_options)
    run_experiment(project, "forecast.horizon=2", flags=["--queue", "--name", "queued"], **editable_options)
    run_process(project, "git", "checkout", "src")
    run_experiment(project, flags=["--run-all"], **editable_options)
    for name, horizon in ("temp", 12), ("queued", 2):
        reference_name = run_process(
            project, "git", "for-each-ref", "--format=%(refname)", f"refs/exps/*/*/{name}"
        ).stdout.strip()
        summary = json.loads(
            run_process(project, "git", "show", f"{reference_name}:metrics/summary.json").stdout
        )
        assert Path(summary["code"]).is_relative_to(project / ".dvc/tmp")
        assert summary["horizon"] == horizon


def test_editing_a_helper_module_of_a_users_model_reruns_its_stages(project):
    write_user_model(project, "111.0")
    run_experiment(project, *USER_MODEL_OVERRIDES)
    assert read_forecast(project)["point"].tolist() == pytest.approx([111] * 24)
    write_user_model(project, "222.0")
    assert sorted(run_process(project, "dvc", "repro").executed_stages) == sorted(MODEL_STAGES)
    assert read_forecast(project)["point"].tolist() == pytest.approx([222] * 24)
    backtest = pd.read_parquet(project / "data/interim/backtest.parquet")
    assert set(backtest.query("model == 'mine'")["point"].round()) == {222}


def test_a_stage_that_is_killed_or_whose_settings_change_during_the_run_is_run_again(project):
    level_expression = "exec(os.environ.get('FAULT', '')) or 111.0"
    write_user_model(project, level_expression)
    run_process(project, "foreproof", "sync", *USER_MODEL_OVERRIDES)
    killed_run = run_process(
        project, "dvc", "repro", status=None, env={"FAULT": "os.kill(os.getpid(), signal.SIGKILL)"}
    )
    assert killed_run.executed_stages[-1] == "fit"
    edit_statement = "print('# edited', file=open('params.yaml', 'a'))"
    edited_run = run_process(project, "dvc", "repro", status=None, env={"FAULT": edit_statement})
    assert edited_run.executed_stages == ["fit"]
    assert "params.yaml changed while it was in use" in edited_run.stderr
    assert run_process(project, "dvc", "repro").executed_stages == MODEL_STAGES[1:]
    assert read_forecast(project)["point"].tolist() == pytest.approx([111] * 24)


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="requires /dev/full")
def test_a_full_disk_gives_a_short_message_and_the_next_run_recovers(project, baseline_project):
    (project / "data/output/.forecast.csv.partial").symlink_to("/dev/full")
    assert "disk is full" in run_process(project, "dvc", "repro", "-sf", "forecast", status=None).stderr
    assert not (project / "data/output/forecast.csv").exists()
    run_process(project, "dvc", "repro")
    assert read_result_files(project) == read_result_files(baseline_project)


def test_predict_uses_the_settings_recorded_with_the_tables(project):
    run_process(project, "foreproof", "sync", "models=[ets]", "forecast.levels=[50]")
    prediction = pd.read_csv(
        io.StringIO(run_process(project / "conf", "foreproof", "predict", "--horizon", 12).stdout)
    )
    assert prediction["hi_95"].tolist() == pytest.approx(read_forecast(project)["hi_95"].tolist())
    run_process(project, "dvc", "repro", "transform")
    assert "Run `dvc repro`" in run_process(project, "foreproof", "predict", "--horizon", 12, status=2).stderr


def test_the_profile_has_a_stage_only_when_it_is_requested(project):
    assert "table" not in run_process(project, "dvc", "stage", "list", "--name-only").stdout
    write_sales(project / "data/raw/daily.csv", freq="D", shops=["north"])
    overrides = "dataset.path=data/raw/daily.csv", "forecast.tables=[profile]", "backtest=none"
    run_process(project, "foreproof", "sync", *overrides)
    run_process(project, "dvc", "repro", "table@profile")
    assert pd.read_csv(project / "data/output/profile.csv").shape == (365, 9)


def test_predict_rejects_stored_parameters_once_the_dataset_has_changed(project):
    command = "foreproof", "predict", "--horizon", 2
    write_sales(get_dataset_path(project), length=61)
    assert ".csv has changed since the stage ingest ran" in run_process(project, *command, status=2).stderr
    run_process(project, "dvc", "repro", "ingest")
    assert "series.parquet has changed" in run_process(project, *command, status=2).stderr


def test_a_fresh_clone_gets_the_pull_hint_only_when_there_is_a_remote(project, tmp_path):
    run_process(tmp_path, "git", "clone", "--quiet", project, "clone")
    clone = tmp_path / "clone"
    assert run_process(clone, "foreproof", "show", status=2).stderr.endswith("Run `dvc repro`.\n")
    for directory in project, clone:
        run_process(directory, "dvc", "remote", "add", "--default", "storage", tmp_path / "remote")
    run_process(project, "dvc", "push")
    predict_command = "foreproof", "predict", "--horizon", 2
    for command in ("foreproof", "show"), predict_command:
        assert "`dvc pull`" in run_process(clone, *command, status=2).stderr
    assert "`dvc pull`" in run_process(clone, "dvc", "repro", "check").stderr
    run_process(clone, "dvc", "pull")
    assert run_process(clone, *predict_command).stdout == run_process(project, *predict_command).stdout


def test_a_panel_model_runs_under_dvc_and_is_refitted_for_a_new_horizon(project):
    shutil.copy(panel_models.__file__, project)
    overrides = panel_models.PANEL_MODEL_OVERRIDE, "forecast.model=pooled"
    run_process(project, "foreproof", "sync", *overrides)
    run_process(project, "dvc", "repro", "forecast")
    drift = pd.read_parquet(project / "data/interim/series.parquet").groupby("id")["y"].diff().mean()
    assert read_forecast(project).groupby("id")["point"].diff().dropna().tolist() == pytest.approx(
        [drift] * 22
    )
    run_process(project, "foreproof", "sync", *overrides, "forecast.horizon=3")
    assert run_process(project, "dvc", "repro", "fit").executed_stages == ["fit"]
