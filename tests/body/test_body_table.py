"""What the loop reads from many bodies at once."""

import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.adapters.rl.level import copy_of
from keeneye.body.body_table import body_table_of
from keeneye.body.spatial_hash import list_neighbours
from keeneye.geometry.transform import heading
from keeneye.jit.kernel import entry
from keeneye.percepts.eye import rows_of


def crowd(count=12, seed=0):
    world, random = ke.World(), np.random.default_rng(seed)
    world.add(ke.Mesh.box((40, 40, 1)), position=(0, 0, -0.5))
    world.add(ke.Mesh.box((0.2, 40, 3)), position=(1.5, 0, 1.5))
    bodies = []
    for index in range(count):
        entity = world.add(ke.figure(), position=(0, index - 6, 0), yaw=random.uniform(0, 360))
        bodies.append(ke.Body(world, entity))
        path = np.c_[random.uniform(-4, 4, (index + 1, 2)), np.zeros(index + 1)]
        bodies[-1].follow(ke.Intent(path=path, look_at=random.uniform(-5, 5, 3)))
    return world, bodies, np.array([each._slot for each in bodies], np.int32)


def test_eyes_and_motions_of_many_are_those_of_each():
    world, bodies, slots = crowd()
    table = body_table_of(world._table)
    table.step(slots, 2.0)
    for _ in range(40):  # The entities move to other rows.
        world.remove(world.add(ke.Mesh.box(1)))
    lenses = [ke.Eye(fov=40 + index, up=(0, 1, 1)) for index in range(len(bodies))]
    eyes = table.eyes(slots, rows_of(lenses))
    for body, lens, eye in zip(bodies, lenses, eyes, strict=True):
        state, (x, y, z) = body._state(), body.position
        yaw, pitch = math.degrees(state["head_yaw"]), math.degrees(state["head_pitch"])
        forward, position = heading(body.yaw + yaw, pitch), (x, y, z + 0.92 * 1.8)
        expected = ke.Eye(position, forward, fov=lens.fov, owner=body.entity)
        assert eye.tobytes() == expected._row == body.eye(lens)._row
    motions = table.motions(slots).tolist()
    assert motions == [[*e.position, e.yaw, *e.velocity, len(e.bumps)] for e in bodies]
    assert any(bumps for *_, bumps in motions)


def test_footsteps_are_taken_once():
    world, bodies, slots = crowd()
    table = body_table_of(world._table)
    table.step(slots, 2.0)
    makers, positions, loudness = table.take_footsteps()
    assert makers.tolist() == [each.entity.id for each in bodies if each.travelled > 0.75]
    for maker, position in zip(makers.tolist(), positions, strict=True):
        assert math.dist(world.entity(maker).position, position) < 0.8
    assert len(makers) > 3
    assert (loudness > 0).all()
    assert not len(table.take_footsteps().makers)


def test_a_path_is_kept_while_others_grow():
    ends = []
    for grows in (False, True):
        _, (walker, other), _ = crowd(2)
        walker.follow(ke.Intent(path=[(-1, -6, 0), (-1, -8, 0), (-3, -8, 0)]))
        for step in range(60):
            other.follow(ke.Intent(path=[(0, 0, 0)] * (step * 5 if grows else 1)))
            walker.step(0.1)
        ends.append(walker.position)
    assert ends[0] == ends[1]
    assert math.dist(ends[0], (-3, -8, 0)) < 0.05


def jostle(seed, forgetful):
    """Bodies of many sizes cross a bumpy yard in which crates come, move and go."""
    world, random = ke.World(), np.random.default_rng(seed)
    world.add(ke.Mesh.box((12, 12, 1)), position=(0, 0, -0.5))
    crates, bodies, track = [], [], []
    for place in random.uniform(-4, 4, (30, 2)):
        build = ke.Build(radius=random.uniform(0.15, 0.5))
        entity = world.add(ke.Mesh.box(0.1), position=(*place, 0), solid=len(bodies) % 7 > 0)
        bodies.append(ke.Body(world, entity, build=build))
    table, slots = body_table_of(world._table), np.arange(len(bodies), dtype=np.int32)
    for step in range(150):
        path = np.c_[random.uniform(-4, 4, (step % 2, 2)), np.zeros(step % 2)]
        bodies[step % 23].follow(ke.Intent(path=path, crouch=step % 5 == 0, speed=3))
        if step % 10 == 0:
            size, place = random.uniform(0.1, 1.5, 3), bodies[-1 - step % 7].position
            crates.append(world.add(ke.Mesh.box(size), position=np.add(place, (0.5, 0, 0))))
        if step % 35 == 34:
            world.remove(crates.pop(0))
        crates[-1].position = np.add(crates[-1].position, random.normal(0, 0.05, 3))
        if forgetful:
            table.bodies["settled"] = 0
        table.step(slots, 1 / 30)
        track.append((table.motions(slots).tolist(), [*map(table.bumps, slots)]))
    return table, track


@pytest.mark.parametrize("seed", range(4))
def test_bodies_that_remember_where_they_stood_clear_move_as_those_that_do_not(seed):
    (table, track), (_, expected) = jostle(seed, False), jostle(seed, True)
    assert track == expected
    assert (table.bodies["settled"][:, 3] > 0).sum() > 10


@entry
def neighbours_of(scratch, slot, reach):
    return list_neighbours(scratch, scratch.bodies[slot], reach)


@pytest.mark.parametrize("reach", [0.3, 1.0, 4.0])
def test_the_spatial_hash_finds_the_neighbours_that_a_search_of_all_finds(reach):
    table, _ = jostle(0, False)
    bodies, scratch = table.bodies, table._scratch
    for slot in np.flatnonzero(bodies["solid"]):
        gaps = np.maximum(*(np.abs(bodies[axis] - bodies[axis][slot]) for axis in "xy"))
        near = np.flatnonzero((gaps < reach + bodies["radius"]) & (bodies["solid"] != 0))
        found = scratch.neighbours[: neighbours_of(scratch, slot, reach)]
        assert found.tolist() == near[near != slot].tolist()


def test_a_body_walks_with_the_gaits_of_a_new_model():
    world, (body,), _ = crowd(1)
    body.follow(ke.Intent(path=[(-9, -6, 0)]))
    for model in (ke.Mesh.box(0.3), ke.figure()):
        body.entity.model = model
        body.step(1.2)
        assert world.triangles().shape == (24 + len(body.entity.triangles()), 3, 3)
    joints = body.entity.joints()
    assert math.dist(joints["left_ankle"], joints["right_ankle"]) > 0.2


def test_in_a_copy_for_training_a_former_body_is_an_obstacle():
    world, (body,), _ = crowd(1)
    body.step(0.1)
    twin = copy_of(world)
    other = ke.Body(twin, twin.add(ke.Mesh.box(0.1), position=(-2, -6, 0)))
    other.follow(ke.Intent(path=[(1, -6, 0)]))
    other.step(3)
    assert other.bumps
