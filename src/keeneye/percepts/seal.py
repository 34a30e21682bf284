"""Keeps what unread percepts are made from where no mind can reach it.

A source holds a whole frame, with all that the watcher cannot see. A percept holds only a `Seal`,
which refers to nothing. The source is kept here for as long as its seal lives. So that a mind which
hoards percepts does not hoard frames, the oldest percepts are finished when too much is kept.
"""

import itertools
import weakref
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

from numpy.typing import NDArray

from keeneye.core.arrays import Bools, Floats, Longs, Records
from keeneye.percepts.evidence import Concern
from keeneye.spatial.blas import Blas

Columns: TypeAlias = tuple[list[int], list[str | None], list[dict[str, Any]], list[float]]

# Metres within which an object that is not yet remembered is news. Without a limit, each eye would
# have to rule out every door in the world on every thought. At this range a door covers about five
# pixels of the default eye.
NEWS_RANGE = 50.0
_MOST_BYTES = 1 << 28  # that sources may hold, unless they are all recent
_RECENT = 64  # frames
_CHECK_EVERY = 16  # frames


class Remembered(NamedTuple):
    """A copy of the objects of some kinds in a memory."""

    kinds: frozenset[str]
    instances: bytes  # an `INSTANCE` for each, with its id and the address of its shape
    shapes: list[Blas]
    most_nodes: int  # in any of those
    looks: list[tuple[str | None, dict[str, Any]]]  # the kind and observable properties of each


class PerceptSource(Protocol):
    """Works out the parts of a batch's percepts. No result depends on when it is asked for."""

    def read(self, row: int, name: str) -> Any:
        """A field of `Percept`."""

    def is_drawn(self, row: int) -> bool:
        """Whether the eye was stirred, or its picture was asked for with the batch."""

    def draw_ahead(self, rows: Iterable[int], threads: int) -> None: ...

    def eye_and_depth(self, row: int) -> tuple[Records, Floats]: ...

    def columns(self, row: int) -> Columns: ...

    def evidence(self, row: int, concern: Concern) -> bytes: ...

    def all_evidence(self) -> tuple[Longs, Records]: ...

    def readable_at(self, row: int, pixels: NDArray[Any]) -> Bools: ...

    def is_quiet(self, row: int, kinds: Set[str]) -> bool | None:
        """As `Percept._is_quiet`, or None if that takes a picture."""

    def unstirred(self, rows: Iterable[int]) -> list[int]: ...

    def is_surely_as(self, row: int, remembered: Remembered) -> bool:
        """True only if no object of these kinds is changed, moving, missing, or new and near."""


class Seal:
    """An opaque handle to a source that holds `frame`. The sizes are roughly those, in bytes, of
    the frame and of the rest."""

    __slots__ = ()

    def __init__(self, source: PerceptSource, frame: object, sizes: tuple[int, int]) -> None:
        is_new = _latest.frame is None or _latest.frame() is not frame
        if is_new:
            _latest.frame, _latest.number = weakref.ref(frame), next(_numbers)
        _sealed[id(self)] = _Sealed(source, _latest.number, *sizes)
        if is_new and _latest.number % _CHECK_EVERY == 0:
            _finish_the_oldest()

    def __del__(self) -> None:
        if _sealed is not None:  # as it may be while Python exits
            _sealed.pop(id(self), None)


@dataclass(slots=True)
class _Sealed:
    source: PerceptSource
    frame: int  # its number
    frame_size: int
    own_size: int
    percepts: list[weakref.ref[Any]] = field(default_factory=list)


class _LatestFrame:
    frame: weakref.ref[Any] | None = None
    number: int = 0


_sealed: dict[int, _Sealed] = {}  # by the id of the seal, the oldest first
_latest, _numbers = _LatestFrame(), itertools.count(1)


def source_behind(seal: Seal) -> PerceptSource:
    return _sealed[id(seal)].source


def note_holder(seal: Seal, percept: Any) -> None:
    """Notes a percept that holds the seal."""
    _sealed[id(seal)].percepts.append(weakref.ref(percept))


def _finish_the_oldest() -> None:
    size, frames = 0, set()
    for each in reversed(list(_sealed.values())):
        size += each.own_size + (each.frame not in frames) * each.frame_size
        frames.add(each.frame)
        if size > _MOST_BYTES and each.frame < _latest.number - _RECENT:
            holders, each.percepts = each.percepts, []
            for percept in filter(None, [holder() for holder in holders]):
                percept._finish()
