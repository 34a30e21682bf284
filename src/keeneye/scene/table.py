"""The entities of a world as one array, so that a frame is a copy of it and not a Python loop."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from keeneye.geometry.instances import INSTANCE
from keeneye.geometry.mesh import Mesh
from keeneye.scene.playback import Playback
from keeneye.scene.rig import Rig

_UNDERIVED = (0,) * 5  # the fields after `has_kind`, which are filled in for a frame


class Identity(NamedTuple):
    """The part of an entity that is not numbers. It is replaced whole, so frames can share it."""

    name: str | None
    kind: str | None
    model: Mesh | Rig
    playback: Playback = Playback()
    disguise: str | None = None
    part_weights: tuple[tuple[str, float], ...] = ()


class Animator(Protocol):
    """Whatever moves entities every step, yet poses them only when somebody looks."""

    def catch_up(self) -> None:
        """Brings their playbacks up to date."""


class Table:
    """Rows in the order of their ids, with gaps where entities were removed."""

    def __init__(self) -> None:
        self.states = np.zeros(16, INSTANCE)
        self.identities: NDArray[Any] = np.empty(16, object)
        self.shapes: NDArray[Any] = np.empty(16, object)  # filled in when a frame is made
        self.rows: dict[int, int] = {}  # by id
        self.used = 0
        self.last_id = 0
        self.edits = 0  # counts every change, so that a frame knows when it is out of date
        self.harmless_edits = 0  # those of them that cannot have changed what is in a body's way
        self.remodels = 0  # counts the times that an entity was given another model
        self.observable: dict[int, tuple[str, ...]] = {}  # the keys of properties, by id
        self.reshaped: set[int] = set()  # ids whose triangles changed since the last frame
        self.passable: set[int] = set()  # the ids that are not solid
        self.animator: Animator | None = None

    def catch_up(self) -> None:
        """Call this before reading a playback."""
        if self.animator is not None:
            self.animator.catch_up()

    def append(self, state: tuple[Any, ...], identity: Identity) -> int:
        """Adds a row, from the fields of `INSTANCE` that come before the id, and returns its id."""
        if self.used == len(self.states):
            self._repack()
        self.last_id += 1
        self.states[self.used] = (*state, self.last_id, identity.kind is not None, *_UNDERIVED)
        self.identities[self.used] = identity
        self.rows[self.last_id] = self.used
        self.reshaped.add(self.last_id)
        self.used += 1
        self.edits += 1
        return self.last_id

    def delete(self, entity_id: int) -> None:
        """Frees the row of `entity_id`. The id is never given out again."""
        row = self.rows.pop(entity_id)
        self.states["id"][row] = 0
        self.identities[row] = self.shapes[row] = None
        self.reshaped.discard(entity_id)
        self.passable.discard(entity_id)
        self.observable.pop(entity_id, None)
        self.edits += 1

    def live_rows(self) -> NDArray[np.intp]:
        """The rows in use, in order."""
        return np.flatnonzero(self.states["id"][: self.used])

    def __getstate__(self) -> dict[str, Any]:
        """A copy bakes its own shapes: those here are tied to addresses in this process."""
        return self.__dict__ | {"shapes": np.empty_like(self.shapes), "reshaped": set(self.rows)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, states=state["states"].copy())  # It may arrive read-only.

    def _repack(self) -> None:
        """Closes the gaps, and leaves as much room as is in use."""
        live = self.live_rows()
        self.used = len(live)
        room = max(self.used, 16)
        self.states = np.concatenate([self.states[live], np.zeros(room, INSTANCE)])
        self.identities = np.concatenate([self.identities[live], np.empty(room, object)])
        self.shapes = np.concatenate([self.shapes[live], np.empty(room, object)])
        self.rows = {entity_id: row for row, entity_id in enumerate(self.rows)}
