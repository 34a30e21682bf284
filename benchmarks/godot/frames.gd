extends "crowd.gd"
## The add-on's time on the main thread. The user arguments are those of `populate`.
##
## The service answers each frame before the next, so that none is skipped, which would be cheaper.


func main() -> void:
	populate.callv(Array(OS.get_cmdline_user_args()).map(type_convert.bind(TYPE_INT)))
	thief()
	await play(0.2)
	get_tree().process_frame.disconnect(world._on_process_frame)
	get_tree().physics_frame.disconnect(world._on_tick)
	var updated: Array[Callable] = []
	for skeleton in _skeletons:
		var own: Callable = skeleton.skeleton_updated.get_connections()[0].callable
		skeleton.skeleton_updated.disconnect(own)
		skeleton.skeleton_updated.connect(func() -> void: updated.append(own))
	var times: Array[int] = []
	var service := str(world._link._process._pid)
	var served := -_time_of(service)
	for _frame in 360:
		animate()
		await get_tree().process_frame
		var before := _processor_time()
		var start := _processor_time()
		for handler in updated:
			handler.call()
		world._on_tick()
		world._on_frame()
		times.append(_processor_time() - start - (start - before))
		updated.clear()
		while not world._link.is_idle() and not world._link._socket.get_available_bytes():
			OS.delay_usec(500)
	times = times.slice(120)
	times.sort()
	served += _time_of(service)
	var result := {median = times[120] / 1e6, high = times[228] / 1e6, service = served / 6e9}
	print("RESULT ", JSON.stringify(result))
	get_tree().process_frame.connect(world._on_process_frame)
	get_tree().physics_frame.connect(world._on_tick)


## This thread's, in nanoseconds. Linux brings the count up to date when the thread sleeps.
func _processor_time() -> int:
	OS.delay_usec(1)
	return _first_number("/proc/thread-self/schedstat")


func _time_of(process: String) -> int:
	var total := 0
	for thread in DirAccess.get_directories_at("/proc/%s/task" % process):
		total += _first_number("/proc/%s/task/%s/schedstat" % [process, thread])
	return total


func _first_number(path: String) -> int:
	return FileAccess.open(path, FileAccess.READ).get_line().get_slice(" ", 0).to_int()
