extends SceneTree
## Runs the `main` of the stage whose script is named in the environment variable STAGE.


func _initialize() -> void:
	await process_frame
	var stage: Node3D = load("res://%s.gd" % OS.get_environment("STAGE")).new()
	root.add_child(stage)
	await stage.main()
	quit()
