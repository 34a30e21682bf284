"""Levels that were built once the design was settled, to see whether it holds on new ones.

This runs in Blender's Python. The eye and the free floor are as in `rooms`.
"""

import math

import bpy
from parts import (
    bulb,
    column,
    dressed,
    hdri,
    light,
    north_wall,
    principled,
    shell,
    sky,
    slab,
    thicken,
    tiles,
)


def loft():
    """Two textured storeys: brick, boards, a steel stair, pendants, sun through open windows."""
    brick = principled(tiles((0.62, 0.35, 0.26), (0.55, 0.4, 0.32), 48, 11), Roughness=0.8)
    shell(
        6,
        principled(tiles((0.6, 0.45, 0.3), (0.52, 0.38, 0.24), 24, 12), Roughness=0.3),
        brick,
        "n",
        roof=principled((0.7, 0.7, 0.68)),
    )
    north_wall(6, brick, [(-6, -4), (-2, 0), (2, 4)], 1.2, 4.8)
    boards = principled(tiles((0.5, 0.36, 0.22), (0.45, 0.3, 0.2), 16, 13))
    steel = principled((0.25, 0.25, 0.27), Metallic=1, Roughness=0.45)
    slab((-8, -4.5, 2.8), (-1.5, 2, 3), boards)
    slab((-1.55, -3.3, 3.9), (-1.5, 2, 3.95), steel)
    for y in (-3.2, -1.5, 0.3, 1.9):
        column(-1.55, y, 0.05, 3.95, steel)
    for step in range(14):
        slab(
            (2.4 - 0.3 * step, -4.5, 3 / 14 * (step + 1) - 0.04),
            (2.7 - 0.3 * step, -3.4, 3 / 14 * (step + 1)),
            steel,
        )
    slab((-40, -40, -0.4), (40, 40, -0.2), principled((0.12, 0.12, 0.1)))
    sky((0.5, 0.65, 1), 0.6)
    light("SUN", (0, 0, 9), 2, (1, 0.8, 0.6), turn=(-68, 20, 0))
    light("POINT", (-5, -1, 5), 60, (1, 0.75, 0.5), shadow_soft_size=0.08)
    light("SPOT", (-4.5, -2, 2.7), 40, (1, 0.8, 0.6), spot_size=1.8)


def station():
    """A platform under an HDRI at dusk, with a metal train and a canopy with glowing strips."""
    slab(
        (-40, -40, -0.2),
        (40, 40, 0),
        principled(tiles((0.42, 0.42, 0.4), (0.36, 0.36, 0.36), 160, 14), Roughness=0.6),
    )
    slab((-20, 4.6, 0.3), (3, 7.5, 3.6), principled((0.65, 0.67, 0.7), Metallic=1, Roughness=0.28))
    for x in range(-18, 2, 3):
        slab((x, 4.57, 1.6), (x + 1.8, 4.6, 2.5), principled((1, 0.9, 0.7), 1.5))
    slab((-16, -6, 3.4), (4, -0.5, 3.55), principled((0.6, 0.6, 0.58)))
    slab((-16, -6.2, 0), (4, -6, 3.4), principled((0.15, 0.25, 0.2), Roughness=0.3))
    for x in (-12, -7, -2, 3):
        column(x, -4.2, 0.12, 3.4, principled((0.05, 0.1, 0.3), Roughness=0.35))
    for x in (-10, -4, 1):
        slab((x, -2.5, 3.25), (x + 1.2, -2.42, 3.29), principled((0.85, 0.95, 1), 35))
    hdri("forest", 0.08)


def galley():
    """A kitchen of stainless steel and tiles, with panels and a strip under the cupboards."""
    shell(
        2.8,
        principled(tiles((0.75, 0.73, 0.7), (0.2, 0.2, 0.22), 32, 15), Roughness=0.2),
        principled((0.7, 0.72, 0.68), Roughness=0.35),
        roof=principled((0.8, 0.8, 0.8)),
    )
    steel = principled((0.62, 0.62, 0.63), Metallic=1, Roughness=0.35)
    slab((-7, 3.7, 0), (4, 4.5, 0.9), steel)
    slab((-7, 4.1, 1.5), (4, 4.5, 2.3), steel)
    slab((-6, -4.5, 0), (3, -3.7, 2.1), principled((0.7, 0.7, 0.7), Metallic=1, Roughness=0.5))
    slab((-8, -2, 0), (-7.3, 2, 2), principled((0.9, 0.55, 0.35), Metallic=1, Roughness=0.25))
    slab((-6.5, 4.2, 1.47), (3.5, 4.23, 1.49), principled((1, 0.8, 0.55), 25))
    for x in (-4, 0, 3.5):
        light("AREA", (x, 0, 2.78), 25, shape="RECTANGLE", size=0.6, size_y=1.2)


def tavern():
    """Glass fixtures: five wall lanterns, a frosted globe, dark wood, and a fire."""
    shell(
        3.2,
        principled(tiles((0.4, 0.3, 0.2), (0.34, 0.25, 0.17), 20, 16), Roughness=0.55),
        principled((0.55, 0.48, 0.38), Roughness=0.7),
        roof=principled((0.35, 0.25, 0.15)),
    )
    wood = principled((0.12, 0.06, 0.03), Roughness=0.4)
    glass = principled((1, 0.95, 0.85), Transmission_Weight=1, Roughness=0.05)
    brass = principled((0.7, 0.5, 0.2), Metallic=1, Roughness=0.4)
    for x in (-5, -2, 1, 4):
        slab((x, -4.5, 2.95), (x + 0.25, 4.5, 3.2), wood)
    slab((-7, 3.6, 0), (0, 4.2, 1.1), wood)
    for x, y in ((2.5, 4.1), (-3.5, 4.1), (2, -4.1), (-1, -4.1), (-5, -4.1)):
        for side in (-0.11, 0.11):
            slab((x + side - 0.0015, y - 0.108, 1.9), (x + side + 0.0015, y + 0.108, 2.25), glass)
            slab((x - 0.108, y + side - 0.0015, 1.9), (x + 0.108, y + side + 0.0015, 2.25), glass)
        for z in (1.88, 2.25):
            slab((x - 0.12, y - 0.12, z), (x + 0.12, y + 0.12, z + 0.02), brass)
        light("POINT", (x, y, 2.06), 30, (1, 0.7, 0.4), shadow_soft_size=0.025)
    thicken(
        bulb((0, 0, 2.5), 0.18, principled((1, 1, 1), Transmission_Weight=1, Roughness=0.4)), 0.004
    )
    bpy.ops.object.shade_smooth()
    light("POINT", (0, 0, 2.5), 40, (1, 0.85, 0.65), shadow_soft_size=0.04)
    slab((-7.98, -0.6, 0.1), (-7.9, 0.6, 0.7), principled((1, 0.35, 0.08), 12))
    bpy.context.scene["noise"] = 3


def airlock():
    """A spaceship's hall: emissive strips along floor and ribs, painted and bare metal."""
    shell(
        3,
        principled((0.18, 0.19, 0.2), Metallic=0.8, Roughness=0.4),
        principled((0.45, 0.47, 0.5), Roughness=0.4),
        roof=principled((0.3, 0.3, 0.32)),
    )
    for x in (-6, -3, 0, 3):
        for y in (-4.5, 4.1):
            slab((x, y, 0), (x + 0.4, y + 0.4, 3), principled((0.7, 0.7, 0.72)))
        slab((x, -4.1, 2.75), (x + 0.4, 4.1, 3), principled((0.7, 0.7, 0.72)))
        slab((x + 0.17, -2, 2.72), (x + 0.23, 2, 2.75), principled((0.8, 0.9, 1), 18))
    for y in (-4.02, 3.99):
        slab((-8, y, 0.06), (8, y + 0.03, 0.09), principled((0.1, 0.5, 1), 14))
    slab((-7.99, -1, 0), (-7.9, 1, 2.3), principled((0.6, 0.35, 0.03)))
    slab((-7.99, -0.4, 2.45), (-7.92, 0.4, 2.6), principled((1, 0.05, 0.02), 20))


def garage():
    """A dim car park: tubes under beams, concrete, glossy cars, sky through glazing and a ramp."""
    concrete = principled(tiles((0.55, 0.55, 0.53), (0.5, 0.5, 0.49), 12, 17), Roughness=0.85)
    shell(2.7, principled((0.13, 0.13, 0.13), Roughness=0.45), concrete, "n", roof=concrete)
    north_wall(2.7, concrete, [(-7, -3), (0, 3)], 1.9, 2.5)
    slab((0, 4.59, 1.9), (3, 4.6, 2.5), principled((1, 1, 1), Transmission_Weight=1, Roughness=0))
    for x in (-4.5, 1.5):
        slab((x, -4.5, 2.35), (x + 0.4, 4.5, 2.7), concrete)
        slab((x, -3.9, 0), (x + 0.4, -3.5, 2.35), concrete)
    slab((2.8, 2.2, 0.25), (4.4, 4.3, 1.2), principled((0.4, 0.02, 0.02), Roughness=0.15))
    slab(
        (-7.5, -4.2, 0.25),
        (-6.6, -1, 1.4),
        principled((0.05, 0.1, 0.3), Metallic=0.7, Roughness=0.25),
    )
    for x, y in ((3, -1.5), (-1.5, 1.5)):
        bpy.ops.mesh.primitive_cylinder_add(
            vertices=8, radius=0.015, depth=1.2, location=(x, y, 2.62), rotation=(math.pi / 2, 0, 0)
        )
        dressed(principled((0.9, 1, 0.9), 45))
    sky((0.5, 0.6, 0.8), 0.8)
    bpy.context.scene["noise"] = 2


def _lantern(x, y, z, half, rise, glass, metal, watts, color):
    """Four panes in a frame, under a cap. Returns the height of its bottom."""
    for side in (-half, half):
        slab((x + side - 0.002, y - half, z - rise), (x + side + 0.002, y + half, z + rise), glass)
        slab(
            (x - half + 0.0021, y + side - 0.002, z - rise),
            (x + half - 0.0021, y + side + 0.002, z + rise),
            glass,
        )
        for other in (-half, half):
            slab(
                (x + side - 0.008, y + other - 0.008, z - rise),
                (x + side + 0.008, y + other + 0.008, z + rise),
                metal,
            )
    slab(
        (x - half - 0.02, y - half - 0.02, z + rise),
        (x + half + 0.02, y + half + 0.02, z + rise + 0.03),
        metal,
    )
    light("POINT", (x, y, z), watts, color, shadow_soft_size=0.04)
    return z - rise


def cloister():
    """Night exterior: four post lanterns with frames, paving, a moon."""
    slab(
        (-30, -30, -0.2),
        (30, 30, 0),
        principled(tiles((0.5, 0.48, 0.45), (0.42, 0.41, 0.4), 128, 21), Roughness=0.6),
    )
    wall = principled(tiles((0.7, 0.65, 0.55), (0.66, 0.6, 0.5), 32, 22), Roughness=0.8)
    slab((-10, 4.5, 0), (7, 5, 4), wall)
    slab((-10, -5, 0), (7, -4.5, 4), wall)
    slab((-10, -5, 0), (-9, 5, 6), wall)
    glass = principled((1, 1, 1), Transmission_Weight=1, Roughness=0.15)
    iron = principled((0.04, 0.04, 0.04), Metallic=1, Roughness=0.5)
    for x, y in ((1.5, 3.5), (1, -3.5), (-5, 3.5), (-5.5, -3.5)):
        bottom = _lantern(x, y, 2.5, 0.17, 0.22, glass, iron, 90, (1, 0.75, 0.45))
        column(x, y, 0.04, bottom - 0.02, iron)
        slab((x - 0.18, y - 0.18, bottom - 0.02), (x + 0.18, y + 0.18, bottom), iron)
    sky((0.03, 0.05, 0.12), 0.4)
    light("SUN", (0, 0, 9), 0.05, (0.7, 0.8, 1), turn=(40, 20, 0))
    bpy.context.scene["noise"] = 3


def salon():
    """Brass lanterns, open below, over marble; a mirror, and a table lamp in a globe."""
    shell(
        3.4,
        principled(tiles((0.8, 0.78, 0.74), (0.55, 0.55, 0.56), 16, 23), Roughness=0.15),
        principled((0.5, 0.55, 0.48)),
        roof=principled((0.8, 0.8, 0.78)),
    )
    glass = principled((1, 1, 1), Transmission_Weight=1, Roughness=0)
    brass = principled((0.8, 0.6, 0.3), Metallic=1, Roughness=0.3)
    for x, y in ((2.5, 0.6), (-1, -0.5), (-5, 0.3)):
        _lantern(x, y, 2.7, 0.14, 0.2, glass, brass, 50, (1, 0.85, 0.65))
    slab((-3, 4.45, 0.6), (1.5, 4.5, 2.6), principled((0.9, 0.9, 0.9), Metallic=1, Roughness=0))
    slab((0, -4.4, 0), (2, -3.7, 0.8), principled((0.15, 0.07, 0.03), Roughness=0.3))
    thicken(
        bulb((1, -4, 1), 0.15, principled((1, 0.95, 0.9), Transmission_Weight=1, Roughness=0.5)),
        0.004,
    )
    bpy.ops.object.shade_smooth()
    light("POINT", (1, -4, 1), 20, (1, 0.8, 0.55), shadow_soft_size=0.03)
    bpy.context.scene["noise"] = 2


ROOMS = (loft, station, galley, tavern, airlock, garage, cloister, salon)
