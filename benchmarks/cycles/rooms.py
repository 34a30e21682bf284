"""Matte levels, each lit in a way that is hard to bake. This runs in Blender's Python.

Each is seen from (6, 0, 1.7), facing -X, and has free floor in front of the eye.
"""

from parts import PLASTER, STONE, WOOD, bulb, column, light, north_wall, shell, sky, slab, tiles


def cellar():
    """Lit only by bulbs of 10 cm, which are glowing meshes."""
    shell(2.6, STONE, (0.4, 0.33, 0.27))
    for x, y in ((-2, 1.5), (-2, -1.5), (2, -3.2)):
        slab((x - 0.25, y - 0.25, 0), (x + 0.25, y + 0.25, 2.6), STONE)
    bulb((2.5, 1.5, 2.3), 0.05, (1, 0.75, 0.45), 900)
    bulb((-5, -3.5, 2.0), 0.05, (1, 0.75, 0.45), 200)
    slab((-7.99, 2, 2), (-7.95, 2.4, 2.15), (0.1, 1, 0.2), glow=3)


def overcast():
    """Lit only by the sky, through two small windows."""
    shell(3, WOOD, PLASTER, leave="n")
    north_wall(3, PLASTER, [(-1, 0), (3, 4)], 1.1, 2.2)
    slab((-3, 0.5, 0), (-2.92, 4.5, 3), PLASTER)
    sky((0.8, 0.85, 1), 6)


def uplights():
    """Lit only by bounce, off the ceiling and a red wall, with columns and a slanted screen."""
    shell(4, (0.2, 0.2, 0.22), PLASTER)
    slab((-8, -4.5, 0), (8, -4.45, 4), (0.6, 0.05, 0.04))
    for x in (-4.5, -0.5, 3.5):
        column(x, 2.6, 0.3, 4, PLASTER)
    slab((-5.5, -2.54, 0), (-1.5, -2.46, 4), PLASTER, yaw=50)
    light("SPOT", (2, -3.5, 2.6), 250, (1, 0.85, 0.7), turn=(180, 0, 0), spot_size=1.6)
    light("AREA", (0, 4, 3.4), 15, (0.7, 0.8, 1), turn=(180, 0, 0), size=0.6)


def atrium():
    """Two textured storeys: a skylight over a gallery, stairs, and a lamp upstairs."""
    bricks = tiles((0.7, 0.4, 0.3), (0.6, 0.45, 0.35), 64, 1)
    shell(6.2, tiles((0.85, 0.83, 0.8), (0.25, 0.25, 0.3), 32, 2), bricks, leave="r")
    slab((-8.2, -4.7, 6.2), (2, 4.7, 6.4), PLASTER)
    slab((4, -4.7, 6.2), (8.2, 4.7, 6.4), PLASTER)
    for south, north in ((-4.7, -1), (1, 4.7)):
        slab((2, south, 6.2), (4, north, 6.4), PLASTER)
    boards = tiles((0.55, 0.38, 0.2), (0.5, 0.33, 0.18), 16, 3)
    slab((-8, -4.5, 2.8), (-1, 4.5, 3), boards)
    slab((-1.08, -3.2, 3), (-1, 4.5, 4), boards)
    for step in range(14):
        slab((2.9 - 0.3 * step, -4.5, 0), (3.2 - 0.3 * step, -3.3, 3 / 14 * (step + 1)), boards)
    slab((-3.5, 0.6, 0), (-3.42, 4.5, 2.8), bricks)
    sky((0.45, 0.6, 1), 1.5)
    light("SUN", (0, 0, 9), 4, (1, 0.95, 0.85), turn=(-25, 10, 0))
    light("POINT", (-5, 1, 5.4), 80, (1, 0.8, 0.6))


def street():
    """A street at night, with an arcade, a lit shop window and one lamp."""
    slab((-30, -20, -0.2), (30, 20, 0), tiles((0.45, 0.45, 0.47), (0.38, 0.38, 0.4), 128, 4))
    slab((-20, 4.5, 0), (12, 12, 7), tiles((0.75, 0.7, 0.6), (0.7, 0.62, 0.5), 24, 5))
    slab((-20, -12, 0), (12, -4.5, 7), (0.35, 0.2, 0.15))
    slab((-12, -4.5, 0), (-8, 4.5, 7), STONE)
    slab((-8, -4.5, 3), (1, -1.6, 7), (0.35, 0.2, 0.15))
    for x in (-5.5, 0.7):
        column(x, -1.8, 0.15, 3, STONE)
    slab((0, 4.45, 0.8), (2.5, 4.5, 2.4), (1, 0.8, 0.5), glow=2.5)
    light("SPOT", (-4, 2.5, 4.5), 400, (1, 0.75, 0.45), spot_size=1.9)
    sky((0.02, 0.03, 0.07), 1)


def offices():
    """Two textured storeys with ceiling panels. The back room is lit only through its doorway."""
    carpet = tiles((0.35, 0.4, 0.5), (0.3, 0.35, 0.45), 32, 6)
    shell(5.8, carpet, tiles((0.85, 0.85, 0.8), (0.8, 0.8, 0.76), 12, 7))
    slab((-8, -4.5, 2.7), (0.5, 4.5, 2.9), PLASTER)
    slab((-2.5, -4.5, 0), (-2.42, -1.6, 2.7), PLASTER)
    slab((-2.5, 1.6, 0), (-2.42, 4.5, 2.7), PLASTER)
    slab((1, -4.3, 0), (3, -3.5, 0.75), WOOD)
    for x, y, z in ((3.5, -2, 5.75), (3.5, 2, 5.75), (-4, 0, 5.75)):
        light("AREA", (x, y, z), 45, (0.95, 1, 1), shape="RECTANGLE", size=1.2, size_y=0.3)
    light("POINT", (2, -3.9, 1.15), 8, (1, 0.7, 0.4))


ROOMS = (cellar, overcast, uplights, atrium, street, offices)
