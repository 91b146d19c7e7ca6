"""`foreproof ci`, with real git and DVC and no remote."""

import pytest
from comparison.shell_helpers import read_project_state, run_script


@pytest.mark.parametrize(
    ("branch", "verdict", "status"),
    [("main", "no clear difference", 0), ("better", "better", 0), ("worse", "worse", 1)],
)
def test_a_new_clone_gives_the_verdict_and_exit_status_of_each_branch(
    origin, tmp_path, branch, verdict, status
):
    clone_directory, summary_path = tmp_path / "clone", tmp_path / "summary.md"
    run_script(tmp_path, f"git clone --branch {branch} {origin} clone")
    summary_path.write_text("An earlier step.\n")
    initial_state = read_project_state(clone_directory)
    output = run_script(
        clone_directory, "foreproof ci origin/main", status, GITHUB_STEP_SUMMARY=str(summary_path)
    ).stdout
    assert summary_path.read_text() == f"An earlier step.\n{output}"
    visible_text, metrics_diff, params_diff = output.split("<details><summary>dvc ")
    assert visible_text.startswith(f"## HEAD against origin/main: **{verdict}**")
    assert len(visible_text.splitlines()) <= 20 and "| mae |" in visible_text
    assert ("The delivered forecasts differ by" in visible_text) == (branch != "main")
    assert ("| summary.json | backtest.mae |" in metrics_diff) == (branch != "main")
    assert ("| params.yaml | models." in params_diff) == (branch != "main")
    assert "backtest.digest" not in metrics_diff and "newer data" not in output
    assert read_project_state(clone_directory) == initial_state


def test_with_restated_and_appended_data_both_commits_run_on_the_newer_data(project):
    script = """
        git switch better
        sed -i 's/^2024-02-20,.*/2024-02-20,150/' data/raw/sales.csv
        echo 2024-03-01,200 >> data/raw/sales.csv
        git commit -am Restate
    """
    run_script(project, script)
    output = run_script(project, "foreproof ci main").stdout
    assert output.startswith("## HEAD against main: **better**")
    assert "Both configurations were run on the newer data, from HEAD, which restates 1 past value." in output
    assert "backtest.digest" not in output and "The test rows differ" not in output


def test_a_commit_that_fails_to_run_exits_2_and_the_error_names_the_command_to_run(project):
    run_script(project, "echo '# an edit' >> conf/config.yaml && git commit -am Unsynced")
    output = run_script(project, "foreproof ci HEAD HEAD^", 2).stdout
    assert output.startswith("## No verdict") and "foreproof sync" in output
