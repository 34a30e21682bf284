extends "stage.gd"
## A level with guards who walk and turn, props that move, and a thief.

var _guards: Array[CharacterBody3D] = []
var _props: Array[Node3D] = []
var _skeletons: Array[Skeleton3D] = []


func populate(guards: int, moving: int, still: int, bones: int) -> void:
	var random := RandomNumberGenerator.new()
	random.seed = 1
	var anywhere := func() -> Vector3:
		return Vector3(random.randf_range(-28, 28), 0, random.randf_range(-28, 28))
	var crate := box_mesh(Vector3.ONE * 0.5)
	for at in moving + still:
		var node: MeshInstance3D = put(MeshInstance3D.new(), anywhere.call())
		node.mesh = crate
		if at < moving:
			_props.append(node)
	for _wall in 40:
		box(Vector3(6, 3, 0.3), anywhere.call() + Vector3.UP * 1.5).rotate_y(random.randf() * PI)
	for _lamp in 10:
		put(OmniLight3D.new(), anywhere.call() + Vector3.UP * 2.5).shadow_enabled = true
	for _guard in guards:
		_guards.append(guard(anywhere.call()).get_parent())
		_guards[-1].rotate_y(random.randf() * TAU)
		if bones:
			_skeletons.append(skinned(_guards[-1], bones))


func animate() -> void:
	for body in _guards:
		body.rotate_y(0.01)
		body.velocity = -body.basis.z
		body.move_and_slide()
	for prop in _props:
		prop.position.y = 0.5 + 0.3 * sin(world.time + prop.position.x)
	for skeleton in _skeletons:
		skeleton.set_bone_pose_rotation(0, Quaternion(Vector3.UP, world.time))
