"""`keeneye serve`: the senses as a process beside a game."""

import atexit
import os
import threading
from typing import Annotated

import typer

from keeneye import __version__
from keeneye.cli import interrupts, options
from keeneye.cli.console import remark, say
from keeneye.core.errors import InputError, KeeneyeError

_LAST_SECONDS = 1.0  # for the command to tidy up


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port. With 0, any that is free.")
    ] = 0,
    game: Annotated[
        int | None,
        typer.Option(min=1, max=2**31 - 1, metavar="PID", help="Exit when this process does."),
    ] = None,
    record: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.keeneye",
            help="Record the game, for `keeneye replay`. If the name is taken, a number is added.",
        ),
    ] = None,
) -> None:
    """Be the senses of a game in Godot, Unity or another engine.

    The game starts this command, with a secret in the environment variable KEENEYE_SECRET. It
    prints its port, listens on loopback only, serves the one client that knows the secret, and
    exits when that client has gone.
    """
    from keeneye.service.protocol import SECRET_VARIABLE, SHORTEST_SECRET
    from keeneye.service.recording import SUFFIX
    from keeneye.service.server import Server

    if len(secret := os.environ.pop(SECRET_VARIABLE, "")) < SHORTEST_SECRET:
        raise InputError(
            f"the environment variable {SECRET_VARIABLE} must hold a random secret of at least "
            f"{SHORTEST_SECRET} characters; a game's client sets it, and starts this command itself"
        )
    path = None if record is None else options.parse_path(record)
    if path is not None and path.suffix.lower() != SUFFIX:
        raise InputError(f"the file to record to must end in {SUFFIX}, not {record!r}")
    server, status = Server(__version__, secret, port, game, path), 0
    say(f"port {server.port}")
    try:
        server.run()
    except KeyboardInterrupt:
        status = interrupts.status() or interrupts.CTRL_C
    except KeeneyeError as error:
        remark(f"error: {error}")
        status = 1
    # Threads may be baking or compiling, and nobody needs their work now. Python would wait for
    # some, and free the memory of the rest while their kernels run.
    atexit.register(os._exit, status)
    timer = threading.Timer(_LAST_SECONDS, os._exit, [status])
    timer.daemon = True
    timer.start()
