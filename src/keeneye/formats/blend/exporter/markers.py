"""Readies empties and curves for export, since they may be characters, patrols or expectations."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from .glb import TRUE_NAME, encode_srgb

MARKER = "KEENEYE_marker"

_DEFINING = ("mind", "hidden_for", "seen_within")
_SHAPES = {"SINGLE_ARROW": "arrow", "CUBE": "cube", "SPHERE": "sphere"}
_MOST_POINTS = 20_000  # of a line; more is hair or wire, not a route


def is_described(each: Any) -> bool:
    """Whether an object's properties make it a character or an expectation."""
    return any(key in each for key in _DEFINING)


def prepare_markers(scene: Any) -> set[str]:
    """Returns the names of the scene's characters, their stops and expectations, hidden or not."""
    objects = list(dict.fromkeys(_with_instanced(scene.objects, set())))
    described = {each.name for each in objects if is_described(each)}
    graph = bpy.context.evaluated_depsgraph_get()
    lines = {each: _line_of(each, graph) for each in objects}
    for each in objects:
        if each.type == "EMPTY" or lines[each] or each.name in described:
            _make_portable(each)
        if each.type == "EMPTY" and each.empty_display_type in _SHAPES:
            shape = _SHAPES[each.empty_display_type]
            each[MARKER] = {"shape": shape, "size": each.empty_display_size}
        if each.type == "EMPTY" and each.name in described and not _is_rendered(each, scene):
            each.instance_type = "NONE"  # Only what it shows is hidden.
        if "mind" in each and (followed := _followed_curve(each)):
            each["patrol"] = followed.name
        if line := lines[each]:
            _add_twin(each, line)
    # A marker is no less one for being kept out of renders, by itself or with its collection.
    instancers = [each for each in objects if each.instance_type == "COLLECTION"]
    for collection in {each.instance_collection for each in instancers} - {None}:
        for each in list(collection.all_objects):
            if each.type == "EMPTY" and each.instance_type == "NONE":
                each.hide_render = False
                with suppress(RuntimeError):  # It is there already.
                    collection.objects.link(each)
    bpy.context.view_layer.update()
    stops = (e for e in objects if (e.type == "EMPTY" or lines[e]) and _is_under_character(e))
    return described | {each.name for each in stops}


def warn_of_lost(wanted: set[str], exported: set[str]) -> None:
    """Warns of each of the `wanted` names that is not read as its maker meant."""
    for name in sorted(wanted):
        each = bpy.data.objects[name]
        if is_described(each) and each.type not in ("EMPTY", "ARMATURE", "MESH"):
            warnings.warn(f"{name!r} is no character or expectation: it is no empty", stacklevel=1)
        elif name not in exported:
            why = "it is disabled in renders, or its collection is excluded"
            warnings.warn(f"{name!r} is left out: {why}", stacklevel=1)


def _followed_curve(each: Any) -> Any:
    """The curve of Blender's own Follow Path, unless the character is given another patrol."""
    curves = [c.target for c in each.constraints if c.type == "FOLLOW_PATH" and not c.mute]
    has_other = "patrol" in each or any(c.type in ("EMPTY", "CURVE") for c in each.children)
    found = (curve for curve in (*curves, each.parent) if curve and curve.type == "CURVE")
    return None if has_other else next(found, None)


def _is_under_character(each: Any) -> bool:
    return bool(each.parent) and ("mind" in each.parent or _is_under_character(each.parent))


def _with_instanced(objects: Any, seen: set[Any]) -> Iterator[Any]:
    for each in objects:
        yield each
        if each.instance_type == "COLLECTION" and each.instance_collection not in {*seen, None}:
            seen.add(each.instance_collection)
            yield from _with_instanced(each.instance_collection.all_objects, seen)


def _is_rendered(each: Any, scene: Any) -> bool:
    def holds(collection: Any) -> bool:
        found = each.name in collection.objects or any(map(holds, collection.children))
        return found and not collection.hide_render

    return not each.hide_render and (each.name not in scene.objects or holds(scene.collection))


def _make_portable(each: Any) -> None:
    """The glTF exporter fails on inf, and drops a group that holds a pointer."""
    for key, value in list(each.items()):
        plain = _plain(value)
        if key == "color" and is_described(each) and _is_linear_color(each, key):
            plain = encode_srgb(np.array(plain[:3])).tolist()
        if plain != _plain(value, False):
            with suppress(TypeError):  # Blender has no list of both numbers and strings.
                each["KEENEYE_trial"] = plain
                del each[key], each["KEENEYE_trial"]
                each[key] = plain


def _plain(value: Any, portable: bool = True) -> Any:
    if hasattr(value, "to_dict") or isinstance(value, dict):
        return {key: _plain(each, portable) for key, each in value.items()}
    if hasattr(value, "to_list") or isinstance(value, list):
        return [_plain(each, portable) for each in value]
    if portable and isinstance(value, bpy.types.Object):
        return {"name": value.name, "type": "Object"}
    if portable and isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def _is_linear_color(each: Any, key: str) -> bool:
    is_array = hasattr(each[key], "to_list")
    return is_array and each.id_properties_ui(key).as_dict().get("subtype") == "COLOR"


def _line_of(each: Any, graph: Any) -> dict[str, Any] | None:
    """A curve without its thickness, or a mesh of only edges, in glTF's axes."""
    if each.type == "MESH" and len(each.data.edges) and not len(each.data.polygons):
        mesh, controls = each.data, []
    elif each.type == "CURVE":
        splines = each.data.splines
        controls = [p.co[:3] for s in splines for p in (*s.bezier_points, *s.points)]
        if not 0 < len(controls) <= _MOST_POINTS // 64:
            return None
        mesh = bpy.data.meshes.new_from_object(each.evaluated_get(graph))
        if len(mesh.polygons) or not len(mesh.edges):
            mesh = _bare_curve(each.data)
    else:
        return None
    if not len(mesh.edges) or len(mesh.vertices) > _MOST_POINTS:
        return None
    points = np.array([vertex.co for vertex in mesh.vertices])
    knots = [int(np.linalg.norm(points - at, axis=1).argmin()) for at in controls]
    return {
        "points": np.nan_to_num(points[:, [0, 2, 1]] * (1, 1, -1)).tolist(),
        "edges": [edge.vertices[:] for edge in mesh.edges],
        "knots": knots if each.type == "CURVE" else list(range(len(points))),
    }


def _bare_curve(data: Any) -> Any:
    bare = data.copy()
    bare.dimensions, bare.bevel_object, bare.bevel_depth, bare.extrude = "3D", None, 0, 0
    holder = bpy.data.objects.new("bare", bare)
    mesh = bpy.data.meshes.new_from_object(holder)
    bpy.data.objects.remove(holder)
    return mesh


def _add_twin(each: Any, line: dict[str, Any]) -> None:
    """An empty that carries the line of a curve, which the glTF exporter would drop."""
    twin = bpy.data.objects.new(each.name, None)
    twin[TRUE_NAME], twin[MARKER] = each.name, line
    twin.parent, twin.parent_type, twin.parent_bone = (
        each.parent,
        each.parent_type,
        each.parent_bone,
    )
    twin.matrix_parent_inverse, twin.matrix_basis = each.matrix_parent_inverse, each.matrix_basis
    if each.constraints:
        twin.constraints.new("COPY_TRANSFORMS").target = each
    for collection in each.users_collection:
        is_locked = collection.library or collection.override_library
        if not is_locked or each.name in bpy.context.view_layer.objects:
            with suppress(RuntimeError):  # It is there already.
                (bpy.context.scene.collection if is_locked else collection).objects.link(twin)
