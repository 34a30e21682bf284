"""What a character noticed: all that a mind ever learns of the world."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, fields
from typing import Any, Protocol

from numpy.typing import NDArray

from keeneye.core.arrays import Bools, Floats, Ints, Records, Triple
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import immutable
from keeneye.percepts.attachments import PerceptAttachments
from keeneye.percepts.cue import Cue
from keeneye.percepts.evidence import EVERYTHING, Concern
from keeneye.percepts.eye import Eye, rows_of
from keeneye.percepts.kinds import listed
from keeneye.percepts.palette import color_among
from keeneye.percepts.seal import (
    Columns,
    PerceptSource,
    Remembered,
    Seal,
    note_holder,
    source_behind,
)
from keeneye.percepts.sighting import LampSighting, Sighting

# These are used by the rest of keeneye, but are not public.
__internal__ = (
    "Percept._attachments",
    "Percept._columns",
    "Percept._evidence",
    "Percept._eye_and_depth",
    "Percept._finish",
    "Percept._is_drawn",
    "Percept._is_quiet",
    "Percept._is_surely_as",
    "Percept._readable_at",
    "Percept._source",
)

CHANNELS = ("static", "velocity", "dynamic", "color")
DEFAULT_CHANNELS = ("static", "velocity")
ALTERED = "a percept must come, unaltered, from perceive or View.percept"


@immutable
@dataclass(frozen=True, kw_only=True, eq=False)
class Percept:
    """What one watcher noticed. It is read-only, can be pickled, and has no way back to the world.

    `perceive` and `View.percept` make it. Its arrays are those of a `View` of a world without the
    targets that the watcher did not recognise. Each is worked out when it is first read, from the
    world as it was.

    Attributes:
        eye: The eye, with an id as its owner.
        sightings: The entities with a kind, as they appear, the nearest first.
        stimuli: How much each of those stands out, by id, in square degrees.
        cues: The glimpses and shadows of unrecognised targets, and the movements and changes of
            light that it has noticed, the strongest first.
        ids: As `View.ids`.
        depth: As `View.depth`.
        readable: bool (h, w): where it was light and clear enough to have noticed something. There
            smoke, glass and fog pass a quarter of the light or more, white differs from
            `Keenness.dark` by more than the threshold, and so do the greys 0.1 and 0.3 from each
            other, which takes a light of 0.04 with the default keenness and display. A light grid's
            shadows do not count.
        lamps: The lamps in its field of view, lit or out, the nearest first.
        static: As `View.static`, or None if it was not among the `channels`.
        velocity: As `View.velocity`, or None.
        dynamic: As `View.dynamic`, or None.
        color: As `View.color`, or None.
    """

    eye: Eye
    sightings: tuple[Sighting, ...]
    stimuli: Mapping[int, float]
    cues: tuple[Cue, ...]
    ids: Ints
    depth: Floats
    readable: Bools
    lamps: tuple[LampSighting, ...] = ()
    static: Floats | None = None
    velocity: Floats | None = None
    dynamic: Floats | None = None
    color: Floats | None = None
    _attachments: PerceptAttachments = field(default_factory=PerceptAttachments, repr=False)

    def class_color(self, kind: str) -> Triple:
        """The colour in `static` of a kind, or of "floor", "wall" or "ceiling"."""
        return color_among(dict(self._attachments.class_colors), kind)

    def _columns(self) -> Columns:
        """The ids, kinds, properties and distances of `sightings`, without making those."""
        source, row = self._source()
        if source is not None:
            return source.columns(row)
        return (
            [each.id for each in self.sightings],
            [each.kind for each in self.sightings],
            [each.properties for each in self.sightings],
            [each.distance for each in self.sightings],
        )

    def _is_quiet(self, kinds: Set[str]) -> bool:
        """Whether it has no cue, and no sighting of these kinds. If they were sought and nothing
        stirred, no picture is drawn."""
        source, row = self._source()
        if source is not None and (quiet := source.is_quiet(row, kinds)) is not None:
            return quiet
        return not self.cues and kinds.isdisjoint(self._columns()[1])

    @property
    def _is_drawn(self) -> bool:
        """Whether it was stirred, or its picture was asked for with its batch."""
        source, row = self._source()
        return source is None or source.is_drawn(row)

    def _evidence(self, concern: Concern = EVERYTHING) -> bytes | None:
        """Its sightings and then its cues as `EVIDENCE` rows, or None if it is not of a batch.

        Whether the rows that are of no `concern` are left out must never show in a result.
        """
        source, row = self._source()
        return None if source is None else source.evidence(row, concern)

    def _readable_at(self, pixels: NDArray[Any]) -> Bools:
        """`readable.ravel()[pixels]`, without working out the light anywhere else."""
        source, row = self._source()
        if source is None or "readable" in vars(self):
            found: Bools = self.readable.ravel()[pixels]
            return found
        return source.readable_at(row, pixels)

    def _eye_and_depth(self) -> tuple[Records, Floats]:
        """Its eye as one `EYE` in an array, and its depth, uncopied, which must not be kept."""
        source, row = self._source()
        if source is not None:
            return source.eye_and_depth(row)
        if {self.depth.shape, self.readable.shape} != {self.eye.size[::-1]}:
            raise InputError(ALTERED)
        return rows_of([self.eye]), self.depth

    def _is_surely_as(self, remembered: Remembered) -> bool:
        """A quick test that draws no picture. It may pass only where the finished percept would
        show no object of these kinds changed, moving, gone, or new within `NEWS_RANGE`.

        Hidden things affect whether it passes, so that must never show in a result.
        """
        source, row = self._source()
        return source is not None and source.is_surely_as(row, remembered)

    def _source(self) -> tuple[PerceptSource | None, int]:
        """What works out its unread fields, or None if it has none; and its row there."""
        seal, row = self.__dict__.get("_place", _FINISHED)
        return seal and source_behind(seal), row

    def _finish(self) -> None:
        """Works out every field, and lets go of the frame that they came from."""
        for name in _FIELDS:
            getattr(self, name)
        vars(self).pop("_place", None)

    def __getstate__(self) -> dict[str, Any]:
        self._finish()
        return vars(self)


class _UnreadField:
    """A field of a percept until it is first read. After that, the percept's own value hides it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, percept: Percept | None, owner: type | None = None) -> Any:
        if percept is None:
            return None
        own, (source, row) = vars(percept), percept._source()
        if source is not None:
            return own.setdefault(self._name, source.read(row, self._name))
        if self._name not in own:  # It is there if another thread has just finished the percept.
            raise AttributeError(f"this percept has no {self._name!r}")
        return own[self._name]


_FIELDS = [each.name for each in fields(Percept)]
_FINISHED = None, 0
for _name in _FIELDS:
    setattr(Percept, _name, _UnreadField(_name))


def unread_percept(seal: Seal, row: int) -> Percept:
    """The percept in one row of a source."""
    percept = object.__new__(Percept)  # It has no fields yet.
    vars(percept)["_place"] = seal, row
    note_holder(seal, percept)
    return percept


class HasPercept(Protocol):
    def percept(self, channels: Iterable[str] = ...) -> Percept: ...


def as_percept(given: Percept | HasPercept) -> Percept:
    """A percept as it is, or a view's percept without the optional channels."""
    if isinstance(given, Percept):
        return given
    if not callable(getattr(given, "percept", None)):
        raise InputError(f"observe takes one Percept or View, not {type(given).__name__}")
    return given.percept(channels=())


def checked_channels(channels: Iterable[str]) -> frozenset[str]:
    """The names of optional channels, each known."""
    names = listed(channels)
    for name in names:
        if name not in CHANNELS:
            raise InputError(f"there is no channel {name!r}; {suggest(str(name), CHANNELS)}")
    return frozenset(names)
