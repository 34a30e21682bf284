extends RefCounted
## The meshes, materials and textures that the service has. Each lasts as long as it has a user.

const KeLink := preload("../service/link.gd")
const KeMaterials := preload("materials.gd")
const KeSweep := preload("sweep.gd")

const _LARGEST_TEXTURE := 256  # pixels a side, which is more than a sensor's view has
const _LARGEST_CUTOUT := 512
const _LONGEST_GAP := 30.0  # physics frames between the sendings of an asset that is animated
const _CALM := 30.0  # and those with no change, after which the next is sent at once

var _link: KeLink
var _assets: Dictionary[Array, KeAsset] = {}
var _materials := KeSweep.new(12.0)
var _edited := KeSweep.new(100.0)
var _released := PackedInt64Array()


class KeAsset:
	var id: int
	var type: KeLink.KeType
	var resource: Resource
	var options: Dictionary
	var users := 0
	var fields := {}  # of a material, as last described
	var textures: Array[KeAsset] = []
	var edited: WeakRef  # to the sweep that it joins when its resource changes
	var _sent := -INF  # the physics frame in which it last was
	var _gap := 0.0

	## The service rebuilds whatever uses it, so one that keeps changing is sent less and less often.
	func may_send() -> bool:
		var since := Engine.get_physics_frames() - _sent
		if since < _gap:
			return false
		_gap = minf(2.0 * _gap + 1.0, _LONGEST_GAP) if since < _gap + _CALM else 0.0
		_sent = Engine.get_physics_frames()
		return true

	func note_edit() -> void:
		edited.get_ref().add(self)


func _init(link: KeLink) -> void:
	_link = link


## Each of these three adds a user, which [method release] takes away.
func use_mesh(mesh: Mesh, skinned: bool) -> KeAsset:
	return _use(KeLink.KeType.MESH, mesh, {skinned = skinned})


func use_material(material: Material) -> KeAsset:
	return _use(KeLink.KeType.MATERIAL, material, {})


func use_texture(texture: Texture2D, sampling: Dictionary) -> KeAsset:
	return _use(KeLink.KeType.TEXTURE, texture, sampling)


func release(used: Array[KeAsset]) -> void:
	for asset in used:
		asset.users -= 1
		if asset.users == 0:
			_assets.erase([asset.type, asset.resource, asset.options])
			_materials.erase(asset)
			_edited.erase(asset)
			_released.append(asset.id)
			if asset.edited:
				asset.resource.changed.disconnect(asset.note_edit)
			release(asset.textures)


## Looks at the materials among these out of their turn.
func review(used: Array[KeAsset]) -> void:
	for asset in used:
		if asset.type == KeLink.KeType.MATERIAL:
			_send_material(asset)


## Sends what has been edited, and frees what has lost its last user.
func update() -> void:
	_materials.run(_send_material)
	_edited.run(_send_edited)
	if _released:
		_link.send(KeLink.KeType.REMOVE, {ids = _released})
		_released.clear()


func _use(type: KeLink.KeType, resource: Resource, options: Dictionary) -> KeAsset:
	var key := [type, resource, options]
	var asset: KeAsset = _assets.get(key)
	if not asset:
		asset = KeAsset.new()
		asset.id = KeLink.new_id()
		asset.type = type
		asset.resource = resource
		asset.options = options
		_assets[key] = asset
		if type == KeLink.KeType.MATERIAL:
			_send_material(asset)
			_materials.add(asset)
		else:
			_send_edited(asset)
			asset.edited = weakref(_edited)
			resource.changed.connect(asset.note_edit)
	asset.users += 1
	return asset


func _send_edited(asset: KeAsset) -> float:
	if not asset.may_send():
		return 1.0
	if asset.type == KeLink.KeType.MESH:
		_send_mesh(asset)
	else:
		_send_texture(asset)
	_edited.erase(asset)
	return 300.0


func _send_material(asset: KeAsset) -> float:
	var fields := KeMaterials.describe(asset.resource)
	if fields != asset.fields and asset.may_send():
		asset.fields = fields
		fields = fields.merged({id = asset.id})
		var sampling: Dictionary = fields.get("sampling", {})
		var old := asset.textures
		asset.textures = []
		for slot: String in ["texture", "emission_texture"]:
			if fields.get(slot):
				asset.textures.append(use_texture(fields[slot], sampling))
				fields[slot] = asset.textures[-1].id
			else:
				fields.erase(slot)
		fields.erase("sampling")
		_link.send(KeLink.KeType.MATERIAL, fields)
		release(old)
	return 8.0


func _send_texture(asset: KeAsset) -> void:
	var image := small_image(asset.resource)
	if asset.options.get("averaged"):  # It is projected without UVs, so only its colour is kept.
		image.resize(1, 1, Image.INTERPOLATE_LANCZOS)
	var fields := {id = asset.id, width = image.get_width(), height = image.get_height()}
	fields.merge(asset.options)
	fields.erase("averaged")
	_link.send(KeLink.KeType.TEXTURE, fields, image.get_data())


## A copy of a texture's pixels, as RGBA bytes. It is white while the texture has none.
static func small_image(texture: Texture2D) -> Image:
	var image := texture.get_image()
	image = image.duplicate() if image and not image.is_empty() else null
	if not image or (image.is_compressed() and image.decompress() != OK):
		return Image.create_from_data(1, 1, false, Image.FORMAT_RGBA8, [255, 255, 255, 255])
	image.clear_mipmaps()
	image.convert(Image.FORMAT_RGBA8)
	while maxi(image.get_width(), image.get_height()) > _LARGEST_CUTOUT:
		halve(image)
	if maxi(image.get_width(), image.get_height()) > _LARGEST_TEXTURE and not image.detect_alpha():
		halve(image)
	return image


## [method Image.shrink_x2] fails on an image that is one pixel high.
static func halve(image: Image) -> void:
	image.resize(maxi(image.get_width() >> 1, 1), maxi(image.get_height() >> 1, 1))


func _send_mesh(asset: KeAsset) -> void:
	var mesh: Mesh = asset.resource
	var surfaces: Array[Dictionary] = []
	var data := PackedByteArray()
	for surface in maxi(mesh.get_surface_count(), 1):
		var arrays := _triangles_of(mesh, surface)
		var count: int = arrays[Mesh.ARRAY_VERTEX].size()
		var fields := {vertices = count, indices = 0}
		data.append_array(arrays[Mesh.ARRAY_VERTEX].to_byte_array())
		var optional := {
			normals = Mesh.ARRAY_NORMAL, uvs = Mesh.ARRAY_TEX_UV, colors = Mesh.ARRAY_COLOR
		}
		for name: String in optional:
			if arrays[optional[name]]:
				fields[name] = true
				data.append_array(arrays[optional[name]].to_byte_array())
		if asset.options.skinned and arrays[Mesh.ARRAY_BONES] and arrays[Mesh.ARRAY_WEIGHTS]:
			fields.influences = arrays[Mesh.ARRAY_BONES].size() / count
			data.append_array(PackedInt32Array(arrays[Mesh.ARRAY_BONES]).to_byte_array())
			data.append_array(PackedFloat32Array(arrays[Mesh.ARRAY_WEIGHTS]).to_byte_array())
		if arrays[Mesh.ARRAY_INDEX]:
			fields.indices = arrays[Mesh.ARRAY_INDEX].size()
			data.append_array(arrays[Mesh.ARRAY_INDEX].to_byte_array())
		surfaces.append(fields)
	_link.send(KeLink.KeType.MESH, {id = asset.id, surfaces = surfaces}, data)


## A surface's arrays. Lines and points become one triangle of no size, so that the surfaces after
## them keep their materials.
static func _triangles_of(mesh: Mesh, surface: int) -> Array:
	var primitive: int = Mesh.PRIMITIVE_POINTS
	if surface < mesh.get_surface_count() and mesh is not PointMesh:
		if mesh is PrimitiveMesh:
			primitive = Mesh.PRIMITIVE_TRIANGLES
		elif mesh is ArrayMesh:
			primitive = mesh.surface_get_primitive_type(surface)
		elif mesh is ImmediateMesh:
			primitive = RenderingServer.mesh_get_surface(mesh.get_rid(), surface).primitive
	if mesh is RibbonTrailMesh or mesh is TubeTrailMesh:
		primitive = Mesh.PRIMITIVE_POINTS
	var arrays := mesh.surface_get_arrays(surface) if primitive >= Mesh.PRIMITIVE_TRIANGLES else []
	if arrays.is_empty() or arrays[Mesh.ARRAY_VERTEX] is not PackedVector3Array:
		arrays = []
		arrays.resize(Mesh.ARRAY_MAX)
		arrays[Mesh.ARRAY_VERTEX] = PackedVector3Array([Vector3.ZERO, Vector3.ZERO, Vector3.ZERO])
	elif primitive == Mesh.PRIMITIVE_TRIANGLE_STRIP:
		var strip: Variant = arrays[Mesh.ARRAY_INDEX]
		strip = strip if strip else range(arrays[Mesh.ARRAY_VERTEX].size())
		var indices := PackedInt32Array()
		for at: int in strip.size() - 2:
			indices.append_array([strip[at + at % 2], strip[at + 1 - at % 2], strip[at + 2]])
		arrays[Mesh.ARRAY_INDEX] = indices
	return arrays
