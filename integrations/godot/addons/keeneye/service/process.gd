extends RefCounted
## The `keeneye serve` process: where its program is, and what it has printed.

const SETTING := "keeneye/service/command"
const _SECRET_VARIABLE := "KEENEYE_SECRET"
const _KEPT_OUTPUT := 2000  # characters

var secret := Crypto.new().generate_random_bytes(16).hex_encode()
## 0 until the service listens.
var port := 0

var _program := ""
var _pid := -1
var _stdout: FileAccess
var _stderr: FileAccess
var _printed := ""
var _complaints := ""


## The program and its first arguments: the project's setting, else a bundle, else one on the PATH.
static func command() -> PackedStringArray:
	var chosen: Variant = ""
	if ProjectSettings.has_setting(SETTING):
		chosen = ProjectSettings.get_setting_with_override(SETTING)
	var words := PackedStringArray([chosen] if chosen is String else chosen)
	var in_project := OS.has_feature("editor")
	var folder := OS.get_executable_path().get_base_dir()
	if in_project:
		folder = ProjectSettings.globalize_path("res://")
	var bundle := OS.get_executable_path().get_base_dir().path_join("keeneye/keeneye")
	if _exists(folder.path_join("keeneye/keeneye")):
		bundle = folder.path_join("keeneye/keeneye")
	if words.is_empty() or not words[0]:
		return [bundle if _exists(bundle) else "keeneye"]
	var program := words[0].trim_prefix("res://")
	var is_local := program != words[0] or (program.is_relative_path() and "/" in program)
	words[0] = folder.path_join(program) if is_local else program
	# The setting may be a path on the developer's machine, which a player does not have.
	if not in_project and not _exists(words[0]) and _exists(bundle):
		return [bundle]
	return words


static func _exists(program: String) -> bool:
	var windows := OS.has_feature("windows")
	var folders := OS.get_environment("PATH").split(";" if windows else ":")
	for folder: String in [""] if program.is_absolute_path() else Array(folders):
		for ending: String in ["", ".exe"] if windows else [""]:
			if FileAccess.file_exists(folder.path_join(program) + ending):
				return true
	return false


## Returns why it could not, or "".
func launch(options: PackedStringArray) -> String:
	var words := command()
	_program = words[0]
	if not _exists(_program):
		return (
			(
				'The service "%s" was not found. Install keeneye and give its path in the project '
				+ 'setting "%s", or put its bundle beside the game.'
			)
			% [_program, SETTING]
		)
	var arguments := words.slice(1)
	arguments.append_array(["serve", "--game", str(OS.get_process_id())])
	arguments.append_array(options)
	# Other users of the machine can read a process's arguments, but not its environment.
	OS.set_environment(_SECRET_VARIABLE, secret)
	var pipes := OS.execute_with_pipe(_program, arguments, false)
	OS.unset_environment(_SECRET_VARIABLE)
	if pipes.is_empty():
		return 'The service "%s" could not be run.' % _program
	_pid = pipes.pid
	_stdout = pipes.stdio
	_stderr = pipes.stderr
	return ""


## Empties its pipes, which would stall it if they filled up. Returns whether it still runs.
func poll() -> bool:
	if _pid < 0:
		return false
	if not OS.is_process_running(_pid):
		_pid = -1
	_printed = (_printed + _drained(_stdout)).right(_KEPT_OUTPUT)
	_complaints = (_complaints + _drained(_stderr)).right(_KEPT_OUTPUT)
	if not port:
		var found := RegEx.create_from_string("(?m)^port (\\d+)\\r?\\n").search(_printed)
		port = found.get_string(1).to_int() if found else 0
	return _pid >= 0


func stop() -> void:
	if poll():
		OS.kill(_pid)
		_pid = -1


## A sentence about it, followed by its last words, if it had any.
func report(what_happened: String) -> String:
	return ('The service "%s" %s.\n%s' % [_program, what_happened, _complaints]).strip_edges()


func _drained(pipe: FileAccess) -> String:
	var waiting := pipe.get_length()
	return pipe.get_buffer(waiting).get_string_from_utf8() if waiting > 0 else ""
