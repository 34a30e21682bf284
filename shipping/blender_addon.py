"""`make blender-addon`: builds the zip that Blender installs as an extension, into `dist`."""

import tomllib
import zipfile
from pathlib import Path

from shipping import DIST, ROOT

SOURCE = ROOT / "integrations/blender/keeneye"


def build_addon(folder: Path = DIST) -> Path:
    """Entries carry no date, so the same source gives the same bytes."""
    manifest = SOURCE / "blender_manifest.toml"
    version = tomllib.loads(manifest.read_text("utf-8"))["version"]
    path = folder / f"keeneye-blender-{version}.zip"
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for file in [manifest, ROOT / "LICENSE", *sorted(SOURCE.glob("*.py"))]:
            entry = zipfile.ZipInfo(file.name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return path


if __name__ == "__main__":
    print(f"Wrote {build_addon().relative_to(ROOT)}")
