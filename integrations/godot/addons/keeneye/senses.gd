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
const _OVERLAP := 0.45  # metres between origins, at which no wall could stand between two bodies
const _FOES_A_FRAME := 5  # that each guard is tested against
const _BETWEEN_TOUCHES := 0.1  # seconds

var _world: Node
var _link: KeLink
var _mirror: KeMirror
var _seats: Dictionary[int, KeSeat] = {}  # by the instance id of the sensor
var _by_id: Dictionary[int, KeSeat] = {}  # by its own id and by its profile's
var _settings := KeSweep.new(10.0)
var _readings := KeSweep.new(45.0)
var _frames := 0
# The latest result: its number, the sensor of each of its rows, and who has been given theirs.
var _result := PackedByteArray()
var _results := 0
var _places := 0
var _meter_owners := PackedInt64Array()
var _place_owners := PackedInt64Array()
var _read: Array[KeSeat] = []


## What the service has been told of one sensor.
class KeSeat:
	var sensor: KeSensor
	var id := 0  # while it is on
	var profile_id := 0
	var profile := {}
	var body: KeEntity
	var transform: Transform3D
	var touched := -INF
	var read := 0  # the number of the result that it was last given
	var level := 0  # in that result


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
			_follow(seat, frame, paused)
		elif is_instance_valid(sensor):
			_unseat(sensor.get_instance_id())
	_mirror.departures.clear()
	_mirror.arrivals.clear()
	var seats := _seats.values()
	var foes := _mirror.posed_foes
	var stride := _mirror.get_stride()
	_frames += 1
	for at: int in range(_frames % stride, seats.size(), stride):
		var seat: KeSeat = seats[at]
		_follow(seat, frame, paused)
		for turn in mini(foes.size(), _FOES_A_FRAME) if seat.body else 0:
			_feel_overlap(seat.body, foes[(_frames * _FOES_A_FRAME + turn) % foes.size()])
	if _mirror.is_turn(0):
		_settings.run(_retune)


## Reports each foe that a guard has walked into, or that has walked into a guard.
func feel() -> void:
	for body: Variant in _mirror.walkers:
		if not is_instance_valid(body) or not body.is_on_wall() or not body.is_inside_tree():
			continue
		var figure := _mirror.figure_of(body)
		for at: int in body.get_slide_collision_count():
			var collider := body.get_slide_collision(at).get_collider() as Node3D
			var other := _mirror.figure_of(collider)
			# A body keeps its last collisions until it moves again, however far the other has gone.
			if other and _are_in_contact(body, collider):
				_touch(figure, other)
				_touch(other, figure)


## Takes a result's meters and places, and then emits its signals. In a crowd, a sensor that has no
## signal may wait a few frames for its meter.
func take(result: PackedByteArray) -> void:
	var events := _HEADER + _METER * result.decode_u32(8)
	var sounds := events + _EVENT * result.decode_u32(12)
	var places := sounds + _HEARD * result.decode_u32(16)
	_result = result
	_results += 1
	_places = places
	_meter_owners = _owners(_HEADER, events, _METER)
	_place_owners = _owners(places, result.size(), _PLACE)
	_read.clear()
	for id in _owners(events, sounds, _EVENT) + _owners(sounds, places, _HEARD):
		if id in _by_id:
			_read_out(_by_id[id])
	_readings.run(_read_out)
	for at: int in range(sounds, places, _HEARD):
		var sensor := _listener(result.decode_s64(at))
		if sensor:
			var place := _vector(result, at + 24)
			sensor.heard.emit(place, result.decode_float(at + 40), _tag(result, at + 48))
	for at: int in range(events, sounds, _EVENT):
		_take_event(result, at)
	for seat in _read:  # A restored state brings its levels with no events.
		if is_instance_valid(seat.sensor) and seat.sensor.level != _LEVELS[seat.level]:
			_set_level(_listener(seat.id), seat.level)


func _follow(seat: KeSeat, frame: KeFrame, paused: bool) -> void:
	var sensor := seat.sensor
	var transform := sensor.global_transform
	if not (sensor.enabled and (paused or sensor.can_process())):
		_switch_off(seat)
	elif seat.id and sensor._id != seat.id:  # A nearer world has come, and taken it over.
		_unseat(sensor.get_instance_id())
	elif not seat.id or transform != seat.transform:
		if not seat.id:
			_switch_on(seat)
		seat.transform = transform
		frame.move(seat.id, transform)


## Bodies that have no collision between them still touch when one stands in the other.
func _feel_overlap(guard: KeEntity, foe: KeEntity) -> void:
	var gap := foe.transform.origin - guard.transform.origin
	if gap.x * gap.x + gap.z * gap.z < _OVERLAP * _OVERLAP and absf(gap.y) < 1.0:
		if foe != guard and foe.root.is_visible_in_tree():
			_touch(guard, foe)


func _are_in_contact(body: CharacterBody3D, other: Node3D) -> bool:
	var toward := body.global_position.direction_to(other.global_position) * 0.2
	var hit := KinematicCollision3D.new()
	if body.test_move(body.global_transform, toward, hit, 0.001, true, 6):
		for at in hit.get_collision_count():
			if hit.get_collider(at) == other:
				return true
	return false


func _touch(guard: KeEntity, toucher: KeEntity) -> void:
	var time: float = _world.time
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
	seat.sensor._last_change = 0
	_by_id[seat.id] = seat
	_by_id[seat.profile_id] = seat
	_readings.add(seat)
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
	_readings.erase(seat)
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


## Gives a sensor its rows of the latest result. Returns the cost, for a sweep.
func _read_out(seat: KeSeat) -> float:
	var sensor := _listener(seat.id)
	if not sensor or seat.read == _results:
		return 0.0
	seat.read = _results
	_clear(sensor)
	var row := _meter_owners.find(seat.id)
	seat.level = 0
	if row >= 0:  # A sensor's highest meter comes first.
		var at := _HEADER + _METER * row
		sensor.target = _mirror.node_of(_result.decode_s64(at + 8))
		sensor.meter = _result.decode_float(at + 16)
		sensor.in_sight = _result[at + 21] != 0
		sensor.cause = _CAUSES[_result[at + 22]]
		sensor.last_known_position = _vector(_result, at + 24)
		sensor.uncertainty = _result.decode_float(at + 36)
		sensor.last_known_velocity = _vector(_result, at + 40)
		sensor.tag = _tag(_result, at + 56)
	var cost := 1.0 if row < 0 else 5.0
	while row >= 0:
		seat.level = maxi(seat.level, _result[_HEADER + _METER * row + 20])
		row = _meter_owners.find(seat.id, row + 1)
	row = _place_owners.find(seat.id)
	while row >= 0:
		sensor.search_places.append(_vector(_result, _places + _PLACE * row + 8))
		row = _place_owners.find(seat.id, row + 1)
		cost += 1.0
	_read.append(seat)
	return cost


## The sensor of each row of a table.
func _owners(start: int, end: int, size: int) -> PackedInt64Array:
	var owners := PackedInt64Array()
	for at: int in range(start, end, size):
		owners.append(_result.decode_s64(at))
	return owners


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
