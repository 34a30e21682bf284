"""Small levels for audits, and a way to audit one in this process."""

import numpy as np

import keeneye as ke
from keeneye.audit.survey import survey
from keeneye.batch.local_executor import local_executor
from keeneye.batch.runner import BatchRunner
from keeneye.scenefile.build_world import read_scene
from keeneye.scenefile.expectations import AuditSettings
from keeneye.scenefile.instantiate import instantiate

# A dark yard of 12 x 6 m. The guard looks east. A lamp lights the middle, a waist-high wall stands
# in the north-east, and the south-east corner is in plain sight but unlit.
YARD = """
version = 1
ambient = 0.002

[audit]
spacing = 1.5

[[lights]]
type = "spot"
position = {lamp}
intensity = 14
inner_angle = 30
outer_angle = 40

[[props]]
shape = "box"
size = [12, 6, 0.2]
position = [6, 0, -0.1]

[[props]]
name = "low wall"
shape = "box"
size = [0.2, 2, 1.3]
position = [8, 2, 0.65]

[[characters]]
name = {name}
mind = "guard"
position = [0.5, 0, 0]
eye = {{ size = [64, 48] }}
"""
EXPECTED = """
[[expectations]]
name = "alcove"
at = [10.7, -2.2, 0]
hidden_for = 10

[[expectations]]
name = "the middle"
at = [4.5, 0, 0]
radius = 1
seen_within = 2
"""
# A second guard, who gets the better view of the middle, but is slow and soon forgets.
GLANCER = """
[[characters]]
name = "glancer"
mind = "guard"
position = [7, 0, 0]
patrol = [[7, 0, 0], [10, 0, 0]]
eye = { size = [32, 24] }
settings = { pause = 0, suspicion = { observance = 0.1, memory = 2 } }
"""


def yard(lamp=(4.5, 0, 3), name='"watchman"'):
    return YARD.format(lamp=list(lamp), name=name)


def audited(folder, text, workers=1, **settings):
    (path := folder / "scene.toml").write_text(text, "utf-8")
    scene = read_scene(path, {}, trust=True)
    with BatchRunner(local_executor(workers)) as runner:
        chosen = AuditSettings(**{**scene.audit, **settings})
        return survey(instantiate(scene, "", 0), chosen, scene.expectations, runner)


def block(world, low, high, **looks):
    middle = np.add(low, high) / 2
    return world.add(ke.Mesh.box(np.subtract(high, low)), position=middle, **looks)


def two_storeys():
    """A floor at 0, and over its east half another at 3, with stairs along the north side."""
    world = ke.World()
    block(world, (0, 0, -0.2), (12, 6, 0))
    block(world, (6, 0, 2.8), (12, 6, 3))
    for step in range(12):
        block(world, (1.2 + 0.4 * step, 4.5, 0), (1.6 + 0.4 * step, 6, 0.25 * (step + 1)))
    return world
