"""Characters, patrols and expectations as designers make them in Blender, against hand geometry."""

import math
import warnings

import numpy as np
import pytest

from keeneye.scenefile.build_world import read_scene


@pytest.fixture(scope="module")
def loaded(build):
    folder = build("""
        def marked(name, at=(0, 0, 0), turn=(0, 0, 0), properties={"mind": "guard"}, **settings):
            made = add(name, None, at, turn, **settings)
            for key, value in properties.items():
                made[key] = value
            return made

        def poly(name, points, **settings):
            data = bpy.data.curves.new(name, "CURVE")
            data.dimensions, spline = "3D", data.splines.new("POLY")
            spline.points.add(len(points) - 1)
            for point, at in zip(spline.points, points):
                point.co = (*at, 1)
            return add(name, data, **settings)

        def instance(name, of, at=(0, 0, 0), turn=(0, 0, 0), **settings):
            settings.update(instance_type="COLLECTION", instance_collection=of)
            return add(name, None, at, turn, **settings)

        tower, model = bpy.data.collections.new("Tower"), bpy.data.collections.new("Model")
        box("Body", into=model)
        box("Walls", into=tower)
        markers = collection("Markers", tower)
        markers.hide_render = True
        sentry = instance("Sentry", model, (1, 0, 0), into=tower)
        sentry["mind"] = "guard"
        add("Stop.002", None, (0, 2, 0), parent=sentry, into=markers)
        add("Stop.001", None, (0, 1, 0), parent=sentry, into=tower, hide_render=True)
        marked("Archer", properties={"mind": "guard", "patrol": "Walk"}, into=markers)
        poly("Walk", [(0, 0, 0), (3, 0, 0)], into=tower)
        gate = bpy.data.collections.new("Gate")
        porter = marked("Porter", (0, -9, 0), into=gate, empty_display_type="SINGLE_ARROW")
        poly("Beat", [(0, 0, 0), (2, 0, 0)], into=gate, parent=porter)
        bpy.data.libraries.write(str(Path("tower.blend").absolute()), {tower, gate})

        new()
        with bpy.data.libraries.load(str(Path("tower.blend").absolute()), link=True) as (_, to):
            to.collections = ["Tower", "Gate"]
        to.collections[1].override_hierarchy_create(scene(), bpy.context.view_layer)
        instance("East", to.collections[0], (20, 0, 0))
        instance("West", to.collections[0], (-20, 0, 0), (0, 0, 180))
        plane("Floor", size=(60, 60, 1))
        lamp("POINT", (0, 0, 3), 100)

        hidden = collection("Gameplay")
        hidden.hide_render = hidden.hide_viewport = True
        wing = add("Wing", None, (0, 10, 0), (0, 0, 90), scale=(2, 2, 2))
        circler = marked("Circler", (1, 0, 0), parent=wing, into=hidden)
        bpy.ops.curve.primitive_bezier_circle_add(radius=2.5)
        bpy.context.object.parent = circler
        bpy.context.object.data.bevel_depth = 0.05

        lost = marked("Lost", into=collection("Excluded"))
        route = poly("Route", [(0, 0, 0), (4, 0, 0), (4, 4, 0)], at=(0, 0, 1), hide_render=True)
        typed = {"mind": "guard", "patrol": route, "torch": True, "color": [0.2, 0.2, 0.2, 1.0]}
        typed |= {"settings": {"patience": math.inf, "suspicion": {"observance": 2}}}
        typed = marked("Typed", properties=typed | {"other_tool": {"of": route}})
        typed.id_properties_ui("color").update(subtype="COLOR")
        arrow = marked("Arrow", turn=(90, 0, 0), empty_display_type="SINGLE_ARROW")
        box("Capsule", parent=arrow)
        lamp("SPOT", (0, 0, 1), 10, name="Lantern").parent = arrow
        add("Far stop", None, parent=arrow, into=lost.users_collection[0])
        bpy.context.view_layer.layer_collection.children["Excluded"].exclude = True
        rail = poly("Spawn rail", [(0, 0, 0), (0, 7, 0)])
        marked("Follower").constraints.new("FOLLOW_PATH").target = rail
        poly("Curve with a mind", [(0, 0, 0), (1, 0, 0)])["mind"] = "guard"

        cube = dict(empty_display_type="CUBE", empty_display_size=0.5, scale=(4, 2, 1))
        marked("Hall", (1, 1, 0), (0, 0, 90), {"seen_within": 3}, **cube)
        ball = dict(empty_display_type="SPHERE", scale=(2, 2, 2))
        marked("Corner", (5, 5, 0), properties={"hidden_for": math.inf}, **ball)
        scene().unit_settings.scale_length = 0.5
        save()
    """)
    with warnings.catch_warnings(record=True, action="always") as caught:
        scene = read_scene(folder / "level.blend", {"scale": 1.0}, bake=False)
        halved = read_scene(folder / "level.blend", {}, bake=False)
    return scene, halved, {str(each.message).partition(".blend: ")[2] for each in caught}


@pytest.fixture
def specs(loaded):
    return {each.body["name"]: each for each in loaded[0].specs}


def test_each_instance_of_a_linked_collection_has_its_own_guards_and_patrols(specs):
    assert specs["East/Sentry"].shortcuts["patrol"] == [(21, 1, 0), (21, 2, 0)]
    assert specs["West/Sentry"].shortcuts["patrol"] == [(-21, -1, 0), (-21, -2, 0)]
    assert abs(specs["West/Sentry"].body["yaw"]) == 180
    assert specs["East/Archer"].shortcuts["patrol"] == [(20, 0, 0), (23, 0, 0)]
    assert specs["West/Archer"].shortcuts["patrol"] == [(-20, 0, 0), (-23, 0, 0)]


def test_guard_in_a_library_override_has_its_patrol(specs):
    assert specs["Porter"].shortcuts["patrol"] == [(0, -9, 0), (2, -9, 0)]


def test_curve_of_a_follow_path_is_a_patrol_and_is_no_spawn_whatever_its_name(specs, loaded):
    assert specs["Follower"].shortcuts["patrol"] == [(0, 0, 0), (0, 7, 0)]
    assert loaded[0].world.spawns == []


def test_what_stands_in_for_a_character_or_its_route_is_no_part_of_the_level(loaded):
    assert sorted(each.name for each in loaded[0].world.entities) == ["Floor", "Walls", "Walls"]


def test_hidden_guard_goes_once_round_a_bezier_circle(specs):
    circler = specs["Circler"]
    assert (circler.body["position"], circler.body["yaw"]) == ((0, 12, 0), 90)
    offsets = np.subtract(circler.shortcuts["patrol"], (0, 12, 0))
    assert np.linalg.norm(offsets, axis=1) == pytest.approx([5] * 8, abs=0.02)
    turns = np.diff(np.unwrap(np.arctan2(offsets[:, 1], offsets[:, 0])))
    assert np.degrees(abs(turns)) == pytest.approx([45] * 7, abs=1)


def test_blenders_own_types_of_property_are_read(specs):
    typed = specs["Typed"]
    assert typed.shortcuts["patrol"] == [(0, 0, 1), (4, 0, 1), (4, 4, 1), (4, 0, 1)]
    assert typed.settings == {"patience": math.inf, "suspicion": {"observance": 2}}
    assert typed.torch == {}
    assert typed.body["color"] == pytest.approx([0.4845] * 3, abs=1e-3)  # 0.2 in sRGB


def test_single_arrow_faces_where_it_points(specs):
    assert (specs["Arrow"].body["yaw"], specs["Arrow"].shortcuts) == (-90, {})


def test_expectation_covers_the_cube_or_sphere_that_is_drawn_at_any_unit_scale(loaded):
    for scene, unit in zip(loaded[:2], (1, 0.5), strict=True):
        corner, hall = sorted(scene.expectations, key=lambda each: each.name)
        assert np.allclose(hall.box, np.multiply([(0, -1, -0.5), (2, 3, 0.5)], unit))
        assert (corner.at, corner.radius) == ((5 * unit, 5 * unit, 0), 2 * unit)
        assert corner.seconds == math.inf


def test_all_that_is_left_out_is_named(loaded, specs):
    assert len(specs) == 9
    excluded = "is left out: it is disabled in renders, or its collection is excluded"
    assert loaded[2] == {
        f"'Lost' {excluded}",
        f"'Far stop' {excluded}",
        "'Curve with a mind' is no character or expectation: it is no empty",
        "'Lantern' does not move with Arrow; to carry a lamp, give it a torch",
        "keeneye has no such key, and ignores Typed.other_tool",
    }
