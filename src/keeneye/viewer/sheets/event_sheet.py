"""Draws what a guard sensed when its level changed: its view, a plan, and the evidence in words."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from keeneye.core.arrays import Doubles, Triple
from keeneye.core.color import to_linear, to_srgb
from keeneye.geometry.mesh import Mesh
from keeneye.geometry.transform import compose
from keeneye.mind.awareness.orders import VERBS
from keeneye.mind.awareness.readings import Event
from keeneye.mind.awareness.recollection import Sensed
from keeneye.percepts import evidence as rows
from keeneye.percepts.eye import Eye, eye_of, rows_of
from keeneye.percepts.percept import Percept
from keeneye.render.camera import axes_of
from keeneye.scene.snapshot import Snapshot
from keeneye.scene.world import World
from keeneye.senses.view import view_of
from keeneye.sim.level_events import WatchedScene
from keeneye.viewer.drawing import ALARM_COLORS, Color, as_bytes, font, image_of
from keeneye.viewer.floor_plan import VOID, PlanArea, draw_plan, view_cone
from keeneye.viewer.sheets.panels import gain_for
from keeneye.viewer.sheets.reasons import Reason, figure
from keeneye.viewer.sheets.sheet import Note, Panel, Swatches

_WIDTH, _PLAN = 480, 360  # pixels
_MOST_MARKS = 6
_EYE_HEIGHT = 1.65  # metres
_CAUSE, _OTHER, _GUARD = ALARM_COLORS["alert"], (86, 190, 255), (240, 240, 240)
_SENTENCES = {
    "sight": "Something was seen",
    "shadow": "A shadow was seen",
    "light": "A change of light was seen",
    "sound": "A sound seemed to come from",
    "touch": "A touch was felt",
    "clue": "A clue was found",
    "ally": "An ally told of something",
    "order": "The game named a place",
}
_SEEN = {  # by tag
    None: "Something was made out, but not recognised,",
    "movement": "Something moved",
    "glimpse": "Something came and went between two looks",
    "beam": "A pool of light moved",
    "glare": "A carried light was seen",
    "lamp": "A light went out",
    "flash": "A light came on",
}
_FOUND = {  # clues, by tag
    "door": "A door that should be shut was open",
    "lamp": "A lamp that should be lit was out",
    "theft": "A valuable was gone from its place",
    "fallen": "A friend's body was found",
    "vanished": "A friend vanished",
}
_USUAL_CAUSES = "sight", "sight", "sound", "clue", "ally", "touch"  # by source


class Mark(NamedTuple):
    """One piece of evidence."""

    cause: str
    tag: str | None
    target: int | None
    kind: str | None
    strength: float
    position: Triple
    radius: float
    is_cause: bool = False


def marks_of(event: Event, sensed: Sensed, foes: frozenset[str] | None) -> list[Mark]:
    """The evidence that can raise a meter, with the event's cause first if it is among it."""
    marks = []
    for row in np.frombuffer(sensed.evidence, rows.EVIDENCE):
        source, target, kind = int(row["source"]), int(row["target"]), rows.kind_named(row["kind"])
        cause = rows.CAUSE_NAMES[row["cause"]] or _USUAL_CAUSES[source]
        tag = VERBS[source - rows.ORDERED] if cause == "order" else rows.kind_named(row["tag"])
        if source == rows.SIGHTED and target != event.target and kind not in (foes or ()):
            if event.cause != "clue" or not (kind and event.tag and kind.startswith(event.tag)):
                continue
            cause, tag = "clue", event.tag
        place = tuple(row["position"].tolist()), float(row["radius"])
        named = target if target > 0 else None
        marks.append(Mark(cause, tag, named, kind, float(row["strength"]), *place))

    def remoteness(mark: Mark) -> tuple[bool, bool, float]:
        other = event.cause == "sight" and event.tag is None and mark.target != event.target
        differs = mark.cause != event.cause or (mark.tag != event.tag and mark.cause != "order")
        return differs, other, math.dist(mark.position, event.position)

    marks.sort(key=remoteness)
    if marks and (event.rising or event.cause == "order") and not remoteness(marks[0])[0]:
        marks[0] = marks[0]._replace(is_cause=True)
    return marks[:_MOST_MARKS]


def evidence_table(
    event: Event, sensed: Sensed, marks: list[Mark], eye: Eye | None, scene: WatchedScene | None
) -> list[Reason]:
    table = []
    for number, mark in enumerate(marks, 1):
        words, amount = _SENTENCES[mark.cause], figure(mark.strength)
        if mark.cause == "clue":
            words = _FOUND.get(mark.tag or "", words)
        if mark.target is not None:
            name = (scene and scene.name_of(mark.target)) or f"{mark.kind or 'id'} {mark.target}"
            words = f'"{name}" was recognised' if mark.cause == "sight" else f'{words}: "{name}",'
        elif mark.cause in ("sight", "light"):
            words = _SEEN.get(mark.tag, words)
        sentence = f"{words} {_whereabouts(mark.position, eye, scene)}"
        sentence += f", give or take {mark.radius:.1f} m." if mark.radius >= 0.05 else "."
        if mark.cause == "order":
            amount, sentence = "", sentence if _has_place(mark) else "The game gave this order."
        elif mark.strength == rows.SETTLED:
            amount = "full"
        label = f"{number}. {mark.cause}" + (f" ({mark.tag})" if mark.tag else "")
        table.append(Reason(label, amount, sentence + " This was the cause." * mark.is_cause))
    if not (marks and marks[0].is_cause):
        place = _whereabouts(event.position, eye, scene)
        sentence = f"It was last fed by {event.cause}, and placed {place}."
        table.append(Reason("The meter", "rising" if event.rising else "draining", sentence))
    if sensed.edge:
        sentence = "After an alarm, every stimulus counted for this much more."
        table.append(Reason("On edge", f"x {1 + sensed.edge:.2g}", sentence))
    return table


def view_panel(
    title: str, snapshot: Snapshot, eye: Eye, marks: list[Mark], gain: int | None = None
) -> Panel:
    view, notes = view_of(snapshot, eye), []
    pixels: ArrayLike = view.color
    if (gain := gain or gain_for(view)) >= 2:
        pixels, notes = to_srgb(gain * to_linear(view.color)), [f"Shown {gain} times brighter."]
    return _marked(title, pixels, eye, marks, notes)


def turned_panel(snapshot: Snapshot, eye: Eye, place: Triple, marks: list[Mark]) -> Panel:
    """The view toward a place outside the picture, such as a foe at the guard's feet."""
    is_seen = any(each.is_cause and each.cause in ("sight", "light") for each in marks)
    title = f"{'Corner of the eye' if is_seen else 'Not seen'}: the view toward that place"
    return view_panel(title, snapshot, _turned(eye, place), marks)


def change_panels(scene: WatchedScene, eye: Eye, place: Triple, marks: list[Mark]) -> list[Panel]:
    """A movement or a change of light: the frame of the last look, and the one since then that
    differs most from it. What was in the corner of the eye is shown as if the guard had turned."""
    frames, aside = scene.past[0].frames, on_screen(eye, place) is None
    eye = _turned(eye, place) if aside else eye
    views = [view_of(each.snapshot, eye) for each in frames]
    changes = [np.abs(each.color - views[0].color).sum() for each in views]
    most = len(changes) - 1 - int(np.argmax(changes[::-1]))
    gain, where = (
        min(gain_for(views[0]), gain_for(views[most])),
        "Corner of the eye" if aside else "Seen",
    )
    return [
        view_panel(f"{where}: {word}, at {each.time:.2f} s", each.snapshot, eye, marks, gain or 1)
        for word, each in (("before", frames[0]), ("after", frames[most]))
    ]


def percept_panel(percept: Percept, marks: list[Mark]) -> Panel:
    """It has only what the guard noticed."""
    if percept.color is not None:
        return _marked("What the guard noticed", percept.color, percept.eye, marks, [])
    nearness = 1 / (1 + percept.depth / 10) * np.where(percept.readable, 1.0, 0.4)
    note = 'Depth, nearer is lighter. With the channel "color" it is lit.'
    pixels = nearness[..., None].repeat(3, axis=-1)
    return _marked("What the guard noticed", pixels, percept.eye, marks, [note])


def plan_panel(
    event: Event, marks: list[Mark], eye: Eye | None, scene: WatchedScene | None
) -> Panel:
    """From above, round the guard and the evidence. Without a scene there are no walls."""
    snapshot, north = scene and scene.snapshot, _axes(scene)[1]
    near = [each for each in marks if _has_place(each)]
    points = np.array(
        [event.position, *[e.position for e in near], *([eye.position] if eye else [])]
    )
    low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
    side = 1.3 * float((high - low).max()) + 2 * max([e.radius for e in near], default=0) + 6
    area = PlanArea(tuple(((low + high) / 2).tolist()), side, _PLAN)
    image = image_of(np.full((_PLAN, _PLAN, 3), VOID))
    if eye and snapshot:
        feet = eye.position[2] - _EYE_HEIGHT
        image = draw_plan(World(), _walls(snapshot, area), area, feet, points[-1:])
    pen = ImageDraw.Draw(image, "RGBA")
    if eye:
        rays = view_cone(snapshot, eye) if snapshot else _open_cone(eye)
        ends = eye.position[:2] + rays[:, :2] * np.minimum(rays[:, 2:], 2 * side)
        outline = area.place(np.vstack([eye.position[:2], ends]))
        pen.polygon(outline.ravel().tolist(), (*ALARM_COLORS["curious"], 60))
        x, y = outline[0]
        pen.ellipse((x - 6, y - 6, x + 6, y + 6), _GUARD, "black")
    x, y = area.place(event.position)
    pen.line((x - 5, y - 5, x + 5, y + 5), _CAUSE, 2)
    pen.line((x - 5, y + 5, x + 5, y - 5), _CAUSE, 2)
    for number, mark in reversed(list(enumerate(marks, 1))):
        if _has_place(mark):
            x, y = area.place(mark.position)
            _ring(pen, x, y, mark.radius * area.scale, number, mark)
    key = [("the guard", _GUARD), ("its view", ALARM_COLORS["curious"])] if eye else []
    legend = Swatches([(name, _shares(color)) for name, color in [*key, ("x: its meter", _CAUSE)]])
    axis = int(np.abs(north).argmax())
    title = f"From above, {side:.0f} m across, {'-+'[int(north[axis] > 0)]}{'XYZ'[axis]} up"
    return Panel(title, np.asarray(image) / 255, [legend])


def eye_in(scene: WatchedScene) -> Eye:
    return eye_of(scene.eyes[scene.row : scene.row + 1].tobytes())


def on_screen(eye: Eye, place: Triple) -> tuple[float, float, float] | None:
    """In pixels from the top left, with the pixels to a metre there; None if it is out of view."""
    (width, height), half = eye.size, math.radians(eye.fov) / 2
    ahead, right, up = axes_of(rows_of([eye])) @ np.subtract(place, eye.position)
    if eye.projection == "panorama":
        focal, depth = width / 2 / half, math.hypot(ahead, right)
        x = focal * math.atan2(right, ahead)
    else:
        focal, depth = width / 2 / math.tan(half), ahead
        x = focal * right / max(depth, 1e-9)
    y = -focal * up / max(depth, 1e-9)
    if depth <= 0 or abs(x) > width / 2 or abs(y) > height / 2:
        return None
    return x + width / 2, y + height / 2, focal / depth


def _turned(eye: Eye, place: Triple) -> Eye:
    toward = np.subtract(place, eye.position)
    return replace(eye, forward=tuple(toward) if toward.any() else eye.forward, up=None)


def _marked(title: str, pixels: ArrayLike, eye: Eye, marks: list[Mark], notes: list[str]) -> Panel:
    image = Image.fromarray(as_bytes(pixels))
    zoom = max(min(_WIDTH // image.width, _WIDTH // image.height), 1)
    image = image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(image)
    for number, mark in reversed(list(enumerate(marks, 1))):
        if spot := _has_place(mark) and on_screen(eye, mark.position):
            x, y, scale = (zoom * each for each in spot)
            _ring(pen, x, y, min(max(mark.radius, 0.8) * scale, image.height / 3), number, mark)
        elif mark.is_cause and _has_place(mark):
            notes = [*notes, f"Number {number} is outside this picture."]
    return Panel(title, np.asarray(image) / 255, [Note(each) for each in notes])


def _ring(pen: Any, x: float, y: float, radius: float, number: int, mark: Mark) -> None:
    radius, color = max(radius, 12), _CAUSE if mark.is_cause else _OTHER
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), None, color, 2)
    corner = x + 0.75 * radius, y - 0.75 * radius - 16
    pen.text(corner, str(number), color, font(18), stroke_width=2, stroke_fill="black")


def _has_place(mark: Mark) -> bool:
    return mark.cause != "order" or mark.tag in ("investigate", "raise_alarm")


def _axes(scene: WatchedScene | None) -> Doubles:
    return np.eye(3) if scene is None or scene.game_axes is None else scene.game_axes


def _whereabouts(place: Triple, eye: Eye | None, scene: WatchedScene | None) -> str:
    where = f"({', '.join(f'{each:z.1f}' for each in place @ _axes(scene))})"
    if eye is None:
        return f"at {where}"
    east, north, _ = np.subtract(place, eye.position)
    turn = math.atan2(north, east) - math.atan2(eye.forward[1], eye.forward[0])
    degrees = round(math.degrees(math.remainder(turn, math.tau)))
    side = f"{abs(degrees)} degrees to the {'left' if degrees > 0 else 'right'}"
    side = "straight ahead" if abs(degrees) < 3 else "behind" if abs(degrees) > 170 else side
    return f"{math.dist(place, eye.position):.1f} m away, {side}, at {where}"


def _walls(snapshot: Snapshot, area: PlanArea) -> Doubles:
    """The triangles (n, 3, 3) of the level and its doors, in and near the area."""
    instances, parts = snapshot.frame.instances, [np.zeros((0, 3, 3))]
    low, high = instances["bounds"].reshape(-1, 2, 3)[..., :2].swapaxes(0, 1) - area.middle
    for row in np.flatnonzero(((low < area.side) & (high > -area.side)).all(axis=1)).tolist():
        _, kind, model, *_ = snapshot.identities[row]
        if kind in (None, "door") and isinstance(model, Mesh):
            pose = [instances[name][row][None] for name in ("position", "rotation", "scale")]
            matrix = compose(*pose)[0]
            corners = model.vertices @ matrix[:3, :3].T + matrix[:3, 3]
            parts.append(corners[model.faces[:, :: -1 if np.linalg.det(matrix) < 0 else 1]])
    return np.concatenate(parts)


def _open_cone(eye: Eye) -> Doubles:
    angles = math.atan2(eye.forward[1], eye.forward[0]) + np.radians(eye.fov) * np.linspace(
        -0.5, 0.5
    )
    return np.stack([np.cos(angles), np.sin(angles), np.full(len(angles), np.inf)], axis=1)


def _shares(color: Color) -> Triple:
    return color[0] / 255, color[1] / 255, color[2] / 255
