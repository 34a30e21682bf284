"""Turns an empty's custom properties into the table that a scene file would hold.

An editor has fewer types than TOML: Blender's panel cannot make a table or a list of strings, and
a new property is a float. And other tools keep their own properties on the same object.
"""

import ast
import inspect
import math
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from keeneye.core.errors import FileError, is_slip, nearest_match
from keeneye.formats import limits
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.guard import Guard
from keeneye.scenefile import schema
from keeneye.scenefile.schema import Keys, Table, Value, key_at

_INNER = {
    "eye": schema.EYE,
    "build": schema.BUILD,
    "keenness": schema.KEENNESS,
    "torch": schema.TORCH,
    "model": schema.MODEL,
}
# The table of each key that is easily written without it.
_HOMES = {
    **dict.fromkeys(inspect.signature(Suspicion).parameters, "settings.suspicion"),
    **dict.fromkeys(inspect.signature(Guard).parameters, "settings"),
    **{key: table for table in ("eye", "build", "keenness") for key in _INNER[table]},
}
_ENDLESS = 1e30  # Blender shows its largest float, 3.4e38, as inf.
_LONGEST_TEXT = 4096  # characters of a string that may hold a list or a table


def table_of(properties: Table, keys: Keys, where: str, warn: Callable[[str], None]) -> Table:
    """Those of `properties` that are among `keys`, or else are a mistake for one of them."""
    table: Table = {}
    foreign = []
    for name, raw in properties.items():
        first, *rest = name.split(".")
        if first in keys:
            limits.require_within(len(rest), limits.MAX_NESTING, "parts in a property's name")
            for part in reversed(rest):
                raw = {part: raw}
            _merge(table, {first: _fitted(raw, keys[first], _INNER.get(first, {}))}, where)
        elif meant := next((key for key in keys if is_slip(first, key)), None):
            raise FileError(f"there is no key {key_at(where, first)}; did you mean {meant!r}?")
        elif keys is schema.CHARACTER and first in _HOMES:
            raise FileError(
                f"there is no key {key_at(where, first)}; it belongs inside {_HOMES[first]}, "
                f"so call the property {_HOMES[first]}.{name[:60]}"
            )
        elif not name.startswith("_"):
            meant = nearest_match(first[:60], keys)
            foreign.append(key_at(where, name) + (f" (did you mean {meant!r}?)" if meant else ""))
    if foreign:
        warn(f"keeneye has no such key, and ignores {', '.join(foreign)}")
    return table


def _merge(table: Table, more: Table, where: str) -> None:
    for name, value in more.items():
        old = table.setdefault(name, value)
        if isinstance(old, dict) and isinstance(value, dict):
            if old is not value:
                _merge(old, value, key_at(where, name))
        elif name == "torch" and True in (old, value):  # `torch`, beside `torch.intensity`
            table[name] = value if old is True else old
        elif old is not value:
            raise FileError(f"{key_at(where, name)} is given twice; give it once")


def _fitted(raw: Any, value: Value | None, inner: Keys, depth: int = 0) -> Any:
    """The first reading of `raw` that has the type of `value`. Failing that, `raw` as it is."""
    limits.require_within(depth, limits.MAX_NESTING, "levels of nested properties")
    if isinstance(raw, str) and (raw.lstrip()[:1] in tuple("[{(") or not _fits(raw, value)):
        parsed = _parsed(raw)
        if parsed is raw and value is not None and not _fits(raw, value):
            parsed = [each.strip() for each in raw.split(",")]
        if parsed is not raw:
            fitted = _fitted(parsed, value, inner, depth + 1) if parsed != [raw] else raw
            return fitted if value is None or _fits(fitted, value) else raw
    if isinstance(raw, dict):
        if raw.keys() == {"name", "type"} and raw["type"] == "Object":  # a pointer, in Blender
            return raw["name"]
        return {str(k): _fitted(each, inner.get(k), {}, depth + 1) for k, each in raw.items()}
    if isinstance(raw, float) and raw >= _ENDLESS:
        return math.inf
    if isinstance(raw, list | tuple):
        raw = [e if isinstance(e, str) else _fitted(e, None, {}, depth + 1) for e in raw]
    if value is schema.CHARACTER["targets"] and isinstance(raw, str):
        return [each.strip() for each in raw.split(",")]
    return next((each for each in _readings(raw, value) if _fits(each, value)), raw)


def _readings(raw: Any, value: Value | None) -> list[Any]:
    if isinstance(raw, int | float):
        return [raw, *[bool(raw)] * (raw in (0, 1)), _whole(raw)]
    if not isinstance(raw, list):
        return [raw]
    rows = [raw[start : start + 3] for start in range(0, len(raw), 3)]
    has_alpha = value is schema.CHARACTER["color"] and len(raw) == 4
    return [raw[:3] if has_alpha else raw, [*map(_whole, raw)], rows]


def _whole(number: Any) -> Any:
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _fits(raw: Any, value: Value | None) -> bool:
    try:
        return value is not None and msgspec.convert(raw, value.type) is not None
    except msgspec.ValidationError:
        return False


def _parsed(text: str) -> Any:
    """The value that `text` spells in TOML, JSON or Python, or else `text`. Nothing is run."""
    if len(text) <= _LONGEST_TEXT:
        for parse in (_toml_value, msgspec.json.decode, _python_value):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                if isinstance(found := parse(text), bool | int | float | list | tuple | dict):
                    return found
    return text


def _toml_value(text: str) -> Any:
    return tomllib.loads(f"value = {text}")["value"]


def _python_value(text: str) -> Any:
    """An escape would make Python warn."""
    return text if "\\" in text else ast.literal_eval(text.strip())
