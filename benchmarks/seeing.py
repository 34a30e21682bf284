"""Ids and depth on four OpenArena maps, against Embree and llvmpipe."""

from statistics import geometric_mean

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.levels import MAPS, level_eyes, load_map
from benchmarks.peers import EmbreePackets, Embreex, Llvmpipe, labelled_triangles, packet_library
from benchmarks.timing import median_seconds


def _see(world, eyes):
    views = ke.see(world, eyes, threads=1)
    return views.ids, views.depth


def _plain(world):
    """The same triangles with no materials, as the peers get them: no glass, cut-outs or sky."""
    plain = ke.World()
    for entity in world.entities:
        corners = entity.triangles().reshape(-1, 3)
        plain.add(ke.Mesh(corners, np.arange(len(corners)).reshape(-1, 3)))
    return plain


def _agreement(depth, peer_views):
    """The percentage of pixels whose depth is within 0.1% of a peer's."""
    theirs = np.array([np.where(ids > 0, far, np.inf).ravel() for ids, far in peer_views])
    return 100 * np.isclose(depth.reshape(theirs.shape), theirs, rtol=1e-3, atol=0).mean()


def _measure(name):
    world = load_map(name)
    eyes, plain = level_eyes(world), _plain(world)
    triangles, ids = labelled_triangles(world)
    embree, embreex, opengl = (
        peer(triangles, ids, eyes) for peer in (EmbreePackets, Embreex, Llvmpipe)
    )
    seconds = median_seconds(
        {
            "keeneye": lambda: _see(world, eyes),
            "plain": lambda: _see(plain, eyes),
            "packets of 8": lambda: embree.see(8),
            "packets of 16": lambda: embree.see(16),
            "embreex": embreex.see,
            "llvmpipe": opengl.see,
        }
    )
    depth = _see(plain, eyes)[1]
    peers = embree.see(8), embree.see(16), embreex.see(), opengl.see()
    agreement = min(_agreement(depth, each) for each in peers[:3]), _agreement(depth, peers[3])
    opengl.close()
    return len(triangles), {key: 1e6 * s / len(eyes) for key, s in seconds.items()}, agreement


def against_peers():
    version = packet_library().version().decode()
    table = Table(
        *("map", "triangles", "keeneye", "no materials", "Embree, 8", "Embree, 16", "embreex"),
        *("llvmpipe", "times Embree", "times the others", "depth as Embree", "depth as llvmpipe"),
        title=f"Ids and depth: µs a view on one thread. Embree {version} is called from C++",
    )
    rows = []
    for name in MAPS:
        count, micros, agreements = _measure(name)
        pairs = ("packets of 8", "packets of 16"), ("embreex", "llvmpipe")
        rows.append([min(micros[a], micros[b]) / micros["keeneye"] for a, b in pairs])
        table.add_row(
            name,
            f"{count:,}",
            *(f"{each:,.0f}" for each in micros.values()),
            *(f"{each:.1f}" for each in rows[-1]),
            *(f"{each:.3f}%" for each in agreements),
        )
    embree, others = map(geometric_mean, zip(*rows, strict=True))
    table.caption = f"Geometric means: {embree:.1f} times Embree, {others:.1f} times the others"
    return table


def _cost_of_channels(name):
    world = load_map(name)
    eyes = level_eyes(world)
    panoramas = [ke.Eye(eye.position, eye.forward, fov=300, projection="panorama") for eye in eyes]

    def read(channel):
        return lambda: [getattr(view, channel) for view in ke.see(world, eyes, threads=1)]

    seconds = median_seconds(
        {
            "base": lambda: _see(world, eyes),
            "one eye a call": lambda: [_see(world, [eye])[0].shape for eye in eyes],
            "panorama": lambda: _see(world, panoramas),
            **{name: read(name) for name in ("sightings", "static", "dynamic", "color")},
        },
        rounds=7,
    )
    base = seconds.pop("base")
    return {key: each / base for key, each in seconds.items()}


def other_uses():
    costs = {name: _cost_of_channels(name) for name in MAPS}
    title = "Other uses: their whole time, as a multiple of batched ids and depth on one thread"
    table = Table("map", *costs[MAPS[0]], title=title)
    for name, row in costs.items():
        table.add_row(name, *(f"{each:.2f}" for each in row.values()))
    by_use = zip(*(row.values() for row in costs.values()), strict=True)
    table.add_row("geometric mean", *(f"{geometric_mean(each):.2f}" for each in by_use))
    return table
