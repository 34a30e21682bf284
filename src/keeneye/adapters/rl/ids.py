"""The values of the channel `ids`.

An entity's own id would tell how many entities came before it, seen or not, and would tell two
that look alike apart. So each pixel says only what sort of thing it appears to show.
"""

from collections.abc import Mapping
from types import MappingProxyType

_SORTS = ("nothing", "level", "thing")
_KINDS = ("health", "poison", "goal", "treasure", "door", "guard", "hider", "seeker")

IDS: Mapping[str, int] = MappingProxyType({name: n for n, name in enumerate(_SORTS + _KINDS)})


def id_of(kind: str | None) -> int:
    """The value for an entity that appears to be of this kind."""
    return IDS["level" if kind is None else kind if kind in _KINDS else "thing"]
