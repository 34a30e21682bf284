"""Checks and copies the tables of one frame of `Watchers`. Nothing here changes anything."""

import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Longs, Records
from keeneye.core.errors import InputError, suggest
from keeneye.percepts.eye import Eye
from keeneye.scene.bulk import checked_lights, checked_move, checked_pose
from keeneye.scene.entity_table import HIGHEST_ID, EntityTable
from keeneye.scene.lights import Lamp
from keeneye.senses.hearing import Sounds
from keeneye.sim.watch_table import HIGHEST_WATCHER, WatchNews, WatchTable


class _Columns(NamedTuple):
    needed: tuple[str, ...]
    optional: dict[str, Any]  # with their defaults


_TABLES = {
    "entities": _Columns(
        ("ids",),
        dict.fromkeys(("positions", "rotations", "yaws", "velocities")) | {"teleport": False},
    ),
    "bones": _Columns(
        ("ids", "transforms"), {"joints": None, "space": "parent", "teleport": False}
    ),
    "lights": _Columns(
        ("ids",), dict.fromkeys(("positions", "directions", "intensities", "colors"))
    ),
    "eyes": _Columns(("ids",), dict.fromkeys(("positions", "forwards", "ups"))),
    "sounds": _Columns(("positions", "loudness"), dict.fromkeys(("makers", "ids", "tags"))),
    "touches": _Columns(("watchers", "positions"), {}),
    "reports": _Columns(("speakers", "listeners"), {}),
}


def checked_changes(
    table: EntityTable, lamps: Mapping[int, Lamp], entities: Any, bones: Any, lights: Any
) -> list[Callable[[], None]]:
    """Functions that make the changes to the world. Hold the table's lock until they have run."""
    changes = []
    if entities is not None:
        changes.append(_named("entities", checked_move, table, *_columns("entities", entities)))
    if bones is not None:
        for rig in bones if isinstance(bones, list | tuple) else [bones]:
            changes.append(_named("bones", checked_pose, table, *_columns("bones", rig)))
    if lights is not None:
        ids, *columns = _columns("lights", lights)
        try:
            chosen = [lamps[each] for each in _ids("the ids of lights", ids).tolist()]
        except KeyError as error:
            raise InputError(f"no light has the id {error}; see add_light") from None
        changes.append(_named("lights", checked_lights, chosen, *columns))
    return changes


def checked_eyes(watchers: WatchTable, given: Any) -> Records:
    """The `EYE` of every watcher after this frame, as a new array if any has changed."""
    if given is None:
        return watchers.eyes
    ids, *columns = _columns("eyes", given)
    ids = _ids("the ids of eyes", ids)
    rows = watchers.known_rows(ids)
    if len(rows) and (counts := np.bincount(rows)).max() > 1:
        raise InputError(f"eyes has the id {watchers.ids[counts.argmax()]} more than once")
    eyes = watchers.eyes.take(np.arange(len(watchers.eyes)))  # Quicker than `copy`, for records.
    for field, column in zip(("position", "forward", "up"), columns, strict=True):
        if column is not None:
            eyes[field][rows] = _vectors(f"the {field}s of eyes", column, len(rows))
    forwards, ups = eyes["forward"], eyes["up"]
    doubtful = ~forwards.any(axis=1)
    if ups.any():  # A zero `up` is the default. `Eye` decides about any that is near `forward`.
        lengths = np.vecdot(forwards, forwards) * np.vecdot(ups, ups)
        doubtful |= ups.any(axis=1) & (np.vecdot(forwards, ups) ** 2 >= lengths * (1 - 1e-9))
    for row in np.flatnonzero(doubtful):
        try:
            Eye(forward=forwards[row], up=ups[row] if ups[row].any() else None)
        except InputError as error:
            raise InputError(f"the eye of watcher {watchers.ids[row]}: {error}") from None
    return eyes


def checked_news(watchers: WatchTable, sounds: Any, touches: Any, reports: Any) -> WatchNews:
    news = WatchNews()
    if sounds is not None:
        positions, loudness, makers, ids, tags = _columns("sounds", sounds)
        positions = np.array(checks.table("the positions of sounds", positions, 3), order="C")
        count = len(positions)
        makers = np.zeros(count) if makers is None else _ids("makers", makers, count, HIGHEST_ID)
        ids = np.arange(count) if ids is None else _ids("the ids of sounds", ids, count)
        loudness, tags = _loudness(loudness, count), _tags(tags, count)
        made = Sounds(positions, loudness, makers.astype(np.int32), tags)
        news = news._replace(sounds=made, sound_ids=ids)
    if touches is not None:
        touched, places = _columns("touches", touches)
        watchers.known_rows(touched := _ids("the watchers of touches", touched))
        places = _vectors("the positions of touches", places, len(touched)).copy()
        news = news._replace(touched=touched, touch_places=places)
    if reports is not None:
        speakers, listeners = _columns("reports", reports)
        speakers = _ids("speakers", speakers)
        listeners = _ids("listeners", listeners, len(speakers))
        watchers.known_rows(np.concatenate([speakers, listeners]))
        news = news._replace(speakers=speakers, listeners=listeners)
    return news


def _columns(name: str, given: Any) -> Sequence[Any]:
    """The values of a table, in the order of `_TABLES`."""
    needed, optional = _TABLES[name]
    if not isinstance(given, Mapping):
        keys = ", ".join([*needed, *optional])
        raise InputError(f"{name} must be a dict of arrays ({keys}), not {reprlib.repr(given)}")
    for key in given:
        if key not in needed and key not in optional:
            raise InputError(
                f"{name} has no key {key!r}; {suggest(str(key), [*needed, *optional])}"
            )
    for key in needed:
        if key not in given:
            raise InputError(f"{name} needs the key {key!r}")
    return [given[key] for key in needed] + [given.get(*each) for each in optional.items()]


def _named(name: str, check: Callable[..., Callable[[], None]], *given: Any) -> Callable[[], None]:
    try:
        return check(*given)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _ids(name: str, value: Any, count: int | None = None, highest: int = HIGHEST_WATCHER) -> Longs:
    try:
        ids = np.asarray(value)
    except ValueError:
        ids = np.asarray(None)
    if ids.ndim != 1 or (len(ids) and ids.dtype.kind not in "iu"):
        raise InputError(f"{name} must be a list of whole numbers, not {reprlib.repr(value)}")
    if count is not None and len(ids) != count:
        raise InputError(f"{name} must have {count} rows, not {len(ids)}")
    if len(ids) and not 0 <= int(ids.min()) <= int(ids.max()) <= highest:
        raise InputError(f"{name} must be from 0 to {highest}, not {reprlib.repr(value)}")
    return ids.astype(np.int64)


def _vectors(name: str, value: Any, count: int) -> Doubles:
    rows = checks.table(name, value, 3)
    if len(rows) != count:
        raise InputError(f"{name} must have {count} rows, one for each id, not {len(rows)}")
    return rows


def _tags(value: Any, count: int) -> Records:
    is_one = isinstance(value, str) or not isinstance(value, Iterable)
    tags = [checks.text("a sound's tag", each) for each in ([value] * count if is_one else value)]
    if len(tags) != count:
        raise InputError(f"tags must be one string or {count}, not {reprlib.repr(value)}")
    return np.array(tags, object)


def _loudness(value: Any, count: int) -> Doubles:
    loudness = np.empty(count)
    try:
        loudness[:] = value
    except (TypeError, ValueError, OverflowError):
        found = reprlib.repr(value)
        raise InputError(f"loudness must be one number or {count}, not {found}") from None
    if count and not 0 <= loudness.min() <= loudness.max() <= checks.LARGEST:
        raise InputError(
            f"loudness must be from 0 to {checks.LARGEST:g}, not {reprlib.repr(value)}"
        )
    return loudness
