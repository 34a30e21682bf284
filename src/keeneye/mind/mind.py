"""`Mind`: the base class of minds, and saving and restoring one as a whole."""

import contextlib
import copy
import os
import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from keeneye.core.errors import FileError, InputError, KeeneyeError
from keeneye.core.settings import Strict
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.memory.memory import Memory
from keeneye.mind.navigation.map import Map
from keeneye.mind.storage import archive
from keeneye.mind.storage.memory import restore_memory, save_memory
from keeneye.mind.storage.schema import Stored, checked
from keeneye.percepts.intent import Intent
from keeneye.percepts.kinds import refuse_slips
from keeneye.percepts.moment import Moment, check_moment

__internal__ = ("Mind._check_spelling", "Mind._revision")

# Objects, each with attributes to be given to it.
_Updates = list[tuple[object, dict[str, Any]]]


class _StoredMind(Stored):
    kind: str
    memory: Any
    suspicion: Any
    map: dict[str, np.ndarray] | None  # type: ignore[type-arg, unused-ignore]
    data: dict[Any, Any]


class Mind(Strict):
    """The base class of minds that can be saved. By itself it observes and stands still.

    A subclass overrides `think`, and also `to_data` and `from_data` if it has state of its own.

    Args:
        memory: Its memory of objects, if any. Each argument is also an attribute.
        map: Its map, if any.
        suspicion: Its awareness meters, if any.

    Attributes:
        channels: The optional channels that its percepts need. There are none by default.
    """

    memory: Memory | None = None
    map: Map | None = None
    suspicion: Suspicion | None = None
    channels: Iterable[str] = ()
    _made_by_init: ClassVar[tuple[str, ...]] = ()  # to detect a skipped `super().__init__()`
    _revision = 0  # counts the changes to its settings, so that they are checked only when new

    def __init__(
        self,
        *,
        memory: Memory | None = None,
        map: Map | None = None,
        suspicion: Suspicion | None = None,
    ) -> None:
        for part, kind in ((memory, Memory), (map, Map), (suspicion, Suspicion)):
            if part is not None and not isinstance(part, kind):
                name, found = kind.__name__, type(part).__name__
                raise InputError(f"{name.lower()} must be a keeneye.{name}() or None, not {found}")
        self.memory = memory
        self.map = map
        self.suspicion = suspicion

    def think(self, moment: Moment) -> Intent:
        """Gives the moment to the memory, map and suspicion, and returns an empty intent."""
        self._check_ready(moment)
        if self.memory is not None:
            self.memory.observe(moment.percept, moment.time)
        if self.map is not None:
            self.map.observe(moment.percept)
        if self.suspicion is not None:
            self.suspicion.update(
                moment.percept, moment.time, sounds=moment.sounds, touches=moment.touches
            )
        return Intent()

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            if name[0] != "_" and hasattr(type(self), name):
                vars(self)["_revision"] = self._revision + 1

    def _check_ready(self, moment: Moment) -> None:
        check_moment("think", moment)
        self._check_made()

    def _check_made(self) -> None:
        for each in self._made_by_init:
            if not hasattr(self, each):
                raise InputError(f"{type(self).__name__}.__init__ must call super().__init__()")

    def _named_kinds(self) -> dict[str, frozenset[str]]:
        """The kinds in each setting, for `_check_spelling`."""
        return {}

    def _check_spelling(self, known: frozenset[str]) -> None:
        """Refuses a setting that misspells one of the `known` kinds."""
        self._check_made()
        for name, kinds in self._named_kinds().items():
            refuse_slips(name, kinds, known)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the mind's state to one file, and makes any missing folders.

        Raises:
            FileError: It cannot be written, or is too large. Any earlier file is left whole.
            InputError: `to_data` or `Memory.learn` gave a value that cannot be saved.
        """
        path, data = _checked_path(path), self.to_data()
        if not isinstance(data, dict):
            raise InputError(f"to_data must return a dict, not {type(data).__name__}")
        try:
            sections = {
                "kind": type(self).__name__,
                "memory": None if self.memory is None else save_memory(self.memory),
                "suspicion": None if self.suspicion is None else self.suspicion._state.to_data(),
                "map": None if self.map is None else self.map._saved(),
                "data": data,
            }
            members = archive.pack(sections, 2 if self.map and self.map._knows_level else 1)
        except FileError as error:
            raise FileError(f"cannot write {path}: {error}") from None
        archive.write(path, members)

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Replaces the mind's state by what a mind of the same class saved.

        The memory, map and suspicion are filled in place, and keep their settings.

        Raises:
            FileError: The file cannot be used. The mind is left as it was.
        """
        path = _checked_path(path)
        try:
            stored = checked("mind", archive.read(path), _StoredMind)
            updates = _updates(self, stored)
        except KeeneyeError as error:
            cause = error if isinstance(error, FileError) else f"it is damaged: {error}"
            raise FileError(f"cannot restore {path}: {_one_line(cause)}") from None
        # A map needs no lock, since its grid is replaced in one step.
        with contextlib.nullcontext() if self.memory is None else self.memory._lock:
            _apply(self, stored, updates, path)

    def to_data(self) -> dict[str, Any]:
        """Returns the state of a subclass, for `save`.

        It may hold None, numbers, strings, bytes, NumPy arrays of numbers, and lists, tuples, sets
        and dicts of those, nested up to about 60 deep. Each comes back exactly and with the same
        type, except that a subclass, such as a named tuple, comes back as its base.
        """
        return {}

    def from_data(self, data: dict[str, Any]) -> None:
        """Takes back what `to_data` gave, after the memory, map and suspicion are restored.

        The data comes from a file, so check it. If this raises, `restore` undoes everything, and
        calls this once more with what `to_data` gave beforehand.
        """


def _apply(mind: Mind, stored: _StoredMind, updates: _Updates, path: Path) -> None:
    earlier_data = copy.deepcopy(mind.to_data())
    earlier = [(each, dict(vars(each))) for each, _ in updates]
    try:
        for each, attributes in updates:
            vars(each).update(attributes)
        mind.from_data(stored.data)
    except BaseException as error:
        _put_back(earlier)
        with contextlib.suppress(Exception):  # It may have changed its containers in place.
            mind.from_data(earlier_data)
        _put_back(earlier)
        if not isinstance(error, Exception):
            raise
        reason = error if isinstance(error, KeeneyeError) else f"{type(error).__name__}: {error}"
        cause = f"{stored.kind}.from_data refused its data: {_one_line(reason)}"
        raise FileError(f"cannot restore {path}: {cause}") from error


def _updates(mind: Mind, stored: _StoredMind) -> _Updates:
    """Reads every part, and changes nothing. Parts are filled in place, since users hold them."""
    if stored.kind != (own := type(mind).__name__):
        raise FileError(f"it holds a mind of the class {reprlib.repr(stored.kind)}, not {own!r}")
    for name in ("memory", "suspicion"):
        if (kept := getattr(stored, name) is not None) != (getattr(mind, name) is not None):
            with_one, without = ("it", "this mind") if kept else ("this mind", "it")
            raise FileError(f"{with_one} has a {name}, and {without} has none")
    updates: _Updates = []
    if mind.memory is not None:
        held, time = restore_memory(stored.memory)
        updates += [(mind.memory._store, vars(held)), (mind.memory, {"_time": time})]
    if mind.suspicion is not None:
        state = mind.suspicion._state.restored(stored.suspicion)
        updates.append((mind.suspicion, {"_state": state}))
    restored = None
    if stored.map is not None:
        restored = Map._restored(stored.map)
        if mind.map is not None:
            updates.append((mind.map, vars(restored)))
            restored = mind.map
    return [*updates, (mind, {"map": restored, "_revision": mind._revision + 1})]


def _put_back(earlier: _Updates) -> None:
    for each, attributes in earlier:
        vars(each).clear()
        vars(each).update(attributes)


def _checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in (name := os.fsdecode(path)) or not name:
        raise InputError(f"path must be the name of a file, not {reprlib.repr(path)}")
    return Path(name)


def _one_line(cause: object) -> str:
    """Text from a file can be of any length, and hold any character."""
    return "".join(each if each.isprintable() else " " for each in str(cause)[:300])
