"""Generate a project's params.yaml, with a digest of the conf/ that it was composed from."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from foreproof.config.compose import compose_settings
from foreproof.config.params_file import read_params
from foreproof.core.dotted_keys import Params
from foreproof.core.import_path import extend_import_path
from foreproof.storage.workspace import Workspace
from foreproof.storage.yaml_files import write_yaml


def conf_digest(conf_directory: Path) -> str:
    """Return a digest of the YAML files. Existing projects' Hydra plugins import this function by name."""
    digest = hashlib.sha256()
    paths = conf_directory.rglob("[!.]*.yaml")
    for name in sorted(path.relative_to(conf_directory).as_posix() for path in paths):
        digest.update(name.encode() + b"\0" + (conf_directory / name).read_bytes().replace(b"\r\n", b"\n"))
    return f"sha256-{digest.hexdigest()[:16]}"


def is_stale(workspace: Workspace) -> bool:
    """Return whether conf/ has changed since params.yaml was written."""
    return read_params(workspace).get("conf_digest") != conf_digest(workspace.root / "conf")


def compose_params(workspace: Workspace, overrides: Sequence[str] = ()) -> Params:
    conf_directory = workspace.root / "conf"
    return compose_settings(conf_directory, overrides) | {"conf_digest": conf_digest(conf_directory)}


def sync_params(workspace: Workspace, overrides: Sequence[str] = ()) -> None:
    """Write params.yaml, or raise InputError if the composed settings are invalid."""
    from foreproof.config.schema import validate_settings

    params = compose_params(workspace, overrides)
    with extend_import_path(workspace.root):
        validate_settings(params)
    write_yaml(workspace.params, params)
