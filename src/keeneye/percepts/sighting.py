"""What one view shows of one entity, as an object or as a row of a table."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from keeneye.core.arrays import Records, Triple
from keeneye.core.settings import immutable

_MEASURES = ("id", "covered", "box", "distance", "bearing", "point", "velocity")


@immutable
@dataclass(frozen=True, kw_only=True)
class Sighting:
    """Plain data about one entity in a view or a percept.

    Attributes:
        id: The entity's id.
        name: Its name. In a percept it is None.
        kind: Its kind, or None for level geometry. In a percept a disguise replaces it.
        covered: The number of its pixels. It is 0 for a recognised target that is see-through or
            falls between pixels, and `point` is then the middle of what showed.
        box: Left, top, right and bottom: it lies within `ids[top:bottom, left:right]`. In a 360
            degree panorama, a box across the seam behind the eye spans the whole width.
        distance: Metres from the eye to `point`.
        bearing: Degrees from the eye's forward to `point`, about its up, positive to the left.
        point: Its nearest visible point, in world space.
        velocity: Its velocity in m/s, without spin or limbs.
        properties: Its `Entity.observable` properties. Those of a door always include "open".
    """

    id: int
    name: str | None
    kind: str | None
    covered: int
    box: tuple[int, int, int, int]
    distance: float
    bearing: float
    point: Triple
    velocity: Triple
    properties: dict[str, Any] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """Its fields, ready for `json.dumps`."""
        return asdict(self)


@immutable
@dataclass(frozen=True, kw_only=True)
class LampSighting:
    """A lamp that nobody carries, seen itself or by the place that it shines at.

    Attributes:
        position: Metres. It is the same whether the lamp is lit or out.
        lit: False if its intensity is 0, or if it has been removed from the world.
    """

    position: Triple
    lit: bool


class SightingTable(NamedTuple):
    """Sightings as columns, which are cheap to make. It shares nothing with a view or a world."""

    records: Records  # the fields of a `Sighting` that are numbers
    names: list[str | None]
    kinds: list[str | None]
    properties: list[dict[str, Any]]

    def sightings(self) -> tuple[Sighting, ...]:
        measures = (self.records[name].tolist() for name in _MEASURES)
        rows = zip(self.names, self.kinds, self.properties, *measures, strict=True)
        return tuple(
            Sighting(
                id=key,
                name=name,
                kind=kind,
                covered=covered,
                box=tuple(box),
                distance=distance,
                bearing=bearing,
                point=tuple(point),
                velocity=tuple(velocity),
                properties=told,
            )
            for name, kind, told, key, covered, box, distance, bearing, point, velocity in rows
        )
