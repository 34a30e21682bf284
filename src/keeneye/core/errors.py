"""keeneye's exceptions and warning, and the "did you mean" that ends their messages."""

import difflib
import re
from collections.abc import Iterable


class KeeneyeError(Exception):
    """The base class of keeneye's errors. The message is one line that names the cause."""


class InputError(KeeneyeError, ValueError):
    """An invalid argument, such as a NaN position or a removed entity. It is a `ValueError`."""


class FileError(KeeneyeError):
    """A file that cannot be read or written."""


class MissingExtraError(KeeneyeError):
    """An optional dependency is not installed. The message names the extra to install."""


class DeviceError(KeeneyeError):
    """There is no GPU, the scene is too large for it, or it was lost."""


class KeeneyeWarning(UserWarning):
    """A warning that something was left out or replaced, such as a missing texture."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of an error message: the choice that `word` misspells, or else the choices."""
    names = list(dict.fromkeys(choices))
    if meant := nearest_match(word, names):
        return f"did you mean {meant!r}?"
    listed = names if len(names) <= 60 else difflib.get_close_matches(word, names, 12, 0)
    more = f" and {len(names) - len(listed)} more" if listed != names else ""
    return f"choose from {', '.join(map(repr, listed))}{more}" if names else "there are none"


def nearest_match(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` nearly spells, or is an anagram of. Case is ignored."""
    folded, by_folded = word.casefold(), {choice.casefold(): choice for choice in choices}
    # "sise" is 0.75 like "size", but so is "location" like "rotation", which is another word.
    near = difflib.get_close_matches(folded, by_folded, 1, 0.8 if len(word) > 4 else 0.75)
    near = near or [each for each in by_folded if sorted(each) == sorted(folded)]
    return by_folded[near[0]] if near else None


def is_slip(word: str, other: str) -> bool:
    """Whether two names differ only as a mistyped name does from the right one.

    That is by case or spacing, or by one letter that is missing, swapped with the next, or the
    wrong vowel. `nearest_match` only words an error, but this decides whether there is one. So it
    is stricter, since both names may be meant: "thief" and "chief", "orc1" and "orc2".
    """
    short, long = sorted((re.sub(r"[\W_]", "", each.casefold()) for each in (word, other)), key=len)
    if short == long:
        return word != other and bool(short)
    at = next((i for i, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    if len(short) < len(long):
        fits = long[at + 1 :] == short[at:] and long[at].isalpha()
        return fits and at > 0 and (len(long) >= 5 or long[at:] == "s")
    pair = short[at : at + 2]
    if pair[::-1] == long[at : at + 2] and short[at + 2 :] == long[at + 2 :]:
        return pair.isalpha()
    vowels = {short[at], long[at]} <= set("aeiouy")
    return vowels and len(long) >= 6 and short[at + 1 :] == long[at + 1 :]
