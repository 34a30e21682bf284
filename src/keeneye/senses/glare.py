"""A lamp that a foe carries is itself plain to see, and from close by it gives the foe away."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Records, Triple
from keeneye.percepts.evidence import BY_LIGHT
from keeneye.percepts.kinds import Sought
from keeneye.render.queries.lamp_pools import find_glare
from keeneye.render.queries.movers import ENEMY, KEEPER, ROLE, ROLE_INTS
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.targets import kept_for
from keeneye.senses.unrest import FAINTEST, Onlookers, SeenChange, roles_in

# Light L at the eye, after exposure, has the strength this x sqrt(L), up to a limit.
_PULL, _MOST = 20.0, 60.0
_GIVES_AWAY = 8.0  # times `recognition`: the glare from which its bearer is recognised


class Glare(NamedTuple):
    """What one eye sees of the brightest lamp of one foe."""

    eye: int
    bearer: int  # its row
    strength: float
    position: Triple

    def as_cue(self) -> SeenChange:
        return SeenChange(self.eye, self.strength, self.position, 0.0, BY_LIGHT, "glare")


def foes_lamps(snapshot: Snapshot, sought: Sought) -> dict[int, int]:
    """By row among the lamps that shine, the row of the foe that carries each."""
    if not any(snapshot.carriers):
        return {}
    kept, given = kept_for(snapshot), (snapshot.carriers, snapshot.keepers)
    known: tuple[object, dict[int, int]] = kept.get((Glare, sought), (None, {}))
    if known[0] == given:
        return known[1]
    roles = roles_in(snapshot, sought).table.reshape(-1, ROLE_INTS)
    lamps = np.flatnonzero(carriers := np.array(snapshot.carriers, np.int32))
    rows = snapshot.rows_of(carriers[lamps])
    rows = np.where(keepers := roles[rows, KEEPER], snapshot.rows_of(keepers), rows)
    theirs = roles[rows, ROLE] == ENEMY
    bearers = dict(zip(lamps[theirs].tolist(), rows[theirs].tolist(), strict=True))
    kept[Glare, sought] = given, bearers
    return bearers


def glares_of(onlookers: Onlookers, bearers: dict[int, int]) -> list[Glare]:
    """`bearers` is from `foes_lamps`."""
    if not bearers:
        return []
    frame, eyes, rows = onlookers.snapshot.frame, onlookers.eyes, list(bearers.values())
    lamps = onlookers.snapshot.unbaked.lights.take(list(bearers))
    light, found = np.empty((len(eyes), len(lamps))), dict[tuple[int, int], Glare]()
    find_glare((frame.tlas, frame.lighting()), lamps, eyes, onlookers.periphery, light)
    light *= 2.0**frame.environment.display.exposure
    for eye, lamp in np.argwhere(light > (FAINTEST / _PULL) ** 2).tolist():
        strength, (x, y, z) = _PULL * math.sqrt(light[eye, lamp]), lamps["position"][lamp].tolist()
        glare = Glare(eye, rows[lamp], min(strength, _MOST), (x, y, z))
        if frame.ids[glare.bearer] != eyes["owner"][eye]:
            found[glare[:2]] = max(glare, found.get(glare[:2], glare))
    return list(found.values())


def add_to_jobs(glares: list[Glare], jobs: Records, keenness: Records) -> list[Glare]:
    """Adds each glare that gives its bearer away to the stimulus of that one's job, if it has been
    measured, and returns the other glares."""
    rest = []
    for glare in glares:
        least = _GIVES_AWAY * keenness["recognition"][glare.eye % len(keenness)]
        found = np.flatnonzero((jobs["eye"] == glare.eye) & (jobs["row"] == glare.bearer))
        job = jobs[found[0]] if len(found) else None
        if job is None or not (job["recognized"] or (job["screens"] and glare.strength >= least)):
            rest.append(glare)
        elif not job["deferred"]:
            if not job["recognized"]:
                job["recognized"], job["places"][0] = True, glare.position
            job["stimuli"][0] += glare.strength
    return rest
