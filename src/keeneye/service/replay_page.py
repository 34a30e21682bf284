"""A replay as one HTML file, which has no script and fetches nothing."""

import base64
import itertools
import math
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from keeneye.service.protocol import LEVEL_CODES
from keeneye.service.replay import Replay
from keeneye.viewer.drawing import ALARM_COLORS

_WIDTH, _LABELS, _ROW, _AXIS = 1100, 190, 44, 24  # pixels
_STYLE = """
body { background: #0f1217; color: #dce0e8; font: 15px/1.5 system-ui, sans-serif; margin: 0 }
main { max-width: 1100px; margin: auto; padding: 16px 24px 48px }
h1 { font-size: 24px; margin-bottom: 0 } h2 { font-size: 18px; margin-top: 32px }
svg, img { max-width: 100%; height: auto } svg text { fill: #dce0e8; font-size: 13px }
.note, .fall { color: #98a0b0 }
.row, summary { display: grid; grid-template-columns: 6em 12em 6.5em 1fr 17em; gap: 0 12px;
  padding: 4px 0; border-top: 1px solid #262c36; overflow-wrap: anywhere }
summary { cursor: pointer } summary:hover, :target > summary, .row:target { background: #1c222c }
summary u { color: #56beff } img { margin: 4px 0 16px }
"""


def clock_words(seconds: float) -> str:
    """Such as "1:07.25"."""
    minutes, hundredths = divmod(round(abs(seconds) * 100), 6000)
    return f"{'-' * (seconds <= -0.005)}{minutes}:{hundredths / 100:05.2f}"


def place_words(record: Mapping[str, Any]) -> str:
    place = ", ".join(f"{each:z.1f}" for each in record["position"])
    return f"{record['distance']:.1f} m away, at ({place})" if record["rising"] else ""


def page_of_replay(title: str, notes: Iterable[str], span: tuple[float, float], run: Replay) -> str:
    """The picture of the first of the highest levels is open."""
    records, pictures = run.records, run.pictures
    drawn = [each for each in records if each["number"] in pictures]
    shown = max(drawn, key=lambda each: LEVEL_CODES.index(each["level"]), default=None)
    rows = [_row(each, pictures.get(each["number"]), each is shown) for each in records]
    levels = ", ".join(f'<b style="color:{_color(e)}">{e}</b>' for e in LEVEL_CODES[1:])
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)}</title><style>{_STYLE}</style>
<main><h1>{escape(title)}</h1><p class="note">{"<br>".join(map(escape, notes))}</p>
<h2>Each sensor's highest meter</h2><p class="note">Levels: {levels}. A dot leads to its cause.</p>
{_timeline(span, run)}
<h2>Changes of level</h2>{"".join(rows) or "<p>There were none.</p>"}</main></html>
"""


def _color(level: str) -> str:
    return "#{:02x}{:02x}{:02x}".format(*ALARM_COLORS[level])


def _row(record: Mapping[str, Any], picture: bytes | None, is_open: bool) -> str:
    why = escape(record["why"]) + (" <u>(picture)</u>" if picture else "")
    if record["overall"] != record["level"]:
        why += f' <span class="note">and stays {record["overall"]} for another reason</span>'
    level = f'<b style="color:{_color(record["level"])}">{record["level"]}</b>'
    cells = clock_words(record["time"]), escape(record["sensor"]), level, why, place_words(record)
    line, key = "".join(f"<span>{each}</span>" for each in cells), f"e{record['number']}"
    if picture is None:
        return f'<div id="{key}" class="row{"" if record["rising"] else " fall"}">{line}</div>\n'
    source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
    image = f'<img alt="What the sensor sensed" src="{source}">'
    return f'<details id="{key}"{" open" * is_open}><summary>{line}</summary>{image}</details>\n'


def _timeline(span: tuple[float, float], run: Replay) -> str:
    """Sensors that stayed calm are only counted."""
    start, seconds, every = span[0], max(span[1] - span[0], 0.1), run.curves
    stirred = [key for key, each in every.items() if any(value for _, value, _ in each.points)]
    height, parts = _ROW * len(stirred) + _AXIS, []

    def across(time: float) -> float:
        share = min(max((time - start) / seconds, 0), 1)
        return round(_LABELS + share * (_WIDTH - _LABELS - 30), 1)

    steps = (0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)
    step = next((each for each in steps if seconds <= 12 * each), math.ceil(seconds / 12))
    for tick in range(math.ceil(start / step), math.floor((start + seconds) / step) + 1):
        x, label = across(tick * step), clock_words(tick * step).removesuffix(".00")
        parts.append(f'<path d="M{x} 0V{height - _AXIS}" stroke="#262c36"/>')
        parts.append(f'<text x="{x}" y="{height - 6}" text-anchor="middle">{label}</text>')
    for row, key in enumerate(stirred):
        curve = every[key]
        top, tall, points = _ROW * row + 8, _ROW - 12, curve.points
        name = curve.name if len(curve.name) <= 24 else f"…{curve.name[-23:]}"
        parts.append(f'<text y="{top + tall / 2 + 5}">{escape(name)}</text>')
        turns = [next(run) for _, run in itertools.groupby(points, lambda point: point[2])]
        for (since, _, level), (until, _, _) in itertools.pairwise([*turns, points[-1]]):
            if level and (width := round(across(until) - across(since), 1)):
                box = f'x="{across(since)}" y="{top}" width="{width}" height="{tall}"'
                parts.append(f'<rect {box} fill="{_color(LEVEL_CODES[level])}" opacity=".45"/>')
        line = [f"{across(t)},{top + tall * (1 - v):.1f}" for t, v, _ in points]
        line = [point for point, _ in itertools.groupby(line)]
        parts.append(f'<polyline points="{" ".join(line)}" fill="none" stroke="#dce0e8"/>')
        for each in run.records:
            if each["rising"] and each["sensor_key"] == key:
                dot = f'cx="{across(each["time"])}" cy="{top}" r="5" fill="{_color(each["level"])}"'
                hint = f"<title>{escape(each['why'])}</title>"
                parts.append(f'<a href="#e{each["number"]}"><circle {dot}/>{hint}</a>')
    calm = len(every) - len(stirred)
    note = f'<p class="note">{calm} of {len(every)} sensors noticed nothing.</p>' if calm else ""
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    return f"<svg {size}>{''.join(parts)}</svg>{note}"
