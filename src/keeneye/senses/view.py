"""`View` and `Views`. Every channel but ids and depth is derived when it is first read."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, overload

import numpy as np
from numpy.typing import NDArray

from keeneye.core import thread_pool
from keeneye.core.arrays import Doubles, Floats, Ints, Records, Triple, read_only
from keeneye.core.cached_property import lazy
from keeneye.core.errors import InputError
from keeneye.core.settings import Strict
from keeneye.percepts.eye import Eye, Eyes, rows_of
from keeneye.percepts.kinds import Sought
from keeneye.percepts.palette import LEVEL_COLORS, color_among
from keeneye.percepts.percept import DEFAULT_CHANNELS, Percept, checked_channels, unread_percept
from keeneye.percepts.sighting import Sighting, SightingTable
from keeneye.render import channels
from keeneye.render.draw_views import Buffers, render
from keeneye.render.queries.id_scan import SIGHTING, scan_ids
from keeneye.render.raster.framebuffer import VisibilityBuffer
from keeneye.render.shading.picture import shade_picture
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.judgement import Judgement
from keeneye.senses.percept_source import BatchSource
from keeneye.senses.picture import Rendering

# These are used by the rest of keeneye, but are not public.
__internal__ = (
    "View._as_it_appears",
    "View._id_scan",
    "View._snapshot",
    "View._visibility_buffer",
)


class View(Strict):
    """What one eye sees at one instant, whether or not it stands out. `see` makes it.

    Its arrays are read-only, with row 0 at the top. Later changes to the world never show in it.
    Glass, smoke and fog show only in `color` and `radiance`. A view cannot be pickled, but its
    percept can.
    """

    _eye: Eye
    _snapshot: Snapshot
    _visibility_buffer: VisibilityBuffer

    def __init__(self, eye: Eye, snapshot: Snapshot, buffer: VisibilityBuffer) -> None:
        own = vars(self)  # This skips the checks of `Strict`, for speed.
        own["_eye"], own["_snapshot"], own["_visibility_buffer"] = eye, snapshot, buffer

    @property
    def eye(self) -> Eye:
        """The eye that saw it."""
        return self._eye

    @property
    def ids(self) -> Ints:
        """int32 (h, w): the entity at each pixel, or 0 where nothing is seen."""
        return _shaped(self._plane(1), np.int32, self._eye.size[::-1])

    @property
    def depth(self) -> Floats:
        """float32 (h, w): metres along `forward`, or from a panorama's eye; inf for nothing."""
        return _shaped(self._plane(0), np.float32, self._eye.size[::-1])

    @lazy
    def points(self) -> Doubles:
        """float64 (h, w, 3): the point in the world at each pixel, or NaN where nothing is seen."""
        points: Doubles = self._derive("offsets") + np.array(self._eye.position)
        return read_only(points)

    @lazy
    def velocity(self) -> Floats:
        """float32 (h, w, 3): each point's m/s in the world, with spin and limbs; 0 for nothing."""
        return self._derive("velocity")

    @lazy
    def static(self) -> Floats:
        """float32 (h, w, 3): the colour of each pixel's class, or black where nothing is seen.

        Level geometry is classed by the unit normal that faces the eye: floor (green) where its z
        is 0.8 or more, ceiling (red) where it is -0.8 or less, and otherwise wall (blue).
        """
        return self._derive("static")

    @lazy
    def dynamic(self) -> Floats:
        """float32 (h, w, 3): `velocity` as colours for `decode_motion`; (0, 0.5, 0.5) if still."""
        return self._derive("dynamic")

    @lazy
    def color(self) -> Floats:
        """float32 (h, w, 3): `radiance` as the world's display shows it, in sRGB from 0 to 1."""
        return self._derive("color")

    @lazy
    def radiance(self) -> Floats:
        """float32 (h, w, 3): the lit image in linear light, with the sky where nothing is seen.

        White under a light of 1 gives 1. It is neither exposed nor clipped.
        """
        return self._derive("radiance")

    @lazy
    def sighting_array(self) -> Records:
        """`sightings` as one structured array, without their names and kinds."""
        return read_only(_nearest_first(self._id_scan(only_things=False)))

    @property
    def sightings(self) -> list[Sighting]:
        """Each entity that has at least one pixel, level geometry too, the nearest first."""
        return list(self._sightings)

    def percept(self, channels: Iterable[str] = DEFAULT_CHANNELS) -> Percept:
        """A percept in which everything in view is noticed, however faint, and all is readable.

        Args:
            channels: Which of "static", "velocity", "dynamic" and "color" to include.
        """
        batch = Judgement(self._snapshot, rows_of([self._eye]), None, Sought(frozenset()))
        source = BatchSource(
            batch, Rendering(checked_channels(channels), 0, View), np.zeros(1, bool)
        )
        source.adopt(self._visibility_buffer)
        return unread_percept(source.sealed(), 0)

    def class_color(self, kind: str) -> Triple:
        """The colour in `static` of a kind, or of "floor", "wall" or "ceiling"."""
        return color_among(self._snapshot.class_colors, kind)

    def _id_scan(self, only_things: bool) -> Records:
        """A `SIGHTING` for each entity that has a pixel, or only for those that have a kind."""
        frame = self._snapshot.frame
        records = np.empty(min(len(frame.instances), len(self._visibility_buffer.ids)), SIGHTING)
        slots = np.zeros(len(frame.instances), np.int32)
        eye, buffer = rows_of([self._eye]), tuple(self._visibility_buffer)
        return records[: scan_ids(eye, buffer, frame.tlas, only_things, slots, records)]

    def _as_it_appears(self, buffer: VisibilityBuffer) -> "View":
        """A view of `buffer` in which entities have no names, and disguises replace kinds."""
        return View(self._eye, self._snapshot._replace(disguised=True), buffer)

    @lazy
    def _sightings(self) -> tuple[Sighting, ...]:
        records = self.sighting_array
        return self._labelled(records, self._snapshot.rows_of(records["id"])).sightings()

    def _labelled(self, records: Records, rows: NDArray[np.intp]) -> SightingTable:
        """`records` with the labels of their instances, which are in `rows`."""
        labels = list(map(self._snapshot.label, rows.tolist()))
        kinds = [kind for _, kind in labels]
        properties = list(map(self._snapshot.properties, records["id"].tolist(), kinds))
        return SightingTable(records, [name for name, _ in labels], kinds, properties)

    def __reduce__(self) -> NoReturn:
        raise InputError("a view cannot be pickled or copied; use its arrays, or its percept()")

    def _plane(self, number: int) -> NDArray[Any]:
        """Depth, entity ids or triangle ids. Another back end replaces this and `_derive`."""
        return self._visibility_buffer[number]

    def _derive(self, channel: str) -> Floats:
        """A channel of three floats a pixel. "offsets" is `points` relative to the eye."""
        snapshot, picture = self._snapshot, channels.new_picture(*self._eye.size)
        eye, buffer, out = rows_of([self._eye]), self._visibility_buffer, picture.reshape(-1)
        if channel in ("color", "radiance"):
            shade_picture(eye, buffer, snapshot.frame, channel == "radiance", out)
        elif channel == "static":
            palette = palette_of(snapshot, snapshot.rows_of(self.sighting_array["id"]))
            channels.paint_classes(eye, buffer, snapshot.frame.tlas, palette[3:], palette[:3], out)
        elif channel == "offsets":
            channels.find_offsets(eye, buffer, out)
        else:
            channels.find_motion(eye, buffer, snapshot.frame.tlas, channel == "dynamic", out)
        return read_only(picture)

    def __repr__(self) -> str:
        return f"<View of {self._eye.size[0]}x{self._eye.size[1]} pixels from {self._eye.position}>"


def palette_of(snapshot: Snapshot, rows: Iterable[int]) -> Floats:
    """The class colours of a floor, a wall and a ceiling, and then of each row, if in `rows`."""
    palette = np.empty((3 + len(snapshot.identities), 3), np.float32)
    palette[:3] = [color_among(snapshot.class_colors, name) for name in LEVEL_COLORS]
    for row in rows:
        if (kind := snapshot.label(row)[1]) is not None:
            palette[3 + row] = color_among(snapshot.class_colors, kind)
    return palette


def _shaped(array: NDArray[Any], kind: type, shape: tuple[int, ...]) -> NDArray[Any]:
    """The start of a contiguous array, read-only."""
    shaped: NDArray[Any] = np.ndarray(shape, kind, array)
    shaped.setflags(write=False)
    return shaped


def _nearest_first(records: Records) -> Records:
    return records.take(records["distance"].argsort(kind="stable"))


def view_of(snapshot: Snapshot, eye: Eye) -> View:
    """One view of a snapshot, on the calling thread."""
    return View(eye, snapshot, render([snapshot.frame], rows_of([eye]), 1).picture(0))


class Views(Strict, Sequence[View]):
    """The views of a batch, as a sequence in the order of their eyes. `see` makes it.

    If the eyes share a size, it also has each channel for the whole batch, with one more axis.
    """

    _eyes: Sequence[Eye] | Eyes
    _snapshots: Sequence[Snapshot]
    _buffers: Buffers
    _common_shape: tuple[int, int, int] | None
    _threads: int | None
    _views: list[View | None]

    def __init__(
        self,
        eyes: Sequence[Eye] | Eyes,
        snapshots: Sequence[Snapshot],
        buffers: Buffers,
        threads: int | None,
    ) -> None:
        own = vars(self)
        own["_eyes"], own["_snapshots"], own["_buffers"] = eyes, snapshots, buffers
        own["_threads"], own["_views"] = threads, [None] * len(eyes)
        own["_common_shape"] = buffers.shape

    def __len__(self) -> int:
        return len(self._views)

    @overload
    def __getitem__(self, index: int) -> View: ...
    @overload
    def __getitem__(self, index: slice) -> list[View]: ...
    def __getitem__(self, index: int | slice) -> View | list[View]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        if (view := self._views[index]) is None:
            index %= len(self._views)
            view = self._view_at(index, self._snapshots[index % len(self._snapshots)])
            self._views[index] = view
        return view

    @property
    def ids(self) -> Ints:
        """int32 (n, h, w): the `ids` of each view."""
        return _shaped(self._plane(1), np.int32, self._shape())

    @property
    def depth(self) -> Floats:
        """float32 (n, h, w): the `depth` of each view."""
        return _shaped(self._plane(0), np.float32, self._shape())

    @lazy
    def points(self) -> Doubles:
        """float64 (n, h, w, 3): the `points` of each view."""
        return self._stack("points", np.float64)

    @lazy
    def velocity(self) -> Floats:
        """float32 (n, h, w, 3): the `velocity` of each view."""
        return self._stack("velocity")

    @lazy
    def static(self) -> Floats:
        """float32 (n, h, w, 3): the `static` of each view."""
        return self._stack("static")

    @lazy
    def dynamic(self) -> Floats:
        """float32 (n, h, w, 3): the `dynamic` of each view."""
        return self._stack("dynamic")

    @lazy
    def color(self) -> Floats:
        """float32 (n, h, w, 3): the `color` of each view."""
        return self._stack("color")

    @lazy
    def radiance(self) -> Floats:
        """float32 (n, h, w, 3): the `radiance` of each view."""
        return self._stack("radiance")

    def _view_at(self, index: int, snapshot: Snapshot) -> View:
        """Another back end replaces this, `_plane` and `_stack`."""
        return View(self._eyes[index], snapshot, self._buffers.picture(index))

    def _plane(self, number: int) -> Ints:
        plane: Ints = self._buffers.planes[number]
        return plane

    def _shape(self) -> tuple[int, int, int]:
        if self._common_shape is not None:
            return self._common_shape
        if len(self):
            raise InputError("these eyes differ in size, so read their views one at a time")
        width, height = (self._eyes._lens if isinstance(self._eyes, Eyes) else Eye()).size
        return 0, height, width

    def _stack(self, channel: str, kind: type = np.float32) -> NDArray[Any]:
        views = list(self)
        stack: NDArray[Any] = np.empty((*self._shape(), 3), kind)

        def work(start: int, stop: int) -> None:
            for index in range(start, stop):
                stack[index] = getattr(views[index], channel)
                vars(views[index])[channel] = read_only(stack[index])  # one copy serves both

        threads = thread_pool.thread_count(self._threads, len(views), stack.size // 3)
        thread_pool.deal(work, len(views), threads)
        return read_only(stack)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            hint = f"; each of its views has, as in views[0].{name}" if hasattr(View, name) else ""
            raise AttributeError(f"a batch of views has no {name!r}{hint}")

    def __reduce__(self) -> NoReturn:
        raise InputError("views cannot be pickled or copied; use their arrays, or their percepts")

    def __repr__(self) -> str:
        return f"<Views from {len(self)} eyes>"
