"""The first-person stealth game: its input, and what each frame steps and draws."""

import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pygame

from keeneye.percepts.eye import Eye
from keeneye.samples.stealth.player import Player
from keeneye.samples.stealth.rules import StealthGame, Use
from keeneye.samples.stealth.story import Story
from keeneye.senses.gauge import SlicedGauge
from keeneye.sim.character import Character
from keeneye.sim.forecast import Forecast, Forecaster
from keeneye.sim.user_code import user_code_errors
from keeneye.sim.warmup import rehearse
from keeneye.viewer.drawing import ALARM_COLORS, Color
from keeneye.viewer.play import hud, pages
from keeneye.viewer.play.frame_pacing import PERIOD
from keeneye.viewer.play.hud import GuardView, draw_guard_view, guard_view_of, views_of
from keeneye.viewer.play.pen import GOLD, INK, RED, Pen, surface_of
from keeneye.viewer.play.player_view import DynamicResolution, render_lit
from keeneye.viewer.play.screen import Screen

_MOUSE = 0.12  # degrees for each count
_TURN, _TILT = 120.0, 75.0  # degrees a second
_VERTICAL_FOV, _WIDEST_FOV = 56.0, 110.0  # degrees from top to bottom, and at most across
_STILL = 1280 * 720  # pixels, at most, of the view behind a page
_SMOOTHING = 0.35  # how far the gauge and the eye's height move to their targets in a frame
_MESSAGE_SECONDS = 3.0
_MESSAGES: dict[str, tuple[str, Color]] = {
    "took the treasure": ("You have the treasure", GOLD),
    "changed": ("You are wearing the {clothes}", INK),
    "locked": ("It is locked", RED),
    "chasing": ("{character} gives chase!", RED),
}
_FORESIGHT, _FORECAST_STEPS = 3.0, 3  # seconds ahead, and steps of that in a frame


class Controls:
    """Tracks the keys and the mouse, and steers `player` by them."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._down: set[int] = set()
        self._tapped: set[int] = set()  # A key that is up again within a frame still counts once.

    def handle(self, event: pygame.Event, *, playing: bool) -> None:
        """Keys are tracked during a pause too, so that none sticks."""
        if event.type == pygame.KEYUP:
            self._down.discard(event.key)
        elif event.type == pygame.KEYDOWN:
            self._down.add(event.key)
            if playing:
                self._tapped.add(event.key)
                self._player.crouching ^= event.key == pygame.K_c
        elif event.type == pygame.MOUSEMOTION and playing:
            self._player.turn(-_MOUSE * event.rel[0], -_MOUSE * event.rel[1])

    def apply(self, seconds: float) -> None:
        """Applies the held keys for `seconds`."""
        player, down, self._tapped = self._player, self._down | self._tapped, set()

        def axis(more: int, less: int) -> int:
            return (more in down) - (less in down)

        player.forward, player.right = axis(pygame.K_w, pygame.K_s), axis(pygame.K_d, pygame.K_a)
        player.running = not down.isdisjoint((pygame.K_LSHIFT, pygame.K_RSHIFT))
        left, up = axis(pygame.K_LEFT, pygame.K_RIGHT), axis(pygame.K_UP, pygame.K_DOWN)
        player.turn(_TURN * seconds * left, _TILT * seconds * up)


class StealthScreen(Screen):
    """Shows `game` through the eyes of its thief, whose mind must be a `Player`."""

    def __init__(self, game: StealthGame, title: str) -> None:
        super().__init__(game.simulation, title)
        assert isinstance(game.thief.mind, Player)
        self.game, self.player = game, game.thief.mind
        self.offer: Use | None = None  # what the E key would do
        self.watched: Character | None = None  # the guard whose eyes are shown
        self._story, self._controls = Story(game), Controls(self.player)
        self._sliced_gauge = SlicedGauge(game.simulation.world, game.thief.entity)
        self._forecaster = Forecaster(game.simulation, game.thief, seconds=_FORESIGHT)
        self._forecast: Forecast | None = None
        self._resolution = DynamicResolution(PERIOD)
        self._gauge, self._height = 0.0, game.thief.body.eye(Eye()).position[2]
        self._refreshes = 0  # done so far
        self._waited = 0.0  # seconds that the latest frame spent on shading after its steps
        self._pinned = False  # whether the player chose `watched`
        self._guard_view: GuardView | None = None
        self._messages: deque[tuple[float, str, Color]] = deque(maxlen=3)
        self._page: pygame.Surface | None = None

    def warm_up(self) -> Iterator[str]:
        yield "Lighting the level"
        render_lit(self.simulation.world, self._eye((64, 36)))
        yield "Teaching the guards to see"
        self._sliced_gauge.refresh()
        self.game.uses()
        for guard in self.game.guards[:1]:
            views_of(self._story.look_of(guard))
        for _ in rehearse(self.simulation.characters):
            yield "Teaching the guards to search"

    def handle(self, event: pygame.Event) -> None:
        self._controls.handle(event, playing=self.running)
        key = event.key if event.type == pygame.KEYDOWN else None
        button = event.button if event.type == pygame.MOUSEBUTTONDOWN else None
        clicked = button == pygame.BUTTON_LEFT
        if not self.running:
            if key in (pygame.K_r, pygame.K_q):
                self.request = "restart" if key == pygame.K_r else "quit"
            elif clicked or key in (pygame.K_RETURN, pygame.K_SPACE, pygame.K_ESCAPE):
                self._run(not self.game.finished())
        elif key == pygame.K_ESCAPE or event.type == pygame.WINDOWFOCUSLOST:
            self._run(False)
        elif clicked or key == pygame.K_e:
            self.player.use = self.offer
        elif key == pygame.K_f:
            self.player.act("torch", self._eye((1, 1)).position)
        elif key == pygame.K_g or button == pygame.BUTTON_RIGHT:
            self.player.act("throw", self._eye((1, 1)).position)
        elif key == pygame.K_TAB:
            self._watch(None if self.watched else self._most_suspicious(), pinned=False)
        elif key is not None and 0 <= key - pygame.K_1 < min(len(self.game.guards), 9):
            self._watch(self.game.guards[key - pygame.K_1], pinned=True)

    def frame(self, pen: Pen, steps: int) -> None:
        if not self.running:
            self._draw_page(pen)
            return
        self._controls.apply(steps * PERIOD)
        eye = self._draw_view(pen, self._resolution.size(pen.surface.size), steps)
        game, now = self.game, self.simulation.time
        hud.draw_objective(pen, game, eye)
        hud.draw_guards(pen, game, eye, self.watched)
        hud.draw_gauge(pen, self._gauge, self.player.state, game.wearing)
        hud.draw_gear(pen, game.gear, self._forecast)
        if self.watched is not None and self._guard_view is not None:
            draw_guard_view(pen, hud.with_article(self.watched), self._guard_view)
        hud.draw_prompt(pen, self.offer)
        hud.draw_messages(
            pen, [(words, color) for until, words, color in self._messages if until > now]
        )
        hud.draw_controls(pen)
        if game.finished():
            self._run(False)

    def results(self) -> dict[str, Any]:
        return self.game.results()

    def took(self, seconds: float) -> None:
        self._resolution.took(seconds, self._waited)

    def _watch(self, guard: Character | None, *, pinned: bool) -> None:
        self.watched, self._pinned, self._guard_view = guard, pinned, None

    def _run(self, running: bool) -> None:
        if running != self.running:
            self.running, self.wants_mouse, self._page = running, running, None

    def _eye(self, size: tuple[int, int]) -> Eye:
        across = math.atan(math.tan(math.radians(_VERTICAL_FOV / 2)) * size[0] / size[1])
        fov = min(2 * math.degrees(across), _WIDEST_FOV)
        eye = self.game.thief.body.eye(Eye(fov=fov, size=size))
        return replace(eye, position=(*eye.position[:2], self._height), forward=self.player.look)

    def _draw_view(self, pen: Pen, size: tuple[int, int], steps: int) -> Eye:
        """Draws the world as it is now, and takes `steps` while other threads shade it."""
        eye, self.pixels = self._eye(size), size[0] * size[1]
        stepped = 0.0

        def meanwhile() -> None:
            nonlocal stepped
            self._advance(steps)
            stepped = time.perf_counter()

        view = render_lit(self.simulation.world, eye, meanwhile)
        self._waited = time.perf_counter() - stepped
        pen.backdrop(surface_of(view))
        return eye

    def _draw_page(self, pen: Pen) -> None:
        if self._page is not None and self._page.size == pen.surface.size:
            pen.surface.blit(self._page, (0, 0))
            return
        width, height = pen.surface.size
        shrink = min(math.sqrt(_STILL / (width * height)), 1.0)
        self._draw_view(pen, (math.ceil(width * shrink), math.ceil(height * shrink)), 0)
        if self.game.finished():
            pages.draw_ending(pen, self.game, self._story)
        else:
            pages.draw_briefing(pen, self.game, self.title, begun=self.simulation.time > 0)
        self._page = pen.surface.copy()

    def _advance(self, steps: int) -> None:
        for _ in range(steps):
            if not self.game.finished():
                self._step()
        if not steps:
            return
        head = self.game.thief.body.eye(Eye()).position
        self._height += max(_SMOOTHING, min(abs(head[2] - self._height), 1)) * (
            head[2] - self._height
        )
        self._gauge += _SMOOTHING * (self._sliced_gauge.value - self._gauge)
        self.offer = self.player.choose(self.game.uses(), head)
        self._refresh_overlay()
        self._forecast = None
        if any(hud.alarm(each)[0] for each in self.game.guards):  # It costs a few steps a frame.
            with user_code_errors():
                self._forecast = self._forecaster.update(_FORECAST_STEPS)

    def _refresh_overlay(self) -> None:
        """Refreshes the gauge and the guard's pictures in turn, so that no frame pays for both."""
        self._refreshes += 1
        if self._refreshes % 2:
            self._sliced_gauge.refresh()
        elif self.watched is not None:
            self.watched = (None if self._pinned else self._most_suspicious()) or self.watched
            self._guard_view = guard_view_of(self._story.look_of(self.watched))

    def _step(self) -> None:
        with user_code_errors():
            self.simulation.step()
        self.after_step()
        until = self.simulation.time + _MESSAGE_SECONDS
        for each in {each.guard: each for each in self._story.latest}.values():
            if each.cause != "ally":
                self._messages.append((until, pages.caption_of(each), ALARM_COLORS[each.level]))
        guards = {each.name: hud.with_article(each, "The") for each in self.game.guards}
        for event in self.simulation.events:
            who = event.get("character")
            if event["event"] in _MESSAGES and (who in guards or who == self.game.thief.name):
                words, color = _MESSAGES[event["event"]]
                words = words.format_map(event | {"character": guards.get(who)})
                self._messages.append((until, words, color))

    def _most_suspicious(self) -> Character | None:
        """The most suspicious guard, or among equals the nearest."""
        feet = self.game.thief.body.position
        return min(
            self.game.guards,
            key=lambda e: (-round(hud.alarm(e)[0], 2), math.dist(e.body.position, feet)),
            default=None,
        )
