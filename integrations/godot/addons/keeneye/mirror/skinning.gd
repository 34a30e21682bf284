extends RefCounted
## The joints of one skin on one skeleton, as they are drawn.
##
## Godot applies IK, ragdolls and other modifiers, draws, and then undoes them. So the final pose
## can only be read during [signal Skeleton3D.skeleton_updated].

var skeleton: Skeleton3D
var skin: Skin
## Each bone's pose times its inverse bind.
var joints: Array[Transform3D] = []

var _bones := PackedInt32Array()
var _binds: Array[Transform3D] = []
var _wanted := true  # whether the next update is to be read
var _missed := false  # whether one has gone by unread
var _fresh := false


func _init(posed: Skeleton3D, bound: Skin) -> void:
	skeleton = posed
	skin = bound
	for bind in skin.get_bind_count():
		var name := skin.get_bind_name(bind)
		var bone := skeleton.find_bone(name) if name else skin.get_bind_bone(bind)
		_bones.append(clampi(bone, 0, skeleton.get_bone_count() - 1))
		_binds.append(skin.get_bind_pose(bind))
	joints.resize(_bones.size())
	_read()
	skeleton.skeleton_updated.connect(_on_updated)


## Has the next update read, or the pose read now if no update has come since the last call.
func want() -> void:
	if _wanted and _missed and is_instance_valid(skeleton):
		_read()
	_wanted = true


## Whether [member joints] have been read since the last call.
func take_news() -> bool:
	var fresh := _fresh
	_fresh = false
	return fresh


func _on_updated() -> void:
	_missed = true
	if _wanted:
		_wanted = false
		_read()


func _read() -> void:
	for joint in _bones.size():
		joints[joint] = skeleton.get_bone_global_pose(_bones[joint]) * _binds[joint]
	_missed = false
	_fresh = true
