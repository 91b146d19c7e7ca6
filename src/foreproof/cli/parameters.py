"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

OverridesArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[OVERRIDE]...", help="Hydra overrides, such as 'models=[arima,ets]'."),
]
ResultsArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[DIR]", help="A project or a run directory. By default the current one."),
]
TimeOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="The time column. Repeat it for a date in several columns."),
]
TargetOption = Annotated[str | None, typer.Option(metavar="COL", help="The column to forecast.")]
IdOption = Annotated[list[str] | None, typer.Option(metavar="COL", help="A column that identifies a series.")]
HorizonOption = Annotated[int | None, typer.Option(metavar="N", help="The number of steps to forecast.")]
