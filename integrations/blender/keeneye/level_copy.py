"""A copy of the level as it now is, unsaved changes included, for the command to read."""

import os
import shutil
import tempfile
from pathlib import Path

import bpy

from .command import CommandError


class LevelCopy:
    """It lies in a temporary `folder`, which also takes the command's files."""

    def __init__(self):
        original = Path(bpy.data.filepath) if bpy.data.filepath else None
        self.name = original.name if original else "untitled.blend"
        self.folder = Path(tempfile.mkdtemp(prefix="keeneye-")).resolve()
        self.path = self._stored = self.folder / self.name
        if original and any(map(_names_a_file, bpy.data.objects)):
            # Blender cannot remap a path in a custom property, so the command must find the copy
            # beside the original. It is there only while the command runs.
            self.path = original.with_name(f".{self.folder.name}-{self.name}")
        try:
            bpy.ops.wm.save_as_mainfile(
                filepath=str(self._stored),
                copy=True,
                compress=False,
                relative_remap=self.path == self._stored,
            )
        except RuntimeError as error:
            self.delete()
            raise CommandError(f"The level cannot be copied: {str(error).strip()}") from None
        self.cwd = _common_folder(self.path)

    def lay_out(self):
        """Puts it at `path`."""
        if self.path != self._stored:
            try:
                shutil.copyfile(self._stored, self.path)
            except OSError as error:
                raise CommandError(f"{self.path} cannot be written: {error.strerror}") from None

    def put_away(self):
        if self.path != self._stored:
            self.path.unlink(missing_ok=True)

    def delete(self):
        self.put_away()
        shutil.rmtree(self.folder, ignore_errors=True)

    def reworded(self, message):
        """A message of the command's, without the copy's path."""
        return message.replace(f"{self.path}: ", "").replace(str(self.path), self.name)


def _names_a_file(each):
    has_model = any(key.partition(".")[0] == "model" for key in each.keys())  # noqa: SIM118
    return "mind" in each and (has_model or ":" in str(each["mind"]))


def _common_folder(level):
    """The command reads only under its working folder. This holds what Blender has open."""
    files = [Path(each).resolve() for each in bpy.utils.blend_paths(absolute=True, packed=False)]
    home = level.resolve().parent
    folders = [each.parent for each in files if each.anchor == home.anchor]
    return Path(os.path.commonpath([home, *folders]))
