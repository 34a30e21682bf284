"""Builds one tile of a level's map: its spans, the places where the body fits, and their regions.

A tile depends only on the level's shapes, and never on which other tiles have been built.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Ints, Record, Records
from keeneye.jit.kernel import entry, f64, i64, kernel, subroutine
from keeneye.mind.navigation.grid.level_shapes import LevelShapes, ShapeIndex
from keeneye.mind.navigation.grid.level_tiles import (
    BLOCK_BITS,
    PORTAL,
    REGION,
    SPAN,
    TILE,
    LevelTile,
    SpanColumn,
    overlaps,
    span_within,
)
from keeneye.mind.navigation.grid.rasterize_spans import (
    HALO,
    LINKED_SPAN,
    WIDTH,
    Heightfield,
    TileSite,
    rasterize,
)
from keeneye.mind.navigation.grid.voxels import VoxelScale

_MOST_REGIONS = 2**15 - 1  # what a span's field can number
_NO_ROOM, _UNLABELLED = -1, -2
_AT_EDGE = 8.0  # square cells: a region's middle keeps this much better away from walls
_PLACE = np.dtype(
    [
        ("x", "i4"),  # in columns from the tile's corner
        ("y", "i4"),
        ("label", "i4"),
        ("links", "i4", 9),  # the span that a step to each of 3x3 columns leads to, or -1
    ]
)
# Joined places within one block. Those in the ring round the tile do not become regions.
_LABEL = np.dtype([(name, "i4") for name in ("first", "end", "middle", "region", "led_from")])


class TileScratch(NamedTuple):
    field: Heightfield
    starts: Ints  # where each column's spans start, halo included, and where the last one's end
    spans: Records
    places: Records  # one for each span
    order: Ints  # the spans with room, label by label
    labels: Records
    tile: LevelTile


def tile_scratch(spans: int) -> TileScratch:
    heads, pool = np.empty((WIDTH, WIDTH), np.int32), np.empty(spans, LINKED_SPAN)
    field = Heightfield(heads, pool, np.zeros(1, np.int32), np.empty((8, 3)))
    lists = np.empty(spans, SPAN), np.empty(spans, REGION), np.empty(8 * spans, PORTAL)
    return TileScratch(
        field,
        np.empty(WIDTH * WIDTH + 1, np.int32),
        np.empty(spans, SPAN),
        np.empty(spans, _PLACE),
        np.empty(spans, np.int32),
        np.empty(spans, _LABEL),
        LevelTile(np.empty(TILE * TILE, np.uint16), np.empty(TILE * TILE + 1, np.int32), *lists),
    )


@kernel
def _column(scratch: TileScratch, x: int, y: int) -> SpanColumn:
    at = (x + HALO) * WIDTH + y + HALO
    return SpanColumn(scratch.spans, i64(scratch.starts[at]), i64(scratch.starts[at + 1]))


@kernel
def _is_within(x: int, y: int, rings: int) -> bool:
    return -rings <= x < TILE + rings and -rings <= y < TILE + rings


@kernel
def _compact(scratch: TileScratch) -> int:
    """Copies the linked lists into one array, and returns its length."""
    field, count = scratch.field, 0
    for x in range(WIDTH):
        for y in range(WIDTH):
            scratch.starts[x * WIDTH + y], at = count, i64(field.heads[x, y])
            while at >= 0:
                linked, span, place = field.pool[at], scratch.spans[count], scratch.places[count]
                span["low"], span["high"] = linked["low"], linked["high"]
                span["floor"], span["see_through"] = linked["floor"], linked["see_through"] != 0
                span["region"], span["inland"] = -1, False
                place["x"], place["y"] = x - HALO, y - HALO
                count, at = count + 1, i64(linked["next"])
    scratch.starts[WIDTH * WIDTH] = count
    return count


@kernel
def _has_room(scratch: TileScratch, scale: VoxelScale, x: int, y: int, floor: float) -> bool:
    for near_x in range(x - 1, x + 2):
        # The three columns lie one after another.
        first, end = _column(scratch, near_x, y - 1).first, _column(scratch, near_x, y + 1).end
        for index in range(first, end):
            if overlaps(scratch.spans, index, floor + scale.step, floor + scale.height):
                return False
    return True


@subroutine
def _link_places(scratch: TileScratch, scale: VoxelScale, count: int) -> None:
    for index in range(count):
        place, floor = scratch.places[index], f64(scratch.spans[index]["floor"])
        x, y = i64(place["x"]), i64(place["y"])
        fits = floor > -np.inf and _is_within(x, y, 1) and _has_room(scratch, scale, x, y, floor)
        place["label"] = _UNLABELLED if fits else _NO_ROOM
    for index in range(count):
        place, floor = scratch.places[index], f64(scratch.spans[index]["floor"])
        for way in range(0 if place["label"] == _NO_ROOM else 9):
            column = _column(scratch, place["x"] + way // 3 - 1, place["y"] + way % 3 - 1)
            other = span_within(column, floor, scale.step)
            fits = other >= 0 and scratch.places[other]["label"] != _NO_ROOM
            place["links"][way] = other if fits else -1


@kernel
def _middle_of(scratch: TileScratch, first: int, end: int) -> int:
    x = y = 0.0
    for at in range(first, end):
        x, y = (
            x + scratch.places[scratch.order[at]]["x"],
            y + scratch.places[scratch.order[at]]["y"],
        )
    x, y, best, least = x / (end - first), y / (end - first), -1, np.inf
    for at in range(first, end):
        place = scratch.places[scratch.order[at]]
        remote = (place["x"] - x) ** 2 + (place["y"] - y) ** 2
        if remote < least:
            for link in place["links"]:
                remote += _AT_EDGE * (link < 0)
            if remote < least:
                best, least = i64(scratch.order[at]), remote
    return best


@subroutine
def _label_places(scratch: TileScratch, count: int) -> int:
    """Floods each block, and returns the number of labels."""
    places, order, labels, end = scratch.places, scratch.order, 0, 0
    for seed in range(count):
        if places[seed]["label"] != _UNLABELLED:
            continue
        first = at = end
        x, y = places[seed]["x"], places[seed]["y"]
        places[seed]["label"], order[end], end = labels, seed, end + 1
        while at < end:
            for link in places[order[at]]["links"]:
                if link >= 0 and places[link]["label"] == _UNLABELLED:
                    other = places[link]
                    if not ((other["x"] ^ x) | (other["y"] ^ y)) >> BLOCK_BITS:
                        other["label"], order[end], end = labels, link, end + 1
            at += 1
        label = scratch.labels[labels]
        label["first"], label["end"], label["led_from"] = first, end, -1
        label["middle"] = _middle_of(scratch, first, end)
        labels += 1
    return labels


@kernel
def _write_middle(scratch: TileScratch, out: Record, label: Record) -> None:
    place, span = scratch.places[label["middle"]], scratch.spans[label["middle"]]
    out["x"], out["y"], out["floor"] = place["x"], place["y"], span["floor"]
    out["region"] = label["region"]


@subroutine
def _write_regions(scratch: TileScratch, labels: int) -> tuple[int, int]:
    tile, regions, portals = scratch.tile, 0, 0
    for own in range(labels):
        label = scratch.labels[own]
        middle = scratch.places[label["middle"]]
        is_region = regions < _MOST_REGIONS and _is_within(middle["x"], middle["y"], 0)
        label["region"], regions = regions if is_region else -1, regions + is_region
    for own in range(labels):
        label = scratch.labels[own]
        if label["region"] < 0:
            continue
        region = tile.regions[label["region"]]
        _write_middle(scratch, region, label)
        region["first"], label["led_from"] = portals, own
        for at in range(label["first"], label["end"]):
            span = scratch.spans[scratch.order[at]]
            span["region"], span["inland"] = label["region"], True
            for link in scratch.places[scratch.order[at]]["links"]:
                span["inland"] &= link >= 0
                other = scratch.labels[scratch.places[link]["label"] if link >= 0 else own]
                if other["led_from"] != own:
                    _write_middle(scratch, tile.portals[portals], other)
                    other["led_from"], portals = own, portals + 1
        region["end"] = portals
    return regions, portals


@kernel
def _are_equal(one: SpanColumn, other: SpanColumn) -> bool:
    equal = one.end - one.first == other.end - other.first
    for at in range(one.end - one.first if equal else 0):
        a, b = one.spans[one.first + at], other.spans[other.first + at]
        equal &= (a["low"], a["high"], a["floor"]) == (b["low"], b["high"], b["floor"])
        equal &= a["region"] == b["region"] and a["inland"] == b["inland"]
        equal &= a["see_through"] == b["see_through"]
    return equal


@subroutine
def _write_columns(scratch: TileScratch) -> int:
    """Returns how many lists of spans the tile has."""
    tile, lists = scratch.tile, 0
    tile.starts[0] = 0
    for x in range(TILE):
        for y in range(TILE):
            column, at = _column(scratch, x, y), x * TILE + y
            if y and _are_equal(column, _column(scratch, x, y - 1)):
                tile.columns[at] = tile.columns[at - 1]
            elif x and _are_equal(column, _column(scratch, x - 1, y)):
                tile.columns[at] = tile.columns[at - TILE]
            else:
                shift = tile.starts[lists] - column.first
                for span in range(column.first, column.end):
                    tile.spans[span + shift] = scratch.spans[span]
                tile.columns[at], tile.starts[lists + 1], lists = (
                    lists,
                    column.end + shift,
                    lists + 1,
                )
    return lists


@entry
def build_tile(
    scratch: TileScratch, site: TileSite, shapes: LevelShapes, index: ShapeIndex
) -> tuple[int, int, int, int, int]:
    """Fills `scratch.tile`, and returns the lengths of its arrays; or zeros if it is too small."""
    rasterize(scratch.field, site, shapes, index)
    if scratch.field.used[0] > len(scratch.field.pool):
        return 0, 0, 0, 0, 0
    count = _compact(scratch)
    _link_places(scratch, site.scale, count)
    regions, portals = _write_regions(scratch, _label_places(scratch, count))
    lists = _write_columns(scratch)
    return TILE * TILE, lists + 1, i64(scratch.tile.starts[lists]), regions, portals
