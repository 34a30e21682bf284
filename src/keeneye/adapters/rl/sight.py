"""Observations: the views of many agents, drawn in one batch, as arrays that a learner can keep."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from keeneye.adapters.rl.ids import IDS, id_of
from keeneye.errors import InputError, suggest
from keeneye.geometry import checks
from keeneye.geometry.arrays import Bytes, Floats, Ints, Records
from keeneye.geometry.kernel import entry, kernel
from keeneye.geometry.lanes import LANES, bits_of, load, load_int, minimum, store
from keeneye.percepts.eye import Eye, rows_of
from keeneye.render import workers
from keeneye.render.buffers import Buffers, render
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.view import View

Observation: TypeAlias = dict[str, NDArray[Any]]

FAR = 100.0  # metres: nothing beyond is seen, and it is the depth where nothing is
PICTURES = ("color", "static", "dynamic")
CHANNELS = ("ids", "depth", *PICTURES)
DEFAULT_CHANNELS, DEFAULT_SIZE = ("ids", "depth"), (160, 120)

_EVERY_BYTE = 0x0101010101010101


class Sight:
    """The eyes of `count` agents. Whoever moves the agents aims `eyes`, and calls `enter`."""

    def __init__(
        self,
        count: int,
        channels: str | Iterable[str] = DEFAULT_CHANNELS,
        size: tuple[int, int] = DEFAULT_SIZE,
        threads: int | None = None,
    ) -> None:
        lens = Eye(size=size, far=FAR)
        self.channels, self.size = _checked_channels(channels), lens.size
        self.eyes = rows_of([lens] * count)
        self._worlds = [World()] * count
        self._ids = np.zeros((count, 1), np.uint8)  # by agent, and by the id of an entity
        self._threads = threads
        if threads is not None:
            checks.whole("threads", threads, 1, workers.MAX_THREADS)

    def enter(self, index: int, world: World, owner: int = 0) -> None:
        """Puts an agent in `world` as the entity `owner`. No entity may be added afterwards."""
        table = world._table
        if (more := table.last_id + 1 - self._ids.shape[1]) > 0:
            self._ids = np.pad(self._ids, ((0, 0), (0, more)))
        for entity_id, row in table.rows.items():
            identity = table.identities[row]
            self._ids[index, entity_id] = id_of(
                identity.kind and (identity.disguise or identity.kind)
            )
        self._worlds[index], self.eyes["owner"][index] = world, owner

    def observe(self, chosen: Sequence[int] | None = None) -> Observation:
        """New arrays, with a first axis of the `chosen` agents, or of all."""
        worlds, eyes, table = self._worlds, self.eyes, self._ids
        if chosen is not None:
            worlds, eyes, table = [worlds[each] for each in chosen], eyes[chosen], table[chosen]
        snapshots = [snapshot_of(each) for each in worlds]
        buffers = render([each.frame for each in snapshots], eyes, self._threads)
        width, height = self.size
        seen: Observation = {}
        for name in self.channels:
            if name == "ids":
                words = np.empty(-(-buffers.starts[-1] // LANES), np.int64)
                flat = words.view(np.uint8)[: buffers.starts[-1]]
                _sort_pixels(buffers.ids, table, flat, words)
                seen[name] = flat.reshape(-1, height, width)
            elif name == "depth":
                depth = np.empty(buffers.starts[-1] + LANES, np.float32)
                _cap_depth(buffers.depth, depth)
                seen[name] = depth[:-LANES].reshape(-1, height, width)
            else:
                seen[name] = self._pictures(name, snapshots, eyes, buffers)
        return seen

    def portrait(self, index: int, size: tuple[int, int]) -> Bytes:
        """The lit view of one agent, at another size."""
        eyes, snapshot = self.eyes[index : index + 1].copy(), snapshot_of(self._worlds[index])
        eyes["width"], eyes["height"] = size
        picture: Bytes = self._pictures(
            "color", [snapshot], eyes, render([snapshot.frame], eyes, 1)
        )[0]
        return picture

    def _pictures(
        self, channel: str, snapshots: Sequence[Snapshot], eyes: Records, buffers: Buffers
    ) -> Bytes:
        pictures = np.empty((len(eyes), eyes["height"][0], eyes["width"][0], 3), np.uint8)

        def work(first: int, step: int) -> None:
            for index in range(first, len(eyes), step):
                apparent = snapshots[index]._replace(disguised=True)
                view = View(eye_of(eyes, index), apparent, buffers.picture(index))
                _to_bytes(getattr(view, channel).reshape(-1), pictures[index].reshape(-1))

        workers.share(work, workers.thread_count(self._threads, len(eyes), pictures.size))
        return pictures


def eye_of(eyes: Records, index: int) -> Eye:
    """One row of `Sight.eyes`."""
    row = eyes[index]
    size, owner = (row["width"], row["height"]), int(row["owner"])
    return Eye(row["position"], row["forward"], size=size, far=FAR, owner=owner)


def layout_of(channel: str, size: tuple[int, int]) -> tuple[tuple[int, ...], type[Any], float]:
    """A channel's shape, its type, and its highest value."""
    shape = size[1], size[0]
    if channel in PICTURES:
        return (*shape, 3), np.uint8, 255
    return (shape, np.uint8, max(IDS.values())) if channel == "ids" else (shape, np.float32, FAR)


def _checked_channels(channels: Any) -> tuple[str, ...]:
    listed = isinstance(channels, Iterable) and not isinstance(channels, str)
    names = list(channels) if listed else [channels]
    for name in names:
        if not isinstance(name, str) or name not in CHANNELS:
            raise InputError(f"there is no channel {name!r}; {suggest(str(name), CHANNELS)}")
    if not names:
        raise InputError(f"channels must name at least one of {', '.join(map(repr, CHANNELS))}")
    return tuple(sorted(set(names)))  # as Gymnasium orders the keys of a space


@kernel
def _sort_each(ids: Ints, table: Bytes, first: int, end: int, out: Bytes) -> None:
    for pixel in range(first, end):
        out[pixel] = table[ids[pixel]]


@entry
def _sort_pixels(ids: Ints, tables: Bytes, out: Bytes, words: NDArray[np.int64]) -> None:
    """Looks each pixel up in its picture's row of `tables`. `words` is the same memory as `out`."""
    pixels = len(out) // len(tables)
    for picture in range(len(tables)):
        table, start, end = tables[picture], picture * pixels, (picture + 1) * pixels
        first, last = (start + LANES - 1) // LANES, end // LANES
        _sort_each(ids, table, start, min(first * LANES, end), out)
        for word in range(first, last):
            at = word * LANES
            if bits_of(load_int(ids, at) != ids[at]):
                _sort_each(ids, table, at, at + LANES, out)
            else:
                words[word] = table[ids[at]] * _EVERY_BYTE
        _sort_each(ids, table, max(last * LANES, start), end, out)


@entry
def _cap_depth(depth: Floats, out: Floats) -> None:
    """Both have a vector's worth of padding."""
    for at in range(0, len(out) - LANES, LANES):
        store(out, at, minimum(load(depth, at), FAR))


@entry
def _to_bytes(colors: Floats, out: Bytes) -> None:
    for index in range(len(colors)):
        out[index] = int(min(max(colors[index], 0.0), 1.0) * 255 + 0.5)
