extends RefCounted
## One thing to be seen: a prop, which is one node, or a figure, which is all that is under one.

const KeAssets := preload("assets.gd")
const KeFrame := preload("../service/frame.gd")
const KeGeometry := preload("geometry.gd")
const KeLink := preload("../service/link.gd")
const KeSkinning := preload("skinning.gd")

var id := KeLink.new_id()
var root: Node3D
var key: String
## As it was last sent.
var transform: Transform3D
## The frames left in which it counts as moving.
var warmth := 0
var is_figure := false
var kind := ""
## The [KeeneyeTarget] of a figure, if it has one.
var target: Node
## The nodes that it draws, whether they are visible or not.
var sources: Array[Node3D] = []
var is_defined := false
## Whether some sensor is looking for its kind. If so, it is followed more closely.
var is_foe := false

var _signature := []
var _used: Array[KeAssets.KeAsset] = []
# A figure is a fixed model until its pieces first move against one another. Then it has joints.
var _jointed := false
var _limbs: Array[KeLimb] = []
var _chain: Array[Node3D] = []  # the nodes between the root and its pieces
var _chain_transforms: Array[Transform3D] = []


## A node that moves within its entity, and the joints that stand for it.
class KeLimb:
	var node: Node3D
	var offset: Transform3D  # in the entity's space
	var skinning: KeSkinning
	var first_joint: int


## Whether a node is drawn for a camera that is near it and shows [param layers].
func shows(node: Node3D, layers: int) -> bool:
	if not node.is_visible_in_tree():
		return false
	var instance := node as GeometryInstance3D
	if not instance:
		return node is not CollisionShape3D or not node.disabled
	# A first-person body is often drawn only in shadows, but others must see it.
	if instance.cast_shadow == GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY:
		if not is_figure:
			return false
	return instance.layers & layers != 0 and instance.visibility_range_begin == 0.0


## Sends it again if it looks any different. Returns the cost of finding that out.
func review(link: KeLink, assets: KeAssets, frame: KeFrame, layers: int) -> float:
	var signature := []
	var shown: Array[Node3D] = []
	var cost := 2.0
	if is_figure:
		signature = [kind if not target else target.kind, _jointed]
		if target:
			signature.append([target.disguise, target.properties.hash()])
	for node in sources:
		if shows(node, layers):
			shown.append(node)
			signature.append(node)
			cost += KeGeometry.sign_into(signature, node)
	if signature != _signature or (is_figure and not is_defined):
		_signature = signature
		_define(link, assets, frame, shown)
	if is_foe:
		var turn := Engine.get_process_frames() % maxi(_used.size(), 1)
		assets.review(_used.slice(turn, turn + 1))
	return cost


func review_materials(assets: KeAssets) -> void:
	assets.review(_used)


func remove(link: KeLink, assets: KeAssets) -> void:
	if is_defined:
		link.send(KeLink.KeType.REMOVE, {ids = [id]})
	assets.release(_used)
	_used = []
	is_defined = false


## Has it sent again at its next review.
func forget() -> void:
	_signature = [null]


## Sends where it is, if it has moved.
func follow(frame: KeFrame) -> void:
	if transform != root.global_transform:
		transform = root.global_transform
		if is_defined:
			frame.move(id, transform)


func can_pose() -> bool:
	return not _limbs.is_empty()


## Asks its skeletons for their next poses. Returns the cost of reading and sending them.
func want_pose() -> float:
	var cost := 2.0 + 0.3 * _chain.size()
	for limb in _limbs:
		if limb.skinning:
			limb.skinning.want()
		cost += limb.skinning.joints.size() if limb.skinning else 1.0
	return cost


## Sends its joints if they have moved. Returns false if it must first be reviewed.
func send_pose(frame: KeFrame) -> bool:
	var moved := false
	for at in _chain.size():
		var node := _chain[at]
		if node.transform != _chain_transforms[at] or not node.get_parent_node_3d():
			_chain_transforms[at] = node.transform
			moved = true
	if moved and not _jointed:
		_jointed = true
		return false
	var changed := moved
	for limb in _limbs:
		if moved:
			limb.offset = _offset_of(limb.node)
		if limb.skinning and limb.skinning.take_news():
			changed = true
	if changed:
		frame.pose(id, KeFrame.columns_of(_joints()))
	return true


func _joints() -> Array[Transform3D]:
	var joints: Array[Transform3D] = []
	for limb in _limbs:
		if not limb.skinning:
			joints.append(limb.offset)
		elif limb.offset == Transform3D.IDENTITY:
			joints.append_array(limb.skinning.joints)
		else:
			for joint in limb.skinning.joints:
				joints.append(limb.offset * joint)
	return joints


func _define(link: KeLink, assets: KeAssets, frame: KeFrame, shown: Array[Node3D]) -> void:
	var old := _used
	var old_limbs := _limbs
	var parts: Array[Dictionary] = []
	var copies: Array[Transform3D] = []
	var opacity := 0.0 if shown else 1.0
	_used = []
	_limbs = []
	_jointed = _jointed or shown.any(_is_skinned)
	for node in shown:
		var drawings := KeGeometry.drawings_of(node)
		var limb := _limb_for(node, old_limbs) if drawings else null
		opacity = maxf(opacity, _opacity_of(node))
		for drawing in drawings:
			parts.append(_part(assets, drawing, limb, copies))
	_find_chain()
	if parts or is_figure:
		var fields := {id = id, key = key, name = String(root.name), parts = parts}
		fields.merge({opacity = opacity, person = _is_person()}.merged(_identity()))
		link.send(KeLink.KeType.ENTITY, fields, KeFrame.columns_of(copies).to_byte_array())
		if not is_defined:
			transform = root.global_transform
			frame.move(id, transform)
		if _jointed and _limbs:
			frame.pose(id, KeFrame.columns_of(_joints()))
		is_defined = true
	else:
		remove(link, assets)
	if not is_figure and not _jointed:
		_limbs = []
	assets.release(old)


## Whether it is a character or a part of one, whose walking is not suspicious in itself.
func _is_person() -> bool:
	var node: Node = root
	while node and node is not CharacterBody3D:
		node = node.get_parent()
	return node != null or (target != null and sources.any(_is_skinned))


func _identity() -> Dictionary:
	if not target:
		return {kind = kind} if kind else {}
	var fields := {properties = target.properties}
	for name: String in ["kind", "disguise"]:
		if target.get(name):
			fields[name] = target.get(name)
	return fields


func _part(
	assets: KeAssets, drawing: KeGeometry.KeDrawing, limb: KeLimb, copies: Array[Transform3D]
) -> Dictionary:
	_used.append(assets.use_mesh(drawing.mesh, limb.skinning != null))
	var part := {mesh = _used[-1].id, materials = [], shadows = drawing.shadows}
	for material in drawing.materials:
		_used.append(assets.use_material(material))
		part.materials.append(_used[-1].id)
	var offset := Transform3D.IDENTITY if _jointed else limb.offset
	if _jointed:
		part.joint = limb.first_joint
	if drawing.copies.size() > 1 or offset * drawing.copies[0] != Transform3D.IDENTITY:
		part.copies = drawing.copies.size()
		for copy in drawing.copies:
			copies.append(offset * copy)
	return part


## The meshes of one character usually share a skin, and then they share their joints.
func _limb_for(node: Node3D, old_limbs: Array[KeLimb]) -> KeLimb:
	var limb := KeLimb.new()
	limb.node = node
	limb.offset = _offset_of(node)
	if _is_skinned(node):
		var skeleton: Skeleton3D = node.get_node(node.skeleton)
		var skin: Skin = node.get_skin_reference().get_skin()
		for other: KeLimb in _limbs + old_limbs:
			if other.skinning and other.skinning.skin == skin:
				if other.skinning.skeleton == skeleton and other.offset == limb.offset:
					if other in _limbs:
						return other
					limb.skinning = other.skinning  # Its pose has the modifiers in it.
		if not limb.skinning:
			limb.skinning = KeSkinning.new(skeleton, skin)
	if _limbs:
		var last := _limbs[-1]
		limb.first_joint = last.first_joint + (last.skinning.joints.size() if last.skinning else 1)
	_limbs.append(limb)
	return limb


func _is_skinned(node: Node3D) -> bool:
	if node is not MeshInstance3D or not node.get_skin_reference():
		return false
	var skeleton := node.get_node_or_null(node.skeleton) as Skeleton3D
	var binds: int = node.get_skin_reference().get_skin().get_bind_count()
	return skeleton != null and skeleton.get_bone_count() > 0 and binds > 0


func _find_chain() -> void:
	_chain = []
	_chain_transforms = []
	for limb in _limbs:
		var node := limb.node
		while node and node != root and node not in _chain:
			_chain.append(node)
			_chain_transforms.append(node.transform)
			node = node.get_parent_node_3d()


## The product of local transforms is exact, where an inverse would make a still figure tremble.
func _offset_of(node: Node3D) -> Transform3D:
	var offset := Transform3D.IDENTITY
	var step := node
	while step and step != root:
		offset = step.transform * offset
		step = step.get_parent_node_3d()
	if step or is_zero_approx(root.global_basis.determinant()):
		return offset
	return root.global_transform.affine_inverse() * node.global_transform


## Only the Forward+ renderer fades an instance.
func _opacity_of(node: Node3D) -> float:
	if node is GeometryInstance3D and node.transparency > 0.0:
		if RenderingServer.get_current_rendering_method() == "forward_plus":
			return 1.0 - node.transparency
	return 1.0
