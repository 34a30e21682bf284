extends RefCounted
## Finds the guard whose eye a sensor is.
##
## A sensor sees through its body, so that must take in all of the guard and never a wall.

const KeGeometry := preload("geometry.gd")
const KeSensor := preload("../keeneye_sensor.gd")
const KeTarget := preload("../keeneye_target.gd")

const PERSON := Vector3(2.0, 3.2, 2.0)  # metres: the most that is taken for a guard by its size
const _REACH := 0.4  # metres by which an eye may be outside its body

var _sensor: KeSensor
var _boxes: Array[AABB] = []  # one, round all the meshes so far
var _sensors := {}  # among them


func _init(sensor: KeSensor) -> void:
	_sensor = sensor


## The nearest character or target under [param root] that holds the sensor. With none, it is the
## most that is the size of a person and reaches to the eye, or else null.
func find(root: Node) -> Node3D:
	if _sensor.body:
		return _sensor.body
	var node := _sensor.get_parent()
	while node and node != root:
		var is_target := node.get_children().any(func(each: Node) -> bool: return each is KeTarget)
		if node is CharacterBody3D or node is RigidBody3D or (is_target and node is Node3D):
			return node
		node = node.get_parent()
	var body: Node3D
	node = _sensor
	while node is Node3D and node != root:
		var known := _sensors.size()
		if not _fits(node) or (body and _sensors.size() > known):  # That would be another guard.
			break
		if _boxes and _holds_eye(_boxes[0]):
			body = node
		node = node.get_parent()
	return body


## An eye may be set a little out from a face, but what is ahead of it is scenery.
func _holds_eye(box: AABB) -> bool:
	var eye := _sensor.global_position
	var is_ahead := (box.get_center() - eye).dot(-_sensor.global_basis.z.normalized()) > 0.1
	return box.grow(0.0 if is_ahead else _REACH).has_point(eye)


func _fits(node: Node) -> bool:
	if node is KeTarget or node is GridMap:
		return false
	if node is KeSensor:
		_sensors[node] = true
	if KeGeometry.can_draw(node) and node.get_aabb().has_surface():
		var box: AABB = node.global_transform * node.get_aabb()
		_boxes = [_boxes[0].merge(box) if _boxes else box]
		if _boxes[0].size.max(PERSON) != PERSON:
			return false
	return node.get_children().all(_fits)
