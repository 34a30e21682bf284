extends RefCounted
## Tells whether the game's clock has left the real one behind, as it does with --fixed-fps.
##
## Such a game is a test or a recording, and would be over before the service had answered.

const _FRAMES := 5  # in a row, each as long as the last and over in half of that time

var _delta := 0.0
var _count := 0
var _rested_at := 0  # microseconds


## Call it at the start of each frame, with that frame's delta.
func is_ahead(delta: float) -> bool:
	var real := (Time.get_ticks_usec() - _rested_at) / 1e6
	var unscaled := delta / maxf(Engine.time_scale, 1.0)
	_count = _count + 1 if delta == _delta and real < unscaled / 2 else 0
	_delta = delta
	return _count >= _FRAMES


## Call it after any waiting, which is not the game's own time.
func rest() -> void:
	_rested_at = Time.get_ticks_usec()
