"""Check whether the results that dvc.lock records match a project's current settings, data and code.

Each function returns a message that names the change and the command to run, or None if there is no change.
"""

import hashlib
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

from dvc.dependency import ParamsDependency

from foreproof.comparison.dvc_project import DvcProject
from foreproof.config.params_file import read_params
from foreproof.core.package_paths import PACKAGE_DIRECTORY
from foreproof.fingerprinting.stage_fingerprint import compute_stage_fingerprint
from foreproof.project.checks import get_fingerprint_path
from foreproof.project.params import is_stale
from foreproof.storage.workspace import STAGES, Workspace


def find_changed_input(project: DvcProject, stage_name: str) -> str | None:
    """Check the params and dependencies of `stage_name` and of every stage upstream of it."""
    if is_stale(Workspace(project.directory)):
        return "conf/ has changed since params.yaml was written. Run `foreproof sync` and `dvc repro`."
    for stage in _list_upstream_stages(project, stage_name):
        if not all(output.hash_info for output in stage.outs):
            return f"the {stage_name} has not run. Run `dvc repro`."
        for dependency in stage.deps:
            if changed_input := next(_iter_changes(project, dependency), None):
                return f"{changed_input} has changed since the {stage_name} ran. Run `dvc repro`."
    return None


def find_changed_output(project: DvcProject, path: Path) -> str | None:
    """Check that the file at `path` has the recorded hash. `git switch` changes only dvc.lock."""
    output = project.find_output(path)
    if output is None or output.workspace_status():
        return f"the stored {path.stem} is not the one that dvc.lock records. Run `dvc repro`."
    return None


def find_changed_code(project: DvcProject, stage_name: str) -> str | None:
    """Check the code fingerprints of `stage_name` and of every stage upstream of it."""
    source_directory = project.directory / "src" / "foreproof"
    if source_directory.is_dir() and not source_directory.samefile(PACKAGE_DIRECTORY):
        return None  # the stages import `source_directory`, which this process cannot fingerprint
    workspace = Workspace(project.directory)
    params = read_params(workspace)
    for name in (stage.name for stage in _list_upstream_stages(project, stage_name) if stage.name in STAGES):
        with chdir(project.directory):  # a user's model is imported from the working directory
            fingerprint = compute_stage_fingerprint(name, params)
        dependency = project.get_dependency(name, get_fingerprint_path(workspace, name))
        digest = hashlib.md5(fingerprint.encode(), usedforsecurity=False).hexdigest()
        if dependency is None or dependency.hash_info.value != digest:
            return f"the code or a library has changed since the {stage_name} ran. Run `dvc repro`."
    return None


def _list_upstream_stages(project: DvcProject, stage_name: str) -> list[Any]:
    """Return the stage `stage_name` and the stages that it transitively depends on."""
    stages = [project.get_stage(stage_name)]
    for stage in stages:  # a breadth-first search, which appends as it iterates
        for dependency in stage.deps:
            output = project.find_output(Path(dependency.fs_path))
            if output and not output.stage.is_data_source and output.stage not in stages:
                stages.append(output.stage)
    return stages


def _iter_changes(project: DvcProject, dependency: Any) -> Iterator[str]:
    if isinstance(dependency, ParamsDependency):
        for status in dependency.workspace_status().values():
            yield from (f"the setting {key}" for key in status) if isinstance(status, dict) else ["a setting"]
    elif _is_path_changed(project, dependency):
        yield dependency.def_path


def _is_path_changed(project: DvcProject, dependency: Any) -> bool:
    output = project.find_output(Path(dependency.fs_path))
    is_generated = output is not None and not output.stage.is_data_source
    if dependency.exists and not is_generated:
        return bool(dependency.workspace_status())
    if output is None:
        return False  # neither git nor DVC tracks the file, so dvc.lock is its only record
    if output.fs_path == dependency.fs_path:
        return output.hash_info.value != dependency.hash_info.value
    # A directory's hash does not give one file's hash. A generated file's own stage is checked separately.
    return not is_generated
