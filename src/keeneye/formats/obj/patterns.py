"""Tells the user of a name pattern that does nothing, which is nearly always a slip."""

from pathlib import Path

from keeneye.errors import suggest
from keeneye.formats.files import warn
from keeneye.formats.options import Options, matches


def warn_of_unused_patterns(path: Path, options: Options, names: list[str]) -> None:
    """Warns of each pattern in `kinds` or `hide` that matches none of `names`."""
    for pattern in [*options.kinds, *options.hide]:
        if not any(matches(name, pattern) for name in names):
            hint = suggest(pattern, names[:1000])
            warn(f"{path}: the pattern {pattern!r} matches no name; {hint}")
