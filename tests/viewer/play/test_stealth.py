import os
import subprocess
import sys

import numpy as np
import pytest

pygame = pytest.importorskip("pygame")

from benchmarks.playing import press  # noqa: E402
from keeneye import Eye  # noqa: E402
from keeneye.viewer.play import hud  # noqa: E402
from keeneye.viewer.play.stealth import StealthScreen  # noqa: E402
from keeneye.viewer.sheets.explain import BODY  # noqa: E402
from tests.samples.stealth.yards import RUBY, guard, write_yard, yard  # noqa: E402


def stands_out(picture):
    """Whether the window, away from the objective, has a difference image's colour for a body."""
    return (np.abs(picture[140:, 40:] - 255 * np.array(BODY)).max(axis=2) < 2).any()


def test_keys_win_the_game_and_time_passes_only_while_it_is_played(tmp_path, show):
    screen = StealthScreen(game := yard(tmp_path, [RUBY]), "Yard")
    press("w", held=True)
    show(screen, 2)
    assert game.simulation.time == 0
    press("RETURN")
    show(screen, 10, 3)
    assert screen.offer.caption == "Steal the ruby"
    press("e", "w")
    show(screen)
    assert hud.objective(game)[0] == "Get out by the way you came in"
    pygame.event.post(pygame.Event(pygame.WINDOWFOCUSLOST))
    time = game.simulation.time
    show(screen, 2)
    assert (game.simulation.time, screen.wants_mouse) == (time, False)
    press("RETURN", "s", "LSHIFT", held=True)
    show(screen, 8, 3)
    assert (game.outcome, screen.running) == ("escaped", False)
    press("r")
    show(screen)
    assert screen.request == "restart"


@pytest.mark.parametrize("metres", [0.6, 1, 3, 20])
def test_the_marker_stays_just_over_a_treasure_that_is_looked_at(
    tmp_path, window, monkeypatch, metres
):
    game, pen, marks = yard(tmp_path, [RUBY]), window._pen(), []
    monkeypatch.setattr(hud, "_pointer", lambda pen, at, way, color: marks.append((at, way)))
    x, y, z = game.aim.position
    hud.draw_objective(pen, game, Eye(position=(x - metres, y, z), forward=(1, 0, 0)))
    (((_, down), way),) = marks
    assert way is None
    assert 0.35 < down / pen.height < 0.5


def test_the_mouse_and_arrows_turn_the_player_and_c_crouches(tmp_path, show):
    screen = StealthScreen(yard(tmp_path), "Yard")
    press("RETURN", "c")
    pygame.event.post(pygame.Event(pygame.MOUSEMOTION, rel=(100, 9999)))
    show(screen, 6, 3)
    assert (screen.player.yaw, screen.player.pitch) == (pytest.approx(-12), -85)
    assert screen._eye((16, 9)).position[2] < 1.3
    press("LEFT", held=True)
    show(screen, 1, 3)
    assert screen.player.yaw == pytest.approx(0)


@pytest.mark.parametrize("steps", [1, 3])
def test_a_guards_pictures_and_the_gauge_keep_up_at_any_frame_rate(tmp_path, show, steps):
    screen = StealthScreen(game := yard(tmp_path, characters=[guard(-4, 0, 180)]), "Yard")
    press("RETURN", "TAB")
    assert not stands_out(show(screen, 4, steps))
    game.thief.body.place((-8, 0, 0))
    assert stands_out(show(screen, 3, steps))
    assert screen._gauge > 0.3


def test_a_capture_shows_the_difference_of_the_player_and_survives_any_window(tmp_path, show):
    screen = StealthScreen(game := yard(tmp_path, characters=[guard(3, 0, 180)]), "Yard")
    press("RETURN")
    for size in [(9, 200), (300, 2), (320, 180)]:
        pygame.display.set_mode(size)
        assert not stands_out(np.pad(show(screen), ((0, 320), (0, 180), (0, 0))))
    while not game.finished() and game.simulation.time < 5:
        show(screen, 1, 3)
    assert game.outcome == "caught"
    assert stands_out(show(screen))


WARMED = """
import sys
from keeneye.cli.play import _screen
from keeneye.jit.kernel_cache import _KernelCache
from keeneye.viewer.play.window import opened

fresh, load = [], _KernelCache.load_overload
def note(cache, *given):
    fresh.append(cache._function.__name__)
    return load(cache, *given)
with opened(lambda: False) as window:
    screen = window.load(lambda: _screen(sys.argv[1], 0, None))
    _KernelCache.load_overload = note
    screen.running, screen.watched = True, screen.game.guards[0]
    screen.player.forward = screen.player.running = 1
    screen._resolution._pixels = 100
    while screen.running and screen.simulation.time < 6:
        screen.frame(window._pen(), 3)
    screen.frame(window._pen(), 1)
for name, module in list(sys.modules.items()):
    if name.startswith("keeneye.mind."):
        fresh += [key for key, it in vars(module).items()
                  if isinstance(getattr(it, "_cache", None), _KernelCache) and not it.signatures]
print(screen.game.outcome, fresh)
"""


def test_after_loading_no_frame_needs_another_kernel(tmp_path):
    characters = [
        guard(8, 0, 180),
        '{ mind = "reactive", position = [-5, 5, 0], eye.size = [32, 24] }',
        '{ position = [-5, -5, 0], eye = { fov = 360, size = [32, 8], projection = "panorama" } }',
    ]
    command = [sys.executable, "-c", WARMED, write_yard(tmp_path, [RUBY], characters)]
    quiet = {"SDL_VIDEODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | quiet)
    assert done.stdout == "caught []\n", done.stderr


def test_f_lights_the_torch_and_g_throws_a_bottle_whose_noise_is_announced(tmp_path, show):
    game = yard(tmp_path, characters=[guard(8, 6, 90)], more="ambient = 0.002")
    screen = StealthScreen(game, "Yard")
    press("RETURN")
    screen.player.pitch = -20
    dark = show(screen, 3, 3)[140:180, 95:110].mean()
    press("f")
    assert show(screen, 3, 3)[140:180, 95:110].mean() > dark + 20
    screen.player.pitch = 0
    press("f")
    show(screen, 2, 3)
    press("g")
    show(screen, 15, 3)
    assert "The sentry heard a bottle smash" in [words for _, words, _ in screen._messages]
