"""Bakes a static scene into a layer of probe light for each source, and caches it."""

import functools
import io
from collections.abc import Callable
from types import FunctionType
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import Progress

from keeneye.core import thread_pool, user_cache
from keeneye.core.arrays import Doubles, Floats, Ints, Longs, Records
from keeneye.core.errors import InputError
from keeneye.jit.kernel_stamp import kernel_stamp
from keeneye.lighting.denoise import Denoiser
from keeneye.lighting.emitters import find_emitters
from keeneye.lighting.fixtures import find_fixtures
from keeneye.lighting.patches import Spread, trace_probes
from keeneye.lighting.probe_placement import place_probes
from keeneye.lighting.radiosity import Sources, solve
from keeneye.lighting.reflections import packed
from keeneye.lighting.source_pieces import find_pieces
from keeneye.lighting.static_scene import FIRST_GLOWER, SKY, StaticScene, sources_of
from keeneye.lighting.surface_probes import SurfaceProbes
from keeneye.render.shading.probe_light import light_at
from keeneye.spatial.frame import Frame
from keeneye.spatial.probe_volume import DOWN, PROBE_FLOATS, TEXELS, UP, ProbeVolume

MOST_LAMPS = 1024
_MOST_ROWS = 3_000_000  # of all layers together: 340 MB
_FAINTEST = 1e-5  # linear light that a layer may leave out; the darkest grey of sRGB is 3e-4
# The most radiance that a lit point bounces. A lamp's own fixture can be far brighter, and the few
# rays that find it would give blotches. Cycles' default clamp of 10 does the same, one bounce on.
_BRIGHTEST = 20.0
_WORTH_CACHING = 500  # probes. `compile_ahead` bakes fewer, so that it always runs the kernels.
_RUN = 2048  # jobs between two reports of progress


class Layers(NamedTuple):
    """A `ProbeVolume` with a sparse layer of light for each source, at unit power."""

    grid: Records
    nodes: Ints
    cells: Records
    starts: Longs  # where each source's rows start, and where the last one's end
    probes: Ints  # by row
    light: Floats  # (rows, PROBE_FLOATS)
    at_portals: Doubles  # (portals, sources, 3): the light on the other side of each one's door
    positions: Doubles  # of the probes
    reflections: Records  # of the probes, or empty
    pieces: Records  # at unit power


class _Rows(NamedTuple):
    """A part of one layer."""

    probes: Ints
    light: Floats
    strengths: Floats  # on the display

    def over(self, faintest: float) -> "_Rows":
        return _Rows._make(each[self.strengths > faintest] for each in self)


def bake(scene: StaticScene, frame: Frame, gain: float, seed: int, threads: int | None) -> Layers:
    """`frame` is the scene's own, and `gain` is what the display multiplies light by."""
    if len(scene.lamps) > MOST_LAMPS:
        raise InputError(
            f"light can be baked for {MOST_LAMPS:,} lamps, not {len(scene.lamps):,}; add the rest "
            "afterwards, or load with bake=False"
        )
    workers = thread_pool.thread_count(threads, _RUN, 1 << 40)
    key = _code_stamp() + scene.digest() + repr((gain, seed)).encode()
    if stored := user_cache.fetch(key):
        return Layers(**np.load(io.BytesIO(stored)))
    console = Console(stderr=True)
    console.quiet = not console.is_terminal
    with Progress(console=console, transient=True, disable=console.quiet) as progress:
        task = progress.add_task("Baking light", total=1)

        def spread(work: Callable[[int, int], None], jobs: int, share: float) -> None:
            def run(start: int, stop: int) -> None:
                work(first + start, first + stop)

            for first in range(0, jobs, _RUN * workers):  # Ctrl-C is heard between runs.
                count = min(_RUN * workers, jobs - first)
                thread_pool.deal(run, count, workers)
                progress.advance(task, share * count / jobs)

        layers = _layers_of(scene, frame, gain, seed, spread)
    if len(layers.positions) >= _WORTH_CACHING:
        file = io.BytesIO()
        np.savez(file, **layers._asdict())
        user_cache.store(key, file.getvalue())
    return layers


@functools.cache
def _code_stamp() -> bytes:
    """So that no change to the baker, or to the shading that it calls, leaves a stale bake."""
    kinds = StaticScene, SurfaceProbes, Denoiser, _Rows
    methods = [each for kind in kinds for each in vars(kind).values()]
    parts = [each for each in (_layers_of, *methods) if isinstance(each, FunctionType)]
    return b"".join(kernel_stamp(each, ()) for each in parts)


def _layers_of(scene: StaticScene, frame: Frame, gain: float, seed: int, spread: Spread) -> Layers:
    portals, glowers = scene.portals(), frame.ids[scene.glowers()]
    lamps = np.concatenate([scene.lamps, portals])
    glow = find_emitters(frame, glowers, seed)
    clusters, split, owners = glow.clusters, glow.split, sources_of(glow.points.ids, glowers)
    pieces, spots = find_pieces(glow, owners, lamps, FIRST_GLOWER + len(glowers))
    brightest = _BRIGHTEST / min(gain, 1)
    if scene.clamp() < np.inf:
        brightest = min(2 * scene.clamp(), 10 * brightest)
    clusters["sheet_limit"] = brightest * scene.has_any("translucency")
    fixtures = find_fixtures(frame, lamps, (brightest, scene.clamp()), seed)
    points = lamps["position"][lamps["sun"] == 0]
    bright = np.concatenate([points, clusters["centre"], fixtures.clusters["centre"]])
    grid, nodes, cells, positions = place_probes(frame, bright, spots)
    grid["split"], on_surfaces = split, SurfaceProbes(frame.tlas, cells, positions)
    volume = ProbeVolume(grid, nodes, cells, np.zeros((0, PROBE_FLOATS), np.float32))
    traced = trace_probes(scene, volume, on_surfaces, frame.lighting(), split, seed, spread)
    powers = np.concatenate([np.ones(FIRST_GLOWER + len(glowers)), lamps["power"].max(axis=1)])
    # A portal passes on what falls on the other side of its door, where its twin is.
    twins = portals[np.arange(len(portals)) ^ 1]
    places = twins["position"] + twins["sides"][:, 1] * np.array([[[-0.3]], [[0]], [[0.3]]])
    normals = np.broadcast_to(twins["direction"], places.shape)
    kept: list[_Rows] = []
    at_portals, faintest = [], _FAINTEST
    greys = np.concatenate([np.ones(FIRST_GLOWER + len(glowers)), lamps["power"].mean(axis=1)])
    greys[SKY] = scene.daylight
    sources = Sources(glowers, clusters, lamps, fixtures, greys, brightest)
    has_gloss = scene.has_any("specular", "metallic")
    panoramas = np.zeros((len(on_surfaces.positions) * has_gloss, TEXELS), np.float32)
    level = np.zeros(len(positions), np.float32)  # the light from above and below
    solved = solve(volume, frame, on_surfaces, *traced, sources, panoramas, spread)
    for number, layer in enumerate(solved):
        level += layer[:, 3 * UP : 3 * DOWN + 3].sum(axis=1) * greys[number] / 3
        strengths = layer.max(axis=1) * max(powers[number], 1) * max(gain, 1)
        kept.append(_Rows(np.arange(len(layer), dtype=np.int32), layer, strengths).over(faintest))
        if sum(len(each.probes) for each in kept) > _MOST_ROWS:
            # The faintest rows of all the layers go, with some room to spare.
            strengths = np.concatenate([each.strengths for each in kept])
            faintest = float(np.sort(strengths)[-_MOST_ROWS * 4 // 5])
            kept = [each.over(faintest) for each in kept]
        at_portals.append(light_at(volume._replace(light=layer), places, normals).mean(axis=0))
    probes, light, _ = zip(*kept, strict=True)
    starts = np.cumsum([0, *map(len, probes)])
    rows = np.concatenate(probes), np.concatenate(light)
    reflections = packed(panoramas[: len(positions)], level[: len(panoramas)])
    through_doors = np.stack(at_portals, axis=1)
    return Layers(grid, nodes, cells, starts, *rows, through_doors, positions, reflections, pieces)
