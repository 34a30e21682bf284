"""The command group. Commands import the renderer only when run, so that `--help` is quick."""

from collections.abc import Sequence
from typing import Annotated

import typer

from keeneye import __version__
from keeneye.cli.console import reporting, say
from keeneye.cli.look import look

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(look)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"keeneye {__version__}")
        raise typer.Exit


@app.callback()
def _group(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Honest eyes for game characters. Try `keeneye look demo`."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command line, and exits with its status."""
    with reporting():
        app(arguments, prog_name="keeneye")
