"""Programs that tests run in a process with other settings of Numba's."""

import hashlib
import sys

import numpy as np

import keeneye as ke
from keeneye.geometry.kernel import entry
from keeneye.geometry.lanes import least, load
from tests.render.scenery import PROJECTIONS, busy_eyes, busy_world, contents, random_eye, soup


def batches():
    rng, world, crowded = np.random.default_rng(1), busy_world(), ke.World()
    eyes = busy_eyes(4, (83, 61))
    eyes += [random_eye(rng, each, rng.uniform(0, 4, 3)) for each in PROJECTIONS * 20]
    crowded.add(soup([[(2, 1, 0), (2, -1, 0), (2, 0, 3)]] * 3000))
    crowded.add(ke.Mesh([], []))
    for each in (world, ke.World(), crowded):
        yield ke.see(each, eyes, threads=2)
    world.entity("walker").play("run", 0.2)
    yield ke.see(world, eyes[:2])
    world.remove(world.entities[1])
    yield ke.see(world, eyes[::-1])


def digest_of_ids_and_depth():
    buffers = (view.ids.tobytes() + view.depth.tobytes() for views in batches() for view in views)
    return hashlib.sha256(b"".join(buffers)).hexdigest()


def kernels_left_unreached():
    """Reads every channel, and names the entry points of sight that did not run."""
    for views in batches():
        for view in views:
            contents(view)
            assert len(view.sightings) == np.count_nonzero(np.unique(view.ids))
    packages = ("keeneye.geometry", "keeneye.render")
    entries = {
        f"{each.__module__}.{name}": each
        for module in list(sys.modules)
        if module.startswith(packages)
        for name, each in vars(sys.modules[module]).items()
        if hasattr(each, "py_func") and each.targetoptions.get("nogil")
    }
    assert len(entries) > 10
    return [name for name, each in entries.items() if not each.signatures]


@entry
def _least_from(values, start):
    return least(load(values, start))


def refused_vector_loads():
    """Which starts are refused for eight of sixteen values, in the middle of a larger array."""
    values, refused = np.zeros(64, np.float32)[16:32], []
    for start in (-1, 0, 8, 9):
        try:
            _least_from(values, start)
        except IndexError:
            refused.append(start)
    return refused
