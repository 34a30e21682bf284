"""The characters and expectations that a level's empties describe, and empties as named places."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from keeneye.core.arrays import Triple
from keeneye.core.errors import FileError, is_slip, nearest_match, suggest
from keeneye.formats.files import unique_names, warn
from keeneye.formats.gltf.markers import Markers
from keeneye.scenefile import schema
from keeneye.scenefile.empty_properties import table_of
from keeneye.scenefile.schema import Keys, Table, blaming, key_at

_EXPECTING = ("hidden_for", "seen_within")  # Either makes an expectation.
_DEFINING = ("mind", *_EXPECTING)
_GUARDS = ["kind", "guard"]
_PLACED: dict[str, Keys] = {
    "characters": schema.CHARACTER,
    "expectations": schema.EXPECTATION,
    "sounds": schema.SOUND,
    "spawns": schema.SPAWN,
    "props": schema.PLACEMENT,
    "lights": schema.LIGHTS["point"],
    "audit": schema.AUDIT,
    "fog": schema.FOG,
}
_PLACE, _BOX = schema.EXPECTATION["at"], schema.EXPECTATION["box"]
# What Blender calls a new curve. Its own glTF export writes a curve as an empty.
_CURVE_NAME = re.compile(r"(B[eé]zier|Nurbs)(Curve|Circle|Path)(\.\d+)?")


def names_places(scene: Table) -> bool:
    """Whether a scene file has a name where an empty's may stand."""
    return any(
        isinstance(each, str)
        for table, keys, _ in _placed_tables(scene)
        for key in _place_keys(table, keys)
        for each in (table[key] if isinstance(table[key], list) else [table[key]])
    )


class Empties:
    """Those of the level at `path`. A name among `entities` means that entity, not an empty."""

    def __init__(self, path: Path, markers: Markers, entities: Collection[str | None]) -> None:
        self.path, self._markers, self._entities = path, markers, set(entities)
        self._described: dict[int, Table] = {}
        for node in markers.nodes:
            properties = markers.properties(node)
            if markers.is_empty(node) and not properties.keys().isdisjoint(_DEFINING):
                self._described[node] = properties
            elif properties:
                self._warn_of_near_miss(node, properties)
        self._names = self._distinct_names()

    def characters(self) -> Iterator[tuple[Table, str]]:
        """The table of each, as in `[[characters]]`, and its key for errors."""
        markers = self._markers
        for node, properties in self._described.items():
            if "mind" not in properties:
                continue
            table, where = self._table(node, schema.CHARACTER)
            for key, verb in (("position", "move"), ("yaw", "turn")):
                if key in table:
                    raise FileError(f"{where}.{key} is the empty's own; {verb} the empty instead")
            with blaming(where):
                table |= {"position": markers.position(node), "yaw": markers.yaw(node)}
                route = self._route_under(node)
            if route and "patrol" in table:
                raise FileError(f"{where}.patrol is given by its children too; give it once")
            for lamp in markers.lamps_under(node):
                self._warn(f"{lamp!r} does not move with {where}; to carry a lamp, give it a torch")
            yield table | ({"patrol": route} if route else {}), where

    def expectations(self) -> Iterator[tuple[Table, str]]:
        """The table of each, as in `[[expectations]]`, and its key for errors."""
        for node, properties in self._described.items():
            if "mind" not in properties:
                table, where = self._table(node, schema.EXPECTATION)
                if table.keys().isdisjoint(("at", "box")):
                    with blaming(where):
                        table = self._extent(node, table) | table
                yield table, where
            elif key := next((key for key in _EXPECTING if key in properties), None):
                where = key_at("", self._names[node])
                raise FileError(f"{where} has both mind and {key}; give each an empty of its own")

    def resolve(self, scene: Table) -> None:
        """Replaces each name of an empty in a scene file with its place."""
        props = (table for table, keys, _ in _placed_tables(scene) if keys is schema.PLACEMENT)
        self._entities |= {each["name"] for each in props if isinstance(each.get("name"), str)}
        for table, keys, where in _placed_tables(scene):
            if keys is schema.EXPECTATION:
                given = table.get("at", table.get("box"))
                if isinstance(given, str) and given in self._markers.by_name:
                    table.setdefault("name", given)
            self._resolve(table, keys, where, None)

    def _table(self, node: int, keys: Keys) -> tuple[Table, str]:
        where = key_at("", self._names[node])
        table = table_of(self._described[node], keys, where, self._warn)
        self._resolve(table, keys, where, node)
        return {"name": self._names[node]} | table, where

    def _resolve(self, table: Table, keys: Keys, where: str, asker: int | None) -> None:
        markers = self._markers
        for key in _place_keys(table, keys):
            with blaming(key_at(where, key)):
                if key == "patrol":
                    table[key] = self._patrol(table[key], asker)
                elif (node := self._named(table[key], asker, keys[key] is _PLACE)) is None:
                    continue
                elif keys[key] is _BOX:
                    table[key] = self._box(node)
                elif key == "at":
                    del table[key]
                    table |= self._extent(node, table) | table
                else:
                    table[key] = markers.position(node)
                    if key == "position" and "yaw" in keys and "rotation" not in table:
                        table.setdefault("yaw", markers.yaw(node))

    def _patrol(self, given: Any, asker: int | None) -> Any:
        if not isinstance(given, str | list):
            return given
        stops: list[Any] = []
        for each in [given] if isinstance(given, str) else given:
            if (node := self._named(each, asker, True)) is None:
                stops.append(each)
            elif isinstance(given, str) or self._markers.has_line(node):
                stops += self._line(node) or self._route_under(node) or self._route(node)
            else:
                stops.append(self._markers.position(node))
        return stops

    def _named(self, name: Any, asker: int | None, may_be_entity: bool) -> int | None:
        """The marker of that name. Of several, as in copies of a prefab, the asker's own."""
        markers = self._markers
        if not isinstance(name, str) or (may_be_entity and name in self._entities):
            return None
        if not (nodes := markers.by_name.get(name)):
            if may_be_entity and not nearest_match(name[:60], markers.by_name):
                return None
            raise FileError(
                f"no empty is named {name[:60]!r}; {suggest(name[:60], markers.by_name)}"
            )
        family = set() if asker is None else set(markers.lineage(asker))
        shared = [len(family.intersection(markers.lineage(each))) for each in nodes]
        if (count := shared.count(max(shared))) > 1:
            raise FileError(f"{count} empties are named {name[:60]!r}; rename one")
        return nodes[shared.index(max(shared))]

    def _extent(self, node: int, table: Table) -> Table:
        """The keys of an expectation that say where it is: what the editor draws."""
        markers = self._markers
        is_point = "radius" in table
        if not is_point and markers.box(node):
            return {"box": self._box(node)}
        radius = None if is_point else markers.radius(node)
        return {"at": markers.position(node)} | ({} if radius is None else {"radius": radius})

    def _box(self, node: int) -> tuple[Triple, Triple]:
        name = self._markers.name(node)
        if (box := self._markers.box(node)) is None:
            raise FileError(f"{name!r} is not drawn as a cube; set its Display As to Cube")
        if self._markers.is_askew(node):
            self._warn(f"{name!r} is turned, so it stands for the larger, upright box round it")
        return box

    def _route_under(self, node: int) -> list[Triple]:
        children = (each for each in self._markers.children(node) if each not in self._described)
        return [stop for each in children for stop in self._route(each)]

    def _route(self, node: int) -> list[Triple]:
        """A line's stops, or an empty's place. An empty that holds several only groups them."""
        if line := self._line(node):
            return line
        if _CURVE_NAME.fullmatch(name := self._markers.name(node)):
            self._warn(
                f"{name!r} is one stop, since the file holds no line for it; "
                "a glTF export drops curves, and `keeneye convert` keeps them"
            )
        under = self._route_under(node)
        children = self._markers.children(node)
        is_group = len(children) > 1 or any(map(self._markers.has_line, children))
        return under if under and is_group else [self._markers.position(node), *under]

    def _line(self, node: int) -> list[Triple]:
        with blaming(repr(self._markers.name(node))):
            return self._markers.stops(node) if self._markers.has_line(node) else []

    def _distinct_names(self) -> dict[int, str]:
        """Copies of a prefab are told apart by what they are under, as "East tower/Guard"."""
        markers = self._markers
        counts, names = Counter(map(markers.name, self._described)), []
        for node in self._described:
            shown = markers.lineage(node)[: 2 if counts[markers.name(node)] > 1 else 1]
            names.append("/".join(map(markers.name, reversed(shown))))
        return dict(zip(self._described, unique_names(names), strict=True))

    def _warn_of_near_miss(self, node: int, properties: Table) -> None:
        """Warns of an object that was probably meant to be a character or an expectation."""
        name, is_empty = self._markers.name(node), self._markers.is_empty(node)
        for key, value in properties.items():
            if key in _DEFINING:
                advice = f"only an empty can have {key}; make one its parent, and move that there"
            elif is_empty and (meant := _meant(key, value)):
                advice = f"did you mean {meant!r} for its property {key[:60]!r}?"
            elif self._markers.is_bare(node) and (key == "patrol" or [key, value] == _GUARDS):
                advice = 'give it the property mind, with the value "guard"'
            else:
                continue
            self._warn(f"{name!r} is no character or expectation: {advice}")
            return

    def _warn(self, message: str) -> None:
        warn(f"{self.path}: {message}")


def _meant(key: str, value: Any) -> str | None:
    """The defining key that `key` misspells. "mind" is too short to tell without its value."""
    if value == "guard" and key != "kind" and nearest_match(key[:60], ["mind"]):
        return "mind"
    slips = (each for each in _DEFINING if is_slip(key, each))
    return next(slips, None) or nearest_match(key[:60], _EXPECTING)


def _placed_tables(scene: Table) -> Iterator[tuple[Table, Keys, str]]:
    for key, keys in _PLACED.items():
        for table, where in schema.listed(scene, key):
            yield table, keys, where


def _place_keys(table: Table, keys: Keys) -> list[str]:
    known = (key for key in table if key in keys)
    return [key for key in known if key in ("position", "patrol") or keys[key] in (_PLACE, _BOX)]
