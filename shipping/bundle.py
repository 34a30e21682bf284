"""`make bundle`: freezes the service into `dist/keeneye`, a folder that needs no Python."""

import os
import subprocess
import sys
import venv
from pathlib import Path

from shipping import BUILD, DIST, ROOT

ENVIRONMENT = BUILD / "bundle-env"
_PYTHON = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin") / "python"


def build_bundle(wheel: Path) -> None:
    """Uses an environment of its own, as PyInstaller takes any optional package that it finds."""
    venv.create(ENVIRONMENT, clear=True, symlinks=sys.platform != "win32")
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    pip = [sys.executable, "-m", "pip", "--python", _PYTHON, "--disable-pip-version-check"]
    freeze = [_PYTHON, "-m", "PyInstaller", "--noconfirm", "--clean", "--log-level", "WARN"]
    for command in (
        [*pip, "install", "--quiet", wheel, "pyinstaller>=6.10"],
        [*freeze, "--workpath", BUILD / "bundle", "--distpath", DIST, "shipping/bundle.spec"],
    ):
        subprocess.run(command, cwd=ROOT, env=settings, check=True)
    files = [each for each in (DIST / "keeneye").rglob("*") if not each.is_symlink()]
    size = sum(each.stat().st_size for each in files)
    print(f"Wrote dist/keeneye ({size / 1e6:.0f} MB). Copy that folder beside the exported game.")


if __name__ == "__main__":
    from shipping.wheel import build_wheel

    build_bundle(build_wheel())
