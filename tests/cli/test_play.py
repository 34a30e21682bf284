import itertools
import json
import signal
import sys
from pathlib import Path

import pytest

pygame = pytest.importorskip("pygame")

from benchmarks.playing import press  # noqa: E402
from keeneye.viewer.play import window  # noqa: E402
from keeneye.viewer.play.maze import MazeScreen  # noqa: E402
from keeneye.viewer.play.stealth import StealthScreen  # noqa: E402
from tests.samples.stealth.yards import RUBY, write_yard  # noqa: E402


def close():
    pygame.event.post(pygame.Event(pygame.QUIT))


@pytest.fixture
def script(monkeypatch):
    """Has a small window, no warming up, and a key or a function after each frame."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(window, "SIZE", (160, 90))

    def script(*deeds):
        deeds = iter(deeds)

        def after(frame):
            def both(screen, pen, _):
                frame(screen, pen, 1)
                deed = next(deeds, close)
                press(deed) if isinstance(deed, str) else deed()

            return both

        for screen in (StealthScreen, MazeScreen):
            monkeypatch.setattr(screen, "frame", after(screen.frame))
            monkeypatch.setattr(screen, "warm_up", lambda _: iter(()))

    return script


def lines(name="trace.jsonl"):
    return [json.loads(line) for line in Path("out/play", name).read_text().splitlines()]


def test_closing_the_window_keeps_the_trace_of_a_heist_with_four_guards(run, script):
    script("RETURN", "w", "w")
    status, out, err = run("play")
    assert (status, err) == (0, [])
    assert "Try 1, 0.1 s: outcome undecided" in out
    header, *_, last = lines()
    assert [each["mind"] for each in header["characters"]] == ["Player", *["Guard"] * 4]
    assert last["characters"][0]["travelled_m"] > 0


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_trace(run, script, blow):
    script("x", "x", lambda: signal.raise_signal(blow), "x", "x")
    assert run("play", "maze").status == 128 + blow
    assert lines()[-1]["time"] == 0.1


def test_the_later_tries_of_an_earlier_game_go(run, script):
    script("x", "r", "x", "r", "x", "q", "x", "q")
    run("play", "maze")
    assert len(lines("trace-3.jsonl")) > 1
    Path("out/play/trace-4.jsonl").write_text("the user's own")
    run("play", "maze")
    assert {each.name for each in Path("out/play").iterdir()} == {"trace.jsonl", "trace-4.jsonl"}


def test_each_try_has_its_own_trace(run, script, tmp_path):
    script("RETURN", "w", "ESCAPE", "r", "RETURN", "ESCAPE", "q")
    status, out, _ = run("play", write_yard(tmp_path, [RUBY]), "--json")
    tries = json.loads(out)["tries"]
    assert (status, [each["seconds"] for each in tries]) == (0, [0.0667, 0.0333])
    assert [lines(Path(each["trace"]).name)[-1]["time"] for each in tries] == [0.0667, 0.0333]


def test_a_failing_mind_is_one_line_and_keeps_the_trace(run, script, tmp_path):
    script("RETURN", *"wwwww")
    Path("dog.py").write_text(
        "import keeneye\nclass Dog:\n  def think(self, moment):\n"
        "    return [keeneye.Intent()][moment.time > 0]\n"
    )
    dog = '{ mind = "dog.py:Dog", position = [3, 3, 0] }'
    status, _, (error,) = run("play", write_yard(tmp_path, characters=[dog]), "--trust")
    assert status == 1
    assert "dog.py, line 4, in think: IndexError" in error
    assert 0.1 <= lines()[-1]["time"] < 0.2  # its second thought


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["hiest"], "did you mean 'heist'"),
        (["arena"], "no part for a player"),
        (["maze", "--map", "x"], "takes no --map"),
        (["--seed", "-1"], "--seed"),
        (["--out", "bad.toml"], "is a file"),
        (["maze", "--out", "bad.toml/out"], "cannot write"),
        (["bad.toml"], "bad.toml"),
    ],
)
def test_a_mistake_is_one_line(run, script, arguments, complaint):
    script()
    Path("bad.toml").write_text("version = ")
    status, out, (error,) = run("play", *arguments)
    assert (status, out) == (1, "")
    assert complaint in error


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a desktop")
def test_without_a_display_it_says_so(run, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    status, _, (error,) = run("play")
    assert status == 1
    assert "there is no display" in error
    assert not Path("out").exists()


def test_without_the_extra_it_names_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    status, _, (error,) = run("play")
    assert status == 1
    assert 'pip install ".[play]"' in error


def test_closing_it_while_it_loads_writes_nothing(run, script, monkeypatch):
    def endless(_):
        close()
        yield from itertools.repeat("Loading")

    monkeypatch.setattr(MazeScreen, "warm_up", endless)
    assert run("play", "maze") == (0, "", [])
    assert not Path("out").exists()
