"""The targets and the watchers of a batch, as the tables that kernels read."""

import functools
import math
import struct
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from keeneye.animation.rig import Rig
from keeneye.core.arrays import Bools, Records
from keeneye.geometry.mesh import Mesh, is_unpainted
from keeneye.jit.pinned import Pinned
from keeneye.percepts.evidence import NO_KIND, kind_code
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought
from keeneye.render.difference.contrast import PARTS_LAYOUT, Parts
from keeneye.render.difference.jobs import CLUE, FOE, KEENNESS, OBJECT, TARGET
from keeneye.scene.entity_table import Identity
from keeneye.scene.snapshot import Snapshot
from keeneye.spatial.display import Display, light_shown_as

# To have noticed something ordinary, a watcher must be able to tell apart two albedos this close:
# the dark greys of sRGB 0.1 and 0.3.
_ORDINARY_CONTRAST = 1 / 16
_MOST_SETS = 64  # that are kept for one array of identities
_pack_keenness = struct.Struct(f"={KEENNESS.itemsize // 8}d").pack


class TargetSet(NamedTuple):
    """It holds for as long as the identities and the order of the rows do."""

    records: Records  # of `TARGET`
    rows: Bools  # which rows of the frame are targets
    foes: Bools  # and which of those are foes
    ids: frozenset[int]
    parts: list[Pinned[Parts]]  # to which the records point


def is_greybox(identity: Identity) -> bool:
    """Whether it has a kind, but a model that was never given a look."""
    return bool(identity.kind and is_unpainted(identity.mesh))


def target_set(
    snapshot: Snapshot, rows: NDArray[np.intp], roles: ArrayLike, grouped: bool
) -> TargetSet:
    """If `grouped`, none is camouflaged by another of its kind behind it."""
    records, identities = np.zeros(len(rows), TARGET), snapshot.identities[rows].tolist()
    parts = list(map(parts_of, identities))
    records["row"], records["role"], records["parts"] = rows, roles, [e.address for e in parts]
    records["placeholder"] = [is_greybox(each) for each in identities]
    if grouped:
        records["group"] = [1 + kind_code(each.kind) for each in identities]
    marked, foes = np.zeros((2, len(snapshot.identities)), bool)
    marked[rows], foes[rows] = True, records["role"] == FOE
    return TargetSet(records, marked, foes, frozenset(snapshot.frame.ids[rows].tolist()), parts)


def parts_of(identity: Identity) -> Pinned[Parts]:
    rig = None if isinstance(identity.model, Mesh) else identity.model
    return _parts_of(rig, identity.part_weights)


def _parts_of(rig: Rig | None, weights: tuple[tuple[str, float], ...]) -> Pinned[Parts]:
    return _cached_parts(None if rig is None else weakref.ref(rig), weights)


@functools.lru_cache(maxsize=64)
def _cached_parts(
    held: weakref.ref[Rig] | None, weights: tuple[tuple[str, float], ...]
) -> Pinned[Parts]:
    """The reference is weak, so that the cache keeps no rig alive."""
    rig, given = None if held is None else held(), dict(weights)
    row = [given.get(name, 1.0) for name in (*(rig.parts if rig else ()), "shadow")]
    of_face = rig._face_parts if rig else np.zeros(0, np.int32)
    return PARTS_LAYOUT.pin(Parts(of_face, np.array(row, np.float32)))


NO_PARTS = _parts_of(None, ())
_kept: dict[int, dict[Any, Any]] = {}  # by the id of an array of identities, while that lives


def kept_for(snapshot: Snapshot) -> dict[Any, Any]:
    """A place for whatever holds until an entity is added, removed or revised."""
    key = id(snapshot.identities)
    if key not in _kept:
        weakref.finalize(snapshot.identities, _kept.pop, key, None)
    return _kept.setdefault(key, {})


def targets_sought(snapshot: Snapshot, sought: Sought) -> TargetSet:
    """The entities whose kind or disguise is sought, and those whose ids are."""
    kept = kept_for(snapshot)
    if (targets := kept.get(sought)) is None:
        codes = snapshot.kind_codes
        foes, clues = np.zeros((2, len(codes)), bool)
        for marks, kinds in ((foes, sought.foes), (clues, sought.clues)):
            for kind in kinds:
                marks |= (codes == kind_code(kind)).any(axis=1)
        named = snapshot.rows_of(np.array(list(sought.ids), np.int32))
        foes[named] |= ~clues[named]
        rows = np.flatnonzero(foes | clues)
        if len(kept) > _MOST_SETS:
            kept.clear()
        targets = kept[sought] = target_set(snapshot, rows, np.where(foes[rows], FOE, CLUE), True)
    return targets


def objects_of_kinds(snapshot: Snapshot, kinds: frozenset[str]) -> tuple[Records, Bools]:
    """A `TARGET` for each entity that appears as one of these kinds, and the rows with any kind."""
    kept = kept_for(snapshot)
    if (found := kept.get(kinds)) is None:
        codes = snapshot.kind_codes[:, 1]
        rows = np.flatnonzero(np.isin(codes, [kind_code(kind) for kind in kinds]))
        found = kept[kinds] = target_set(snapshot, rows, OBJECT, False).records, codes != NO_KIND
    return found


def keenness_table(keenness: Sequence[Keenness | None], display: Display) -> Records:
    """A `KEENNESS` for each. None is a watcher that notices everything."""
    if len(keenness) == 1:
        return _table_of(keenness[0], display)
    rows = {key: _row_of(each, display) for key, each in {id(k): k for k in keenness}.items()}
    return np.frombuffer(bytearray().join([rows[id(each)] for each in keenness]), KEENNESS)


@functools.lru_cache(maxsize=256)
def _table_of(keenness: Keenness | None, display: Display) -> Records:
    return np.frombuffer(bytearray(_row_of(keenness, display)), KEENNESS)


@functools.lru_cache(maxsize=256)
def _row_of(keenness: Keenness | None, display: Display) -> bytes:
    if keenness is None:
        return bytes(KEENNESS.itemsize)
    least = keenness.threshold / math.sqrt(3)  # White must differ in all three channels together.
    lit = light_shown_as(display, keenness.dark + least)
    greys = min(light_shown_as(display, least) / _ORDINARY_CONTRAST, light_shown_as(display, 0.9))
    values = vars(keenness) | {"lit": lit, "readable": max(lit, greys), "judges": 1.0}
    return _pack_keenness(*[values[name] for name in KEENNESS.names or ()])
