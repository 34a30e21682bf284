"""keeneye in Blender: place guards, audit the level, and see on the floor where a player can hide.

The work is done by the `keeneye` command, in another process, on a copy of the level. Results are
drawn over the viewport, so the user's file gains only the empties that they add.
"""

import atexit

import bpy

from . import audit_operators, marker_operators, overlay, panels, preferences
from .session import session

_CLASSES = (
    preferences.Preferences,
    *marker_operators.CLASSES,
    *audit_operators.CLASSES,
    *panels.CLASSES,
)


@bpy.app.handlers.persistent
def _before_loading(*_):
    session.clear()
    session.trust = False
    overlay.forget()


@bpy.app.handlers.persistent
def _after_a_change(scene, graph):
    # Selecting, and moving the 3D cursor, update only the scene.
    if any(not isinstance(each.id, bpy.types.Scene) for each in graph.updates):
        session.note_change(scene)
    overlay.forget_guards()


def register():
    for each in _CLASSES:
        bpy.utils.register_class(each)
    bpy.types.VIEW3D_MT_add.append(panels.draw_in_add_menu)
    bpy.app.handlers.load_pre.append(_before_loading)
    bpy.app.handlers.depsgraph_update_post.append(_after_a_change)
    overlay.register()
    atexit.register(session.close)


def unregister():
    atexit.unregister(session.close)
    session.close()
    overlay.unregister()
    bpy.app.handlers.depsgraph_update_post.remove(_after_a_change)
    bpy.app.handlers.load_pre.remove(_before_loading)
    bpy.types.VIEW3D_MT_add.remove(panels.draw_in_add_menu)
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)
