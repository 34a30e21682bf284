"""The head-up display of the stealth game, with the live strip of a guard's views."""

import math
from typing import NamedTuple

import numpy as np
import pygame

from keeneye.core.arrays import Triple
from keeneye.percepts.eye import Eye, rows_of
from keeneye.render.camera import axes_of
from keeneye.samples.stealth.gear import BOTTLES, Gear
from keeneye.samples.stealth.rules import StealthGame, Use
from keeneye.senses.visibility import Visibility
from keeneye.sim.character import Character
from keeneye.sim.forecast import Forecast
from keeneye.sim.trace import alarm_of, state_of
from keeneye.viewer.captions import state_caption
from keeneye.viewer.drawing import ALARM_COLORS, Color
from keeneye.viewer.play.pen import DIM, FAINT, GOLD, INK, NIGHT, RED, Pen, Point, surface_of_colors
from keeneye.viewer.sheets.explain import diff_masks, diff_picture
from keeneye.viewer.sheets.reasons import verdict

CONTROLS = (
    ("W A S D", "move"),
    ("Mouse / Arrows", "look"),
    ("C", "crouch"),
    ("Shift", "run"),
    ("E", "use"),
    ("F", "torch"),
    ("G", "throw"),
    ("Tab", "guard's eyes"),
    ("Esc", "pause"),
)
MAX_LISTED = 6  # guards
_MARGIN, _ROW = 20, 42
_SEGMENTS = 12
_GLASS = 90, 190, 120
# The lowest gauge value for each label.
_GAUGE_LABELS: tuple[tuple[float, str, Color], ...] = (
    (0.0, "Hidden", (120, 176, 255)),
    (0.1, "Faint", (150, 214, 190)),
    (0.3, "Visible", (250, 220, 90)),
    (0.6, "Exposed", (255, 130, 90)),
)
_NOISES = {"walking": ("quiet", FAINT), "running": ("LOUD", RED)}
_MIN_METER = 0.03  # a guard with a fuller meter gets a mark over its head


def guard_name(guard: Character) -> str:
    """The guard's name, or else its kind."""
    return guard.name or guard.entity.kind or "guard"


def with_article(guard: Character, article: str = "the") -> str:
    """The guard's name in a sentence: "the sentry", but "Boris"."""
    name = guard_name(guard)
    return name if name[0].isupper() else f"{article} {name}"


def alarm(guard: Character) -> tuple[float, str, Color]:
    """The guard's fullest meter, its level, and that level's colour."""
    value, level = alarm_of(guard.mind) or (0.0, "unaware")
    return value, level, ALARM_COLORS.get(level, INK)


def objective(game: StealthGame) -> tuple[str, str]:
    """The current objective, and the next one."""
    if (aim := game.aim) is None:
        return "Keep out of sight" if game.guards else "Look around", "There is nothing to steal"
    if not game.treasures:
        return f"Get out by the {aim.name}", "Follow the green marker"
    more = f" and {len(game.treasures) - 1} more" if len(game.treasures) > 1 else ""
    route = f"by the {game.exits[0].name}" if len(game.exits) == 1 else "by any exit"
    return f"Steal the {aim.name}{more}", f"Then get out {route}"


def draw_objective(pen: Pen, game: StealthGame, eye: Eye) -> None:
    """Draws the objective as text, and as a marker that stays inside the window."""
    now, then = objective(game)
    color = GOLD if game.treasures else ALARM_COLORS["unaware"]
    if (aim := game.aim) is not None:
        x, y, z = aim.position
        metres = math.dist((x, y), eye.position[:2])
        # A fixed height would move the marker out of view as the player nears the treasure.
        lift = min(0.6, 0.15 * metres)
        above = (x, y, z + lift if game.treasures else max(z, eye.position[2]))
        (x, y), direction = _screen_position(pen, eye, above)
        _pointer(pen, (x, y), direction, color)
        for radius, ink in ((11, NIGHT), (9, color), (4, NIGHT)):
            pen.shape([(x - radius, y), (x, y - radius), (x + radius, y), (x, y + radius)], ink)
        pen.text(f"{metres:.0f} m", (x, y + 12), 15, color, anchor=0.5)
    width = min(max(pen.measure(now, 24) + 10, pen.measure(then, 16)), 400)
    pen.panel((_MARGIN, _MARGIN, width + 32, 92))
    pen.text("OBJECTIVE", (_MARGIN + 16, _MARGIN + 10), 13, color, bold=True)
    pen.text(now, (_MARGIN + 16, _MARGIN + 28), 24, max_width=400, bold=True)
    pen.text(then, (_MARGIN + 16, _MARGIN + 61), 16, FAINT, max_width=400)


def draw_guards(pen: Pen, game: StealthGame, eye: Eye, watched: Character | None) -> None:
    """Lists the guards' meters, and draws one over the head of each suspicious guard."""
    alarms = {each: alarm(each) for each in game.guards}
    for guard, (value, level, color) in alarms.items():
        if value > _MIN_METER:
            x, y, z = guard.body.position
            (x, y), direction = _screen_position(
                pen, eye, (x, y, z + guard.body.build.height + 0.35)
            )
            _pointer(pen, (x, y), direction, color)
            pen.disc((x, y), 14, NIGHT)
            _pie(pen, (x, y), 16, value, color)
            pen.disc((x, y), 11, NIGHT)
            pen.text(
                "!" if level == "alert" else "?", (x, y - 11), 18, color, anchor=0.5, bold=True
            )
    fullest = set(sorted(alarms, key=lambda each: -alarms[each][0])[:MAX_LISTED])
    listed = [(1 + index, each) for index, each in enumerate(game.guards) if each in fullest]
    if not listed:
        return
    left = pen.width - _MARGIN - 280
    pen.panel((left, _MARGIN, 280, 38 + _ROW * len(listed)))
    pen.text("SUSPICION", (left + 16, _MARGIN + 10), 13, FAINT, bold=True)
    for row, (number, guard) in enumerate(listed):
        (value, level, color), top = alarms[guard], _MARGIN + 32 + _ROW * row
        name = guard_name(guard) if watched is None else f"{number}  {guard_name(guard)}"
        state = state_of(guard.mind)
        doing = "ALERT" if level == "alert" else level if state is None else state_caption(state)
        pen.text(name, (left + 16, top), 17, GOLD if guard is watched else INK, max_width=140)
        pen.text(doing, (left + 264, top + 2), 15, color, anchor=1, max_width=105)
        pen.bar((left + 16, top + 25, 248, 7), value, color)


def draw_gauge(pen: Pen, gauge: float, stance: str, wearing: str | None) -> None:
    """Draws the gauge as an eye that opens, with the player's stance and clothes."""
    _, word, color = max(each for each in _GAUGE_LABELS if each[0] <= gauge)
    left, top = _MARGIN, pen.height - 150
    pen.panel((left, top, 330, 92))
    across = np.linspace(-1, 1, 17)
    lid = (3 + 15 * math.sqrt(gauge)) * (1 - across**2)
    outline = np.stack([30 * np.r_[across, -across], np.r_[lid, -lid]], axis=1)
    pen.shape(outline + np.array([left + 46, top + 46]), color)
    pen.disc((left + 46, top + 46), min(lid.max() - 1, 11), NIGHT)
    pen.text("VISIBILITY", (left + 90, top + 13), 13, FAINT, bold=True)
    pen.text(word, (left + 314, top + 7), 20, color, anchor=1, bold=True)
    for index in range(_SEGMENTS):
        lit = index < math.ceil(gauge * _SEGMENTS - 0.1)
        pen.box((left + 91 + 18.7 * index, top + 38, 15.5, 14), color if lit else DIM, 2)
    noise, ink = _NOISES.get(stance, ("silent", FAINT))
    pen.text(f"{stance}, {noise}", (left + 90, top + 61), 15, ink)
    if wearing:
        pen.text(wearing, (left + 314, top + 61), 15, FAINT, anchor=1, max_width=104)


def draw_gear(pen: Pen, gear: Gear, forecast: Forecast | None) -> None:
    """Draws the torch and the bottles over the gauge, and the time left if a guard will react."""
    left, top = _MARGIN, pen.height - 190
    pen.panel((left, top, 330, 34))
    lit = gear.is_torch_lit
    pen.text(f"Torch {'ON' if lit else 'off'}", (left + 16, top + 7), 15, GOLD if lit else FAINT)
    pen.text("Bottles", (left + 228, top + 7), 15, FAINT, anchor=1)
    for index in range(BOTTLES):
        x, color = left + 240 + 16 * index, _GLASS if index < gear.bottles else DIM
        pen.box((x, top + 14, 9, 14), color, 2)
        pen.box((x + 3, top + 7, 3, 8), color, 0)
    for level in ("alert", "searching", "curious"):
        if 0 < (seconds := getattr(forecast, level, 0)) < math.inf:
            pen.panel((left, top - 40, 330, 34))
            words = f"Go on like this: {level} in {seconds:.1f} s"
            pen.text(words, (left + 16, top - 35), 17, ALARM_COLORS[level])
            break


def draw_prompt(pen: Pen, use: Use | None) -> None:
    """Draws the crosshair, and what the E key would do."""
    x, y = pen.width / 2, pen.height / 2
    pen.disc((x, y), 3, NIGHT)
    pen.disc((x, y), 2, INK)
    if use is not None:
        width = min(pen.measure(use.caption, 21), 500) + 62
        pen.disc((x, y), 10, GOLD, 2)
        pen.panel((x - width / 2, y + 28, width, 44), 200)
        pen.key("E", (x - width / 2 + 12, y + 38), GOLD)
        pen.text(use.caption, (x - width / 2 + 46, y + 36), 21, max_width=500)


def draw_messages(pen: Pen, messages: list[tuple[str, Color]]) -> None:
    """Draws the latest messages at the top."""
    for row, (words, color) in enumerate(messages):
        width, top = min(pen.measure(words, 19), 380) + 28, _MARGIN + 40 * row
        pen.panel((pen.width / 2 - width / 2 + 40, top, width, 34), 190, radius=17)
        pen.text(words, (pen.width / 2 + 40, top + 4), 19, color, anchor=0.5, max_width=380)


def draw_controls(pen: Pen) -> None:
    """Draws the keys along the bottom."""
    pen.panel((0, pen.height - 40, pen.width, 41), 180, radius=0)
    pen.keys(CONTROLS, pen.height - 32)


def _screen_position(pen: Pen, eye: Eye, point: Triple) -> tuple[Point, Point | None]:
    """Projects `point`, clamped to the edge. If it is clamped, also gives the direction to it."""
    ahead, right, up = (axes_of(rows_of([eye])) @ np.subtract(point, eye.position)).tolist()
    middle, limit = (
        np.array([pen.width, pen.height]) / 2,
        (pen.width / 2 - 50, pen.height / 2 - 110),
    )
    focal = middle[0] / math.tan(math.radians(eye.fov / 2))
    if ahead > 1e-3:
        offset = np.array([right, -up]) * focal / ahead
    else:  # A point behind the camera is marked on the side to turn to.
        offset = np.array(
            [math.copysign(pen.width, right), -ahead / math.hypot(ahead, right, 1e-9) * 200]
        )
    beyond = float((np.abs(offset) / limit).max())
    x, y = (middle + offset / max(beyond, 1)).tolist()
    across, down = (offset / max(np.hypot(*offset), 1e-9)).tolist()
    return (x, y), (across, down) if beyond > 1 else None


def _pointer(pen: Pen, at: Point, direction: Point | None, color: Color) -> None:
    if direction is not None:
        along, across = np.array(direction), np.array([-direction[1], direction[0]])
        pen.shape(
            [at + 32 * along, at + 21 * along + 8 * across, at + 21 * along - 8 * across], color
        )


def _pie(pen: Pen, at: Point, radius: float, share: float, color: Color) -> None:
    angles = np.linspace(0, math.tau * min(share, 1), 24)
    rim = np.stack([np.sin(angles), -np.cos(angles)], axis=1) * radius
    pen.shape(np.concatenate([[(0, 0)], rim]) + at, color)


class GuardView(NamedTuple):
    """A guard's pictures with their titles, and its verdict on the player."""

    pictures: list[tuple[str, pygame.Surface]]
    verdict: str


def views_of(seen: Visibility) -> list[tuple[str, np.ndarray]]:
    """The guard's lit view, the difference that the player makes, and two viewports."""
    view = seen.with_target
    appearing = view._as_it_appears(view._visibility_buffer)
    return [
        ("What he sees", view.color),
        ("The difference you make", diff_picture(seen, diff_masks(seen))),
        ("Kinds of thing", appearing.static),
        ("Motion", view.dynamic),
    ]


def guard_view_of(seen: Visibility) -> GuardView:
    """Converts `views_of` to surfaces, which needs the window's thread."""
    pictures = [(title, surface_of_colors(colors)) for title, colors in views_of(seen)]
    return GuardView(pictures, verdict(seen))


def draw_guard_view(pen: Pen, name: str, view: GuardView) -> None:
    """Draws the guard's pictures in a strip beside the gauge."""
    side, gap = 200, 12
    left, top = pen.width - 20 - 4 * side - 5 * gap, pen.height - 280
    pen.panel((left, top, 4 * side + 5 * gap, 222), 215)
    width = pen.text(f"Through the eyes of {name}:", (left + gap, top + 9), 17, GOLD, max_width=330)
    pen.text(view.verdict, (left + gap + width + 6, top + 9), 17)
    pen.text("1-9: choose", (pen.width - 20 - gap, top + 11), 14, FAINT, anchor=1)
    for index, (title, picture) in enumerate(view.pictures):
        at = (left + gap + index * (side + gap), top + 38)
        pen.framed(picture, at, side)
        pen.text(title, (at[0], at[1] + 0.75 * side + 6), 15, FAINT)
