"""The census of only the entities that have a kind, which are all that a percept lists.

Most of a picture is level geometry, and passing over that takes a fraction of the time.
"""

from typing import Any

import numpy as np

from keeneye.geometry.arrays import Ints, Records
from keeneye.geometry.instances import row_of, stage_at
from keeneye.geometry.kernel import entry
from keeneye.geometry.lanes import LANES, bits_of, lane, load_int, lowest_bit
from keeneye.render.canvas import Picture
from keeneye.render.census import _count, _finish
from keeneye.render.channels import samples_in_row
from keeneye.render.lens import lens_of


@entry
def call_roll(
    eye: Records, arrays: tuple[Any, ...], address: int, slots: Ints, out: Records
) -> int:
    """As `take_census`, with the picture as a plain tuple, whose type Numba finds far sooner."""
    instances, lens, picture = stage_at(address).instances, lens_of(eye[0]), Picture(*arrays)
    count = level = 0
    spread = 0.0 if lens.panorama else 1 / lens.focal**2
    for row in range(lens.height):
        for column in range(0, lens.width, LANES):
            shown = load_int(picture.ids, row * lens.width + column)
            if not bits_of((shown != level) & (shown != 0)):
                continue
            x, y, depth, ids, _ = samples_in_row(lens, picture, row, column)
            squares = depth * depth * ((x * x + y * y) * spread + 1.0)
            waiting = bits_of((ids != level) & (ids != 0))
            while waiting:
                entity = lane(ids, lowest_bit(waiting))
                waiting &= ~bits_of(ids == entity)
                owner = row_of(instances, entity)
                if not instances[owner]["has_kind"]:
                    level = entity
                    continue
                if slots[owner] == 0:
                    new, box = out[count], out[count]["box"]
                    new["id"], new["covered"], new["distance"] = entity, 0, np.inf
                    box[0], box[1], box[2] = lens.width, row, 0
                    count += 1
                    slots[owner] = count
                _count(out[slots[owner] - 1], row, column, ids == entity, squares, depth)
    for index in range(count):
        _finish(out[index], lens, instances[row_of(instances, out[index]["id"])])
    return count
