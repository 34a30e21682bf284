"""What a .blend's objects and settings become, against geometry worked by hand."""

import math

import numpy as np
import pytest

import keeneye as ke

pytestmark = pytest.mark.filterwarnings("error::keeneye.KeeneyeWarning")


def load(path, **options):
    return ke.load(path, bake=False, **options)


def bounds(entity):
    points = entity.triangles().reshape(-1, 3)
    return np.round([points.min(axis=0), points.max(axis=0)], 4).tolist()


@pytest.fixture(scope="module")
def level(build):
    folder = build("""
        box("Chest", (1, 2, 3))["kind"] = "treasure"
        box("OffInRender", hide_render=True)
        box("OffInViewport", (5, 0, 0), hide_viewport=True)
        box("EyeShut").hide_set(True)
        box("UnderUnrendered", into=collection("Inner", collection("Unrendered")))
        add("Spawn", None, (-6, -3, 0), (0, 0, 35), into=bpy.data.collections["Unrendered"])
        bpy.data.collections["Unrendered"].hide_render = True
        excluded = box("Excluded", (0, 0, 10), into=collection("Excluded"))
        box("ChildOfExcluded", (1, 0, 0), parent=excluded)
        box("Lid", parent=bpy.data.objects["Chest"], into=bpy.data.collections["Excluded"])
        bpy.context.view_layer.layer_collection.children["Excluded"].exclude = True

        wall = box("Wall", (0, 20, 0), (4, 1, 1))
        cutter = box("Cutter", (2, 20, 0), (2, 2, 2), hide_render=True, hide_viewport=True)
        wall.modifiers.new("", "BOOLEAN").object = cutter
        row = box("Row", (0, 30, 0)).modifiers.new("", "ARRAY")
        row.count, row.show_viewport = 3, False
        smooth = box("Smooth").modifiers.new("", "SUBSURF")
        smooth.levels, smooth.render_levels = 0, 2

        kit = collection("Kit")
        box("Barrel", (0, 0, 0.5), into=kit)["kind"] = "barrel"
        scene().collection.children.unlink(kit)
        for x in (10, 12):
            add(f"Stock{x}", None, (x, 0, 0), instance_type="COLLECTION", instance_collection=kit)
        lamp("POINT", (0, 0, -1), 100, name="Bulb").parent = box("Chandelier", (0, 0, 5))

        lift = box("Lift", (0, -10, 0))
        for frame in (1, 25):
            lift.location.z = (frame - 1) / 12
            lift.keyframe_insert("location", frame=frame)

        scene().view_settings.view_transform, scene().view_settings.exposure = "Filmic", 1.5
        sky(lambda w: node(w, "Background", (0.5, 1, 0.25), 4))
        bpy.data.scenes.new("Other").collection.objects.link(bpy.data.objects.new("Far", wall.data))
        save()
    """)
    return folder / "level.blend"


def test_level_holds_what_a_render_shows(level):
    assert sorted(each.name for each in load(level).entities) == [
        *("Barrel", "Barrel", "Chandelier", "Chest", "ChildOfExcluded", "EyeShut", "Lift"),
        *("OffInViewport", "Row", "Smooth", "Wall"),
    ]


def test_places_are_blenders_own(level):
    world = load(level)
    assert bounds(world.entity("Chest")) == [[0.5, 1.5, 2.5], [1.5, 2.5, 3.5]]
    assert bounds(world.entity("OffInViewport")) == [[4.5, -0.5, -0.5], [5.5, 0.5, 0.5]]
    assert world.entity("ChildOfExcluded").position == pytest.approx((1, 0, 10))
    (spawn,) = world.spawns
    assert (*spawn.position, spawn.yaw) == pytest.approx((-6, -3, 0, 35))


def test_modifiers_are_applied_as_for_a_render(level):
    world = load(level)
    assert bounds(world.entity("Wall")) == [[-2, 19.5, -0.5], [1, 20.5, 0.5]]
    assert bounds(world.entity("Row")) == [[-0.5, 29.5, -0.5], [2.5, 30.5, 0.5]]
    assert len(world.entity("Smooth").triangles()) == 6 * 16 * 2


def test_instances_share_a_mesh_and_keep_their_kind(level):
    first, second = (each for each in load(level).entities if each.kind == "barrel")
    assert first.model is second.model
    assert sorted(each.position[0] for each in (first, second)) == [10, 12]
    assert first.properties == {"kind": "barrel"}


def test_hide_reaches_instances_and_lamps_under_a_name(level):
    world = load(level, hide=["Stock10", "Chandelier"])
    assert [each.position[0] for each in world.entities if each.kind == "barrel"] == [12]
    assert world.lights == ()


def test_animated_object_keeps_its_clip(level):
    lift = load(level).entity("Lift")
    lift.play(next(iter(lift.model.clips)), 5, loop=False)
    assert bounds(lift) == [[-0.5, -10.5, 1.5], [0.5, -9.5, 2.5]]


def test_world_takes_the_files_sky_and_display_and_no_ambient(level):
    world = load(level)
    assert (world.display.curve, world.display.exposure) == ("filmic", 1.5)
    assert world.ambient == (0, 0, 0)
    up = ke.see(world, ke.Eye((0, 0, 50), (1, 0, 1), size=(8, 8)))[0]
    assert up.radiance[4, 4] == pytest.approx((2, 4, 1), rel=1e-3)


def test_blend_loads_as_a_model_and_from_a_scene_file(level):
    assert isinstance(ke.load_model(level), ke.Rig)
    (level.parent / "level.toml").write_text('version = 1\nlevel = "level.blend"\n')
    assert load(level.parent / "level.toml").entity("Chest").kind == "treasure"


def test_up_axis_is_always_z(level):
    assert load(level, up="z").entity("Chest").position == pytest.approx((1, 2, 3))
    with pytest.raises(ke.FileError, match="has Z up"):
        load(level, up="y")


def test_level_in_centimetres_is_scaled_and_no_darker(build):
    folder = build("""
        scene().unit_settings.scale_length = 0.01
        plane("Floor", size=(400, 400, 1), look=1.0)
        lamp("POINT", (0, 0, 200), 1e6)
        sky(lambda w: node(w, "VolumeAbsorption", 0, 0.001), "Volume")
        save()
    """)
    world = load(folder / "level.blend")
    assert bounds(world.entity("Floor")) == [[-2, -2, 0], [2, 2, 0]]
    assert [(fog.density, fog.box) for fog in world.fog] == [(pytest.approx(0.1), None)]
    world.fog = None
    view = ke.see(world, ke.Eye((-1, 0, 1), (1, 0, -1), fov=2, size=(8, 8)))[0]
    assert view.radiance.mean() == pytest.approx(1e6 / (4 * math.pi * 200**2) / math.pi, rel=0.01)


def test_geometry_nodes_bring_their_instances_and_materials(build):
    folder = build("""
        owner = plane("Scatter", size=(4, 4, 1))
        bpy.context.view_layer.objects.active = owner
        bpy.ops.node.new_geometry_nodes_modifier()
        group = type("Owner", (), {"node_tree": owner.modifiers[0].node_group})
        start, end = sorted(group.node_tree.nodes, key=lambda each: each.type)
        red = matte(lambda m: node(m, "HueSaturation", Color=(1, 0, 0)))
        cube = node(group, "GeometryNodeMeshCube", (0.25, 0.25, 1))
        cube = node(group, "GeometryNodeSetMaterial", cube, Material=red)
        cubes = node(group, "GeometryNodeInstanceOnPoints", start.outputs[0], Instance=cube)
        feed(end.inputs[0], cubes)
        owner["kind"] = "rock"
        lamp("SUN", (0, 0, 9), math.pi)
        save()
    """)
    world = load(folder / "level.blend")
    places = sorted(tuple(np.round(each.position[:2], 4)) for each in world.entities)
    assert places == [(-2, -2), (-2, 2), (2, -2), (2, 2)]
    assert {(each.name, each.kind) for each in world.entities} == {("Scatter", "rock")}
    assert len({id(each.model) for each in world.entities}) == 1
    view = ke.see(world, ke.Eye((1, 2, 1.5), (1, 0, -1), fov=2, size=(8, 8)))[0]
    assert view.radiance[4, 4] == pytest.approx((1, 0, 0), abs=0.01)


def test_skinned_mesh_with_a_procedural_material_is_a_rig(build):
    folder = build("""
        bpy.ops.object.armature_add()
        bones = bpy.context.object
        body = box("Body", look=matte(lambda m: node(m, "TexChecker")), parent=bones)
        body.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
        body.modifiers.new("", "ARMATURE").object = bones
        for frame in (1, 25):
            bones.pose.bones[0].location.x = (frame - 1) / 12
            bones.pose.bones[0].keyframe_insert("location", frame=frame)
        lamp("SUN", (0, 0, 9), 1)
        save()
    """)
    body = load(folder / "level.blend").entity("Body")
    body.play(next(iter(body.model.clips)), 5, loop=False)
    assert bounds(body) == [[1.5, -0.5, -0.5], [2.5, 0.5, 0.5]]


def test_roughness_that_varies_through_space_is_kept(build):
    folder = build("""
        def wet_in_the_east(m):
            east = node(m, "SeparateXYZ", node(m, "NewGeometry"))
            rough = node(m, "Math", east, 0, operation="LESS_THAN")
            return node(m, "BsdfPrincipled", 0.8, Metallic=1, Roughness=rough)

        box("Road", (0, 0, -0.1), (4, 4, 0.2), material(wet_in_the_east))
        lamp("SUN", (0, 0, 9), 1)
        save()
    """)
    world = load(folder / "level.blend")
    eyes = [ke.Eye((x, 0, 1), (0, 0, -1), fov=2, size=(1, 1)) for x in (-1, 1)]
    dry, wet = ke.see(world, eyes).radiance.mean(axis=(1, 2, 3))
    assert wet > 100 * dry > 0  # Only the smooth half mirrors the sun.


def test_what_cannot_be_brought_is_named_at_every_load(build):
    folder = build("""
        box("Roof", visible_camera=False)
        box("Cutter", visible_camera=False, visible_shadow=False)
        lamp("POINT", (0, 0, 2), -5, name="Darkener")
        scene().view_settings.gamma = 2
        save()
    """)
    for _ in range(2):
        with pytest.warns(ke.KeeneyeWarning) as caught:
            assert load(folder / "level.blend").entities == ()
        text = " ".join(str(each.message) for each in caught)
        assert all(word in text for word in ("'Roof'", "'Darkener'", "gamma", "no lamp"))
        assert "Cutter" not in text


def test_files_own_scripts_do_not_run(build):
    folder = build("""
        mark = f"open({str(Path('ran').absolute())!r}, 'w')"
        script = bpy.data.texts.new("start.py")
        script.write(mark)
        script.use_module = True
        lamp("POINT", (0, 0, 2), 5)
        box("Crate").driver_add("location", 0).driver.expression = f"{mark} and 1"
        save()
    """)
    (folder / "ran").unlink(missing_ok=True)
    assert load(folder / "level.blend").entity("Crate")
    assert not (folder / "ran").exists()


def test_damaged_file_is_an_error(level, tmp_path):
    (tmp_path / "cut.blend").write_bytes(level.read_bytes()[:2000])
    with pytest.raises(ke.FileError, match=r"cut\.blend: .*(cannot open it|damaged)"):
        load(tmp_path / "cut.blend")
