"""Hearing: a sound fades by the inverse square of its route, and the barriers on that muffle it.

One call serves many ears. A spatial hash finds the ears within reach of each sound, and `sound/`
finds a route for only those pairs.
"""

import math
import reprlib
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Ints, Longs, Record, Records, Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import immutable, unchecked
from keeneye.jit.kernel import entry, kernel
from keeneye.jit.splitmix import hashed, hashed_with, signed_share
from keeneye.jit.vec3 import triple_of
from keeneye.percepts.cue import Cue
from keeneye.percepts.evidence import kind_named
from keeneye.percepts.eye import Eye, HasId, id_of
from keeneye.percepts.kinds import checked_kinds, listed
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.eye_owner import with_owners
from keeneye.senses.see import checked_worlds
from keeneye.senses.sound.propagation import ROUTE, Air, Voices
from keeneye.senses.sound.transmission import distance_between
from keeneye.spatial.point_hash import hash_points, hash_scratch, list_near

Occlusion: TypeAlias = Callable[[Doubles, Doubles], Any]  # as the argument of `hear`
# Given the row of an ear, and the apparent kind and the tag of a maker's everyday sound, whether
# the listener knows it for a friend's.
Familiarity: TypeAlias = Callable[[int, str, str], bool]

FOOTSTEP, DOOR, SPEECH = EVERYDAY = "footstep", "door", "speech"

_CUE = struct.Struct("=8xq24x5d")  # which reads a few rows of ROUTE far sooner than NumPy does
_NEAREST = 0.1  # metres: a sound grows no louder from here on
_FLATNESS = 0.25  # the vertical error as a share of the horizontal, which keeps storeys apart
_CELL = 16.0  # metres across a column of the spatial hash: a footstep reaches about four
_LARGEST = checks.LARGEST

_airs: WeakKeyDictionary[World, Air] = WeakKeyDictionary()


@immutable
@dataclass(frozen=True)
class Sound:
    """One noise, at one instant.

    Attributes:
        position: Metres.
        loudness: How far it carries in the open, in metres, >= 0. A step might be 8, a shout 40.
        maker: The entity that made it, whose body does not muffle it. It is kept as an id.
        tag: What it sounds like, such as "gunshot". Its cue has the same tag. A friend's
            "footstep", "door" or "speech" is known by ear, and gives no cue.
    """

    position: Triple
    loudness: float
    _: KW_ONLY
    maker: HasId | int | None = None
    tag: str | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            position=checks.triple("the sound's position", self.position),
            loudness=checks.number("loudness", self.loudness, 0),
            maker=id_of(self.maker, "an entity's id") or None,
            tag=checks.text("tag", self.tag),
        )


class Sounds(NamedTuple):
    """Many sounds, as contiguous arrays with a row for each."""

    positions: Doubles
    loudness: Doubles
    makers: Ints  # entity ids, or 0
    tags: NDArray[Any]  # strings, or None

    @classmethod
    def of(cls, sounds: Sequence[Sound]) -> "Sounds":
        return cls(
            np.array([each.position for each in sounds], np.float64).reshape(-1, 3),
            np.array([each.loudness for each in sounds], np.float64),
            np.array([each.maker or 0 for each in sounds], np.int32),
            np.array([each.tag for each in sounds], object),
        )

    @classmethod
    def joined(cls, parts: Sequence["Sounds"]) -> "Sounds":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


class Acoustics(NamedTuple):
    """As the arguments of `hear`."""

    threshold: float = 1.0
    muffling: float = 0.5
    vagueness: float = 0.15
    occlusion: Occlusion | None = None


_USUAL = Acoustics()


def checked_occlusion(name: str, occlusion: Any) -> Occlusion | None:
    if not (occlusion is None or callable(occlusion)):
        found = type(occlusion).__name__
        raise InputError(f"{name} must be a function of ears and sources, or None, not {found}")
    return occlusion  # type: ignore[no-any-return]


def air_of(world: World) -> Air:
    """What all who listen in a world share."""
    return _airs.get(world) or _airs.setdefault(world, Air())


def hear(
    world: World,
    listener: Eye,
    sounds: Sound | Iterable[Sound],
    *,
    seed: int = 0,
    threshold: float = 1.0,
    muffling: float = 0.5,
    vagueness: float = 0.15,
    friends: str | Iterable[str] | None = None,
    occlusion: Occlusion | None = None,
) -> list[Cue]:
    """Returns the sounds that reach a listener, as cues, the strongest first.

    A sound comes straight through what is in the way, or by the shortest path through the air,
    whichever is louder. A cue's strength is (carry / length)², where carry is what the barriers on
    that route leave of the loudness. A sound that comes through an opening seems to be there.

    Args:
        world: The world, whose walls and doors are in the way.
        listener: An eye. Its owner does not muffle sounds, and does not hear its own.
        sounds: One sound or several.
        seed: >= 0. A cue's error in position depends only on this, its sound and the listener.
        threshold: The least strength that is heard, >= 0. At 0.25, sounds carry twice as far.
        muffling: The share of carry that a shut door takes away, 0 to 1. A wall counts as one
            such door, and one more for each 0.2 m of its thickness.
        vagueness: A cue's radius as a share of its distance, 0 to 1. Each door adds half as much
            again.
        friends: The kinds whose footsteps, doors and speech give no cue. By default, the kind of
            the listener's owner.
        occlusion: The game's own answer, in place of the world's geometry. It is called with the
            positions of ears and of sources, each (n, 3). It returns the share of carry that each
            pair loses, (n,) from 0 to 1; or a tuple of that and where each sound seems to be.
    """
    if not isinstance(listener, Eye):
        raise InputError(f"listener must be a keeneye.Eye, not {type(listener).__name__}")
    snapshot = snapshot_of(checked_worlds([world], [listener])[0])
    (listener,) = with_owners(snapshot, [listener])
    seed = checks.whole("seed", seed, 0, 2**64 - 1)
    acoustics = Acoustics(
        checks.number("threshold", threshold, 0),
        checks.number("muffling", muffling, 0, 1),
        checks.number("vagueness", vagueness, 0, 1),
        checked_occlusion("occlusion", occlusion),
    )
    for sound in (sounds := listed(sounds)):
        if not isinstance(sound, Sound):
            raise InputError(f"sounds must be keeneye.Sound objects, not {type(sound).__name__}")
    owners, made = np.array([id_of(listener.owner)], np.int32), Sounds.of(sounds)
    known = _kinds_of(snapshot, owners, 0) if friends is None else checked_kinds("friends", friends)
    hearing = Hearing(air_of(world), snapshot, acoustics)
    ears = np.array([listener.position])
    return cues_of(hearing.hear(ears, owners, made, seed, lambda _, kind, __: kind in known), made)


class Hearing(NamedTuple):
    """The hearing of many at one instant. Nothing is checked. Owners are entity ids, or 0."""

    air: Air
    snapshot: Snapshot
    acoustics: Acoustics = _USUAL

    @classmethod
    def of(cls, world: World, snapshot: Snapshot, occlusion: Occlusion | None) -> "Hearing":
        """For a loop that listens on every frame."""
        air = air_of(world)
        if occlusion is None:
            air.prepare(snapshot)
        return cls(air, snapshot, _USUAL if occlusion is None else Acoustics(occlusion=occlusion))

    def hear(
        self, ears: Doubles, owners: Ints, sounds: Sounds, seed: int, knows: Familiarity | None
    ) -> Records:
        """The routes that are heard, by ear and then the strongest first. Each has its cue."""
        voices, routes = self._pair(ears, owners, sounds)
        if len(routes) and knows:
            routes = routes.compress(self._are_strange(routes, sounds, knows))
        if not len(routes):
            return routes
        self._complete(voices, routes, rough=False)
        _make_cues(voices, sounds.loudness, np.uint64(seed), self.acoustics.vagueness, routes)
        strength, (x, y, z) = routes["strength"], routes["position"].T
        order = np.lexsort((z, y, x, -strength, routes["ear"]))
        is_heard = (strength >= self.acoustics.threshold) & (strength > 0)
        return routes.take(order[is_heard[order]])

    def reaches(
        self, ears: Doubles, owners: Ints, sounds: Sounds, wants: Callable[[int, int], bool]
    ) -> Iterable[tuple[int, int]]:
        """Of the rows of an ear and a sound that it `wants`, those that are in earshot, in the
        order of the sounds. It costs less than `hear`."""
        voices, routes = self._pair(ears, owners, sounds)
        routes = routes.compress(list(map(wants, routes["ear"].tolist(), routes["sound"].tolist())))
        if len(routes):
            self._complete(voices, routes, rough=True)
            routes = routes[routes["length"] <= routes["share"] * voices.reaches[routes["sound"]]]
        return zip(routes["ear"].tolist(), routes["sound"].tolist(), strict=True)

    def _pair(self, ears: Doubles, owners: Ints, sounds: Sounds) -> tuple[Voices, Records]:
        """A blank route for each sound and ear that would be in earshot in the open."""
        reaches = sounds.loudness / max(math.sqrt(self.acoustics.threshold), 1e-100)
        voices = Voices(ears, owners, sounds.positions, reaches, sounds.makers)
        scratch, room = hash_scratch(len(ears)), len(ears) + 16
        while (count := _pair_up(voices, scratch, routes := np.empty(room, ROUTE))) > room:
            room = count
        return voices, routes[:count]

    def _are_strange(self, routes: Records, sounds: Sounds, knows: Familiarity) -> list[bool]:
        rows = routes["sound"]
        kinds, tags = _kinds_of(self.snapshot, sounds.makers[rows], 1), sounds.tags[rows].tolist()
        return [
            kind is None or tag not in EVERYDAY or not knows(ear, kind, tag)
            for ear, kind, tag in zip(routes["ear"].tolist(), kinds, tags, strict=True)
        ]

    def _complete(self, voices: Voices, routes: Records, rough: bool) -> None:
        _, muffling, _, occlusion = self.acoustics
        if occlusion is None:
            self.air.find_routes(self.snapshot, voices, routes, muffling, rough)
            return
        ears, sources = voices.ears[routes["ear"]], voices.sources[routes["sound"]]
        lost, routes["position"] = _checked_answer(occlusion(ears, sources.copy()), sources)
        routes["share"], routes["weight"] = 1 - lost, 2 * lost


def cues_of(routes: Records, sounds: Sounds) -> list[Cue]:
    return [
        unchecked(
            Cue,
            position=(x, y, z),
            strength=strength,
            radius=radius,
            cause="sound",
            tag=sounds.tags[sound],
        )
        for sound, x, y, z, strength, radius in _CUE.iter_unpack(routes.tobytes())
    ]


def _kinds_of(snapshot: Snapshot, ids: Ints, column: int) -> list[str | None]:
    """Their true kinds in column 0, or their apparent ones in 1. None for any that is not there."""
    if not len(present := snapshot.frame.ids):
        return [None] * len(ids)
    rows = present.searchsorted(ids)
    codes = snapshot.kind_codes[:, column].take(rows, mode="clip")
    return list(map(kind_named, (codes * (present.take(rows, mode="clip") == ids)).tolist()))


def _checked_answer(answer: Any, sources: Doubles) -> tuple[Doubles, Doubles]:
    """What a game's occlusion has returned, as shares and positions."""
    count, places = len(sources), sources
    if isinstance(answer, tuple) and len(answer) == 2 and np.ndim(answer[1]) == 2:
        answer, places = answer[0], checks.table("the positions from occlusion", answer[1], 3)
    try:
        lost = np.broadcast_to(np.asarray(answer, np.float64), (count,))
    except (TypeError, ValueError):
        lost = np.array([math.nan])
    if not ((lost >= 0) & (lost <= 1)).all() or len(places) != count:
        raise InputError(
            f"occlusion must return a number from 0 to 1 for each of its {count} pairs, or a tuple "
            f"of those and as many positions, not {reprlib.repr(answer)}"
        )
    return lost, places


@entry
def _pair_up(voices: Voices, scratch: Longs, routes: Records) -> int:
    """Returns the number of pairs, which may be more than fit. Each route is as in the open."""
    grid, count = hash_points(voices.ears, _CELL, scratch), 0
    for sound in range(len(voices.reaches)):
        source, reach = triple_of(voices.sources[sound]), voices.reaches[sound] * (1 + 1e-9)
        for at in range(list_near(grid, source[0], source[1], reach)):
            ear = grid.near[at]
            length = distance_between(triple_of(voices.ears[ear]), source)
            is_own = voices.owners[ear] != 0 and voices.owners[ear] == voices.makers[sound]
            if max(length, _NEAREST) <= reach and not is_own:
                if count < len(routes):
                    route = routes[count]
                    route["ear"], route["sound"], route["length"] = ear, sound, length
                count += 1
    return count


@kernel
def _misplace(cue: Record, source: Triple, ear: Triple, seed: np.uint64) -> None:
    """Moves a cue within its radius. Seeding by place keeps other sounds from changing it."""
    state = hashed(seed, 0)
    for coordinate in source + ear:
        state = hashed_with(state, coordinate)
    height, x, y, tries = _FLATNESS * signed_share(state), 1.0, 1.0, 0
    while x * x + y * y > 1:  # Rejection fills the disc with no sine, whose last bit may vary.
        x, y = signed_share(hashed(state, 2 * tries)), signed_share(hashed(state, 2 * tries + 1))
        tries += 1
    width = math.sqrt(1 - height * height)
    for axis, share in enumerate((x * width, y * width, height)):
        moved = cue["position"][axis] + share * cue["radius"]
        cue["position"][axis] = min(max(moved, -_LARGEST), _LARGEST)


@entry
def _make_cues(
    voices: Voices, loudness: Doubles, seed: np.uint64, vagueness: float, routes: Records
) -> None:
    for index in range(len(routes)):
        route = routes[index]
        ear, sound = triple_of(voices.ears[route["ear"]]), route["sound"]
        ratio = loudness[sound] * route["share"] / max(route["length"], _NEAREST)
        away = distance_between(ear, triple_of(route["position"]))
        route["strength"] = min(ratio * ratio, _LARGEST)
        route["radius"] = min(vagueness * away * (1 + route["weight"] / 2), _LARGEST)
        _misplace(route, triple_of(voices.sources[sound]), ear, seed)
