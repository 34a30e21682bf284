"""The keeneye tab of the 3D viewport's sidebar, and its part of the Add menu."""

import math
import textwrap

import bpy

from . import markers
from .audit_operators import place_at_cursor
from .marker_operators import CHOICES, GUARD_KEYS
from .preferences import preferences
from .session import session

_LETTER = 5.8  # pixels across, on average, at the usual scale
_MOST_WARNINGS = 8
_LABELS = {key: each[0] for key, each in GUARD_KEYS.items()}
_LABELS |= {"hidden_for": "Hidden For", "seen_within": "Seen Within"}


def _paragraph(context, layout, text, icon="NONE"):
    """Blender's labels do not wrap."""
    room = context.region.width / (context.preferences.system.ui_scale or 1) - 75
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(int(room / _LETTER), 16)):
        column.label(text=line, icon=icon, translate=False)
        icon = "NONE" if icon == "NONE" else "BLANK1"


def _draw_adding(layout):
    layout.operator("keeneye.add_guard", icon="OUTLINER_OB_ARMATURE")
    layout.operator("keeneye.add_spawn", icon="EMPTY_ARROWS")
    layout.operator("keeneye.add_stop", icon="EMPTY_AXIS")
    layout.operator("keeneye.add_curve", icon="CURVE_BEZCURVE")
    adding = "keeneye.add_expectation"
    layout.operator(adding, text="Hidden Here", icon="HIDE_ON").expects = "hidden_for"
    layout.operator(adding, text="Seen Here", icon="HIDE_OFF").expects = "seen_within"


class AddMenu(bpy.types.Menu):
    bl_idname, bl_label = "KEENEYE_MT_add", "keeneye"

    def draw(self, context):
        _draw_adding(self.layout)


def draw_in_add_menu(menu, context):
    menu.layout.menu(AddMenu.bl_idname, icon="HIDE_OFF")


class _Sidebar:
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "keeneye"


class AddPanel(_Sidebar, bpy.types.Panel):
    bl_idname, bl_label = "KEENEYE_PT_add", "Add at the 3D Cursor"

    def draw(self, context):
        _draw_adding(
            self.layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        )


class SelectedPanel(_Sidebar, bpy.types.Panel):
    bl_idname, bl_label = "KEENEYE_PT_selected", "Selected"

    @staticmethod
    def _owner(context):
        active = context.active_object
        return active if active and markers.is_expectation(active) else markers.character_of(active)

    @classmethod
    def poll(cls, context):
        return cls._owner(context) is not None

    def draw(self, context):
        owner, column = self._owner(context), self.layout.column(align=True)
        column.prop(owner, "name", text="")
        for key, value in owner.items():
            is_plain = isinstance(value, int | float | str) and not key.startswith("_")
            if is_plain and key not in CHOICES:
                path = f'["{bpy.utils.escape_identifier(key)}"]'
                column.prop(owner, path, text=_LABELS.get(key, key))
        if markers.is_character(owner):
            self._offer_keys(owner)
        else:
            self._choose(owner, "stance", "both")
            self._choose(owner, "alarm", "curious" if "hidden_for" in owner else "alert")

    def _offer_keys(self, owner):
        grid = self.layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for key, (label, *_) in GUARD_KEYS.items():
            if key not in owner and owner["mind"] == "guard":
                button = grid.operator("keeneye.set_key", text=label, icon="ADD")
                button.target, button.key = owner.name, key

    def _choose(self, owner, key, usual):
        row = self.layout.row(align=True)
        for each in CHOICES[key]:
            is_chosen = str(owner.get(key, usual)).lower() == each
            button = row.operator("keeneye.set_key", text=each.title(), depress=is_chosen)
            button.target, button.key, button.choice = owner.name, key, each


class AuditPanel(_Sidebar, bpy.types.Panel):
    bl_idname, bl_label = "KEENEYE_PT_audit", "Audit"

    def draw(self, context):
        layout, chosen = self.layout, preferences(context)
        row = layout.row(align=True)
        row.scale_y = 1.4
        if session.is_busy:
            doing, share = session.progress
            row.progress(factor=share, text=doing)
            row.operator("keeneye.cancel", text="", icon="CANCEL")
        else:
            row.operator("keeneye.audit", icon="PLAY")
        layout.prop(chosen, "spacing", text="Spacing" if chosen.spacing else "Spacing (automatic)")
        if session.error:
            box = layout.box()
            box.alert = True
            _paragraph(context, box, session.error, "ERROR")
        if session.trust or "--trust" in (session.error or ""):
            layout.prop(chosen, "trust")
        if "Preferences" in (session.error or ""):
            layout.prop(chosen, "command")
        if audit := session.audit_of(context.scene):
            if session.is_stale:
                _paragraph(context, layout, "The level has changed since.", "FILE_REFRESH")
            self._draw_verdicts(context, audit.results.summary)
        for each in session.warnings[:_MOST_WARNINGS]:
            _paragraph(context, layout, each, "ERROR")
        if audit and (more := len(session.warnings) - _MOST_WARNINGS) > 0:
            layout.operator("keeneye.open", text=f"{more} More Warnings").file = "warnings.txt"

    def _draw_verdicts(self, context, summary):
        for index, each in sorted(enumerate(summary["expectations"]), key=lambda e: e[1]["passed"]):
            box = self.layout.box()
            row = box.row()
            row.alert = not each["passed"]
            outcome, icon = ("passes", "CHECKMARK") if each["passed"] else ("fails", "CANCEL")
            row.label(text=f"{each['name']} {outcome}", icon=icon, translate=False)
            row.operator("keeneye.show_view", text="", icon="HIDE_OFF").expectation = index
            if not each["passed"]:
                _paragraph(context, box, each["text"][:1].upper() + each["text"][1:])
        row = self.layout.row(align=True)
        row.operator("keeneye.open", text="Open Report", icon="URL")
        row.operator("keeneye.clear", text="", icon="TRASH")


class _OfAnAudit(_Sidebar):
    @classmethod
    def poll(cls, context):
        return session.audit_of(context.scene) is not None


class FloorPanel(_OfAnAudit, bpy.types.Panel):
    bl_idname, bl_label = "KEENEYE_PT_floor", "Floor"

    def draw(self, context):
        layout, chosen = self.layout, preferences(context)
        layout.prop(chosen, "layer", text="")
        layout.row().prop(chosen, "stance", expand=True)
        row = layout.row(align=True)
        if len(session.audit.results.summary["storeys"]) > 1:
            row.prop(chosen, "storey")
        row.prop(chosen, "opacity")


class PlacePanel(_OfAnAudit, bpy.types.Panel):
    bl_idname, bl_label = "KEENEYE_PT_place", "At the 3D Cursor"

    def draw(self, context):
        layout = self.layout
        if (place := place_at_cursor(context)) is not None:
            _paragraph(context, layout, _outcome(place))
        layout.prop(preferences(context), "guard", text="")
        row = layout.row(align=True)
        row.operator("keeneye.show_view", icon="HIDE_OFF")
        if session.view:
            row.operator("keeneye.open", text="", icon="FULLSCREEN_ENTER").file = "explained.png"
            row.operator("keeneye.close_view", text="", icon="X")


def _outcome(place):
    if math.isinf(place["curious_s"]):
        return "No guard ever grows curious."
    curious = f"{place['curious_guard']} is curious in {place['curious_s']:.1f} s."
    if math.isinf(place["alert_s"]):
        return f"{curious} None is ever alert."
    return f"{curious} {place['alert_guard']} is alert in {place['alert_s']:.1f} s."


CLASSES = (AddMenu, AddPanel, SelectedPanel, AuditPanel, FloorPanel, PlacePanel)
