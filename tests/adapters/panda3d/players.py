"""Plays the examples off screen, by their keys. Each needs its own process, and prints JSON."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np

import keeneye as ke
from tests.adapters.panda3d import scenery
from tests.adapters.panda3d.scenery import core

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "engines"
KEYS = {"d": (0, 1), "a": (0, -1), "w": (1, 1), "s": (1, -1)}  # the axis and sign of each
# A key and the coordinate to hold it until, or None and the seconds to wait.
BOLD = [("w", -1.5), ("d", 0), (None, 6)]
STEALTHY = [("w", 5.8), ("d", 7.3), ("s", 5.8), ("a", 0), (None, 4), ("a", -9.3), ("s", -5)]


def steady_clock():
    clock = core.ClockObject.get_global_clock()
    clock.mode = clock.M_non_real_time
    clock.dt = 1 / 15


def agreement(mirror, camera, actor=None):
    """The shares of all pixels, and of the actor's, at which the two depths agree."""
    view = ke.see(mirror.world, mirror.eye(camera, size=scenery.SIZE, owner=None))[0]
    same = scenery.same_depth(view, scenery.draw(camera)[1])
    own = view.ids == mirror.entity(actor).id
    return {"all": same.mean(), "actor": same[own].mean(), "actor's share": own.mean()}


def teapot():
    core.load_prc_file_data("", "window-type offscreen\nwin-size 64 48")
    steady_clock()
    loading = []

    class Watched(runpy.run_path(str(EXAMPLES / "panda3d_guard.py"))["Game"]):
        def build_yard(self):
            picture = self.win.get_screenshot()
            loading.extend(bytes(picture.get_ram_image_as("G")) if picture else [0])
            super().build_yard()

    game = Watched()
    game.win.active = False

    def play(route):
        game.messenger.send("r")
        for key, until in route:
            axis, sign = KEYS.get(key, (0, 0))
            game.messenger.send(str(key))
            for _ in range(200 if key else round(until * 15)):
                if game.outcome or (key and sign * (game.thief.get_pos()[axis] - until) >= 0):
                    break
                game.task_mgr.step()
            game.messenger.send(f"{key}-up")
        return game.outcome

    results = {"bold": play(BOLD), "stealthy": play(STEALTHY)}
    results["loading_contrast"] = max(loading) - min(loading)
    play([(None, 1.3)])
    actor = game.watchman.get_python_tag("actor")
    actor.stop()  # Or drawing would take it a frame further.
    results["frame"] = actor.get_current_frame("walk")
    game.mirror.update(1 / 15)
    near = scenery.camera(game.render, (-0.5, -1, 1.6), (*game.watchman.get_pos().xy, 1))
    far = scenery.camera(game.render, game.camera.get_pos(), (0, 0.3, 0))
    return results | {
        "near": agreement(game.mirror, near, actor),
        "far": agreement(game.mirror, far, actor),
    }


def sentry():
    steady_clock()
    import ursina

    app = ursina.Ursina(window_type="offscreen", size=(64, 48), development_mode=False)
    yard = runpy.run_path(str(EXAMPLES / "ursina_sentry.py"))["Yard"]()
    app.step()
    results = {"before": yard.caption.text}
    ursina.held_keys["d"] = 1
    for _ in range(15):
        app.step()
    player = yard.mirror.entity(yard.player)
    results |= {"after": yard.caption.text, "place": player.position, "velocity": player.velocity}
    ursina.Entity(model="cube", position=(-3, 1, -2), rotation=(20, 30, 40), scale=(1, 2, 3))
    ursina.Entity(model="quad", position=(-1, 3, 1), texture="brick", scale=2)
    mirror = ke.Panda3DMirror(ursina.scene, cull_backfaces=True)
    camera = scenery.camera(app.render, (3, 5, -9))
    view, color, _ = scenery.pictures(mirror, camera)
    results["color error"] = np.median(np.abs(view.color - color)[view.ids > 0])
    return results | {"depth": agreement(mirror, camera, yard.player)}


if __name__ == "__main__":
    core.load_prc_file_data("", "load-display p3headlessgl\naudio-library-name null")
    print(json.dumps({"teapot": teapot, "sentry": sentry}[sys.argv[1]]()))
