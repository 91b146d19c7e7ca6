"""Resolve a name on the command line to a directory that holds its backtest and forecast."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from foreproof.comparison.dvc_process import reproduce_forecast
from foreproof.comparison.git import create_worktree, resolve_commit
from foreproof.core.errors import InputError
from foreproof.project.locate import find_nearest_run
from foreproof.storage.series_table import read_panel_metadata
from foreproof.storage.workspace import Workspace

WORKSPACE_NAME = "workspace"


@dataclass(frozen=True)
class ComparedRun:
    name: str
    workspace: Workspace
    notes: tuple[str, ...] = ()
    commit: str | None = None  # None for a directory
    has_forecast: bool = True  # False if the stored forecast is missing or stale


@contextmanager
def open_run(name: str | None) -> Iterator[ComparedRun]:
    """Open a run directory, a git revision or a DVC experiment. None means the workspace."""
    project_directory = find_nearest_run()
    if name is None or name == WORKSPACE_NAME:
        yield open_directory(WORKSPACE_NAME, project_directory)
    elif _is_run_directory(Path(name)):
        yield open_directory(name, Path(name))
    else:
        commit = resolve_commit(project_directory, name)
        with create_worktree(project_directory, commit) as worktree:
            run = _restore_revision(project_directory, worktree, name, commit)
            if run is None:
                print(f"The DVC cache has no current backtest of {name}. Recomputing it.", file=sys.stderr)
                run = reproduce_revision(project_directory, worktree, name, commit)
            yield run


def open_directory(name: str, directory: Path) -> ComparedRun:
    """Raise InputError if `directory` is a DVC project whose backtest is stale."""
    if not _is_run_directory(directory):
        raise InputError(
            f"{directory} is not in a project. Run from a project, or pass a second run directory."
        )
    workspace = Workspace(directory)
    if not (directory / "dvc.yaml").exists():
        return ComparedRun(name, workspace, has_forecast=workspace.forecast.exists())

    # DVC is imported only for projects, because it takes longer than comparing two run directories.
    from foreproof.comparison.dvc_project import open_dvc_project
    from foreproof.comparison.staleness import find_changed_code, find_changed_input, find_changed_output

    with open_dvc_project(directory) as project:

        def find_change(stage_name: str, table_path: Path) -> str | None:
            change = find_changed_input(project, stage_name) or find_changed_output(project, table_path)
            # A different project may have been run by a different version of foreproof.
            return change or (find_changed_code(project, stage_name) if name == WORKSPACE_NAME else None)

        if change := find_change("backtest", workspace.backtest.relative_to(directory)):
            raise InputError(f"In {directory}, {change}")
        has_forecast = not find_change("forecast", workspace.forecast.relative_to(directory))
    return ComparedRun(name, workspace, has_forecast=has_forecast)


def reproduce_revision(
    project_directory: Path, worktree: Path, name: str, commit: str, dataset: Path | None = None
) -> ComparedRun:
    """Run the pipeline in `worktree`. `dataset`, if given, replaces the commit's own data."""
    from foreproof.comparison.dvc_project import open_dvc_project
    from foreproof.comparison.restore import (
        get_dataset_path,
        is_inside_worktree,
        replace_path,
        restore_dataset,
    )

    if not (worktree / "dvc.yaml").exists():
        raise InputError(f"{name} has no dvc.yaml in this directory. Pass a commit that has the pipeline.")
    path = get_dataset_path(worktree)
    if path and (dataset or not (worktree / path).exists()) and not is_inside_worktree(worktree, path):
        raise InputError(f"{name} reads {path}, outside the repository. Move the file into data/raw.")
    with open_dvc_project(worktree, project_directory) as project:
        if path and dataset:
            replace_path(dataset, worktree / path)
        elif not restore_dataset(project, project_directory):
            raise InputError(
                f"{name} needs a version of {path} that is not in git, the DVC cache or the workspace. "
                "Restore that file, or download it with `dvc fetch --all-commits`."
            )
    return ComparedRun(
        name, Workspace(worktree), reproduce_forecast(project_directory, worktree, name), commit
    )


def _restore_revision(project_directory: Path, worktree: Path, name: str, commit: str) -> ComparedRun | None:
    """Return None unless the DVC cache has a backtest that matches the commit."""
    from foreproof.comparison.dvc_project import open_dvc_project
    from foreproof.comparison.restore import restore_dataset, restore_results

    workspace = Workspace(worktree)
    if not all(path.exists() for path in (worktree / "dvc.yaml", workspace.params, workspace.scores)):
        return None
    backtest_paths = [workspace.series, workspace.backtest, workspace.get_interim_path("backtest", "windows")]
    with open_dvc_project(worktree, project_directory) as project:
        restore_dataset(project, project_directory)
        if not restore_results(project, "backtest", backtest_paths):
            return None
        if read_panel_metadata(workspace.series).hierarchy_levels:
            project.restore_from_cache(workspace.get_interim_path("ingest", "keys"))
        has_forecast = restore_results(project, "forecast", [workspace.forecast])
    return ComparedRun(name, workspace, commit=commit, has_forecast=has_forecast)


def _is_run_directory(directory: Path) -> bool:
    """A branch may have the same name as an unrelated directory, such as docs."""
    return Workspace(directory).params.exists() or Workspace(directory).backtest.exists()
