import numpy as np
import pytest

import keeneye as ke
from keeneye.scene.world import has_baked_light
from tests.formats.quake3.builder import VERTICES, Map, image, load, poked, surfaces

pytestmark = pytest.mark.filterwarnings("error")

LINEAR_64, LINEAR_128, LINEAR_192 = 0.051269, 0.215861, 0.527115  # of those sRGB bytes


def light_at_corners(surface):
    pixels = surface.lightmap.pixels
    column, row = (surface.lightmap_uvs * pixels.shape[1::-1]).astype(int).T
    return pixels[row, column, :3][surface.faces].reshape(-1, 3).tolist()


def test_map_without_light_is_evenly_bright(tmp_path):
    world = load(tmp_path, Map().floor())
    (surface,) = surfaces(world)
    assert (world.ambient, world._lights) == ((1, 1, 1), ())
    assert (surface.lightmap, surface.vertex_light) == (None, None)
    assert load(tmp_path, Map().floor(), light_scale=0.5).ambient == (0.5, 0.5, 0.5)


def test_lightmaps_are_four_times_brighter_and_keep_their_hue_on_overflow(tmp_path):
    level = Map()
    for z, color in enumerate([(10, 20, 30), (200, 40, 0), (0, 0, 63)]):
        level.floor(z, lightmap=level.lightmap(color))
    world = load(tmp_path, level)
    (surface,) = surfaces(world)
    assert world.ambient == (0, 0, 0)
    assert light_at_corners(surface) == [[40, 80, 120]] * 6 + [[255, 51, 0]] * 6 + [[0, 0, 252]] * 6


def test_nan_lightmap_coordinates_stay_within_their_lightmap(tmp_path):
    level = Map()
    level.lightmap((1, 1, 1))
    level.floor(lightmap=level.lightmap((5, 5, 5)))
    (surface,) = surfaces(load(tmp_path, poked(level.bytes(), VERTICES, 20, "<2f", np.nan, -7)))
    assert light_at_corners(surface) == [[20, 20, 20]] * 6


@pytest.mark.parametrize("lightmap", [-3, -1, 7])
def test_face_without_a_lightmap_takes_linear_light_from_its_vertices(tmp_path, lightmap):
    (surface,) = surfaces(load(tmp_path, Map().floor(lightmap=lightmap, color=(16, 32, 48, 255))))
    assert surface.lightmap is None
    assert surface.vertex_light[0] == pytest.approx([LINEAR_64, LINEAR_128, LINEAR_192], rel=1e-4)


def test_lightmaps_beside_the_map_are_used(tmp_path):
    files = {"maps/test/lm_0000.tga": image((1, 1, 1)), "maps/test/lm_0001.tga": image((5, 6, 7))}
    (surface,) = surfaces(load(tmp_path, Map().floor(lightmap=1), files))
    assert light_at_corners(surface) == [[20, 24, 28]] * 6


def test_lightmap_that_a_shader_names_is_used_as_it_is(tmp_path):
    script = (
        "textures/wall {\n{ map textures/wall }\n{ map lm\ntcGen lightmap\nblendFunc filter } }"
    )
    files = {"scripts/a.shader": script, "lm.tga": image((5, 6, 7))}
    (surface,) = surfaces(load(tmp_path, Map().floor(color=(9, 9, 9, 9)), files))
    assert surface.lightmap.pixels.tolist() == [[[5, 6, 7, 255]]]


def gridded(**worldspawn):
    """Points at x = -64, 0, 64 and y = 64, 128 and z = 0, 128, whose ambient red counts up."""
    level = Map(**worldspawn).floor()
    level.bounds = (-100, 1, -127, 127, 128, 255)
    level.grid = [(number, 16, 63, 0, 32, 63, 64, 64) for number in range(12)]
    return level


def test_grid_runs_along_x_first_over_the_levels_bounds(tmp_path):
    (grid,) = load(tmp_path, gridded())._lights
    assert (grid.origin, grid.spacing) == ((-2, 2, 0), (2, 2, 4))
    order = grid.ambient[..., 0].ravel().argsort().argsort().reshape(3, 2, 2)
    assert (order[1, 0, 0], order[0, 1, 0], order[0, 0, 1]) == (1, 3, 6)
    assert grid.toward[0, 0, 0] == pytest.approx([0, 1, 0], abs=1e-6)


def test_grid_matches_the_game_on_both_the_unlit_and_the_lit_side(tmp_path):
    (grid,) = load(tmp_path, gridded())._lights
    lit = grid.ambient + grid.directed
    assert grid.ambient[0, 0, 0, 1] == pytest.approx(LINEAR_64, rel=1e-4)
    assert lit[0, 0, 0, 1:] == pytest.approx([LINEAR_192, 1], rel=1e-4)


def test_gridsize_sets_the_spacing(tmp_path):
    (grid,) = load(tmp_path, gridded(gridsize="32 128 128"))._lights
    assert grid.spacing != (1, 4, 4)  # 7 x 1 x 2 points are not the 12 stored
    (grid,) = load(tmp_path, gridded(gridsize="100 32 256"))._lights
    assert (grid.spacing, grid.ambient.shape) == ((3.125, 1, 8), (3, 4, 1, 3))


def test_y_up_grid_keeps_each_point_with_its_light(tmp_path):
    (upright,), (turned,) = (load(tmp_path, gridded(), up=up)._lights for up in "zy")
    assert (turned.origin, turned.spacing) == ((-2, -4, 2), (2, 4, 2))
    assert turned.ambient[2, 0, 0, 0] == upright.ambient[2, 0, 1, 0]
    assert turned.toward[0, 0, 0] == pytest.approx([0, 0, 1], abs=1e-6)


def test_without_a_grid_characters_take_the_light_of_the_surfaces_near_them(tmp_path):
    level = Map()
    level.floor(lightmap=level.lightmap((2, 2, 2)))
    level.floor(low=(1024, 0), high=(1088, 64), lightmap=level.lightmap((60, 60, 60)))
    (grid,) = load(tmp_path, level)._lights
    assert 0 < 4 * grid.ambient[0, 0, 0, 0] < grid.ambient[-1, 0, 0, 0] < 1


def test_light_scale_multiplies_all_baked_light_in_linear_space(tmp_path):
    level = gridded().floor(z=8, color=(32, 32, 32, 255))
    level.floor(z=16, lightmap=level.lightmap((32, 32, 32)))
    world = load(tmp_path, level, light_scale=LINEAR_64 / LINEAR_128)
    by_vertex, by_lightmap = surfaces(world)
    assert by_vertex.vertex_light[-1] == pytest.approx([LINEAR_64] * 3, rel=1e-4)
    assert light_at_corners(by_lightmap) == [[64, 64, 64]] * 6
    assert world._lights[0].ambient[0, 0, 0, 1] == pytest.approx(
        LINEAR_64**2 / LINEAR_128, rel=1e-4
    )


def test_light_grid_is_not_among_the_lights(tmp_path):
    world = load(tmp_path, gridded())
    sun = world.add_light(ke.SunLight())
    assert world.lights == (sun,)
    world.remove_light(sun)
    assert has_baked_light(world)
