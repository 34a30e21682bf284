extends "../stage.gd"
## The mirror follows each kind of node as it comes, changes and goes.

const WALL := Vector3(4, 4, 0.2)
const MIDDLE := Vector3(0, 2, -3)


func test_mesh_blocks_sight_only_while_it_is_there() -> void:
	var sensor := guard()
	thief()
	var group := put(Node3D.new())
	check(await sees(sensor), "at first")
	var node := wall()
	check(not await sees(sensor), "added")
	node.reparent(group)
	check(not await sees(sensor), "given a new parent")
	group.hide()
	check(await sees(sensor), "its parent hidden")
	group.show()
	check(not await sees(sensor), "shown")
	group.position.x = 5.0
	check(await sees(sensor), "its parent moved")
	node.mesh.size.x = 20.0
	check(not await sees(sensor), "its mesh widened")
	node.mesh = box_mesh(Vector3.ONE)
	check(await sees(sensor), "its mesh replaced")
	node.scale = Vector3(-20, 4, 1)
	check(not await sees(sensor), "scaled and mirrored")
	node.free()
	check(await sees(sensor), "freed")


func test_what_the_player_is_not_shown_hides_nobody() -> void:
	var sensor := guard()
	thief()
	wall().add_to_group("keeneye_ignore")
	wall().cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY
	wall().visibility_range_begin = 100.0
	var viewport: SubViewport = put(SubViewport.new())
	viewport.own_world_3d = true
	wall().reparent(viewport)
	var lines := ImmediateMesh.new()
	lines.surface_begin(Mesh.PRIMITIVE_LINE_STRIP)
	for corner: Vector3 in [Vector3(-9, -9, 0), Vector3(0, 9, 0), Vector3(9, -9, 0)]:
		lines.surface_add_vertex(corner)
	lines.surface_end()
	wall().mesh = lines
	wall().mesh = ArrayMesh.new()
	wall().layers = 2
	world.layers = 1
	check(await sees(sensor), "past them all")
	world.layers = 3
	check(not await sees(sensor), "through a layer that is shown")


func test_csg_is_seen_with_its_holes() -> void:
	var sensor := guard()
	thief()
	var slab: CSGBox3D = put(CSGBox3D.new(), MIDDLE)
	slab.size = WALL
	check(not await sees(sensor), "whole")
	var hole: CSGBox3D = put(CSGBox3D.new(), Vector3(0, -0.7, 0), slab)
	hole.operation = CSGShape3D.OPERATION_SUBTRACTION
	check(await sees(sensor), "with a hole")
	hole.position.x = 1.4
	check(not await sees(sensor), "with the hole moved")


func test_grid_map_follows_its_cells() -> void:
	var sensor := guard()
	thief()
	var map: GridMap = put(GridMap.new(), Vector3(-1, 0, 0))
	map.mesh_library = MeshLibrary.new()
	map.mesh_library.create_item(0)
	map.mesh_library.set_item_mesh(0, box_mesh(Vector3(2, 2, 2)))
	map.set_cell_item(Vector3i(2, 0, -2), 0)
	check(await sees(sensor), "a cell to one side")
	map.set_cell_item(Vector3i(0, 0, -2), 0)
	check(not await sees(sensor), "a cell between")
	map.set_cell_item(Vector3i(0, 0, -2), GridMap.INVALID_CELL_ITEM)
	check(await sees(sensor), "that cell cleared")


func test_multimesh_follows_its_instances() -> void:
	var sensor := guard()
	thief()
	var many := MultiMesh.new()
	many.transform_format = MultiMesh.TRANSFORM_3D
	many.use_colors = true
	many.instance_count = 2
	many.mesh = box_mesh(Vector3(0.2, 4, 4))
	var aside := [1, 0, 0, 9, 0, 1, 0, 2, 0, 0, 1, -3, 1, 1, 1, 1]
	var turned := [0, 0, 1, 1, 0, 1, 0, 2, -1, 0, 0, -3, 1, 1, 1, 1]
	many.buffer = aside + aside
	put(MultiMeshInstance3D.new()).multimesh = many
	check(await sees(sensor), "both to one side")
	many.buffer = aside + turned
	check(not await sees(sensor), "one turned across the way")


func test_material_decides_what_a_wall_hides() -> void:
	var sensor := guard()
	thief()
	var node := wall()
	var material: StandardMaterial3D = node.mesh.material
	material.albedo_color.a = 0.1
	check(not await sees(sensor), "alpha with no transparency")
	material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR
	check(await sees(sensor), "cut out")
	node.set_surface_override_material(0, paint(Color.WHITE))
	check(not await sees(sensor), "a surface's override")
	var glass := paint(Color(1, 1, 1, 0.1))
	glass.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	node.material_override = glass
	check(await sees(sensor), "the node's override")


func test_textures_and_shaders_give_their_colours() -> void:
	var sensor := guard()
	var node := wall()
	var image := Image.create(1024, 2, false, Image.FORMAT_RGB8)
	image.fill(Color(0.5, 0.5, 0.5))
	var texture := ImageTexture.create_from_image(image)
	node.material_override = paint(Color.WHITE)
	node.material_override.albedo_texture = texture
	check_near(await middle(sensor), 0.214, 0.01, "a texture")
	image.fill(Color.WHITE)
	node.material_override.albedo_texture = ImageTexture.create_from_image(image)
	check_near(await middle(sensor), 1.0, 0.01, "another")
	var custom := ShaderMaterial.new()
	custom.shader = Shader.new()
	custom.shader.code = """shader_type spatial;
		uniform vec3 albedo : source_color = vec3(0.5);
		void fragment() { ALBEDO = albedo; }"""
	node.material_override = custom
	check_near(await middle(sensor), 0.214, 0.01, "a uniform's default")
	custom.set_shader_parameter("albedo", Color(0.8, 0.8, 0.8))
	check_near(await middle(sensor), 0.604, 0.01, "a uniform")
	custom.set_meta("keeneye_material", paint(Color.BLACK))
	check_near(await middle(sensor), 0.0, 0.01, "a stand-in")


func test_lamp_follows_godots_formula_as_it_changes() -> void:
	environment.ambient_light_energy = 0.0
	var sensor := guard()
	var screen := box(Vector3(9, 9, 1), Vector3(0, 1.6, -3.5), self, 1.0)
	var lamp: OmniLight3D = put(OmniLight3D.new(), Vector3(0, 1.6, -1))
	lamp.shadow_enabled = true
	var gloss := 1.045  # which a white surface adds
	var window := gloss * (1.0 - (2.0 / 5.0) ** 4) ** 2
	check_near(await middle(sensor), window / 2.0, 0.01, "at 2 m")
	box(Vector3.ONE * 0.02, Vector3.ZERO, lamp)
	lamp.reparent(put(Node3D.new()))
	lamp.light_energy = 0.5
	sensor.position.x = 0.1
	check_near(await middle(sensor), window / 4.0, 0.01, "dimmed, and inside a bulb")
	lamp.omni_attenuation = 1.5
	check_near(await middle(sensor), window / 2.0 / 2.0 ** 1.5, 0.01, "fading faster")
	lamp.position.z = 3.0
	check_near(await middle(sensor), 0.0, 0.001, "out of range")
	var sun: DirectionalLight3D = put(DirectionalLight3D.new())
	sun.rotate_y(PI / 3)
	check_near(await middle(sensor), gloss * 0.5, 0.01, "a sun at 60 degrees")
	sun.hide()
	check_near(await middle(sensor), 0.0, 0.001, "the sun hidden")


func test_environment_gives_ambient_light_exposure_fog_and_sky() -> void:
	var sensor := guard()
	var screen := box(Vector3(9, 9, 1), Vector3(0, 1.6, -3.5), self, 1.0)
	environment.ambient_light_energy = 0.2
	check_near(await middle(sensor), 0.2, 0.01, "ambient")
	environment.tonemap_exposure = 2.0
	check_near(await middle(sensor), 0.4, 0.01, "exposure")
	environment.fog_enabled = true
	environment.fog_light_color = Color.BLACK
	environment.fog_density = 0.3
	check_near(await middle(sensor), 0.4 * exp(-0.9), 0.01, "fog")
	var camera: Camera3D = put(Camera3D.new())
	camera.environment = Environment.new()
	camera.environment.background_mode = Environment.BG_SKY
	camera.environment.sky = Sky.new()
	var sky := ProceduralSkyMaterial.new()
	camera.environment.sky.sky_material = sky
	sky.sky_top_color = Color.WHITE
	sky.sky_horizon_color = Color.WHITE
	sky.ground_bottom_color = Color.BLACK
	sky.ground_horizon_color = Color.BLACK
	check_near(await middle(sensor), 0.5, 0.02, "a wall under the camera's white sky")
	screen.free()
	sensor.rotate_x(1.0)
	check_near(await middle(sensor), 1.0, 0.02, "that sky")


func test_figure_of_many_meshes_is_one_target_whose_pieces_move() -> void:
	var sensor := guard()
	wall()
	var body := thief()
	var shoulder := put(Node3D.new(), Vector3.UP, body)
	var arm := box(Vector3.ONE, Vector3.ZERO, shoulder, 0.1)
	check(not await sees(sensor), "all behind the wall")
	shoulder.position.x = 5.0
	check(await sees(sensor) and sensor.target == body, "an arm put out")
	shoulder.position.x = 0.0
	check(not await sees(sensor), "drawn back")
	arm.top_level = true
	arm.global_position = Vector3(-1, 1, -2)
	check(await sees(sensor), "moving by itself")
	arm.reparent(self)
	check(not await sees(sensor), "dropped")


func test_target_comes_and_goes_with_its_node() -> void:
	var sensor := guard()
	var body := person(AHEAD)
	check(not await sees(sensor), "with no target")
	var target := put(KeeneyeTarget.new(), Vector3.ZERO, body)
	check(await sees(sensor), "with one")
	body.hide()
	check(not await sees(sensor), "hidden")
	body.show()
	body.get_node("Mesh").free()
	check(await sees(sensor), "with only a collision shape")
	target.free()
	check(not await sees(sensor), "with the target freed")


func test_sprite_can_be_a_target() -> void:
	var sensor := guard()
	var sheet := Image.create(128, 128, false, Image.FORMAT_RGBA8)
	sheet.fill_rect(Rect2i(64, 0, 64, 128), Color.BLACK)
	var sprite: Sprite3D = put(Sprite3D.new(), AHEAD + Vector3.UP)
	sprite.texture = ImageTexture.create_from_image(sheet)
	sprite.hframes = 2
	sprite.add_child(KeeneyeTarget.new())
	check(not await sees(sensor), "an empty frame")
	sprite.frame = 1
	check(await sees(sensor), "a black one")


## A thief behind a wall, who is a skinned cube that follows the second of two bones.
func skinned_thief() -> Skeleton3D:
	wall()
	var body := put(Node3D.new(), AHEAD)
	body.add_child(KeeneyeTarget.new())
	return skinned(body, 2)


func test_skeleton_is_seen_as_posed() -> void:
	var sensor := guard()
	var skeleton := skinned_thief()
	check(not await sees(sensor), "at rest")
	skeleton.set_bone_pose_position(0, Vector3(5, 0, 0))
	var pixels := await foe_pixels(sensor)
	# With a view of 90 degrees and 160 pixels, (5, 0, -6) is 80 x 5 / 6 right of the middle.
	check(Vector2i(80 + 67, 60) in pixels, "where the hand is")


func test_skeleton_is_seen_with_its_modifiers() -> void:
	var sensor := guard()
	var skeleton := skinned_thief()
	var reach := CopyTransformModifier3D.new()
	var goal := put(Node3D.new(), Vector3(5, 1.6, -6))
	skeleton.add_child(reach)
	reach.setting_count = 1
	reach.set_apply_bone_name(0, "hand")
	reach.set_reference_type(0, BoneConstraint3D.REFERENCE_TYPE_NODE)
	reach.set_reference_node(0, reach.get_path_to(goal))
	check(await sees(sensor), "reaching out")
	reach.active = false
	check(not await sees(sensor), "with the modifier off")


func test_ragdoll_is_seen_where_it_falls() -> void:
	var sensor := guard()
	var skeleton := skinned_thief()
	var ragdoll: PhysicalBoneSimulator3D = put(
		PhysicalBoneSimulator3D.new(), Vector3.ZERO, skeleton
	)
	var bone := PhysicalBone3D.new()
	bone.bone_name = "hand"
	bone.gravity_scale = 0.0
	put(CollisionShape3D.new(), Vector3.ZERO, bone).shape = SphereShape3D.new()
	ragdoll.add_child(bone)
	check(not await sees(sensor), "before")
	ragdoll.physical_bones_start_simulation()
	await play(0.1)
	bone.linear_velocity = Vector3(5, 0, 0)
	await play(0.7)
	check(await sees(sensor), "thrown clear of the wall")


func test_change_is_found_among_thousands_of_still_nodes() -> void:
	var sensor := guard()
	thief()
	var node := wall()
	var mesh := box_mesh(Vector3.ONE)
	for at in 1500:
		put(MeshInstance3D.new(), Vector3(at % 40 - 20, 0, 5 + at / 40.0)).mesh = mesh
	check(not await sees(sensor), "while the level is sent")
	check_equal(sensor.meter, 0.0, "its meter")
	node.position.y = 9.0
	check(await sees(sensor), "once the wall has moved")
