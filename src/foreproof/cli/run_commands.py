"""`foreproof run` and `foreproof show`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from foreproof.cli.parameters import (
    HorizonOption,
    IdOption,
    OverridesArgument,
    ResultsArgument,
    TargetOption,
    TimeOption,
)
from foreproof.core.dotted_keys import get_value
from foreproof.core.memory_limit import adapt_to_memory_limit
from foreproof.core.terminal import print_escaped
from foreproof.project.locate import find_results


def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, Excel or Parquet.")],
    overrides: OverridesArgument = None,
    output_directory: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="The output directory. By default a new NAME-forecast."),
    ] = None,
    time: TimeOption = None,
    target: TargetOption = None,
    id: IdOption = None,
    horizon: HorizonOption = None,
) -> None:
    """Backtest and forecast a file, and write the report. It does not require git or DVC."""
    adapt_to_memory_limit()
    from foreproof.config.compose import compose_packaged_settings, convert_flags_to_settings
    from foreproof.config.schema import validate_settings
    from foreproof.pipeline.runner import run_stage, run_to_forecast
    from foreproof.storage.output_directory import publish_results, reserve_output_directory
    from foreproof.storage.yaml_files import write_yaml

    flag_settings = convert_flags_to_settings(time or None, target, id or None, horizon)
    params = compose_packaged_settings(overrides or (), flag_settings | {"dataset.path": str(file)})
    config = validate_settings(params)
    with (
        nullcontext(output_directory) if output_directory else reserve_output_directory(file) as directory,
        publish_results(directory, file) as workspace,
    ):
        write_yaml(workspace.params, params)
        run_to_forecast(config, workspace, file)
        run_stage("report", config, workspace)
    show(directory)


def show(directory: ResultsArgument = None) -> None:
    """Print the leaderboard, and the paths of the forecast and the report."""
    from foreproof.config.params_file import read_params
    from foreproof.project.stored_results import require_results
    from foreproof.report.leaderboard_text import format_leaderboards

    workspace = find_results(directory)
    if not workspace.backtest.exists():
        require_results(workspace)
    if leaderboards := format_leaderboards(workspace).rstrip():
        print(leaderboards, end="\n\n")
    params = read_params(workspace)
    if workspace.summary.exists():
        print_escaped(f"Model:    {json.loads(workspace.summary.read_bytes())['model']}")
    print_escaped(f"Forecast: {workspace.forecast_csv}")
    for table_name in get_value(params, "forecast.tables") or ():
        print_escaped(f"{table_name.capitalize() + ':':<9} {workspace.get_output_path(f'{table_name}.csv')}")
    if get_value(params, "report.enabled"):
        print_escaped(f"Report:   {workspace.report}")
