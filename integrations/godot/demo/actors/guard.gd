class_name Guard
extends CharacterBody3D
## A guard who acts on what its [KeeneyeSensor] says. It has no reference to the thief.

signal caught_thief

const WALK_SPEED := 1.3
const RUN_SPEED := 4.2
const TURN_RATE := 3.5  # radians a second
const PAUSE := 3.0  # seconds at each stop
const SHOUT_RANGE := 18.0

## The points that it walks round. With none, it keeps its post.
@export var route: Path3D

var _stop := 0  # on its route
var _waited := 0.0
var _lead := Vector3.INF  # the last known position that it has acted on
var _search_place := Vector3.ZERO

@onready var sensor: KeeneyeSensor = %KeeneyeSensor
@onready var _agent: NavigationAgent3D = $NavigationAgent3D
@onready var _animation: AnimationPlayer = $Figure/AnimationPlayer
@onready var _reach: Area3D = $Reach
@onready var _post := global_transform


func _physics_process(delta: float) -> void:
	match sensor.level:
		"unaware":
			_patrol(delta)
		"curious":
			_stand(&"idle")
			_face(sensor.last_known_position, delta)
		"searching":
			_search(WALK_SPEED, delta)
		"alert":
			_chase(delta)
	velocity += get_gravity() * delta
	move_and_slide()


func _patrol(delta: float) -> void:
	if not route:
		if _go_to(_post.origin, WALK_SPEED, delta):
			_stand(&"idle")
			_face(global_position - _post.basis.z, delta)
	elif _go_to(route.to_global(route.curve.get_point_position(_stop)), WALK_SPEED, delta):
		_stand(&"idle")
		if _has_waited(delta):
			_stop = (_stop + 1) % route.curve.point_count


## Goes to where it last sensed something, and then to the places that the sensor suggests.
func _search(speed: float, delta: float) -> void:
	if sensor.last_known_position.distance_to(_lead) > 1.0:
		_lead = sensor.last_known_position
		_search_place = _lead
		_waited = 0.0
	if _go_to(_search_place, speed, delta):
		_stand(&"look")
		if _has_waited(delta) and sensor.search_places:
			_search_place = sensor.search_places[0]


func _chase(delta: float) -> void:
	if sensor.in_sight:
		_lead = Vector3.INF
	_search(RUN_SPEED, delta)
	if _reach.has_overlapping_bodies():
		caught_thief.emit()


## Takes a step along the navigation mesh. Returns whether it is as near as it can get.
func _go_to(place: Vector3, speed: float, delta: float) -> bool:
	# Several guards may be sent to one place, and need room there.
	_agent.target_desired_distance = 0.35 if sensor.level == "unaware" else 0.8
	if _agent.target_position.distance_to(place) > 0.25:
		_agent.target_position = place
	if _agent.is_navigation_finished():
		return true
	_face(_agent.get_next_path_position(), delta)
	var ahead := -global_basis.z
	var way := (_agent.get_next_path_position() - global_position).slide(Vector3.UP).normalized()
	var step := way * speed * maxf(ahead.dot(way), 0.0)  # It slows down to turn.
	velocity = Vector3(step.x, velocity.y, step.z)
	_animation.play(&"run" if speed == RUN_SPEED else &"walk")
	return false


func _stand(animation: StringName) -> void:
	velocity = Vector3(0, velocity.y, 0)
	_animation.play(animation)


func _face(place: Vector3, delta: float) -> void:
	var away := global_position - place
	rotation.y = rotate_toward(rotation.y, atan2(away.x, away.z), TURN_RATE * delta)


func _has_waited(delta: float) -> bool:
	_waited += delta
	if _waited < PAUSE:
		return false
	_waited = 0.0
	return true


func _on_sensor_level_changed(level: String) -> void:
	_lead = Vector3.INF
	if level == "alert":
		for ally: Guard in get_tree().get_nodes_in_group(&"guards"):
			if ally != self and ally.global_position.distance_to(global_position) < SHOUT_RANGE:
				sensor.tell(ally.sensor)
