"""Create a DVC project from the template, with its dataset and a first commit."""

import filecmp
import json
import shutil
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from foreproof.core.dotted_keys import Params, set_value
from foreproof.core.errors import InputError
from foreproof.core.package_paths import PACKAGED_TEMPLATE_DIRECTORY, TEMPLATE_ROOT
from foreproof.project.initial_commit import commit_project_files
from foreproof.project.params import sync_params
from foreproof.project.template_files import read_current_template, write_snapshot
from foreproof.storage.atomic import write_atomically, write_text
from foreproof.storage.workspace import Workspace
from foreproof.storage.yaml_files import read_mapping, write_yaml

_SAMPLE_FILES = ("data/raw/co2.csv", "data/raw/README.md")


def create_project(directory: Path, dataset_path: Path | None, column_settings: Params) -> list[str]:
    """Create the project, and return messages for the user. `column_settings` are literal values."""
    if dataset_path and not dataset_path.exists():
        raise InputError(f"{dataset_path} is not a file or a Parquet directory.")
    if dataset_path and dataset_path.is_dir() and not any(dataset_path.rglob("*.parquet")):
        raise InputError(f"{dataset_path} is a directory with no .parquet file. Pass the dataset's file.")
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file. DIR must be a directory.")
    if "${" in str(directory.resolve()):
        raise InputError(
            f"Cannot create a project in {directory.resolve()}: Hydra parses `${{` in its path as an "
            "interpolation. Choose a path without it."
        )
    if not shutil.which("git"):
        raise InputError("`foreproof init` requires git. Install it, or use `foreproof run`.")
    with tempfile.TemporaryDirectory(prefix="foreproof-") as staging_directory:
        source_paths = _stage_files(Path(staging_directory), dataset_path, column_settings)
        readme_path = PACKAGED_TEMPLATE_DIRECTORY / "README.md"
        if not (directory / readme_path.name).exists(follow_symlinks=False) or _has_same_content(
            directory / readme_path.name, readme_path
        ):
            source_paths[readme_path.name] = readme_path  # an existing README.md is not replaced
        for name, source_path in source_paths.items():
            target_path = directory / name
            if target_path.is_symlink() or (
                target_path.exists() and not _has_same_content(target_path, source_path)
            ):
                raise InputError(
                    f"{target_path} exists, and init overwrites no file. Choose a new directory."
                )
        for name, source_path in source_paths.items():
            if not (directory / name).exists():
                _copy_file(source_path, directory / name)
    return commit_project_files(directory, list(source_paths))


def _stage_files(
    staging_directory: Path, dataset_path: Path | None, column_settings: Params
) -> dict[str, Path]:
    """Return the source of each file of the project, by its path in the project."""
    template = read_current_template()
    for relative_path, text in template.files.items():
        write_text(staging_directory / relative_path, text)
    write_snapshot(staging_directory, template)
    settings_path = staging_directory / "conf" / "dataset" / "default.yaml"
    settings = {"dataset": read_mapping(settings_path, "Reinstall foreproof.")}
    if dataset_path:
        # DVC would interpolate ${...} in the path.
        relative_path = f"data/raw/{dataset_path.absolute().name.replace('${', '_{')}"
        settings["dataset"]["path"] = relative_path
        sources = filter(Path.is_file, (dataset_path, *dataset_path.rglob("*")))
        data_files = {
            Path(relative_path, path.relative_to(dataset_path)).as_posix(): path for path in sources
        }
    else:
        data_files = {relative_path: TEMPLATE_ROOT / relative_path for relative_path in _SAMPLE_FILES}
    for key, value in column_settings.items():
        set_value(settings, key, _escape_interpolations(value))
    write_yaml(settings_path, settings["dataset"])
    write_text(staging_directory / "requirements.txt", f"{get_installed_requirement()}\n")
    sync_params(Workspace(staging_directory))
    staged_paths = (path for path in staging_directory.rglob("*") if path.is_file())
    return {path.relative_to(staging_directory).as_posix(): path for path in staged_paths} | data_files


def _copy_file(source_path: Path, target_path: Path) -> None:
    with write_atomically(target_path) as temporary_path:
        shutil.copyfile(source_path, temporary_path)


def _escape_interpolations(value: Any) -> Any:
    return (
        [_escape_interpolations(name) for name in value]
        if isinstance(value, list)
        else value.replace("${", r"\${")
    )


def _has_same_content(first_path: Path, second_path: Path) -> bool:
    return first_path.is_file() and filecmp.cmp(first_path, second_path, shallow=False)


def get_installed_requirement() -> str:
    """Return the requirement specifier of the installed foreproof, so that CI installs the same code."""
    package = distribution("foreproof")
    direct_url = json.loads(package.read_text("direct_url.json") or "{}")
    if vcs_info := direct_url.get("vcs_info"):
        return f"foreproof @ {vcs_info['vcs']}+{direct_url['url']}@{vcs_info['commit_id']}"
    return f"foreproof @ {direct_url['url']}" if direct_url else f"foreproof=={package.version}"
