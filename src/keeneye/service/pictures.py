"""What a game can ask to be shown: a sensor's view with what stands out, and why an event came."""

import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from keeneye.core.errors import InputError
from keeneye.senses.see import see
from keeneye.senses.visibility import visibility
from keeneye.service.game import ServedGame
from keeneye.service.protocol import PICTURE
from keeneye.service.schema import ViewText
from keeneye.viewer.drawing import as_bytes
from keeneye.viewer.sheets.explain import diff_masks, explain

_MOST_MARKED = 4  # foes in one view, each of which costs another view
_STANDS_OUT, _SHADOW, _BLENDS = 1, 2, 3
_CAUSES = {
    "sight": "saw {}",
    "shadow": "saw a shadow",
    "light": "saw a change of light",
    "sound": "heard a sound",
    "touch": "felt a touch",
    "clue": "found a clue",
    "ally": "was told by an ally",
    "order": "was given an order",
}


def view_data(game: ServedGame, text: ViewText) -> bytes:
    """The data of a `PICTURE`."""
    sensor, watchers = game.sensors.known(text.sensor), game.sensors.watchers
    if sensor.owner is None:
        raise InputError(f"no frame has yet given sensor {text.sensor} a matrix")
    eye, config = watchers.eye(sensor.number), watchers._table.configs[sensor.number]
    owner = sensor.owner if sensor.owner in game.world else 0
    eye = replace(eye, size=text.size or eye.size, owner=owner)
    marks = np.zeros(eye.size[::-1], np.uint8)
    foes = [e for e in game.world.entities if e.kind and config.is_foe(e.disguise or e.kind)]
    if foes:
        keenness = sensor.profile.value.keenness
        seen = visibility(game.world, eye, foes, keenness=keenness, threads=1)
        sizes = seen.pixels + seen.covered
        for row in np.argsort(sizes, kind="stable")[-_MOST_MARKED:].tolist():
            if sizes[row]:
                masks = diff_masks(seen[row])
                marks[masks.blends], marks[masks.differs] = _BLENDS, _STANDS_OUT
                if masks.shadow is not None:
                    marks[masks.shadow] = _SHADOW
    colors = as_bytes(see(game.world, eye, threads=1)[0].color)
    return PICTURE.pack(text.sensor, *eye.size) + colors.tobytes() + marks.tobytes()


def reason_for(event: Mapping[str, Any]) -> str:
    """Such as "saw Player", of a change of level."""
    if not event["rising"] and event["cause"] != "order":
        return "calmed down"
    unnamed = "a glimpse of something" if event["target_id"] is None else "a foe"
    seen = event["target"] or ("something" if event["tag"] else unnamed)
    return _CAUSES[event["cause"]].format(seen) + (f" ({event['tag']})" if event["tag"] else "")


def sentence_for(event: Mapping[str, Any]) -> str:
    return f"{event['character']} {reason_for(event)}, and became {event['level']}."


def sheet_for(event: Mapping[str, Any]) -> bytes:
    """A PNG file. It reads only the event's own snapshot, so any thread may call it."""
    file = io.BytesIO()
    explain(event).save(file, "PNG", compress_level=3)
    return file.getvalue()
