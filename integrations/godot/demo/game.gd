class_name Game
extends Node3D
## The rules: take the chalice, reach the gate, and do not get caught.

signal ended(won: bool)

@onready var world: KeeneyeWorld = $KeeneyeWorld
@onready var thief: Thief = $Thief
@onready var _hud: Hud = $Hud
@onready var _chalice: Area3D = $Chalice
@onready var _exit: Area3D = $Exit


func _ready() -> void:
	if RenderingServer.get_video_adapter_type() != RenderingDevice.DEVICE_TYPE_CPU:
		get_viewport().msaa_3d = Viewport.MSAA_4X  # A software Vulkan driver may crash on it.
	for guard: Guard in $Guards.get_children():
		guard.caught_thief.connect(_end.bind(guard))
	# The game need not wait for the service, but the thief would get a head start.
	get_tree().paused = true
	_hud.announce("The guards are waking", "A first run from source takes a few minutes.")
	world.failed.connect(func(message: String) -> void: _hud.announce("No senses", message))
	world.restarted.connect(_hud.announce.bind("", ""))
	await world.started
	get_tree().paused = false
	_hud.announce("", "")
	_hud.set_goal("Steal the chalice", _chalice)


func _on_chalice_body_entered(_body: Node3D) -> void:
	_chalice.queue_free()
	_exit.set_deferred(&"monitoring", true)
	_hud.set_goal("Escape by the east gate", _exit)


func _on_exit_body_entered(_body: Node3D) -> void:
	_end(null)


func _end(captor: Guard) -> void:
	if get_tree().paused:
		return
	get_tree().paused = true
	_hud.set_goal("", null)
	_hud.announce("Caught" if captor else "You got away", "Press R to play again.")
	ended.emit(captor == null)
	if captor:
		var why: Dictionary = await captor.sensor.explain()
		if why:
			_hud.show_evidence(why.image, why.text)
