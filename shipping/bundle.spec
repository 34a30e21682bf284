# PyInstaller's recipe for the bundle. shipping/bundle.py runs it, in an environment with the wheel.
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(SPECPATH).parent))
from shipping.licences import write_licences

UNUSED = [
    *("chardet", "mapbox_earcut", "markdown_it", "pygments", "setuptools"),
    *(f"PIL.{each}" for each in ("_avif", "_imagingcms", "_imagingtk", "_webp", "ImageTk")),
    *("numba.cuda", "numba.pycc", "numba.tests", "numpy.f2py", "numpy.testing"),
    *(f"numba.np.ufunc.{each}" for each in ("omppool", "tbbpool")),
    # Each of these would bring a library of the system's. GNU Readline is under the GPL.
    *("_bz2", "_curses", "_dbm", "_gdbm", "_hashlib", "_lzma", "_sqlite3", "_ssl", "_uuid"),
    *("readline", "ssl", "tkinter"),
]
# Every Linux desktop has these, and wheels rely on that too.
ON_EVERY_LINUX = ("libgcc_s.so", "libstdc++.so", "libz.so")

# Numba's C code imports this, and only numba.cuda would tell PyInstaller so.
found = Analysis(["serve_only.py"], excludes=UNUSED, hiddenimports=["numba._devicearray"])
binaries = [each for each in found.binaries if not each[0].startswith(ON_EVERY_LINUX)]
program = EXE(PYZ(found.pure), found.scripts, exclude_binaries=True, name="keeneye", upx=False)
folder = Path(COLLECT(program, binaries, found.datas, name="keeneye", upx=False).name)

if sys.platform == "linux" and shutil.which("strip"):
    for name, _, kind in binaries:
        # `strip` damages a library that was patched to live in a wheel's `.libs`, or to use those.
        if kind != "SYMLINK" and not name.startswith(("numpy", "PIL", "pillow")):
            subprocess.run(["strip", folder / "_internal" / name], check=True)

held = [*found.pure, *binaries, *found.datas]
write_licences([Path(source) for _, source, kind in held if kind != "SYMLINK"], folder / "licences")
