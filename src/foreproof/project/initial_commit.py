"""Create a new project's git repository and its first commit."""

import subprocess
import sys
from pathlib import Path

from foreproof.config.params_file import read_params
from foreproof.core.errors import InputError
from foreproof.storage.workspace import Workspace

_MAX_GIT_FILE_BYTES = 50 << 20  # GitHub warns about larger files


def commit_project_files(directory: Path, file_names: list[str]) -> list[str]:
    """Commit only `file_names`, and no other staged change. Return messages for the user."""
    messages = []
    _run_git(directory, "init", "--quiet")
    dataset_path = read_params(Workspace(directory))["dataset"]["path"]
    dataset_names = {file_name for file_name in file_names if Path(file_name).is_relative_to(dataset_path)}
    if sum((directory / file_name).stat().st_size for file_name in dataset_names) > _MAX_GIT_FILE_BYTES:
        _run_command(directory, sys.executable, "-m", "dvc", "add", "--quiet", dataset_path)
        file_names = [*sorted(set(file_names) - dataset_names), f"{dataset_path}.dvc", "data/raw/.gitignore"]
        messages.append(
            f"{dataset_path} is too large for git, so DVC tracks it. Clones and CI require `dvc remote add`."
        )
    if "file:" in (directory / "requirements.txt").read_text("utf-8"):
        messages.append(
            "requirements.txt refers to foreproof by a local path. For hosted CI, use its git URL."
        )
    if _run_git(directory, "config", "--default", "", "user.email") == "":
        # `dvc exp run` also commits, so the identity has to persist in the repository's configuration.
        user_name = _run_git(directory, "config", "--default", "foreproof", "user.name")
        _run_git(directory, "config", "user.email", "foreproof@localhost")
        _run_git(directory, "config", "user.name", user_name)
        messages.append(
            "git has no user.email, so this project uses a placeholder. Run `git config user.email ADDRESS`."
        )
    _run_git(directory, "add", "--force", "--", *file_names)
    if _run_git(directory, "status", "--porcelain", "--", *file_names):
        _run_git(directory, "commit", "--quiet", "--message", "Start a foreproof project", "--", *file_names)
    return messages


def _run_git(directory: Path, *arguments: str) -> str:
    return _run_command(directory, "git", "--literal-pathspecs", *arguments)


def _run_command(directory: Path, *command: str) -> str:
    process = subprocess.run(command, cwd=directory, capture_output=True, encoding="utf-8", errors="replace")
    if process.returncode:
        raise InputError(f"Cannot commit the project in {directory}: {process.stderr.strip()}")
    return process.stdout.strip()
