@tool
class_name KeeneyeTarget
extends Node
## Makes its parent someone, or something, that a [KeeneyeSensor] can notice.
##
## Every mesh under the parent counts as one figure. A parent with no mesh, such as a first-person
## player, is seen as its collision shapes.

const KeWorlds := preload("worlds.gd")

## What it is. A sensor's [member KeeneyeSensor.foes] and [member KeeneyeSensor.clues] name kinds.
## Set it to "fallen guard" when a guard is knocked out, and other guards raise the alarm at it.
@export var kind := "player"
## The kind that it passes for, if any.
@export var disguise := ""
## Plain values that can be told by sight, such as [code]{"open": true}[/code] for a door.
@export var properties := {}
## Whether its collision shapes are seen as well as its meshes, as for a player who is only hands.
@export var show_collision_shapes := false:
	set(value):
		show_collision_shapes = value
		var world := KeWorlds.world_of(self)
		if world:
			world.refresh(self)


func _get_configuration_warnings() -> PackedStringArray:
	return [] if get_parent() is Node3D else ["Its parent must be a Node3D."]


## Makes a sound where its parent is. See [method KeeneyeWorld.make_sound].
func make_sound(loudness: float, tag := "") -> void:
	var world := KeWorlds.world_of(self)
	var parent := get_parent() as Node3D
	if world and parent:
		# A body's origin is often on the floor, or just under it.
		world.make_sound(parent.global_position + Vector3.UP * 0.1, loudness, tag, parent)
