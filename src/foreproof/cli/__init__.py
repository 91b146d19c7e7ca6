"""The command line. Each command imports its libraries when it runs, so that --help starts quickly."""

from typing import Annotated

import typer

from foreproof.cli.export_command import export
from foreproof.cli.predict_command import predict
from foreproof.cli.project_commands import fetch, init, sync, upgrade
from foreproof.cli.run_commands import run, show
from foreproof.cli.score_command import score
from foreproof.comparison.commands import ci, compare
from foreproof.core.terminal import configure_garbage_collector, exit_on_user_error

app = typer.Typer(
    help="Turn a file of time series into a forecast, together with the evidence for it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"foreproof {version('foreproof')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command()(run)
app.command()(init)
app.command()(sync)
app.command()(upgrade)
app.command()(show)
app.command()(predict)
app.command()(score)
app.command()(export)
app.command()(fetch)
app.command()(compare)
app.command()(ci)


def main() -> None:
    configure_garbage_collector()
    with exit_on_user_error():
        app(prog_name="foreproof")
