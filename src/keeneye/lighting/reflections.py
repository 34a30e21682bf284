"""Makes the small panoramas that gloss reflects, from the rays that the probes have cast.

They are made once, for all sources together as they are when baked.
"""

import numpy as np

from keeneye.core.arrays import Floats, Records
from keeneye.jit.kernel import entry, i64
from keeneye.jit.simd import LANES, lane, local_floats, local_ints, splat
from keeneye.jit.vec3x8 import load_vec, mean_of
from keeneye.lighting.patches import ProbeRays
from keeneye.render.shading.reflection_map import place_in_panorama
from keeneye.render.shading.sky import sky_light
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.probe_volume import BANDS, REFLECTION, TEXELS, TURNS

_BLACK = 1e-6  # linear light. A probe with less reflects evenly, if a door should let light in.


@entry
def add_rays(
    lighting: int,
    rays: ProbeRays,
    radiance: Floats,
    daylight: float,
    panoramas: Floats,
    start: int,
    stop: int,
) -> None:
    """Adds to each texel the mean of the rays in it. `radiance` is that of each patch."""
    background, count = lighting_at(lighting).background[0], rays.patches.shape[1]
    sums, counts, bands = local_floats(128), local_ints(128), np.sqrt(count / 2)  # TEXELS of each
    for probe in range(start, stop):
        for texel in range(TEXELS):
            sums[texel], counts[texel] = 0.0, 0
        for packet in range(count // LANES):
            way = load_vec(rays.directions[rays.variants[probe], packet], 0)
            sky = mean_of(sky_light(background, way, splat(np.pi / bands)))
            band, turn = place_in_panorama(way)
            for slot in range(LANES):
                # A ray counts where the middle of its stratum is, so that no texel is empty.
                row = (np.floor(lane(band, slot) * bands / BANDS) + 0.5) * BANDS / bands
                column = (np.floor(lane(turn, slot) * bands / BANDS) + 0.5) * BANDS / bands
                texel = min(i64(row), BANDS - 1) * TURNS + min(i64(column), TURNS - 1)
                ray = packet * LANES + slot
                patch = rays.patches[probe, ray]
                seen = radiance[patch] if patch >= 0 else lane(sky, slot) * daylight
                sums[texel] += seen * rays.clarity[probe, ray] / 255
                counts[texel] += 1
        for texel in range(TEXELS):
            panoramas[probe, texel] += sums[texel] / max(counts[texel], 1)


def caustic_shares(cells: Records, patches: Records, probes: int) -> Floats:
    """For each probe, the mean `caustic` of the gloss that reads it."""
    corners = cells["probes"][patches["cell"]].ravel()
    weights = patches["by_corner"] * patches["gloss"].mean(axis=1, keepdims=True)
    totals = np.bincount(corners, (weights * patches["caustic"][:, None]).ravel(), probes)
    means = (totals + 1e-9) / (np.bincount(corners, weights.ravel(), probes) + 1e-9)
    return means.astype(np.float32)


def packed(panoramas: Floats, own_light: Floats) -> Records:
    """Rows of `REFLECTION`. `own_light` is each probe's from above and below, as a grey."""
    rows, peaks = np.zeros(len(panoramas), REFLECTION), panoramas.max(axis=1) + _BLACK
    rows["unit"] = peaks / (own_light + 2 * _BLACK) / 255**2
    levels = np.rint(255 * np.sqrt((panoramas + _BLACK) / peaks[:, None])).astype(np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(levels.reshape(-1, BANDS, TURNS), 4, axis=1)
    rows["texels"] = np.ascontiguousarray(windows).view("<i4").reshape(rows["texels"].shape)
    return rows
