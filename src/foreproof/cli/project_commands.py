"""The commands that create and maintain a DVC project."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from foreproof.cli.parameters import IdOption, OverridesArgument, TargetOption, TimeOption
from foreproof.core.terminal import print_escaped
from foreproof.project.locate import find_nearest_project, find_project


def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The project's directory.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The dataset. By default a sample of weekly CO2.")
    ] = None,
    time: TimeOption = None,
    target: TargetOption = None,
    id: IdOption = None,
) -> None:
    """Create a DVC project, ready for `dvc repro` and `dvc exp run`."""
    from foreproof.config.compose import convert_flags_to_settings
    from foreproof.project.init import create_project

    for message in create_project(
        directory, file, convert_flags_to_settings(time or None, target, id or None)
    ):
        print_escaped(message, sys.stderr)
    print_escaped(f"Created a project in {directory}. Run `dvc repro` there, and edit its settings in conf/.")


def sync(
    overrides: OverridesArgument = None,
    if_stale: Annotated[
        bool, typer.Option("--if-stale", help="Only if conf/ has changed since the last sync.")
    ] = False,
) -> None:
    """Compose conf/ into params.yaml, which `dvc repro` reads."""
    from foreproof.project.params import is_stale, sync_params

    workspace = find_project()
    if if_stale and workspace.params.exists() and not is_stale(workspace):
        return
    sync_params(workspace, overrides or ())
    print_escaped(f"Wrote {workspace.params}.")


def upgrade(
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The project. By default the current one.")
    ] = None,
) -> None:
    """Merge the current template into a project's dvc.yaml, stages/ and conf/, keeping your edits."""
    from foreproof.project.upgrade import upgrade_project

    workspace = find_project(directory)
    if not (plan := upgrade_project(workspace)):
        print_escaped(f"{workspace.root} is up to date.")
        return
    print_escaped(
        f"Upgraded {workspace.root}. Review it with `git diff`, then run `dvc repro` and `git add .`."
    )
    if plan.changed_settings:
        print_escaped(f"Changed defaults: {', '.join(plan.changed_settings)}.")
    if plan.conflicts:
        print_escaped("\n  ".join(["Could not merge:", *plan.conflicts]))


def fetch(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="gold, italy or singapore.")],
    source_directory: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", help="Copy from this directory instead of downloading."),
    ] = None,
) -> None:
    """Download a published study's dataset to data/raw/, and verify its checksum."""
    from foreproof.studies import fetch_study

    path = fetch_study(study, find_nearest_project() or Path(), source_directory)
    print_escaped(f"{path} is ready for study={study}.")
