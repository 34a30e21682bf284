"""What the senses of change share: who is whose ally, batches of fans, and the cues that result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from keeneye.core import thread_pool
from keeneye.core.arrays import Doubles, Ints, Record, Records
from keeneye.core.checks import LARGEST
from keeneye.percepts.evidence import (
    GLIMPSED,
    MOMENTARY_TAGS,
    NO_KIND,
    NO_TARGET,
    SOUNDED,
    kind_code,
    pack_evidence,
)
from keeneye.percepts.kinds import Sought
from keeneye.render.difference.contrast import TALLY
from keeneye.render.queries.movers import (
    ALLIED,
    BYSTANDER,
    DOOR,
    ENEMY,
    KEEPER,
    KIND,
    ROLE,
    ROLE_INTS,
    THING,
)
from keeneye.render.queries.ray_fans import FAN, cast_fans
from keeneye.render.queries.wide_field import eyes_between
from keeneye.scene.frame_log import Interval, LoggedFrame
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.targets import kept_for

FAINTEST = 0.1  # the strength of a cue that is not worth a thought
_NO_TALLIES = np.zeros(0, TALLY)
_RECENT_ROLES = 3  # tables that are kept, since frames differ in who keeps what
_FAN_PIXELS = 20_000  # Drawing this many takes about as long as a fan.


class Onlookers(NamedTuple):
    """The eyes of a batch that judge what they see."""

    snapshot: Snapshot
    sought: Sought
    eyes: Records
    keenness: Records  # a `KEENNESS` for all the eyes, or for each
    periphery: Doubles  # radians, for each
    threads: int | None


class SeenChange(NamedTuple):
    """A cue for one eye."""

    eye: int
    strength: float
    position: tuple[float, ...]
    radius: float
    cause: int
    tag: str | None

    def packed(self) -> bytes:
        """As a row of `EVIDENCE`."""
        _, strength, position, radius, cause, tag = self
        source = SOUNDED if tag in MOMENTARY_TAGS else GLIMPSED
        rest = radius, 0.0, 0.0, 0.0, 0.0, 0.0, cause, kind_code(tag)
        return pack_evidence(source, NO_KIND, NO_TARGET, strength, *position, *rest)


class Roles(NamedTuple):
    table: Ints  # (rows, `ROLE_INTS`), flat
    address: int
    keepers: Any  # that it was made from


def roles_in(snapshot: Snapshot, sought: Sought) -> Roles:
    """What each entity is to these watchers. A disguise counts, as it does in a sighting."""
    kept = kept_for(snapshot)
    recent: tuple[Roles, ...] = kept.get((Roles, sought), ())
    for roles in recent:
        if roles.keepers is snapshot.keepers:
            return roles
    ids, codes = snapshot.frame.ids, snapshot.kind_codes[:, 1]
    table = np.zeros((len(ids), ROLE_INTS), np.int32)
    role = np.where(codes == kind_code("door"), DOOR, THING)
    role[snapshot.rows_of(np.array(snapshot.figures, np.int32))] = BYSTANDER
    for kinds, given in ((sought.friends, BYSTANDER), (sought.foes, ENEMY)):
        for kind in kinds:
            role[codes == kind_code(kind)] = given
    if sought.ids:
        role[np.isin(ids, list(sought.ids))] = ENEMY
    row_of = dict(zip(ids.tolist(), range(len(ids)), strict=True)) if snapshot.keepers else {}
    for load, keeper in snapshot.keepers.items():
        for _ in snapshot.keepers:  # A torch may be on a pole, which a guard carries.
            if keeper not in snapshot.keepers:
                break
            keeper = snapshot.keepers[keeper]
        if keeper in row_of and role[row_of[load]] in (THING, DOOR):
            table[row_of[load], KEEPER] = keeper
            if role[row_of[keeper]] == BYSTANDER:
                role[row_of[load]] = ALLIED
    table[:, ROLE], table[:, KIND] = role, codes
    roles = Roles(table.ravel(), table.ctypes.data, snapshot.keepers)
    kept[Roles, sought] = roles, *recent[:_RECENT_ROLES]
    return roles


def eyes_at(onlookers: Onlookers, interval: Interval, logged: LoggedFrame) -> Records:
    """Where the eyes of an interval were in one of its frames."""
    eyes, frame = onlookers.eyes.take(interval.rows), onlookers.snapshot.frame
    if logged.snapshot.frame is frame:
        return eyes
    start, end = interval.frames[0].time, interval.frames[-1].time
    share = (logged.time - start) / (end - start) if end > start else 1.0
    frames = logged.snapshot.frame.tlas, frame.tlas
    return eyes_between(interval.eyes_then(), eyes, share, frames)


class Fans:
    """Fans for `cast_fans`, each from one of the onlookers' eyes as it was at some time."""

    def __init__(self, onlookers: Onlookers) -> None:
        self._onlookers = onlookers
        self._fans: list[tuple[Any, ...]] = []
        self._rows: list[int] = []
        self._eyes: list[bytes] = []

    def add(
        self,
        row: int,
        eye: Record,
        mode: int,
        frames: tuple[Sequence[int], Sequence[int]],
        target: tuple[int, int, bool],
        *,
        follows: bool = False,
        window: Sequence[float] = (0, 0, 0, 0),
        spacing: float = 1.0,
    ) -> int:
        """`target` is an entity's row, its parts, and whether it is a placeholder. The other
        arguments are as in a `FAN`. Returns its index."""
        periphery = self._onlookers.periphery[row]
        self._fans.append(
            (mode, target[0], *frames, *target[1:], follows, periphery, window, spacing)
        )
        self._rows.append(row)
        self._eyes.append(eye.tobytes())
        return len(self._rows) - 1

    def cast(self) -> Records:
        """A `TALLY` for each. The frames must still be alive."""
        (_, _, eyes, table, _, threads), count = self._onlookers, len(self._rows)
        if not count:
            return _NO_TALLIES
        self._cast_from = eyes = np.frombuffer(bytearray().join(self._eyes), eyes.dtype)
        fans, tallies = np.array(self._fans, FAN), np.zeros(count, TALLY)
        keenness, follows = table.take(self._rows, mode="wrap"), [*fans["follows"].tolist(), 0]

        def work(start: int, stop: int) -> None:
            own = slice(start + follows[start], stop + follows[stop])
            cast_fans(fans[own], eyes[own], keenness[own], tallies[own])

        threads = thread_pool.thread_count(threads, count, count * _FAN_PIXELS)
        thread_pool.deal(work, count, threads)
        return tallies

    def middle_of(self, index: int, patch: Record) -> tuple[float, ...]:
        """Where in the world a patch of one fan's tally lies."""
        place = self._cast_from["position"][index] + patch["moment"] / max(
            patch["stimulus"], 1e-300
        )
        return tuple(place.clip(-LARGEST, LARGEST).tolist())
