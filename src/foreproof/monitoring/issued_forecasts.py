"""Open the forecasts that a run directory, a revision, a range of revisions or an experiment holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from foreproof.comparison.git import create_worktree, resolve_commit, run_git
from foreproof.config.params_file import read_params
from foreproof.config.stage_settings import get_settings_path, read_recorded_params
from foreproof.core.dotted_keys import Params, get_value
from foreproof.core.errors import InputError
from foreproof.project.locate import find_nearest_run
from foreproof.project.stored_results import require_results
from foreproof.storage.workspace import Workspace
from foreproof.storage.yaml_files import read_mapping


@dataclass(frozen=True)
class IssuedForecast:
    name: str
    workspace: Workspace
    params: Params
    dataset_path: Path | None  # the default source of the actual values


def iter_issued_forecasts(name: str, notes: list[str]) -> Iterator[IssuedForecast]:
    """Yield the forecasts, oldest first. Each workspace exists only until the next is requested."""
    if Workspace(Path(name)).params.exists():
        yield _open_directory(Path(name))
        return
    project_directory = find_nearest_run()
    is_range = ".." in name and not name.startswith(("../", "/")) and "/../" not in name
    commits = (
        _list_commits(project_directory, name) if is_range else [resolve_commit(project_directory, name)]
    )
    dataset_path = _get_dataset_path(Workspace(project_directory), project_directory)
    missing_names = []
    for commit in commits:
        label = commit[:7] if is_range else name
        with create_worktree(project_directory, commit) as worktree:
            if not (worktree / "dvc.lock").exists():
                continue
            if _restore_tables(project_directory, worktree):
                yield IssuedForecast(label, Workspace(worktree), _read_issued_params(worktree), dataset_path)
            else:
                missing_names.append(label)
    # A recomputed forecast is not the issued one, because the code or the libraries may have changed.
    if missing_names:
        message = (
            f"The DVC cache has no forecast of {', '.join(missing_names)}. "
            "Download it with `dvc fetch --all-commits`."
        )
        if len(missing_names) == len(commits):
            raise InputError(message)
        notes.append(message)


def _open_directory(directory: Path) -> IssuedForecast:
    workspace = Workspace(directory)
    require_results(workspace)
    # A run directory's dataset.path is relative to the working directory of `foreproof run`.
    base_directory = directory if (directory / "dvc.yaml").exists() else Path()
    dataset_path = _get_dataset_path(workspace, base_directory)
    return IssuedForecast(str(directory), workspace, read_recorded_params(workspace), dataset_path)


def _get_dataset_path(workspace: Workspace, base_directory: Path) -> Path | None:
    path = workspace.params.exists() and get_value(read_params(workspace), "dataset.path")
    return base_directory / str(path) if path else None


def _list_commits(project_directory: Path, revision_range: str) -> list[str]:
    """Return the commits of FIRST..LAST that changed dvc.lock. As in git, FIRST itself is excluded."""
    first_revision, _, last_revision = revision_range.partition("..")
    if last_revision.startswith("."):
        raise InputError(f"{revision_range} is not a range. Write FIRST..LAST, with two dots.")
    commit_range = "..".join(
        resolve_commit(project_directory, name or "HEAD") for name in (first_revision, last_revision)
    )
    # A forecast on a merged branch was not issued before the merge.
    return run_git(
        project_directory, "rev-list", "--reverse", "--first-parent", commit_range, "--", "dvc.lock"
    ).split()


def _restore_tables(project_directory: Path, worktree: Path) -> bool:
    from foreproof.comparison.dvc_project import open_dvc_project

    workspace = Workspace(worktree)
    paths = [
        workspace.forecast,
        workspace.series,
        workspace.backtest,
        workspace.get_interim_path("backtest", "windows"),
    ]
    with open_dvc_project(worktree, project_directory) as project:
        return all(map(project.restore_from_cache, [*paths, get_settings_path(workspace, "ingest")]))


def _read_issued_params(worktree: Path) -> Params:
    """Return the commit's params.yaml, with the `dataset` settings that its stored tables were read with."""
    workspace = Workspace(worktree)
    return read_params(workspace) | read_mapping(get_settings_path(workspace, "ingest"), "Run `dvc fetch`.")
