"""Where a body can get to on foot, from a level's true triangles. It uses Embree, and no map."""

import heapq

import numpy as np

SPACING = 0.25  # metres between the places tried
_WAYS = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
_SPOKES = np.array([(np.cos(a), np.sin(a), 0) for a in np.arange(16) * np.pi / 8 + 0.01])
_UP = np.array([0.0, 0.0, 1.0])


class Ground:
    """A place holds him if the floor is level enough, and no ray from his axis or rim hits."""

    def __init__(self, triangles, build):
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        self._scene, self._build = EmbreeScene(), build
        TriangleMesh(self._scene, np.float32(triangles))

    def cast(self, origins, directions):
        origins, directions = np.broadcast_arrays(origins, directions)
        flat = [
            np.array(each.reshape(-1, 3), np.float32, order="C") for each in (origins, directions)
        ]
        hits = self._scene.run(*flat, output=True)
        distances = np.where(hits["primID"] < 0, np.inf, hits["tfar"])
        return distances.reshape(origins.shape[:-1]), hits["Ng"]

    def floor_heights(self, feet):
        """Of the floor within a step of each of `feet`, or NaN."""
        step = self._build.step
        fall, normals = self.cast(feet + _UP * step, -_UP)
        steepest = np.cos(np.radians(self._build.slope)) * np.linalg.norm(normals, axis=1)
        level = np.abs(normals[:, 2]) >= steepest
        return np.where((fall <= 2 * step) & level, feet[:, 2] + step - fall, np.nan)

    def holds(self, feet):
        radius, low, high = self._build.radius + 0.02, self._build.step, self._build.height
        rim = np.concatenate([_SPOKES * radius, _SPOKES[::2] * radius / 2, [(0, 0, 0)]])
        above, _ = self.cast(feet[:, None] + rim + _UP * low, _UP)
        axis = feet[:, None, None] + np.linspace(low, high, 5)[:, None, None] * _UP
        aside, _ = self.cast(axis, _SPOKES)
        return (above > high - low).all(axis=1) & (aside > radius).all(axis=(1, 2))

    def region(self, start):
        """The places (n, 3) that can be walked to from `start`, and each one's neighbours."""
        places, links, wave = [tuple(start)], [[]], [0]
        index = {(0, 0, round(start[2] * 10)): 0}
        while wave:
            sources = np.repeat(wave, len(_WAYS))
            feet = np.array([places[each] for each in sources])
            feet[:, :2] += np.tile(_WAYS, (len(wave), 1)) * SPACING
            feet[:, 2] = self.floor_heights(feet)
            sources, feet = sources[~np.isnan(feet[:, 2])], feet[~np.isnan(feet[:, 2])]
            cells = np.c_[(feet[:, :2] - start[:2]) / SPACING, feet[:, 2] * 10].round().astype(int)
            keys = list(map(tuple, cells.tolist()))
            fresh = {key: row for row, key in enumerate(keys) if key not in index}
            wave = []
            fits = self.holds(feet[list(fresh.values())]) if fresh else []
            for (key, row), fit in zip(fresh.items(), fits, strict=True):
                index[key] = len(places) if fit else None
                if fit:
                    wave.append(len(places))
                    places.append(tuple(feet[row]))
                    links.append([])
            for source, key in zip(sources.tolist(), keys, strict=True):
                if index[key] is not None:
                    links[source].append(index[key])
        return np.array(places), links


def distances_from(first, places, links, most=np.inf):
    """Metres from one place of a region to each, in steps of eight directions; inf past `most`."""
    level = [complex(x, y) for x, y, _ in places.tolist()]
    best, waiting = [np.inf] * len(places), [(0.0, first)]
    while waiting:
        far, place = heapq.heappop(waiting)
        if far < min(best[place], most):
            best[place] = far
            for other in links[place]:
                if best[other] == np.inf:
                    heapq.heappush(waiting, (far + abs(level[other] - level[place]), other))
    return np.array(best)
