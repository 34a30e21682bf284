"""A game's entities in a `World`. What the game says is noted at once, and applied at a step."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keeneye.core.arrays import Doubles
from keeneye.core.errors import InputError
from keeneye.scene.entity import Entity
from keeneye.scene.world import World
from keeneye.service.assets import Assembly, Assets, Part, Slot
from keeneye.service.axes import GameAxes, placements_of
from keeneye.service.protocol import MATRIX_BYTES
from keeneye.service.schema import EntityText, require_room

MAX_ENTITIES = 1_000_000
OWNER_KIND = "guard"  # of an entity that has no kind, and owns a sensor
_MOST_DEPARTED = 1024  # whose ids are kept, besides those that a meter names
# Every frame copies each entity's row, whereas a mesh of joined copies costs memory and a slow
# build. So copies become entities only if they are many corners in all, and not few each.
_JOINED_CORNERS, _SMALL_MESH = 300_000, 150
_SAME_SHEAR = 1e-3
_IDENTITY = np.eye(4, 3, dtype="<f4").tobytes()


@dataclass(eq=False)
class _Mirrored:
    text: EntityText
    parts: tuple[Part, ...]
    joints: bytes = b""  # the protocol's matrices
    entity: Entity | None = None  # from its first matrix on, as are the rest
    assembly: Assembly | None = None
    shear: Doubles | None = None
    slots: set[Slot[Any]] = field(default_factory=set)
    copies: list[tuple[Assembly, int]] = field(default_factory=list)  # with their ids in the world

    @property
    def key(self) -> str:
        return self.text.key or str(self.text.id)


class MirroredEntities:
    """An entity's `number` is its id in the world. `report` takes the words of an error.

    Attributes:
        cast: Counts the times that an entity has come into the world, or left it.
        kinds: Every kind and disguise that an entity has had.
    """

    def __init__(self, axes: GameAxes, assets: Assets, report: Callable[[str], None]) -> None:
        self._axes, self._assets, self._report = axes, assets, report
        self.by_id: dict[int, _Mirrored] = {}
        self.cast, self.kinds = 0, frozenset[str]()
        self._owners: Collection[int] = ()
        self._carried: set[int] = set()
        self._carried_as_of = -1
        # These are dictionaries for their order, which decides the numbers.
        self._redefined: dict[int, None] = {}
        self._posed: dict[int, None] = {}
        self.begin(World(), {}, 1)

    def begin(self, world: World, numbers: Mapping[str, int], next_number: int) -> None:
        """Starts again in an empty world, in which those with these keys get these numbers."""
        self._world, self._reserved = world, dict(numbers)
        world.next_id = next_number
        self._ids: dict[int, int] = {}  # by number
        self._departed: dict[int, int] = {}
        for each in self.by_id.values():
            each.entity, each.copies = None, []

    def define(self, text: EntityText, data: bytes) -> None:
        parts = self._assets.parts(text.parts, data)
        if (known := self.by_id.get(text.id)) is None:
            require_room(len(self.by_id) + 1, MAX_ENTITIES, "entities")
            self.by_id[text.id] = _Mirrored(text, parts)
        elif (known.text, known.parts) != (text, parts):
            known.text, known.parts, self._redefined[text.id] = text, parts, None
        if text.carrier:
            self._carried.add(text.id)
        self.kinds |= {each for each in (text.kind, text.disguise) if each}

    def remove(self, key: int) -> None:
        if (gone := self.by_id.pop(key, None)) is None:
            return
        self._redefined.pop(key, None)
        self._posed.pop(key, None)
        self._carried.discard(key)
        if gone.entity is not None:
            self._drop_copies(gone)
            self._world.remove(gone.entity)
            self._departed[gone.entity.id] = self._ids.pop(gone.entity.id)
            self.cast += 1

    def pose(self, key: int, joints: bytes) -> None:
        known = self.by_id[key]
        known.joints, self._posed[key] = joints + known.joints[len(joints) :], None

    def set_owners(self, owners: Collection[int]) -> None:
        for key in sorted({*owners} ^ {*self._owners}):
            if key in self.by_id:
                self._redefined[key] = None
        self._owners = owners

    def entity(self, key: int) -> Entity | None:
        return known.entity if (known := self.by_id.get(key)) else None

    def number_of(self, key: int) -> int:
        return entity.id if (entity := self.entity(key)) else 0

    def is_drawn(self, key: int) -> bool:
        return self.entity(key) is not None and bool(self.by_id[key].parts)

    def id_of(self, number: int) -> int:
        """The game's id, or 0."""
        return self._ids.get(number) or self._departed.get(number, 0)

    def numbers(self) -> dict[str, int]:
        """By key, for all that a sensor could remember."""
        present = [(each.key, each.entity) for each in self.by_id.values()]
        return self._reserved | {key: each.id for key, each in present if each and each.kind}

    def forget_departed(self, remembered: Collection[int]) -> None:
        if len(self._departed) > 2 * _MOST_DEPARTED + len(remembered):
            kept = {*remembered, *list(self._departed)[-_MOST_DEPARTED:]}
            self._departed = {n: key for n, key in self._departed.items() if n in kept}

    def apply(self, moved: Iterable[int], matrices: Mapping[int, bytes], jumped: set[int]) -> None:
        """Brings the world up to date."""
        if changed := self._assets.changed:
            stale = [key for key, each in self.by_id.items() if not changed.isdisjoint(each.slots)]
            self._redefined |= dict.fromkeys(stale)
        if keys := [key for key in moved if key in self.by_id]:
            self._move(keys, b"".join([matrices[key] for key in keys]), jumped)
        redefined, self._redefined = self._redefined, {}
        for key in redefined:
            if entity := self.by_id[key].entity:
                self._dress(self.by_id[key], entity, matrices[key])
        if redefined or self._carried_as_of != self.cast:
            self._hand_over()
        posed, self._posed = self._posed, {}
        self._pose_all(posed, jumped)

    def _move(self, keys: list[int], given: bytes, jumped: set[int]) -> None:
        positions, rotations, scales, shears = placements_of(self._axes.matrices(given))
        table, numbers = self._world._table, []
        for row, key in enumerate(keys):
            known, shear = self.by_id[key], shears.get(row)
            if known.entity is None:
                known.entity = self._world.add(
                    self._assets.assembly(()).model,
                    id=self._reserved.pop(known.key, None),
                    position=positions[row],
                    rotation=rotations[row],
                )
                self._ids[known.entity.id], self._redefined[key] = key, None
                self.cast += 1
                jumped.add(key)
            if shear is not known.shear and not _are_alike(shear, known.shear):
                known.shear, self._redefined[key] = shear, None
            if known.copies:
                self._redefined[key] = None
            numbers.append(known.entity.id)
        jumps: Any = [key in jumped for key in keys] if jumped else False
        self._world.move(numbers, positions, rotations, teleport=jumps)
        # Rounding makes a scale waver as the entity turns, and setting one is slow.
        old = table.states["scale"][[table.rows[number] for number in numbers]]
        resized = (np.abs(scales - old) > 1e-5 * np.abs(old)).any(axis=1)
        for row in np.flatnonzero(resized).tolist():
            self._world.entity(numbers[row]).scale = scales[row]

    def _dress(self, known: _Mirrored, entity: Entity, matrix: bytes) -> None:
        text = known.text
        kind = text.kind or (OWNER_KIND if text.id in self._owners else None)
        apart = [part for part in known.parts if kind is None and _is_numerous(part)]
        self._drop_copies(known)
        try:
            joined = [part for part in known.parts if not any(part is each for each in apart)]
            known.assembly = self._assets.assembly(joined, known.shear)
            for part in apart:
                self._add_copies(known, part, matrix)
        except InputError as error:
            self._drop_copies(known)
            known.assembly = self._assets.assembly(())
            self._report(f"entity {text.id} is not drawn: {error}")
        known.slots = set().union(*[part.slots() for part in known.parts])
        entity.model, self._posed[text.id] = known.assembly.model, None
        wanted = {"name": text.name, "kind": kind, "disguise": kind and text.disguise}
        for name, value in (wanted | {"opacity": text.opacity}).items():
            if getattr(entity, name) != value:
                setattr(entity, name, value)
        self._world._table.set_person(entity.id, text.person)
        if entity.properties != text.properties:
            entity.properties, entity.observable = dict(text.properties), list(text.properties)

    def _add_copies(self, known: _Mirrored, part: Part, matrix: bytes) -> None:
        count = len(self._world._table.rows) + part.times
        require_room(count, MAX_ENTITIES, "entities and copies")
        (outer,), alone = self._axes.matrices(matrix), [part._replace(copies=b"")]
        matrices = outer[:, :3] @ self._axes.matrices(part.copies)
        matrices[:, :, 3] += outer[:, 3]
        positions, rotations, scales, shears = placements_of(matrices)
        plain = self._assets.assembly(alone)
        for row in range(part.times):
            assembly = self._assets.assembly(alone, shears[row]) if row in shears else plain
            copy = self._world.add(
                assembly.model,
                name=known.text.name,
                position=positions[row],
                rotation=rotations[row],
                scale=scales[row],
                opacity=known.text.opacity,
            )
            known.copies.append((assembly, copy.id))

    def _drop_copies(self, known: _Mirrored) -> None:
        while known.copies:
            self._world.remove(known.copies.pop()[1])

    def _hand_over(self) -> None:
        """The game moves each load itself, so the world is told only who has it."""
        for key in sorted(self._carried):
            if number := self.number_of(key):
                self._world._table.keep(number, self.number_of(self.by_id[key].text.carrier))
        self._carried_as_of = self.cast

    def _pose_all(self, keys: Iterable[int], jumped: set[int]) -> None:
        groups = defaultdict[Assembly, list[_Mirrored]](list)
        for known in map(self.by_id.__getitem__, keys):
            if known.entity and known.assembly and len(known.assembly.centers):
                groups[known.assembly].append(known)
        for assembly, group in groups.items():
            count = len(assembly.centers)
            size, rest = MATRIX_BYTES * (count - 1), _IDENTITY * count
            given = [(own := each.joints[:size]) + rest[len(own) :] for each in group]
            joints = self._axes.matrices(b"".join(given)).reshape(len(group), count, 3, 4)
            joints[..., 3] += np.vecdot(joints[..., :3], assembly.centers[:, None])
            for own_joints, each in zip(joints, group, strict=True):
                if each.shear is not None:
                    own_joints[:] = each.shear @ own_joints
            keys = [each.text.id for each in group]
            numbers, jumps = list(map(self.number_of, keys)), [key in jumped for key in keys]
            # One entity that is absurdly large must not keep the others from their poses.
            self._world.pose(numbers, joints.clip(-1e7, 1e7), space="model", teleport=jumps)


def _are_alike(first: Doubles | None, second: Doubles | None) -> bool:
    if first is None or second is None:
        return False
    return bool((np.abs(first - second) <= _SAME_SHEAR * np.abs(first).max(axis=0)).all())


def _is_numerous(part: Part) -> bool:
    corners = part.mesh.value.corners
    is_large = corners >= _SMALL_MESH and corners * part.times > _JOINED_CORNERS
    return is_large and part.joint < 0 and part.times > 1
