"""Does what job.json asks, and writes level.glb and report.json, all in the working folder."""

import faulthandler
import json
import math
import os
import warnings
from pathlib import Path
from typing import Any

import bpy

from .glb import Glb
from .lamps import add_lamps, lamps_for_unseen, lamps_of
from .markers import prepare_markers, warn_of_lost
from .materials import PortableMaterials
from .objects import make_editable, name_of, rendered_objects, show_as_rendered
from .side_files import RefusedError, SideFiles
from .sky import add_sky
from .volumes import add_fog

_OLDEST = (3, 4)
_UNCLAMPED = 1e12  # With no clamp at all, glass would not be read as Cycles'.
_CURVES = {"Standard": "srgb", "AgX": "agx", "Filmic": "filmic"}


def main() -> None:
    """Never returns, since Blender can crash or hang while it tidies up."""
    folder = Path.cwd()
    job = json.loads((folder / "job.json").read_text())
    # This holds even if keeneye has been killed, or has started only a wrapper around Blender.
    faulthandler.dump_traceback_later(job["seconds"], exit=True)
    files = SideFiles(job["files"], job["trusted"])
    report: dict[str, Any] = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            _open(job["level"])
            if files.relink():
                _export(folder / "level.glb")
        except RefusedError as error:
            report["error"] = str(error)
    own = [each for each in caught if Path(each.filename).parent.name == "exporter"]
    said = [str(each.message) for each in own if each.category is UserWarning]
    report.update(references=files.references, complete=files.complete)
    report.update(warnings=list(dict.fromkeys(said)))
    text = json.dumps(report, ensure_ascii=False)
    (folder / "report.json").write_text(text, "utf-8", errors="replace")
    os._exit(0)


def _open(level: str) -> None:
    version = bpy.app.version_string
    if bpy.app.version < _OLDEST:
        raise RefusedError(f"reading it needs Blender 3.4 or later, but {version} was found")
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    try:
        bpy.ops.wm.open_mainfile(filepath=level, load_ui=False, use_scripts=False)
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0].removeprefix("Error: ")
        raise RefusedError(f"Blender {version} cannot open it: {cause}") from None
    if bpy.data.version[:2] > bpy.app.version[:2]:
        saved = ".".join(map(str, bpy.data.version[:2]))
        warnings.warn(
            f"it was saved by Blender {saved} and read by {version}, which may misread it; "
            "set KEENEYE_BLENDER to the newer one",
            stacklevel=1,
        )


def _export(path: Path) -> None:
    scene = bpy.context.scene
    make_editable()
    wanted = prepare_markers(scene)
    show_as_rendered(scene)
    lamps = lamps_of(scene)
    objects = rendered_objects(scene)
    warn_of_lost(wanted, {name_of(each) for each in objects.markers + objects.meshes})
    glb = Glb()
    glb.lighting.update(
        display=_display(scene), clamp=scene.cycles.sample_clamp_indirect or _UNCLAMPED
    )
    if scene.unit_settings.system != "NONE":
        glb.lighting.update(unit=scene.unit_settings.scale_length)
    lamps += [lamp for each in objects.unseen for lamp in lamps_for_unseen(each)]
    lamps += add_sky(glb, scene.world)
    surfaces = add_fog(glb, scene.world, objects.meshes, objects.lamps + objects.unseen, lamps)
    add_lamps(glb, lamps)
    PortableMaterials(glb).replace(surfaces)
    for each in bpy.context.view_layer.objects:
        each.select_set(False)
    for each in surfaces + objects.markers:
        each.select_set(True)
    # Older exporters write vertex colours even if no material uses them.
    known = bpy.ops.export_scene.gltf.get_rna_type().properties
    bpy.ops.export_scene.gltf(
        filepath=str(path),
        export_format="GLB",
        use_selection=True,
        use_active_scene=True,
        export_apply=True,
        export_extras=True,
        export_current_frame=True,
        **({"export_colors": False} if "export_colors" in known else {}),
    )
    glb.merge_into(path)


def _display(scene: Any) -> dict[str, Any]:
    view = scene.view_settings
    nearest = "aces" if view.view_transform.startswith("ACES") else "srgb"
    curve = _CURVES.get(view.view_transform, nearest)
    changes = {
        f"view transform {view.view_transform}": view.view_transform not in _CURVES,
        f"look {view.look}": view.look not in ("None", "Medium Contrast", "AgX - Base Contrast"),
        "gamma": not math.isclose(view.gamma, 1),
        "colour curves": view.use_curve_mapping,
    }
    if ignored := [name for name, changed in changes.items() if changed]:
        warnings.warn(
            f"its display is read as plain {curve}, without its {' and '.join(ignored)}",
            stacklevel=1,
        )
    film = scene.cycles.film_exposure if scene.render.engine == "CYCLES" else 1.0
    return {"curve": curve, "exposure": max(view.exposure + math.log2(max(film, 1e-9)), -40)}
