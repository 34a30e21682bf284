extends RefCounted
## What each kind of node draws: meshes, their materials, and where their copies are.

const _TOO_DENSE := 2_000_000  # triangles in one MultiMesh

static var _stand_in: StandardMaterial3D


class KeDrawing:
	var mesh: Mesh
	var materials: Array[Material] = []
	var shadows := true
	## In the node's space.
	var copies: Array[Transform3D] = [Transform3D.IDENTITY]

	func _init(drawn: Mesh, node: Node3D) -> void:
		mesh = drawn
		var instance := node as GeometryInstance3D
		var override := instance.material_override if instance else null
		shadows = not instance or instance.cast_shadow != instance.SHADOW_CASTING_SETTING_OFF
		for surface in mesh.get_surface_count():
			if node is MeshInstance3D:
				materials.append(node.get_active_material(surface))
			else:
				materials.append(override if override else mesh.surface_get_material(surface))


static func can_draw(node: Node) -> bool:
	return (
		node is MeshInstance3D
		or node is CSGShape3D
		or node is MultiMeshInstance3D
		or node is GridMap
		or node is SpriteBase3D
	)


static func drawings_of(node: Node3D) -> Array[KeDrawing]:
	var drawings: Array[KeDrawing] = []
	if node is MeshInstance3D and node.mesh:
		drawings.append(KeDrawing.new(node.mesh, node))
	elif node is CSGShape3D and node.is_root_shape() and node.get_meshes():
		drawings.append(KeDrawing.new(node.get_meshes()[1], node))
	elif node is MultiMeshInstance3D and node.multimesh and node.multimesh.mesh:
		drawings.append(KeDrawing.new(node.multimesh.mesh, node))
		drawings[0].copies = _instances_of(node)
	elif node is GridMap and node.mesh_library:
		drawings = _cells_of(node)
	elif node is SpriteBase3D and _picture_of(node):
		drawings.append(_sprite(node))
	elif node is CollisionShape3D and _mesh_of(node.shape):
		drawings.append(KeDrawing.new(_mesh_of(node.shape), node))
		drawings[0].materials = [_stand_in]
	return drawings.filter(func(each: KeDrawing) -> bool: return not each.copies.is_empty())


## Appends values that differ whenever [method drawings_of] would. Returns the cost, for a sweep.
static func sign_into(signature: Array, node: Node3D) -> float:
	var instance := node as GeometryInstance3D
	if instance:
		signature.append([instance.material_override, instance.cast_shadow, instance.transparency])
	var mesh: Mesh
	var cost := 2.0
	if node is MeshInstance3D:
		var own := node as MeshInstance3D
		signature.append([own.mesh, own.get_skin_reference()])
		for surface in own.mesh.get_surface_count() if own.mesh else 0:
			signature.append(own.get_active_material(surface))
	elif node is CSGShape3D:
		signature.append([node.is_root_shape(), node.get_meshes()])
	elif node is MultiMeshInstance3D and node.multimesh:
		var multimesh: MultiMesh = node.multimesh
		mesh = multimesh.mesh
		signature.append([mesh, multimesh.visible_instance_count, hash(multimesh.buffer)])
		cost += 0.05 * multimesh.instance_count
	elif node is GridMap:
		var cells: PackedInt32Array = node.get("data").cells
		signature.append([node.mesh_library, node.cell_size, node.cell_scale, hash(cells)])
		signature.append([node.cell_center_x, node.cell_center_y, node.cell_center_z])
		cost += 0.01 * cells.size()
	elif node is SpriteBase3D:
		signature.append([_picture_of(node), _region_of(node), node.get_item_rect(), node.modulate])
		signature.append([node.pixel_size, node.axis, node.flip_h, node.flip_v, node.billboard])
		signature.append([node.shaded, node.double_sided, node.transparent])
	elif node is CollisionShape3D and node.shape:
		signature.append(node.shape.get_debug_mesh())  # A new one is made after each change.
	for surface in mesh.get_surface_count() if mesh else 0:
		signature.append(mesh.surface_get_material(surface))
	return cost


static func _instances_of(node: MultiMeshInstance3D) -> Array[Transform3D]:
	var multimesh := node.multimesh
	var copies: Array[Transform3D] = []
	var count := multimesh.visible_instance_count
	count = multimesh.instance_count if count < 0 else count
	if count == 0 or multimesh.transform_format != MultiMesh.TRANSFORM_3D:
		return copies
	var b := multimesh.buffer
	var problem := ""
	if b.is_empty():
		problem = "Headless, Godot forgets set_instance_transform(). Set the MultiMesh's buffer"
	elif count * multimesh.mesh.get_faces().size() > 3 * _TOO_DENSE:
		problem = "It has over %d triangles. Split it, or give it a simpler mesh" % _TOO_DENSE
	if problem:
		push_warning("keeneye: sensors cannot see %s. %s." % [node.get_path(), problem])
		return copies
	var stride := 12 + 4 * int(multimesh.use_colors) + 4 * int(multimesh.use_custom_data)
	for at: int in range(0, count * stride, stride):  # It holds each matrix row by row.
		var x := Vector3(b[at], b[at + 4], b[at + 8])
		var y := Vector3(b[at + 1], b[at + 5], b[at + 9])
		var z := Vector3(b[at + 2], b[at + 6], b[at + 10])
		copies.append(Transform3D(x, y, z, Vector3(b[at + 3], b[at + 7], b[at + 11])))
	return copies


static func _cells_of(map: GridMap) -> Array[KeDrawing]:
	var by_mesh: Dictionary[Mesh, KeDrawing] = {}
	var placed := map.get_meshes()
	for at: int in range(0, placed.size(), 2):
		var mesh: Mesh = placed[at + 1]
		if mesh not in by_mesh:
			by_mesh[mesh] = KeDrawing.new(mesh, map)
			by_mesh[mesh].copies.clear()
		by_mesh[mesh].copies.append(placed[at])
	for item in map.mesh_library.get_item_list():
		var mesh := map.mesh_library.get_item_mesh(item)
		if mesh in by_mesh:
			by_mesh[mesh].shadows = map.mesh_library.get_item_mesh_cast_shadow(item) != 0
	return Array(by_mesh.values(), TYPE_OBJECT, &"RefCounted", KeDrawing)


static func _picture_of(sprite: SpriteBase3D) -> Texture2D:
	if sprite is not AnimatedSprite3D:
		return sprite.get("texture")
	var frames: SpriteFrames = sprite.sprite_frames
	var shown := frames and frames.has_animation(sprite.animation)
	return frames.get_frame_texture(sprite.animation, sprite.frame) if shown else null


## The part of its picture that a sprite shows, in UVs.
static func _region_of(sprite: SpriteBase3D) -> Rect2:
	if sprite is not Sprite3D or not sprite.texture:
		return Rect2(0, 0, 1, 1)
	var whole: Vector2 = sprite.texture.get_size()
	var sheet: Rect2 = sprite.region_rect if sprite.region_enabled else Rect2(Vector2.ZERO, whole)
	var cell := sheet.size / Vector2(sprite.hframes, sprite.vframes)
	return Rect2((sheet.position + cell * Vector2(sprite.frame_coords)) / whole, cell / whole)


static func _sprite(sprite: SpriteBase3D) -> KeDrawing:
	var rect := sprite.get_item_rect()
	var region := _region_of(sprite)
	var flips := Vector2(sprite.flip_h, sprite.flip_v)
	var material := StandardMaterial3D.new()
	material.albedo_texture = _picture_of(sprite)
	material.albedo_color = sprite.modulate
	material.shading_mode = int(sprite.shaded) as BaseMaterial3D.ShadingMode
	material.cull_mode = material.CULL_DISABLED if sprite.double_sided else material.CULL_BACK
	if sprite.transparent:
		var faded := sprite.modulate.a < 1.0
		material.transparency = (
			material.TRANSPARENCY_ALPHA if faded else material.TRANSPARENCY_ALPHA_SCISSOR
		)
	var start := region.position + region.size * flips
	var span := region.size * (Vector2.ONE - 2.0 * flips)
	material.uv1_offset = Vector3(start.x, start.y, 0.0)
	material.uv1_scale = Vector3(span.x, span.y, 1.0)
	var quad := QuadMesh.new()
	quad.size = rect.size * sprite.pixel_size
	quad.center_offset = Vector3(rect.get_center().x, rect.get_center().y, 0) * sprite.pixel_size
	quad.material = material
	var drawing := KeDrawing.new(quad, sprite)
	drawing.shadows = drawing.shadows and sprite.alpha_cut != SpriteBase3D.ALPHA_CUT_DISABLED
	var quarter := Transform3D(Basis(Vector3.UP, PI / 2))
	if sprite.billboard:  # It faces every viewer, and a cross is never seen edge on.
		material.cull_mode = material.CULL_DISABLED
		drawing.copies.append(quarter)
	elif sprite.axis == Vector3.AXIS_X:
		drawing.copies = [quarter]
	elif sprite.axis == Vector3.AXIS_Y:
		drawing.copies = [Transform3D(Basis(Vector3.RIGHT, -PI / 2))]
	return drawing


## A mesh like a collision shape, for a target that has nothing else to be seen by.
static func _mesh_of(shape: Shape3D) -> Mesh:
	if not _stand_in:
		_stand_in = StandardMaterial3D.new()
		_stand_in.albedo_color = Color(0.3, 0.3, 0.3)
	var mesh: PrimitiveMesh
	if shape is BoxShape3D:
		mesh = BoxMesh.new()
		mesh.size = shape.size
	elif shape is CylinderShape3D:
		mesh = CylinderMesh.new()
		mesh.top_radius = shape.radius
		mesh.bottom_radius = shape.radius
		mesh.height = shape.height
	elif shape is CapsuleShape3D or shape is SphereShape3D:
		mesh = CapsuleMesh.new()
		mesh.radius = shape.radius
		mesh.height = shape.height if shape is CapsuleShape3D else 2.0 * shape.radius
		mesh.radial_segments = 16
	return mesh
