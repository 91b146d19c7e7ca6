import pytest
import yaml
from cli_helpers import generate_sales, read_files, run_cli, run_process, write_sales

from foreproof.project import initial_commit


@pytest.fixture
def dataset_path(tmp_path):
    return write_sales(tmp_path / "sales [1] ${x}.csv")


def test_a_new_project_is_committed_with_its_data_and_columns(tmp_path, dataset_path, capsys):
    project = tmp_path / "new" / "project"
    run_cli(capsys, "init", project, dataset_path, "--target", "CO(GT) ${y}", "--id", "NO")
    dataset = yaml.safe_load((project / "params.yaml").read_text())["dataset"]
    assert (dataset["target"], dataset["id"]) == ("CO(GT) ${y}", ["NO"])
    assert (project / dataset["path"]).read_bytes() == dataset_path.read_bytes()
    assert run_process(project, "git", "status", "--porcelain", "--ignored").stdout == ""
    tracked_files = run_process(project, "git", "ls-files").stdout.splitlines()
    assert {dataset["path"], ".github/workflows/forecast.yml", ".dvc/config", "README.md"} <= set(
        tracked_files
    )
    run_process(project, "dvc", "repro", "check")


def test_with_no_file_the_project_has_the_sample_dataset_and_its_attribution(tmp_path, capsys):
    run_cli(capsys, "init", tmp_path)
    assert set(read_files(tmp_path / "data/raw")) == {"co2.csv", "README.md"}


def test_a_conflicting_file_is_kept_and_nothing_is_written(tmp_path, dataset_path, capsys):
    (tmp_path / "params.yaml").write_text("mine")
    original_files = read_files(tmp_path)
    assert "params.yaml exists" in run_cli(capsys, "init", tmp_path, dataset_path, status=2).stderr
    assert (
        "is not a file" in run_cli(capsys, "init", tmp_path / "new", tmp_path / "typo.csv", status=2).stderr
    )
    assert read_files(tmp_path) == original_files


def test_in_an_existing_repository_the_users_staged_changes_are_not_committed(tmp_path, dataset_path, capsys):
    run_process(tmp_path, "git", "init", "--quiet")
    (tmp_path / "notes.txt").write_text("mine")
    run_process(tmp_path, "git", "add", "notes.txt")
    (tmp_path / "README.md").write_text("mine")
    run_cli(capsys, "init", tmp_path, dataset_path)
    assert "A  notes.txt" in run_process(tmp_path, "git", "status", "--porcelain").stdout
    assert (tmp_path / "README.md").read_text() == "mine"


def test_an_interrupted_init_can_be_run_again(tmp_path, dataset_path, capsys):
    run_cli(capsys, "init", tmp_path / "project", dataset_path)
    (tmp_path / "project/dvc.yaml").unlink()
    run_cli(capsys, "init", tmp_path / "project", dataset_path)
    assert run_process(tmp_path / "project", "git", "status", "--porcelain").stdout == ""


def test_a_file_too_large_for_git_is_tracked_by_dvc(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(initial_commit, "_MAX_GIT_FILE_BYTES", 50_000)
    dataset_path = write_sales(tmp_path / "big.csv", freq="D", length=2000)
    assert "dvc remote add" in run_cli(capsys, "init", tmp_path / "project", dataset_path).stderr
    tracked_files = run_process(tmp_path / "project", "git", "ls-files", "data").stdout.split()
    assert tracked_files == ["data/raw/.gitignore", "data/raw/big.csv.dvc"]


def test_a_path_with_an_interpolation_is_rejected_and_nothing_is_written(tmp_path, capsys):
    assert "interpolation" in run_cli(capsys, "init", tmp_path / "a ${b}" / "project", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_partitioned_parquet_directory_is_copied_and_committed(tmp_path, capsys):
    generate_sales().to_parquet(tmp_path / "sales", partition_cols=["shop"])
    run_cli(capsys, "init", tmp_path / "project", tmp_path / "sales")
    assert read_files(tmp_path / "project/data/raw/sales") == read_files(tmp_path / "sales")
    assert len(run_process(tmp_path / "project", "git", "ls-files", "data").stdout.split()) == 2
