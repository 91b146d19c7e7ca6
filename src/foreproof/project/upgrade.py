"""Merge the changes between a project's template snapshot and the current template into the project."""

import re
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from packaging.version import Version

from foreproof.config.params_file import read_params
from foreproof.config.schema import validate_settings
from foreproof.core.dotted_keys import Params, get_value, iter_differences, set_value
from foreproof.core.errors import InputError
from foreproof.core.import_path import extend_import_path
from foreproof.project.init import get_installed_requirement
from foreproof.project.merge import merge_lines, merge_yaml
from foreproof.project.params import compose_params, is_stale
from foreproof.project.template_files import (
    has_package_source,
    read_current_template,
    read_snapshot,
    write_snapshot,
)
from foreproof.storage.atomic import write_atomically
from foreproof.storage.workspace import Workspace

_UNORDERED_LINE_FILES = (".gitignore", ".dvcignore", ".gitattributes")
# Overrides such as models=[ets] replace these mappings, so new default entries must not be added to them.
_SELECTED_MAPPINGS = ("models", "backtest.schemes")
_REQUIREMENT_PATTERN = re.compile(r"^foreproof(\[[^\]]*\])? *[@=].*", re.MULTILINE)


@dataclass
class UpgradePlan:
    files: dict[str, str | None] = field(default_factory=dict)  # the new text by path; None deletes the file
    conflicts: list[str] = field(default_factory=list)
    changed_settings: list[str] = field(default_factory=list)  # dotted keys whose default has changed


def upgrade_project(workspace: Workspace) -> UpgradePlan | None:
    """Apply and return the plan, or return None if the project is current. On InputError nothing changes."""
    root = workspace.root
    base_template, current_template = read_snapshot(root), read_current_template()
    if has_package_source(root) or base_template.files == current_template.files:
        return None
    if Version(base_template.version) > Version(current_template.version):
        raise InputError(
            f"The project is from foreproof {base_template.version}, not {current_template.version}. "
            "Upgrade foreproof."
        )
    plan = UpgradePlan()
    for name in base_template.files | current_template.files:
        _plan_file_merge(plan, root, name, base_template.files.get(name), current_template.files.get(name))
    _plan_requirement_update(plan, root)
    try:
        _plan_params_update(plan, workspace)
    except InputError as error:
        summary = f"The upgrade changed no file, because the merged settings are invalid. {error}"
        raise InputError("\n".join([summary, *plan.conflicts])) from None
    _write_files(root, plan.files)
    write_snapshot(root, current_template)  # last, so that an interrupted upgrade can be repeated
    return plan


def _plan_file_merge(plan: UpgradePlan, root: Path, name: str, base: str | None, theirs: str | None) -> None:
    ours = _read_text(root / name)
    if theirs in (base, ours):
        return
    if ours == base:
        plan.files[name] = theirs
        return
    if ours is None or theirs is None:
        reason = (
            "you deleted it, so it was not restored"
            if ours is None
            else "kept your edited copy, which the template no longer has"
        )
        plan.conflicts.append(f"{name}: {reason}.")
        return
    if base is None:
        merged_text = None
    elif name.endswith(".yaml"):
        merged_text, conflicts = merge_yaml(base, ours, theirs, merge_all_lists=name == "dvc.yaml")
        plan.conflicts += [f"{name}: {conflict}" for conflict in conflicts]
    else:
        merged_text = merge_lines(
            base, ours, theirs, *(["--union"] if name.endswith(_UNORDERED_LINE_FILES) else [])
        )
    if merged_text is None:
        copy_name = _plan_new_file(plan, root, f"{name}.new", theirs)
        plan.conflicts.append(
            f"{name}: kept your version, which conflicts with the template's in {copy_name}."
        )
    elif merged_text != ours:
        plan.files[name] = merged_text


def _plan_new_file(plan: UpgradePlan, root: Path, name: str, text: str) -> str:
    """Plan a file that overwrites no other content, and return its name."""
    while _read_text(root / name) not in (None, text):
        name += Path(name).suffix
    plan.files[name] = text
    return name


def _plan_requirement_update(plan: UpgradePlan, root: Path) -> None:
    """Pin the installed foreproof, because CI would otherwise run the new pipeline with the old package."""
    text, requirement = _read_text(root / "requirements.txt") or "", get_installed_requirement()
    if not (match := _REQUIREMENT_PATTERN.search(text)):
        return
    requirement = requirement.replace("foreproof", f"foreproof{match[1] or ''}", 1)
    if "file:" in requirement and "file:" not in match[0]:
        plan.conflicts.append(
            f"requirements.txt: kept `{match[0]}`. Point it at the version that is now installed."
        )
    elif requirement != match[0]:
        plan.files["requirements.txt"] = text[: match.start()] + requirement + text[match.end() :]


def _plan_params_update(plan: UpgradePlan, workspace: Workspace) -> None:
    """Compose the merged conf/, and reapply the overrides in params.yaml."""
    with tempfile.TemporaryDirectory(prefix="foreproof-") as staging_directory:
        shutil.copytree(workspace.root / "conf", Path(staging_directory, "conf"))
        _write_files(Path(staging_directory), plan.files)
        params = compose_params(Workspace(Path(staging_directory)))
    if workspace.params.exists() and is_stale(workspace):
        # Without the conf/ that it was composed from, its overrides cannot be identified.
        copy_name = _plan_new_file(
            plan, workspace.root, "params.yaml.orig", _read_text(workspace.params) or ""
        )
        plan.conflicts.append(
            f"params.yaml: it was older than conf/, so it was composed again. The old file is {copy_name}."
        )
    elif workspace.params.exists():
        old_params = read_params(workspace)
        params = _reapply_overrides(compose_params(workspace), old_params, params)
        plan.changed_settings = [
            key
            for key, old_value, _ in iter_differences(old_params, params)
            if key != "conf_digest"
            and (old_value is not None or key.startswith("models.") and key.count(".") == 1)
        ]
    with extend_import_path(workspace.root):
        validate_settings(params)
    plan.files["params.yaml"] = _format_yaml(params)


def _reapply_overrides(old_defaults: Params, old_params: Params, new_defaults: Params) -> Params:
    if old_params == old_defaults:
        return new_defaults
    base, ours, theirs = map(_format_yaml, (old_defaults, old_params, new_defaults))
    text, _ = merge_yaml(base, ours, theirs)  # in a conflict, the override is kept
    params = yaml.safe_load(text or "")
    for key in _SELECTED_MAPPINGS:
        selection = get_value(old_params, key) or {}
        if set(get_value(old_defaults, key) or {}) - set(selection):
            set_value(params, key, selection)
    return params


def _format_yaml(params: Params) -> str:
    return yaml.safe_dump(params, sort_keys=False, allow_unicode=True)


def _read_text(path: Path) -> str | None:
    return path.read_text("utf-8", errors="surrogateescape") if path.exists() else None


def _write_files(root: Path, files: dict[str, str | None]) -> None:
    for name, text in files.items():
        if text is None:
            (root / name).unlink(missing_ok=True)
        else:
            with write_atomically((root / name).resolve()) as temporary_path:
                temporary_path.write_bytes(text.encode(errors="surrogateescape"))
