"""Hearing: sounds fade by the inverse square, and each wall on the straight line muffles them.

One kernel serves many ears. A spatial hash (Teschner et al. 2003) finds the ears within reach of
each sound, and rays are cast only for those pairs.
"""

import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Ints, Longs, Record, Records, Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import immutable, unchecked
from keeneye.jit.kernel import entry, f64, i64, kernel, subroutine
from keeneye.jit.simd import lane, local_floats, local_ints, splat
from keeneye.jit.splitmix import hashed, hashed_with, signed_share
from keeneye.jit.vec3 import cross3, dot3, minus3, rotate3, triple_of, unit3
from keeneye.jit.vec3x8 import grey, splat3
from keeneye.percepts.cue import Cue
from keeneye.percepts.eye import Eye, HasId, id_of
from keeneye.percepts.kinds import listed
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.eye_owner import with_owners
from keeneye.senses.see import checked_worlds
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.ray_query import Rays, sight_query, trace
from keeneye.spatial.tlas import CLEAR_LAYER, SOLID_LAYER, Tlas, face_of, row_of, tlas_at

HEARD = np.dtype([("position", "f8", 3), ("strength", "f8"), ("radius", "f8"), ("sound", "i8")])
_HEARD = struct.Struct("=5d8x")  # which reads a few rows far sooner than NumPy does

_NEAREST = 0.1  # metres: a sound grows no louder from here on
_CLEARANCE = 0.005  # metres at each end of the line, so that a floor does not muffle a footstep
_SKIN = 0.5  # metres: two faces of one entity this close are one wall, whichever way they face
_MOST_FACES = 64  # on one line, in one layer
_MOST_WALLS = 2 * _MOST_FACES
_FLATNESS = 0.25  # the vertical error as a share of the horizontal, which keeps storeys apart
_CELL = 16.0  # metres across a column of the spatial hash: a footstep reaches about four
_LARGEST = checks.LARGEST
_EVERY = 2**62


@immutable
@dataclass(frozen=True)
class Sound:
    """One noise, at one instant.

    Attributes:
        position: Metres.
        loudness: How far it carries in the open, in metres, >= 0. A step might be 8, a shout 40.
        maker: The entity that made it, whose body does not muffle it. It is kept as an id.
        tag: What it sounds like, such as "gunshot". Its cue has the same tag.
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

    @classmethod
    def of(cls, sounds: Sequence[Sound]) -> "Sounds":
        return cls(
            np.array([each.position for each in sounds], np.float64).reshape(-1, 3),
            np.array([each.loudness for each in sounds], np.float64),
            np.array([each.maker or 0 for each in sounds], np.int32),
        )


class Acoustics(NamedTuple):
    """As the arguments of `hear`. All are floats."""

    threshold: float = 1.0
    muffling: float = 0.5
    vagueness: float = 0.15


class HeardCues(NamedTuple):
    """Ear `i` heard `cues[offsets[i]:offsets[i + 1]]`, the strongest first."""

    offsets: Longs
    cues: Records  # of HEARD, where "sound" is a row of the `Sounds`

    def of_ear(self, ear: int) -> list[Cue]:
        rows = _HEARD.iter_unpack(self.cues[self.offsets[ear] : self.offsets[ear + 1]].tobytes())
        return [
            unchecked(Cue, position=(x, y, z), strength=strength, radius=radius)
            for x, y, z, strength, radius in rows
        ]


class _Ears(NamedTuple):
    positions: Doubles
    owners: Ints
    first_in_bucket: Longs  # of the spatial hash: an ear, or -1. Its length is a power of 2.
    next_in_bucket: Longs  # by ear


class _SoundLine(NamedTuple):
    start: Triple
    direction: Triple
    length: float
    skip: int  # the two bodies, which muffle nothing
    also_skip: int


class _WallFace(NamedTuple):
    distance: float  # inf if there is no further face
    entity: int
    front: bool


_USUAL = Acoustics()


def hear(
    world: World,
    listener: Eye,
    sounds: Sound | Iterable[Sound],
    *,
    seed: int = 0,
    threshold: float = 1.0,
    muffling: float = 0.5,
    vagueness: float = 0.15,
) -> list[Cue]:
    """Returns the sounds that reach a listener, as cues, the strongest first.

    A cue's strength is (carry / distance)², where carry is what the walls leave of the loudness.

    Args:
        world: The world, whose walls muffle the sounds.
        listener: An eye. Its owner does not muffle sounds, and does not hear its own.
        sounds: One sound or several.
        seed: >= 0. A cue's error in position depends only on this, its sound and the listener.
        threshold: The least strength that is heard, >= 0. At 0.25, sounds carry twice as far.
        muffling: The share of carry that each wall takes away, 0 to 1.
        vagueness: A cue's radius as a share of its distance, 0 to 1. Each wall adds as much again.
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
    )
    for sound in (sounds := listed(sounds)):
        if not isinstance(sound, Sound):
            raise InputError(f"sounds must be keeneye.Sound objects, not {type(sound).__name__}")
    ears, owners = np.array([listener.position]), np.array([id_of(listener.owner)], np.int32)
    return hear_all(snapshot, ears, owners, Sounds.of(sounds), seed, acoustics).of_ear(0)


def hear_all(
    snapshot: Snapshot,
    ears: Doubles,
    owners: Ints,
    sounds: Sounds,
    seed: int,
    acoustics: Acoustics = _USUAL,
    most: int = _EVERY,
) -> HeardCues:
    """What each of `ears` (n, 3) hears. Nothing is checked. `owners` are entity ids, or 0.

    Each ear keeps only its `most` strongest cues, >= 1, and casts no ray for a sound that could not
    be among them.
    """
    count, tlas = len(ears), snapshot.frame.tlas
    offsets, scratch = np.empty(count + 1, np.int64), np.empty(5 * count + 1, np.int64)
    room = 4 * count + 64
    while True:
        cues = np.empty(room + 1, HEARD)
        needed = _hear(
            tlas, ears, owners, *sounds, np.uint64(seed), *acoustics, most, scratch, offsets, cues
        )
        if needed <= room:
            return HeardCues(offsets, cues[: offsets[count]])
        room = needed


@kernel
def _cell_of(coordinate: float) -> int:
    return i64(np.floor(coordinate / _CELL))


@kernel
def _bucket_of(ears: _Ears, x: int, y: int) -> int:
    return (x * 73856093 ^ y * 19349663) & (len(ears.first_in_bucket) - 1)


@kernel
def _hashed(positions: Doubles, owners: Ints, scratch: Longs) -> _Ears:
    count, buckets = len(positions), 1
    while buckets < 2 * count:
        buckets *= 2
    ears = _Ears(positions, owners, scratch[count : count + buckets], scratch[:count])
    for bucket in range(buckets):
        ears.first_in_bucket[bucket] = -1
    for ear in range(count):
        bucket = _bucket_of(ears, _cell_of(positions[ear, 0]), _cell_of(positions[ear, 1]))
        ears.next_in_bucket[ear] = ears.first_in_bucket[bucket]
        ears.first_in_bucket[bucket] = ear
    return ears


@kernel
def _distance(ears: _Ears, ear: int, sounds: Sounds, sound: int) -> float:
    span = minus3(triple_of(sounds.positions[sound]), triple_of(ears.positions[ear]))
    return math.sqrt(dot3(span, span))


@kernel
def _offer(
    ears: _Ears, ear: int, sounds: Sounds, sound: int, least: float, ends: Longs, cues: Records
) -> None:
    """Counts the sound if it would be heard in the open, and lists it if there are `cues`."""
    ratio = sounds.loudness[sound] / max(_distance(ears, ear, sounds, sound), _NEAREST)
    own = ears.owners[ear] != 0 and ears.owners[ear] == sounds.makers[sound]
    if ratio * ratio >= least and not own:
        if len(cues):
            cue = cues[ends[ear]]
            cue["sound"], cue["strength"] = sound, ratio * ratio
            for axis in range(3):
                cue["position"][axis] = sounds.positions[sound, axis]
        ends[ear] += 1


@subroutine
def _pair_up(ears: _Ears, sounds: Sounds, least: float, ends: Longs, cues: Records) -> None:
    """Offers each sound to the ears that it may reach."""
    for sound in range(len(sounds.loudness)):
        reach = sounds.loudness[sound] / math.sqrt(least) * (1 + 1e-9) + 1e-6
        across = 2 * reach / _CELL + 1
        if not across * across < len(ears.owners):  # Cells would outnumber the ears.
            for ear in range(len(ears.owners)):
                _offer(ears, ear, sounds, sound, least, ends, cues)
            continue
        x, y, _ = triple_of(sounds.positions[sound])
        for column in range(_cell_of(x - reach), _cell_of(x + reach) + 1):
            for row in range(_cell_of(y - reach), _cell_of(y + reach) + 1):
                ear = ears.first_in_bucket[_bucket_of(ears, column, row)]
                while ear >= 0:
                    at = ears.positions[ear]
                    if _cell_of(at[0]) == column and _cell_of(at[1]) == row:
                        _offer(ears, ear, sounds, sound, least, ends, cues)
                    ear = ears.next_in_bucket[ear]


@kernel
def _faces_against(instance: Record, surface: int, direction: Triple) -> bool:
    """Whether a ray along `direction` meets the front of the face."""
    geometry = geometry_at(instance["geometry"])
    corners = geometry.material_table.faces[face_of(instance, surface)]
    first = triple_of(geometry.vertices[corners[0]])
    to_second = minus3(triple_of(geometry.vertices[corners[1]]), first)
    x, y, z = cross3(to_second, minus3(triple_of(geometry.vertices[corners[2]]), first))
    scale = instance["scale"]
    normal = rotate3(instance["axes"], (x / scale[0], y / scale[1], z / scale[2]))
    return dot3(normal, direction) < 0


@subroutine
def _face_beyond(tlas: Tlas, line: _SoundLine, layer: int, near: float) -> _WallFace:
    far = splat(line.length * (1 - 1e-5) - _CLEARANCE)
    rays = Rays(line.start, grey(splat(0.0)), splat3(line.direction), splat(near), far)
    hits = trace(tlas, rays, sight_query(layer, line.skip, line.also_skip))
    distance, entity, front = f64(lane(hits.distance, 0)), i64(lane(hits.ids, 0)), False
    if not distance < lane(far, 0):
        return _WallFace(math.inf, 0, False)
    if entity:  # The sky has no id.
        instance = tlas.instances[row_of(tlas.instances, entity)]
        front = _faces_against(instance, lane(hits.triangle_ids, 0), line.direction)
    return _WallFace(distance, entity, front)


@kernel
def _face_after(tlas: Tlas, line: _SoundLine, layer: int, face: _WallFace, count: int) -> _WallFace:
    """The next face after the layer's `count`th, past the neighbour that shares an edge."""
    if count == _MOST_FACES:
        return _WallFace(math.inf, 0, False)
    return _face_beyond(tlas, line, layer, face.distance * (1 + 1e-5) + 1e-5)


@subroutine
def _walls_along(tlas: Tlas, a: Triple, b: Triple, bodies: tuple[int, int], enough: int) -> int:
    """Counts the walls from `a` to `b`, and stops at `enough`.

    The face by which a line leaves a solid is no new wall, so a box and a plane both count 1.
    """
    direction = unit3(minus3(b, a))
    line = _SoundLine(a, direction, dot3(minus3(b, a), direction), bodies[0], bodies[1])
    # For each wall: its entity, or -1 once the line has left it; and the face that it began at.
    entities, fronts = local_ints(_MOST_WALLS), local_ints(_MOST_WALLS)
    distances = local_floats(_MOST_WALLS)
    solid = _face_beyond(tlas, line, SOLID_LAYER, _CLEARANCE)
    clear = _face_beyond(tlas, line, CLEAR_LAYER, _CLEARANCE)
    walls = solids = clears = 0
    while min(solid.distance, clear.distance) < math.inf:
        is_solid = solid.distance <= clear.distance
        face, leaves = solid if is_solid else clear, False
        for wall in range(walls):
            if entities[wall] == face.entity:
                entities[wall] = -1
                thin = face.distance - distances[wall] <= _SKIN
                leaves = thin or (fronts[wall] != 0 and not face.front)
        if not leaves:
            entities[walls], distances[walls] = face.entity, face.distance
            fronts[walls] = face.front
            walls += 1
            if walls == enough:
                break
        if is_solid:
            solids += 1
            solid = _face_after(tlas, line, SOLID_LAYER, solid, solids)
        else:
            clears += 1
            clear = _face_after(tlas, line, CLEAR_LAYER, clear, clears)
    return walls


@kernel
def _muffled(strength: float, walls: int, acoustics: Acoustics) -> float:
    for _ in range(2 * walls):
        strength *= 1 - acoustics.muffling
    return strength


@kernel
def _silencing_walls(strength: float, acoustics: Acoustics) -> int:
    """The fewest walls through which a sound of this strength in the open is not heard."""
    walls = 0
    while strength >= acoustics.threshold and strength > 0 and walls <= _MOST_WALLS:
        strength, walls = _muffled(strength, 1, acoustics), walls + 1
    return walls


@kernel
def _misplace(cue: Record, ear: Triple, seed: np.uint64) -> None:
    """Moves a cue within its radius. Seeding by place keeps other sounds from changing it."""
    state = hashed(seed, 0)
    for coordinate in triple_of(cue["position"]) + ear:
        state = hashed_with(state, coordinate)
    height, x, y, tries = _FLATNESS * signed_share(state), 1.0, 1.0, 0
    while x * x + y * y > 1:  # Rejection fills the disc with no sine, whose last bit may vary.
        x, y = signed_share(hashed(state, 2 * tries)), signed_share(hashed(state, 2 * tries + 1))
        tries += 1
    width = math.sqrt(1 - height * height)
    for axis, share in enumerate((x * width, y * width, height)):
        moved = cue["position"][axis] + share * cue["radius"]
        cue["position"][axis] = min(max(moved, -_LARGEST), _LARGEST)


@kernel
def _precedes(a: Record, b: Record) -> bool:
    if a["strength"] != b["strength"]:
        return bool(a["strength"] > b["strength"])
    for axis in range(3):
        if a["position"][axis] != b["position"][axis]:
            return bool(a["position"][axis] < b["position"][axis])
    return bool(a["sound"] < b["sound"])


@subroutine
def _sort(cues: Records, spare: Records) -> None:
    """Shell's sort, the strongest first. It is quickest on what is nearly in order."""
    gap = 1
    while gap < len(cues) // 3:
        gap = 3 * gap + 1
    while gap:
        for index in range(gap, len(cues)):
            spare[0], at = cues[index], index
            while at >= gap and _precedes(spare[0], cues[at - gap]):
                cues[at] = cues[at - gap]
                at -= gap
            cues[at] = spare[0]
        gap //= 3


@entry
def _hear(
    address: int,
    positions: Doubles,
    owners: Ints,
    sources: Doubles,
    loudness: Doubles,
    makers: Ints,
    seed: np.uint64,
    threshold: float,
    muffling: float,
    vagueness: float,
    most: int,
    scratch: Longs,
    offsets: Longs,
    cues: Records,
) -> int:
    """Returns the number of pairs in reach. Nothing is heard unless `cues` is longer than that."""
    tlas, sounds = tlas_at(address), Sounds(sources, loudness, makers)
    ears, acoustics = _hashed(positions, owners, scratch), Acoustics(threshold, muffling, vagueness)
    # A counting sort by ear. Listing the pairs moves each ear's start on to its end.
    for ear in range(len(offsets)):
        offsets[ear] = 0
    ends, pairs = offsets[1:], 0
    _pair_up(ears, sounds, threshold, ends, cues[:0])
    for ear in range(len(ends)):
        ends[ear], pairs = pairs, pairs + ends[ear]
    if pairs >= len(cues):
        return pairs
    _pair_up(ears, sounds, threshold, ends, cues)
    start, spare = 0, cues[pairs:]
    for ear in range(len(ends)):
        end, first, at = ends[ear], offsets[ear], triple_of(positions[ear])
        _sort(cues[start:end], spare)
        kept = first  # What is heard is packed to the front, over pairs that are done with.
        for index in range(start, end):
            strength, sound = cues[index]["strength"], cues[index]["sound"]
            if kept - first == most and min(strength, _LARGEST) < cues[kept - 1]["strength"]:
                break
            enough = _silencing_walls(strength, acoustics)
            if not enough:
                continue
            source, bodies = triple_of(sources[sound]), (i64(owners[ear]), i64(makers[sound]))
            walls = _walls_along(tlas, at, source, bodies, enough)
            if walls < enough:  # A ray misses a one-sided face from behind.
                walls = max(walls, _walls_along(tlas, source, at, bodies, enough))
            if walls < enough:
                cues[kept] = cues[index]
                cue, distance = cues[kept], _distance(ears, ear, sounds, sound)
                cue["strength"] = min(_muffled(strength, walls, acoustics), _LARGEST)
                cue["radius"] = min(vagueness * distance * (1 + walls), _LARGEST)
                _misplace(cue, at, seed)
                kept += 1
                if kept - first >= most:
                    _sort(cues[first:kept], spare)
                    kept = first + most
        _sort(cues[first:kept], spare)
        start, ends[ear] = end, kept
    return pairs
