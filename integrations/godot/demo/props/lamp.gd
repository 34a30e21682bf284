class_name Lamp
extends Area3D
## A lantern that can be put out. Nothing tells the guards: they see the light change, or do not.

@onready var _flame: Node3D = $Flame


func is_lit() -> bool:
	return _flame.visible


func toggle() -> void:
	_flame.visible = not _flame.visible
