"""The template that `init` copies into a project, and each project's snapshot of its template version."""

import json
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from foreproof.core.errors import InputError
from foreproof.core.package_paths import PACKAGED_TEMPLATE_DIRECTORY, TEMPLATE_ROOT
from foreproof.storage.atomic import write_json

SNAPSHOT_NAME = ".foreproof-template.json"
UPGRADE_REQUIRED_MESSAGE = "This project is from another version of foreproof. Run `foreproof upgrade`."
# Version 0.1.0 wrote no snapshot into its projects.
_FORMAT_1_SNAPSHOT = PACKAGED_TEMPLATE_DIRECTORY / "format_1.json"
_PIPELINE_PATTERNS = ("dvc.yaml", "conf/**/[!.]*.*", "stages/*.py", "hydra_plugins/*.py")
_SUPPORT_FILES = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore", ".gitattributes")


@dataclass(frozen=True)
class Template:
    version: str  # of foreproof
    files: dict[str, str]  # the text of each file, by its path in a project

    @property
    def pipeline_files(self) -> dict[str, str]:
        """The files that affect results."""
        return {name: text for name, text in self.files.items() if not name.startswith(".")}


def read_current_template() -> Template:
    patterns = (*_PIPELINE_PATTERNS, *_SUPPORT_FILES)
    paths = (path for pattern in patterns for path in sorted(TEMPLATE_ROOT.glob(pattern)))
    sources = {path.relative_to(TEMPLATE_ROOT).as_posix(): path for path in paths}
    sources[".github/workflows/forecast.yml"] = PACKAGED_TEMPLATE_DIRECTORY / "workflow.yml"
    return Template(version("foreproof"), {name: path.read_text("utf-8") for name, path in sources.items()})


def read_snapshot(project_root: Path) -> Template:
    """Return the template that the project was created from, or last upgraded to."""
    path = project_root / SNAPSHOT_NAME
    try:
        return Template(**json.loads((path if path.exists() else _FORMAT_1_SNAPSHOT).read_bytes()))
    except ValueError, TypeError:
        raise InputError(f"{path} is corrupt. Restore it with `git checkout -- {SNAPSHOT_NAME}`.") from None


def write_snapshot(project_root: Path, template: Template) -> None:
    write_json(project_root / SNAPSHOT_NAME, asdict(template))


def has_package_source(project_root: Path) -> bool:
    """Return whether the project contains foreproof's source, in which case it is its own template."""
    return (project_root / "src" / "foreproof").is_dir()


def needs_upgrade(project_root: Path) -> bool:
    if has_package_source(project_root):
        return False
    return read_snapshot(project_root).pipeline_files != read_current_template().pipeline_files
