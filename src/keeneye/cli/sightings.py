"""Sightings as a table for the terminal."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size

from keeneye.cli.console import printable

if TYPE_CHECKING:
    from keeneye.percepts.sighting import Sighting

MOST_ROWS = 30
_WIDEST_NAME = 28
_HEADINGS = ("id", "name", "kind", "pixels", "distance m", "bearing", "speed m/s")
_WORDS = (1, 2)  # the columns that are aligned left


def sighting_table(sightings: Sequence["Sighting"]) -> list[str]:
    """The table's lines: what has a kind, then level geometry, each in the order given."""
    if not sightings:
        return ["Nothing is in view."]
    shown = sorted(sightings, key=lambda each: each.kind is None)[:MOST_ROWS]
    rows = [_HEADINGS, *map(_cells, shown)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            set_cell_size(cell, width) if column in _WORDS else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    if len(shown) < len(sightings):
        lines.append(f"... and {len(sightings) - len(shown):,} more; --json lists them all.")
    return lines


def _cells(sighting: "Sighting") -> tuple[str, ...]:
    return (
        str(sighting.id),
        _label(sighting.name or "-"),
        _label("(level)" if sighting.kind is None else sighting.kind),
        str(sighting.covered),
        f"{sighting.distance:.2f}",
        f"{sighting.bearing:+z.1f}",
        f"{math.hypot(*sighting.velocity):.1f}",
    )


def _label(text: str) -> str:
    label = printable(text[: 4 * _WIDEST_NAME])
    if cell_len(label) <= _WIDEST_NAME:
        return label
    return f"{set_cell_size(label, _WIDEST_NAME - 3)}..."
