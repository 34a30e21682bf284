"""The rows that the stages of differential rendering pass to each other."""

import numpy as np

from keeneye.jit.kernel import kernel

# What an unrecognised target leaves. A foe leaves cues. A clue never moves, so a cue for it would
# keep the watcher curious for ever. Both are drawn out of the picture, and a mere object is not.
FOE, CLUE, OBJECT = range(3)

APART = -1  # the group of targets that are each judged with none of the others there
TARGET = np.dtype(
    [
        ("row", "i4"),  # of the instance
        ("role", "i4"),
        ("group", "i4"),  # It is judged without the farther targets of its group, unless that is 0.
        ("placeholder", "i4"),  # whether it has a kind, but a model without a look
        ("parts", "i8"),  # the address of its `Parts`
    ]
)

# One eye and one target. The broad phase fills in the first seven fields.
JOB = np.dtype(
    [
        ("eye", "i4"),
        ("target", "i4"),
        ("row", "i4"),
        ("body", "?"),  # whether its body may be in sight
        ("sources", "i8"),  # bits for the sources of light whose shadows may be
        ("reach", "f8", 6),  # a box round all that it can change
        ("role", "i4"),
        ("deferred", "?"),  # whether it is only known to be recognised, and not yet measured
        ("painted", "?"),  # whether it is a placeholder that stood out more in dark grey
        ("screens", "?"),  # whether it may hide other things
        ("noticed", "?"),  # whether anything of it differs now
        ("recognized", "?"),
        ("stimuli", "f8", 2),  # of its body and of its shadow, each with its motion
        ("places", "f8", (2, 3)),  # the middle of each of those
    ],
    align=True,
)
NO_JOBS = np.zeros(0, JOB)

# A `Keenness`, and the linear light that makes a pixel lit and readable for it. A watcher that does
# not judge notices everything.
_SETTINGS = ("threshold", "dark", "edge_falloff", "half_distance", "motion_gain", "recognition")
KEENNESS = np.dtype([(name, "f8") for name in (*_SETTINGS, "lit", "readable", "judges")])

GRID_SOURCE = 1 << 62  # all the casters of the light grid
EVERY_SOURCE = -1


@kernel
def lamp_source(index: int) -> int:
    """A lamp's bit. Lamps that share one are tried whenever any of them is."""
    return 1 << index % 62
