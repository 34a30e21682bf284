extends RefCounted
## Builds a skinned figure that faces -Z, out of tubes.

const Gaits := preload("gaits.gd")

const SIDES := 10
const SKIN := Color("c99672")
const STEEL := Color("9aa0a8")
const LEATHER := Color("4a3526")
const TABARD := Color("a3302a")
const BRASS := Color("d1a343")
const CLOAK := Color("6b7170")
const CLOTH := Color("636766")

var _skeleton := Skeleton3D.new()
var _surface := SurfaceTool.new()
var _previous := {}  # the last ring of the tube that is being built


func build(is_guard: bool) -> Node3D:
	_add_bones()
	_surface.begin(Mesh.PRIMITIVE_TRIANGLES)
	_surface.set_smooth_group(-1)
	if is_guard:
		_add_guard()
	else:
		_add_thief()
	_surface.generate_normals()
	_surface.index()
	var material := StandardMaterial3D.new()
	material.vertex_color_use_as_albedo = true
	material.vertex_color_is_srgb = true
	material.roughness = 0.6 if is_guard else 1.0
	_surface.set_material(material)

	var figure := Node3D.new()
	figure.name = "Figure"
	_adopt(figure, _skeleton, "Skeleton3D")
	var mesh := MeshInstance3D.new()
	mesh.mesh = _surface.commit()
	mesh.skin = _skeleton.create_skin_from_rest_transforms()
	mesh.skeleton = ^".."
	_adopt(_skeleton, mesh, "Mesh")
	var player := AnimationPlayer.new()
	player.add_animation_library("", Gaits.new().library(is_guard))
	player.playback_default_blend_time = 0.25
	player.callback_mode_process = AnimationMixer.ANIMATION_CALLBACK_MODE_PROCESS_PHYSICS
	_adopt(figure, player, "AnimationPlayer")
	return figure


func _adopt(parent: Node, child: Node, name: String) -> void:
	child.name = name
	parent.add_child(child)
	child.owner = parent.owner if parent.owner else parent


func _add_bones() -> void:
	_bone("Hips", "", Vector3(0, 0.94, 0))
	_bone("Spine", "Hips", Vector3(0, 0.1, 0))
	_bone("Head", "Spine", Vector3(0, 0.48, 0))
	for side: String in ["Left", "Right"]:
		var x := -1.0 if side == "Left" else 1.0
		_bone(side + "UpperArm", "Spine", Vector3(0.23 * x, 0.38, 0))
		_bone(side + "LowerArm", side + "UpperArm", Vector3(0, -0.29, 0))
		_bone(side + "UpperLeg", "Hips", Vector3(0.1 * x, 0, 0))
		_bone(side + "LowerLeg", side + "UpperLeg", Vector3(0, -Gaits.LEG_BONE, 0))
		_bone(side + "Foot", side + "LowerLeg", Vector3(0, -Gaits.LEG_BONE, 0))
	_skeleton.reset_bone_poses()


func _bone(name: String, parent: String, offset: Vector3) -> void:
	var bone := _skeleton.add_bone(name)
	_skeleton.set_bone_parent(bone, _skeleton.find_bone(parent))
	_skeleton.set_bone_rest(bone, Transform3D(Basis.IDENTITY, offset))


func _add_thief() -> void:
	_add_limbs(CLOTH, CLOTH, Color("625d58"), Color("625d58"))
	_add_torso(CLOAK, Color("6a5a4e"), 0.92)
	_begin(Vector3(0, 1.22, 0.02), "Spine")  # the mantle
	_ring(Vector3(0, 1.26, 0.02), 0.31, 0.2, "Spine", CLOTH)
	_ring(Vector3(0, 1.45, 0.01), 0.27, 0.15, "Spine", CLOAK)
	_ring(Vector3(0, 1.54, 0.01), 0.1, 0.1, "Spine Head", CLOAK)
	_ring(Vector3(0, 1.62, 0.02), 0.135, 0.145, "Head", CLOAK)  # the hood
	_ring(Vector3(0, 1.73, 0.01), 0.115, 0.15, "Head", CLOAK)
	_ring(Vector3(0, 1.79, 0.05), 0.06, 0.1, "Head", CLOAK)
	_ring(Vector3(0, 1.81, 0.2), 0.0, 0.0, "Head", CLOAK)
	_begin(Vector3(0, 1.55, -0.08), "Head")  # the masked face
	_ring(Vector3(0, 1.64, -0.07), 0.085, 0.085, "Head", CLOTH)
	_ring(Vector3(0, 1.69, -0.07), 0.08, 0.08, "Head", SKIN.darkened(0.35))
	_ring(Vector3(0, 1.74, -0.06), 0.0, 0.0, "Head", CLOTH)
	_begin(Vector3(0, 0.6, 0.27), "Hips")  # the cape
	_ring(Vector3(0, 0.68, 0.24), 0.27, 0.05, "Hips", CLOTH)
	_ring(Vector3(0, 1.02, 0.16), 0.24, 0.06, "Hips Spine", CLOAK)
	_ring(Vector3(0, 1.38, 0.1), 0.21, 0.06, "Spine", CLOAK)


func _add_guard() -> void:
	_add_limbs(STEEL.darkened(0.3), Color("5a5148"), LEATHER, LEATHER)
	_add_torso(TABARD, BRASS, 1.1)
	_begin(Vector3(0, 1.48, 0), "Spine")
	_ring(Vector3(0, 1.55, 0), 0.075, 0.08, "Head", STEEL)
	_ring(Vector3(0, 1.6, -0.01), 0.1, 0.115, "Head", LEATHER)
	_ring(Vector3(0, 1.72, -0.01), 0.1, 0.11, "Head", SKIN)
	_ring(Vector3(0, 1.7, 0), 0.21, 0.23, "Head", STEEL)  # the kettle hat
	_ring(Vector3(0, 1.755, 0), 0.12, 0.13, "Head", STEEL)
	_ring(Vector3(0, 1.84, 0), 0.085, 0.095, "Head", STEEL)
	_ring(Vector3(0, 1.89, 0), 0.0, 0.0, "Head", STEEL)
	_begin(Vector3(0, 1.62, -0.125), "Head")  # the nose
	_ring(Vector3(0, 1.635, -0.125), 0.022, 0.03, "Head", SKIN)
	_ring(Vector3(0, 1.7, -0.11), 0.0, 0.0, "Head", SKIN)
	for side: String in ["Left", "Right"]:  # the shoulder plates
		var x := -0.24 if side == "Left" else 0.24
		_begin(Vector3(x, 1.35, 0), side + "UpperArm")
		_ring(Vector3(x, 1.35, 0), 0.105, 0.11, side + "UpperArm", STEEL)
		_ring(Vector3(x, 1.46, 0), 0.085, 0.09, side + "UpperArm", STEEL)
		_ring(Vector3(0.8 * x, 1.51, 0), 0.0, 0.0, "Spine", STEEL)


func _add_torso(coat: Color, belt: Color, girth: float) -> void:
	_begin(Vector3(0, 0.8, 0), "Hips")
	_ring(Vector3(0, 0.72, 0), 0.24 * girth, 0.18 * girth, "Hips", coat)
	_ring(Vector3(0, 0.76, 0), 0.23 * girth, 0.17 * girth, "Hips", belt)
	_ring(Vector3(0, 1.0, 0), 0.17 * girth, 0.125 * girth, "Hips", coat)
	_ring(Vector3(0, 1.06, 0), 0.165 * girth, 0.125 * girth, "Hips Spine", belt)
	_ring(Vector3(0, 1.3, -0.01), 0.2 * girth, 0.145 * girth, "Spine", coat)
	_ring(Vector3(0, 1.45, 0), 0.2 * girth, 0.11 * girth, "Spine", coat)
	_ring(Vector3(0, 1.52, 0), 0.06, 0.06, "Spine", coat)


func _add_limbs(sleeve: Color, hose: Color, glove: Color, boot: Color) -> void:
	for side: String in ["Left", "Right"]:
		var x := -0.23 if side == "Left" else 0.23
		var upper := side + "UpperArm"
		var lower := side + "LowerArm"
		_begin(Vector3(x, 0.78, 0), lower)
		_ring(Vector3(x, 0.83, 0), 0.042, 0.052, lower, glove)
		_ring(Vector3(x, 0.9, 0), 0.034, 0.036, lower, glove)
		_ring(Vector3(x, 1.0, 0), 0.056, 0.056, lower, glove)
		_ring(Vector3(x, 1.13, 0), 0.05, 0.052, upper + " " + lower, sleeve)
		_ring(Vector3(x, 1.38, 0), 0.064, 0.068, upper, sleeve)
		_ring(Vector3(0.8 * x, 1.46, 0), 0.0, 0.0, "Spine", sleeve)
		x = 0.1 * signf(x)
		upper = side + "UpperLeg"
		lower = side + "LowerLeg"
		_begin(Vector3(x, 0, -0.05), side + "Foot")
		_ring(Vector3(x, 0.0, -0.055), 0.06, 0.145, side + "Foot", boot)
		_ring(Vector3(x, 0.055, -0.045), 0.058, 0.13, side + "Foot", boot)
		_ring(Vector3(x, 0.13, 0), 0.048, 0.056, lower, boot)
		_ring(Vector3(x, 0.4, 0), 0.078, 0.082, lower, boot)
		_ring(Vector3(x, 0.51, 0), 0.066, 0.072, upper + " " + lower, hose)
		_ring(Vector3(x, 0.8, 0), 0.09, 0.098, upper, hose)
		_ring(Vector3(x, 0.98, 0), 0.06, 0.08, "Hips", hose)


## Starts a tube at its lowest point.
func _begin(point: Vector3, bones: String) -> void:
	_previous = {centre = point, radii = Vector3.ZERO, bones = bones}


## Extends the tube to a level ellipse, which follows one bone, or two in equal shares.
func _ring(centre: Vector3, width: float, depth: float, bones: String, color: Color) -> void:
	var ring := {centre = centre, radii = Vector3(width, 0, depth), bones = bones}
	_surface.set_color(color)
	for side in SIDES:
		if _previous.radii:
			_corner(_previous, side)
			_corner(_previous, side + 1)
			_corner(ring, side)
		if ring.radii:
			_corner(ring, side)
			_corner(_previous, side + 1)
			_corner(ring, side + 1)
	_previous = ring


func _corner(ring: Dictionary, side: int) -> void:
	var names: PackedStringArray = ring.bones.split(" ")
	var angle := TAU * (side % SIDES) / SIDES
	_surface.set_bones([_skeleton.find_bone(names[0]), _skeleton.find_bone(names[-1]), 0, 0])
	_surface.set_weights([0.5, 0.5, 0.0, 0.0])
	_surface.add_vertex(ring.centre + ring.radii * Vector3(cos(angle), 0, sin(angle)))
