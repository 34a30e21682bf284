"""Chooses the part of a world whose light is baked."""

from collections.abc import Sequence

import numpy as np

from keeneye.core.arrays import Doubles, Records, Triple
from keeneye.core.color import to_linear
from keeneye.geometry.mesh import Mesh
from keeneye.geometry.texture import Texture
from keeneye.lighting.static_scene import DOORWAY, StaticScene, glow_of
from keeneye.scene.doors import Doors, facing_of
from keeneye.scene.entity_table import EntityTable
from keeneye.scene.lights import Lamp, light_row
from keeneye.spatial.light_tables import LIGHT
from keeneye.spatial.tlas import build_tlas

MOST_DOORWAYS = 128  # No baked light passes through further doors when they are opened.
_SMALLEST_DOORWAY = 0.1  # square metres; a handle may have the kind of its door
_BUILDING = ("wall", "floor", "ceiling")
_LEAF = 0.6, 1.5, 0.2  # What is wider, taller and thinner is a door, whatever its kind.
_WIDER_THAN_A_PERSON = 2.0  # metres


def static_part(
    table: EntityTable,
    doors: Doors,
    lamps: Sequence[Lamp],
    sky: Triple | Texture,
    brightness: float,
) -> StaticScene:
    """What stands still and is no figure. Of what has a kind or a rig, and so may be carried off,
    it takes only the parts of a building, what is large, and what glows. Hold the table's lock."""
    table.build_shapes()
    live, _, identities, *_ = table.listing()
    instances, owned = table.copy_rows(live)
    shapes = owned[:]
    still = np.asarray(~np.hstack([instances["velocity"], instances["angular_velocity"]]).any(1))
    doorways, is_door = [], np.zeros(len(instances), bool)
    for row, each in enumerate(identities):
        may_be = each.kind not in (None, *_BUILDING) and isinstance(each.model, Mesh)
        if (may_be or each.kind == "door") and (shut := doors.shut_pose(int(instances["id"][row]))):
            centre, axes = _box_of(shut[2])
            width, height, thickness = np.linalg.norm(axes, axis=1)
            is_leaf = width > _LEAF[0] and height > _LEAF[1] and thickness < _LEAF[2]
            if each.kind == "door" or (is_leaf and still[row]):
                instances["position"][row], instances["rotation"][row], _ = shut
                still[row] = is_door[row] = True
                doorways.append((instances["id"][row], centre, axes))
    build_tlas(instances)  # for the bounds
    widths = (instances["bounds"][:, 3:5] - instances["bounds"][:, :2]).max(axis=1)
    is_level = [
        each.kind in _BUILDING or (each.kind is None and isinstance(each.model, Mesh))
        for each in identities
    ]
    chosen = np.array(is_level, bool) | is_door | (widths >= _WIDER_THAN_A_PERSON)
    chosen |= glow_of(instances, shapes).any(axis=1)
    chosen &= still & (instances["layers"] != 0) & ~np.isin(instances["id"], list(table.figures))
    openings: Records = np.array(doorways, DOORWAY)
    areas = np.linalg.norm(openings["axes"][:, :2], axis=2).prod(axis=1)
    openings = openings[areas > _SMALLEST_DOORWAY]
    return StaticScene(
        instances[chosen],
        shapes[chosen],
        openings[np.isin(openings["id"], instances["id"][chosen])][:MOST_DOORWAYS],
        np.array([light_row(each) for each in lamps], LIGHT),
        sky if isinstance(sky, Texture) else None,
        brightness * (1.0 if isinstance(sky, Texture) else float(to_linear(sky).mean())),
    )


def _box_of(triangles: Doubles) -> tuple[Doubles, Doubles]:
    """The centre of a door, and its edges: the width, the height and the thickness."""
    across, up = facing_of(triangles), np.array([0.0, 0.0, 1.0])
    axes = np.array([np.cross(up, across), up, across])
    places = triangles.reshape(-1, 3) @ axes.T
    sizes = np.maximum(np.ptp(places, axis=0), 1e-3)
    order = [0, 2, 1] if sizes.argmin() == 1 else [0, 1, 2]  # a hatch
    return (places.min(axis=0) + places.max(axis=0)) / 2 @ axes, (axes * sizes[:, None])[order]
