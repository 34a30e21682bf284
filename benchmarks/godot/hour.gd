extends "crowd.gd"
## Memory over an hour's frames, in which guards, props, lights and materials come and go.


func main() -> void:
	world.look_rate = 2.0
	populate(2, 5, 10, 10)
	var body := thief()
	var visitors := put(Node3D.new())
	await play(0.2)
	for frame in 60 * 3600 + 1:
		animate()
		body.position = Vector3(10 * sin(frame / 300.0), 0, 10 * cos(frame / 170.0))
		if frame % 120 == 60:
			visitors.free()
			visitors = put(Node3D.new())
			put(OmniLight3D.new(), Vector3.UP, guard(body.position + Vector3.BACK * 5, visitors))
			var crate := box(Vector3.ONE * randf(), Vector3.ZERO, visitors)
			crate.mesh.material.albedo_texture = GradientTexture2D.new()
			world.make_sound(body.position, 20.0, "footstep", body)
		await get_tree().process_frame
		if frame % 10 == 0:
			world.catch_up()
		if frame % (60 * 600) == 0:
			_report(frame / 3600.0)


func _report(minutes: float) -> void:
	var resident := []
	OS.execute("ps", ["-o", "rss=", "-p", str(world._link._process._pid)], resident)
	var result := {
		minutes = minutes,
		godot = OS.get_static_memory_usage() / 1e6,
		objects = Performance.get_monitor(Performance.OBJECT_COUNT),
		service = resident[0].strip_edges().to_int() * 1024 / 1e6,
	}
	print("RESULT ", JSON.stringify(result))
