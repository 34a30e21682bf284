"""All that the add-on remembers, and the one job that it may be running. None of it is saved."""

import json
import os
import sys
from typing import NamedTuple

import bpy
import numpy as np

from .command import Command, CommandError
from .level_copy import LevelCopy
from .results import Results

_TICK, _SOON = 0.1, 0.001  # seconds between steps, while waiting and while reading
_EXPECTATION_FAILED = 3  # the exit status of an audit that ran well


class Audit(NamedTuple):
    """A finished audit."""

    copy: LevelCopy
    results: Results
    scene: int  # its `session_uid`
    unit: float  # metres in one of the scene's units


class GuardView(NamedTuple):
    """A guard's view of a place."""

    caption: str
    feet: tuple
    eye: tuple
    pixels: np.ndarray  # (height, width, 4) in sRGB: the view, and the difference


def unit_of(scene):
    settings = scene.unit_settings
    return 1.0 if settings.system == "NONE" else settings.scale_length


class Session:
    def __init__(self):
        self.audit = self.view = self.command = self.error = self._job = None
        self.warnings = []
        self.is_stale = self.is_cancelled = self.trust = False
        self.storey = self.guard = 0  # from 1; 0 is all storeys, and the first guard to react
        self._changed = set()  # the scenes that have changed since the latest copy
        self._timer = self.step  # Blender tells timers apart by identity.

    @property
    def is_busy(self):
        return self._job is not None

    @property
    def progress(self):
        """What the job is doing, and the share of that which is done."""
        if self.is_cancelled or not self.command:
            return "Stopping", 0
        return self.command.doing, self.command.share or 0

    def audit_of(self, scene):
        return self.audit if self.audit and self.audit.scene == scene.session_uid else None

    def start_audit(self, program, scene, spacing):
        """The last results stay until there are new ones."""
        self._start(self._auditing(program, scene.session_uid, unit_of(scene), spacing))

    def start_view(self, program, guard, feet, stance):
        """It is of the level as it was audited, so that it agrees with the floor."""
        self._start(self._viewing(program, guard, feet, stance))

    def step(self):
        """Advances the job. As a timer, it returns the seconds until it should be called again."""
        delay, before = None, self.progress
        try:
            delay = next(self._job, None) if self._job else None
        except CommandError as error:
            self.error = None if self.is_cancelled else str(error)
        except (OSError, ValueError, KeyError) as error:
            self.error = f"The command's results cannot be read ({error!r}). Is it up to date?"
        finally:
            if delay is None:
                self._job = self.command = None
        if delay is None:
            redraw()
        elif self.progress != before:
            redraw("UI")  # A heavy level is slow to draw.
        return delay

    def cancel(self):
        if self._job and not self.is_cancelled:
            self.is_cancelled = True
            if self.command:
                self.command.cancel()

    def note_change(self, scene):
        self._changed.add(scene.session_uid)
        self.is_stale |= self.audit_of(scene) is not None

    def clear(self):
        self.cancel()
        if self.audit:
            self.audit.copy.delete()
        self.audit = self.view = self.error = None
        self.warnings, self.is_stale = [], False

    def close(self):
        """Leaves no process, file or timer behind."""
        self.cancel()
        if self.command:
            self.command.finish()
        if self._job:
            self._job.close()
        self._job = self.command = None
        self.clear()
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)

    def _start(self, job):
        """Raises CommandError if the job cannot start."""
        self.error, self.is_cancelled = None, False
        next(job)
        self._job = job
        if not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer, first_interval=_TICK, persistent=True)

    def _auditing(self, program, scene, unit, spacing):
        copy = LevelCopy()
        self._changed.clear()
        try:
            options = [f"--out={copy.folder}", "--progress"]
            options += [f"--spacing={spacing:.3g}"] if spacing else []
            self.warnings = []
            yield from self._running(copy, program, "audit", options)
            results = yield from _paced(Results.read(copy.folder))
            if not self.is_cancelled:
                (copy.folder / "warnings.txt").write_text("\n".join(self.warnings), "utf-8")
                previous, self.audit = self.audit, Audit(copy, results, scene, unit)
                if not previous or previous.results.guards != results.guards:
                    self.guard = 0
                self.storey = min(self.storey, len(results.summary["storeys"]))
                self.view, self.is_stale = None, scene in self._changed
                copy = previous and previous.copy
        finally:
            if copy:
                copy.delete()

    def _viewing(self, program, guard, feet, stance):
        copy = self.audit.copy
        picture, clip = copy.folder / "view.png", "stand" if stance == "standing" else "crouch"
        options = [f"--guard={guard}", f"--figure={','.join(map(str, feet))}", f"--clip={clip}"]
        options += [f"--out={copy.folder / 'explained.png'}", f"--view={picture}", "--json"]
        yield from self._running(copy, program, "spot", options)
        seen = json.loads(self.command.output)
        caption = f"{guard}'s best view, {stance}: {seen['verdict']}"
        self.view = GuardView(caption, feet, seen["eye"]["position"], _pixels_of(picture))

    def _running(self, copy, program, name, options):
        # The Blender that saved the copy is the one that is sure to read it.
        environment = {"KEENEYE_BLENDER": bpy.app.binary_path or sys.executable, **os.environ}
        arguments = [program, name, str(copy.path), *options, *["--trust"] * self.trust]
        try:
            copy.lay_out()
            command = self.command = Command(arguments, copy.folder, copy.cwd, environment)
            yield _TICK
            while (status := command.poll()) is None:
                yield _TICK
        finally:
            copy.put_away()
        if not self.is_cancelled:
            self.warnings = [
                *dict.fromkeys([*self.warnings, *map(copy.reworded, command.warnings)])
            ]
        if self.is_cancelled or status not in (0, _EXPECTATION_FAILED):
            raise CommandError(copy.reworded(command.error))


def _paced(steps):
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value
        yield _SOON


def _pixels_of(path):
    """The image is loaded outside the user's file."""
    with bpy.data.temp_data() as scratch:
        image = scratch.images.load(str(path))
        pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
    return pixels


def redraw(*kinds):
    """Redraws the viewports' regions of these kinds, or all."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type in kinds or not kinds:
                    region.tag_redraw()


session = Session()
