"""An audit as `audit.json` and `places.csv`. docs/formats/audit.md gives the formats."""

import csv
import math
from io import StringIO
from typing import Any

import numpy as np

from keeneye.audit.findings import Findings, by_rules, noticed
from keeneye.audit.patrols import Patrol
from keeneye.audit.verdicts import Verdict
from keeneye.core.arrays import Bools
from keeneye.scenefile.expectations import STANCES

FORMAT, VERSION = "keeneye-audit", 1
COLUMNS = (
    *("place", "stance", "x", "y", "z", "yaw", "storey", "area_m2"),
    *("curious_s", "searching_s", "alert_s"),
    *("curious_latest_s", "searching_latest_s", "alert_latest_s"),
    *("exposure", "share_seen"),
    *("guard", "eye_x", "eye_y", "eye_z", "eye_yaw", "eye_pitch"),
    *("stimulus", "recognized", "covered", "pixels", "shadow"),
    *("one_ray", "eight_rays", "eight_rays_score"),
    *("curious_guard", "searching_guard", "alert_guard", "best_stimulus"),
)
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # Spreadsheets take the full-width ones too.


def summary_of(findings: Findings, title: str) -> dict[str, Any]:
    """The summary as plain data. A time that never comes is None."""
    floor, build = findings.floor, findings.site.figure.build
    storeys = [floor.storeys == each for each in range(floor.storeys.max() + 1)]
    return {
        "format": FORMAT,
        "version": VERSION,
        "title": title,
        "spacing_m": findings.settings.spacing,
        "interval_s": findings.settings.interval,
        "box": findings.settings.box,
        "figure": {"color": findings.site.figure.color, "height_m": build.height},
        "places": len(floor.feet),
        "area_m2": _area(findings, floor.storeys >= 0),
        "storeys": [
            {
                "lowest_m": float(floor.feet[each, 2].min()),
                "highest_m": float(floor.feet[each, 2].max()),
                "area_m2": _area(findings, each),
            }
            for each in storeys
        ],
        "posted": findings.posted,
        "guards": [_guard(each) for each in findings.site.patrols],
        "stances": {name: _stance(findings, index) for index, name in enumerate(STANCES)},
        "expectations": [_verdict(findings, each) for each in findings.verdicts],
        "passed": all(each.holds for each in findings.verdicts),
    }


def _area(findings: Findings, chosen: Bools) -> float:
    return round(float(findings.floor.areas[chosen].sum()), 2)


def _guard(patrol: Patrol) -> dict[str, Any]:
    return {
        "name": patrol.name,
        "eye": patrol.gazes[0].position,
        "round_s": round(patrol.seconds, 2),
        "samples": len(patrol.samples),
    }


def _stance(findings: Findings, stance: int) -> dict[str, Any]:
    floor, own = findings.floor, findings.on_floor[:, stance]
    seen = noticed(own)
    return {
        "area_m2": _area(findings, own["fits"]),
        "blind_m2": _area(findings, own["fits"] & ~seen),
        "alert_m2": _area(findings, own["fits"] & np.isfinite(own["soonest"][:, -1])),
        **{
            rule: {
                "rays_only_m2": _area(findings, by_rule & ~seen),
                "pixels_only_m2": _area(findings, ~by_rule & seen),
            }
            for rule, by_rule in by_rules(own).items()
        },
        "blind_spots": [
            {
                "area_m2": round(each.area, 2),
                "storey": int(floor.storeys[each.middle]) + 1,
                "place": each.middle,
                "position": floor.feet[each.middle].tolist(),
                "box": (each.box.round(3) + 0.0).tolist(),
            }
            for each in findings.blind_spots(stance)
        ],
    }


def _verdict(findings: Findings, verdict: Verdict) -> dict[str, Any]:
    expected = verdict.expectation
    guard = None if verdict.guard is None else findings.site.patrols[verdict.guard].name
    return {
        "name": expected.name,
        "passed": verdict.holds,
        "text": _verdict_text(findings, verdict, guard),
        "expects": "hidden_for" if expected.hidden else "seen_within",
        "limit_s": _finite(expected.seconds),
        "alarm": expected.alarm,
        "places": len(verdict.places),
        "failing": verdict.broken,
        "worst": {
            "position": findings.feet[verdict.worst].tolist(),
            "stance": STANCES[verdict.stance],
            "seconds": _finite(round(verdict.seconds, 3)),
            "guard": guard,
        },
    }


def _finite(seconds: float) -> float | None:
    return seconds if math.isfinite(seconds) else None


def part_covered(summary: dict[str, Any]) -> str:
    """A sentence on which part of the level a summary is of, or nothing if it is of all."""
    if summary["box"] is None:
        return ""
    (west, south, _), (east, north, _) = summary["box"]
    return (
        f"It covers only x from {west:.10g} to {east:.10g} and y from {south:.10g} to "
        f"{north:.10g}, with places {summary['spacing_m']:g} m apart."
    )


def _verdict_text(findings: Findings, verdict: Verdict, guard: str | None) -> str:
    """The verdict as a sentence, without the expectation's name."""
    alarm, limit, seconds = verdict.expectation.alarm, verdict.expectation.seconds, verdict.seconds
    point = ", ".join(f"{each:z.2f}" for each in findings.feet[verdict.worst])
    place = f"{STANCES[verdict.stance]} at ({point})"
    # A time that only just fails must not read as the limit itself.
    digits = next((n for n in range(2, 7) if verdict.holds or round(seconds, n) != limit), 2)
    time = f"{seconds:.{digits}f} s"
    if verdict.expectation.hidden:
        expected = "hidden for good" if math.isinf(limit) else f"hidden for {limit:g} s"
        found = f"no guard is ever {alarm}"
        if math.isfinite(seconds):
            found = f"{guard} can be {alarm} in {time}, {place}"
    else:
        expected = "seen in the end" if math.isinf(limit) else f"seen within {limit:g} s"
        found = f"no guard is ever {alarm}, {place}"
        if math.isfinite(seconds):
            found = f"it can take {time} for a guard to be {alarm}, {place}"
        elif guard is not None:
            found = f"it may be that {found}"
    several = verdict.broken and len(verdict.places) > 1
    share = f"; {verdict.broken:,} of {len(verdict.places):,} places fail" if several else ""
    return f"expected {expected}; {found}{share}"


def table_of(findings: Findings) -> str:
    """A row for each place and each stance that fits there."""
    floor, readings, patrols = findings.floor, findings.on_floor, findings.site.patrols
    names = [_as_text(each.name) for each in patrols]
    gazes = [(*gaze.position, gaze.yaw, gaze.pitch) for each in patrols for gaze in each.gazes]
    feet, areas, rules = floor.feet.tolist(), floor.areas.round(4).tolist(), by_rules(readings)
    file = StringIO()
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for place, stance in np.argwhere(readings["fits"]).tolist():
        each = readings[place, stance]
        times = (*each["soonest"].tolist(), *each["latest"].tolist())
        firsts = zip(each["first"].tolist(), times[:3], strict=True)
        writer.writerow(
            [place, STANCES[stance], *feet[place], f"{each['yaw']:zg}"]
            + [floor.storeys[place] + 1, areas[place]]
            + [f"{time:.3f}" if math.isfinite(time) else "" for time in times]
            + [f"{each['exposure']:.5g}", f"{each['share']:.3g}", names[each["guard"]]]
            + [*gazes[each["gaze"]], f"{each['stimulus']:.6g}"]
            + [int(each[name]) for name in ("recognized", "covered", "pixels", "shadow")]
            + [int(seen[place, stance]) for seen in rules.values()]
            + [f"{each['eight_rays']:.4g}"]
            + [names[guard] if math.isfinite(time) else "" for guard, time in firsts]
            + [f"{each['best_stimulus']:.6g}"]
        )
    return file.getvalue()


def _as_text(name: str) -> str:
    """Puts a quote before a cell that a spreadsheet would run as a formula.

    A spreadsheet may split cells at semicolons or tabs, so those are dealt with too.
    """
    name = "".join(each if each.isprintable() else " " for each in name)
    cells = name.split(";")
    return ";".join(
        f"'{each}" if each.lstrip(' "').startswith(_FORMULA) else each for each in cells
    )
