"""An immutable snapshot of a world, which redoes only what has changed since the last one."""

import copy
import operator
from collections.abc import Mapping
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.animation.posed_blas import Poser, playing, set_back
from keeneye.core.arrays import Bools, Ints, Triple
from keeneye.core.errors import InputError
from keeneye.lighting.baked_light import EntityChanges
from keeneye.scene.entity_table import Identity
from keeneye.scene.lights import (
    AreaLight,
    Fixture,
    PointLight,
    environment_of,
    fixture_of,
    light_edits,
    shining,
)
from keeneye.scene.movement import carry_back
from keeneye.scene.world import World
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import Environment
from keeneye.spatial.shapes import Shapes

_ABSENT = object()
_ATOMS = (type(None), bool, int, float, str, bytes)
_DEEPEST_PROPERTY = 32
_SHUT = {"open": False}  # what a door is unless it says otherwise


class Snapshot(NamedTuple):
    """A frame, and what the renderer has no use for. `identities` has a row for each instance."""

    frame: Frame
    identities: NDArray[Any]
    class_colors: Mapping[str, Triple]
    edits: int
    lighting: tuple[Any, ...]  # the arguments of `environment_of`, two counts, and the bake
    changes: EntityChanges | None  # since the bake, if there is one
    figures: tuple[int, ...]  # as in `EntityTable`
    kind_codes: (
        Ints  # as in `EntityList`: the same array until an entity is added, removed or revised
    )
    posers: Mapping[int, Poser]  # of its rigs, by address
    pasts: dict[float, Frame]  # what `earlier` has made
    keepers: Mapping[int, int]  # as in `EntityTable`
    glow_edits: int  # likewise
    unbaked: Environment  # the frame's, before any bake took over some of its lamps
    carriers: list[int]  # the id of whoever carries each of those lamps, or 0
    unlit: list[Fixture]  # the lamps that are out, and that nobody carries
    observed: Mapping[int, dict[str, Any]] = {}  # the observable properties, by id
    disguised: bool = False  # whether entities are nameless, and of the kind they appear to be

    def label(self, row: int) -> tuple[str | None, str | None]:
        """The name and kind of an instance."""
        identity: Identity = self.identities[row]
        if self.disguised:
            return None, identity.kind and (identity.disguise or identity.kind)
        return identity.name, identity.kind

    def properties(self, entity_id: int, kind: str | None) -> dict[str, Any]:
        """A copy of the observable properties of an entity that appears to be of this kind."""
        told = copy.deepcopy(self.observed[entity_id]) if entity_id in self.observed else {}
        return _SHUT | told if kind == "door" else told

    def appears_as(self, row: int, kind: str | None, properties: dict[str, Any]) -> bool:
        """Whether `label` and `properties` would give these for an instance."""
        told = self.observed.get(self.frame.ids.item(row), {})
        told = _SHUT | told if kind == "door" else told
        return self.label(row)[1] == kind and told == properties

    def rows_of(self, ids: NDArray[np.int32]) -> NDArray[np.intp]:
        """The rows of entities that are in the frame."""
        return self.frame.ids.searchsorted(ids)

    def moving(self, seconds: float) -> Bools:
        """Which instances were elsewhere, or in another pose, `seconds` ago."""
        instances = self.frame.instances
        moves = instances["velocity"].any(1) | instances["angular_velocity"].any(1)
        return playing(instances["geometry"].copy(), seconds) | moves

    def earlier(self, seconds: float) -> Frame:
        """The frame with everything as it was `seconds` ago. It has the same rows.

        It works back from velocities, spins and clip speeds, so the tick rate makes no difference.
        """
        if seconds not in self.pasts:
            self.pasts.setdefault(seconds, _set_back(self.frame, seconds, self.posers))
        return self.pasts[seconds]


def snapshot_of(world: World) -> Snapshot:
    """The world as it is now."""
    with world._table.lock:
        snapshot = _latest(world)
        table = world._table
        if not table.observable:
            return snapshot
        table.watch = table.watch or _PropertyWatch(world)
        return snapshot._replace(observed=table.watch.observed())


class _PropertyWatch:
    """Copies observable properties. They are in the user's own dictionaries, whose changes nothing
    counts. So every value is looked at, but copied only if it is new or could have changed."""

    def __init__(self, world: World) -> None:
        listed = world._table.observable.items()
        self._pairs = [(world.entity(each), key) for each, keys in listed for key in keys]
        self._atoms: list[Any] = [_ABSENT] * len(self._pairs)  # each latest value, if immutable
        self._observed: dict[int, dict[str, Any]] = {each: {} for each, _ in listed}

    def observed(self) -> Mapping[int, dict[str, Any]]:
        """The result is never changed afterward."""
        values = [entity.properties.get(key, _ABSENT) for entity, key in self._pairs]
        if changed := list(compress(count(), map(operator.is_not, values, self._atoms))):
            self._observed = observed = dict(self._observed)
            for index in changed:
                (entity, key), value = self._pairs[index], values[index]
                told = observed[entity.id] = {
                    k: v for k, v in observed[entity.id].items() if k != key
                }
                if value is not _ABSENT:
                    told[key] = _plain(key, value)
                self._atoms[index] = (
                    value if value is _ABSENT or type(value) in _ATOMS else object()
                )
        return self._observed


def _plain(key: str, value: Any, depth: int = 0) -> Any:
    """A copy of an observable property. Any other object could be a way back to the world."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if depth < _DEEPEST_PROPERTY:
        if isinstance(value, Mapping):
            return {_plain(key, k, depth + 1): _plain(key, v, depth + 1) for k, v in value.items()}
        for kind in (list, tuple, set, frozenset):
            if isinstance(value, kind):
                return kind(_plain(key, each, depth + 1) for each in value)
    raise InputError(
        f"the observable property {key!r} holds a {type(value).__name__}; it must be numbers, "
        f"strings, and lists or dicts of them, nested at most {_DEEPEST_PROPERTY} deep"
    )


def _latest(world: World) -> Snapshot:
    table, colors = world._table, world._class_colors
    world._carrying.follow()
    lighting = (
        world.ambient,
        world.sky,
        world.fog,
        world._lights,
        world.sky_intensity,
        world.display,
        world.light_sets,
        table.finishes.layout() if world.light_sets else None,
    )
    last: Snapshot | None = table.snapshot
    bake = world._bake
    key = *lighting, len(world._doused), light_edits(), bake
    if last is None or last.lighting != key:
        environment, applied = environment_of(*lighting), None
        lamps = environment, *_lamps_of(world)
    elif last.edits == table.edits and last.class_colors is colors:
        return last
    else:
        environment, applied = last.frame.environment, last.changes
        lamps = last.unbaked, last.carriers, last.unlit
    table.build_shapes()
    listing, previous = table.listing(), last.frame if last else None
    frame = Frame(*table.copy_rows(listing.rows), environment, previous)
    changes = None
    if bake and last and last.lighting[-1] is bake and bake.is_alike_in(last.frame, frame):
        changes = last.changes
    elif bake:
        changes = bake.changes_in(frame)
    if bake and changes and changes != applied:
        frame.environment = bake.applied(lamps[0], changes)
    cast = listing.figures, listing.kind_codes, table.poses.posers, dict[float, Frame]()
    fields = frame, listing.identities, colors, table.edits, key, changes, *cast
    last = Snapshot(*fields, table.keepers, table.glow_edits, *lamps)
    table.snapshot = last
    return last


def _lamps_of(world: World) -> tuple[list[int], list[Fixture]]:
    """`Snapshot.carriers` and `Snapshot.unlit`."""
    carrier_of = world._carrying.carrier_of
    carriers = map(carrier_of, shining(world._lights, world.light_sets))
    dark = [e for e in world._lights if isinstance(e, PointLight | AreaLight) and not e.intensity]
    unlit = [fixture_of(each) for each in dark if not carrier_of(each)]
    return [each.id if each else 0 for each in carriers], [*unlit, *world._doused.values()]


def _set_back(present: Frame, seconds: float, posers: Mapping[int, Poser]) -> Frame:
    """`present` with every instance as it was `seconds` ago."""
    instances = present.instances.take(np.arange(len(present.ids)))
    carry_back(instances, seconds)
    owners, addresses = present.shapes.owners.copy(), instances["geometry"]
    if len(rows := playing(addresses.copy(), seconds).nonzero()[0]):
        stubs = addresses[rows]
        owners[rows] = set_back(stubs, seconds, posers)
        addresses[rows] = stubs
    shapes = Shapes(owners, addresses, present.shapes.untextured)
    return Frame(instances, shapes, present.environment, present)
