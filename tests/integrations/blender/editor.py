"""Runs inside Blender: installs the add-on, and stands in for the editor's timers and panels."""

import hashlib
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import bpy

PACKAGE = "bl_ext.user_default.keeneye"


def install(archive, command):
    """Returns the add-on's module and its preferences, in an empty file."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )
    preferences = bpy.context.preferences.addons[PACKAGE].preferences
    preferences.command = command
    return sys.modules[PACKAGE], preferences


def wait(until=None):
    """Calls the add-on's timer, which Blender does only with a window. Returns its progress."""
    session, seen, deadline = sys.modules[PACKAGE].session, [], time.monotonic() + 400
    while session.is_busy and not (until and until()):
        assert time.monotonic() < deadline
        assert bpy.app.timers.is_registered(session._timer)
        seen += [session.progress] * (session.progress not in seen)
        time.sleep(session.step() or 0)
    return seen


def refusal(operator):
    try:
        operator()
    except RuntimeError as error:
        return str(error)
    raise AssertionError("it did not fail")


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def has_ended(pid):
    """A signal takes a moment."""
    deadline = time.monotonic() + 20
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not is_running(pid)


def fingerprint():
    """The open file's data, and the files beside it."""
    kinds = [getattr(bpy.data, name) for name in dir(bpy.data)]
    blocks = [e for kind in kinds if isinstance(kind, bpy.types.bpy_prop_collection) for e in kind]
    files = [each for each in Path.cwd().rglob("*") if each.is_file()]
    return (
        bpy.data.filepath,
        [(repr(each), getattr(each, "filepath", None), repr(each.items())) for each in blocks],
        [(each.matrix_basis.copy(), each.select_get()) for each in bpy.data.objects],
        {each: hashlib.sha256(each.read_bytes()).digest() for each in files},
    )


def temporary_files():
    return sorted(Path(os.environ["TMPDIR"]).glob("keeneye-*"))


class _Layout:
    """Takes down the texts, and checks each property, operator and icon against Blender's own."""

    def __init__(self):
        self.texts = []

    def _same(self, **_):
        return self

    row = column = box = grid_flow = _same

    def label(self, text="", icon="NONE", **_):
        assert icon in bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items
        self.texts.append(text)

    progress = label

    def prop(self, owner, path, **options):
        owner.path_resolve(path)
        self.label(**{"text": path} | options)

    def operator(self, name, **options):
        kind = getattr(bpy.ops.keeneye, name.removeprefix("keeneye.")).get_rna_type()
        self.label(**{"text": kind.name} | options)
        return bpy.context.window_manager.operator_properties_last(name)


def sidebar():
    """All the text of the add-on's panels."""
    names = ("scene", "preferences", "active_object")
    context = SimpleNamespace(region=SimpleNamespace(width=5000))
    vars(context).update({name: getattr(bpy.context, name) for name in names})
    layout = _Layout()
    for panel in sys.modules[PACKAGE].panels.CLASSES:
        if not hasattr(panel, "poll") or panel.poll(context):
            methods = {name: each for name, each in vars(panel).items() if callable(each)}
            type("Drawn", (), methods | {"layout": layout})().draw(context)
    return "\n".join(layout.texts)
