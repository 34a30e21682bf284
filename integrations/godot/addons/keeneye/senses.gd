extends RefCounted
## Keeps the service's sensors like a world's, and hands them its results.

const KeEntity := preload("mirror/entity.gd")
const KeFrame := preload("service/frame.gd")
const KeLink := preload("service/link.gd")
const KeMirror := preload("mirror/mirror.gd")
const KeSensor := preload("keeneye_sensor.gd")
const KeSweep := preload("mirror/sweep.gd")
const KeWorlds := preload("worlds.gd")

const _LEVELS: Array[String] = ["unaware", "curious", "searching", "alert"]
const _CAUSES: Array[String] = [
	"", "sight", "shadow", "light", "sound", "touch", "clue", "ally", "order"
]
const _NOTICED := 0
const _LOST := 1
const _LEVEL := 3
# The bytes of a result's header, and of a row in each of its tables.
const _HEADER := 24
const _METER := 88
const _EVENT := 80
const _HEARD := 80
const _PLACE := 24
const _BETWEEN_TOUCHES := 0.1  # seconds

var _world: Node
var _link: KeLink
var _mirror: KeMirror
var _seats: Dictionary[int, KeSeat] = {}  # by the instance id of the sensor
var _by_id: Dictionary[int, KeSeat] = {}  # by its own id and by its profile's
var _settings := KeSweep.new(30.0)
var _aware: Dictionary[KeSeat, bool] = {}


## What the service has been told of one sensor.
class KeSeat:
	var sensor: KeSensor
	var id := 0  # while it is on
	var profile_id := 0
	var profile := {}
	var body: KeEntity
	var transform: Transform3D
	var touched := -INF


func _init(world: Node, link: KeLink, mirror: KeMirror) -> void:
	_world = world
	_link = link
	_mirror = mirror


func sensors() -> Array[KeSensor]:
	var found: Array[KeSensor] = []
	for seat: KeSeat in _seats.values():
		if seat.id and is_instance_valid(seat.sensor):
			found.append(seat.sensor)
	return found


func node_of(id: int) -> Node:
	return _by_id[id].sensor if id in _by_id and is_instance_valid(_by_id[id].sensor) else null


## Call it after [method Mirror.update], so that every sensor that is left is in the tree.
func update(frame: KeFrame, paused: bool) -> void:
	for instance_id in _mirror.departures:
		_unseat(instance_id)
	for sensor: Variant in _mirror.arrivals:
		if is_instance_valid(sensor) and KeWorlds.world_of(sensor) == _world:
			var seat: KeSeat = _seats.get_or_add(sensor.get_instance_id(), KeSeat.new())
			seat.sensor = sensor
			_settings.add(seat)
			if seat.id:
				_define(seat)
		elif is_instance_valid(sensor):
			_unseat(sensor.get_instance_id())
	_mirror.departures.clear()
	_mirror.arrivals.clear()
	for seat: KeSeat in _seats.values():
		var sensor := seat.sensor
		var transform := sensor.global_transform
		if not (sensor.enabled and (paused or sensor.can_process())):
			_switch_off(seat)
		elif not seat.id or transform != seat.transform:
			if not seat.id:
				_switch_on(seat)
			seat.transform = transform
			frame.move(seat.id, transform)
	_settings.run(_retune)


## Reports each foe that a guard has walked into, or that has walked into a guard.
func feel(time: float) -> void:
	for figure: KeEntity in _mirror.figures.values():
		var body := figure.root as CharacterBody3D if is_instance_valid(figure.root) else null
		if not body or not (figure.target or body.is_on_wall()):
			continue
		for at in body.get_slide_collision_count():
			var collider := body.get_slide_collision(at).get_collider() as Node3D
			var other := _mirror.figure_of(collider) if collider is not StaticBody3D else null
			# A body keeps its last collisions until it moves again, however far the other has gone.
			if other and _are_in_contact(body, collider):
				_touch(figure, other, time)
				_touch(other, figure, time)


## Takes a result's meters and places, and then emits its signals.
func take(result: PackedByteArray) -> void:
	var events := _HEADER + _METER * result.decode_u32(8)
	var sounds := events + _EVENT * result.decode_u32(12)
	var places := sounds + _HEARD * result.decode_u32(16)
	var levels := _take_meters(result, events)
	for at: int in range(places, places + _PLACE * result.decode_u32(20), _PLACE):
		var sensor := _listener(result.decode_s64(at))
		if sensor:
			sensor.search_places.append(_vector(result, at + 8))
	for at: int in range(sounds, places, _HEARD):
		var sensor := _listener(result.decode_s64(at))
		if sensor:
			var place := _vector(result, at + 24)
			sensor.heard.emit(place, result.decode_float(at + 40), _tag(result, at + 48))
	for at: int in range(events, sounds, _EVENT):
		_take_event(result, at)
	for id: int in levels:  # A restored state brings its levels with no events.
		_set_level(_listener(id), levels[id])


func _are_in_contact(body: CharacterBody3D, other: Node3D) -> bool:
	var toward := body.global_position.direction_to(other.global_position) * 0.2
	var hit := KinematicCollision3D.new()
	if body.test_move(body.global_transform, toward, hit, 0.001, true, 6):
		for at in hit.get_collision_count():
			if hit.get_collider(at) == other:
				return true
	return false


func _touch(guard: KeEntity, toucher: KeEntity, time: float) -> void:
	if not is_instance_valid(toucher.target):
		return
	for seat: KeSeat in _seats.values():
		if seat.body == guard and seat.id and time - seat.touched >= _BETWEEN_TOUCHES:
			if is_instance_valid(seat.sensor) and toucher.target.kind in seat.sensor.foes:
				seat.touched = time
				seat.sensor.touch(toucher.root)


func _switch_on(seat: KeSeat) -> void:
	seat.id = KeLink.new_id()
	seat.profile_id = KeLink.new_id()
	seat.sensor._id = seat.id
	_by_id[seat.id] = seat
	_by_id[seat.profile_id] = seat
	_aware[seat] = true
	# With defaults first, a setting that is refused does not leave the guard blind.
	_link.send(KeLink.KeType.PROFILE, {id = seat.profile_id})
	seat.profile = {}
	_retune(seat)
	_define(seat)


func _define(seat: KeSeat) -> void:
	seat.body = _mirror.body_of(seat.sensor)
	var fields := {id = seat.id, profile = seat.profile_id, key = _mirror.key_of(seat.sensor)}
	seat.sensor._label = (seat.body.root if seat.body else seat.sensor).name
	fields.name = seat.sensor._label
	fields.owner = seat.body.id if seat.body else 0
	_link.send(KeLink.KeType.SENSOR, fields)


func _retune(seat: KeSeat) -> float:
	var profile := seat.sensor._profile()
	if seat.id and profile != seat.profile:
		seat.profile = profile
		_link.send(KeLink.KeType.PROFILE, profile.merged({id = seat.profile_id}))
		for kind in seat.sensor.foes:
			_mirror.foes[kind] = true
	return 10.0


func _switch_off(seat: KeSeat) -> void:
	if not seat.id:
		return
	_link.send(KeLink.KeType.REMOVE, {ids = [seat.id, seat.profile_id]})
	_by_id.erase(seat.id)
	_by_id.erase(seat.profile_id)
	_aware.erase(seat)
	if is_instance_valid(seat.sensor) and seat.sensor._id == seat.id:
		var sensor := seat.sensor
		sensor._id = 0
		_clear(sensor)
		if sensor.level != _LEVELS[0]:
			sensor.level = _LEVELS[0]
			if sensor.is_inside_tree():  # A handler might free nodes that are being gone through.
				sensor.level_changed.emit.call_deferred(sensor.level)
	seat.id = 0


func _unseat(instance_id: int) -> void:
	if instance_id in _seats:
		_switch_off(_seats[instance_id])
		_settings.erase(_seats[instance_id])
		_seats.erase(instance_id)


## Returns the level of each sensor that is or was aware, by its id.
func _take_meters(result: PackedByteArray, end: int) -> Dictionary[int, int]:
	var levels: Dictionary[int, int] = {}
	for seat: KeSeat in _aware:
		if is_instance_valid(seat.sensor):
			_clear(seat.sensor)
			levels[seat.id] = 0
	_aware.clear()
	var previous := 0
	for at: int in range(_HEADER, end, _METER):
		var id := result.decode_s64(at)
		var sensor := _listener(id)
		if not sensor:
			continue
		levels[id] = maxi(levels.get(id, 0), result[at + 20])
		if id != previous:  # A sensor's highest meter comes first.
			previous = id
			_aware[_by_id[id]] = true
			sensor.target = _mirror.node_of(result.decode_s64(at + 8))
			sensor.meter = result.decode_float(at + 16)
			sensor.in_sight = result[at + 21] != 0
			sensor.cause = _CAUSES[result[at + 22]]
			sensor.last_known_position = _vector(result, at + 24)
			sensor.uncertainty = result.decode_float(at + 36)
			sensor.last_known_velocity = _vector(result, at + 40)
			sensor.tag = _tag(result, at + 56)
	return levels


func _take_event(result: PackedByteArray, at: int) -> void:
	var id := result.decode_s64(at)
	var sensor := _listener(id)
	if not sensor:
		return
	var target := _mirror.node_of(result.decode_s64(at + 8))
	var cause := _CAUSES[result[at + 47]]
	match result[at + 44]:
		_NOTICED:
			sensor.noticed.emit(target, _vector(result, at + 32), cause)
		_LOST:
			sensor.lost.emit(target, _vector(result, at + 32), cause)
		_LEVEL:
			if sensor.level != _LEVELS[result[at + 46]]:
				sensor._last_change = result.decode_s64(at + 16)
				sensor.cause = cause
				sensor.tag = _tag(result, at + 48)
				_set_level(sensor, result[at + 46])


func _set_level(sensor: KeSensor, level: int) -> void:
	if sensor and sensor.level != _LEVELS[level]:
		sensor.level = _LEVELS[level]
		sensor.level_changed.emit(sensor.level)


## The sensor with this id, unless the game has got rid of it, as any signal's handler may.
func _listener(id: int) -> KeSensor:
	var seat: KeSeat = _by_id.get(id)
	if not seat or not is_instance_valid(seat.sensor):
		return null
	var sensor := seat.sensor
	var is_there := sensor.is_inside_tree() and not sensor.is_queued_for_deletion()
	return sensor if is_there and sensor.enabled else null


func _clear(sensor: KeSensor) -> void:
	sensor.meter = 0.0
	sensor.target = null
	sensor.in_sight = false
	sensor.search_places = PackedVector3Array()


func _vector(bytes: PackedByteArray, at: int) -> Vector3:
	return Vector3(bytes.decode_float(at), bytes.decode_float(at + 4), bytes.decode_float(at + 8))


func _tag(bytes: PackedByteArray, at: int) -> String:
	return bytes.slice(at, at + 32).get_string_from_utf8() if bytes[at] else ""
