"""An audit as one HTML file, which needs nothing else and fetches nothing.

Names come from users' files. They reach the page only inside its JSON, and its script only ever
sets them as text.
"""

import base64
import html
import json
import math
import re
from dataclasses import replace
from importlib.resources import files
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keeneye.audit import thumbnails
from keeneye.audit.findings import Findings, by_rules
from keeneye.audit.measuring import Gazes
from keeneye.audit.report.data_files import part_covered
from keeneye.audit.report.floor_plans import bounds_of, draw_storey
from keeneye.batch.serialize import fresh_copy
from keeneye.core.arrays import Doubles
from keeneye.level.floor import Floor
from keeneye.scenefile.expectations import STANCES
from keeneye.scenefile.preview_lights import add_preview_lights, is_unlit

PATCH_BYTES, VIEW_BYTES = 8 * 1024**2, 3 * 1024**2  # before base64
_MOST_THINGS = 500
_SCRIPTS = ("layers", "wording", "route", "thumbnail", "map", "gestures", "address", "page")


def page_of(findings: Findings, summary: dict[str, Any]) -> str:
    """The page, for the `summary` of these findings."""
    data = json.dumps(_data(findings, summary), separators=(",", ":"), allow_nan=False)
    folder = files(__package__)
    parts = {
        "title": html.escape(summary["title"]),
        "data": data.replace("<", "\\u003c"),
        "style": (folder / "page.css").read_text("utf-8"),
        "script": "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
    }
    return re.sub(
        r"\{\{(\w+)\}\}", lambda at: parts[at[1]], (folder / "page.html").read_text("utf-8")
    )


def _data(findings: Findings, summary: dict[str, Any]) -> dict[str, Any]:
    floor, site = findings.floor, findings.site
    solids = (each.triangles() for each in site.world.entities if each.solid)
    triangles = np.concatenate([np.zeros((0, 3, 3)), *solids])
    backdrop = fresh_copy(site.world)
    add_preview_lights(backdrop)  # In flat colours, a view shows no form.
    storeys, gazes = range(len(summary["storeys"])), replace(site, world=backdrop).gazes
    things = [each for each in site.world.entities if each.kind is not None][:_MOST_THINGS]
    treasures = [each.position for each in things if each.kind == "treasure"]
    return {
        "summary": summary,
        "part": part_covered(summary),
        "unlit": is_unlit(site.world),
        "cell": floor.cell,
        "bounds": bounds_of(floor)._asdict(),
        "plans": [
            _url(draw_storey(triangles, floor, site.figure.build, s), "png") for s in storeys
        ],
        "runs": _runs(floor),
        "feet": findings.feet.ravel().tolist(),
        "storeys": floor.storeys.tolist()
        + [_storey_at(floor, each) for each in findings.feet[len(floor.feet) :]],
        **_links(floor),
        "start": _nearest(floor, findings.start),
        "goal": _nearest(floor, treasures[0]) if treasures else None,
        "readings": [_readings(findings.readings[:, each]) for each in range(len(STANCES))],
        "reactions": _reactions(findings),
        "spots": [
            [{"area": e.area, "places": e.places.tolist()} for e in findings.blind_spots(stance)]
            for stance in range(len(STANCES))
        ],
        "patches": _patches(findings.patches),
        "views": _views(gazes, np.unique(findings.readings["gaze"]).tolist()),
        "gazes": [
            [*gaze.position, gaze.yaw, _storey_at(floor, np.subtract(gaze.position, (0, 0, 1.5)))]
            for patrol in site.patrols
            for gaze in patrol.gazes
        ],
        "guards": [
            {
                "first": int(np.searchsorted(gazes.guards, index)),
                "samples": patrol.samples.tolist(),
                "fov": patrol.lens.fov,
                "size": patrol.lens.size,
                "thresholds": patrol.config.thresholds,
                "drain": 1 / patrol.config.memory,
            }
            for index, patrol in enumerate(site.patrols)
        ],
        "things": [
            [
                each.name or each.kind,
                *np.round(each.position[:2], 2),
                _storey_at(floor, each.position),
            ]
            for each in things
        ],
        "verdicts": [
            {"row": each.worst, "stance": each.stance, "rows": each.places.tolist()}
            for each in findings.verdicts
        ],
    }


def _nearest(floor: Floor, point: Any) -> int:
    return int(((floor.feet - point) ** 2).sum(axis=1).argmin())


def _storey_at(floor: Floor, point: Any) -> int:
    return int(floor.storeys[_nearest(floor, point)])


def _runs(floor: Floor) -> list[int]:
    """Each place's cells as runs along rows of the plan: its index, the column, row and length."""
    bounds = bounds_of(floor)
    columns, rows = ((floor.nodes["cell"] - (bounds.left, bounds.top)) * (1, -1)).T
    order = np.lexsort((columns, rows, floor.owners))
    table = np.stack([floor.owners, columns, rows], axis=1)[order]
    starts = np.flatnonzero(np.r_[True, (np.diff(table, axis=0) != (0, 1, 0)).any(axis=1)])
    runs: list[int] = np.c_[table[starts], np.diff(starts, append=len(table))].ravel().tolist()
    return runs


def _links(floor: Floor) -> dict[str, list[int]]:
    """How many links leave each place, and how far on in the list of places each one ends.

    `drops` has the two ends of each link that goes only one way.
    """
    sources, ends = floor.links[np.argsort(floor.links[:, 0], kind="stable")].T
    exits = np.bincount(sources, minlength=len(floor.feet))
    walks = set(map(tuple, floor.links[floor.walks].tolist()))
    drops = [each for each in floor.links[~floor.walks].tolist() if tuple(each) not in walks]
    return {"exits": exits.tolist(), "links": (ends - sources).tolist(), "drops": drops}


def _readings(own: NDArray[Any]) -> dict[str, Any]:
    """A list for each field, with the three levels of a time, or the two of an aim, in turn."""
    whole = ("fits", "gaze", "guard", "recognized", "covered", "pixels", "shadow")
    columns = {name: own[name].astype(int).tolist() for name in whole}
    columns |= {name: _short(own[name], 3) for name in ("stimulus", "best_stimulus", "aim")}
    columns |= {name: _hundredths(own[name]) for name in ("soonest", "latest")}
    columns["exposure"] = _short(own["exposure"], 5)
    return columns | {name: seen.astype(int).tolist() for name, seen in by_rules(own).items()}


def _reactions(findings: Findings) -> dict[str, Any]:
    """Likewise, and how many of them belong to each row and stance."""
    own = findings.reactions
    counts = np.bincount(own["row"] * len(STANCES) + own["stance"], None, findings.readings.size)
    columns = {"counts": counts.tolist(), "guard": own["guard"].tolist()}
    columns |= {name: _hundredths(own[name]) for name in ("soonest", "latest")}
    columns |= {name: _short(own[name], 3) for name in ("exposure", "ceiling")}
    return columns | {"percent": (100 * own["share"]).round().clip(min=1).astype(int).tolist()}


def _short(numbers: Doubles, digits: int) -> list[float]:
    rounded = (float(f"{each:.{digits}g}") for each in numbers.ravel().tolist())
    return [int(each) if each.is_integer() else each for each in rounded]


def _hundredths(seconds: Doubles) -> list[int]:
    """Whole hundredths, or -1 for never. They are cut off, so that the page rounds only once."""
    cut = np.where(np.isfinite(seconds), np.floor(100 * seconds + 1e-9), -1)
    hundredths: list[int] = cut.astype(int).ravel().tolist()
    return hundredths


def _patches(patches: list[bytes]) -> list[str | int]:
    """Each as base64, or 0 for none. Over the budget, an even spread is kept and the rest are 1."""
    sizes = np.array([len(each) for each in patches])
    # Multiples of the golden ratio are evenly spread, however many of them are taken.
    order = np.argsort(np.arange(len(sizes)) * (math.sqrt(5) - 1) / 2 % 1)
    kept = np.zeros(len(sizes), bool)
    kept[order] = sizes[order].cumsum() <= PATCH_BYTES
    return [
        base64.b64encode(patch).decode() if patch and keep else int(bool(patch))
        for patch, keep in zip(patches, kept, strict=True)
    ]


def _views(gazes: Gazes, wanted: list[int]) -> dict[int, str]:
    """The empty view of each gaze that is best for some place. Over the budget they are JPEG."""
    images = {each: Image.fromarray(thumbnails.as_bytes(gazes.empty_view(each))) for each in wanted}
    views = {gaze: _url(image, "png") for gaze, image in images.items()}
    if sum(map(len, views.values())) * 3 / 4 > VIEW_BYTES:
        views = {gaze: _url(image, "jpeg") for gaze, image in images.items()}
    return views


def _url(image: Image.Image, kind: str) -> str:
    file = BytesIO()
    image.save(file, kind, quality=88)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
