import shutil
from pathlib import Path

import pytest

import keeneye
from tests.jit.stand_in import HELPER, MIDDLE, TINY


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "keeneye" / "jit"
    compiled = shutil.ignore_patterns("__pycache__", "shipped")
    for name in ("core", "jit"):
        shutil.copytree(Path(keeneye.__file__).parent / name, folder.parent / name, ignore=compiled)
    (folder.parent / "__init__.py").touch()
    for name, text in {"helper": HELPER.format(1), "middle": MIDDLE, "tiny": TINY}.items():
        (folder / f"{name}.py").write_text(text)
    return folder
