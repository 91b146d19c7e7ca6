"""`foreproof compare` and `foreproof ci`. Imports are deferred, so that --help is fast."""

from pathlib import Path
from typing import Annotated

import typer

from foreproof.core.terminal import check_output_format, escape_control_characters

_RUN_HELP = "A git revision, a DVC experiment's name or a run directory."
ModelOption = Annotated[str | None, typer.Option(help="Compare this model instead of the chosen forecast.")]
SchemeOption = Annotated[
    str | None, typer.Option(help="The backtest scheme. By default the first that both have.")
]
MetricOption = Annotated[
    str | None, typer.Option(help="The loss. By default mae for one series, mase for several.")
]
ToleranceOption = Annotated[
    float, typer.Option(min=0, help="The increase in loss that still passes: 0.01 is 1%.")
]


def compare(
    base: Annotated[str, typer.Argument(help=_RUN_HELP)],
    other: Annotated[str | None, typer.Argument(help=f"{_RUN_HELP} By default the workspace.")] = None,
    model: ModelOption = None,
    scheme: SchemeOption = None,
    metric: MetricOption = None,
    md: Annotated[bool, typer.Option("--md", help="Print Markdown.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    fail_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="Exit 1 if OTHER is worse by more than --tolerance.")
    ] = False,
    tolerance: ToleranceOption = 0.01,
) -> None:
    """Test whether OTHER forecasts better than BASE, worse, or with no clear difference."""
    from foreproof.comparison import render
    from foreproof.comparison.data_alignment import align_data
    from foreproof.comparison.runs import open_run
    from foreproof.comparison.verdict import ComparisonOptions, compare_runs

    check_output_format(md, json)
    with open_run(base) as base_run, open_run(other) as other_run, align_data(base_run, other_run) as runs:
        comparison = compare_runs(*runs, ComparisonOptions(model, scheme, metric))
    format_comparison = render.format_json if json else render.format_markdown if md else render.format_text
    print(escape_control_characters(format_comparison(comparison)))
    if fail_if_worse and comparison.is_regression(tolerance):
        raise typer.Exit(1)


def ci(
    base: Annotated[str, typer.Argument(help="The git revision to compare with, such as origin/main.")],
    other: Annotated[str, typer.Argument(help="The git revision to evaluate.")] = "HEAD",
    model: ModelOption = None,
    scheme: SchemeOption = None,
    metric: MetricOption = None,
    tolerance: ToleranceOption = 0.01,
    summary: Annotated[
        Path | None,
        typer.Option(envvar="GITHUB_STEP_SUMMARY", dir_okay=False, help="A file to append the Markdown to."),
    ] = None,
) -> None:
    """Reproduce two commits, print their metrics, settings and verdict, and exit 1 if OTHER is worse."""
    from foreproof.comparison.ci import compare_commits
    from foreproof.comparison.verdict import ComparisonOptions

    markdown, exit_status = compare_commits(base, other, ComparisonOptions(model, scheme, metric), tolerance)
    print(escape_control_characters(markdown))
    if summary:
        with summary.open("a", encoding="utf-8") as file:
            file.write(markdown + "\n")
    if exit_status:
        raise typer.Exit(exit_status)
