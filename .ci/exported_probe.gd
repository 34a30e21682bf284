extends Node
## An autoload for .ci/exported. Far above the game's level, it shows a sensor a glowing target.


func _ready() -> void:
	var sensor := KeeneyeSensor.new()
	sensor.position.y = 200.0
	var glow := StandardMaterial3D.new()
	glow.emission_enabled = true
	glow.emission = Color.RED
	var target := MeshInstance3D.new()
	target.mesh = BoxMesh.new()
	target.material_override = glow
	target.position = sensor.position + 3.0 * Vector3.FORWARD
	target.add_child(KeeneyeTarget.new())

	await get_tree().process_frame
	var world: KeeneyeWorld = get_tree().root.find_children("*", "KeeneyeWorld", true, false)[0]
	world.failed.connect(func(_message: String) -> void: get_tree().quit(1))
	world.get_parent().add_child(sensor)
	world.get_parent().add_child(target)
	await world.started
	print("the sensors started after %d ms" % Time.get_ticks_msec())
	await sensor.level_changed
	print("a guard noticed the probe")
	get_tree().quit()
