"""Adds guards, patrols, spawns and expectations: plain objects that mean the same without us."""

import re
from typing import ClassVar

import bpy
from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from mathutils import Vector

from . import markers
from .session import unit_of

_AT_THE_FEET = 0.05  # metres above the cursor, from which the floor is looked for

# The keys that the panel offers: a label, a value to start from, and how Blender shows it.
GUARD_KEYS = {
    "speed": ("Speed", 1.2, {"min": 0, "description": "Metres a second on patrol"}),
    "settings.pause": ("Pause", 2.0, {"min": 0, "description": "Seconds at each stop"}),
    "settings.suspicion.observance": (
        "Observance",
        1.0,
        {"min": 0, "description": "Multiplies how fast it grows suspicious"},
    ),
    "eye.fov": ("Field of View", 90.0, {"min": 1, "max": 170, "description": "Degrees across"}),
    "eye.far": ("Range of Sight", 30.0, {"min": 1, "description": "Metres"}),
    "torch": ("Torch", True, {"description": "Whether it carries a torch"}),
}
CHOICES = {"stance": ("both", "standing", "crouching"), "alarm": ("curious", "searching", "alert")}


class _Adding:
    bl_options: ClassVar = {"REGISTER", "UNDO"}

    location: FloatVectorProperty(name="Location", subtype="TRANSLATION", options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context):
        return context.mode == "OBJECT"

    def place(self, context):
        """By default, the floor under the 3D cursor."""
        if not self.properties.is_property_set("location"):
            cursor, graph = context.scene.cursor.location, context.evaluated_depsgraph_get()
            start = cursor + Vector((0, 0, _AT_THE_FEET / unit_of(context.scene)))
            found, at, *_ = context.scene.ray_cast(graph, start, (0, 0, -1))
            self.location = at if found else cursor
        return Vector(self.location)


class _Patrolling(_Adding):
    @classmethod
    def poll(cls, context):
        cls.poll_message_set("Select a guard, or one of its stops")
        guard = markers.character_of(context.active_object)
        return context.mode == "OBJECT" and guard is not None and guard.library is None


def _add(context, name, at, shape="PLAIN_AXES", metres=0.3, parent=None, data=None):
    """The new object is the active one. Under a parent, its location is still the scene's."""
    made = bpy.data.objects.new(name, data)
    made.empty_display_type, made.empty_display_size = shape, metres / unit_of(context.scene)
    made.location = at
    if parent:
        made.parent, made.matrix_parent_inverse = parent, parent.matrix_world.inverted_safe()
    homes = [*(parent.users_collection if parent else ()), context.collection]
    editable = (each for each in homes if not (each.library or each.override_library))
    next(editable, context.scene.collection).objects.link(made)
    for each in context.selected_objects:
        each.select_set(False)
    if made.visible_get():
        made.select_set(True)
        context.view_layer.objects.active = made
    return made


class AddGuard(_Adding, bpy.types.Operator):
    """Add a guard at the 3D cursor. It faces along its X axis"""

    bl_idname, bl_label = "keeneye.add_guard", "Guard"

    yaw: FloatProperty(name="Facing", subtype="ANGLE")

    def execute(self, context):
        guard = _add(context, "Guard", self.place(context), "ARROWS", 0.8)
        guard["mind"], guard.rotation_euler.z, guard.show_name = "guard", self.yaw, True
        return {"FINISHED"}


class AddStop(_Patrolling, bpy.types.Operator):
    """Add a stop at the 3D cursor to the end of the selected guard's patrol"""

    bl_idname, bl_label = "keeneye.add_stop", "Patrol Stop"

    def execute(self, context):
        at = self.place(context)
        context.view_layer.update()
        guard = markers.character_of(context.active_object)
        if not (stops := markers.stops_of(guard)):  # With one stop it would only stand there.
            here = guard.matrix_world.translation
            stops = [_add(context, f"{guard.name[:50]} stop 1", here, parent=guard)]
        # The last one's name is continued, since names give the order and may have been changed.
        stem, number = re.fullmatch(r"(.*?)(\d*)", stops[-1].name).groups()
        name = f"{stem}{int(number or 1) + 1:0{len(number)}}"
        _add(context, name, at, parent=guard)
        return {"FINISHED"}


class AddCurve(_Patrolling, bpy.types.Operator):
    """Add a curve from the selected guard to the 3D cursor. It walks there and back"""

    bl_idname, bl_label = "keeneye.add_curve", "Patrol Curve"

    def execute(self, context):
        end = self.place(context)
        context.view_layer.update()
        guard = markers.character_of(context.active_object)
        start, name = guard.matrix_world.translation, f"{guard.name} patrol"
        curve = bpy.data.curves.new(name, "CURVE")
        curve.dimensions = "3D"
        points = curve.splines.new("BEZIER").bezier_points
        points.add(1)
        for point, at in zip(points, (start, end), strict=True):
            point.co, point.handle_left_type, point.handle_right_type = at - start, "AUTO", "AUTO"
        _add(context, name, start, parent=guard, data=curve)
        return {"FINISHED"}


class AddSpawn(_Adding, bpy.types.Operator):
    """Add a place where the player starts. The audit covers the floor reached from it"""

    bl_idname, bl_label = "keeneye.add_spawn", "Spawn"

    def execute(self, context):
        _add(context, "Spawn", self.place(context), "ARROWS", 0.5).show_name = True
        return {"FINISHED"}


_EXPECTATIONS = [
    ("hidden_for", "Hidden Here", "No guard may grow curious of a player who keeps still here"),
    ("seen_within", "Seen Here", "Some guard must be alert to a player who keeps still here"),
]
_EXTENTS = [("PLAIN_AXES", "Point", ""), ("SPHERE", "Circle", ""), ("CUBE", "Box", "")]


class AddExpectation(_Adding, bpy.types.Operator):
    """Add something that the audit must find, at the 3D cursor"""

    bl_idname, bl_label = "keeneye.add_expectation", "Expectation"

    expects: EnumProperty(name="Expects", items=_EXPECTATIONS)
    seconds: FloatProperty(name="Seconds", default=10, min=0.1, max=600)
    extent: EnumProperty(name="Extent", items=_EXTENTS)

    @classmethod
    def description(cls, context, properties):
        return next(text for key, _, text in _EXPECTATIONS if key == properties.expects)

    def execute(self, context):
        name = next(label for key, label, _ in _EXPECTATIONS if key == self.expects).capitalize()
        size = 0.4 if self.extent == "PLAIN_AXES" else 1
        made = _add(context, name, self.place(context), self.extent, size)
        made[self.expects], made.show_name = round(self.seconds, 3), True
        made.id_properties_ui(self.expects).update(min=0.1, soft_max=600, description="Seconds")
        return {"FINISHED"}


class SetKey(bpy.types.Operator):
    """Set this custom property of the object"""

    bl_idname, bl_label = "keeneye.set_key", "Set Property"
    bl_options: ClassVar = {"UNDO", "INTERNAL"}

    target: StringProperty()
    key: StringProperty()
    choice: StringProperty(options={"SKIP_SAVE"})

    def execute(self, context):
        if (owner := bpy.data.objects.get((self.target, None))) is None:
            self.report({"ERROR"}, "A linked object is changed in its own file")
            return {"CANCELLED"}
        if self.choice:
            owner[self.key] = self.choice
        else:
            _, owner[self.key], shown = GUARD_KEYS[self.key]
            owner.id_properties_ui(self.key).update(**shown)
        owner.update_tag()
        return {"FINISHED"}


CLASSES = (AddGuard, AddStop, AddCurve, AddSpawn, AddExpectation, SetKey)
