"""The add-on's settings. They are kept with Blender's preferences or not at all."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from .command import CommandError, find_command
from .results import LAYERS
from .session import redraw, session

_guard_items = []  # Blender needs Python to keep the strings of a changing menu alive.


def preferences(context):
    return context.preferences.addons[__package__].preferences


def _guards(_self, _context):
    names = session.audit.results.guards if session.audit else []
    labels = ["First to react", *names]
    if labels != [each[1] for each in _guard_items]:
        _guard_items[:] = [
            (name, label, "") for name, label in zip(["*", *names], labels, strict=True)
        ]
    return _guard_items


def _in_session(name):
    """Accessors for a property that lasts only while this file is open."""
    return {
        "get": lambda _: getattr(session, name),
        "set": lambda _, value: setattr(session, name, value),
        "update": _redraw,
    }


def _redraw(_self, _context):
    redraw()


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    command: StringProperty(
        name="Command",
        description="The keeneye program, such as .venv/bin/keeneye. By default, that on PATH",
        subtype="FILE_PATH",
    )
    spacing: FloatProperty(
        name="Spacing",
        description="Metres between the places that are measured. 0 lets the audit choose",
        min=0,
        max=50,
        soft_max=4,
        step=25,
    )
    layer: EnumProperty(
        name="Layer", items=[(key, *each[:2]) for key, each in LAYERS.items()], update=_redraw
    )
    stance: EnumProperty(
        name="Stance",
        items=[(each, each.title(), "") for each in ("standing", "crouching")],
        update=_redraw,
    )
    opacity: FloatProperty(
        name="Opacity", default=0.85, min=0, max=1, subtype="FACTOR", update=_redraw
    )
    storey: IntProperty(
        name="Storey", description="From 1 for the lowest. 0 is all", min=0, **_in_session("storey")
    )
    guard: EnumProperty(name="Guard", items=_guards, **_in_session("guard"))
    trust: BoolProperty(
        name="Trust This File",
        description="Let the audit run the Python minds that this file names, until it is closed",
        **_in_session("trust"),
    )

    def program(self):
        """Raises CommandError if there is none."""
        return find_command(bpy.path.abspath(self.command.strip().strip('"')))

    def draw(self, context):
        self.layout.prop(self, "command")
        try:
            self.layout.label(text=f"Using {self.program()}", icon="CHECKMARK")
        except CommandError:
            self.layout.label(text="Choose the keeneye program that pip installed", icon="ERROR")
