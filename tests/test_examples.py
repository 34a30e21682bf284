"""Every example, and every Python sample in the docs, runs as written."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]
# Public files that stand in for the reader's own.
STAND_INS = {"level.glb": "kits/godot/zdm2.glb", "Fox.glb": "khronos/Fox.glb"}


@pytest.fixture
def enter_folder(request, tmp_path, monkeypatch):
    """Moves to an empty folder, and puts there the files that some code expects."""

    def enter(code):
        for name, source in STAND_INS.items():
            if f'"{name}"' in code:
                shutil.copy(request.getfixturevalue("corpus") / source, tmp_path / name)
        if '"KEENEYE_BASEOA"' in code or '"baseoa"' in code:
            baseoa = request.getfixturevalue("baseoa").resolve()
            (tmp_path / "baseoa").symlink_to(baseoa)
            monkeypatch.setenv("KEENEYE_BASEOA", str(baseoa))
        monkeypatch.chdir(tmp_path)

    return enter


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_runs_and_prints_something(script, enter_folder, capfd):
    enter_folder(script.read_text("utf-8"))
    runpy.run_path(str(script), run_name="__main__")
    assert capfd.readouterr().out


@pytest.mark.filterwarnings("ignore:level.glb.*pattern")  # A stand-in has names of its own.
@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_samples_of_a_page_run_in_order(page, enter_folder):
    text = page.read_text("utf-8")
    enter_folder("".join(BLOCK.findall(text)))
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # A traceback then cites the page.
        exec(compile(padding + block[1], str(page), "exec"), namespace)
