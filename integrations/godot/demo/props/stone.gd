extends RigidBody3D
## A thrown stone, which clatters where it first lands.

const LOUDNESS := 20.0  # metres

var _has_landed := false


func _on_body_entered(_body: Node) -> void:
	if not _has_landed:
		_has_landed = true
		KeeneyeWorld.of(self).make_sound(global_position + 0.1 * Vector3.UP, LOUDNESS, "stone")
		($Dust as CPUParticles3D).emitting = true
