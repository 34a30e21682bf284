"""The command group. Commands import the renderer only when run, so that `--help` is quick."""

import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from keeneye import __version__
from keeneye.cli import interrupts
from keeneye.cli.audit import audit
from keeneye.cli.batch_options import BatchCommand
from keeneye.cli.console import remark, reporting, say
from keeneye.cli.convert import convert
from keeneye.cli.look import look
from keeneye.cli.play import play
from keeneye.cli.replay import replay
from keeneye.cli.run import run
from keeneye.cli.serve import serve
from keeneye.cli.spot import spot
from keeneye.jit.compile_pool import on_every_core

# Typer does not export it, and keeps it in a different package from one release to another.
_UsageError: Any = typer.BadParameter.__base__

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(look)
app.command()(spot)
app.command(cls=BatchCommand)(run)
app.command()(play)
app.command(cls=BatchCommand)(audit)
app.command()(convert)
app.command()(serve)
app.command()(replay)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"keeneye {__version__}")
        raise typer.Exit


@app.callback()
def _group(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Honest eyes for game characters. Try `keeneye look demo` and `keeneye run maze`."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command line, and exits with its status."""
    if not (sys.argv[1:] if arguments is None else arguments):
        arguments = ["--help"]
    with interrupts.handled(), reporting(), on_every_core():
        try:
            status = app(arguments, prog_name="keeneye", standalone_mode=False)
        except _UsageError as error:
            command = error.ctx.command_path if error.ctx else "keeneye"
            remark(f"error: {error.format_message()} (see `{command} --help`)")
            status = error.exit_code
    raise SystemExit(status or 0)
