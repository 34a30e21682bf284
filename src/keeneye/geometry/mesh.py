"""The immutable triangle mesh."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Floats, Ints, read_only
from keeneye.core.color import to_linear
from keeneye.core.errors import InputError
from keeneye.core.settings import Strict
from keeneye.geometry import primitives
from keeneye.geometry.from_trimesh import trimesh_surfaces
from keeneye.geometry.material import Material
from keeneye.geometry.surface import StandIn, Surface, surface

__internal__ = ("Mesh._faces", "Mesh._vertices")  # used by the rest of keeneye, but not public


class Mesh(Strict):
    """An immutable triangle mesh. It copies its input, and entities and worlds can share it.

    Args:
        vertices: Positions (n, 3) in metres, within 1e7 of zero.
        faces: Indices (m, 3) into `vertices`, counter-clockwise from the front.
        normals: Vertex normals (n, 3) for smooth shading. Without them, faces are shaded flat.
        uvs: Texture coordinates (n, 2). (0, 0) is the top left corner of an image.
        colors: sRGB (n, 3) or with alpha (n, 4), in 0..1. They multiply the material's colour.
        material: The material of every face. None is light grey, or white with `colors`.
        emission_uvs: Coordinates (n, 2) in the material's `emission_texture`, if not `uvs`.
    """

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        material: Material | None = None,
        emission_uvs: ArrayLike | None = None,
    ) -> None:
        if colors is not None:
            colors = _linear_rgba(colors)
            material = material or Material(color=(1, 1, 1))
        data: Any = {"normals": normals, "uvs": uvs, "colors": colors, "emission_uvs": emission_uvs}
        self._adopt([surface(vertices, faces, material, **data)])

    def _adopt(self, surfaces: Iterable[Surface]) -> None:
        self._surfaces = tuple(surfaces) or (surface([], []),)
        first = self._surfaces[0]
        self._vertices, self._faces = first.vertices, first.faces
        if len(self._surfaces) > 1:
            starts = np.cumsum([0] + [len(each.vertices) for each in self._surfaces]).tolist()
            self._vertices = np.concatenate([each.vertices for each in self._surfaces])
            self._faces = np.concatenate(
                [each.faces + start for each, start in zip(self._surfaces, starts, strict=False)]
            )

    @staticmethod
    def box(size: ArrayLike = 1.0, *, material: Material | None = None) -> "Mesh":
        """A box centred on its origin. Each side shows the whole texture.

        Args:
            size: The edges along x, y and z in metres, or one number for all three, >= 0.
            material: Its material. None is light grey.
        """
        edges = checks.one_or_three("size", size)
        if min(edges) < 0:
            raise InputError(f"a box's size must not be negative: {edges}")
        return assemble([primitives.box(edges, material)])

    @staticmethod
    def sphere(
        radius: float = 0.5, *, segments: int = 24, material: Material | None = None
    ) -> "Mesh":
        """A smooth sphere centred on its origin.

        Args:
            radius: Metres, > 0.
            segments: The faces around its equator, from 3 to 4096.
            material: Its material. None is light grey.
        """
        radius = checks.positive("radius", radius)
        segments = checks.whole("segments", segments, 3, 4096)
        return assemble([primitives.sphere(radius, segments, material)])

    @staticmethod
    def join(meshes: Iterable["Mesh"]) -> "Mesh":
        """One mesh of several, each with its own materials. Vertices and faces keep their order."""
        parts = list(meshes) if isinstance(meshes, Iterable) else [None]
        if not all(isinstance(each, Mesh) for each in parts):
            raise InputError("join takes a list of keeneye.Mesh")
        return assemble([each for part in parts if part for each in part._surfaces])

    @staticmethod
    def from_trimesh(source: Any) -> "Mesh":
        """A copy of a trimesh object with its colours and textures, in its own axes and units.

        Args:
            source: A `trimesh.Trimesh` or a `trimesh.Scene`.
        """
        return assemble(trimesh_surfaces(source))

    @property
    def vertices(self) -> Floats:
        """The positions in metres, as read-only float32 (n, 3)."""
        return read_only(self._vertices)

    @property
    def faces(self) -> Ints:
        """The indices into `vertices`, as read-only int32 (m, 3)."""
        return read_only(self._faces)

    def __repr__(self) -> str:
        return f"<Mesh of {len(self._faces):,} triangles>"


def assemble(surfaces: Iterable[Surface]) -> Mesh:
    """One mesh of several surfaces. Their vertices and faces keep their order."""
    mesh = Mesh.__new__(Mesh)
    mesh._adopt(surfaces)
    return mesh


def surfaces_of(mesh: Mesh) -> tuple[Surface, ...]:
    """The surfaces that `mesh` was assembled from."""
    return mesh._surfaces


def is_unpainted(mesh: Mesh) -> bool:
    """Whether none of its surfaces was given a material."""
    return all(isinstance(each.material, StandIn) for each in mesh._surfaces)


def _linear_rgba(colors: ArrayLike) -> Doubles:
    srgb = checks.table("colors", colors, 3, 4)
    if srgb.size and (srgb.min() < 0 or srgb.max() > 1):
        raise InputError("colors must be from 0 to 1")
    alpha = srgb[:, 3] if srgb.shape[1] == 4 else np.ones(len(srgb))
    return np.column_stack([to_linear(srgb[:, :3]), alpha])
