"""`foreproof export`."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from foreproof.core.errors import InputError
from foreproof.core.import_path import extend_import_path
from foreproof.core.terminal import print_escaped
from foreproof.project.locate import find_results


class ExportFormat(StrEnum):
    XLSX = "xlsx"
    HUBVERSE = "hubverse"


_FORMATS_BY_SUFFIX = {
    ".xlsx": ExportFormat.XLSX,
    ".csv": ExportFormat.HUBVERSE,
    ".parquet": ExportFormat.HUBVERSE,
}


def export(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A project or a run directory.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    format: Annotated[
        ExportFormat | None,
        typer.Option(help="By default xlsx for .xlsx, and hubverse for .csv and .parquet."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The hub's target. By default the column's name.")
    ] = None,
    reference_date: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], help="The hub's date of horizon 0. By default the first step ahead."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write the forecast as an Excel workbook, or in the hubverse format of forecast hubs."""
    from foreproof.project.stored_results import require_current_data, require_results

    export_format = format or _FORMATS_BY_SUFFIX.get(file.suffix.lower())
    if export_format is None:
        raise InputError(
            f"{file} does not end in {', '.join(_FORMATS_BY_SUFFIX)}. Rename it, or pass --format."
        )
    if export_format == ExportFormat.XLSX and (target or reference_date):
        raise InputError("--target and --reference-date apply only to --format hubverse.")
    workspace = find_results(directory)
    require_results(workspace)
    require_current_data(workspace)
    if file.exists() and not force:
        raise InputError(f"{file} exists. Pass --force to replace it, or pass another path.")
    if export_format == ExportFormat.XLSX:
        from foreproof.export.workbook import write_workbook

        write_workbook(workspace, file)
    else:
        from foreproof.config.schema import validate_settings
        from foreproof.config.stage_settings import read_recorded_params
        from foreproof.export.hubverse import write_hubverse

        with extend_import_path(workspace.root), extend_import_path(Path.cwd()):
            config = validate_settings(read_recorded_params(workspace) | {"engine": "local"})
            write_hubverse(config, workspace, file, target, reference_date.date() if reference_date else None)
    print_escaped(f"Wrote {file}.")
