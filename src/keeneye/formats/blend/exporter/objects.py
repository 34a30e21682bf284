"""Turns whatever a render would show into plain mesh objects.

The glTF exporter reads the viewport's state, and knows only some kinds of instance.
"""

import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import bpy

from .glb import TRUE_NAME
from .markers import is_described

_RAYS = ("visible_camera", "visible_shadow", "visible_diffuse")
_SMOOTH_ENOUGH = 2  # levels of subdivision, after which a shape barely changes
_UNUSED = 2**31 - 1  # pads a `persistent_id`
_WITHOUT_FACES = {"VOLUME", "CURVES", "POINTCLOUD", "GPENCIL", "GREASEPENCIL"}


class RenderedObjects(NamedTuple):
    """The objects of the view layer that matter."""

    meshes: list[Any]  # what a camera sees
    unseen: list[Any]  # meshes that only other rays can meet
    markers: list[Any]  # empties and armatures
    lamps: list[Any]


def make_editable() -> None:
    """Leaves Edit Mode, and makes all linked data local."""
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    if bpy.data.libraries:
        bpy.ops.object.make_local(type="ALL")


def show_as_rendered(scene: Any) -> None:
    """Makes the viewport show what a render would."""
    # A spawn point is no less one for being kept out of renders.
    for each in list(bpy.context.view_layer.objects):
        if each.type == "ARMATURE" or (each.type == "EMPTY" and each.instance_type == "NONE"):
            each.hide_render = False
            _link(scene, each)
    for each in [*bpy.data.collections, *bpy.data.objects]:
        each.hide_viewport, each.hide_select = each.hide_render, False
    for each in bpy.data.objects:
        each.driver_remove("hide_viewport")
        each.show_instancer_for_viewport = each.show_instancer_for_render
        for modifier in each.modifiers:
            modifier.show_viewport = modifier.show_render
            if modifier.type == "SUBSURF":
                modifier.levels = max(modifier.levels, min(modifier.render_levels, _SMOOTH_ENOUGH))
    for settings in bpy.data.particles:
        settings.display_percentage, settings.display_method = 100, "RENDER"
    _reveal(bpy.context.view_layer.layer_collection)
    for each in bpy.context.view_layer.objects:
        each.hide_set(False)


def lineage(instance: Any) -> list[str]:
    """The names of an entry of `object_instances`, and of the objects that it is under."""
    names = [instance.object.name]
    parent = instance.parent if instance.is_instance else instance.object.parent
    while parent:
        names.append(parent.name)
        parent = parent.parent
    return names


def name_of(each: Any) -> str:
    """The name that the user knows an object by, even if it is a copy."""
    return str(each.get(TRUE_NAME, each.name))


def rendered_objects(scene: Any) -> RenderedObjects:
    """Applies modifiers, except on what bones or shape keys move, and makes instances real."""
    graph = bpy.context.evaluated_depsgraph_get()
    meshes: dict[Any, Any] = {}
    instancers: set[Any] = set()
    kept, copies, markers = [], [], []
    for instance in graph.object_instances:
        shown, original = instance.object, instance.object.original
        parent = instance.parent.original if instance.is_instance else None
        instancers.add(parent)
        if shown.type == "LIGHT":
            copies.append(_Copy.of(instance, original.data))
        elif shown.type in ("EMPTY", "ARMATURE") and not parent:
            markers.append(original)
        elif shown.type == "EMPTY":
            copies.append(_Copy.of(instance, None))
        elif shown.type in _WITHOUT_FACES:
            warnings.warn(f"{original.name!r} is left out: it has no faces", stacklevel=1)
        elif shown.type == "MESH" and instance.show_self and len(shown.data.polygons):
            if parent:
                copies.append(_Copy.of(instance, _mesh_of(shown, meshes)))
            else:
                kept.append((original, None if _deforms(original) else _mesh_of(shown, meshes)))
    instancers.discard(None)
    shown_meshes = {each for each, _ in kept}
    stand_ins = {each: _stand_in(scene, each) for each in instancers - shown_meshes - {*markers}}
    for each in instancers:
        each.instance_type = "NONE"
    for each, mesh in kept:
        if mesh and mesh != each.data:
            each.modifiers.clear()
            each.data = mesh
            for slot in each.material_slots:
                slot.link = "DATA"
    made = [each.make(scene, stand_ins) for each in copies]
    _reunite_markers(copies, made)
    markers += [*stand_ins.values(), *(each for each in made if each.type == "EMPTY")]
    surfaces = [each for each, _ in kept] + [each for each in made if each.type == "MESH"]
    bpy.context.view_layer.update()
    lamps = [each for each in made if each.type == "LIGHT"]
    seen = [each for each in surfaces if each.visible_camera]
    unseen = [each for each in surfaces if not each.visible_camera]
    return RenderedObjects(seen, unseen, markers, lamps)


class _Copy(NamedTuple):
    """What is needed of an instance. Blender frees each as soon as it gives the next."""

    source: Any
    data: Any
    parent: Any
    matrix: Any
    path: tuple[int, ...]  # its index in its collection, then that of each instancer above it

    @staticmethod
    def of(instance: Any, data: Any) -> "_Copy":
        parent = instance.parent.original if instance.is_instance else None
        path = tuple(each for each in instance.persistent_id if each != _UNUSED)
        return _Copy(instance.object.original, data, parent, instance.matrix_world.copy(), path)

    def make(self, scene: Any, stand_ins: dict[Any, Any]) -> Any:
        made = bpy.data.objects.new(self.source.name, self.data)
        scene.collection.objects.link(made)
        made[TRUE_NAME] = self.source.name
        _copy_properties(self.source, made)
        made.color = self.source.color
        for ray in _RAYS:
            setattr(made, ray, getattr(self.source, ray) and getattr(self.parent, ray, True))
        made.matrix_basis = self.matrix
        if self.parent and self.parent.matrix_world.determinant():
            made.parent = stand_ins.get(self.parent, self.parent)
            made.matrix_parent_inverse = self.parent.matrix_world.inverted()
        return made


def _reunite_markers(copies: list[_Copy], made: list[Any]) -> None:
    """Instances come flat. This puts back under a character, or a group of stops, what it holds."""
    pairs = [(copy, each) for copy, each in zip(copies, made, strict=True) if copy.parent]
    empties = [(copy, each) for copy, each in pairs if each.type == "EMPTY"]
    beside = {(copy.parent, copy.path[1:], copy.source): (copy, each) for copy, each in empties}
    above = {(copy.parent, copy.path): (copy, each) for copy, each in empties}

    def holder(copy: _Copy) -> tuple[_Copy, Any] | None:
        parent = copy.source.parent
        while parent and (copy.parent, copy.path[1:], parent) not in beside:
            parent = parent.parent
        place = copy.parent, copy.path[1:]
        return beside[(*place, parent)] if parent else above.get(place)

    for copy, each in pairs:
        found = top = holder(copy)
        while top and not is_described(top[0].source):
            top = holder(top[0])
        is_marker = each.type == "EMPTY" and not copy.source.is_instancer
        if found and (top or is_marker) and found[0].matrix.determinant():
            each.parent, each.matrix_parent_inverse = found[1], found[0].matrix.inverted()


def _stand_in(scene: Any, instancer: Any) -> Any:
    """An empty that follows an instancer which is not itself exported, and takes its name."""
    empty = bpy.data.objects.new(instancer.name, None)
    scene.collection.objects.link(empty)
    empty[TRUE_NAME] = instancer.name
    _copy_properties(instancer, empty)
    empty.parent = instancer.parent
    if empty.parent:
        empty.matrix_parent_inverse = empty.parent.matrix_world.inverted_safe()
    empty.matrix_basis = instancer.matrix_world
    return empty


def _copy_properties(source: Any, target: Any) -> None:
    for key, value in source.items():
        target[key] = value


def _mesh_of(shown: Any, meshes: dict[Any, Any]) -> Any:
    """An evaluated object's mesh, which is shared wherever Blender shares it."""
    materials = [slot.material and slot.material.original for slot in shown.material_slots]
    original = shown.original
    is_plain = original.type == "MESH" and not original.modifiers and not original.data.shape_keys
    if is_plain and materials == list(original.data.materials):
        return original.data
    key = shown.data.as_pointer(), *materials
    if key not in meshes:
        meshes[key] = mesh = bpy.data.meshes.new_from_object(shown)
        for index, material in enumerate(materials[: len(mesh.materials)]):
            mesh.materials[index] = material
    return meshes[key]


def _deforms(each: Any) -> bool:
    keys = each.data.shape_keys
    has_bones = any(m.type == "ARMATURE" and m.object and m.show_render for m in each.modifiers)
    return has_bones or bool(keys and not each.modifiers)


def _link(scene: Any, each: Any) -> None:
    with suppress(RuntimeError):  # It is there already.
        scene.collection.objects.link(each)


def _reveal(layer: Any) -> None:
    layer.hide_viewport = False
    for child in layer.children:
        _reveal(child)
