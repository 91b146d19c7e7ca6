"""Find the project or run directory that contains the working directory."""

import os
from pathlib import Path

from foreproof.core.errors import InputError
from foreproof.storage.workspace import Workspace


def _find_ancestor(start_directory: Path, *file_names: str) -> Path | None:
    """Return the first directory, from `start_directory` upwards, that has all of `file_names`."""
    directories = (start_directory, *start_directory.parents)
    return next((path for path in directories if all((path / name).exists() for name in file_names)), None)


def find_nearest_project(start_directory: Path | None = None) -> Path | None:
    return _find_ancestor(start_directory or Path.cwd(), "dvc.yaml", "conf/config.yaml")


def find_nearest_run() -> Path:
    """Return the nearest run directory or project, or the working directory if there is none."""
    return _find_ancestor(Path.cwd(), "params.yaml") or Path.cwd()


def find_project(directory: Path | None = None) -> Workspace:
    directory = (directory or Path.cwd()).resolve()
    if directory.is_dir() and (root := find_nearest_project(directory)):
        return Workspace(root)
    raise InputError(
        f"{directory} is not in a project. Change to a project directory, or create one with `foreproof "
        "init DIR`."
    )


def find_results(directory: Path | None) -> Workspace:
    """Return the workspace at `directory`, or by default the nearest one, as a relative path."""
    workspace = Workspace(directory or Path(os.path.relpath(find_nearest_run())))
    if not workspace.params.exists():
        raise InputError(f"{directory or Path.cwd()} contains no results. Pass a project or a run directory.")
    return workspace
