"""Visibility the literal way, from two whole renders, and random scenes to try it on."""

import copy

import numpy as np

import keeneye as ke
from tests.render.scenery import UVS, WHITE, floor, pane, placing, soup

SIZES = [(1, 1), (1, 23), (7, 3), (33, 17), (64, 48), (41, 57), (80, 60)]


def without(world, *entities):
    """A copy of the world from which these have really been removed."""
    shared = [*(each.model for each in world.entities), *world.lights, world.sky]
    other = copy.deepcopy(world, {id(each): each for each in shared})
    for each in entities:
        other.remove(other.entity(each.id))
    return other


def two_renders(world, eye, target):
    """The view with the target, and its absolute difference from the view without."""
    owner = getattr(eye.owner, "id", eye.owner)
    assert owner != target.id
    view = ke.see(world, eye)[0]
    return view, np.abs(view.color - ke.see(without(world, target), eye)[0].color)


def disagreements(seen, world, target, threshold=0.05):
    """Each measure of `seen` that is not the literal one, with both values."""
    view, difference = two_renders(world, seen.eye, target)
    distance = np.linalg.norm(difference.astype(np.float64), axis=-1)
    # Only a distance within float32's rounding of the threshold may fall on either side.
    fewest, most = (int((distance > threshold * by).sum()) for by in (1 + 1e-6, 1 - 1e-6))
    covered, mean = int((view.ids == target.id).sum()), difference.mean(dtype=np.float64)
    checks = {
        "covered": (seen.covered == covered, seen.covered, covered),
        "pixels": (fewest <= seen.pixels <= most, seen.pixels, most),
        "fraction": (
            fewest / distance.size <= seen.fraction <= most / distance.size,
            seen.fraction,
        ),
        "mean": (np.isclose(seen.mean, mean, rtol=1e-5, atol=1e-9), seen.mean, float(mean)),
        "difference": (np.array_equal(seen.difference, difference),),
    }
    return {name: values for name, (agrees, *values) in checks.items() if not agrees}


def _material(rng):
    noise = ke.Texture(rng.random((5, 7, 4)), smooth=bool(rng.integers(2)))
    choices = [
        {},
        {"texture": ke.Texture(rng.random((9, 6, 3)))},
        {"texture": noise, "alpha_mode": "mask"},
        {"texture": noise},
        {"transmission": 0.9},
        {"opacity": rng.uniform(0.1, 0.9)},
        {"emission": rng.random(3)},
        {"alpha_mode": "add", "emission": rng.random(3) * 0.5},
        {"one_sided": True},
        {"unlit": True},
        {"alpha_mode": "sky"},
    ]
    return {"color": rng.random(3)} | choices[rng.integers(len(choices))]


def _thing(rng, world, centre):
    sort = rng.integers(6)
    if sort == 0:
        place = np.add(centre, (*rng.uniform(-4, 4, 2), -2))
        thing = world.add(ke.figure(), kind="npc", position=place, yaw=rng.uniform(0, 360))
        thing.play(str(rng.choice(list(thing.model.clips))), rng.uniform(0, 2))
    else:
        finish = _material(rng)
        plain = ke.Material(**{key: finish[key] for key in finish.keys() - {"texture"}})
        models = [
            ke.Mesh.box(material=plain),
            ke.Mesh.sphere(segments=6, material=plain),
            soup(rng.normal(size=(5, 3, 3)) * 0.6),
            pane(uvs=UVS * 2, **finish),
            pane(3, **finish),
        ]
        thing = world.add(models[sort - 1], kind="thing", **placing(rng, centre))
    change = rng.integers(14)
    if change < 2:
        thing.opacity = rng.choice([0.0, 0.3, 0.7, 0.99])
    elif change == 2:
        thing.emission = rng.random(3)
    elif change == 3:
        thing.scale = rng.choice([0.05, 8, 30])
    elif change < 7:
        thing.velocity, thing.angular_velocity = rng.normal(size=3), rng.normal(size=3) * 90
    return thing


def _light(rng, things, centre):
    common = {"color": rng.uniform(0.3, 1, 3), "shadows": bool(rng.random() < 0.9)}
    sort = rng.integers(4)
    if sort == 0:
        slant = (*rng.normal(size=2), -rng.choice([0.02, 1]))
        direction = (0, 0, -1) if rng.random() < 0.2 else slant
        return ke.SunLight(direction=direction, intensity=rng.uniform(0.3, 1.5), **common)
    near = np.array(things[rng.integers(len(things))].position)
    off = rng.normal(size=3) * rng.choice([0, 0.1, 1, 3, 30])
    common |= {
        "position": near + off,
        "intensity": rng.uniform(1, 6) * (3 + off @ off),
        "range": rng.choice([np.inf, np.inf, 2, 7, 50]),
        "radius": rng.choice([0, 0, 0.2, 1]),
    }
    if sort == 1:
        aim = centre - common["position"] + rng.normal(size=3)
        return ke.SpotLight(direction=aim, outer_angle=rng.uniform(10, 85), **common)
    return ke.PointLight(**common)


def random_scene(seed):
    """A world with something of everything, and the entities in it that have a kind."""
    rng = np.random.default_rng(seed)
    centre = np.array((900.0, -700.0, 50.0)) * (rng.random() < 0.15)
    sky = ke.Texture(rng.random((4, 8, 3))) if rng.random() < 0.3 else rng.random(3)
    world = ke.World(ambient=rng.choice([0, 0.05, 0.3]), sky=sky)
    if rng.random() < 0.3:
        box = centre + np.array([(-5, -5, -3), (5, 5, 0)]) if rng.random() < 0.5 else None
        world.fog = ke.Fog(color=rng.random(3), density=rng.uniform(0.01, 0.3), box=box)
    if rng.random() < 0.85:
        ground = floor(rng.choice([14, 400]), opacity=rng.choice([1, 1, 1, 0.6]))
        world.add(ground, position=centre - (0, 0, 2))
    if rng.random() < 0.3:
        world.add(ke.Mesh.box((15, 15, 12)), position=centre, color=WHITE)
    things = [_thing(rng, world, centre) for _ in range(rng.integers(1, 9))]
    for _ in range(rng.integers(4)):
        world.add_light(_light(rng, things, centre))
    return world, things


def eye_on(rng, target, others=()):
    """An eye of any sort: inside the target's box, near or far, and not always facing it."""
    corners = target.triangles().reshape(-1, 3)
    inside = rng.uniform(corners.min(0), corners.max(0) + 1e-3)
    off = rng.normal(size=3) * rng.choice([0, 1, 3, 3, 6, 20])
    off[2] = abs(off[2])
    panorama = rng.random() < 0.25
    others = [each.id for each in others if each is not target]
    return ke.Eye(
        inside + off,
        rng.normal(size=3) * (0.01 + np.linalg.norm(off)) * rng.choice([0.05, 0.3, 2]) - off,
        up=rng.normal(size=3) if rng.random() < 0.3 else None,
        fov=rng.choice([60, 200, 360] if panorama else [5, 50, 90, 90, 140, 178]),
        size=SIZES[rng.integers(len(SIZES))],
        far=rng.choice([np.inf, np.inf, np.inf, 0.1 + np.linalg.norm(off), 12]),
        projection="panorama" if panorama else "perspective",
        owner=int(rng.choice(others)) if others and rng.random() < 0.3 else None,
    )


def random_cases(seed):
    """Yields a world, an eye, a target and a threshold."""
    (world, things), rng = random_scene(seed), np.random.default_rng([seed, 1])
    for target in things:
        yield world, eye_on(rng, target, things), target, float(rng.choice([0.05, 0.05, 0.01, 0.3]))


def level_cases(world, seed, crowds=3):
    """The same on a Quake 3 level: huddles of figures at its spawns, its doors and its pickups."""
    rng = np.random.default_rng(seed)
    for index in rng.integers(len(world.spawns), size=crowds):
        spawn = np.array(world.spawns[index].position)
        crowd = []
        for _ in range(4):
            place = np.add(spawn, (*rng.uniform(-1.2, 1.2, 2), rng.choice([0, 0, 0.7])))
            crowd.append(
                world.add(ke.figure(), kind="npc", position=place, yaw=rng.uniform(0, 360))
            )
            crowd[-1].play(str(rng.choice(["walk", "crouch", "run"])), rng.random())
        crowd[-1].opacity = rng.choice([1, 0.5])
        for target in crowd:
            yield world, eye_on(rng, target, crowd), target, 0.05
            off = np.array((*rng.normal(size=2) * 2, 1.2))
            yield world, ke.Eye(np.add(spawn, (0, 0, 0.5)) + off, -off, size=(80, 60)), target, 0.02
        for each in crowd[1:]:
            world.remove(each)
    doors = [each for each in world.entities if each.kind == "door"]
    rest = [each for each in world.entities if each.kind != "door" and len(each.triangles())]
    for target in doors[:4] + [rest[index] for index in rng.integers(len(rest), size=4)]:
        middle = target.triangles().mean((0, 1))
        foot = (*(middle[:2] + rng.normal(size=2) * 0.7), target.triangles()[..., 2].min())
        world.add(ke.figure(), kind="npc", position=foot)
        for _ in range(3):
            off = rng.normal(size=3) * (2.5, 2.5, 0.5)
            yield world, ke.Eye(middle + off, -off, size=(64, 48)), target, 0.02
