"""What the senses of change share: who is whose ally, batches of fans, and the cues that result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from keeneye.core import thread_pool
from keeneye.core.arrays import Doubles, Ints, Records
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
from keeneye.render.queries.ray_fans import FAN, cast_fans, pack_fan
from keeneye.render.queries.wide_field import eyes_between
from keeneye.scene.frame_log import Interval, LoggedFrame
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.targets import kept_for

FAINTEST = 0.1  # the strength of a cue that is not worth a thought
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
    position: Sequence[float]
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


class FanSums(NamedTuple):
    """What some fans saw. Each list has a pair for each fan: one for each patch of its tally."""

    tallies: Records
    # The root of the patch's area, after weights and fall-off, times its mean contrast. A change
    # draws the eye by its width rather than its area, so it fades slowly with distance.
    pulls: list[list[float]]
    places: list[list[list[float]]]  # its middle, in the world


class Fans:
    """Fans for `cast_fans`, each from one of the onlookers' eyes as it was at some time."""

    def __init__(self, onlookers: Onlookers) -> None:
        self._onlookers, self._periphery = onlookers, onlookers.periphery.tolist()
        self._fans: list[bytes] = []
        self._rows: list[int] = []
        self._eyes: list[bytes] = []

    def add(
        self,
        row: int,
        eye: bytes,
        mode: int,
        frames: tuple[int, int, int, int],
        target: tuple[int, int, bool],
        *,
        follows: bool = False,
        window: Sequence[float] = (0, 0, 0, 0),
        spacing: float = 0.0,
    ) -> int:
        """`target` is an entity's row, its parts, and whether it is a placeholder. The other
        arguments are as in a `FAN`. Returns its index."""
        entity, parts, is_plain = target
        rest = is_plain, follows, self._periphery[row], *window, spacing
        self._fans.append(pack_fan(mode, entity, *frames, parts, *rest))
        self._rows.append(row)
        self._eyes.append(eye)
        return len(self._rows) - 1

    def cast(self) -> FanSums:
        """The frames must still be alive."""
        (_, _, eyes, table, _, threads), count = self._onlookers, len(self._rows)
        if not count:
            return _NO_SUMS
        eyes = np.frombuffer(bytearray().join(self._eyes), eyes.dtype)
        fans, tallies = np.frombuffer(bytearray().join(self._fans), FAN), np.zeros(count, TALLY)
        keenness, follows = table.take(self._rows, mode="wrap"), [*fans["follows"].tolist(), 0]
        summary = np.zeros((count, 2, 4))

        def work(start: int, stop: int) -> None:
            own = slice(start + follows[start], stop + follows[stop])
            cast_fans(fans[own], eyes[own], keenness[own], tallies[own], summary[own])

        threads = thread_pool.thread_count(threads, count, count * _FAN_PIXELS)
        thread_pool.deal(work, count, threads)
        return FanSums(tallies, summary[:, :, 0].tolist(), summary[:, :, 1:].tolist())


_NO_SUMS = FanSums(np.zeros(0, TALLY), [], [])
