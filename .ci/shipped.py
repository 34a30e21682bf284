"""Serves a game from the wheel and the bundle that `make bundle` has built, as a player would."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.launching import PROGRAMS, SENSOR, first_guard, new_home
from keeneye.service.client import frame_message, message
from keeneye.service.protocol import KIND_CODES, Type

# Without this, the superuser could write to a read-only folder.
UNPRIVILEGED = shutil.which("setpriv"), "--bounding-set=-dac_override"


def compiled_in_play(program, **variables):
    """Asks for all that the service loads late. Returns the kernels that it had to compile."""
    with new_home(**variables) as home, first_guard(*UNPRIVILEGED, program) as (client, seconds):
        print(f"{program} {variables}: the first guard came after {seconds:.1f} s", flush=True)
        client.send(message(Type.BAKE), message(Type.SOUND, position=[0, 3, 1], loudness=30))
        results = [client.result(frame_message(1 + tick / 10)) for tick in range(100)]
        events = [each for result in results for each in result.events]
        change = next(each for each in events if KIND_CODES[each["kind"]] == "level")
        sheet = client.answer(message(Type.EXPLAIN, event=int(change["number"])))
        assert sheet.data.startswith(b"\x89PNG"), sheet.text
        assert client.answer(message(Type.VIEW, sensor=SENSOR)).type == Type.PICTURE
        assert (state := client.answer(message(Type.SAVE))).type == Type.STATE
        assert len(client.result(message(Type.RESTORE, state.data), frame_message(0)).meters)
        assert [each.text for each in client.others if each.type == Type.ERROR] == []
        folders = home, *variables.values()
        return [each.name for folder in folders for each in Path(folder).rglob("*.kernel")]


for program in PROGRAMS.values():
    install = program.parents[1] if program.parent.name == "bin" else program.parent
    subprocess.run(["chmod", "-R", "a-w", install], check=True)
    try:
        assert not (compiled := compiled_in_play(program)), compiled
        with tempfile.TemporaryDirectory() as cache:
            assert not (compiled := compiled_in_play(program, NUMBA_CACHE_DIR=cache)), compiled
    finally:
        subprocess.run(["chmod", "-R", "u+w", install], check=True)

# The bundle can still compile, as it must on an older processor.
with tempfile.TemporaryDirectory() as scratch:
    lacking = shutil.ignore_patterns("keeneye.spatial.tlas.*.kernel")
    copy = shutil.copytree(PROGRAMS["bundle"].parent, Path(scratch, "copy"), True, lacking)
    compiled = compiled_in_play(copy / "keeneye")
    assert compiled
    assert all(each.startswith("keeneye.spatial.tlas.") for each in compiled), compiled
