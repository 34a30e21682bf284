extends RefCounted
## Godot's lights in keeneye's terms, and the following of their changes.
##
## Godot shows a light of energy 1 as albedo x cos x (1 - (d / range)^4)^2 / d^attenuation.

const KeFrame := preload("../service/frame.gd")
const KeLink := preload("../service/link.gd")
const KeMaterials := preload("materials.gd")
const KePasses := preload("passes.gd")
const KeSweep := preload("sweep.gd")

const _LARGEST_BULB := 0.6  # metres across any mesh that is taken for one
const _LARGEST_HOLLOW := 2.5  # and across a primitive, which is known to be convex
# keeneye's gloss takes 4% or more from a lamp's diffuse light, and Godot's takes none.
const _DIFFUSE_GAIN := 1.045
const _USUAL_COSINE := 0.6  # at which a lamp's light meets a surface

## Multiplies physical units of light.
var exposure := 1.0
var passes := KePasses.new()

var _link: KeLink
var _lamps: Dictionary[int, KeLamp] = {}  # by the instance ids of their nodes
var _shapes := KeSweep.new(6.0)
var _physical: bool = ProjectSettings.get_setting(
	"rendering/lights_and_shadows/use_physical_light_units"
)


class KeLamp:
	var id := KeLink.new_id()
	var node: Light3D
	var carrier := 0
	var radius := 0.0
	var fields := {}
	var gain := 1.0
	var transform: Transform3D
	var shine: Color  # its colour, with its energy as alpha


func _init(link: KeLink) -> void:
	_link = link


func add(node: Light3D, carrier: int, frame: KeFrame) -> void:
	var lamp: KeLamp = _lamps.get_or_add(node.get_instance_id(), KeLamp.new())
	lamp.node = node
	lamp.carrier = carrier
	lamp.radius = _bulb_radius(node) if node is not DirectionalLight3D else 0.0
	lamp.transform = node.global_transform
	_shapes.add(lamp)
	_review(lamp)
	frame.move(lamp.id, lamp.transform)


func remove(instance_id: int) -> void:
	if instance_id in _lamps:
		_link.send(KeLink.KeType.REMOVE, {ids = [_lamps[instance_id].id]})
		_shapes.erase(_lamps[instance_id])
		_lamps.erase(instance_id)


func update(frame: KeFrame) -> void:
	_shapes.run(_review)
	for lamp: KeLamp in _lamps.values():
		var node := lamp.node
		var shine := Color(
			node.light_color, node.light_energy if node.is_visible_in_tree() else 0.0
		)
		if shine != lamp.shine:
			lamp.shine = shine
			frame.shine(lamp.id, _light_of(lamp))
		if node.global_transform != lamp.transform:
			lamp.transform = node.global_transform
			frame.move(lamp.id, lamp.transform)


## The first sun that the sky shows, or null.
func sun() -> DirectionalLight3D:
	for lamp: KeLamp in _lamps.values():
		var found := lamp.node as DirectionalLight3D
		if found and found.is_visible_in_tree() and found.sky_mode != found.SKY_MODE_LIGHT_ONLY:
			return found
	return null


func _review(lamp: KeLamp) -> float:
	var node := lamp.node
	var fields := {id = lamp.id, type = "sun", shadows = node.shadow_enabled}
	fields.shadows = fields.shadows and node.shadow_opacity > 0.5
	if node is OmniLight3D:
		fields.merge(_reach(node.omni_range, node.omni_attenuation).merged({type = "point"}), true)
	elif node is SpotLight3D:
		fields.merge(_reach(node.spot_range, node.spot_attenuation).merged({type = "spot"}), true)
		fields.outer_angle = clampf(node.spot_angle, 0.01, 180.0)
		fields.falloff.cone_exponent = 1.0
		fields.falloff.rim_exponent = clampf(1.0 / node.spot_angle_attenuation, 0.0, 128.0)
	if node is not DirectionalLight3D:
		fields.merge({radius = lamp.radius, carrier = lamp.carrier})
	var gain := _gain_of(node) * _DIFFUSE_GAIN
	if node.shadow_enabled and KePasses.are_used():
		gain *= _pass_gain(node, gain, fields)
	if fields != lamp.fields or gain != lamp.gain:
		lamp.fields = fields
		lamp.gain = gain
		lamp.shine = Color(
			node.light_color, node.light_energy if node.is_visible_in_tree() else 0.0
		)
		var light := _light_of(lamp)
		fields = fields.merged({color = KeMaterials.rgb(light), intensity = light.a})
		_link.send(KeLink.KeType.LIGHT, fields)
	return 6.0


## It is matched on a floor under a sun, or half way to a lamp's range. A lamp's falloff in
## [param fields] is flattened to suit.
func _pass_gain(node: Light3D, gain: float, fields: Dictionary) -> float:
	var light := node.light_color.srgb_to_linear().get_luminance() * node.light_energy * gain
	if node is DirectionalLight3D:
		return passes.gain_for(maxf(light * maxf(snappedf(node.global_basis.z.y, 0.1), 0.3), 1e-6))
	var attenuation := node.get_param(Light3D.PARAM_ATTENUATION)
	var distance := minf(fields.range / 2.0, 5.0)
	var share: float = (1.0 - (distance / fields.range) ** 4) ** 2 / distance ** attenuation
	light = maxf(light * share * _USUAL_COSINE, 1e-6)
	var power := passes.power_for(light)
	fields.falloff.merge(_reach(fields.range, attenuation * power).falloff, true)
	fields.falloff.merge({range_exponent = 2.0 * power, cone_exponent = power}, true)
	return passes.gain_for(light) * share ** (1.0 - power)


func _light_of(lamp: KeLamp) -> Color:
	var linear := lamp.shine.srgb_to_linear()
	if _physical:
		linear *= lamp.node.get_correlated_color().srgb_to_linear()
	var light := KeMaterials.split(linear)
	return Color(light, light.a * maxf(lamp.shine.a, 0.0) * lamp.gain)


func _gain_of(node: Light3D) -> float:
	var sun_light := node as DirectionalLight3D
	if node.light_negative or node.editor_only or node.light_cull_mask == 0:
		return 0.0
	if sun_light and sun_light.sky_mode == DirectionalLight3D.SKY_MODE_SKY_ONLY:
		return 0.0
	if not _physical:
		return 1.0
	if sun_light:
		return node.light_intensity_lux * exposure / PI
	return (
		node.light_intensity_lumens * exposure / (PI * PI * (4.0 if node is OmniLight3D else 1.0))
	)


## keeneye divides by a quadratic in the distance. Its two terms nearest to d^attenuation are made
## to agree with that at two distances, which is exact for an attenuation of 0, 1 or 2.
static func _reach(light_range: float, attenuation: float) -> Dictionary:
	light_range = maxf(light_range, 0.001)
	var near := minf(0.2 * light_range, 2.0)
	var far := minf(0.6 * light_range, 10.0)
	var terms: Array[float] = [0.0, 0.0, 0.0]
	if attenuation <= 0.0 or attenuation >= 2.0:
		var power := 0 if attenuation <= 0.0 else 2
		terms[power] = clampf(sqrt(near * far) ** (attenuation - power), 1e-9, 1e9)
	else:
		var lower := floori(attenuation)
		var rest := attenuation - lower
		terms[lower + 1] = (far ** rest - near ** rest) / (far - near)
		terms[lower] = near ** rest - terms[lower + 1] * near
	var falloff := {constant = terms[0], linear = terms[1], quadratic = terms[2]}
	return {range = light_range, falloff = falloff.merged({range_exponent = 2.0})}


## In Godot a light shines out of a mesh that it is inside, since back faces cast no shadow. In
## keeneye they do, so the light is given a radius that takes in such a mesh.
static func _bulb_radius(light: Light3D) -> float:
	var radius := 0.0
	var near := light.get_children() + light.get_parent().get_children()
	near.append(light.get_parent())
	for node: Node in near:
		if node is not MeshInstance3D and node is not CSGPrimitive3D:
			continue
		var box: AABB = node.global_transform * node.get_aabb()
		if not box.has_point(light.global_position) or node.get("flip_faces"):
			continue
		var mesh := node.get("mesh") as PrimitiveMesh
		var convex := (mesh and not mesh.flip_faces and mesh is not TorusMesh) as bool
		if box.get_longest_axis_size() <= (_LARGEST_HOLLOW if convex else _LARGEST_BULB):
			var offset := (box.get_center() - light.global_position).abs()
			var reach := (offset + box.size / 2.0).length()
			if mesh is SphereMesh or mesh is CapsuleMesh or node is CSGSphere3D:
				reach = offset.length() + box.get_longest_axis_size() / 2.0
			radius = maxf(radius, reach + 0.001)
	return radius
