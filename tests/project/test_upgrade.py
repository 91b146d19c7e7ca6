import json
import shutil

import pandas as pd
import pytest
import yaml
from cli_helpers import (
    commit_all,
    read_files,
    replace_text,
    run_cli,
    run_process,
    write_sales,
    write_user_model,
)

from foreproof.core.package_paths import PACKAGED_TEMPLATE_DIRECTORY
from foreproof.project import upgrade
from foreproof.project.params import compose_params, conf_digest
from foreproof.project.template_files import SNAPSHOT_NAME, Template, read_current_template
from foreproof.storage.workspace import Workspace
from foreproof.storage.yaml_files import write_yaml

FORMAT_1_FILES = json.loads((PACKAGED_TEMPLATE_DIRECTORY / "format_1.json").read_text())["files"]
USER_STAGE = """  count_rows:  # my stage
    cmd: wc -l < data/output/forecast.csv > rows.txt
    deps: [data/output/forecast.csv]
    outs: [rows.txt]

"""


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def write_params(project, *overrides):
    """Write params.yaml as `foreproof sync` did, without the current validation."""
    write_yaml(project / "params.yaml", compose_params(Workspace(project), overrides))


def read_params(project):
    return yaml.safe_load((project / "params.yaml").read_text())


@pytest.fixture
def format_1_project(tmp_path):
    project = tmp_path / "project"
    write_files(project, FORMAT_1_FILES | {"conf/dataset/default.yaml": "path: data/raw/sales.csv\n"})
    (project / "data/raw").mkdir(parents=True)
    write_sales(project / "data/raw/sales.csv")
    write_params(project)
    return project


def test_the_packaged_format_1_template_has_the_conf_digest_of_version_0_1_0(tmp_path):
    write_files(tmp_path, FORMAT_1_FILES)
    assert conf_digest(tmp_path / "conf") == "sha256-9e56baf326850d61"


def test_an_edited_format_1_project_fails_until_it_is_upgraded_and_then_runs(format_1_project):
    project = format_1_project
    write_user_model(project, "111.0")
    (project / "conf/models/mine.yaml").write_text("mine: {_target_: mine.Flat, transform: {scale: none}}\n")
    replace_text(project / "conf/config.yaml", "models: [default]", "models: [naive, mine]")
    replace_text(project / "conf/config.yaml", "report: default", "report: none")
    replace_text(project / "conf/config.yaml", "  model: auto", "  model: mine  # agreed with finance")
    replace_text(project / "dvc.yaml", "  report:\n", USER_STAGE + "  report:\n")
    write_params(project, "forecast.horizon=3")
    run_process(project, "git", "init", "--quiet")
    for key, value in ("user.name", "test"), ("user.email", "test@localhost"):
        run_process(project, "git", "config", key, value)
    commit_all(project)

    failed_run = run_process(project, "dvc", "repro", status=None)
    assert "foreproof upgrade" in failed_run.stderr and failed_run.executed_stages == []
    assert "Could not merge" not in run_process(project.parent, "foreproof", "upgrade", "project").stdout
    assert "count_rows" in run_process(project, "dvc", "repro").executed_stages
    assert pd.read_parquet(project / "data/output/forecast.parquet")["point"].tolist() == pytest.approx(
        [111] * 6
    )
    assert int((project / "rows.txt").read_text()) == 7
    assert "# agreed with finance" in (project / "conf/config.yaml").read_text()
    assert USER_STAGE in (project / "dvc.yaml").read_text()
    # HEAD is the format 1 commit, which has no results, so it is run in a temporary worktree.
    comparison = json.loads(run_process(project, "foreproof", "compare", "HEAD", "--json").stdout)
    assert comparison["change"] == 0 and "after `foreproof upgrade`" in comparison["notes"][0]


def test_an_unedited_format_1_project_equals_a_new_one_after_an_upgrade_that_is_idempotent(
    format_1_project, tmp_path, capsys
):
    run_cli(capsys, "init", tmp_path / "new", format_1_project / "data/raw/sales.csv")
    run_cli(capsys, "upgrade", format_1_project)
    upgraded_files, expected = read_files(format_1_project), read_files(tmp_path / "new")
    optional_files = (".git/", "README.md", "requirements.txt")
    assert upgraded_files == {
        name: text for name, text in expected.items() if not name.startswith(optional_files)
    }
    assert "up to date" in run_cli(capsys, "upgrade", format_1_project).stdout
    assert read_files(format_1_project) == upgraded_files


def test_a_params_file_older_than_conf_is_composed_again_and_saved(format_1_project, capsys):
    write_params(format_1_project, "forecast.horizon=3")
    old_text = (format_1_project / "params.yaml").read_text()
    replace_text(format_1_project / "conf/config.yaml", "[80, 95]", "[50]")
    assert "params.yaml.orig" in run_cli(capsys, "upgrade", format_1_project).stdout
    assert read_params(format_1_project)["forecast"]["levels"] == [50]
    assert (format_1_project / "params.yaml.orig").read_text() == old_text


def test_invalid_merged_settings_are_named_and_no_file_changes(format_1_project, capsys):
    write_params(format_1_project, "+models.lost._target_=nowhere.Model")
    original_files = read_files(format_1_project)
    assert "cannot import nowhere.Model" in run_cli(capsys, "upgrade", format_1_project, status=2).stderr
    assert read_files(format_1_project) == original_files


def test_an_interrupted_upgrade_can_be_repeated(format_1_project, tmp_path, capsys):
    replace_text(format_1_project / "dvc.yaml", "  report:\n", USER_STAGE + "  report:\n")
    write_params(format_1_project, "forecast.horizon=3")
    run_cli(capsys, "upgrade", format_1_project)
    interrupted_project = shutil.copytree(format_1_project, tmp_path / "interrupted")
    (interrupted_project / SNAPSHOT_NAME).unlink()
    run_cli(capsys, "upgrade", interrupted_project)
    assert read_files(interrupted_project) == read_files(format_1_project)


class TestLaterTemplate:
    """A current project, and a simulated later release."""

    @pytest.fixture
    def project(self, tmp_path, capsys):
        run_cli(capsys, "init", tmp_path)
        return tmp_path

    @pytest.fixture
    def later_files(self, monkeypatch):
        template = read_current_template()
        monkeypatch.setattr(upgrade, "read_current_template", lambda: template)
        return template.files

    def test_a_new_default_model_is_added_to_the_defaults_but_not_to_an_explicit_selection(
        self, project, later_files, tmp_path_factory, capsys
    ):
        later_files["conf/models/default.yaml"] += "added: {_target_: foreproof.models.naive.Drift}\n"
        selected_project = shutil.copytree(project, tmp_path_factory.mktemp("copy") / "project")
        write_params(project, "+models.theta.optional=true")
        write_params(selected_project, "models=[ets]")
        assert "models.added" in run_cli(capsys, "upgrade", project).stdout
        run_cli(capsys, "upgrade", selected_project)
        assert (
            "added" in read_params(project)["models"] and read_params(project)["models"]["theta"]["optional"]
        )
        assert list(read_params(selected_project)["models"]) == ["ets"]

    def test_every_conflict_is_reported_and_the_users_version_is_kept(self, project, later_files, capsys):
        later_files["conf/config.yaml"] = later_files["conf/config.yaml"].replace("[80, 95]", "[90]")
        later_files["stages/fit.py"] = "# the template's script\n"
        later_files["conf/models/mine.yaml"] = "# the template's model\n"
        del later_files["conf/models/garch.yaml"], later_files["conf/models/gold.yaml"]
        replace_text(project / "conf/config.yaml", "[80, 95]", "[50]")
        user_files = dict.fromkeys(
            ["stages/fit.py", "stages/fit.py.new", "conf/models/mine.yaml", "conf/models/garch.yaml"],
            "# mine\n",
        )
        write_files(project, user_files)
        write_params(project)
        _, conflicts = run_cli(capsys, "upgrade", project).stdout.split("Could not merge")
        assert "forecast.levels: kept your value ([50])" in conflicts and "[90]" in conflicts
        assert all(name in conflicts for name in user_files)
        assert {name: (project / name).read_text() for name in user_files} == user_files
        assert (project / "stages/fit.py.new.new").read_text() == later_files["stages/fit.py"]
        assert not (project / "conf/models/gold.yaml").exists()

    def test_the_requirement_follows_the_installed_version_and_keeps_its_extras(
        self, project, later_files, capsys, monkeypatch
    ):
        later_files[".gitignore"] += "added/\n"
        (project / "requirements.txt").write_text("scikit-learn\nforeproof[dask]==0.1.0\n")
        monkeypatch.setattr(upgrade, "get_installed_requirement", lambda: "foreproof==9.0")
        run_cli(capsys, "upgrade", project)
        assert (project / "requirements.txt").read_text() == "scikit-learn\nforeproof[dask]==9.0\n"

    def test_a_project_from_a_later_version_is_not_downgraded(self, project, capsys, monkeypatch):
        monkeypatch.setattr(upgrade, "read_current_template", lambda: Template("0.0.1", {}))
        assert "Upgrade foreproof" in run_cli(capsys, "upgrade", project, status=2).stderr
