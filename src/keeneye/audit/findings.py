"""The results of an audit, and the blind spots that follow from them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keeneye.audit.measuring import AuditSite
from keeneye.audit.ray_baselines import LEAST_SCORE
from keeneye.audit.verdicts import Verdict
from keeneye.core.arrays import Bools, Doubles, Records
from keeneye.level.floor import Floor
from keeneye.level.graphs import Indices, groups_of
from keeneye.scenefile.expectations import AuditSettings

LEAST_BLIND_SPOT = 1.0  # square metres


class BlindSpot(NamedTuple):
    """Connected places on one storey, at which no guard ever grows curious."""

    area: float  # square metres
    middle: int  # the place nearest to its middle
    places: Indices
    box: Doubles  # (2, 3): the lowest and highest corners of its floor


@dataclass(frozen=True, eq=False)
class Findings:
    """All that an audit measured. Rows are the floor's places, then the expectations' own spots."""

    site: AuditSite
    settings: AuditSettings
    floor: Floor
    posted: bool  # whether the audit chose the guards' posts
    start: Doubles  # (3,): where the figure enters the level
    feet: Doubles  # (rows, 3)
    readings: Records  # (rows, stances) of `READING`
    reactions: Records  # of `REACTION`, in order of row, stance and guard
    patches: list[bytes]  # thumbnails, in the order of the readings
    verdicts: tuple[Verdict, ...]

    @property
    def on_floor(self) -> Records:
        """The readings (places, stances) of the floor's own places."""
        return self.readings[: len(self.floor.feet)]

    def blind_spots(self, stance: int) -> list[BlindSpot]:
        """The largest first."""
        floor, own = self.floor, self.on_floor[:, stance]
        blind, pairs = own["fits"] & ~noticed(own), floor.links[floor.walks]
        level = floor.storeys[pairs[:, 0]] == floor.storeys[pairs[:, 1]]
        groups = groups_of(len(blind), pairs[blind[pairs].all(axis=1) & level])
        areas = np.bincount(groups, floor.areas * blind)
        corners = np.full((2, len(areas), 3), np.inf)
        for side, sign in zip(corners, (1, -1), strict=True):
            np.minimum.at(side, groups[floor.owners], sign * floor.nodes["feet"].astype(float))
        corners -= (floor.cell / 2, floor.cell / 2, 0)
        spots = []
        for group in np.argsort(-areas, kind="stable")[: (areas >= LEAST_BLIND_SPOT).sum()]:
            places = np.flatnonzero(groups == group)
            offsets = floor.feet[places] - floor.feet[places].mean(axis=0)
            middle = places[np.linalg.norm(offsets, axis=1).argmin()]
            box = corners[:, group] * [[1], [-1]]
            spots.append(BlindSpot(float(areas[group]), int(middle), places, box))
        return spots


def noticed(readings: Records) -> Bools:
    """Whether some guard can grow curious. The ray baselines are compared with this."""
    seen: Bools = readings["fits"] & np.isfinite(readings["soonest"][..., 0])
    return seen


def by_rules(readings: Records) -> dict[str, Bools]:
    """Whether each ray baseline ever sees the figure."""
    return {"one_ray": readings["one_ray"], "eight_rays": readings["eight_rays"] >= LEAST_SCORE}
