extends "crowd.gd"
## The real time from a thief's appearing to the signal, for a guard who reacts at once.


func main() -> void:
	populate.callv(Array(OS.get_cmdline_user_args()).map(type_convert.bind(TYPE_INT)))
	var post := Vector3(100, 0, 0)
	var sensor := guard(post)
	sensor.reaction_delay = 0.0
	sensor.observance = 1000.0
	var body := thief(post + AHEAD)
	body.hide()
	await play(0.2)
	get_tree().physics_frame.connect(animate)
	var times: Array[int] = []
	for trial in 30:
		await get_tree().create_timer(0.3 + trial * 0.0037).timeout  # Each meets another phase.
		var start := Time.get_ticks_msec()
		body.show()
		await sensor.level_changed
		times.append(Time.get_ticks_msec() - start)
		body.hide()
		await get_tree().create_timer(0.2).timeout
		sensor.stand_down()
		await sensor.level_changed
	times.sort()
	print("RESULT ", JSON.stringify({median = times[15], most = times[-1]}))
