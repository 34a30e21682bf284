"""Starts, cancels and clears audits and guards' views. None waits for the command."""

import bpy
from bpy.props import IntProperty, StringProperty

from .command import CommandError
from .preferences import preferences
from .results import feet_of
from .session import redraw, session


def place_at_cursor(context):
    """The audited place under the 3D cursor, or None."""
    audit, chosen = session.audit_of(context.scene), preferences(context)
    cursor = context.scene.cursor.location
    return audit and audit.results.under(cursor * audit.unit, chosen.stance, chosen.storey)


class _Starting:
    def execute(self, context):
        try:
            self.start(context, preferences(context))
        except CommandError as error:
            session.error = str(error)
            self.report({"ERROR"}, session.error)
            return {"CANCELLED"}
        finally:
            redraw()
        return {"FINISHED"}


class RunAudit(_Starting, bpy.types.Operator):
    """Measure where a player can hide in the level as it now is, saved or not"""

    bl_idname, bl_label = "keeneye.audit", "Audit"

    @classmethod
    def poll(cls, context):
        return not session.is_busy

    def start(self, context, chosen):
        session.start_audit(chosen.program(), context.scene, chosen.spacing)


class ShowView(_Starting, bpy.types.Operator):
    """Show the guard's best view, in all its round, of a figure at this place"""

    bl_idname, bl_label = "keeneye.show_view", "Show View"

    expectation: IntProperty(
        description="The index of one whose worst place to show, or -1 for that at the 3D cursor",
        default=-1,
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def poll(cls, context):
        cls.poll_message_set("Audit a level that has a guard first")
        audit = session.audit_of(context.scene)
        return bool(audit) and not audit.results.summary["posted"] and not session.is_busy

    def start(self, context, chosen):
        results = session.audit.results
        if self.expectation >= 0:
            worst = results.summary["expectations"][self.expectation]["worst"]
            feet, stance = worst["position"], worst["stance"]
            first = worst["guard"] or results.under(feet, "crouching", 0)["guard"]
        elif (place := place_at_cursor(context)) is not None:
            feet, stance, first = feet_of(place).tolist(), place["stance"], place["guard"]
        else:
            raise CommandError("There is no room for that stance on this storey")
        guard = chosen.guard if chosen.guard != "*" else first
        # The table has a quote before a name that a spreadsheet would run.
        guard = next((e for e in (guard, guard[1:]) if e in results.guards), results.guards[0])
        session.start_view(chosen.program(), guard, tuple(feet), stance)


class Cancel(bpy.types.Operator):
    """Stop the command. The last results stay"""

    bl_idname, bl_label = "keeneye.cancel", "Cancel"

    @classmethod
    def poll(cls, context):
        return session.is_busy and not session.is_cancelled

    def execute(self, context):
        session.cancel()
        return {"FINISHED"}


class Clear(bpy.types.Operator):
    """Forget the audit, and delete its temporary files"""

    bl_idname, bl_label = "keeneye.clear", "Clear"

    def execute(self, context):
        session.clear()
        redraw()
        return {"FINISHED"}


class CloseView(bpy.types.Operator):
    """Take the guard's view out of the viewport"""

    bl_idname, bl_label = "keeneye.close_view", "Close View"

    def execute(self, context):
        session.view = None
        redraw()
        return {"FINISHED"}


class OpenResult(bpy.types.Operator):
    """Open it outside Blender. It is temporary, so save a copy to keep it"""

    bl_idname, bl_label = "keeneye.open", "Open"

    file: StringProperty(default="report.html", options={"SKIP_SAVE", "HIDDEN"})

    @classmethod
    def poll(cls, context):
        return session.audit is not None

    def execute(self, context):
        return bpy.ops.wm.path_open(filepath=str(session.audit.copy.folder / self.file))


CLASSES = (RunAudit, ShowView, Cancel, Clear, CloseView, OpenResult)
