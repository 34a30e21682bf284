"""`SharedLevel`: the walkable map of a level for one build, which any number of maps share."""

import hashlib
import itertools
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np

from keeneye.core.arrays import Longs
from keeneye.core.locking import Lock
from keeneye.jit.pinned import Pinned
from keeneye.mind.navigation.grid import level_tiles, voxels
from keeneye.mind.navigation.grid.build_tile import build_tile, tile_scratch
from keeneye.mind.navigation.grid.level_shapes import LevelShapes, index_of
from keeneye.mind.navigation.grid.level_tiles import (
    DATUM,
    DIRECTORY,
    MISSED,
    NORTH,
    TILE,
    VOID,
    VOID_TILE,
    WEST,
    LevelTile,
    list_tile,
)
from keeneye.mind.navigation.grid.rasterize_spans import HALO, TileSite
from keeneye.percepts.build import Build

_AT_ONCE = 4096  # tiles: a level, or its main part, that fits in so many is built at the start
_AROUND = 8  # tiles to each side of a character, that are listed of a larger level
_BYTES_AT_ONCE = 2**27
# Beyond either of these, all tiles are dropped, and built again as they are needed.
_MOST_BYTES, _MOST_TILES = 3 * 2**28, 2**18
_DATUM_STEP = 64  # metres


class SharedLevel:
    """Get one from `shared_level`. Hold `lock` while a kernel reads it.

    Its tiles are only a cache: what a kernel answers never depends on which have been built.
    """

    def __init__(self, build: Build, shapes: LevelShapes) -> None:
        self.build, self.shapes, self.lock = build, shapes, Lock()
        self.scale, self._index = voxels.scale_of(build), index_of(shapes)
        self.header: Longs = np.zeros(level_tiles.HEADER_SIZE, np.int64)
        self.header[VOID], self.header[WEST : NORTH + 1] = VOID_TILE.address, (0, 0, -1, -1)
        if len(boxes := self._index.part_boxes):
            self.header[DATUM] = round(np.median(boxes[:, 2]) / _DATUM_STEP) * _DATUM_STEP
            low, high = (boxes[:, :2] - boxes[:, 3:5]).min(0), (boxes[:, :2] + boxes[:, 3:5]).max(0)
            self.header[WEST : NORTH + 1] = np.floor(
                (np.r_[low, high] / self.scale.cell + (-1, -1, 1, 1)) / TILE
            )
        self._west, self._south, self._east, self._north = self.header[WEST : NORTH + 1].tolist()
        self.missed = self.header[MISSED:].data  # which is quicker to read than an array
        self.unchanged = voxels.pinned_voxels(self.scale, self.header, 0, *voxels.no_chunks())
        self._scratch, self._main_tiles = tile_scratch(8 * TILE * TILE), self._find_main_tiles()
        self._drop_tiles()
        for place in self._main_tiles:
            if self._bytes < _BYTES_AT_ONCE:
                self.build_tiles([place])

    def _find_main_tiles(self) -> list[tuple[int, int]]:
        """All, if they are few; or else those near an opaque face's corner, and not a sky box."""
        if (self._east + 1 - self._west) * (self._north + 1 - self._south) <= _AT_ONCE:
            return self.tiles_near(0, 0, 2**40)
        shapes, side = self.shapes, TILE * self.scale.cell
        starts, found = np.r_[0, shapes.mesh_ends], set[tuple[int, int]]()
        for mesh, matrix in zip(shapes.part_meshes, shapes.part_matrices, strict=True):
            own = slice(starts[mesh], starts[mesh + 1])
            corners = shapes.vertices[shapes.faces[own, 0][~shapes.clear_faces[own]]]
            places = (corners[:, None] * matrix[:2, :3]).sum(axis=2) + matrix[:2, 3]
            for tile in np.unique((places // side * (1, 1j)).sum(axis=1))[: _AT_ONCE + 1].tolist():
                found.update(self.tiles_near((tile.real + 0.5) * side, (tile.imag + 0.5) * side, 2))
            if len(found) > _AT_ONCE:
                return []
        return sorted(found)

    def tiles_to_list(self, x: float, y: float) -> list[tuple[int, int]]:
        """Those whose points are given to a character who stands here."""
        return sorted({*self._main_tiles, *self.tiles_near(x, y, _AROUND)})

    def tiles_near(self, x: float, y: float, tiles: int) -> list[tuple[int, int]]:
        """Those within so many tiles of a point."""
        column, row = int(x / self.scale.cell // TILE), int(y / self.scale.cell // TILE)
        columns = range(max(column - tiles, self._west), min(column + tiles, self._east) + 1)
        rows = range(max(row - tiles, self._south), min(row + tiles, self._north) + 1)
        return list(itertools.product(columns, rows))

    def build_missed(self, may_drop: bool) -> None:
        """Builds the tiles that kernels have reported. One call's own tiles must not be dropped."""
        missed = self.header[MISSED + 1 : MISSED + 1 + 2 * self.header[MISSED]].tolist()
        self.header[MISSED] = 0
        if may_drop and (self._bytes > _MOST_BYTES or len(self._addresses) > _MOST_TILES):
            self._drop_tiles()
        self.build_tiles(zip(missed[::2], missed[1::2], strict=True))

    def build_tiles(self, places: Iterable[tuple[int, int]]) -> None:
        for place in places:
            if place in self._addresses:
                continue
            address = self._addresses[place] = self._built(*place).address
            if 2 * len(self._addresses) < len(self._directory.arrays.slots):
                list_tile(self.header, *place, address)
            else:
                self._new_directory()

    def _built(self, x: int, y: int) -> Pinned[LevelTile]:
        """Equal tiles, as on a plain, are kept once."""
        site = TileSite(self.scale, x * TILE - HALO, y * TILE - HALO, float(self.header[DATUM]))
        while not any(sizes := build_tile(self._scratch, site, self.shapes, self._index)):
            self._scratch = tile_scratch(4 * len(self._scratch.spans))
        whole: list[Any] = list(self._scratch.tile)
        arrays = [each[:size] for each, size in zip(whole, sizes, strict=True)]
        key = tuple(each.tobytes() for each in arrays)
        if (tile := self._tiles.get(key)) is None:
            kept = (np.frombuffer(data, each.dtype) for data, each in zip(key, arrays, strict=True))
            tile = self._tiles[key] = level_tiles.pin_tile(LevelTile(*kept))
            self._bytes += sum(map(len, key))
        return tile

    def _drop_tiles(self) -> None:
        self._addresses: dict[tuple[int, int], int] = {}
        self._new_directory()
        self._tiles: dict[tuple[bytes, ...], Pinned[LevelTile]] = {}
        self._bytes = 0

    def _new_directory(self) -> None:
        directory = level_tiles.new_directory(2 * len(self._addresses) + 64)
        self._directory, self.header[DIRECTORY] = directory, directory.address
        for place, address in self._addresses.items():
            list_tile(self.header, *place, address)

    def __deepcopy__(self, memo: Any) -> "SharedLevel":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return shared_level, (self.build, self.shapes)


_levels: weakref.WeakValueDictionary[tuple[Build, bytes], SharedLevel]
_levels, _levels_lock = weakref.WeakValueDictionary(), Lock()


def shared_level(build: Build, shapes: LevelShapes) -> SharedLevel:
    """The level with these shapes. Minds that are restored one by one come to share it too."""
    # Unpickled arrays can be read-only, for which Numba would compile the kernels again.
    arrays: list[Any] = [np.require(each, requirements=["C", "W"]) for each in shapes]
    digest = hashlib.sha256(repr([len(each) for each in shapes]).encode())
    for array in arrays:
        digest.update(array)
    with _levels_lock:
        if (level := _levels.get((build, digest.digest()))) is None:
            level = _levels[build, digest.digest()] = SharedLevel(build, LevelShapes(*arrays))
    return level
