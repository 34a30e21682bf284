extends SceneTree
## Runs the tests in cases/ whose names contain the user argument. Prints a line of JSON for each.


class Errors:
	extends Logger

	var given: PackedStringArray = []

	func _log_error(
		_function: String,
		file: String,
		line: int,
		code: String,
		rationale: String,
		_editor_notify: bool,
		error_type: int,
		_script_backtraces: Array[ScriptBacktrace]
	) -> void:
		given.append("%s:%d: %s %s" % [file, line, code, rationale])
		if error_type == ERROR_TYPE_SCRIPT:  # The test has stopped, and would be awaited for ever.
			Engine.get_main_loop().quit(1)


var _errors := Errors.new()


func _initialize() -> void:
	OS.add_logger(_errors)
	await process_frame
	var wanted := "".join(OS.get_cmdline_user_args())
	for file in DirAccess.get_files_at("res://cases"):
		var script: GDScript = load("res://cases/" + file) if file.ends_with(".gd") else null
		for method: Dictionary in script.get_script_method_list() if script else []:
			if (
				method.name.begins_with("test_")
				and (not wanted or wanted in file + ":" + method.name)
			):
				await _run(script, method.name)
	OS.remove_logger(_errors)
	quit()


func _run(script: GDScript, test: String) -> void:
	var stage: Node3D = script.new()
	_errors.given.clear()
	root.add_child(stage)
	await stage.call(test)
	var failures: PackedStringArray = stage.failures
	var expected: Array = stage.expected_errors
	stage.free()
	paused = false
	Engine.time_scale = 1.0
	await process_frame
	for part: String in expected:
		if part not in "\n".join(_errors.given):
			failures.append("no error said: " + part)
	for error in _errors.given:
		if not expected.any(error.contains):
			failures.append(error)
	print("RESULT ", JSON.stringify({name = test, failures = failures}))
