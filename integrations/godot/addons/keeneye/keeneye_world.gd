class_name KeeneyeWorld
extends Node
## Mirrors its parent's tree for the [KeeneyeSensor]s in it, and runs the service that does their
## seeing. The game never waits for the service.
##
## Its clock is the game's: it stops while the tree is paused, and follows
## [member Engine.time_scale]. Nodes in the group "keeneye_ignore", and all under them, are unseen.

## The sensors have begun to sense. It is emitted once, a few seconds after the game's launch.
signal started
## The service is missing or has died. The same message has gone to the debugger.
signal failed(message: String)
## A service that died has been replaced, and the sensors have their state back.
signal restarted

const KeLink := preload("service/link.gd")
const KeMirror := preload("mirror/mirror.gd")
const KeOverlay := preload("overlay.gd")
const KePace := preload("pace.gd")
const KeRequest := preload("service/request.gd")
const KeSenses := preload("senses.gd")
const KeSensor := preload("keeneye_sensor.gd")
const KeWorlds := preload("worlds.gd")

const _FRAME_RATE := 60.0  # the most frames that are sent in a second
const _BETWEEN_BACKUPS := 1000  # milliseconds
const _MOST_FAILURES := 3  # in a row, after which the service is not started again
const _HEALTHY := 10_000  # milliseconds of work after which a service's death is not "in a row"
const _LONGEST_WAIT := 500  # milliseconds, in a game that is not in real time
const _MOST_NEWS := 4096
const _STALE := 1.0  # seconds after which a sound that no service was there for is dropped

# A service outlives its scene, so that the next one need not wait for another to start.
static var _spare: KeLink

## Shows each sensor's view, what stands out in it, and its meter.
@export var debug_overlay := false:
	set(value):
		debug_overlay = value
		_update_overlay()
## The render layers that sensors see.
@export_flags_3d_render var layers := 0xFFFFF

@export_group("Service")
## How often each sensor looks. This and the next two are read when the world enters the tree.
@export_range(1, 60, 0.1, "suffix:Hz") var look_rate := 10.0
## The processor threads that the service may use.
@export_range(1, 16) var threads := 1
## A file to record the game in, for [code]keeneye replay[/code].
@export_global_file var record_to := ""

## Whether the sensors are sensing.
var is_running := false
## The seconds of game time since the world began.
var time := 0.0
## The time that the sensors' readings are of. It is a little behind [member time].
var sensed_time := 0.0

var _link: KeLink
var _mirror: KeMirror
var _senses: KeSenses
var _overlay: CanvasLayer
var _has_started := false
var _failures := 0
var _running_since := 0
var _ticks := 0  # of physics, since the last frame was sent
var _first_serial := 0  # Results before this are of another scene, or of before a restore.
var _news: Array[Array] = []  # the type, fields and time of each message for the next frame
var _results: Array[KeLink.KeMessage] = []
var _requests: Dictionary[int, KeRequest] = {}
var _keys: Dictionary[int, String] = {}
var _backup := PackedByteArray()
var _backup_serial := 0
var _backed_up := 0
var _must_restore := false
var _pace := KePace.new()
var _is_stalled := false  # whether the last wait for the service was in vain


# Unlike _enter_tree(), this is still called if a game's script extends this one and has its own.
func _notification(what: int) -> void:
	if what == NOTIFICATION_ENTER_TREE:
		_attach()
	elif what == NOTIFICATION_EXIT_TREE:
		_detach()


func _attach() -> void:
	if get_parent().get_instance_id() in KeWorlds.by_root:
		push_error("keeneye: %s already has a KeeneyeWorld." % get_parent().get_path())
		return
	KeWorlds.by_root[get_parent().get_instance_id()] = self
	get_tree().process_frame.connect(_on_process_frame)
	get_tree().physics_frame.connect(_on_tick)
	_failures = 0
	_update_overlay()


func _detach() -> void:
	if KeWorlds.by_root.get(get_parent().get_instance_id()) != self:
		return
	KeWorlds.by_root.erase(get_parent().get_instance_id())
	get_tree().process_frame.disconnect(_on_process_frame)
	get_tree().physics_frame.disconnect(_on_tick)
	if _link and not _link.failure:
		_link.send(KeLink.KeType.RESET)
		_link.flush()
		_spare = _link
	_disconnect()


## The world that mirrors a node, or null.
static func of(node: Node) -> KeeneyeWorld:
	return KeWorlds.world_of(node)


## Makes a sound that carries [param loudness] metres in the open: 8 for a step, 40 for a shout.
## A [param tag] such as "gunshot" tells what it is. Leave out the guards' own footsteps.
func make_sound(position: Vector3, loudness: float, tag := "", maker: Node3D = null) -> void:
	var fields := {position = position, loudness = loudness, maker = maker}
	_post(KeLink.KeType.SOUND, fields.merged({tag = tag}) if tag else fields)


## Await it for all that the sensors know, as a [PackedByteArray] to keep in a saved game. While
## the service is not running, it is the last state that is known.
func save_state() -> Signal:
	var request := KeRequest.new(KeLink.KeType.SAVE, {}, _backup)
	return request.refuse() if _must_restore else _ask(request)


## Gives the sensors a state from [method save_state]. Sensors and targets are known by their paths.
func restore_state(state: PackedByteArray) -> void:
	_backup = state
	_backup_serial = 0
	_must_restore = true
	_results.clear()


## Works out bounced light again, in the background, after walls have changed. A scene with SDFGI,
## or a baked [LightmapGI] or [VoxelGI], is baked once with no call.
func bake_light() -> void:
	_post(KeLink.KeType.BAKE, {})


## Has a node's look sent with the next frame. In a large level, a new mesh or material on a piece
## of scenery can otherwise take a second or two to be found.
func refresh(node: Node) -> void:
	if _mirror:
		_mirror.note(node)


## For a game's tests: blocks until the service has answered every frame, and emits its signals.
## Called in each frame, it keeps a game that runs faster than real time from leaving it behind.
func catch_up() -> void:
	while _link and not _link.is_idle():
		OS.delay_usec(500)
		_on_frame()


## The sensors that are sensing.
func get_sensors() -> Array[Node3D]:
	var sensors: Array[Node3D] = []
	if _senses:
		sensors.assign(_senses.sensors())
	return sensors


func _is_paused() -> bool:
	var always := process_mode == PROCESS_MODE_ALWAYS or process_mode == PROCESS_MODE_WHEN_PAUSED
	return not can_process() or (get_tree().paused and not always)


func _on_tick() -> void:
	if not _is_paused():
		time += get_physics_process_delta_time()
		_ticks += 1
		if is_running:
			_senses.feel()


## This comes after the physics of a frame and before any [method Node._process], even in a pause.
func _on_process_frame() -> void:
	if _pace.is_ahead(get_process_delta_time()) and is_running:
		var deadline := Time.get_ticks_msec() + (0 if _is_stalled else _LONGEST_WAIT)
		while _link and not _link.is_idle() and Time.get_ticks_msec() < deadline:
			OS.delay_usec(500)
			_on_frame()
		_is_stalled = _link != null and not _link.is_idle()
	_pace.rest()
	if is_inside_tree():
		_on_frame()


func _on_frame() -> void:
	if not _link and _failures < _MOST_FAILURES:
		_launch()
	if not _link:
		return
	var link := _link
	var messages := link.receive()
	if link.welcomed and not link.failure:
		_send()
	link.flush()
	# From here on the game's own code runs, and it may take this node out of the tree.
	for message in messages:
		_take(message)
		if _link != link:
			return
	while _results and not (is_running and _is_paused()):
		_take_result(_results.pop_front())
		if _link != link:
			return
	if link.failure:
		_fail()


func _launch() -> void:
	var settings := {look_rate = look_rate, threads = threads}
	var arguments: PackedStringArray = []
	if record_to:
		arguments = ["--record", ProjectSettings.globalize_path(record_to)]
	if _spare and _spare.settings == settings and _spare.arguments == arguments:
		_link = _spare
	else:
		_link = KeLink.new(settings, arguments)
	_spare = null


func _send() -> void:
	if not _mirror:
		_mirror = KeMirror.new(get_parent(), _link, _keys)
		_senses = KeSenses.new(self, _link, _mirror)
		_first_serial = 0
		_news.assign(_news.filter(_is_still_news))
	var due := _ticks >= maxi(roundi(Engine.physics_ticks_per_second / _FRAME_RATE), 1)
	if _link.is_behind() or not (due or _must_restore or not _first_serial):
		return
	_mirror.layers = layers
	var frame := _mirror.update()
	if not frame:
		return
	_senses.update(frame, get_tree().paused or _is_paused())
	if _must_restore and _backup:
		_link.send(KeLink.KeType.RESTORE, {}, _backup)
	for news in _news:
		var fields := _resolved(news[1])
		if (
			fields.get("sensor") != 0
			and fields.get("speaker") != 0
			and fields.get("sensors") != [0]
		):
			_link.send(news[0], fields)
	_news.clear()
	var serial := _link.send(KeLink.KeType.FRAME, {}, frame.to_bytes(time))
	if _must_restore or not _first_serial:
		_first_serial = serial
	_must_restore = false
	_ticks = 0
	if is_running and Time.get_ticks_msec() - _backed_up >= _BETWEEN_BACKUPS:
		_backed_up = Time.get_ticks_msec()
		_backup_serial = _link.send(KeLink.KeType.SAVE)


func _is_still_news(news: Array) -> bool:
	return news[0] not in [KeLink.KeType.SOUND, KeLink.KeType.TOUCH] or time - news[2] < _STALE


## Fields with ids in place of nodes, which may not have had ids when the game named them.
func _resolved(fields: Dictionary) -> Dictionary:
	for name: String in fields:
		var value: Variant = fields[name]
		if name == "sensors":
			fields[name] = [_sensor_id(value[0])]
		elif name in ["sensor", "speaker"]:
			fields[name] = _sensor_id(value)
		elif name in ["maker", "entity", "target"]:
			fields[name] = _mirror.id_of(value) if is_instance_valid(value) else 0
		elif value is Vector3:
			fields[name] = [value.x, value.y, value.z]
	return fields


func _sensor_id(node: Variant) -> int:
	var is_ours: bool = is_instance_valid(node) and node is KeSensor and _senses.node_of(node._id)
	return node._id if is_ours else 0


func _take(message: KeLink.KeMessage) -> void:
	if message.type == KeLink.KeType.RESULT:
		if _first_serial and message.serial >= _first_serial and not _must_restore:
			_results.append(message)
	elif message.type == KeLink.KeType.STATE and message.serial == _backup_serial:
		_backup = message.data
	elif message.serial in _requests:
		var request := _requests[message.serial]
		_requests.erase(message.serial)
		request.answer(message)
	elif message.type == KeLink.KeType.ERROR:
		var node: Node = _mirror.node_of(message.serial) if _mirror else null
		node = _senses.node_of(message.serial) if _senses and not node else node
		var text := "keeneye: %s" % message.text
		if node and node.is_inside_tree():
			text = "keeneye: %s: %s" % [node.get_path(), message.text]
		if message.data.decode_u32(0) == 2:
			push_warning(text)
		else:
			push_error(text)


func _take_result(result: KeLink.KeMessage) -> void:
	sensed_time = result.data.decode_double(0)
	if not is_running:
		is_running = true
		_running_since = Time.get_ticks_msec()
		_results.push_front(result)
		var news := restarted if _has_started else started
		_has_started = true
		news.emit()
	else:
		var senses := _senses  # A handler may make this node let go of it.
		senses.take(result.data)


func _fail() -> void:
	var message := _link.failure
	if is_running and Time.get_ticks_msec() - _running_since > _HEALTHY:
		_failures = 0
	_failures = _failures + 1 if _link.welcomed or _has_started else _MOST_FAILURES
	var again := _failures < _MOST_FAILURES
	message += "\nIt is being restarted." if again else "\nThe sensors will sense nothing."
	push_error("keeneye: " + message)
	_disconnect()
	failed.emit(message)


func _disconnect() -> void:
	_link = null
	_mirror = null
	_senses = null
	is_running = false
	_must_restore = not _backup.is_empty()
	_results.clear()
	for request: KeRequest in _requests.values():
		request.refuse()
	_requests.clear()


func _update_overlay() -> void:
	if debug_overlay and not _overlay and is_inside_tree():
		_overlay = KeOverlay.new()
		add_child(_overlay, false, INTERNAL_MODE_BACK)
	elif _overlay and not debug_overlay:
		_overlay.queue_free()
		_overlay = null


# The rest is for the sensors and targets.


func _post(type: KeLink.KeType, fields: Dictionary) -> void:
	if _news.size() >= _MOST_NEWS:
		_news.pop_front()
	_news.append([type, fields, time])


func _ask(request: KeRequest) -> Signal:
	if not is_running or request.fields.get("sensor") == 0:
		return request.refuse()
	_requests[_link.send(request.type, request.fields)] = request
	_link.flush()
	return request.answered
