extends OmniLight3D
## A light that flickers a little.

@onready var _energy := light_energy
@onready var _time := global_position.x  # so that no two flicker together


func _physics_process(delta: float) -> void:
	_time += delta
	light_energy = _energy * (1.0 + 0.03 * sin(7.0 * _time) + 0.02 * sin(17.0 * _time))
