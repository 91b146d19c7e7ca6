"""Run the `dvc` command in a temporary worktree, with that commit's code and libraries."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from foreproof.core.cache_directory import get_cache_directory
from foreproof.core.errors import InputError
from foreproof.project.template_files import UPGRADE_REQUIRED_MESSAGE

# The arguments with which `uv run` installs the libraries that each file pins.
_UV_ARGUMENTS_BY_PIN_FILE = {
    "uv.lock": ("--frozen", "--no-dev"),
    "requirements.txt": ("--isolated", "--no-project", "--with-requirements", "requirements.txt"),
}
# These variables refer to the user's repository or virtual environment.
_EXCLUDED_VARIABLE_PREFIXES = ("DVC_ROOT", "DVC_EXP_", "UV_PROJECT", "VIRTUAL_ENV")
_STDERR_TAIL_LINE_COUNT = 8


def reproduce_forecast(project_directory: Path, worktree: Path, revision_name: str) -> tuple[str, ...]:
    """Run the pipeline up to the forecast stage. Return notes on how the run differs from the commit."""
    command_prefix, notes = tuple[str, ...](), tuple[str, ...]()
    if pin_file := _find_changed_pin_file(project_directory, worktree):
        if shutil.which("uv", path=_build_environment(worktree)["PATH"]):
            command_prefix = ("uv", "run", *_UV_ARGUMENTS_BY_PIN_FILE[pin_file])
        else:
            notes = (
                f"{revision_name} has a different {pin_file}, but ran with the installed libraries. "
                "Install uv to use the pinned ones.",
            )
    # Without --force, DVC skips a stage whose committed metrics match, although its tables are missing.
    repro_arguments = ["repro", "--force", "forecast"]
    try:
        run_dvc(worktree, revision_name, *repro_arguments, command_prefix=command_prefix)
    except InputError as error:
        # Only the foreproof version that runs the stages can detect that the pipeline needs an upgrade.
        if UPGRADE_REQUIRED_MESSAGE not in str(error):
            raise
        _run_command(worktree, revision_name, ("foreproof", "upgrade"), command_prefix)
        run_dvc(worktree, revision_name, *repro_arguments, command_prefix=command_prefix)
        notes += (f"{revision_name} is from an earlier foreproof, so it ran after `foreproof upgrade`.",)
    return notes


def run_dvc(
    directory: Path, revision_name: str, *arguments: str, command_prefix: tuple[str, ...] = ()
) -> str:
    return _run_command(directory, revision_name, ("dvc", *arguments), command_prefix)


def _run_command(
    directory: Path, revision_name: str, command: tuple[str, ...], command_prefix: tuple[str, ...]
) -> str:
    """Return the command's stdout, or raise InputError with the tail of its stderr."""
    environment = _build_environment(directory)
    executable, *command_arguments = command_prefix + command
    process = subprocess.run(
        [shutil.which(executable, path=environment["PATH"]) or executable, *command_arguments],
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if process.returncode:
        stderr_tail = "\n".join(process.stderr.strip().splitlines()[-_STDERR_TAIL_LINE_COUNT:])
        raise InputError(f"`{command[0]} {command[1]}` failed on {revision_name}:\n{stderr_tail}")
    return process.stdout


def _build_environment(directory: Path) -> dict[str, str]:
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(_EXCLUDED_VARIABLE_PREFIXES)
    }
    prepended_paths = {"PATH": sysconfig.get_path("scripts")}
    if (directory / "src" / "foreproof").is_dir():  # an editable install would import the workspace's code
        prepended_paths["PYTHONPATH"] = str(directory / "src")
    for name, path in prepended_paths.items():
        environment[name] = os.pathsep.join(filter(None, [path, environment.get(name)]))
    # The user's value may be relative to a different working directory.
    return environment | {"FOREPROOF_CACHE": str(get_cache_directory())}


def _find_changed_pin_file(project_directory: Path, worktree: Path) -> str | None:
    """Return the name of the file that pins the commit's libraries, if it differs from the workspace's."""
    name = next((name for name in _UV_ARGUMENTS_BY_PIN_FILE if (worktree / name).exists()), None)
    if name is None or not (project_directory / name).exists():
        return name
    return None if (project_directory / name).read_bytes() == (worktree / name).read_bytes() else name
