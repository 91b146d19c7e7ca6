"""`foreproof score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from foreproof.core.memory_limit import adapt_to_memory_limit
from foreproof.core.terminal import check_output_format, print_escaped


def score(
    forecast: Annotated[
        str,
        typer.Argument(
            metavar="FORECAST",
            help="A run directory, a git revision, a range FIRST..LAST or a DVC experiment.",
        ),
    ],
    actuals: Annotated[
        Path | None,
        typer.Argument(metavar="[ACTUALS]", help="The later data. By default the file at dataset.path."),
    ] = None,
    as_markdown: Annotated[bool, typer.Option("--md", help="Print Markdown.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    fail_on_drift: Annotated[
        bool,
        typer.Option(
            "--fail-on-drift", help="Exit 1 if the errors are significantly larger than the backtest's."
        ),
    ] = False,
) -> None:
    """Score issued forecasts against later data, and compare with the baseline and the backtest."""
    check_output_format(as_markdown, as_json)
    adapt_to_memory_limit()
    from foreproof.monitoring.issued_forecasts import iter_issued_forecasts
    from foreproof.monitoring.render import format_markdown, format_text
    from foreproof.monitoring.scorecard import build_scorecard

    notes: list[str] = []
    scorecard = build_scorecard(forecast, iter_issued_forecasts(forecast, notes), actuals, notes)
    if as_json:
        print(json.dumps(scorecard, indent=2, allow_nan=False))
    else:
        print_escaped(format_markdown(scorecard) if as_markdown else format_text(scorecard))
    if fail_on_drift and scorecard["drift"]["detected"]:
        raise typer.Exit(1)
