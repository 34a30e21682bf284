extends SceneTree
## Plays the guide's scene. Given a file as its user argument, it saves the guide's picture there.

const Stage := preload("stage.gd")

var _stage := Stage.new()  # only for its waiting
var _shots: Array[Image] = []


func _initialize() -> void:
	await process_frame
	var scene: Node3D = load("res://guide_root.gd").new()
	load("res://guide_nodes.gd").build(scene)
	root.add_child(scene)
	_stage.world.free()
	_stage.world = scene.get_node("Keeneye")
	var eyes: KeeneyeSensor = scene.get_node("Guard/Eyes")
	await _play(3.0)
	print("RESULT ", JSON.stringify({meter = eyes.meter, z = scene.get_node("Player").position.z}))
	Input.action_press("ui_down")
	await _play(2.4, false)
	Input.action_release("ui_down")
	await _play(1.0)
	print("RESULT ", JSON.stringify({level = eyes.level}))
	if _shots:
		var size := _shots[0].get_size()
		var pair := Image.create(2 * size.x + 4, size.y, false, _shots[0].get_format())
		for at in 2:
			pair.blit_rect(_shots[at], Rect2i(Vector2i.ZERO, size), Vector2i(at * (size.x + 4), 0))
		pair.save_png(OS.get_cmdline_user_args()[0])
	_stage.free()
	quit()


func _play(seconds: float, photographed := true) -> void:
	RenderingServer.render_loop_enabled = false
	await _stage.play(seconds)
	if photographed and OS.get_cmdline_user_args():
		var until := Time.get_ticks_msec() + 1000  # The overlay's views come in real time.
		await _stage.until(func() -> bool: return Time.get_ticks_msec() > until)
		RenderingServer.force_draw(false)
		_shots.append(root.get_texture().get_image())
