"""The keys of a scene file and the type of each, with errors that name the key and the fix.

A stored file must open in every later release: keys may be added to version 1, but never renamed,
removed or given another meaning. A key that is left out takes the default of the Python argument
that it is named after, and ranges are checked where those arguments are.
"""

import difflib
import re
import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, NamedTuple, TypeAlias, get_args

import msgspec

from keeneye.core.arrays import Quaternion, Triple
from keeneye.core.errors import FileError, InputError, nearest_match, suggest
from keeneye.percepts.build import Build
from keeneye.percepts.eye import PROJECTIONS
from keeneye.percepts.keenness import Keenness
from keeneye.spatial.display import Curve

VERSION = 1
Table: TypeAlias = dict[str, Any]


class Value(NamedTuple):
    """What a key takes."""

    type: Any
    description: str
    required: bool = False
    choices: tuple[str, ...] = ()


Keys: TypeAlias = Mapping[str, Value]


def _required(value: Value) -> Value:
    return value._replace(required=True)


def _one_of(*choices: str) -> Value:
    return Value(str, " or ".join(f'"{choice}"' for choice in choices), choices=choices)


_NUMBER = Value(float, "a number")
_TEXT = Value(str, "a string")
_FLAG = Value(bool, "true or false")
_VECTOR = Value(Triple, "three numbers, such as [1, 0, 2.5]")
_ONE_OR_THREE = Value(float | Triple, "a number or three numbers")
_COLOR = Value(Triple, "red, green and blue from 0 to 1, such as [1, 0.5, 0]")
_FILE = Value(str | Table, "a path, or a table with a path")
_BOX = Value(tuple[Triple, Triple], "two corners, such as [[0, 0, 0], [4, 4, 1]]")
_PLACE = Value(Triple | str, "three numbers, or the name of a prop")
_TABLE = Value(Table, "a table")
_TABLES = Value(list[Table], "a list of tables, each with its name in double brackets")

SCENE: Keys = {
    "version": _required(Value(int, "a whole number")),
    "level": _FILE,
    "ambient": _ONE_OR_THREE,
    "sky": Value(str | Triple, "red, green and blue from 0 to 1, or the path of an image"),
    "sky_intensity": _NUMBER,
    "display": _TABLE,
    "bake": _FLAG,
    "fog": Value(Table | list[Table], "a table, or a list of tables"),
    "class_colors": Value(Table, "a table of kinds and their colours"),
    "lights": _TABLES,
    "props": _TABLES,
    "spawns": _TABLES,
    "characters": _TABLES,
    "sounds": _TABLES,
    "seconds": _NUMBER,
    "audit": _TABLE,
    "expectations": _TABLES,
}
_FILE_OPTIONS = {
    "path": _required(_TEXT),
    "scale": _NUMBER,
    "up": _one_of("y", "z"),
    "hide": Value(str | list[str], "a name pattern or a list of them"),
    "cull_backfaces": _FLAG,
}
MODEL: Keys = {**_FILE_OPTIONS, "turn": _NUMBER}
LEVEL: Keys = {
    **_FILE_OPTIONS,
    "map": _TEXT,
    "kinds": Value(dict[str, str], 'patterns and kinds, such as { "Medkit.*" = "health" }'),
    "light_scale": _NUMBER,
}
DISPLAY: Keys = {"curve": _one_of(*get_args(Curve)), "exposure": _NUMBER, "white": _NUMBER}
FOG: Keys = {"color": _COLOR, "density": _NUMBER, "box": _BOX}
SPAWN: Keys = {"position": _required(_VECTOR), "yaw": _NUMBER}
SOUND: Keys = {
    "position": _required(_PLACE),
    "loudness": _required(_NUMBER),
    "tag": _TEXT,
    "time": _NUMBER,
    "interval": _NUMBER,
}

_LIGHT = {
    "type": _required(_one_of("point", "spot", "sun", "area")),
    "name": _TEXT,
    "intensity": _NUMBER,
    "color": _COLOR,
    "shadows": _FLAG,
}
_LAMP = {**_LIGHT, "position": _required(_VECTOR), "carrier": _TEXT}
_POINT = {**_LAMP, "range": _NUMBER, "radius": _NUMBER}
LIGHTS: Mapping[str, Keys] = {
    "area": {
        **_LAMP,
        "direction": _VECTOR,
        "size": Value(tuple[float, float], "a width and a height, such as [1, 0.5]"),
        "up": _VECTOR,
    },
    "point": _POINT,
    "spot": {**_POINT, "direction": _VECTOR, "inner_angle": _NUMBER, "outer_angle": _NUMBER},
    "sun": {**_LIGHT, "direction": _VECTOR},
}

PLACEMENT: Keys = {
    "name": _TEXT,
    "kind": _TEXT,
    "position": _VECTOR,
    "rotation": Value(Quaternion, "an xyzw quaternion; use yaw to turn by degrees"),
    "yaw": _NUMBER,
    "scale": _ONE_OR_THREE,
    "velocity": _VECTOR,
    "angular_velocity": _VECTOR,
    "color": _COLOR,
    "opacity": _NUMBER,
    "emission": _COLOR,
    "properties": _TABLE,
    "solid": _FLAG,
    "id": Value(int, "a whole number"),
}
APPEARANCE: Keys = {
    "disguise": _TEXT,
    "part_weights": Value(dict[str, float], "a table of parts and their weights"),
    "observable": Value(list[str], "a list of keys of its properties"),
}
_PLAYBACK = {
    "clip": Value(str | dict[str, float], "a clip's name, or a table of names and weights"),
    "time": _NUMBER,
    "speed": _NUMBER,
    "loop": _FLAG,
}
_SHAPE = {"shape": _one_of("box", "sphere", "figure"), **PLACEMENT, **APPEARANCE}
PROPS: Mapping[str, Keys] = {
    "box": {**_SHAPE, "size": _ONE_OR_THREE},
    "sphere": {**_SHAPE, "radius": _NUMBER},
    "figure": {**_SHAPE, **_PLAYBACK},
    "model": {"model": _FILE, **PLACEMENT, **APPEARANCE, **_PLAYBACK},
}

# These three are short for the same keys of `settings`.
SHORTCUTS: Keys = {
    "goal": _PLACE,
    "patrol": Value(list[Triple | str], "a list of places, such as [[0, 0, 0], [8, 0, 0]]"),
    "speed": _NUMBER,
}
CHARACTER: Keys = {
    **{key: PLACEMENT[key] for key in ("name", "kind", "position", "yaw", "color", "id")},
    "model": _FILE,
    "build": _TABLE,
    "eye": _TABLE,
    "keenness": _TABLE,
    "targets": Value(str | list[str], "a kind or a list of kinds"),
    "stats": Value(dict[str, float], "a table of numbers, such as { health = 1 }"),
    "torch": Value(bool | Table, "true, false, or a table such as { intensity = 60 }"),
    "mind": _TEXT,
    "settings": _TABLE,
    **SHORTCUTS,
}
TORCH: Keys = {
    key: value
    for key, value in LIGHTS["spot"].items()
    if key not in ("type", "position", "direction", "carrier")
}
BUILD: Keys = {field.name: _NUMBER for field in fields(Build)}
KEENNESS: Keys = {field.name: _NUMBER for field in fields(Keenness)}
EYE: Keys = {
    "fov": _NUMBER,
    "size": Value(tuple[int, int], "a width and a height in pixels, such as [160, 120]"),
    "far": _NUMBER,
    "projection": _one_of(*PROJECTIONS),
}
MEMORY_RULES: Keys = {"rules": Value(list[Table], "a list of tables, such as [{ after = 30 }]")}
FORGET: Keys = {"after": _required(_NUMBER), "kinds": CHARACTER["targets"], "moving": _FLAG}

AUDIT: Keys = {
    "spacing": _NUMBER,
    "interval": _NUMBER,
    "guards": Value(int, "a whole number"),
    "box": _BOX,
    "color": _COLOR,
    "build": _TABLE,
}
EXPECTATION: Keys = {
    "name": _TEXT,
    "at": _PLACE,
    "radius": _NUMBER,
    "box": _BOX,
    "stance": _one_of("standing", "crouching", "both"),
    "hidden_for": Value(float, "a number of seconds, or inf"),
    "seen_within": Value(float, "a number of seconds, or inf"),
    "alarm": _one_of("curious", "searching", "alert"),
}


def checked(table: Table, keys: Keys, where: str = "") -> Table:
    """`table`, which is found at the key `where`, with each value of the type that `keys` gives."""
    for name in table:
        if name not in keys:
            raise FileError(f"there is no key {key_at(where, name)}; {_hint(name, keys, where)}")
    for name, value in keys.items():
        if value.required and name not in table:
            raise FileError(f"{key_at(where, name)} is missing; give {value.description}")
    return {name: _converted(raw, keys[name], key_at(where, name)) for name, raw in table.items()}


def checked_light(table: Table, where: str) -> Table:
    """One of `lights`, with the keys of its type."""
    light = checked(table, _any_of(LIGHTS) | {"position": _VECTOR}, where)
    what = "an area light" if light["type"] == "area" else f"a {light['type']} light"
    return _narrowed(light, LIGHTS[light["type"]], what, where)


def checked_prop(table: Table, where: str) -> Table:
    """One of `props`, with the keys of its shape."""
    prop = checked(table, _any_of(PROPS), where)
    if ("shape" in prop) == ("model" in prop):
        shapes = _SHAPE["shape"].description
        raise FileError(f"{where} needs either a shape ({shapes}) or a model (a file's path)")
    if "clip" not in prop and (stray := prop.keys() & _PLAYBACK.keys()):
        advice = "; to move a prop, give it a velocity" if stray == {"speed"} else ""
        raise FileError(f"{key_at(where, min(stray))} needs a clip{advice}")
    shape = prop.get("shape", "model")
    return _narrowed(prop, PROPS[shape], f"a {shape}", where)


def checked_colors(table: Table) -> Table:
    """The table `class_colors`, whose keys are any kinds."""
    return checked(table, dict.fromkeys(table, _COLOR), "class_colors")


def construct(make: Any, keys: Keys, table: Table, where: str) -> Any:
    """What `make` returns for the keyword arguments in `table`."""
    arguments = checked(table, keys, where)
    with blaming(where, keys):
        return make(**arguments)


def listed(scene: Table, key: str) -> list[tuple[Table, str]]:
    """Each table under `key`, with its full name."""
    tables = scene.get(key, [])
    if isinstance(tables, dict):
        return [(tables, key)]
    return [(table, f"{key}[{index}]") for index, table in enumerate(tables)]


def key_at(where: str, name: str) -> str:
    """The full name of a key, quoted where TOML would need that."""
    spelled = name if re.fullmatch(r"[\w-]{1,60}", name) else reprlib.repr(name)
    return f"{where}.{spelled}" if where else spelled


@contextmanager
def blaming(where: str, keys: Keys | None = None) -> Iterator[None]:
    """Puts the key in front of an error message, which may start with the name of one of `keys`."""
    try:
        yield
    except (FileError, InputError) as error:
        joint = "." if str(error).partition(" ")[0] in (keys or ()) else ": "
        raise FileError(f"{where}{joint}{error}" if where else str(error)) from None


def _any_of(variants: Mapping[str, Keys]) -> dict[str, Value]:
    return {name: value for keys in variants.values() for name, value in keys.items()}


def _narrowed(table: Table, keys: Keys, what: str, where: str) -> Table:
    for name in table:
        if name not in keys:
            others = ", ".join(key for key in keys if key not in _SHAPE | _LIGHT)
            raise FileError(f"{key_at(where, name)} does not apply to {what}, which takes {others}")
    return checked(table, keys, where)


def _hint(name: str, keys: Keys, where: str) -> str:
    if where and name in SCENE and not difflib.get_close_matches(name, keys, cutoff=0.85):
        return f"move {name} above the first [table], because a key belongs to the table above it"
    if not where and name in LEVEL:
        return "it belongs under [level]"
    if not where and name in DISPLAY:
        return f"it belongs inside display, as in display = {{ {name} = ... }}"
    if "model" in keys and name in MODEL:
        return 'it belongs inside the model, as in model = { path = "guard.glb", turn = 90 }'
    if keys is CHARACTER and not nearest_match(name, keys):
        for table, inner in (("eye", EYE), ("build", BUILD), ("keenness", KEENNESS)):
            if name in inner:
                return f"it belongs inside {table}, as in {table} = {{ {name} = ... }}"
        return f"put a mind's settings under [characters.settings], or {suggest(name, keys)}"
    return suggest(name[:60], keys)


def _converted(raw: Any, value: Value, key: str) -> Any:
    try:
        converted = msgspec.convert(raw, value.type)
    except msgspec.ValidationError:
        found = str(raw).lower() if isinstance(raw, bool) else reprlib.repr(raw)
        raise FileError(f"{key} must be {value.description}, not {found}") from None
    if value.choices and converted.lower() not in value.choices:
        hint = suggest(converted[:60], value.choices)
        raise FileError(f"{key} cannot be {reprlib.repr(converted)}; {hint}")
    return converted.lower() if value.choices else converted
