"""The entities of a world as one array, so that a frame is a copy of it and not a Python loop."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from keeneye.animation.posed_blas import poser_of
from keeneye.animation.rig import Rig, anatomy_of, head_of
from keeneye.core.arrays import Ints, Longs
from keeneye.core.errors import InputError
from keeneye.core.locking import Lock
from keeneye.geometry.mesh import Mesh, surfaces_of
from keeneye.percepts.evidence import kind_code
from keeneye.scene.finishes import FinishTable
from keeneye.scene.movement import LEVEL, THINGS, Movement
from keeneye.scene.pose_table import PoseTable
from keeneye.spatial.blas import blas_of
from keeneye.spatial.light_sets import Finish
from keeneye.spatial.shapes import Shapes
from keeneye.spatial.tlas import INSTANCE

HIGHEST_ID = 2**31 - 1
_UNDERIVED = (0,) * 5  # the fields after `has_kind`, which are filled in for a frame
_PEOPLE = ("npc", "player", "guard", "enemy", "thief")
_PAGE = 1024  # ids to one word of `Ids`
_LEAST_ROWS = 16


class Identity(NamedTuple):
    """The part of an entity that is not numbers. It is replaced whole, so frames can share it."""

    name: str | None
    kind: str | None
    model: Mesh | Rig
    disguise: str | None = None
    part_weights: tuple[tuple[str, float], ...] = ()

    @property
    def mesh(self) -> Mesh:
        """The model's triangles, unposed."""
        return self.model if isinstance(self.model, Mesh) else anatomy_of(self.model).mesh


class EntityList(NamedTuple):
    """The entities in the order of their ids, which kernels rely on. Nobody may change it."""

    rows: Longs  # in the table
    ids: Ints
    identities: NDArray[Any]
    kind_codes: Ints  # (n, 2): of the true kind, and of the kind that it appears to be
    figures: tuple[int, ...]  # as in `EntityTable`


class Animator(Protocol):
    """Whatever moves entities every step, but writes their playbacks only when they are needed."""

    def catch_up(self) -> None:
        """Brings their playbacks up to date."""

    def remodel(self, entity_id: int) -> None:
        """Takes up an entity's new model."""

    def release(self, entity_id: int) -> None:
        """Lets go of an entity that is being removed."""


class Ids:
    """The ids that a world has used. It counts upward, and skips those that the game has chosen."""

    def __init__(self) -> None:
        self.next = 1
        self._chosen: dict[int, int] = {}  # a bit for each, by page

    def choose(self, entity_id: int) -> None:
        page, bit = divmod(entity_id, _PAGE)
        self._chosen[page] = self._chosen.get(page, 0) | 1 << bit

    def take(self) -> int:
        while self.next in self:
            self.next += 1
        if self.next > HIGHEST_ID:
            raise InputError(f"this world has used every id up to {HIGHEST_ID}; give an id")
        self.next += 1
        return self.next - 1

    def __contains__(self, entity_id: int) -> bool:
        page, bit = divmod(entity_id, _PAGE)
        return 0 < entity_id < self.next or bool(self._chosen.get(page, 0) >> bit & 1)


class EntityTable:
    """A row for each entity, with gaps where some were removed. Hold `lock` to use it."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.states = np.zeros(_LEAST_ROWS, INSTANCE)
        self.identities: NDArray[Any] = np.empty(_LEAST_ROWS, object)
        self.walkers = np.zeros(_LEAST_ROWS, np.bool_)  # whether each has a body
        self.poses, self.movement = PoseTable(_LEAST_ROWS), Movement(_LEAST_ROWS)
        self.finishes = FinishTable()
        self.rows: dict[int, int] = {}  # by id
        self.used = 0
        self.ids = Ids()
        self.kinds: frozenset[str] = frozenset()  # every kind and disguise that it has ever held
        self.revisions = 0  # counts the identities that it has been given
        self.figures: set[int] = set()  # the ids of people, and of whatever else has a head
        self._people: set[int] = set()  # those of them that only the game could tell
        self.doors: set[int] = set()
        self.passable: set[int] = set()  # the ids that are not solid
        self.observable: dict[int, tuple[str, ...]] = {}  # the keys of properties, by id
        # By id, whoever carries an entity or last worked a door. It is replaced, never changed.
        self.keepers: dict[int, int] = {}
        self.animator: Animator | None = None
        self.snapshot: Any = None  # the latest, kept by `snapshot_of`
        self.watch: Any = None  # on the observable properties, likewise
        # These count changes, so that what is derived from the table knows when it is out of date.
        self.edits = 0  # all of them
        self.level_edits = 0  # those that may concern an entity that has no kind
        self.solid_edits = 0  # of which entities are solid and have no body
        self.glow_edits = 0  # of an emission
        self.removals = 0
        self.packings = 0  # the times that entities have been given other rows
        self.remodels = 0  # the times that an id may have been given another model
        self._owners: NDArray[Any] = np.empty(_LEAST_ROWS, object)  # of each row's shape
        self._kind_codes = np.zeros((_LEAST_ROWS, 2), np.int32)
        self._unbuilt: set[int] = set()  # ids whose models are new since the last frame
        self._untextured: list[bool] = []  # as in `Shapes`
        self._listing: EntityList | None = None

    def note(self, changed: int) -> None:
        """Counts a change of `NOTHING`, of `THINGS` or of the `LEVEL`."""
        if changed:
            self.edits += 1
            self.level_edits += changed == LEVEL
            self.movement.may_drift = True

    def note_row(self, row: int) -> None:
        """Counts a change of one entity."""
        self.note(LEVEL if self.identities[row].kind is None else THINGS)

    def keep(self, entity_id: int, keeper: int) -> None:
        """Notes who moves an entity from now on, or 0 for nobody."""
        if self.keepers.get(entity_id, 0) != keeper:
            self.keepers = {k: v for k, v in (self.keepers | {entity_id: keeper}).items() if v}
            self.edits += 1

    def catch_up(self) -> None:
        """Call this before reading or writing a playback."""
        if self.animator is not None:
            self.animator.catch_up()

    def append(self, state: tuple[Any, ...], identity: Identity, entity_id: int | None) -> int:
        """Adds a row, from the fields of `INSTANCE` that come before the id, and returns its id."""
        if entity_id is None:
            entity_id = self.ids.take()
        else:
            self.remodels += entity_id in self.ids
            self.ids.choose(entity_id)
        if self.used == len(self.states):
            self._repack()
        row = self.rows[entity_id] = self.used
        self.used += 1
        self.states[row] = (*state, entity_id, identity.kind is not None, *_UNDERIVED)
        self.identities[row] = identity
        if isinstance(identity.model, Rig):
            self.poses.reset(row, is_rig=True)
        self._unbuilt.add(entity_id)
        self._index_labels(entity_id, identity)
        self.note_row(row)
        self.solid_edits += 1
        return entity_id

    def delete(self, entity_id: int) -> None:
        """Frees the row of `entity_id`."""
        self.movement.forget(self.states, np.array([self.rows[entity_id]]))
        if self.animator is not None:
            self.animator.release(entity_id)
        row = self.rows.pop(entity_id)
        self.note_row(row)
        self.states["id"][row] = 0
        self.identities[row] = self._owners[row] = self._listing = None
        self.poses.reset(row, is_rig=False)
        self.finishes.assign(entity_id, (), 0)
        for ids in (self._unbuilt, self.passable, self.figures, self._people, self.doors):
            ids.discard(entity_id)
        if self.observable.pop(entity_id, None) is not None:
            self.watch = None
        self.keep(entity_id, 0)
        self.removals += 1
        self.solid_edits += 1

    def read(self, entity_id: int, column: str) -> Any:
        """One field of `INSTANCE`, as a number or a tuple."""
        value = self.states[column][self.rows[entity_id]].tolist()
        return tuple(value) if isinstance(value, list) else value

    def write(self, entity_id: int, column: str, value: Any) -> None:
        """Sets one field of `INSTANCE` to a value of the game's."""
        row = self.rows[entity_id]
        self.movement.note_write(self.states, row, column)
        self.states[column][row] = value
        self.glow_edits += column == "emission"
        self.note_row(row)

    def set_person(self, entity_id: int, is_person: bool) -> None:
        """Makes it a figure, whatever its kind and model."""
        if is_person != (entity_id in self._people):
            self._people ^= {entity_id}
            self.revise(entity_id)

    def revise(self, entity_id: int, **changes: Any) -> None:
        """Replaces fields of its `Identity`."""
        row = self.rows[entity_id]
        self.note_row(row)
        identity = self.identities[row] = self.identities[row]._replace(**changes)
        self.note_row(row)
        self.states["has_kind"][row] = identity.kind is not None
        self._index_labels(entity_id, identity)
        if "model" in changes:
            self.poses.reset(row, isinstance(identity.model, Rig))
            self._unbuilt.add(entity_id)
            self.remodels += 1
            self.finish(entity_id, self.finishes.given.get(entity_id, ()))
            if self.animator is not None:
                self.animator.remodel(entity_id)

    def finish(self, entity_id: int, finishes: tuple[Finish, ...]) -> None:
        """Sets the finishes of its surfaces."""
        mesh = self.identities[self.rows[entity_id]].mesh
        self.finishes.assign(entity_id, finishes, len(surfaces_of(mesh)))

    def advance(self, clock: str, seconds: float) -> float:
        """Takes what has been assigned as motion, and returns the time passed on a `clock`."""
        if passed := self.movement.advance(clock, seconds):
            self.note(self.movement.derive_rates(self.states, passed))
            self.edits += self.poses.advance(self.states, self.movement.time, passed)
        return passed

    def drift(self, seconds: float) -> None:
        """Carries along what has a velocity or a spin, unless a body or the game moves it."""
        self.note(self.movement.drift(self.states, self.walkers, seconds))

    def observe(self, entity_id: int, keys: tuple[str, ...]) -> None:
        """Sets its observable properties. Anyone who sees a door can tell whether it is open."""
        is_door = self.identities[self.rows[entity_id]].kind == "door"
        self.observable[entity_id] = (*keys, "open") if is_door and "open" not in keys else keys
        self.watch = None

    def build_shapes(self) -> None:
        """Brings every `geometry` up to date. Rigs are skinned only when a kernel reads them."""
        self.catch_up()
        if self._unbuilt:
            addresses = self.states["geometry"]
            for entity_id in self._unbuilt:
                row = self.rows[entity_id]
                if isinstance(model := self.identities[row].model, Rig):
                    self.poses.set_poser(row, poser_of(model))
                else:
                    self._owners[row] = shape = blas_of(model)
                    addresses[row] = shape.address
            self._unbuilt, self._untextured = set(), [True]
        self.poses.build(self.states, self._owners)

    def has_stale_shapes(self, rows: Longs) -> bool:
        """Whether any of these rows, which have no bodies, may need `build_shapes`."""
        return bool(self._unbuilt or (self.poses.is_stale and self.poses.rows["stale"][rows].any()))

    def copy_rows(self, rows: Longs) -> tuple[NDArray[Any], Shapes]:
        """Their states and shapes, as they were last built."""
        instances, is_all = self.states.take(rows), len(rows) == len(self.rows)
        untextured = self._untextured if is_all else [True]
        return instances, Shapes(self._owners[rows], instances["geometry"], untextured)

    def listing(self) -> EntityList:
        """It is the same object until an entity is added, removed or revised."""
        if self._listing is None:
            ids = self.states["id"][: self.used]
            rows = np.flatnonzero(ids)
            rows = rows[ids[rows].argsort(kind="stable")]
            labels = self.identities[rows], self._kind_codes[rows], tuple(self.figures)
            self._listing = EntityList(rows, ids[rows], *labels)
        return self._listing

    def live_rows(self) -> Longs:
        """The rows in use, in the order of their ids."""
        return self.listing().rows

    def __getstate__(self) -> dict[str, Any]:
        """A copy builds its own shapes: those here are tied to addresses in this process."""
        fresh = {"_owners": np.empty_like(self._owners), "_unbuilt": set(self.rows)}
        fresh["_kind_codes"] = np.zeros_like(self._kind_codes)
        return vars(self) | fresh | dict.fromkeys(("snapshot", "watch", "_listing"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        arrays = {name: state[name].copy() for name in ("states", "walkers", "_kind_codes")}
        vars(self).update(state, **arrays)  # They may arrive read-only.
        for row in self.rows.values():  # Each process has its own codes.
            self._code_kinds(row)

    def _code_kinds(self, row: int) -> None:
        _, kind, _, disguise, _ = self.identities[row]
        self._kind_codes[row] = kind_code(kind), kind_code(kind and (disguise or kind))

    def _index_labels(self, entity_id: int, identity: Identity) -> None:
        self.revisions += 1
        for kind in (identity.kind, identity.disguise):
            if kind is not None and kind not in self.kinds:
                self.kinds |= {kind}
        self._code_kinds(self.rows[entity_id])
        self._listing = None
        has_head = isinstance(identity.model, Rig) and head_of(identity.model) >= 0
        is_figure = has_head or identity.kind in _PEOPLE or entity_id in self._people
        (self.figures.add if is_figure else self.figures.discard)(entity_id)
        (self.doors.add if identity.kind == "door" else self.doors.discard)(entity_id)
        if identity.kind == "door":
            self.observe(entity_id, self.observable.get(entity_id, ()))

    def _repack(self) -> None:
        """Closes the gaps, and leaves as much room as is in use."""
        live = self.live_rows()
        self.used, self.packings, self._listing = len(live), self.packings + 1, None
        rows = self.used + max(self.used, _LEAST_ROWS)
        self.rows = {each: row for row, each in enumerate(self.states["id"][live].tolist())}
        for name in ("states", "identities", "walkers", "_owners", "_kind_codes"):
            old = getattr(self, name)
            setattr(self, name, new := np.zeros((rows, *old.shape[1:]), old.dtype))
            new[: self.used] = old[live]
        self.identities[self.used :] = None
        self.poses.repack(live, rows)
        self.movement.repack(live, rows)
