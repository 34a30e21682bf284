extends "player.gd"
## Plays the demo in several ways, and prints a line of JSON for each.

const BEFORE_LAMP := Vector2(-10.3, 4.5)


func _initialize() -> void:
	await process_frame
	for play: Callable in [_keep_to_the_dark, _walk_in_the_light, _wait_and_throw, _hide_in_view]:
		await begin()
		await play.call()
	game.free()
	quit()


func _keep_to_the_dark() -> void:
	await go([BEFORE_LAMP, Vector2(-10.3, -10.5)], "crouch")
	_report("crouched past the lamp")
	await go([Vector2(-8, -11), Vector2(-1.8, -10.9)], "crouch")
	tap("use")
	await go([Vector2(0, -10.8), Vector2(7, -11.2), Vector2(12, -10.5)], "crouch")
	_report("kept to the dark")


func _walk_in_the_light() -> void:
	await go([BEFORE_LAMP])
	await wait(0.5)
	_report("stood at the lamp")
	await go([Vector2(-2, 3), Vector2(-2, -7), Vector2(0, -10), Vector2(12, -10.5)])
	_report("walked in the light")
	var evidence: Control = game.get_node("Hud").get_node("%Evidence")
	for _try in 3000:
		if evidence.visible:
			_report("was shown why")
			break
		OS.delay_msec(20)
		await process_frame


func _wait_and_throw() -> void:
	await wait(20.0)
	_report("stayed outside")
	tap("throw")
	await wait(2.0)
	_report("threw a stone")


## Six metres in front of the sentry, with nothing between them.
func _hide_in_view() -> void:
	var lamp: Lamp = game.get_node("Courtyard/Lamps/Cloister")
	var sentry: Guard = game.get_node("Guards/Sentry")
	sentry.set_physics_process(false)
	lamp.toggle()
	hold("crouch")
	await wait(1.0)
	sentry.sensor.stand_down()
	await wait(0.5)
	sentry.look_at_from_position(Vector3(-5, 0, 4.5), Vector3(-11, 0, 4.5))
	game.thief.position = Vector3(-11, 0, 4.5)
	changes.clear()
	await wait(4.0)
	_report("hid under a dark lamp")
	tap("use")
	await wait(2.0)
	_report("lit the lamp")


func _report(name: String) -> void:
	print("RESULT ", JSON.stringify({name = name, outcome = outcome, changes = changes}))
	changes.clear()
