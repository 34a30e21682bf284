"""Runs before a frozen program's own script, and takes its place in a child that keeneye started.

`keeneye/core/child_process.py` makes the command. The program itself imports nothing here.
"""


def _run_keeneye_child() -> None:
    import runpy
    import sys

    children = (
        "keeneye.formats.gltf.draco_worker",
        "keeneye.batch.worker",
        "keeneye.jit.compile_worker",
    )
    vars(sys)["keeneye_children"] = children
    if len(sys.argv) == 3 and sys.argv[1] == "--keeneye-child" and sys.argv[2] in children:
        try:
            runpy.run_module(sys.argv[2], run_name="__main__")
        except Exception as error:  # A windowed program would show it in a dialogue box.
            sys.exit(f"{type(error).__name__}: {error}")
        sys.exit()


_run_keeneye_child()
del _run_keeneye_child  # The program's script shares these globals.
