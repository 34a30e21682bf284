"""Gathers the licence of everything in the bundle, and refuses a part that is under the GPL."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import Distribution, distribution, distributions
from pathlib import Path

_NOTICE = re.compile(r"LICEN[CS]E|COPYING|NOTICE", re.IGNORECASE)
_GPL_LIBRARY = re.compile(r"lib(readline|gdbm|db-|gomp)")
_INTRODUCTION = """\
This folder has the licences of the parts of keeneye's service. Ship it with the service.

PyInstaller's launcher and the GCC runtime library libgfortran, which comes with NumPy, are under
the GPL with exceptions that allow their use in any program. NumPy's libquadmath is under the LGPL,
and is a file of its own in _internal that can be replaced. NumPy's notice names their sources.

"""


def write_licences(sources: list[Path], folder: Path) -> None:
    """`sources` are the files that the bundle was made from."""
    left = {each.resolve() for each in sources if each.is_file()}
    parts = {f"Python {platform.python_version()}": ("PSF-2.0", [_python_licence()])}
    for package in distributions():
        files = {Path(each.locate()).resolve() for each in package.files or ()}
        if files & left:
            left -= files
            if "GPL" in _terms(package) and package.name.lower() != "pyinstaller":
                raise SystemExit(
                    f"{package.name} is under {_terms(package)}, so it cannot be bundled"
                )
            parts |= _part(package)
    parts |= _part(distribution("pyinstaller"))
    for library in sorted(filter(_is_system_library, left)):
        if _GPL_LIBRARY.match(library.name):
            raise SystemExit(f"{library.name} is under the GPL, so it cannot be bundled")
        parts[library.name] = "see its notice", _system_notices(library)

    for name, (_, notices) in parts.items():
        if not notices:
            print(f"warning: add the licence of {name} to {folder}", file=sys.stderr)
        for notice in notices:
            inside = re.split(r"\.dist-info/(?:licenses/)?", notice.as_posix())
            target = folder / name.split()[0] / (inside[1] if inside[1:] else notice.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(notice, target)
    index = [f"{name}: {parts[name][0]}\n" for name in sorted(parts, key=str.lower)]
    (folder / "README.txt").write_text(_INTRODUCTION + "".join(index), "utf-8")


def _part(package: Distribution) -> dict[str, tuple[str, list[Path]]]:
    notices = [
        Path(each.locate())
        for each in package.files or ()
        if each.parts[0].endswith(".dist-info") and _NOTICE.search(each.as_posix())
    ]
    return {f"{package.name} {package.version}": (_terms(package), notices)}


def _terms(package: Distribution) -> str:
    """Packages state their licence in one of three ways."""
    fields = package.metadata
    classes = [each for each in fields.get_all("Classifier", []) if each.startswith("License ::")]
    return (
        fields.get("License-Expression")
        or fields.get("License", "").strip().partition("\n")[0]
        or ", ".join(each.rpartition(":: ")[2] for each in classes)
    )


def _python_licence() -> Path:
    homes = sysconfig.get_path("stdlib"), sys.base_prefix
    return next(path for home in homes if (path := Path(home, "LICENSE.txt")).exists())


def _is_system_library(path: Path) -> bool:
    """On Windows, Python's own licence covers the libraries that come with it."""
    return bool(re.match(r"lib(?!python).*\.(so|dylib)", path.name))


def _system_notices(library: Path) -> list[Path]:
    """Only Debian and its kin are asked."""
    if not shutil.which("dpkg"):
        return []
    asked = subprocess.run(["dpkg", "-S", f"*/{library.name}"], capture_output=True, text=True)
    notice = Path("/usr/share/doc", asked.stdout.partition(":")[0], "copyright")
    return [notice] if notice.is_file() else []
