extends RefCounted
## Keeps the service's world like the tree under one node, as nodes come, go and change.

const KeAssets := preload("assets.gd")
const KeBodies := preload("bodies.gd")
const KeEntity := preload("entity.gd")
const KeFrame := preload("../service/frame.gd")
const KeGeometry := preload("geometry.gd")
const KeLights := preload("lights.gd")
const KeLink := preload("../service/link.gd")
const KeSensor := preload("../keeneye_sensor.gd")
const KeSurroundings := preload("surroundings.gd")
const KeSweep := preload("sweep.gd")
const KeTarget := preload("../keeneye_target.gd")

## Nodes in this group, and all under them, are left out.
const IGNORED := &"keeneye_ignore"

const _WARMTH := 120  # frames for which a node that has moved is looked at in every one
const _BETWEEN_SURROUNDINGS := 3  # frames
const _MOVING_A_FRAME := 64  # With more, they take turns, of up to three frames.
const _STILL_A_FRAME := 1024  # nodes at rest that are looked at in each frame
const _SLICE := 4000  # microseconds of a frame that new nodes may take

## The render layers that sensors see.
var layers := 0xFFFFF
## The kinds whose poses go first, as a set.
var foes := {player = true, npc = true}
## The sensors that have come, or have changed body, and the instance ids of those that have gone.
var arrivals: Array[KeSensor] = []
var departures: Array[int] = []
## By the instance id of its root.
var figures: Dictionary[int, KeEntity] = {}
## The foes that this frame has followed.
var posed_foes: Array[KeEntity] = []
## The roots of those that are characters.
var walkers: Array = []
## What nodes are called in a saved state, by their instance ids.
var keys: Dictionary[int, String] = {}

var _root: Node
var _link: KeLink
var _assets: KeAssets
var _lights: KeLights
var _surroundings: KeSurroundings
var _frame := KeFrame.new()
var _by_id: Dictionary[int, KeEntity] = {}
var _owners: Dictionary[int, KeEntity] = {}  # of each node that draws, by its instance id
var _claims: Dictionary[int, int] = {}  # for each target and sensor, the root of its figure, or 0
var _claimants: Dictionary[int, Array] = {}  # the reverse
var _pending: Dictionary[int, bool] = {}  # nodes that have come or gone
var _pending_claims: Dictionary[int, bool] = {}
var _unsettled: Dictionary[int, bool] = {}  # sensors whose bodies a new node could change
var _dirty: Dictionary[KeEntity, bool] = {}
var _taken_keys: Dictionary[String, bool] = {}
var _starved := 0
var _count := 0  # of frames
var _surroundings_due := false
var _moving: Array[KeEntity] = []
var _still: Array[KeEntity] = []
var _still_places: Dictionary[KeEntity, int] = {}
var _next_still := 0
var _prop_looks := KeSweep.new(24.0)
var _foe_looks := KeSweep.new(20.0)
var _other_looks := KeSweep.new(8.0)
var _foe_poses := KeSweep.new(120.0)
var _other_poses := KeSweep.new(24.0)
var _posing: Array[KeEntity] = []


func _init(root: Node, link: KeLink, known_keys: Dictionary[int, String]) -> void:
	_root = root
	_link = link
	_assets = KeAssets.new(link)
	_lights = KeLights.new(link)
	_surroundings = KeSurroundings.new(link)
	keys = known_keys
	root.get_tree().node_added.connect(note)
	root.get_tree().node_removed.connect(note)
	_note_all(root)


## Has a node looked at anew in the next frame.
func note(node: Node) -> void:
	# An environment that came later than its level or its sensor would be a flash of light.
	if node is WorldEnvironment or node is Camera3D or node is KeSensor:
		_surroundings_due = true
	if node is KeTarget or node is KeSensor:
		_pending_claims[node.get_instance_id()] = true
	elif node is Node3D:
		_pending[node.get_instance_id()] = true


## Sends what has come, gone and changed. Returns the frame, for the sensors to be added to, or
## null while a level is still being sent: no guard may look through walls that have not come yet.
func update() -> KeFrame:
	if not _take_in_nodes():
		return null
	if is_turn(1):
		_prop_looks.run(_review)
		_assets.update()
	if is_turn(2):
		_foe_looks.run(_review)
		_other_looks.run(_review)
	_follow_moves()
	_follow_poses()
	if _surroundings_due or _count % _BETWEEN_SURROUNDINGS == 0:
		_surroundings_due = false
		_surroundings.update(_root.get_viewport(), _lights, _frame)
	if is_turn(0):
		_lights.update(_frame)
	_count += 1
	var frame := _frame
	_frame = KeFrame.new()
	return frame


## The frames between one look at a moving node and the next.
func get_stride() -> int:
	return clampi(ceili(float(_moving.size()) / _MOVING_A_FRAME), 1, 3)


## In a busy scene, jobs take turns as moving nodes do.
func is_turn(job: int) -> bool:
	return (_count - job) % get_stride() == 0


## The figure whose eye a sensor is, or null.
func body_of(sensor: KeSensor) -> KeEntity:
	return figures.get(_claims.get(sensor.get_instance_id(), 0))


## The id of the figure that a node is in or of the prop that it is, or 0.
func id_of(node: Node) -> int:
	var entity := figure_of(node)
	if node and not entity:
		entity = _owners.get(node.get_instance_id())
	return entity.id if entity and entity.is_defined else 0


func figure_of(node: Node) -> KeEntity:
	while node and node.get_instance_id() not in figures:
		node = node.get_parent()
	return figures[node.get_instance_id()] if node else null


func node_of(id: int) -> Node3D:
	return _by_id[id].root if id in _by_id and is_instance_valid(_by_id[id].root) else null


## A node's path, with a count in place of each name that Godot made up, as those differ by run.
func key_of(node: Node) -> String:
	if node.get_instance_id() not in keys:
		var names := PackedStringArray()
		var step := node
		while step != _root:
			var made_up := step.name.begins_with("@")
			names.append("#%d" % step.get_index() if made_up else String(step.name))
			step = step.get_parent()
		names.reverse()
		var key := "/".join(names)
		while key in _taken_keys:
			key += "'"
		keys[node.get_instance_id()] = key
	_taken_keys[keys[node.get_instance_id()]] = true
	return keys[node.get_instance_id()]


func _release_key(instance_id: int) -> void:
	_taken_keys.erase(keys.get(instance_id, ""))
	keys.erase(instance_id)


func _note_all(node: Node) -> void:
	note(node)
	for child in node.get_children(true):
		_note_all(child)


## The node with this instance id, if it is in the mirrored tree.
func _member(instance_id: int) -> Node:
	var node := instance_from_id(instance_id) as Node
	if not node or not node.is_inside_tree():
		return null
	var step := node
	while step != _root:
		if not step or step.is_in_group(IGNORED):
			return null
		if step is Viewport and step.find_world_3d() != _root.get_viewport().find_world_3d():
			return null
		step = step.get_parent()
	return node


func _take_in_nodes() -> bool:
	if not (_pending or _pending_claims or _dirty):
		_starved = 0
		return true
	var claims := _pending_claims.keys()
	_pending_claims.clear()
	# Targets go first, since a sensor's body is the nearest one above it.
	claims.sort_custom(func(a: int, b: int) -> bool: return _is_target(a) and not _is_target(b))
	for instance_id: int in claims:
		_reclaim(instance_id)
	# The slice grows, so that a game which never stops adding nodes cannot keep the guards waiting.
	var deadline := Time.get_ticks_usec() + _SLICE + 250 * _starved
	_starved += 1
	for instance_id: int in _pending.keys():
		_pending.erase(instance_id)
		_place(instance_id)
		if Time.get_ticks_usec() > deadline:
			return false
	for entity: KeEntity in _dirty.keys():
		_dirty.erase(entity)
		entity.review_materials(_assets)
		if entity.is_figure:
			_gather(entity)
		_review(entity)
		if Time.get_ticks_usec() > deadline:
			return false
	_starved = 0
	return true


func _is_target(instance_id: int) -> bool:
	return instance_from_id(instance_id) is KeTarget


## Works out anew which figure a target or a sensor belongs to.
func _reclaim(instance_id: int) -> void:
	var node := _member(instance_id)
	var root: Node3D
	_unsettled.erase(instance_id)
	if node is KeSensor:
		root = KeBodies.new(node).find(_root)
		root = _member(root.get_instance_id()) if root else null
		if root is not CharacterBody3D:
			_unsettled[instance_id] = true
		arrivals.append(node)
	elif node:
		root = node.get_parent() as Node3D
		if not root:
			push_error("keeneye: the parent of %s must be a Node3D." % node.get_path())
		elif root is CSGShape3D and not root.is_root_shape():
			var text := "keeneye: sensors cannot notice %s, since Godot merges it into its CSG parent."
			push_warning(text % root.get_path() + " Move it out from under that.")
		else:
			_unsettle(root)
	else:
		departures.append(instance_id)
		_release_key(instance_id)
	var old: int = _claims.get(instance_id, 0)
	var new := root.get_instance_id() if root else 0
	_claims.erase(instance_id)
	if new:
		_claims[instance_id] = new
		_claimants.get_or_add(new, []).append(instance_id)
	if old:
		_claimants[old].erase(instance_id)
	for root_id: int in [old, new]:
		if root_id in _claimants:
			_update_figure(root_id)


## Has each sensor near a new node, or under it, find its body again.
func _unsettle(node: Node3D) -> void:
	for instance_id: int in _unsettled:
		var sensor := instance_from_id(instance_id) as KeSensor
		if not sensor or not sensor.is_inside_tree():
			continue
		var is_near := sensor.global_position.distance_to(node.global_position) < KeBodies.PERSON.y
		if is_near or node.is_ancestor_of(sensor) or node.get_parent() == sensor.get_parent():
			note(sensor)


func _update_figure(root_id: int) -> void:
	var root := _member(root_id) as Node3D
	var claimants := _claimants[root_id]
	var figure: KeEntity = figures.get(root_id)
	if claimants.is_empty():
		_claimants.erase(root_id)
	if figure and (not root or claimants.is_empty()):
		figures.erase(root_id)
		walkers = walkers.filter(
			func(each: Variant) -> bool:
				return is_instance_valid(each) and each.get_instance_id() != root_id
		)
		_drop(figure)
		_release_key(root_id)
	elif root and claimants:
		if not figure:
			figure = _new_entity(root)
			figure.is_figure = true
			figure.kind = "guard"
			figures[root_id] = figure
			if root is CharacterBody3D:
				walkers.append(root)
			_warm(figure)
		var targets := claimants.filter(_is_target)
		figure.target = instance_from_id(targets[0]) if targets else null
		_dirty[figure] = true
	if root:
		_note_figure(root)


func _note_figure(node: Node) -> void:
	if node is Node3D and node is not KeSensor:
		note(node)
	for child in node.get_children(true):
		_note_figure(child)


## Brings the mirror into line with one node that has come, gone or changed figure.
func _place(instance_id: int) -> void:
	var node := _member(instance_id) as Node3D
	var figure := figure_of(node)
	var old: KeEntity = _owners.get(instance_id)
	if instance_id in figures and not node:
		for claimant: int in _claimants[instance_id]:
			_pending_claims[claimant] = true
		_update_figure(instance_id)
	if node is Light3D:
		if figure and not figure.is_defined:
			_gather(figure)
			_review(figure)
		_lights.add(node, figure.id if figure else 0, _frame)
	elif node is FogVolume:
		_surroundings.fog_volumes[instance_id] = node
	elif (node is LightmapGI and node.light_data) or (node is VoxelGI and node.data):
		_surroundings.bakes[instance_id] = true
	elif not node:
		_lights.remove(instance_id)
		_surroundings.fog_volumes.erase(instance_id)
		_surroundings.bakes.erase(instance_id)
	if old and old.is_figure and old.id in _by_id:
		old.forget()
		_dirty[old] = true
	if old and (figure or not node or old.is_figure):
		_owners.erase(instance_id)
		if not old.is_figure:
			_drop(old)
			if instance_id not in figures:
				_release_key(instance_id)
	if not KeGeometry.can_draw(node) and not (figure and node is CollisionShape3D):
		return
	if not old:
		_unsettle(node)
	if figure:
		_owners[instance_id] = figure
		_dirty[figure] = true
	else:
		if instance_id not in _owners:
			_owners[instance_id] = _new_entity(node)
			_owners[instance_id].sources = [node]
			_prop_looks.add(_owners[instance_id])
			_rest(_owners[instance_id])
		_owners[instance_id].forget()  # It may have a new parent.
		_dirty[_owners[instance_id]] = true
	if not node.visibility_changed.is_connected(_on_visibility_changed):
		node.visibility_changed.connect(_on_visibility_changed.bind(instance_id))


func _on_visibility_changed(instance_id: int) -> void:
	if instance_id in _owners and _owners[instance_id].id in _by_id:
		_dirty[_owners[instance_id]] = true


## Finds what a figure draws. A target with no mesh at all is seen as its collision shapes.
func _gather(figure: KeEntity) -> void:
	figure.sources = []
	var waiting: Array[Node] = [figure.root]
	while waiting:
		var node: Node = waiting.pop_back()
		if node.is_in_group(IGNORED) or node is Viewport:
			continue
		if node == figure.root or node.get_instance_id() not in figures:
			if KeGeometry.can_draw(node):
				figure.sources.append(node)
			waiting.append_array(node.get_children(true))
	if figure.target and (figure.sources.is_empty() or figure.target.show_collision_shapes):
		for child in figure.root.get_children():
			if child is CollisionShape3D:
				figure.sources.append(child)


func _new_entity(root: Node3D) -> KeEntity:
	var entity := KeEntity.new()
	entity.root = root
	entity.key = key_of(root)
	_by_id[entity.id] = entity
	return entity


func _drop(entity: KeEntity) -> void:
	entity.remove(_link, _assets)
	_by_id.erase(entity.id)
	_dirty.erase(entity)
	_posing.erase(entity)
	for sweep: KeSweep in [_prop_looks, _foe_looks, _other_looks, _foe_poses, _other_poses]:
		sweep.erase(entity)
	if not _unrest(entity):
		_moving.erase(entity)


func _review(entity: KeEntity) -> float:
	entity.is_foe = entity.target != null and entity.target.kind in foes
	var cost := entity.review(_link, _assets, _frame, layers)
	if entity.is_figure:
		(_other_looks if entity.is_foe else _foe_looks).erase(entity)
		(_foe_looks if entity.is_foe else _other_looks).add(entity)
	if entity.is_figure or entity.can_pose():
		(_other_poses if entity.is_foe else _foe_poses).erase(entity)
		(_foe_poses if entity.is_foe else _other_poses).add(entity)
	return cost


func _follow_moves() -> void:
	for _turn in mini(_still.size(), mini(32 + (_still.size() >> 3), _STILL_A_FRAME)):
		_next_still = (_next_still if _next_still > 0 else _still.size()) - 1
		var entity := _still[mini(_next_still, _still.size() - 1)]
		if entity.root.global_transform != entity.transform:
			_warm(entity)
			if _still.is_empty():
				break
	var cooled: Array[KeEntity] = []
	var stride := get_stride()
	for at: int in range(_count % stride, _moving.size(), stride):
		var entity := _moving[at]
		var transform := entity.root.global_transform
		if transform != entity.transform:
			entity.transform = transform
			entity.warmth = _WARMTH
			if entity.is_defined:
				_frame.move(entity.id, transform)
		elif not entity.is_figure:
			entity.warmth -= stride
			if entity.warmth <= 0:
				cooled.append(entity)
	for entity in cooled:
		_moving.erase(entity)
		_rest(entity)


func _warm(entity: KeEntity) -> void:
	_unrest(entity)
	_moving.append(entity)
	entity.warmth = _WARMTH
	entity.follow(_frame)


func _rest(entity: KeEntity) -> void:
	_still_places[entity] = _still.size()
	_still.append(entity)


func _unrest(entity: KeEntity) -> bool:
	if entity not in _still_places:
		return false
	_still[_still_places[entity]] = _still[-1]
	_still_places[_still[-1]] = _still_places[entity]
	_still.pop_back()
	return _still_places.erase(entity)


## A pose is asked for in one frame, read when its skeleton updates, and sent in the next.
func _follow_poses() -> void:
	for entity in _posing:
		if not entity.send_pose(_frame):
			_review(entity)
	_posing.clear()
	posed_foes.clear()
	_foe_poses.run(_want_pose)
	_other_poses.run(_want_pose)


func _want_pose(entity: KeEntity) -> float:
	_posing.append(entity)
	if entity.is_foe:
		entity.follow(_frame)
		posed_foes.append(entity)
	return entity.want_pose()
