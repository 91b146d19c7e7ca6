"""The `check` stage: reject stale or invalid settings, and write each other stage's code fingerprint."""

import hashlib
import json
import os
import sys
from pathlib import Path

from foreproof.config.params_file import read_params
from foreproof.core.dotted_keys import Params, get_value, iter_differences
from foreproof.core.errors import InputError
from foreproof.fingerprinting.code_digest import compute_code_digest
from foreproof.fingerprinting.imports import ModuleLocations
from foreproof.fingerprinting.stage_fingerprint import compute_stage_fingerprint
from foreproof.project.params import compose_params, is_stale
from foreproof.project.stored_results import can_pull_results
from foreproof.storage.atomic import write_text
from foreproof.storage.workspace import STAGES, Workspace
from foreproof.studies import STUDIES

_MAX_LISTED_KEYS = 12


def get_fingerprint_path(workspace: Workspace, stage: str) -> Path:
    return workspace.root / "data" / "interim" / "check" / f"{stage}.txt"


def check_project(workspace: Workspace) -> None:
    if is_stale(workspace):
        raise InputError("conf/ has changed since params.yaml was written. Run `foreproof sync`.")
    params = read_params(workspace)
    overridden_keys = _validate_params(workspace, params)
    # Under `dvc exp run`, these keys are the -S overrides of the same command.
    if overridden_keys and "DVC_EXP_BASELINE_REV" not in os.environ:
        omitted_count = len(overridden_keys) - _MAX_LISTED_KEYS
        suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
        print(
            f"params.yaml differs from conf/ in {', '.join(overridden_keys[:_MAX_LISTED_KEYS])}{suffix}. "
            "The next `dvc exp run` or `foreproof sync` resets those keys; to keep a value, set it in conf/.",
            file=sys.stderr,
        )
    is_first_run = not get_fingerprint_path(workspace, "ingest").exists()
    if is_first_run and "DVC_EXP_BASELINE_REV" not in os.environ and can_pull_results(workspace):
        print(
            "This clone has no results yet. If the DVC remote has them, `dvc pull` is faster.",
            file=sys.stderr,
        )
    _require_dataset(workspace, get_value(params, "dataset.path"))
    locations: ModuleLocations = {}
    for stage in (*STAGES, "table"):
        write_text(
            get_fingerprint_path(workspace, stage), compute_stage_fingerprint(stage, params, locations)
        )


def _validate_params(workspace: Workspace, params: Params) -> list[str]:
    """Validate `params`, and return the keys whose values differ from those of conf/.

    The result is cached by settings and code, because importing the schema and Hydra would double the time
    of a `dvc repro` that has no stage to run.
    """
    cache_path = get_fingerprint_path(workspace, "settings")
    cache_key = hashlib.sha256(f"{params} {compute_code_digest(('.',))}".encode()).hexdigest()
    stored_key, _, stored_value = (cache_path.read_text("utf-8") if cache_path.exists() else "").partition(
        "\n"
    )
    if stored_key == cache_key:
        return json.loads(stored_value)
    from foreproof.config.schema import validate_settings

    validate_settings(params)
    overridden_keys = [key for key, *_ in iter_differences(params, compose_params(workspace))]
    write_text(cache_path, f"{cache_key}\n{json.dumps(overridden_keys)}\n")
    return overridden_keys


def _require_dataset(workspace: Workspace, path: str | None) -> None:
    if path is None:
        raise InputError("dataset.path is null. Set it in conf/dataset/default.yaml.")
    if not (workspace.root / str(path)).exists():
        study_name = next(
            (name for name, study in STUDIES.items() if study.file_name == Path(str(path)).name), None
        )
        hint = (
            f"Run `foreproof fetch {study_name}`." if study_name else "Set dataset.path, or run `dvc pull`."
        )
        raise InputError(f"{path} is missing. {hint} For --temp and --queue, `git add` the file too.")
