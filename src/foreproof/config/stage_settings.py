"""The settings that produced the stored tables. A project's params.yaml may have changed since."""

import copy
from pathlib import Path

from foreproof.config.params_file import read_params
from foreproof.core.dotted_keys import Params, get_value, set_value
from foreproof.core.errors import InputError
from foreproof.storage.workspace import STAGES, Workspace
from foreproof.storage.yaml_files import read_mapping, write_yaml

FORECAST_STAGES = STAGES[: STAGES.index("forecast") + 1]


def record_settings(workspace: Workspace, stage: str, values: Params) -> None:
    """Store `values`, a stage's settings by dotted key, in the stage's directory."""
    if stage in FORECAST_STAGES:
        write_yaml(get_settings_path(workspace, stage), values)


def read_recorded_params(workspace: Workspace) -> Params:
    """Return params.yaml, overridden by the settings that each stage recorded."""
    params = read_params(workspace)
    if not (workspace.root / "dvc.yaml").exists():
        return params
    settings_by_stage = {
        stage: read_mapping(get_settings_path(workspace, stage), "Run `dvc repro`.")
        for stage in FORECAST_STAGES
    }
    for values in settings_by_stage.values():
        for key, value in values.items():
            set_value(params, key, copy.deepcopy(value))
    for stage, values in settings_by_stage.items():
        for key, value in values.items():
            if get_value(params, key) != value:
                raise InputError(f"{stage} and a later stage ran with different {key}. Run `dvc repro`.")
    return params


def get_settings_path(workspace: Workspace, stage: str) -> Path:
    return workspace.get_interim_path(stage, "settings").with_suffix(".yaml")
