"""`explain`: one picture of why a target was or was not noticed, or why a level changed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from keeneye.core.arrays import Bools, Floats, Triple
from keeneye.core.errors import InputError
from keeneye.mind.awareness.readings import Event
from keeneye.mind.awareness.recollection import Sensed
from keeneye.senses.backend import backend_of
from keeneye.senses.diff_stages import Comparison, Pairing, Subject
from keeneye.senses.targets import targets_sought
from keeneye.senses.visibility import ORDINARY, Visibilities, Visibility
from keeneye.sim.level_events import LevelEvent, WatchedScene
from keeneye.viewer.sheets import event_sheet
from keeneye.viewer.sheets.reasons import Reason, keenness_of, reasons, verdict
from keeneye.viewer.sheets.sheet import Panel, Swatches, TextTable, draw_sheet

# They differ in lightness too, to read without colour vision.
BODY: Triple = (1.0, 0.86, 0.2)
SHADOW: Triple = (0.25, 0.55, 1.0)
BLENDS: Triple = (0.62, 0.2, 0.45)

_BACKDROP = 0.3  # the brightness of the scene behind the marks
_MAGNIFICATIONS = (10, 8, 5, 4, 2)
_SAME_PLACE = 1.0  # metres
_BORDER = 2  # pixels round the target in a close-up


class DiffMasks(NamedTuple):
    """Masks (h, w) of the eye's own pixels."""

    differs: Bools  # those that `pixels` counts
    shadow: (
        Bools | None
    )  # the part of `differs` that is shadow; None if a translucent body hides it
    blends: Bools  # those that the target covers without changing them enough


class Explanation(NamedTuple):
    """The parts of a sheet."""

    title: str
    subtitle: str
    panels: list[Panel]
    table: list[Reason]


def diff_masks(seen: Visibility) -> DiffMasks:
    """Works out which pixels counted, and whether as body or shadow."""
    keenness, subject = keenness_of(seen), seen._subject
    first, second = (
        np.maximum(view.color, np.float32(keenness.dark))
        for view in (seen.with_target, seen.without_target)
    )
    differs = np.linalg.norm(first - second, axis=-1) > keenness.threshold
    covered = seen.with_target.ids == subject.frame.instances["id"][subject.row]
    shadow = differs & ~covered & (seen.shadow > 0)
    # A see-through body is not in `ids`. The slack is for pixels that round to the threshold.
    told_apart = shadow.sum() <= 1.01 * seen.shadow + 1
    return DiffMasks(differs, shadow if told_apart else None, covered & ~differs)


def explain(seen: Visibility | Event | Mapping[str, Any]) -> Image.Image:
    """Draws a labelled picture of why a target stands out, or why a guard's level changed.

    For a target it shows the view with and without it, the pixels that differ, close-ups if it is
    small, and each term of the stimulus in words. For an event it shows what the guard sensed at
    the moment that caused it: its view, a plan, and each piece of evidence.

    Args:
        seen: One result of `visibility`; a change of level from `Simulation.events` or
            `WatchResult.level_events`; or an `Event` from `Suspicion.update`, which is drawn from
            the percept alone. Each is a snapshot, so a game can keep it and draw it later.
    """
    title, subtitle, panels, table = explanation(seen)
    return draw_sheet(title, subtitle, panels, max_columns=3, footer=TextTable(table))


def explanation(seen: Visibility | Event | Mapping[str, Any]) -> Explanation:
    """What `explain` draws."""
    if isinstance(seen, LevelEvent):
        key = seen.get("character_id", seen.get("watcher"))
        who = seen.get("character") or f"{'Watcher' if 'watcher' in seen else 'Guard'} {key}"
        return _explain_event(who, seen.event, seen.sensed, seen.scene)
    if isinstance(seen, Event) and seen._sensed is not None:
        return _explain_event("The guard", seen, seen._sensed, None)
    if not isinstance(seen, Visibility):
        found = f"not {type(seen).__name__}{_hint(seen)}"
        raise InputError(f"explain takes one keeneye.Visibility or change of level, {found}")
    masks = diff_masks(seen)
    pictures = (seen.with_target.color, seen.without_target.color, diff_picture(seen, masks))
    panels = [
        Panel("With the target", pictures[0]),
        Panel("Without it", pictures[1]),
        Panel("The difference", pictures[2], [_key(seen, masks)]),
    ]
    if close_up := _close_up(masks):
        times, window = close_up
        panels += [
            Panel(f"{panel.title}, {times} times larger", picture[window])
            for panel, picture in zip(panels, pictures, strict=True)
        ]
    name, (width, height) = _name_of(seen), seen.eye.size
    subtitle = (
        f"The watcher's own view, {width} x {height} pixels. A pixel counts if the target changes "
        f"its colour by more than {keenness_of(seen).threshold:g}."
    )
    return Explanation(f"{name}: {verdict(seen)}", subtitle, panels, reasons(seen))


def bare_view(seen: Visibility) -> Image.Image:
    """The view and the difference side by side, at the eye's own size, for another tool to show."""
    both = np.hstack([seen.with_target.color, diff_picture(seen, diff_masks(seen))])
    return Image.fromarray(np.rint(255 * both.clip(0, 1)).astype(np.uint8))


def _close_up(masks: DiffMasks) -> tuple[int, tuple[slice, ...]] | None:
    everything = masks.differs | masks.blends
    body = everything if masks.shadow is None else everything & ~masks.shadow
    return close_up_of(everything) or close_up_of(body)


def _hint(given: object) -> str:
    if isinstance(given, Visibilities | list | tuple):
        return "; index the batch to get one"
    if isinstance(given, np.void | np.ndarray):
        return "; use one of WatchResult.level_events"
    if isinstance(given, Event) or (isinstance(given, Mapping) and "reacted_at" in given):
        return "; one that was rebuilt, pickled or read from a trace no longer has its scene"
    return "; only an event with a cause can be drawn" if isinstance(given, Mapping) else ""


def _explain_event(
    who: str, event: Event, sensed: Sensed, scene: WatchedScene | None
) -> Explanation:
    marks = event_sheet.marks_of(event, sensed, scene and scene.sought.foes)
    cause = marks[0] if marks and marks[0].is_cause else None
    eye = event_sheet.eye_in(scene) if scene else sensed.percept.eye if sensed.percept else None
    plan = event_sheet.plan_panel(event, marks, eye, scene)
    table = event_sheet.evidence_table(event, sensed, marks, eye, scene)
    panels = [event_sheet.percept_panel(sensed.percept, marks)] if sensed.percept else []
    if scene and eye:
        panels = [event_sheet.view_panel("What the guard saw", scene.snapshot, eye, marks)]
        place = cause.position if cause else event.position
        if cause and (seen := _culprit(scene, cause)):
            masks, name = diff_masks(seen), _name_of(seen)
            picture = diff_picture(seen, masks)
            panels.append(
                Panel(f"The pixels that were changed by {name}", picture, [_key(seen, masks)])
            )
            if close_up := _close_up(masks):
                times, window = close_up
                panels.append(Panel(f"The same, {times} times larger", picture[window]))
            table += reasons(seen)
        elif cause and cause.cause in ("sight", "light") and cause.tag and scene.past:
            changes = event_sheet.change_panels(scene, eye, place, marks)
            panels = changes if event_sheet.on_screen(eye, place) else [*changes, *panels]
        elif not event_sheet.on_screen(eye, place):
            panels.append(event_sheet.turned_panel(scene.snapshot, eye, place, marks))
    what = event.level if event.kind == "level" else event.kind
    why = event.cause + (f" ({event.tag})" if event.tag else "")
    title = f"{who}: {what}, {'by' if cause or event.rising else 'after'} {why}"
    subtitle = f"Sensed at {sensed.time:.2f} s. The guard reacted at {event.time:.2f} s."
    if event.overall != event.level:
        subtitle += f" Another meter kept it {event.overall}."
    return Explanation(title, subtitle, [*panels[:2], plan, *panels[2:]], table)


def _culprit(scene: WatchedScene, mark: event_sheet.Mark) -> Visibility | None:
    """How the foe that was recognised, glimpsed or given away by its shadow looked."""
    if mark.cause not in ("sight", "shadow") or mark.tag is not None:
        return None
    snapshot, backend = scene.snapshot, backend_of("cpu")
    targets = np.flatnonzero(targets_sought(snapshot, scene.sought).rows).tolist()
    subjects, eyes = [Subject(snapshot, row) for row in targets], scene.eyes[[scene.row]]
    keenness, among = [scene.keenness or ORDINARY], Pairing(subjects)
    if not subjects:
        return None
    found = Comparison(snapshot, eyes, keenness, subjects, among, 1, backend.measure)
    stimuli, part = found.stimuli, int(mark.cause == "shadow")
    gaps = np.linalg.norm(stimuli.places[:, part] - mark.position, axis=1)
    gaps[(stimuli.of_shadow if part else stimuli.of_body) <= 0] = np.inf
    if mark.target is not None:
        gaps = np.where(snapshot.frame.ids[targets] == mark.target, 0.0, np.inf)
    if gaps.min() > _SAME_PLACE:
        return None
    return Visibility(found, int(gaps.argmin()), event_sheet.eye_in(scene), backend)


def _name_of(seen: Visibility) -> str:
    identity = seen._subject.identity
    return (identity.name or identity.kind or "The target")[:40]


def diff_picture(seen: Visibility, masks: DiffMasks) -> Floats:
    """The scene in dim grey, with the masks painted over it."""
    grey = seen.without_target.color.mean(axis=-1, keepdims=True)
    picture: Floats = np.repeat(_BACKDROP * np.sqrt(grey), 3, axis=-1)
    picture[masks.blends], picture[masks.differs] = BLENDS, BODY
    if masks.shadow is not None:
        picture[masks.shadow] = SHADOW
    return picture


def _key(seen: Visibility, masks: DiffMasks) -> Swatches:
    counted = (
        [(f"body or shadow: {seen.pixels:,}", BODY)]
        if masks.shadow is None
        else [(f"body: {seen.pixels - seen.shadow:,}", BODY), (f"shadow: {seen.shadow:,}", SHADOW)]
    )
    return Swatches([*counted, (f"blends in: {masks.blends.sum():,}", BLENDS)])


def close_up_of(marked: Bools) -> tuple[int, tuple[slice, ...]] | None:
    """The greatest magnification that shows every marked pixel, and the slices to crop."""
    places = np.argwhere(marked)
    if not len(places):
        return None
    low, high, shape = places.min(axis=0), places.max(axis=0) + 1, np.array(marked.shape)
    for times in _MAGNIFICATIONS:
        size = shape // times
        if (high - low + 2 * _BORDER <= size).all():
            start = np.clip((low + high - size) // 2, 0, shape - size)
            return times, tuple(map(slice, start, start + size))
    return None
