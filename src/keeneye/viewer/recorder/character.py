"""Logs one character: its viewports, view cone, path, meters, memory and map."""

import math
from collections.abc import Sequence
from io import BytesIO
from numbers import Real
from typing import Any

import numpy as np
import rerun as rr
from numpy.typing import NDArray
from PIL import Image

from keeneye.core.arrays import Doubles, Floats
from keeneye.geometry.transform import compose, transform_points
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.memory.memory import Memory
from keeneye.mind.memory.store import StoredObject
from keeneye.mind.navigation.map import Map
from keeneye.percepts.cue import Cue
from keeneye.percepts.eye import Eye, rows_of
from keeneye.percepts.percept import Percept
from keeneye.render.camera import axes_of
from keeneye.render.motion_colors import encode_motion
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.view import View, view_of
from keeneye.sim.trace import plain
from keeneye.viewer.belief import MindState
from keeneye.viewer.captions import worded
from keeneye.viewer.drawing import ALARM_COLORS, CELL_COLORS, Color, as_bytes
from keeneye.viewer.floor_plan import view_cone
from keeneye.viewer.recorder.stream import RateLimiter, RecordingStream, printable, slug

_CONE_ALPHA = 26
_FRUSTUM = 0.6  # metres along its edges
_ABOVE = (0.0, 0.0, 0.08)  # metres, that keep a line out of the floor
_TILE = 32  # cells a side; only the tiles of a map that change are written again
_WALL_STEP = 1.5  # metres of wall that one point stands for
_MAP_RATE, _LIKELIHOOD_RATE = 1.0, 2.0  # a second
_MAX_PLACES = 3000  # of a likelihood
_MAX_GHOST = 3000  # vertices; anything finer gets only its box
_GHOST_ALPHA = 110
_COLD, _HOT = (110, 40, 150), (255, 230, 60)
VIEWPORTS = ("lit", "static", "depth", "dynamic")
DEPTH_STEPS = 100  # per metre, in 16 bits; 0 is background


class CharacterLog:
    """`reach` is the distance in metres at which view cones and the depth's colours end."""

    def __init__(
        self, stream: RecordingStream, name: str, slug: str, color: Color, rate: float, reach: float
    ) -> None:
        self.name, self.slug = name, slug
        self.owner = 0  # the id of the entity that carries the eye
        self.size = Eye().size  # of the viewports
        self.shows: set[str] = set()  # some of "beliefs", "meters", "states" and "stats"
        # The bounds of the eye's positions, in the recording's coordinates.
        self.range: Doubles = np.array([[math.inf] * 3, [-math.inf] * 3])
        self._stream, self._color, self._reach = stream, color, reach
        self._root, self._limiter = f"characters/{slug}", RateLimiter(rate)
        self._beliefs = BeliefLog(stream, self._root, color)

    def follow(self, seen: Percept | View, snapshot: Snapshot, mind: MindState) -> None:
        """Logs a change of state or level at once, and the rest at the recording's rate."""
        eye, stream = seen.eye, self._stream
        self.owner, self.size = int(rows_of([eye])["owner"][0]), eye.size
        self._show_states(mind)
        self._show_cues("heard", mind.sounds, lasting=True)
        if not self._limiter.is_due(stream.time):
            return
        (low, high), (place,) = self.range, stream.placed(eye.position)
        self.range = np.array([np.minimum(low, place), np.maximum(high, place)])
        self._show_viewports(seen, snapshot)
        self._show_cone(eye, snapshot)
        self._show_path(mind)
        self._show_cues("heard", mind.sounds)
        self._show_cues("glimpsed", seen.cues if isinstance(seen, Percept) else ())
        if mind.suspicion is not None:
            self._show_meters(mind.suspicion)
        for key, value in mind.stats.items():
            if isinstance(value, Real):
                self._plot("stats", f"{slug(str(key))}/{self.slug}", f"{self.name}: {key}", value)
        if mind.memory is not None:
            self.shows.add("beliefs")
            self._beliefs.show_memory(mind.memory, {each.id for each in seen.sightings})
        if mind.map is not None:
            self.shows.add("beliefs")
            self._beliefs.show_map(mind.map)
        self._beliefs.show_likelihood(*mind.likelihood)

    def leave(self) -> None:
        """Clears the character, which has left the world."""
        for folder in ("characters", "eyes", *(self.shows & {"meters", "states"})):
            self._stream.clear_folder(f"{folder}/{self.slug}")
        self._beliefs = BeliefLog(self._stream, self._root, self._color)

    def _show_viewports(self, seen: Percept | View, snapshot: Snapshot) -> None:
        for name, file in viewports(seen, snapshot).items():
            if not self._stream.changes(path := f"eyes/{self.slug}/{name}", file):
                continue
            if name == "depth":
                depth = rr.EncodedDepthImage(
                    file,
                    media_type="image/png",
                    meter=DEPTH_STEPS,
                    colormap="Viridis",
                    depth_range=(0, DEPTH_STEPS * min(self._reach, seen.eye.far)),
                )
                self._stream.log(path, depth)
            else:
                kind = "image/jpeg" if name == "lit" else "image/png"
                self._stream.log(path, rr.EncodedImage(contents=file, media_type=kind))

    def _show_cone(self, eye: Eye, snapshot: Snapshot) -> None:
        """Logs the view cone, clipped by walls, and a small frustum that shows the pitch."""
        fan, (origin,) = view_cone(snapshot, eye), self._stream.placed(eye.position)
        rim = np.pad(fan[:, :2] * np.minimum(fan[:, 2:], self._reach), ((1, 0), (0, 1))) + origin
        if not self._stream.changes(f"{self._root}/cone", (rim.tobytes(), eye.forward, eye.up)):
            return
        faces = np.array([(0, ray, ray + 1) for ray in range(1, len(fan))], np.uint32)
        tint = (*self._color, _CONE_ALPHA)
        cone = rr.Mesh3D(vertex_positions=rim, triangle_indices=faces, albedo_factor=tint)
        self._stream.log(f"{self._root}/cone", cone)
        dot = rr.Points3D([origin], radii=0.07, colors=self._color, labels=[self.name])
        self._stream.log(f"{self._root}/eye", dot)
        if eye.projection == "perspective":
            x = math.tan(math.radians(eye.fov) / 2)
            y = x * eye.size[1] / eye.size[0]
            corners = np.array([(1, -x, -y), (1, x, -y), (1, x, y), (1, -x, y)])
            a, b, c, d = origin + corners @ axes_of(rows_of([eye])) * _FRUSTUM / math.hypot(1, x, y)
            edges = np.array([origin, a, b, origin, c, d, origin, b, c, d, a])
            self._stream.log(f"{self._root}/frustum", rr.LineStrips3D([edges], colors=self._color))

    def _show_path(self, mind: MindState) -> None:
        path, goal = f"{self._root}/path", f"{self._root}/goal"
        if self._stream.changes(path, mind.path.tobytes() or None):
            strips = [self._stream.placed(mind.path) + _ABOVE] if len(mind.path) else []
            self._stream.log(path, rr.LineStrips3D(strips, radii=0.05, colors=self._color))
        goals = [] if mind.goal is None else self._stream.placed(mind.goal).tolist()
        if self._stream.changes(goal, goals or None):
            self._stream.log(goal, rr.Points3D(goals, radii=0.2, colors=self._color))

    def _show_cues(self, name: str, cues: Sequence[Cue], *, lasting: bool = False) -> None:
        """With `lasting`, no cues leave the last ones shown: a sound arrives only once."""
        path, token = f"{self._root}/{name}", [(cue.position, cue.strength) for cue in cues]
        if (token or not lasting) and self._stream.changes(path, token or None):
            places = self._stream.placed([cue.position for cue in cues])
            labels = [f"{name} {cue.strength:.2g}" for cue in cues]
            dots = rr.Points3D(
                places, radii=0.12, colors=self._color, labels=labels, show_labels=False
            )
            self._stream.log(path, dots)

    def _show_states(self, mind: MindState) -> None:
        path = f"states/{self.slug}"
        if mind.state is not None and self._stream.changes(path, mind.state):
            self.shows.add("states")
            self._stream.log(path, rr.StateChange(state=printable(mind.state)))
        level = "unaware" if mind.suspicion is None else mind.suspicion.level
        if self._stream.changes(f"{self._root}/level", None if level == "unaware" else level):
            self._stream.log_event(f"{self.name} is {level}", ALARM_COLORS[level])

    def _show_meters(self, suspicion: Suspicion) -> None:
        """Plots the fullest meter, and marks each one's last known position."""
        meters = suspicion.meters
        self._plot("meters", self.slug, self.name, max((m.value for m in meters), default=0.0))
        places = [meter.position for meter in meters]
        labels = [printable(f"{m.kind or 'something'}: {m.value:.2f}, {m.level}") for m in meters]
        if self._stream.changes(f"{self._root}/suspects", (places, labels) if meters else None):
            dots = rr.Points3D(
                self._stream.placed(places),
                radii=[0.1 + 0.2 * meter.value for meter in meters],
                colors=[ALARM_COLORS[meter.level] for meter in meters],
                labels=labels,
                show_labels=False,
            )
            self._stream.log(f"{self._root}/suspects", dots)

    def _plot(self, folder: str, name: str, label: str, value: Real | float) -> None:
        self.shows.add(folder)
        if self._stream.changes(path := f"{folder}/{name}", label):
            style = rr.SeriesLines(colors=self._color, names=printable(label), widths=2)
            self._stream.log(path, style, static=True)
        self._stream.log(path, rr.Scalars(float(value)))


class BeliefLog:
    """Logs a character's memory, map and search under the path `root`."""

    def __init__(self, stream: RecordingStream, root: str, color: Color) -> None:
        self._stream, self._root, self._color = stream, root, color
        self._mapping, self._searching = RateLimiter(_MAP_RATE), RateLimiter(_LIKELIHOOD_RATE)
        self._ghosts: dict[int, tuple[bytes, object]] = {}  # what each was drawn from
        self._tiles: set[str] = set()

    def show_memory(self, memory: Memory, in_sight: set[int]) -> None:
        """Logs a box for each object, and a ghost mesh for each that is out of sight."""
        stored = memory._store.by_id
        unseen = {key: each for key, each in stored.items() if key not in in_sight}
        for key in self._ghosts.keys() - unseen.keys():
            del self._ghosts[key]
            self._stream.clear(f"{self._root}/memory/ghosts/{key}")
        for key, each in unseen.items():
            if self._ghosts.get(key) != (each.instance, each.shape):
                self._ghosts[key] = each.instance, each.shape
                self._show_ghost(each)
        labels = [_label(each) for each in stored.values()]
        token = [each.instance for each in stored.values()], labels
        if self._stream.changes(f"{self._root}/memory/objects", token):
            boxes = np.array([_box(each) for each in stored.values()]).reshape(-1, 10)
            archetype = rr.Boxes3D(
                centers=self._stream.placed(boxes[:, :3]),
                sizes=boxes[:, 3:6],
                quaternions=boxes[:, 6:].astype(np.float32),
                colors=self._color,
                labels=labels,
                show_labels=False,
            )
            self._stream.log(f"{self._root}/memory/objects", archetype)

    def show_map(self, map: Map) -> None:
        """Logs a point for each walkable or blocked cell."""
        if not self._mapping.is_due(self._stream.time):
            return
        blocked = map.points("blocked")
        columns = np.floor(blocked / (map.cell, map.cell, _WALL_STEP)).astype(np.int64)
        packed = (columns[:, 0] << 40) + (columns[:, 1] << 16) + columns[:, 2]
        layers = {
            "walkable": map.points("walkable"),
            "blocked": blocked[np.unique(packed, return_index=True)[1]],
        }
        tiles = set()
        for state, points in layers.items():
            x, y = np.floor(points[:, :2] / (_TILE * map.cell)).astype(np.int64).T
            keys = (x << 32) + y
            for first in np.unique(keys, return_index=True)[1]:
                path = f"{self._root}/map/{state}/{x[first]}_{y[first]}"
                tile = self._stream.placed(points[keys == keys[first]])
                tiles.add(path)
                if self._stream.changes(path, hash(tile.tobytes())):
                    dots = rr.Points3D(tile, radii=0.6 * map.cell, colors=CELL_COLORS[state])
                    self._stream.log(path, dots)
        for path in sorted(self._tiles - tiles):
            self._stream.clear(path)
        self._tiles = tiles

    def show_likelihood(self, places: Doubles, chances: Doubles) -> None:
        """Logs where a searching guard expects its target. Brighter is more probable."""
        path = f"{self._root}/likelihood"
        begins_or_ends = self._stream.changes(path, True if len(places) else None)
        if begins_or_ends or (len(places) and self._searching.is_due(self._stream.time)):
            best = np.argsort(-chances, kind="stable")[:_MAX_PLACES]
            heat = np.sqrt(chances[best] / chances.max(initial=1e-300))[:, None]
            colors = (_COLD + heat * np.subtract(_HOT, _COLD)).astype(np.uint8)
            dots = rr.Points3D(self._stream.placed(places[best]), radii=0.16, colors=colors)
            self._stream.log(path, dots)

    def _show_ghost(self, stored: StoredObject) -> None:
        geometry, pose = stored.shape.geometry, stored.pose
        if 0 < len(geometry.vertices) <= _MAX_GHOST:
            matrix = compose(pose[:3], pose[3:7], pose[7:10])
            ghost = rr.Mesh3D(
                vertex_positions=self._stream.placed(transform_points(matrix, geometry.vertices)),
                triangle_indices=geometry.material_table.faces.astype(np.uint32),
                albedo_factor=(*self._color, _GHOST_ALPHA),
            )
            self._stream.log(f"{self._root}/memory/ghosts/{stored.id}", ghost)


def _label(stored: StoredObject) -> str:
    known = plain(stored.learnt | stored.seen)
    return printable(f"{stored.kind}: {worded(known)}" if known else str(stored.kind))


def _box(stored: StoredObject) -> Doubles:
    """The object's centre, size and rotation, as ten numbers."""
    vertices, pose = stored.shape.geometry.vertices, stored.pose
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    middle = transform_points(compose(pose[:3], pose[3:7], pose[7:10]), [(low + high) / 2])[0]
    return np.concatenate([middle, (high - low) * np.abs(pose[7:10]), pose[3:7]])


def viewports(seen: Percept | View, snapshot: Snapshot) -> dict[str, bytes]:
    """Encodes the true lit view as a JPEG, and the three perceived viewports as PNGs."""
    if isinstance(seen, View):
        lit, static, dynamic = seen.color, seen.static, seen.dynamic
    else:
        lit, static, dynamic = _channels(seen, snapshot)
    steps = np.where(np.isfinite(seen.depth), np.rint(seen.depth * DEPTH_STEPS).clip(1, 65535), 0)
    return {
        "lit": _encoded(as_bytes(lit), "JPEG", quality=85),
        "static": _encoded(as_bytes(static), "PNG"),
        "depth": _encoded(steps.astype(np.uint16), "PNG"),
        "dynamic": _encoded(as_bytes(dynamic), "PNG"),
    }


def _channels(percept: Percept, snapshot: Snapshot) -> tuple[Floats, Floats, Floats]:
    """Renders the channels that the percept lacks, without the targets that it missed."""
    view = truth = view_of(snapshot, percept.eye)
    things = truth._id_scan(only_things=True)["id"]
    sighted, frame = percept._columns()[0], snapshot.frame
    while len(missed := things[~np.isin(things, sighted)]):  # One may have hidden another.
        frame = frame.hiding(snapshot.rows_of(missed))
        view = view_of(snapshot._replace(frame=frame), percept.eye)
        things = view._id_scan(only_things=True)["id"]
    view, shown = view._as_it_appears(view._visibility_buffer), (percept.ids != 0)[..., None]
    static = view.static * shown if percept.static is None else percept.static
    velocity = view.velocity * shown if percept.velocity is None else percept.velocity
    dynamic = encode_motion(velocity, percept.eye) if percept.dynamic is None else percept.dynamic
    return truth.color, static, dynamic


def _encoded(pixels: NDArray[Any], kind: str, **options: int) -> bytes:
    file = BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()
