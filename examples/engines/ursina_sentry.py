"""A sentry in Ursina turns red while he can see you. A and D move you behind the wall and out.

pip install ".[panda3d]" ursina && python examples/engines/ursina_sentry.py
"""

import contextlib
import sys

import keeneye as ke

try:
    from ursina import Entity, Text, Ursina, camera, color, held_keys, scene, time
except ImportError:
    sys.exit("This example needs Ursina; run `pip install ursina`.")


class Yard(Entity):
    def __init__(self):
        super().__init__()
        Entity(model="plane", scale=16, texture="grass")
        Entity(model="cube", position=(0, 1, 0), scale=(3, 2, 0.3), texture="brick")
        self.player = Entity(model="sphere", position=(0, 0.5, -3), color=color.azure)
        self.player.set_tag("kind", "player")
        self.sentry = Entity(model="cube", position=(0, 0.5, 5), rotation_y=180)
        self.sentry.set_tag("kind", "sentry")
        self.caption = Text(origin=(0, 0), y=0.45, scale=1.5)
        camera.position, camera.rotation_x = (0, 18, -17), 46
        self.mirror = ke.Panda3DMirror(scene)

    def update(self):
        self.player.x += (held_keys["d"] - held_keys["a"]) * 4 * time.dt
        self.mirror.update(time.dt)
        view = ke.see(self.mirror.world, self.mirror.eye(self.sentry))[0]
        seen = [each for each in view.sightings if each.kind == "player"]
        self.sentry.color = color.red if seen else color.light_gray
        self.caption.text = f"Seen at {seen[0].distance:.1f} m" if seen else "Hidden. A and D move."


if __name__ == "__main__":
    try:
        app = Ursina(development_mode=False, fullscreen=False, size=(960, 540))
    except Exception as error:  # Panda3D raises nothing more particular.
        sys.exit(f"This example needs a display with OpenGL: {error}")
    Yard()
    with contextlib.suppress(KeyboardInterrupt):
        app.run()
