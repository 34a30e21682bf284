"""Levels with Blender's default gloss, and with glass, metal and fixtures round their lamps.

This runs in Blender's Python. The eye and the free floor are as in `rooms`.
"""

import bpy
from parts import (
    PLASTER,
    STONE,
    WOOD,
    bulb,
    column,
    dressed,
    hdri,
    light,
    node,
    north_wall,
    principled,
    shader,
    shell,
    sky,
    slab,
    thicken,
    tiles,
    tube,
)

WHITE, WARM, PAPER = (1, 1, 1), (1, 0.8, 0.6), (0.85, 0.75, 0.6)
WINDOWS = [(-5, -3), (-1, 1), (2.5, 4.5)]


def _noisy(times):
    """Cycles finds light that has been through glass only by chance, and needs more samples."""
    bpy.context.scene["noise"] = times


def _room(floor=None, leave=""):
    wall = principled(PLASTER)
    shell(3, floor or principled(WOOD), wall, leave, roof=principled((0.8, 0.8, 0.8)))
    slab((-3, -4.5, 0), (-2.9, -1.2, 3), principled((0.25, 0.35, 0.3)))
    slab((0.5, -4.4, 0), (2.5, -3.6, 0.8), principled((0.05, 0.06, 0.1)))
    if "n" in leave:
        north_wall(3, wall, WINDOWS, 0.9, 2.5)


def _glass(roughness):
    return principled(WHITE, Transmission_Weight=1, Roughness=roughness)


def _cloth(share):
    def build(tree):
        sides = node(tree, "BsdfDiffuse", PAPER), node(tree, "BsdfTranslucent", PAPER)
        return node(tree, "MixShader", share, *sides)

    return shader(build)


def _upright(place, material):
    """One face, which covers a window and looks into the room."""
    bpy.ops.mesh.primitive_plane_add(size=2.3, location=place, rotation=(1.5708, 0, 0))
    dressed(material)


def _glaze(materials):
    for (start, end), material in zip(WINDOWS, materials, strict=True):
        slab((start, 4.59, 0.9), (end, 4.61, 2.5), material)
    slab((-40, -40, -0.4), (40, 40, -0.2), principled((0.15, 0.2, 0.1)))


def _nishita(strength, **settings):
    sky(lambda tree: node(tree, "TexSky", **settings), strength)


def panes():
    """Sun and sky behind clear glass."""
    _room(leave="n")
    _glaze([_glass(0)] * 3)
    sky((0.6, 0.75, 1), 3)
    light("SUN", (0, 0, 9), 5, turn=(-55, 15, 0))


def trick_panes():
    """A Nishita sky behind the three usual ways to let its sun in, over a varnished floor."""

    def unless_shadow(tree):
        ray = node(tree, "LightPath").node.outputs["Is Shadow Ray"]
        glass = node(tree, "BsdfGlass", WHITE, 0)
        return node(tree, "MixShader", ray, glass, node(tree, "BsdfTransparent"))

    def thin(tree):
        mirror = node(tree, "BsdfAnisotropic", WHITE, 0)
        return node(tree, "MixShader", 0.08, node(tree, "BsdfTransparent"), mirror)

    _room(principled(tiles((0.5, 0.35, 0.2), (0.42, 0.3, 0.18), 24, 1), Roughness=0.25), "n")
    _glaze([principled((0.6, 0.7, 0.8), Alpha=0.15), shader(thin), shader(unless_shadow)])
    _nishita(0.2, sun_elevation=0.6, sun_rotation=0.3)


def curtains():
    """Sun and sky behind a frosted pane and two translucent blinds."""
    _room(leave="n")
    _glaze([_glass(0.4), *[principled(WHITE, Alpha=0)] * 2])
    for x in (0, 3.5):
        _upright((x, 4.47, 1.7), _cloth(0.6))
    sky((0.6, 0.75, 1), 2)
    light("SUN", (0, 0, 9), 6, turn=(-55, 15, 0))
    _noisy(2)


def lanterns():
    """A lamp in a box of glass, and a glowing bulb in one whose glass has a thickness."""
    _room()
    slab((1.8, 1.3, 2), (2.2, 1.7, 2.5), shader(lambda tree: node(tree, "BsdfGlass", WHITE, 0)))
    light("POINT", (2, 1.5, 2.25), 150, WARM, shadow_soft_size=0.12)
    thicken(slab((-4.2, -0.2, 2), (-3.8, 0.2, 2.5), _glass(0)), 0.005)
    bulb((-4, 0, 2.25), 0.12, principled(WARM, 150))
    _noisy(5)


def globes():
    """Lamps in frosted globes, one of which has a thickness."""
    _room()
    bulb((2, 1.5, 2.4), 0.22, _glass(0.5))
    bpy.ops.object.shade_smooth()
    light("POINT", (2, 1.5, 2.4), 100, WARM, shadow_soft_size=0.03)
    thicken(bulb((-4, 0.5, 2.4), 0.25, _glass(0.35)), 0.005)
    bpy.ops.object.shade_smooth()
    light("POINT", (-4, 0.5, 2.4), 60)
    _noisy(4)


def shades():
    """A standard lamp with a translucent drum, and a paper ball."""
    _room()
    tube((2, 3.4, 1.5), 0.22, 0.4, _cloth(0.5))
    light("POINT", (2, 3.4, 1.5), 60, WARM, shadow_soft_size=0.03)
    bulb((-1, -1.5, 2.4), 0.3, _cloth(0.7))
    light("POINT", (-1, -1.5, 2.4), 50, shadow_soft_size=0.03)
    _noisy(2)


def cove():
    """Strips that shine up from behind a ledge."""
    _room()
    white = principled((0.8, 0.8, 0.8))
    for side in (-1, 1):
        near, far = sorted((4.15 * side, 4.5 * side))
        slab((-8, near, 2.65), (8, far, 2.68), white)
        slab((-8, 4.15 * side - 0.01, 2.65), (8, 4.15 * side + 0.01, 2.78), white)
        strip = {"shape": "RECTANGLE", "size": 9, "size_y": 0.05}
        light("AREA", (side, 4.35 * side, 2.7), 120, WARM, turn=(180, 0, 0), **strip)


def cans():
    """Point lamps and spots, up in white tubes."""
    _room()
    for x, y, kind in ((3, -2, "POINT"), (2, 2.5, "POINT"), (-1, 0, "SPOT"), (-5, 2, "POINT")):
        tube((x, y, 2.88), 0.09, 0.24, principled((0.8, 0.8, 0.8)))
        light(kind, (x, y, 2.92), 80, WARM, shadow_soft_size=0.02)
    _noisy(2)


def steel():
    """A floor and columns of metal."""
    _room(principled((0.55, 0.56, 0.58), Metallic=1, Roughness=0.35))
    for x in (-4, 0):
        column(x, 3.6, 0.35, 3, principled((0.9, 0.6, 0.3), Metallic=1, Roughness=0.2))
    light("POINT", (2, 1, 2.5), 120, shadow_soft_size=0.1)
    light("AREA", (-3, 1.5, 2.95), 60, size=1)


def lobby():
    """Dark, polished tiles under ceiling panels."""
    _room(principled(tiles((0.3, 0.3, 0.32), (0.15, 0.15, 0.16), 16, 2), Roughness=0.12))
    for x, y in ((3, -2), (2, 2), (-2, 1.5)):
        light("AREA", (x, y, 2.95), 40, size=0.8)
    slab((-7.99, 0, 1), (-7.95, 3, 2.2), principled((0.3, 0.6, 1), 2))


def _yard(ground):
    slab((-40, -40, -0.2), (40, 40, 0), ground)
    bricks = principled(tiles((0.6, 0.35, 0.25), (0.5, 0.3, 0.22), 48, 3))
    slab((-14, 4.5, 0), (2, 10, 5), bricks)
    slab((-12, -9, 0), (-8, 1, 3.5), principled(PLASTER))
    slab((-7, -6, 2.6), (1, -1.5, 2.8), principled((0.08, 0.08, 0.09)))
    slab((-7, -6.2, 0), (1, -6, 2.8), principled(STONE))
    for x in (-6.5, 0.7):
        column(x, -1.7, 0.1, 2.6, principled((0.4, 0.4, 0.42), Metallic=1, Roughness=0.4))


def sunset():
    """Asphalt under an HDRI with a low sun."""
    _yard(principled((0.05, 0.05, 0.055)))
    hdri("sunset", 1)


def courtyard():
    """Paving under an HDRI with no sun."""
    _yard(principled(tiles((0.5, 0.48, 0.45), (0.35, 0.35, 0.35), 128, 4)))
    hdri("courtyard", 0.6)


def wet_night():
    """Wet asphalt under a night HDRI and a street lamp."""
    _yard(principled((0.04, 0.04, 0.045), Roughness=0.2))
    hdri("night", 0.4)
    light("SPOT", (-3, 2, 4.5), 500, WARM, spot_size=2.2, shadow_soft_size=0.1)


def noon():
    """A Nishita sky at its own strength, with the exposure turned down."""
    _yard(principled((0.12, 0.11, 0.1)))
    _nishita(1, sun_elevation=0.8, sun_rotation=-1)
    bpy.context.scene.view_settings.exposure = -4


def studio():
    """A Nishita sky at its own strength, behind glass of one face and a net curtain."""
    _room(principled(tiles((0.7, 0.6, 0.45), (0.62, 0.5, 0.38), 32, 5), Roughness=0.35), "n")
    slab((-40, -40, -0.4), (40, 40, -0.2), principled((0.2, 0.2, 0.18)))
    for x, y, material in ((-4, 4.6, _glass(0)), (0, 4.6, _glass(0)), (3.5, 4.6, _glass(0.05))):
        _upright((x, y, 1.7), material)
    _upright((-4, 4.4, 1.7), _cloth(0.7))
    _nishita(1, sun_elevation=0.45, sun_rotation=-0.5)
    bpy.context.scene.view_settings.exposure = -2
    _noisy(2)


def parlour():
    """Glowing bulbs in a shade and in a tinted, frosted globe, and a lamp in a shadowless one."""
    _room(principled(tiles((0.5, 0.2, 0.18), (0.4, 0.3, 0.2), 64, 6), Roughness=0.8))
    tube((1.5, -2.8, 1.7), 0.25, 0.35, _cloth(0.4))
    bulb((1.5, -2.8, 1.7), 0.04, principled(WARM, 500))
    thicken(bulb((0, 2.5, 2.3), 0.2, principled(PAPER, Transmission_Weight=1)), 0.004)
    bulb((0, 2.5, 2.3), 0.05, principled(WHITE, 300))
    bulb((-5, 1, 2.3), 0.18, _glass(0.2)).visible_shadow = False
    light("POINT", (-5, 1, 2.3), 15, WARM, shadow_soft_size=0.05)
    _noisy(3)


def gallery():
    """A glowing strip over a dropped ceiling, and discs in steel cans, over mottled concrete."""
    floor = principled((0.25, 0.25, 0.24))
    tree = floor.node_tree
    mottle = node(tree, "Math", node(tree, "TexNoise"), 0.6, operation="MULTIPLY")
    tree.links.new(mottle, tree.nodes["Principled BSDF"].inputs["Roughness"])
    _room(floor)
    slab((-2, -1, 2.7), (4, 3.9, 2.75), principled((0.8, 0.8, 0.8)))
    slab((-1.9, 3.7, 2.76), (3.9, 3.74, 2.78), principled(WHITE, 120))
    for x, y in ((2.5, -2.5), (-1, -2.5), (-5, 1)):
        tube((x, y, 2.85), 0.1, 0.3, principled((0.8, 0.8, 0.8), Metallic=1, Roughness=0.4))
        light("AREA", (x, y, 2.95), 12, WARM, shape="DISK", size=0.12)


def plaza():
    """A steel deck, a glass screen and glossy paint, under the HDRI of a city."""
    _yard(principled(tiles((0.3, 0.3, 0.3), (0.22, 0.22, 0.24), 96, 7), Roughness=0.4))
    slab((-2, -1, 0), (4.5, 3, 0.01), principled((0.45, 0.45, 0.47), Metallic=1, Roughness=0.5))
    slab(
        (-7, -3.52, 0),
        (1, -3.5, 2.6),
        principled((0.8, 0.8, 0.8), Transmission_Weight=1, Roughness=0),
    )
    slab((2.5, 3.3, 0), (4, 4.5, 1.4), principled((0.3, 0.02, 0.02), Roughness=0.15))
    hdri("city", 0.7)


def foundry():
    """A floor of metal and ribs of steel, between coloured walls and lamps."""
    _room(principled((0.6, 0.6, 0.62), Metallic=1, Roughness=0.3))
    slab((-8, 4.4, 0), (8, 4.5, 3), principled((0.6, 0.12, 0.05)))
    ribs = principled((0.7, 0.7, 0.72), Metallic=1, Roughness=0.35)
    for x in (-6, -3.5, -1, 1.5):
        slab((x, -4.5, 2.7), (x + 0.25, 4.5, 3), ribs)
        for y in (-4.5, 4.1):
            slab((x, y, 0), (x + 0.25, y + 0.4, 2.7), ribs)
    light("AREA", (0.3, 1, 2.95), 70, (0.6, 0.8, 1), shape="RECTANGLE", size=0.5, size_y=2)
    light("POINT", (-4.8, 2.5, 2.2), 60, (1, 0.6, 0.3), shadow_soft_size=0.1)
    slab((-7.99, -1, 1), (-7.95, 1.5, 1.8), principled((0.1, 1, 0.4), 4))


def tubes():
    """Glowing tubes, 10 cm under the ceiling."""
    _room(principled((0.3, 0.3, 0.3)))
    for x, y, turn in (
        (2.5, -1.5, (0, 1.5708, 0)),
        (1.5, 2, (1.5708, 0, 0)),
        (-3, 1, (0, 1.5708, 0)),
    ):
        shape = {"vertices": 12, "radius": 0.02, "depth": 1.5, "rotation": turn}
        bpy.ops.mesh.primitive_cylinder_add(location=(x, y, 2.9), **shape)
        dressed(principled((0.9, 0.95, 1), 60))


def porch():
    """Lamps in lanterns of four panes, each 4 mm thick, with a cap and a base of iron."""
    _room()
    iron = principled((0.03, 0.03, 0.03))
    for x, y in ((3, 1.2), (0.5, -2), (-4, 1.5)):
        for side in (-0.15, 0.15):
            slab((x + side - 0.002, y - 0.145, 2), (x + side + 0.002, y + 0.145, 2.4), _glass(0.1))
            slab((x - 0.145, y + side - 0.002, 2), (x + 0.145, y + side + 0.002, 2.4), _glass(0.1))
        for z in (1.98, 2.4):
            slab((x - 0.16, y - 0.16, z), (x + 0.16, y + 0.16, z + 0.02), iron)
        light("POINT", (x, y, 2.2), 40, WARM, shadow_soft_size=0.03)
    _noisy(4)


ROOMS = (
    *(panes, trick_panes, curtains, lanterns, globes, shades, cove, cans),
    *(steel, lobby, sunset, courtyard, wet_night, noon),
    *(studio, parlour, gallery, plaza),
    *(foundry, tubes, porch),
)
