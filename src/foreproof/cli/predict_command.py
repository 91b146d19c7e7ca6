"""`foreproof predict`."""

import shutil
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from foreproof.cli.parameters import HorizonOption, ResultsArgument
from foreproof.core.errors import InputError
from foreproof.core.import_path import extend_import_path
from foreproof.core.memory_limit import adapt_to_memory_limit
from foreproof.project.locate import find_results


def predict(
    directory: ResultsArgument = None,
    horizon: HorizonOption = None,
    date: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="A date after the data.")
    ] = None,
    day: Annotated[int | None, typer.Option(metavar="N", help="A day of the year, with --weekday.")] = None,
    weekday: Annotated[
        str | None, typer.Option(metavar="NAME", help="A weekday name, such as Monday.")
    ] = None,
    future: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A scenario: future values of the regressors.")
    ] = None,
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="Newer observations.")] = None,
) -> None:
    """Print a forecast as CSV, from the stored parameters and with no refit."""
    query_count = sum(flag is not None for flag in (horizon, date, day))
    if query_count > 1 or not (query_count or future or data) or (day is None) != (weekday is None):
        raise InputError(
            "Pass one of --horizon N, --date DATE, or --day N with --weekday NAME. "
            "With --future or --data, the default is the run's horizon."
        )
    adapt_to_memory_limit()
    from foreproof.config.schema import validate_settings
    from foreproof.config.stage_settings import read_recorded_params
    from foreproof.pipeline.notice_printer import NoticePrinter
    from foreproof.pipeline.update import open_updated_workspace
    from foreproof.prediction.profile import iter_day_forecasts
    from foreproof.prediction.queries import iter_date_forecasts, iter_horizon_forecasts
    from foreproof.project.stored_results import require_current_data, require_results
    from foreproof.storage.csv import open_csv_writer
    from foreproof.storage.series_table import read_panel_metadata

    workspace = find_results(directory)
    require_results(workspace)
    params = read_recorded_params(workspace)
    if data is None:
        require_current_data(workspace)
    # The rows go through a file, so that an error in a later batch prints no partial forecast.
    with (
        tempfile.TemporaryDirectory(prefix="foreproof-") as temporary_directory,
        extend_import_path(workspace.root),
        extend_import_path(Path.cwd()),
    ):
        config = validate_settings(params | {"engine": "local"})
        is_subdaily = read_panel_metadata(workspace.series).calendar.is_subdaily
        with (
            NoticePrinter().collect_notices("predict") as notices,
            open_csv_writer(
                forecast_path := Path(temporary_directory, "forecast.csv"), is_subdaily
            ) as write_csv,
            open_updated_workspace(config, workspace, data, future) as updated_workspace,
        ):
            if date is not None:
                tables = iter_date_forecasts(config, updated_workspace, date.date(), notices)
            elif day is not None:
                tables = iter_day_forecasts(config, updated_workspace, day, weekday or "")
            else:
                tables = iter_horizon_forecasts(config, updated_workspace, horizon, notices)
            for table in tables:
                write_csv(table)
        with forecast_path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
