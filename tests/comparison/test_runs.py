"""`foreproof compare` on git revisions and on the workspace, with real git and DVC and no remote."""

import json
import shutil

import pytest
from cli_helpers import USER_MODEL_OVERRIDES, write_user_model
from comparison.shell_helpers import FAST_SETTINGS, read_project_state, run_script

from foreproof.core.package_paths import PACKAGE_DIRECTORY

COMMIT_OPTIONS = "-c user.name=test -c user.email=test@localhost"


def test_a_cached_revision_is_not_recomputed_even_from_a_subdirectory(project):
    initial_state = read_project_state(project)
    process = run_script(project / "conf", "foreproof compare main --json")
    result = json.loads(process.stdout)
    assert (result["change"], result["forecasts"]["absolute_change"], process.stderr) == (0, 0, "")
    assert read_project_state(project) == initial_state


@pytest.mark.parametrize("dvc_root", ["project", "."])
def test_a_project_below_the_repository_root_finds_the_dvc_cache(project, dvc_root):
    shutil.rmtree(project / ".git")
    (project / ".dvc").rename(project.parent / dvc_root / ".dvc")
    run_script(project.parent, f"git init -q && git add . && git {COMMIT_OPTIONS} commit -qm Nested")
    process = run_script(project, "foreproof compare HEAD --json")
    assert (json.loads(process.stdout)["change"], process.stderr) == (0, "")


def test_values_that_yaml_1_1_parses_differently_in_dvc_lock_are_not_detected_as_changes(project):
    overrides = "dataset.country=NO +models.mine._target_=mine.Scaled +models.mine.factor=1e-05"
    (project / "mine.py").write_text(
        "from foreproof.models.naive import Naive\n\n\nclass Scaled(Naive):\n    factor: float = 1.0\n"
    )
    run_script(project, f"foreproof sync 'models=[naive]' {overrides} {FAST_SETTINGS} && dvc repro backtest")
    assert "factor: 1e-05" in (project / "dvc.lock").read_text()
    process = run_script(project, "git add . && git commit -qm Norway && foreproof compare HEAD --json")
    result = json.loads(process.stdout)
    assert (result["change"], process.stderr) == (0, "")
    assert result["forecasts"] is None  # the stored forecast predates these settings


@pytest.mark.parametrize("tracked_path", ["data/raw", "data/raw/sales.csv"])
def test_a_commit_with_new_tracked_data_and_an_old_lock_is_recomputed(project, tracked_path):
    script = f"""
        git rm -r --cached {tracked_path} && dvc add {tracked_path}
        git add . && git commit -m 'Track the data with DVC'
        echo 2024-03-01,900 >> data/raw/sales.csv && dvc add {tracked_path}
        git commit -am 'Append a row'
    """
    run_script(project, script)
    process = run_script(project, "foreproof compare HEAD^ HEAD --json")
    assert process.stderr == "The DVC cache has no current backtest of HEAD. Recomputing it.\n"
    assert "The data of HEAD end later" in json.loads(process.stdout)["notes"][0]


def test_a_revision_with_a_restated_value_is_rerun_on_the_workspace_data(project):
    script = "sed -i 's/^2024-02-20,.*/2024-02-20,150/' data/raw/sales.csv && dvc repro forecast"
    run_script(project, script)
    result = json.loads(run_script(project, "foreproof compare main --json").stdout)
    assert result["notes"][0].startswith("Both configurations were run on the newer data, from workspace")
    summary = json.loads((project / "metrics/summary.json").read_text())
    assert result["loss"]["base"] == pytest.approx(summary["backtest"]["mae"])


def test_a_data_file_missing_from_git_and_the_cache_is_copied_only_if_its_hash_matches(project):
    script = """
        git switch better
        git rm --cached data/raw/sales.csv && dvc add data/raw/sales.csv
        git add . && git commit -m 'Track the data with DVC'
        rm -rf .dvc/cache
    """
    run_script(project, script)
    run_script(
        project.parent,
        f"foreproof run project/data/raw/sales.csv --out plain 'models=[naive]' {FAST_SETTINGS}",
    )
    initial_state = read_project_state(project)
    process = run_script(project, "foreproof compare ../plain better --json")
    assert json.loads(process.stdout)["verdict"] == "better" and "Recomputing" in process.stderr
    assert read_project_state(project) == initial_state
    run_script(project, "rm data/raw/sales.csv && echo other > data/raw/sales.csv")
    assert (
        "needs a version of data/raw/sales.csv" in run_script(project, "foreproof compare better", 2).stderr
    )


def test_a_commit_that_changes_only_the_package_source_is_run_with_that_source(project):
    package_copy = shutil.copytree(PACKAGE_DIRECTORY, project / "src" / "foreproof")
    with (package_copy / "models" / "naive.py").open("a") as file:
        file.write("\nSeasonalNaive.forecast = Naive.forecast\n")
    run_script(project, "git switch -c broken && git add src && git commit -m Break && git switch main")
    output = run_script(project, "foreproof compare main broken --fail-if-worse", 1).stdout
    assert output.startswith("broken against main: worse") and "No setting differs." in output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("git switch worse", "the setting models has changed"),
        ("echo 2024-03-01,200 >> data/raw/sales.csv", "sales.csv has changed"),
        ("echo 2024-03-01,200 >> data/raw/sales.csv; dvc repro ingest", "series.parquet has changed"),
        ("echo '# an edit' >> conf/config.yaml", "Run `foreproof sync`"),
        ("rm data/interim/backtest.parquet", "not the one that dvc.lock records"),
    ],
)
def test_a_stale_workspace_exits_2_and_names_the_change(project, change, message):
    assert message in run_script(project, f"{change}; foreproof compare workspace main", 2).stderr


def test_an_edited_model_and_another_commits_tables_exit_2_until_dvc_repro(project):
    write_user_model(project, "y.mean()")
    run_script(project, f"foreproof sync 'models=[naive]' {' '.join(USER_MODEL_OVERRIDES)} {FAST_SETTINGS}")
    run_script(project, "dvc repro backtest && git add . && git commit -m Mine")
    write_user_model(project, "y.max()")
    assert (
        "the code or a library has changed"
        in run_script(project / "conf", "foreproof compare HEAD", 2).stderr
    )
    run_script(project, "dvc repro backtest")
    assert run_script(project / "conf", "foreproof compare HEAD").stdout.startswith(
        "workspace against HEAD: worse"
    )
    run_script(project, "git restore .")
    assert "not the one that dvc.lock records" in run_script(project, "foreproof compare HEAD", 2).stderr


def test_an_unknown_revision_exits_2_and_the_error_names_it(project):
    stderr = run_script(project, "foreproof compare mian", 2).stderr
    assert "mian is not a run directory, a git revision" in stderr
