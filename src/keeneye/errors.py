"""Everything keeneye raises or warns about."""

import difflib
from collections.abc import Iterable


class KeeneyeError(Exception):
    """The base of every error that keeneye raises. The message is one line naming the cause."""


class InputError(KeeneyeError, ValueError):
    """An argument that makes no sense, such as a NaN position or a removed entity."""


class FileError(KeeneyeError):
    """A file that cannot be read or written."""


class MissingExtraError(KeeneyeError):
    """An optional dependency is needed; the message names the extra to install."""


class KeeneyeWarning(UserWarning):
    """Something was left out or replaced, such as a missing texture."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of an error message: the nearest valid spelling of `word`, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    if not by_folded:
        return "there are none"
    names = list(by_folded.values())
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"choose from {', '.join(map(repr, names[:12]))}{more}"
