extends Node3D
## A scene made in code, with helpers that build it and play it in step with the service.
##
## Tests extend this. Each function named test_* gets a new, lit stage with a floor and a world.

const AHEAD := Vector3(0, 0, -6)

var world := KeeneyeWorld.new()
var environment := Environment.new()
var floor_slab: MeshInstance3D
var failures: PackedStringArray = []
## Parts of the errors and warnings that must be given. Any other fails the test.
var expected_errors: PackedStringArray = []


func _ready() -> void:
	environment.background_mode = Environment.BG_COLOR
	environment.background_color = Color(0.7, 0.7, 0.7)
	environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	environment.ambient_light_color = Color.WHITE
	put(WorldEnvironment.new()).environment = environment
	floor_slab = box(Vector3(60, 1, 60), Vector3(0, -0.5, 0))
	add_child(world)


func check(condition: bool, what: String) -> void:
	if not condition:
		failures.append(what)


func check_equal(found: Variant, expected: Variant, what: String) -> void:
	check(found == expected, "%s: expected %s, found %s" % [what, expected, found])


func check_near(found: Variant, expected: Variant, tolerance: float, what: String) -> void:
	var gap: float = absf(found - expected) if found is float else found.distance_to(expected)
	check(gap <= tolerance, "%s: expected %s, found %s" % [what, expected, found])


func put(node: Node, at := Vector3.ZERO, parent: Node = self) -> Node:
	if node is Node3D:
		node.position = at
	parent.add_child(node)
	return node


func paint(color: Color) -> StandardMaterial3D:
	var material := StandardMaterial3D.new()
	material.albedo_color = color
	return material


func box_mesh(size: Vector3, color := Color(0.7, 0.7, 0.7)) -> BoxMesh:
	var mesh := BoxMesh.new()
	mesh.size = size
	mesh.material = paint(color)
	return mesh


func box(size: Vector3, at: Vector3, parent: Node = self, grey := 0.7) -> MeshInstance3D:
	var node := MeshInstance3D.new()
	node.mesh = box_mesh(size, Color(grey, grey, grey))
	return put(node, at, parent)


## Between the origin and [constant AHEAD].
func wall() -> MeshInstance3D:
	return box(Vector3(4, 4, 0.2), Vector3(0, 2, -3))


func person(at: Vector3, parent: Node = self) -> CharacterBody3D:
	var body := CharacterBody3D.new()
	var shape := CollisionShape3D.new()
	shape.shape = CapsuleShape3D.new()
	shape.shape.radius = 0.3
	shape.shape.height = 1.8
	put(shape, Vector3(0, 0.9, 0), body)
	box(Vector3(0.5, 1.8, 0.3), Vector3(0, 0.9, 0), body, 0.1).name = "Mesh"
	return put(body, at, parent)


func thief(at := AHEAD, parent: Node = self) -> CharacterBody3D:
	var body := person(at, parent)
	put(KeeneyeTarget.new(), at, body).name = "Target"
	return body


## The sensor of a new guard, who faces -Z.
func guard(at := Vector3.ZERO, parent: Node = self) -> KeeneyeSensor:
	return put(KeeneyeSensor.new(), Vector3(0, 1.6, 0), person(at, parent))


## Gives a body a chain of bones, and a black cube that follows the second, which is "hand".
func skinned(body: Node3D, bones: int) -> Skeleton3D:
	var skeleton: Skeleton3D = put(Skeleton3D.new(), Vector3.ZERO, body)
	for bone in bones:
		skeleton.add_bone("hand" if bone == 1 else "bone%d" % bone)
		skeleton.set_bone_parent(bone, bone - 1)
	skeleton.set_bone_rest(1, Transform3D(Basis(), Vector3(0, 1.6, 0)))
	skeleton.reset_bone_poses()
	var arrays := BoxMesh.new().get_mesh_arrays()
	arrays[Mesh.ARRAY_BONES] = PackedInt32Array()
	arrays[Mesh.ARRAY_WEIGHTS] = PackedFloat32Array()
	for _vertex: Vector3 in arrays[Mesh.ARRAY_VERTEX]:
		arrays[Mesh.ARRAY_BONES].append_array([0, 0, 0, 0])
		arrays[Mesh.ARRAY_WEIGHTS].append_array([1, 0, 0, 0])
	var node := MeshInstance3D.new()
	node.mesh = ArrayMesh.new()
	node.mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
	node.material_override = paint(Color.BLACK)
	node.skin = Skin.new()
	node.skin.add_named_bind("hand", Transform3D.IDENTITY)
	for bone: int in range(2, bones):
		node.skin.add_bind(bone, Transform3D.IDENTITY)
	node.skeleton = ".."
	skeleton.add_child(node)
	return skeleton


## An array that gets the arguments of each emission.
func record(emitted: Signal) -> Array:
	var calls := []
	emitted.connect(func(...arguments: Array) -> void: calls.append(arguments))
	return calls


## Plays some game time, waiting for the service after each frame, so that no machine is too slow.
func play(seconds: float, each_frame := Callable()) -> void:
	await until(func() -> bool: return world.is_running)
	for _frame in ceili(seconds * 20):  # Godot is run at 20 frames a second.
		if each_frame.is_valid():
			each_frame.call()
		await Engine.get_main_loop().process_frame
		world.catch_up()


## Lets frames go by, with the game's clock all but stopped, until something is so.
func until(condition: Callable) -> void:
	var scale := Engine.time_scale
	var deadline := Time.get_ticks_msec() + 400_000  # A first run compiles the kernels.
	Engine.time_scale = 1e-6
	while not condition.call():
		var is_hopeless := is_instance_valid(world) and world._failures == world._MOST_FAILURES
		if is_hopeless or Time.get_ticks_msec() > deadline:
			Engine.get_main_loop().quit(1)
		OS.delay_msec(10)
		await Engine.get_main_loop().process_frame
	Engine.time_scale = scale


func view(sensor: KeeneyeSensor, marked := false) -> Image:
	await play(0.15)
	return await patiently(sensor.get_view.bind(marked))


func patiently(coroutine: Callable) -> Variant:
	var answers := []
	var ask := func() -> void: answers.append(await coroutine.call())
	ask.call()
	await until(func() -> bool: return not answers.is_empty())
	return answers[0]


## The linear grey in the middle of a sensor's view.
func middle(sensor: KeeneyeSensor) -> float:
	var image := await view(sensor)
	return image.get_pixelv(image.get_size() / 2).srgb_to_linear().g


## The pixels of its view in which a foe stands out.
func foe_pixels(sensor: KeeneyeSensor) -> Array[Vector2i]:
	var image := await view(sensor, true)
	var found: Array[Vector2i] = []
	for y in image.get_height():
		for x in image.get_width():
			if image.get_pixel(x, y) == Color.YELLOW:
				found.append(Vector2i(x, y))
	return found


func sees(sensor: KeeneyeSensor) -> bool:
	await play(0.3)
	return sensor.in_sight
