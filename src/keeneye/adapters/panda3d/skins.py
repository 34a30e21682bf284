"""An Actor's Geoms as a rig, which Panda3D's own joints then pose.

The rig has a joint for each Geom, and one for each of the transforms that its vertices blend.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from panda3d import core

from keeneye.adapters.panda3d.coordinates import PandaCoordinates
from keeneye.animation.rig import Rig
from keeneye.core.arrays import Doubles, Ints
from keeneye.core.errors import InputError
from keeneye.geometry.mesh import Mesh

_CELL: Any = np.float32 if core.Mat4 is core.LMatrix4f else np.float64


def sliders_of(datas: Sequence[Any]) -> list[Any]:
    tables = [each.get_slider_table() for each in datas]
    return [slider for table in tables if table is not None for slider in table.get_sliders()]


def joints_suffice(sliders: Sequence[Any], matrices: Doubles) -> bool:
    """Whether skinning gives what Panda3D draws of Geoms that have these sliders and matrices.

    It cannot follow a slider, and it would bend the normals of a Geom that is stretched.
    """
    squares = matrices[:, :3, :3].swapaxes(1, 2) @ matrices[:, :3, :3]
    sizes = squares[:, :1, :1]
    unstretched = (np.abs(squares - sizes * np.eye(3)) <= 1e-3 * sizes).all()
    return bool(unstretched) and not any(each.get_slider() for each in sliders)


class PandaSkin:
    """`mesh` joins the unposed Geoms whose vertex datas are `datas`.

    For each Geom, `blends` has the rows that it uses, and their "transform_blend" column or None.
    """

    def __init__(
        self,
        mesh: Mesh,
        datas: Sequence[Any],
        blends: Sequence[tuple[Ints, Doubles | None]],
        space: PandaCoordinates,
    ) -> None:
        self._space, self.sliders = space, sliders_of(datas)
        self._transforms: list[Any] = []  # for each joint, or None for a Geom's own
        self._geoms: list[int] = []  # likewise
        influences = [self._add(at, data, *blends[at]) for at, data in enumerate(datas)]
        width = max(bones.shape[1] for bones, _ in influences)
        bones, weights = (
            np.concatenate([np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in arrays])
            for arrays in zip(*influences, strict=True)
        )
        # Each joint is put in the middle of its vertices, so that its speed is theirs.
        sums, count = np.zeros((len(self._geoms), 4)), len(self._geoms)
        points = np.c_[mesh.vertices, np.ones(len(bones))]
        np.add.at(sums, bones, weights[:, :, None] * points[:, None])
        self._binds: Doubles = np.tile(np.eye(4), (count, 1, 1))
        self._binds[:, :3, 3] = sums[:, :3] / np.maximum(sums[:, 3:], 1e-30)
        names = [str(joint) for joint in range(count)]
        self.rig = Rig.skinned(mesh, names, binds=self._binds, bones=bones, weights=weights)
        self._cells = core.PTA_LMatrix4.empty_array(count)

    def joints(self, matrices: Doubles) -> Doubles:
        """Each joint's matrix (j, 3, 4) in the entity's space now, given that of each Geom."""
        mat, identity = core.Mat4(), core.Mat4.ident_mat()
        for joint, each in enumerate(self._transforms):
            if each is not None:
                each.get_matrix(mat)
            self._cells[joint] = identity if each is None else mat
        cells: Doubles = np.frombuffer(self._cells.get_data(), _CELL).reshape(-1, 4, 4)
        placed = matrices[self._geoms] @ self._space.matrices(cells) @ self._binds
        return placed[:, :3]

    def _add(
        self, geom: int, data: Any, rows: Ints, column: Doubles | None
    ) -> tuple[Ints, Doubles]:
        """Adds the joints of one Geom, and returns the bones and weights of its vertices."""
        own, table, joints = len(self._geoms), data.get_transform_blend_table(), dict[int, int]()
        self._transforms.append(None)
        self._geoms.append(geom)
        if table is None or column is None:
            return np.full((len(rows), 1), own, np.int32), np.ones((len(rows), 1))
        animated = np.array([table.rows.get_bit(row) for row in rows.tolist()], np.bool_)
        used, chosen = np.unique(np.where(animated, column[:, 0], -1), return_inverse=True)
        if len(used) and used[-1] >= table.get_num_blends():
            raise InputError(f"a vertex uses blend {used[-1]:g} of {table.get_num_blends()}")
        shape = len(used), max(table.get_max_simultaneous_transforms(), 1)
        bones, weights = np.full(shape, own, np.int32), np.zeros(shape)
        for row, index in enumerate(used.astype(int).tolist()):
            blend = table.get_blend(index) if index >= 0 else core.TransformBlend()
            for at in range(blend.get_num_transforms()):
                each = blend.get_transform(at)
                if joints.setdefault(each.this, len(self._geoms)) == len(self._geoms):
                    self._transforms.append(each)
                    self._geoms.append(geom)
                bones[row, at], weights[row, at] = joints[each.this], max(blend.get_weight(at), 0)
        weights[~weights.any(axis=1), 0] = 1
        return bones[chosen], weights[chosen]
