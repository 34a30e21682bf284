"""Renders many agents' views in one batch, as new arrays that a learner can keep.

The channels `ids` and `depth` are resolved straight from the raster target. Going through
visibility buffers takes twice as long, because a batch of them does not fit in the cache.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from keeneye.adapters.rl.registry import id_of
from keeneye.core import checks, thread_pool
from keeneye.core.arrays import Bytes, Floats, Ints, Records
from keeneye.core.errors import InputError, suggest
from keeneye.jit.kernel import entry, i64, kernel
from keeneye.jit.simd import LANES, bits_of, lane, minimum, store
from keeneye.percepts.eye import Eye, rows_of
from keeneye.render.camera import Camera
from keeneye.render.draw_views import (
    job_of,
    raster_size,
    render,
    scratch_at,
    scratch_for,
    tlas_addresses,
)
from keeneye.render.raster.framebuffer import raster_index
from keeneye.render.raster.visibility_pass import VisibilityPass, draw_view, pixels_at
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.view import View
from keeneye.spatial.frame import Frame

Obs: TypeAlias = dict[str, NDArray[Any]]

FAR = 100.0  # metres: nothing beyond is seen, and it is the depth where nothing is
PICTURES = ("color", "static", "dynamic")
CHANNELS = ("ids", "depth", *PICTURES)
DEFAULT_CHANNELS, DEFAULT_SIZE = ("ids", "depth"), (160, 120)
_EVERY_BYTE = 0x0101010101010101


class Observer:
    """The eyes of `count` agents. The code that moves the agents calls `enter` and aims `eyes`."""

    def __init__(
        self,
        count: int,
        channels: str | Iterable[str] = DEFAULT_CHANNELS,
        size: tuple[int, int] = DEFAULT_SIZE,
        threads: int | None = None,
        plain: bool = False,
    ) -> None:
        lens = Eye(size=size, far=FAR)
        self.channels, self.size = _checked_channels(channels), lens.size
        self.plain = checks.flag("plain", plain)
        if self.plain and len(self.channels) > 1:
            named = " and ".join(map(repr, self.channels))
            raise InputError(f'plain=True needs one channel, such as channels="color", not {named}')
        self._pictured = [name for name in self.channels if name in PICTURES]
        self.eyes = rows_of([lens] * count)
        self._worlds = [World()] * count
        self._ids = np.zeros((count, 2, 1), np.int32)  # as `_ids_and_depth` takes them
        self._threads = threads
        if threads is not None:
            checks.whole("threads", threads, 1, thread_pool.MAX_THREADS)

    def enter(self, index: int, world: World, owner: int = 0) -> None:
        """Puts an agent in `world` as the entity `owner`. No entity may be added afterwards."""
        table, rows = world._table, world._table.live_rows()
        if (more := len(rows) + 1 - self._ids.shape[2]) > 0:
            self._ids = np.pad(self._ids, ((0, 0), (0, 0), (more, 0)))
        kinds = [each.kind and (each.disguise or each.kind) for each in table.identities[rows]]
        self._ids[index] = 0  # Id 0 maps to "nothing", so zeros pad the front.
        first = self._ids.shape[2] - len(rows)
        self._ids[index, :, first:] = table.states["id"][rows], [id_of(each) for each in kinds]
        self._worlds[index], self.eyes["owner"][index] = world, owner

    def observe(self, chosen: Sequence[int] | None = None) -> Obs:
        """Renders new arrays, whose first axis is the `chosen` agents, or all of them."""
        worlds, eyes, table = self._worlds, self.eyes, self._ids
        if chosen is not None:
            worlds, eyes, table = [worlds[each] for each in chosen], eyes[chosen], table[chosen]
        snapshots = [snapshot_of(each) for each in worlds]
        seen: Obs = {}
        if len(self._pictured) < len(self.channels):
            seen = _ids_and_depth(
                [each.frame for each in snapshots], eyes, self.size, table, self._threads
            )
        if self._pictured:
            seen |= _pictures(self._pictured, snapshots, eyes, self._threads)
        return {name: seen[name] for name in self.channels}

    def packed(self, channels: Mapping[str, Any]) -> Any:
        """An observation as the user gets it: the dict, or its only value."""
        return channels[self.channels[0]] if self.plain else channels

    def render(self, index: int, size: tuple[int, int]) -> Bytes:
        """Renders one agent's lit view for a person to watch."""
        eyes, snapshot = self.eyes[index : index + 1].copy(), snapshot_of(self._worlds[index])
        eyes["width"], eyes["height"] = size
        picture: Bytes = _pictures(["color"], [snapshot], eyes, 1)["color"][0]
        return picture


def _pictures(
    channels: Sequence[str], snapshots: Sequence[Snapshot], eyes: Records, threads: int | None
) -> Obs:
    buffers = render([each.frame for each in snapshots], eyes, threads)
    size = int(eyes["width"][0]), int(eyes["height"][0])
    pictures = {name: np.empty((len(eyes), size[1], size[0], 3), np.uint8) for name in channels}

    def work(start: int, stop: int) -> None:
        for index in range(start, stop):
            row, apparent = eyes[index], snapshots[index]._replace(disguised=True)
            eye = Eye(row["position"], row["forward"], size=size, far=FAR, owner=row["owner"])
            view = View(eye, apparent, buffers.picture(index))
            for name, batch in pictures.items():
                _to_bytes(getattr(view, name).reshape(-1), batch[index].reshape(-1))

    thread_pool.deal(
        work, len(eyes), thread_pool.thread_count(threads, len(eyes), buffers.starts[-1])
    )
    return pictures


def _checked_channels(channels: Any) -> tuple[str, ...]:
    listed = isinstance(channels, Iterable) and not isinstance(channels, str)
    names = list(channels) if listed else [channels]
    for name in names:
        if not isinstance(name, str) or name not in CHANNELS:
            raise InputError(f"there is no channel {name!r}; {suggest(str(name), CHANNELS)}")
    if not names:
        raise InputError(f"channels must name at least one of {', '.join(map(repr, CHANNELS))}")
    return tuple(sorted(set(names)))  # as Gymnasium orders the keys of a space


@entry
def _to_bytes(colors: Floats, out: Bytes) -> None:
    for index in range(len(colors)):
        out[index] = int(min(max(colors[index], 0.0), 1.0) * 255 + 0.5)


class _Batch(NamedTuple):
    """It crosses into the kernel as a plain tuple, whose type Numba finds far sooner."""

    tlases: NDArray[np.int64]
    eyes: Records
    tables: Ints
    depth: Floats
    ids: Bytes
    words: NDArray[np.int64]  # the same memory as `ids`


def _ids_and_depth(
    frames: Sequence[Frame],
    eyes: Records,
    size: tuple[int, int],
    tables: Ints,
    threads: int | None,
) -> dict[str, NDArray[Any]]:
    """Renders ids and depth (n, h, w) from perspective eyes of one `size`, with a frame each.

    `tables` is (n, 2, m). For each eye, row 0 is the sorted entity ids, with 0, and row 1 is the
    value to write for each.
    """
    shape, pixels = (len(eyes), size[1], size[0]), len(eyes) * size[0] * size[1]
    depth, words = np.empty(pixels, np.float32), np.empty(-(-pixels // LANES), np.int64)
    ids = words.view(np.uint8)[:pixels]
    batch = (tlas_addresses(frames), eyes, tables, depth, ids, words)
    nodes = max([frame.most_nodes for frame in frames])

    def work(start: int, stop: int) -> None:
        scratch = scratch_for(raster_size(*size), nodes)
        _draw(scratch.address, batch, start, stop)

    thread_pool.deal(work, len(eyes), thread_pool.thread_count(threads, len(eyes), pixels))
    return {"ids": ids.reshape(shape), "depth": depth.reshape(shape)}


@kernel
def _resolve(drawn: VisibilityPass, camera: Camera, batch: _Batch, index: int) -> None:
    table, latest, value = batch.tables[index], -1, 0
    for row in range(camera.height):
        for column in range(0, camera.width, LANES):
            at = raster_index(column // LANES, row, camera.height)
            out = (index * camera.height + row) * camera.width + column
            count = camera.width - column
            depth, ids, _ = pixels_at(drawn, at)
            depth = minimum(depth, camera.far)
            if count >= LANES:
                store(batch.depth, out, depth)
            else:
                for slot in range(count):
                    batch.depth[out + slot] = lane(depth, slot)
            # If all 8 lanes show one entity, one multiplication fills an aligned word of 8 bytes.
            whole = count >= LANES and out % LANES == 0 and not bits_of(ids != lane(ids, 0))
            for slot in range(1 if whole else min(count, LANES)):
                if lane(ids, slot) != latest:
                    latest = i64(lane(ids, slot))
                    value = i64(table[1, np.searchsorted(table[0], latest)])
                batch.ids[out + slot] = value
            if whole:
                batch.words[out // LANES] = value * _EVERY_BYTE


@entry
def _draw(address: int, arrays: tuple[Any, ...], start: int, stop: int) -> None:
    batch, scratch = _Batch(*arrays), scratch_at(address)
    for index in range(start, stop):
        tlas, largest, camera, query = job_of(batch.tlases, batch.eyes, index)
        _resolve(draw_view(scratch, tlas, largest, camera, query), camera, batch, index)
