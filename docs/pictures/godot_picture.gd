extends "../../tests/integrations/godot/demo/player.gd"
## Draws godot.jpg. Open the demo in the editor once, and then run this from the repository's root:
##
##     godot --path integrations/godot/demo --rendering-method gl_compatibility \
##         --fixed-fps 10 --script "$PWD/docs/pictures/godot_picture.gd"


func _initialize() -> void:
	RenderingServer.render_loop_enabled = false
	await process_frame
	await begin()
	tap("overlay")
	game.get_node("Guards/Torchbearer").position = Vector3(-6.5, 0, -5.5)  # to be in the picture
	await go([Vector2(-10.3, 4.4)])
	while not changes:
		await wait(0.05)
	paused = true
	for _frame in 10:  # for the overlay to fetch each view
		OS.delay_msec(40)
		await process_frame
	game.get_node("Hud").hide()
	var camera := Camera3D.new()
	game.add_child(camera)
	camera.fov = 55.0
	camera.look_at_from_position(Vector3(-3.0, 2.6, 8.6), Vector3(-6.6, 1.85, 1.5))
	camera.make_current()
	RenderingServer.render_loop_enabled = true
	for _frame in 2:
		await RenderingServer.frame_post_draw
	var folder: String = get_script().resource_path.get_base_dir()
	root.get_texture().get_image().save_jpg(folder.path_join("godot.jpg"), 0.88)
	quit()
