"""Kinds of entity as users name them, and what a watcher looks out for."""

import functools
import reprlib
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple, Protocol, runtime_checkable

from keeneye.core.errors import InputError, is_slip

FALLEN = "fallen"  # the tag of a friend's body, and the first word of its kind


@runtime_checkable
class Watcher(Protocol):
    """Whatever names the kinds that are targets of `perceive`, as a `Suspicion` does."""

    @property
    def foes(self) -> Collection[str]: ...
    @property
    def clues(self) -> Collection[str]: ...


class Sought(NamedTuple):
    """A `Watcher` that can be a key of a dictionary."""

    foes: frozenset[str]
    clues: frozenset[str] = frozenset()
    ids: frozenset[int] = frozenset()  # of more foes, each of which has a kind
    friends: frozenset[str] = frozenset()  # whose movements and lights are no news


def listed(value: Any) -> list[Any]:
    """An argument that takes one value or several, as a list. A string is one value."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def checked_kinds(name: str, value: Any) -> frozenset[str]:
    """One kind, or several."""
    kinds = listed(value)
    for kind in kinds:
        if not isinstance(kind, str) or not kind.strip():
            raise InputError(f'{name} must be kinds, such as "npc", not {reprlib.repr(kind)}')
    return frozenset(map(str, kinds))


@functools.lru_cache(maxsize=1024)
def refuse_slips(name: str, kinds: frozenset[str], known: frozenset[str]) -> None:
    """Refuses any of `kinds` that is not `known`, but is a misspelling of one that is.

    A kind that matches nothing is otherwise allowed, since such an entity may be added later.
    """
    for kind in sorted(kinds - known):
        for other in sorted(known - kinds):
            if is_slip(kind, other):
                raise InputError(
                    f"{name} has the kind {kind!r}, but the entities have {other!r}; "
                    "spell both the same way"
                )
