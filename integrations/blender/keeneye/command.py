"""Finds the `keeneye` command, and runs it without ever waiting for it."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

_GRACE = 3.0  # seconds between asking it to stop and killing it


class CommandError(Exception):
    """The message is for the user."""


def find_command(chosen):
    """A desktop's launcher often has a shorter PATH than a terminal, so pip's folder is tried."""
    usual = os.pathsep.join([*os.get_exec_path(), str(Path.home() / ".local/bin")])
    if found := shutil.which(chosen) if chosen else shutil.which("keeneye", path=usual):
        return str(Path(found).absolute())
    what = f"{chosen} is not a program" if chosen else "The keeneye command was not found"
    raise CommandError(f"{what}. Give its path under Preferences > Add-ons > keeneye")


class Command:
    """One run. It prints to files in `folder`, since a pipe would block one side or the other."""

    def __init__(self, arguments, folder, cwd, environment):
        self.doing, self.share = "Starting", None  # the stage, and how much of it is done
        self.warnings, self._errors, self._last = [], [], ""
        self._out, self._log = folder / "stdout", folder / "stderr"
        self._read, self._deadline = 0, None
        options = {"start_new_session": True}  # Its workers and its Blender can be stopped with it.
        if os.name == "nt":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS
            options = {"creationflags": flags}
        with self._out.open("wb") as out, self._log.open("wb") as log:
            try:
                self._process = subprocess.Popen(
                    arguments,
                    cwd=cwd,
                    env=environment | {"PYTHONIOENCODING": "utf-8"},
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=log,
                    **options,
                )
            except OSError as error:
                raise CommandError(f"{arguments[0]} cannot be started: {error.strerror}") from None
        with suppress(AttributeError, OSError):  # It takes every core, so the editor goes first.
            os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + 5)

    def poll(self):
        """Reads what it has said. Returns its exit status, or None while it runs."""
        status = self._process.poll()
        if self._deadline is not None and (status is not None or time.monotonic() > self._deadline):
            self._kill()
        with suppress(OSError), self._log.open("rb") as log:
            log.seek(self._read)
            text = log.read()
            whole = text[: text.rfind(b"\n") + 1] if status is None else text
            self._read += len(whole)
            for line in whole.decode(errors="replace").splitlines():
                self._hear(line.strip())
        return status

    @property
    def output(self):
        return self._out.read_text("utf-8")

    @property
    def error(self):
        """Why it failed."""
        if self._errors:
            return self._errors[-1]
        return f"keeneye stopped with status {self._process.returncode}. {self._last}".strip()

    def cancel(self):
        """Asks it to stop. `poll` kills it if it does not."""
        self._deadline = time.monotonic() + _GRACE
        if os.name == "nt":
            self._kill()
        elif self._process.returncode is None:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGTERM)

    def finish(self):
        """Waits for a cancelled run, when there will be no later chance to."""
        while self.poll() is None:
            time.sleep(0.02)

    def _kill(self):
        self._deadline = None
        with suppress(OSError):
            if os.name != "nt":
                os.killpg(self._process.pid, signal.SIGKILL)
            elif self._process.returncode is None:
                tree = ["taskkill", "/T", "/F", "/PID", str(self._process.pid)]
                subprocess.Popen(tree, creationflags=subprocess.CREATE_NO_WINDOW)

    def _hear(self, line):
        kind, _, rest = line.partition(": ")
        if kind == "warning":
            self.warnings.append(rest)
        elif kind == "error":
            self._errors.append(rest)
        elif line.startswith("Compiling"):
            self.doing, self.share = "Compiling, the first time only", None
        elif line:
            try:
                step = json.loads(line)
                self.doing = str(step["doing"])
                self.share = step["done"] / step["total"] if step["total"] else None
            except (ValueError, TypeError, KeyError):
                self._last = line
