"""Converts Panda3D's axes, units and cameras to keeneye's metres, Z up, and `Eye` arguments."""

import math
from typing import Any

import numpy as np
from panda3d import core

from keeneye.core.arrays import Doubles, Quaternion
from keeneye.core.errors import InputError

_CELLS = [(row, column) for column in range(4) for row in range(4)]
_WIDTH = 160  # pixels, as an Eye has by default


class PandaCoordinates:
    """The process's `coordinate-system`, at `scale` metres a unit."""

    def __init__(self, scale: float) -> None:
        self.scale = scale
        # Where it is left-handed this mirrors, which leaves every picture as it was.
        self.axes = _array(core.Mat4.convert_mat(core.CS_default, core.CS_zup_right))[:3, :3]
        self._outer = np.eye(4)
        self._outer[:3, :3] = self.axes * scale
        self._inner = np.linalg.inv(self._outer)

    def matrix(self, mat: Any) -> Doubles:
        """Converts Panda3D's `mat` to the equivalent 4x4 matrix of the world."""
        return self._outer @ _array(mat) @ self._inner

    def matrices(self, mats: Doubles) -> Doubles:
        """As `matrix`, for an array (n, 4, 4) of Panda3D's cells."""
        return self._outer @ mats.swapaxes(1, 2) @ self._inner

    def point(self, point: Any) -> Doubles:
        """Converts a point to metres."""
        return self.direction(point) * self.scale

    def direction(self, vector: Any) -> Doubles:
        """Converts a vector, and keeps its length."""
        return self.axes @ np.array(tuple(vector), np.float64)


def _array(mat: Any) -> Doubles:
    """Transposes, since Panda3D's matrices act on row vectors."""
    return np.array([mat.get_cell(*cell) for cell in _CELLS]).reshape(4, 4)


def turn_between(before: Quaternion, after: Quaternion) -> Doubles:
    """The axis, times the degrees, of the shortest turn from one rotation to the other."""
    # (x, y, z, w) is `after` times the conjugate of `before`, in scalars for speed.
    (ax, ay, az, aw), (bx, by, bz, bw) = after, before
    x = ax * bw - aw * bx - ay * bz + az * by
    y = ay * bw - aw * by - az * bx + ax * bz
    z = az * bw - aw * bz - ax * by + ay * bx
    w, sine = aw * bw + ax * bx + ay * by + az * bz, math.hypot(x, y, z)
    if sine < 1e-9:
        return np.zeros(3)
    degrees = math.degrees(2 * math.atan2(sine, abs(w)))
    gain = math.copysign(degrees / sine, w)
    return np.array([x * gain, y * gain, z * gain])


def eye_arguments(path: Any, root: Any, space: PandaCoordinates) -> dict[str, Any]:
    """Looks through the node's lens if it has one, and otherwise along its forward axis."""
    node, mat = path.node(), path.get_mat(root)
    origin, forward, up = core.Point3(0), core.Vec3.forward(), core.Vec3.up()
    optics: dict[str, Any] = {}
    if isinstance(node, core.LensNode):
        lens = node.get_lens()
        if not lens.is_perspective() or lens.film_offset.length() > 0:
            raise InputError(f"{path} needs a PerspectiveLens with no film offset to be an eye")
        origin, forward, up = lens.get_nodal_point(), lens.get_view_vector(), lens.get_up_vector()
        height = max(round(_WIDTH / lens.aspect_ratio), 1)
        far = lens.far * mat.xform_vec(forward).length() * space.scale
        optics = {"fov": lens.get_hfov(), "size": (_WIDTH, height), "far": far}
    return optics | {
        "position": space.point(mat.xform_point(origin)),
        "forward": space.direction(mat.xform_vec(forward)),
        "up": space.direction(mat.xform_vec(up)),
    }
