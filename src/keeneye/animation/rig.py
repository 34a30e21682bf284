"""A mesh that moves: its skeleton, skin, morphs, clips and named parts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from keeneye.animation.clip import Clip
from keeneye.core.arrays import Doubles, Floats, Ints
from keeneye.core.checks import LARGEST
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import Strict
from keeneye.geometry.mesh import Mesh
from keeneye.geometry.transform import decompose

__internal__ = ("Rig._face_parts",)  # used by the rest of keeneye, but not public


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Joints in an order that puts each parent before its children."""

    names: tuple[str, ...]
    parents: Ints  # (j,), -1 for a root
    rest: Doubles  # (j, 10): translation, xyzw rotation and scale, relative to the parent


@dataclass(frozen=True, eq=False)
class Skin:
    """Ties vertices to bones. A bone is a joint and the matrix from the mesh into that joint.

    A rigid piece is a bone with the identity matrix, to which its vertices give all their weight.
    """

    joints: Ints  # (b,), each bone's joint
    inverse_binds: Doubles  # (b, 4, 4)
    bones: Ints  # (n, k), the bones of each vertex
    weights: Floats  # (n, k), each row summing to 1


@dataclass(frozen=True, eq=False)
class Morph:
    """Offsets that a weight adds to vertices, before skinning."""

    vertices: Ints  # (m,), indices into the mesh
    offsets: Floats  # (m, 3)
    weight: float = 0.0  # at rest


@dataclass(frozen=True, eq=False)
class Anatomy:
    """All that a rig is made of. `skinning.pack` checks it."""

    mesh: Mesh
    skeleton: Skeleton
    skin: Skin
    clips: Sequence[Clip]  # with distinct names
    parts: Mapping[str, ArrayLike]  # name -> face indices; a face is in at most one part
    morphs: Sequence[Morph] = ()


class Rig(Strict):
    """An immutable model with joints, clips and named parts, from `figure` or `load_model`.

    `Rig.skinned` makes one from arrays. Add a rig to a world like a mesh. Any number of entities
    can share it, each in a pose of its own.
    """

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy = anatomy
        self._clip_indices = {clip.name: index for index, clip in enumerate(anatomy.clips)}
        # Parents come first, so this is the head and not "HeadTop".
        names = anatomy.skeleton.names
        self._head = next((i for i, name in enumerate(names) if "head" in words_of(name)), -1)
        self._face_parts = np.full(len(anatomy.mesh.faces), -1, np.int32)
        for index, faces in enumerate(anatomy.parts.values()):
            self._face_parts[np.asarray(faces, dtype=np.intp)] = index

    @staticmethod
    def skinned(
        mesh: Mesh,
        joints: Sequence[str] = ("root",),
        *,
        parents: ArrayLike | None = None,
        binds: ArrayLike | None = None,
        bones: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> "Rig":
        """A rig with no clips, for `World.pose` or `Entity.deform`.

        Args:
            mesh: Its n vertices are its rest pose.
            joints: The names of its j joints, all different.
            parents: (j,) indices, each less than its own, or -1 for none. By default all are -1.
            binds: (j, 4, 4): each joint's matrix in the mesh's space, at rest. It must not shear
                or flatten. By default it is the identity.
            bones: (n, k) indices: the joints that each vertex follows. By default the first.
            weights: (n, k), >= 0: how much it follows each. A row is scaled to sum to 1. By
                default they are equal.
        """
        if not isinstance(mesh, Mesh):
            raise InputError(f"mesh must be a keeneye.Mesh, not {type(mesh).__name__}")
        skeleton, inverse_binds = _checked_skeleton(joints, parents, binds)
        count = len(skeleton.names)
        bones, weights = _checked_bones(bones, weights, len(mesh.vertices), count)
        skin = Skin(np.arange(count, dtype=np.int32), inverse_binds, bones, weights)
        return Rig(Anatomy(mesh, skeleton, skin, (), {}))

    @property
    def clips(self) -> dict[str, float]:
        """Each clip's name and its duration in seconds."""
        return {clip.name: clip.duration for clip in self._anatomy.clips}

    @property
    def joints(self) -> tuple[str, ...]:
        """The names of the joints, with each parent before its children."""
        return self._anatomy.skeleton.names

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of the body parts."""
        return tuple(self._anatomy.parts)

    def __repr__(self) -> str:
        anatomy = self._anatomy
        return (
            f"<Rig of {len(anatomy.mesh.faces):,} triangles, "
            f"{len(anatomy.skeleton.names)} joints and {len(anatomy.clips)} clips>"
        )


def _array(name: str, value: Any, shape: tuple[int | None, ...], whole: bool = False) -> Any:
    """`value` as finite numbers of this shape, in which None is any length."""
    try:
        array = np.array(value, np.float64)
    except (TypeError, ValueError):
        array = np.zeros(())
    if array.ndim != len(shape) or any(a not in (None, b) for a, b in zip(shape, array.shape)):  # noqa: B905
        raise InputError(f"{name} must be an array with shape {shape}".replace("None", "k"))
    if not (np.abs(array) <= LARGEST).all() or (whole and (array % 1).any()):
        raise InputError(f"{name} must be {'whole' if whole else 'finite'} numbers")
    return array.astype(np.int32) if whole else array


def _checked_skeleton(joints: Any, parents: Any, binds: Any) -> tuple[Skeleton, Doubles]:
    """The skeleton, and the inverse of each of `binds`."""
    names = tuple(joints) if isinstance(joints, Sequence | np.ndarray) else ()
    if isinstance(joints, str) or not names or not all(isinstance(each, str) for each in names):
        raise InputError("joints must be a list of names, with at least one")
    if len(set(names)) != (count := len(names)):
        raise InputError("joints must all have different names")
    parents = _array("parents", [-1] * count if parents is None else parents, (count,), whole=True)
    if not ((parents >= -1) & (parents < np.arange(count))).all():
        raise InputError("each of parents must be -1, or the index of an earlier joint")
    binds = _array("binds", [np.eye(4)] * count if binds is None else binds, (count, 4, 4))
    rest, inverses = np.empty((count, 10)), np.tile(np.eye(4), (count + 1, 1, 1))
    for joint, bind in enumerate(binds):
        parts = decompose(inverses[parents[joint]] @ bind)  # The last is for the parent -1.
        if parts is None or np.abs(bind[3] - (0, 0, 0, 1)).max() > 1e-3:
            raise InputError(
                f"the bind of joint {names[joint]!r} must only scale, rotate and move, "
                "and its last row must be (0, 0, 0, 1)"
            )
        rest[joint], inverses[joint] = np.concatenate(parts), np.linalg.inv(bind)
    return Skeleton(tuple(map(str, names)), parents, rest), inverses[:count]


def _checked_bones(bones: Any, weights: Any, vertices: int, joints: int) -> tuple[Ints, Floats]:
    bones = np.zeros((vertices, 1)) if bones is None else bones
    bones = _array("bones", bones, (vertices, None), whole=True)
    if not ((bones >= 0) & (bones < joints)).all():
        raise InputError(f"bones must be indices of joints, from 0 to {joints - 1}")
    weights = _array("weights", np.ones(bones.shape) if weights is None else weights, bones.shape)
    if (weights < 0).any() or not weights.any(axis=1).all():
        raise InputError("weights must not be negative, and each vertex needs one above 0")
    return bones, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def anatomy_of(rig: Rig) -> Anatomy:
    """What `rig` was made from."""
    return rig._anatomy


def clip_index(rig: Rig, name: str) -> int:
    """The index of the clip with this name."""
    if name not in rig._clip_indices:
        raise InputError(f"there is no clip {name!r}; {suggest(str(name), rig.clips)}")
    return rig._clip_indices[name]


def head_of(rig: Rig) -> int:
    """The joint that is its head, or -1."""
    return rig._head


def words_of(name: str) -> list[str]:
    """The words in a joint's or clip's name: "Armature|FastRun_2" has armature, fast and run."""
    return [each.lower() for each in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
