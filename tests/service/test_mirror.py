"""The world is what the game says it is, as things come, go and change."""

import gc

import numpy as np
import pytest

import keeneye as ke
from keeneye.service import assets, entities
from keeneye.service.client import frame_message, matrix, mesh_message, message
from keeneye.service.protocol import PICTURE, Type
from tests.service.games import (
    BODY,
    ENGINES,
    EYE,
    GUARD,
    LAMP,
    OTHER,
    RED,
    THIEF,
    WALL,
    Stage,
    box,
    levels_in,
    profile,
    thief,
)

CAUGHT = [("curious", "sight"), ("searching", "sight"), ("alert", "sight")]
each_engine = pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)


def view(stage):
    (answer,) = stage.send(message(Type.VIEW, sensor=EYE))
    _, width, height = PICTURE.unpack_from(answer.data)
    pixels = np.frombuffer(answer.data, np.uint8, offset=PICTURE.size)
    colors, marks = np.split(pixels, [3 * width * height])
    return colors.reshape(height, width, 3), marks.reshape(height, width)


@each_engine
def test_a_thief_ahead_and_to_the_left_is_seen_there_and_one_behind_is_not(engine):
    stage = Stage.with_thief(6, 3, engine)
    result = stage.play(2)
    assert levels_in(result.events) == CAUGHT
    (meter,) = result.meters
    assert (meter["sensor"], meter["target"], meter["in_sight"]) == (EYE, THIEF, 1)
    gap = np.linalg.norm(meter["position"] - engine.point(6, 3, 0.9))
    assert gap * engine.hello.get("unit", 1) < 0.97  # half its diagonal
    rows, columns = np.nonzero(view(stage)[1] == 1)
    assert (columns.mean(), rows.mean()) == pytest.approx((32 - 16, 24 + 32 * 0.7 / 6), abs=1.5)
    assert not len(Stage.with_thief(-6, 3, engine).play(2).events)


@each_engine
@pytest.mark.parametrize("faces_guard", [True, False])
def test_a_one_sided_wall_hides_only_from_its_front(engine, faces_guard):
    clockwise_to_guard = [(3, 9, -9), (3, 0, 9), (3, -9, -9)]
    order = 1 if faces_guard == engine.hello.get("clockwise", False) else -1
    corners = [engine.point(*each) for each in clockwise_to_guard[::order]]
    wall = [
        mesh_message(OTHER, ke.Mesh(corners, [(0, 1, 2)])),
        message(Type.MATERIAL, id=LAMP, one_sided=True),
        message(Type.ENTITY, id=WALL, parts=[{"mesh": OTHER, "materials": [LAMP]}]),
    ]
    events = Stage.with_thief(6, 0, engine, wall, {WALL: matrix()}).play(2).events
    assert levels_in(events) == ([] if faces_guard else CAUGHT)


def random_matrix(random):
    """One in four turns and scales, one mirrors, one shears, and one flattens."""
    turn, sort = np.linalg.qr(random.normal(size=(3, 3)))[0], random.integers(4)
    linear = turn * random.uniform(0.5, 2, 3) * np.sign(np.linalg.det(turn))
    linear[:, random.integers(3)] *= (1, -1, 1, 0)[sort]
    if sort == 2:
        linear = linear @ random.normal(size=(3, 3))
    return np.block([[linear, random.normal(size=(3, 1)) * 5], [0, 0, 0, 1]])


def packed(*matrices):
    return b"".join(matrix(each[:3, 3], each[:3, :3]) for each in matrices)


@each_engine
@pytest.mark.parametrize("form", ["plain", "joined copies", "separate copies", "joints"])
def test_every_vertex_is_where_the_games_matrices_put_it(engine, form, monkeypatch):
    if form == "separate copies":
        monkeypatch.setattr(entities, "_JOINED_CORNERS", 0)
        monkeypatch.setattr(entities, "_SMALL_MESH", 0)
    random, stage = np.random.default_rng(5), Stage(engine)
    corners, weights = random.normal(size=(3, 3)), np.array([(1, 0), (0.25, 0.75), (0, 1)])
    arrays = corners.astype("<f4"), np.array([(0, 1)] * 3, "<i4"), weights.astype("<f4")
    data, surface = b"".join(map(bytes, arrays)), {"vertices": 3, "indices": 0, "influences": 2}
    copies = [random_matrix(random) for _ in range(6 * ("copies" in form))]
    parts = [{"mesh": BODY, "copies": len(copies)}] + [{"mesh": BODY, "joint": 1}] * (
        form == "joints"
    )
    stage.send(message(Type.MESH, data, id=BODY, surfaces=[surface]))
    stage.send(message(Type.ENTITY, packed(*copies), id=WALL, parts=parts))
    points = np.c_[corners, np.ones(3)]
    for _ in range(16):
        placed, *joints = (random_matrix(random) for _ in range(4))
        assert stage.errors(stage.frame({WALL: packed(placed)}, {WALL: packed(*joints)})) == []
        own = [points @ each.T for each in copies or [np.eye(4)]]
        if form == "joints":
            own.append(sum(weights[:, at, None] * (points @ joints[1 + at].T) for at in (0, 1)))
        wanted = (np.array(own) @ placed.T)[..., :3].reshape(-1, 3)
        found = stage.game.world.triangles().reshape(-1, 3) @ np.array(engine.axes)
        gaps = np.linalg.norm(wanted[:, None] - found / engine.hello.get("unit", 1), axis=2)
        assert len(found) == len(wanted)
        assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 2e-3
    assert len(stage.game.world.entities) == (7 if form == "separate copies" else 1)
    stage.send(message(Type.REMOVE, ids=[WALL]))
    assert stage.game.world.entities == ()


def screen(**material):
    return [
        message(Type.TEXTURE, bytes([255] * 4), id=OTHER + 2, width=1, height=1),
        message(Type.MATERIAL, id=OTHER + 1, **material),
        box(OTHER, (0.1, 20, 20)),
        message(Type.ENTITY, id=WALL, parts=[{"mesh": OTHER, "materials": [OTHER + 1]}]),
    ]


@pytest.mark.parametrize(
    "change",
    [
        message(Type.MATERIAL, id=OTHER + 1, opacity=0),
        message(Type.TEXTURE, bytes(4), id=OTHER + 2, width=1, height=1),
        message(Type.ENTITY, id=WALL),
        message(Type.REMOVE, ids=[WALL]),
        box(OTHER, (0.1, 0.1, 0.1)),
    ],
    ids=["material", "texture", "parts", "removal", "mesh"],
)
def test_a_screen_stops_hiding_when_anything_that_it_is_made_of_changes(change):
    wall = screen(texture=OTHER + 2, alpha_mode="mask")
    stage = Stage.with_thief(6, more=wall, moves={WALL: matrix((3, 0, 0))})
    assert not len(stage.play(2).events)
    assert levels_in(stage.play(2, change).events)[-1] == ("alert", "sight")


def test_what_is_in_use_outlasts_its_id():
    stage = Stage.with_thief(6)
    stage.play(0.1, message(Type.REMOVE, ids=[BODY, RED]))
    assert levels_in(stage.play(2).events)[-1] == ("alert", "sight")
    assert stage.errors(thief(OTHER)) == [f"ENTITY: id {OTHER}: no material has the id {RED}"]


@pytest.mark.parametrize("way", ["frame", "definition", "move", "ambient"])
def test_the_dark_hides_until_the_light_comes(way):
    spot = {"id": LAMP, "type": "spot", "outer_angle": 30}
    lamp = message(Type.LIGHT, **spot, intensity=40 * (way == "move"))
    aim = np.diag([-1, -1, 1]) if way == "move" else np.eye(3)
    dark = [message(Type.ENVIRONMENT), lamp]
    stage = Stage.with_thief(6, more=dark, moves={LAMP: matrix((1, 0, 2), aim)})
    assert not len(stage.play(2).events)
    change = {
        "frame": stage.frame({}, {}, {LAMP: (1, 1, 1, 40)}),
        "definition": message(Type.LIGHT, **spot, intensity=40),
        "move": stage.frame({LAMP: matrix((1, 0, 2))}),
        "ambient": message(Type.ENVIRONMENT, ambient=[0.5, 0.5, 0.5]),
    }[way]
    assert levels_in(stage.play(2, change).events)[-1] == ("alert", "sight")


def test_the_view_has_the_sky_fog_and_display_of_the_moment():
    stage = Stage.with_thief(-6)
    sky = np.zeros((2, 8, 4), np.uint8)
    sky[:, :4, 0] = sky[:, 4:, 2] = sky[..., 3] = 255  # Left of forward is red, and right is blue.
    texture = message(Type.TEXTURE, sky.tobytes(), id=OTHER, width=8, height=2, smooth=False)
    stage.play(0.1, texture, message(Type.ENVIRONMENT, sky_texture=OTHER))
    assert view(stage)[0][4, [4, 60]].tolist() == [[255, 0, 0], [0, 0, 255]]
    stage.play(0.1, message(Type.ENVIRONMENT, sky=[1, 1, 1], display={"exposure": -1}))
    assert view(stage)[0][4, 4].tolist() == [188] * 3  # Half of white, as sRGB
    stage.play(0.1, message(Type.ENVIRONMENT, fog=[{"color": [0, 1, 0], "density": 9}]))
    assert view(stage)[0][44, 4].tolist() == [0, 255, 0]


def test_a_guards_own_torch_is_known_to_be_its_own():
    torch = message(Type.LIGHT, id=LAMP, type="spot", carrier=GUARD)
    stage = Stage.with_thief(-6, more=[torch], moves={LAMP: matrix((0.5, 0, 1))})
    (lamp,) = stage.game.world.lights
    assert stage.game.world.carrier_of(lamp).kind == "guard"
    stage.play(0.1, message(Type.LIGHT, id=LAMP, type="spot"))
    assert stage.game.world.lights == (lamp,)
    assert stage.game.world.carrier_of(lamp) is None


def test_a_bake_comes_while_the_senses_go_on():
    glow = message(Type.MATERIAL, id=RED, emission=[1, 1, 1], emission_strength=20)
    small = [message(Type.ENVIRONMENT), box(10, (6, 6, 0.2)), glow, thief(kind=None), profile()]
    stage = Stage.with_thief(2.5, 0.6, more=small)
    assert view(stage)[0][46, 32].max() == 0
    stage.play(0.1, message(Type.BAKE))
    stage.game.lighting.bake.wait()
    stage.play(0.1)
    assert view(stage)[0][46, 32].min() > 50


def test_a_bad_row_is_reported_once_and_the_rest_of_its_frame_is_used():
    stage = Stage.with_thief(-6)
    moves = {999: matrix(), GUARD: matrix((np.nan, 0, 0)), THIEF: matrix((6, 0, 0.9))}
    assert stage.errors(stage.frame(moves), stage.frame(moves)) == [
        "FRAME: the matrix of id 999 is left out: the id is unknown",
        f"FRAME: the matrix of id {GUARD} is left out: it is not finite, or out of range",
    ]
    assert levels_in(stage.play(2).events)[-1] == ("alert", "sight")
    assert "must never fall" in stage.errors(frame_message(0.0))[0]


def test_limits_count_only_what_is_alive(monkeypatch):
    monkeypatch.setattr(assets, "MAX_BYTES", 1100)
    monkeypatch.setattr(assets, "MAX_CORNERS", 100)
    stage = Stage()
    first, second = (message(Type.TEXTURE, bytes(600), id=n, width=150, height=1) for n in (1, 2))
    assert (
        "1,200 bytes of textures and meshes; the limit is 1,100" in stage.errors(first, second)[0]
    )
    stage.send(message(Type.REMOVE, ids=[1]))
    gc.collect()
    assert stage.errors(second, box(BODY, (1, 1, 1))) == []
    many = message(Type.ENTITY, matrix() * 3, id=WALL, parts=[{"mesh": BODY, "copies": 3}])
    (error,) = stage.errors(many, stage.frame({WALL: matrix()}))
    assert error.startswith(f"entity {WALL} is not drawn: that would make 108 corners")
