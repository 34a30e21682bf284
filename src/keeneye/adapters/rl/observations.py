"""Renders many agents' views in one batch, as new arrays that a learner can keep."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from keeneye.adapters.rl.registry import id_of
from keeneye.core import checks, thread_pool
from keeneye.core.arrays import Bytes, Floats, Ints, Records
from keeneye.core.errors import InputError, suggest
from keeneye.jit.kernel import entry, i64
from keeneye.jit.simd import LANES, bits_of, load, load_int, minimum, store
from keeneye.percepts.eye import Eye, rows_of
from keeneye.render.draw_views import render
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.backend import Device, backend_of
from keeneye.senses.view import View, palette_of

Obs: TypeAlias = dict[str, NDArray[Any]]

FAR = 100.0  # metres: nothing beyond is seen, and it is the depth where nothing is
PICTURES = ("color", "static", "dynamic")
CHANNELS = ("ids", "depth", *PICTURES)
DEFAULT_CHANNELS, DEFAULT_SIZE = ("ids", "depth"), (160, 120)
_CACHED_PIXELS = 1 << 17  # The buffers of more would leave the cache before they were read.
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
        device: Device = "cpu",
    ) -> None:
        lens = Eye(size=size, far=FAR)
        self.channels, self.size = _checked_channels(channels), lens.size
        self.plain = checks.flag("plain", plain)
        if self.plain and len(self.channels) > 1:
            named = " and ".join(map(repr, self.channels))
            raise InputError(f'plain=True needs one channel, such as channels="color", not {named}')
        self.eyes = rows_of([lens] * count)
        self._worlds = [World()] * count
        self._ids = np.zeros((count, 2, 1), np.int32)  # as `_label` takes them
        self._threads, self._device = threads, device
        backend_of(device)  # Any trouble with it shows now.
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
        if self._device == "cpu":
            return _channels(self.channels, snapshots, eyes, self.size, table, self._threads)
        return _drawn_on_gpu(self.channels, snapshots, eyes, table, self._threads)

    def packed(self, channels: Mapping[str, Any]) -> Any:
        """An observation as the user gets it: the dict, or its only value."""
        return channels[self.channels[0]] if self.plain else channels

    def render(self, index: int, size: tuple[int, int]) -> Bytes:
        """Renders one agent's lit view for a person to watch."""
        eyes, snapshot = self.eyes[index : index + 1].copy(), snapshot_of(self._worlds[index])
        eyes["width"], eyes["height"] = size
        picture: Bytes = _channels(["color"], [snapshot], eyes, size, self._ids, 1)["color"][0]
        return picture


def _channels(
    names: Sequence[str],
    snapshots: Sequence[Snapshot],
    eyes: Records,
    size: tuple[int, int],
    tables: Ints,
    threads: int | None,
) -> Obs:
    """Draws eyes of one `size`, each in its own snapshot. `tables` is as `_label` takes it."""
    count, pixels, shape = len(eyes), size[0] * size[1], (len(eyes), size[1], size[0])
    pictures = {name: np.empty((*shape, 3), np.uint8) for name in names if name in PICTURES}
    labelled = count if len(pictures) < len(names) else 0
    labels, depths = np.empty(labelled * pixels, np.uint8), np.empty(labelled * pixels, np.float32)
    frames, most = [each.frame for each in snapshots], _CACHED_PIXELS // pixels + 1

    def work(start: int, stop: int) -> None:
        for first in range(start, stop, most):
            last = min(first + most, stop)
            buffers = render(frames[first:last], eyes[first:last], 1)
            if labelled:
                _label(buffers.planes, first, tables, first, last, labels, depths)
            for index in range(first, last) if pictures else ():
                row, apparent = eyes[index], snapshots[index]._replace(disguised=True)
                eye = Eye(row["position"], row["forward"], size=size, far=FAR, owner=row["owner"])
                view = View(eye, apparent, buffers.picture(index - first))
                for name, batch in pictures.items():
                    _to_bytes(getattr(view, name).reshape(-1), batch[index].reshape(-1))

    thread_pool.deal(work, count, thread_pool.thread_count(threads, count, count * pixels))
    planes: Obs = {"ids": labels, "depth": depths}
    return {
        name: planes[name].reshape(shape) if name in planes else pictures[name] for name in names
    }


def _drawn_on_gpu(
    names: Sequence[str],
    snapshots: Sequence[Snapshot],
    eyes: Records,
    tables: Ints,
    threads: int | None,
) -> Obs:
    """As `_channels` gives, from one whole batch. Pictures come back as bytes."""
    from keeneye.render.gpu.drawing import Drawing

    def palette(index: int) -> Floats:
        apparent = snapshots[index]._replace(disguised=True)
        return palette_of(apparent, range(len(apparent.identities)))

    drawing, views = Drawing([each.frame for each in snapshots], eyes), range(len(eyes))
    shape = len(eyes), int(eyes["height"][0]), int(eyes["width"][0])
    seen = {
        name: drawing.channel(name, views, palette, as_bytes=True).reshape(*shape, 3)
        for name in names
        if name in PICTURES
    }
    if len(seen) < len(names):
        planes = drawing.planes((0, 1), views)
        labels, depths = np.empty(planes.shape[1], np.uint8), planes[0].view(np.float32)

        def work(start: int, stop: int) -> None:
            _label(planes, 0, tables, start, stop, labels, depths)

        thread_pool.deal(work, len(eyes), thread_pool.thread_count(threads, len(eyes), len(labels)))
        seen |= {"ids": labels.reshape(shape), "depth": depths.reshape(shape)}
    return {name: seen[name] for name in names}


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


@entry
def _label(
    planes: Ints, origin: int, tables: Ints, first: int, last: int, labels: Bytes, depths: Floats
) -> None:
    """Writes the label, and the depth up to `FAR`, of each pixel of the views `first` to `last`.

    `planes` is as `Buffers.planes`, from the view `origin` on, and `depths` may be its first row.
    `tables` is (n, 2, m): for each view, row 0 is the sorted entity ids, with 0, and row 1 is the
    label of each.
    """
    pixels = len(labels) // len(tables)
    whole = pixels - pixels % LANES
    for index in range(first, last):
        table, start, out = tables[index], (index - origin) * pixels, index * pixels
        distance, ids = planes[0, start:].view(np.float32), planes[1, start:]
        label, depth = labels[out:], depths[out:]
        words, latest, value = label[:whole].view(np.int64), -1, 0
        for at in range(0, pixels, LANES):
            if at < whole:
                store(depth, at, minimum(load(distance, at), FAR))
                if not bits_of(load_int(ids, at) != latest):  # Most vectors show one entity.
                    words[at // LANES] = value * _EVERY_BYTE
                    continue
            for pixel in range(at, min(at + LANES, pixels)):
                if ids[pixel] != latest:
                    latest = i64(ids[pixel])
                    value = i64(table[1, np.searchsorted(table[0], latest)])
                label[pixel], depth[pixel] = value, min(distance[pixel], FAR)
