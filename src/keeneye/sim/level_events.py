"""Changes of level as the events of a `Simulation` or of `Watchers`, each with its scene."""

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from keeneye.core.arrays import Bools, Doubles, Longs, Records
from keeneye.mind.awareness.ledger import METERS, PENDING
from keeneye.mind.awareness.meter import edge_of
from keeneye.mind.awareness.readings import LEVELS, Event, Level
from keeneye.mind.awareness.recollection import Recollection, Sensed
from keeneye.mind.awareness.suspicion_state import SuspicionState, events_from
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought
from keeneye.scene.frame_log import Interval
from keeneye.scene.snapshot import Snapshot


class WatchedScene(NamedTuple):
    """The world and the watcher in one update. No mind may be given it."""

    snapshot: Snapshot
    eyes: Records
    row: int  # of the watcher's own
    keenness: Keenness | None
    sought: Sought
    past: Sequence[Interval]  # one, with the frames since its last look; or none
    game_axes: Doubles | None = None  # (3, 3): a place times this is in the game's own coordinates

    def name_of(self, entity_id: int | None) -> str | None:
        ids = self.snapshot.frame.ids
        row = int(ids.searchsorted(entity_id or 0))
        return self.snapshot.label(row)[0] if row < len(ids) and ids[row] == entity_id else None


class LevelEvent(dict[str, Any]):
    """An event that `explain` can draw. Pickled, or as JSON, it is a plain dict."""

    __slots__ = ("event", "scene", "sensed")

    def __init__(
        self,
        keys: dict[str, Any],
        event: Event,
        sensed: Sensed,
        scene: WatchedScene,
    ) -> None:
        super().__init__(keys)
        self.event, self.sensed, self.scene = event, sensed, scene

    def __copy__(self) -> "LevelEvent":
        return LevelEvent(self, self.event, self.sensed, self.scene)

    def __deepcopy__(self, memo: Any) -> "LevelEvent":
        return LevelEvent(copy.deepcopy(dict(self), memo), self.event, self.sensed, self.scene)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def level_event(
    time: float, who: dict[str, Any], event: Event, was: Level, sensed: Sensed, scene: WatchedScene
) -> LevelEvent:
    """`who` has the keys that name the watcher, and `was` is its level before the event."""
    keys = {
        "time": time,
        "event": "meter" if event.overall == was else event.overall,
        **who,
        "level": event.level,
        "overall": event.overall,
        "rising": event.rising,
        "target": scene.name_of(event.target),
        "target_id": event.target,
        "cause": event.cause,
        "tag": event.tag,
        "at": event.position,
        "reacted_at": event.time,
    }
    return LevelEvent(keys, event, sensed, scene)


class SceneLog:
    """The scenes of what each character's suspicion recalls. A copy of it is empty."""

    def __init__(self) -> None:
        self._scenes = WeakKeyDictionary[SuspicionState, dict[Sensed, WatchedScene]]()

    def concerns(self, state: SuspicionState) -> bool:
        """Whether `events_of` is due after a thought: if only to let go of a frame."""
        return bool(state.unread) or not state.idle or state in self._scenes

    def events_of(
        self, state: SuspicionState, name: str | None, key: int, scene: WatchedScene, time: float
    ) -> list[LevelEvent]:
        known, events, kept = self._scenes.pop(state, {}), [], state.recollection.kept
        while state.unread:
            event, was, sensed = state.unread.popleft()
            who, sensed.percept = {"character": name, "character_id": key}, None
            events.append(level_event(time, who, event, was, sensed, known.get(sensed, scene)))
        if kept:
            kept[-1].percept = None  # The scene tells more.
            self._scenes[state] = {each: known.get(each, scene) for each in kept}
        return events

    def __reduce__(self) -> tuple[Any, ...]:
        return SceneLog, ()


class Update(NamedTuple):
    """One update of a `MeterTable`: its arguments and its result, by the watchers' rows."""

    time: float
    ids: Longs
    heads: Records  # after it
    levels: Longs  # before it, as is the next
    wary_until: Doubles
    looks: Bools
    offsets: Longs
    evidence: Records
    events: Records | None


class WatchLog:
    """What each of many watchers recalls, with the scenes. Calm watchers cost nothing."""

    def __init__(self) -> None:
        self._recalled: dict[int, tuple[Recollection, dict[Sensed, WatchedScene]]] = {}  # by id

    def forget(self, watcher: int) -> None:
        self._recalled.pop(watcher, None)

    def note(
        self, update: Update, scene_of: Callable[[int], WatchedScene]
    ) -> tuple[LevelEvent, ...]:
        """Returns the update's changes of level, in order of time."""
        time, ids, heads, levels, wary_until, looks, offsets, evidence, found = update
        counts, events = heads["counts"], defaultdict[int, list[Event]](list)
        if found is None and not counts[:, METERS].any():
            self._recalled.clear()
            return ()
        if found is not None:
            for row, event in zip(found["row"].tolist(), events_from(found), strict=True):
                if event.kind == "level":
                    events[row].append(event)
        live, told = counts[:, METERS] > 0, []
        given = (live & (looks | (offsets[1:] > offsets[:-1]))).nonzero()[0].tolist()
        for row in sorted({*given, *events}):
            head, watcher, own = heads[row], int(ids[row]), events.get(row, [])
            recollection, known = self._recalled.get(watcher) or (Recollection(), {})
            edge = edge_of(float(wary_until[row]), float(head["wariness"]), time)
            rows = evidence[offsets[row] : offsets[row + 1]].tobytes()
            sensed, was = Sensed(time, rows, bool(looks[row]), edge), LEVELS[levels[row]]
            known[sensed], waits = scene_of(row), bool(counts[row, PENDING])
            causes = recollection.note(sensed, own, waits, float(head["reaction_delay"]))
            for event, cause in zip(own, causes, strict=True):
                who = {"watcher": watcher}
                told.append(level_event(time, who, event, was, cause, known[cause]))
                was = event.overall
            self._recalled[watcher] = recollection, {e: known[e] for e in recollection.kept}
        if len(self._recalled) > live.sum():
            kept = self._recalled.keys() & ids[live].tolist()
            self._recalled = {watcher: self._recalled[watcher] for watcher in kept}
        return tuple(sorted(told, key=lambda each: each["reacted_at"]))
