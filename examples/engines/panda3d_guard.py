"""The Golden Teapot: a Panda3D stealth game whose guard sees with keeneye.

    pip install ".[panda3d]" && python examples/engines/panda3d_guard.py

All that keeneye needs is in `Guard`, and in the few lines of `Game` that mention the mirror.
"""

import contextlib
import sys

import numpy as np

import keeneye as ke

try:
    from direct.actor.Actor import Actor
    from direct.gui.DirectGui import DirectWaitBar, OnscreenImage, OnscreenText
    from direct.showbase.ShowBase import ShowBase
    from panda3d import core
    from panda3d.core import Vec3
except ImportError:
    sys.exit('This game needs Panda3D; run `pip install ".[panda3d]"` in your clone of keeneye.')

GATE, TEAPOT = Vec3(-9.3, -5.2, 0), Vec3(8, 5, 0)
BEAT = [Vec3(6, 1, 0), Vec3(-4, 1, 0)]
LAMPS = [(-3, -1.5), (3.5, -1.5), (8, 6.3)]
# The centre, width, depth and height of each wall and crate.
WALLS = [(0, 7.7, 23, 0.4, 2.2), (0, -7.7, 23, 0.4, 0.6)]
WALLS += [(-11.3, 0, 0.4, 15, 2.2), (11.3, 0, 0.4, 15, 2.2)]
CRATES = [(-7, -4.2, 1, 3.6, 1.9), (-1, -4.5, 3, 1, 1.4), (5.5, -4.5, 2.5, 1, 1.4)]
CRATES += [(-7, 3.5, 1.5, 1.5, 1.5), (0, 4.5, 4, 1, 1.4), (8.3, 0, 1, 3, 1.6)]
MOVES = {"w": (0, 1), "s": (0, -1), "a": (-1, 0), "d": (1, 0)}
ARROWS = {"arrow_up": "w", "arrow_down": "s", "arrow_left": "a", "arrow_right": "d"}
LEVELS = {
    "unaware": (0.4, 0.8, 0.4, 1),
    "curious": (1, 0.85, 0.3, 1),
    "searching": (1, 0.55, 0.15, 1),
    "alert": (1, 0.2, 0.2, 1),
}


class Guard:
    """Walks his beat, turns to what troubles him, and goes to look. He knows only his meters."""

    def __init__(self, body, head, mirror):
        self.body, self.head, self.mirror = body, head, mirror
        self.time, self.leg, self.level, self.value = 0.0, 0, "unaware", 0.0
        self.watchers = ke.Watchers(mirror.world)  # One of these serves any number of guards.
        eye = mirror.eye(head, fov=100, size=(128, 64), far=25)
        self.watchers.add(0, eye, suspicion=ke.Suspicion(foes=["thief"], memory=8, observance=0.6))
        self.watchers.start(self.time, budget=0)

    def act(self, seconds):
        # The last frame was worked on while Panda3D drew it, and this one will be too.
        self.result = self.watchers.collect()
        self.time, eye = self.time + seconds, self.mirror.eye(self.head)
        eyes = {"ids": [0], "positions": [eye.position], "forwards": [eye.forward]}
        self.watchers.start(self.time, eyes=eyes)

        meters = self.result.meters  # the highest first
        self.level, self.value = meters[["level", "value"]][0] if len(meters) else ("unaware", 0)
        if self.level == "unaware":
            if (BEAT[self.leg] - self.body.get_pos()).length() < 0.3:
                self.leg = (self.leg + 1) % len(BEAT)
            goal, speed = BEAT[self.leg], 1.2
        else:
            goal = Vec3(*self.mirror.to_scene(meters["position"][0]))
            speed = 0 if self.level == "curious" else 1.8
        way = goal - self.body.get_pos()
        way.z = 0
        walk(self.body, way, speed if way.length() > 0.25 else 0, seconds, turn_rate=150)


class Game(ShowBase):
    def __init__(self):
        super().__init__()
        self.disable_mouse()
        self.set_background_color(0.02, 0.02, 0.05)
        self.camera.set_pos(0, -19, 20)
        self.camera.look_at(0, 0.3, 0)
        self.camLens.set_min_fov(36)
        self.show_loading()
        self.build_yard()
        self.thief = self.panda("thief", "panda-model", "panda-walk4", 0.0015)
        self.watchman = self.panda("guard", "panda", "panda-walk", 0.17)
        self.head = self.watchman.attach_new_node("head")
        self.head.set_pos_hpr((0, 0.3, 1.7), (0, -12, 0))
        torch = core.Spotlight("torch")
        torch.color, torch.attenuation, torch.exponent = (1, 1, 0.85, 1), (0.5, 0, 0.02), 8
        torch.get_lens().set_fov(80)
        self.render.set_light(self.head.attach_new_node(torch))
        self.mirror = ke.Panda3DMirror(self.render)
        self.build_screen()

        self.held = set()
        for key, move in ({key: key for key in MOVES} | ARROWS).items():
            self.accept(key, self.held.add, [move])
            self.accept(f"{key}-up", self.held.discard, [move])
        self.accept("r", self.begin)
        self.accept("escape", sys.exit)
        self.begin()
        self.task_mgr.add(self.tick)

    def show_loading(self):
        """Stays in the window until the first frame, which waits for keeneye's kernels."""
        notice = OnscreenText("Loading. The first run can take a minute.", fg=(1, 1, 1, 1))
        for _ in range(2):  # A frame is shown when the next one starts.
            self.graphics_engine.render_frame()
        notice.destroy()

    def begin(self):
        self.thief.set_pos_hpr(GATE, (-90, 0, 0))
        self.watchman.set_pos_hpr(BEAT[1], (-90, 0, 0))
        self.teapot.reparent_to(self.render)
        self.teapot.set_pos(TEAPOT + Vec3(0, 0, 0.1))
        for node in (self.thief, self.watchman, self.teapot):
            self.mirror.teleport(node)
        self.guard = Guard(self.watchman, self.head, self.mirror)
        self.outcome = None
        self.task_text.text, self.banner.text = "Steal the golden teapot. Keep to the dark.", ""

    def tick(self, task):
        if self.outcome is None:
            self.play(min(self.clock.dt, 0.1))
        return task.cont

    def play(self, seconds):
        way = sum((Vec3(*MOVES[key], 0) for key in self.held), Vec3(0))
        walk(self.thief, way, 2.6, seconds, turn_rate=720)
        self.mirror.update(seconds)
        self.guard.act(seconds)
        self.show_guard()

        carrying = self.teapot.get_parent() == self.thief
        if not carrying and (self.thief.get_pos() - TEAPOT).length() < 1.5:
            self.teapot.reparent_to(self.thief)
            self.teapot.set_pos(0, 0, 0.75)
            self.task_text.text = "Now back to the green gate. The teapot gleams!"
        if self.guard.level == "alert":
            self.finish("Caught!")
        elif carrying and (self.thief.get_pos() - GATE).length() < 1.2:
            self.finish("You got away!")

    def finish(self, outcome):
        self.outcome, self.banner.text = outcome, f"{outcome}\nR to play again"
        for body in (self.thief, self.watchman):
            body.get_python_tag("actor").stop()
        print(outcome, flush=True)

    def panda(self, kind, model, clip, scale):
        body = self.render.attach_new_node(kind)
        body.set_tag("kind", kind)
        actor = Actor(f"models/{model}", {"walk": f"models/{clip}"})
        actor.reparent_to(body)
        actor.set_scale(scale)
        actor.set_h(180)
        actor.set_play_rate(2.5 if kind == "thief" else 1, "walk")
        actor.pose("walk", 0)
        body.set_python_tag("actor", actor)
        return body

    def build_yard(self):
        ground = self.render.attach_new_node("ground")
        card = core.CardMaker("flagstone")
        shades = np.random.default_rng(1).uniform(0.55, 0.7, (46, 32))
        for (column, row), shade in np.ndenumerate(shades):  # Light is worked out at each corner.
            card.set_frame(column / 2 - 11.5, column / 2 - 11, row / 2 - 8, row / 2 - 7.5)
            card.set_color(shade, shade, shade * 0.95, 1)
            ground.attach_new_node(card.generate()).set_p(-90)
        ground.flatten_strong()
        for boxes, color in [(WALLS, (0.6, 0.55, 0.55, 1)), (CRATES, (0.85, 0.6, 0.35, 1))]:
            for x, y, *size in boxes:
                self.box((x, y, 0), size, color)
        self.box(GATE, (1.8, 1.8, 0.02), (0.1, 0.45, 0.2, 1)).set_light_off()

        ambient, moon = core.AmbientLight("night"), core.DirectionalLight("moon")
        ambient.color, moon.color = (0.1, 0.1, 0.16, 1), (0.07, 0.08, 0.12, 1)
        moon.direction = (0.3, 0.6, -1)
        for light in (ambient, moon):
            self.render.set_light(self.render.attach_new_node(light))
        for x, y in LAMPS:
            self.box((x, y, 0), (0.08, 0.08, 1.9), (0.2, 0.2, 0.2, 1))
            self.box((x, y, 1.9), (0.25, 0.25, 0.25), (1, 0.9, 0.6, 1)).set_light_off()
            lamp = core.PointLight("lamp")
            lamp.color, lamp.attenuation, lamp.point = (1, 0.8, 0.5, 1), (0, 0, 0.25), (x, y, 2)
            self.render.set_light(self.render.attach_new_node(lamp))

        self.teapot = self.loader.load_model("models/teapot")
        self.teapot.set_scale(0.18)
        self.teapot.set_color(1, 0.78, 0.15, 1)
        self.teapot.set_light_off()

    def box(self, foot, size, color):
        box = self.loader.load_model("models/box")
        box.reparent_to(self.render)
        box.set_pos(Vec3(*foot) - Vec3(size[0] / 2, size[1] / 2, 0))
        box.set_scale(*size)
        box.set_texture_off(1)
        box.set_color(color, 1)
        return box

    def build_screen(self):
        def text(parent, words, place, scale=0.06, align=core.TextNode.A_left):
            style = {"fg": (1, 1, 1, 1), "shadow": (0, 0, 0, 1), "mayChange": True}
            return OnscreenText(words, parent=parent, pos=place, scale=scale, align=align, **style)

        self.task_text = text(self.a2dTopLeft, "", (0.06, -0.11), 0.07)
        self.level_text = text(self.a2dTopLeft, "", (0.92, -0.225))
        self.banner = text(self.aspect2d, "", (0, -0.58), 0.13, core.TextNode.A_center)
        text(self.a2dBottomLeft, "WASD or arrows: move    R: restart    Esc: quit", (0.06, 0.05))
        self.meter = DirectWaitBar(
            parent=self.a2dTopLeft,
            range=1,
            pos=(0.06, 0, -0.21),
            frameSize=(0, 0.8, -0.03, 0.03),
            frameColor=(0.2, 0.2, 0.25, 1),
        )
        self.sight = core.Texture("what the guard notices")
        self.sight.setup_2d_texture(128, 64, core.Texture.T_unsigned_byte, core.Texture.F_rgb)
        self.sight.set_ram_image(bytes(128 * 64 * 3))
        OnscreenImage(self.sight, (-0.4, 0, -0.21), scale=(0.36, 1, 0.18), parent=self.a2dTopRight)
        text(self.a2dTopRight, "What the guard notices", (-0.74, -0.08), 0.045)

    def show_guard(self):
        guard = self.guard
        self.meter["value"], self.meter["barColor"] = float(guard.value), LEVELS[guard.level]
        self.level_text.text = f"The guard is {guard.level}"
        if len(guard.result.looked):  # His meters need no picture, so it is drawn only to be shown.
            eye = guard.watchers.eye(0)
            (percept,) = ke.perceive(self.mirror.world, eye, "thief", channels=["color"])
            pixels = (percept.color[::-1, :, ::-1] * 255).astype(np.uint8)
            self.sight.set_ram_image(pixels.tobytes())


def walk(body, way, speed, seconds, turn_rate):
    """Turns `body` toward `way` and moves it along, sliding on walls and crates."""
    actor = body.get_python_tag("actor")
    if way.normalize():
        turn = (Vec3.forward().signed_angle_deg(way, Vec3.up()) - body.get_h() + 180) % 360 - 180
        body.set_h(body.get_h() + np.clip(turn, -turn_rate * seconds, turn_rate * seconds))
    if not (speed and way.length()):
        actor.stop()
        return
    if actor.get_current_anim() is None:
        actor.loop("walk", restart=False)
    for step in (Vec3(way.x, 0, 0), Vec3(0, way.y, 0)):
        to = body.get_pos() + step * speed * seconds
        if not any(
            abs(to.x - x) < width / 2 + 0.45 and abs(to.y - y) < depth / 2 + 0.45
            for x, y, width, depth, _ in WALLS + CRATES
        ):
            body.set_pos(to)


if __name__ == "__main__":
    core.load_prc_file_data("", "window-title The Golden Teapot\nwin-size 1120 630")
    core.load_prc_file_data("", "audio-library-name null")
    print("The first run compiles keeneye's kernels, which can take a minute.", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        try:
            game = Game()
        except Exception as error:  # Panda3D raises nothing more particular.
            if "window" not in str(error) and "graphics pipe" not in str(error):
                raise
            sys.exit("This game needs a display with OpenGL, and none could be opened.")
        game.run()
