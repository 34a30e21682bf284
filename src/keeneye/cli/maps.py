"""Names every map in an error, where the library names a few. A terminal has no other list."""

import os
import re
from contextlib import suppress
from pathlib import Path

from keeneye.errors import FileError
from keeneye.formats.files import reading
from keeneye.formats.quake3.archive import open_game
from keeneye.formats.quake3.reader import _maps_in

_SHORT_LIST = re.compile(r"(?<=; choose from )'.* and \d+ more$")


def with_every_map(error: FileError, level: str) -> FileError:
    """`error`, with its list in full if that is a shortened one of the maps in `level`."""
    path = Path(os.path.expanduser(level))  # noqa: PTH111 - Path's own raises for an unknown user
    if short := _SHORT_LIST.search(str(error)):
        with suppress(FileError), reading(path), open_game(path) as game:
            if game.maps is not None:
                return FileError(str(error)[: short.start()] + ", ".join(_maps_in(game.maps)))
    return error
