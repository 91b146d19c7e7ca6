"""Directories of the installed package."""

from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]
PACKAGED_TEMPLATE_DIRECTORY = PACKAGE_DIRECTORY / "project" / "template"
# A wheel contains a copy of dvc.yaml, conf/ and stages/. A checkout is itself the template.
TEMPLATE_ROOT = (
    PACKAGED_TEMPLATE_DIRECTORY
    if (PACKAGED_TEMPLATE_DIRECTORY / "dvc.yaml").exists()
    else PACKAGE_DIRECTORY.parents[1]
)
