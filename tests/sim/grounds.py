"""Small levels for bodies, and an independent measure of how near a body is to them."""

import numpy as np

import keeneye as ke

TICK = 1 / 30


def block(world, low, high, **options):
    size = np.subtract(high, low)
    return world.add(ke.Mesh.box(size), position=np.add(low, size / 2), **options)


def yard(half=30):
    world = ke.World()
    block(world, (-half, -half, -1), (half, half, 0))
    return world


def sheet(world, corners, **options):
    return world.add(ke.Mesh(corners, [(0, 1, 2), (0, 2, 3)], **options))


def walker(world, position=(0, 0, 0), yaw=0, model=None, **options):
    entity = world.add(model or ke.figure(), kind="npc", position=position, yaw=yaw)
    return ke.Body(world, entity, **options)


def track(body, seconds, **intent):
    """His position before the first tick, and after each."""
    if intent:
        body.follow(ke.Intent(**intent))
    places = [body.position]
    for _ in range(round(seconds / TICK)):
        body.step(TICK)
        places.append(body.position)
    return np.array(places)


def distance_to_line(points, line):
    """From each point to a polyline, as seen from above."""
    line = np.asarray(line, float)[:, :2]
    starts, ways = line[:-1], np.diff(line, axis=0)
    offsets = np.asarray(points, float)[:, None, :2] - starts
    shares = ((offsets * ways).sum(2) / np.maximum((ways**2).sum(1), 1e-30)).clip(0, 1)
    return np.linalg.norm(offsets - shares[..., None] * ways, axis=2).min(axis=1)


def _clipped(polygon, z, sign):
    kept = []
    for a, b in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        if sign * (a[2] - z) >= 0:
            kept.append(a)
        if (a[2] - z) * (b[2] - z) < 0:
            kept.append(a + (b - a) * (z - a[2]) / (b[2] - a[2]))
    return kept


class Clearance:
    """The level distance from a body's axis to the triangles, by Sutherland-Hodgman clipping."""

    def __init__(self, triangles):
        self._triangles, self._low, self._high = triangles, triangles.min(1), triangles.max(1)

    def __call__(self, feet, step=0.55, height=1.8):
        low, high = np.add(feet, (-1, -1, step + 1e-3)), np.add(feet, (1, 1, height - 1e-3))
        least = 1.0
        for triangle in self._triangles[((self._low < high) & (self._high > low)).all(1)]:
            if polygon := _clipped(_clipped(list(triangle), low[2], 1), high[2], -1):
                ring = np.array([*polygon, polygon[0]])
                x, y = (ring - feet)[:, :2].T
                turns = x[:-1] * y[1:] - x[1:] * y[:-1]
                if abs(turns.sum()) > 1e-9 and (turns.min() >= 0 or turns.max() <= 0):
                    return 0.0
                least = min(least, distance_to_line([feet], ring)[0])
        return least


def worst_intrusion(scenes=6):
    """How far bodies of odd builds, on odd paths and steps, ever were inside a triangle soup."""
    worst = 0.0
    for seed in range(scenes):
        random, world = np.random.default_rng(seed), yard()
        corners = random.uniform(-4, 4, (300, 1, 3)) + random.normal(0, 0.5, (300, 3, 3))
        corners[:20, 2] = corners[:20, 1]  # Some have no area.
        world.add(ke.Mesh(corners.reshape(-1, 3), np.arange(900).reshape(-1, 3)))
        world.add(ke.Mesh([], []))
        clearance, bodies = Clearance(world.triangles()), []
        for _ in range(3):
            height, step, radius, slope = random.uniform((0.2, 0, 0.02, 0), (3, 0.9, 0.7, 80))
            build = ke.Build(radius=radius, height=height, step=step * height, slope=slope)
            place = (*random.uniform(-4, 4, 2), 6 + 4 * len(bodies))
            bodies.append(walker(world, place, build=build, careful=False))
        for body in bodies * 20:
            path = random.uniform(-4, 4, (random.integers(40), 3))
            body.follow(ke.Intent(path=path.repeat(random.integers(1, 3), axis=0), speed=6))
            body.step(random.choice([1e-6, 0.02, 1.0]))
            build = body.build
            worst = max(worst, build.radius - clearance(body.position, build.step, build.height))
    return round(worst, 6)
