"""The entry point of a stage in dvc.yaml. It uses the working directory: with --temp, DVC_ROOT is another."""

import os
from pathlib import Path
from typing import Any

from foreproof.config.params_file import read_params
from foreproof.config.stage_settings import record_settings
from foreproof.core.dotted_keys import get_value
from foreproof.core.errors import InputError
from foreproof.core.memory_limit import adapt_to_memory_limit
from foreproof.core.terminal import configure_garbage_collector, exit_on_user_error
from foreproof.fingerprinting.stage_fingerprint import compute_stage_fingerprint
from foreproof.project.checks import check_project, get_fingerprint_path
from foreproof.project.template_files import UPGRADE_REQUIRED_MESSAGE, needs_upgrade
from foreproof.storage.file_change_guard import require_unchanged_files
from foreproof.storage.workspace import Workspace
from foreproof.storage.yaml_files import read_mapping


def main(name: str) -> None:
    configure_garbage_collector()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the limit of every task, without starting a thread pool
    workspace = Workspace(Path())
    with exit_on_user_error():
        adapt_to_memory_limit()
        if needs_upgrade(workspace.root):
            raise InputError(UPGRADE_REQUIRED_MESSAGE)
        if name == "check":
            check_project(workspace)
        else:
            _run_guarded_stage(name, workspace)


def _run_guarded_stage(name: str, workspace: Workspace) -> None:
    """Run the stage, and raise InputError if its settings, dependencies or code change meanwhile."""
    from foreproof.config.schema import validate_settings
    from foreproof.pipeline.runner import check_forecast_size, run_stage

    definition = _read_stage_definition(name, workspace)
    with require_unchanged_files([workspace.params]):
        params = read_params(workspace)
        dataset_path = str(get_value(params, "dataset.path"))
        dependencies = [Path(path.replace("${dataset.path}", dataset_path)) for path in definition["deps"]]
        with require_unchanged_files(dependencies):
            config = validate_settings(params)
            if name != "ingest":
                check_forecast_size(config, workspace)
            run_stage(name, config, workspace)
    if get_fingerprint_path(workspace, name).read_text("utf-8") != compute_stage_fingerprint(name, params):
        raise InputError(f"The code or the models of {name} changed after `check` ran. Run `dvc repro`.")
    keys = (key for key in definition["params"] if isinstance(key, str))  # a mapping names another file
    record_settings(workspace, name, {key: get_value(params, key) for key in keys})


def _read_stage_definition(name: str, workspace: Workspace) -> dict[str, Any]:
    stage = read_mapping(workspace.root / "dvc.yaml", "Run this from a project's root.")["stages"][name]
    return stage.get("do", stage)
