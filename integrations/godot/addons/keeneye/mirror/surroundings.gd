extends RefCounted
## Follows the [Environment] that the player's camera shows: ambient light, sky, fog and display.

const KeFrame := preload("../service/frame.gd")
const KeLights := preload("lights.gd")
const KeLink := preload("../service/link.gd")
const KeMaterials := preload("materials.gd")
const KePanorama := preload("sky.gd")
const KePasses := preload("passes.gd")

const _CURVES: Array[String] = ["srgb", "reinhard", "godot-filmic", "aces", "godot-agx"]
const _BETWEEN_SKIES := 10  # updates

var fog_volumes: Dictionary[int, FogVolume] = {}
## The instance ids of the nodes that hold bounced light.
var bakes: Dictionary[int, bool] = {}

var _link: KeLink
var _exposure := 1.0  # the camera's
var _fields := {}
var _sky_id := KeLink.new_id()
var _sky_signature := []
var _sky_wait := 0
var _sky_peak := 1.0
var _sky_light: Array[Color] = [Color.BLACK, Color.BLACK]  # facing up, and sideways
var _fill_id := KeLink.new_id()
var _fill := Color(0, 0, 0, 0)
var _bounces := false
var _default := Environment.new()
var _physical: bool = ProjectSettings.get_setting(
	"rendering/lights_and_shadows/use_physical_light_units"
)


func _init(link: KeLink) -> void:
	_link = link


func update(viewport: Viewport, lights: KeLights, frame: KeFrame) -> void:
	var camera := viewport.get_camera_3d()
	var world := viewport.find_world_3d()
	var environment := camera.environment if camera and camera.environment else world.environment
	if not environment:
		environment = world.fallback_environment if world.fallback_environment else _default
	_exposure = _exposure_of(
		camera.attributes if camera and camera.attributes else world.camera_attributes
	)
	var energy := environment.background_energy_multiplier
	if _physical:
		energy *= environment.background_intensity * _exposure
	if environment.sky or _sky_signature:
		_follow_sky(environment, lights.sun())
	var ambient := _ambient(environment, energy)
	var bounces := not bakes.is_empty() or (environment.sdfgi_enabled and _draws_volumes())
	# Bounced light takes the place of ambient light. Only some renderers have that by default.
	if bounces or (environment == _default and KePasses.are_used()):
		ambient = [Color.BLACK, Color.BLACK]
	var fields := {
		ambient = [maxf(ambient[1].r, 0.0), maxf(ambient[1].g, 0.0), maxf(ambient[1].b, 0.0)],
		fog = _fog(environment, ambient[1]),
		display = _display(environment),
	}
	fields.merge(_background(environment, energy))
	if fields != _fields:
		_fields = fields
		_link.send(KeLink.KeType.ENVIRONMENT, fields)
		lights.passes.set_scene(ambient[0].lerp(ambient[1], 0.5), fields.display)
	lights.exposure = _exposure
	_send_fill(ambient[0] - ambient[1], frame)
	if bounces and not _bounces:
		_link.send(KeLink.KeType.BAKE)
	_bounces = bounces


func _follow_sky(environment: Environment, sun: DirectionalLight3D) -> void:
	var signature := KePanorama.signature_of(environment.sky, sun) + [environment.sky_rotation]
	_sky_wait -= 1
	if signature == _sky_signature or _sky_wait > 0:
		return
	_sky_signature = signature
	_sky_wait = _BETWEEN_SKIES
	var panorama := KePanorama.panorama_of(environment, sun)
	_sky_light = KePanorama.light_from(panorama)
	var values := panorama.get_data().to_float32_array()
	values.sort()
	_sky_peak = maxf(values[int(0.99 * values.size())], 1e-6)  # A sun would take up all 8 bits.
	var image := Image.create(KePanorama.SIZE.x, KePanorama.SIZE.y, false, Image.FORMAT_RGBA8)
	for y in KePanorama.SIZE.y:
		for x in KePanorama.SIZE.x:
			var color := (panorama.get_pixel(x, y) / _sky_peak).clamp().linear_to_srgb()
			image.set_pixel(x, y, Color(color, 1.0))
	var fields := {id = _sky_id, width = KePanorama.SIZE.x, height = KePanorama.SIZE.y}
	_link.send(KeLink.KeType.TEXTURE, fields, image.get_data())


func _backdrop(environment: Environment) -> Color:
	if environment.background_mode == Environment.BG_COLOR:
		return environment.background_color.srgb_to_linear()
	return RenderingServer.get_default_clear_color().srgb_to_linear()


func _background(environment: Environment, energy: float) -> Dictionary:
	if environment.background_mode == Environment.BG_SKY and environment.sky:
		return {sky_texture = _sky_id, sky_intensity = maxf(_sky_peak * _sky_gain(energy), 0.0)}
	var color := KeMaterials.split(_backdrop(environment) * energy)
	return {sky = KeMaterials.rgb(color), sky_intensity = color.a}


## The Compatibility renderer multiplies the sky's screen values.
func _sky_gain(energy: float) -> float:
	return energy ** 2.2 if KePasses.are_used() and not _physical else energy


## The ambient light on a surface that faces up, and on one that faces sideways.
func _ambient(environment: Environment, energy: float) -> Array[Color]:
	var source := environment.ambient_light_source
	var mode := environment.background_mode
	var own := environment.ambient_light_color.srgb_to_linear() * environment.ambient_light_energy
	if source == Environment.AMBIENT_SOURCE_BG and mode <= Environment.BG_COLOR:
		own = _backdrop(environment) * energy
	elif source != Environment.AMBIENT_SOURCE_COLOR:
		if source == Environment.AMBIENT_SOURCE_DISABLED:
			return [Color.BLACK, Color.BLACK]
		if source == Environment.AMBIENT_SOURCE_BG and mode != Environment.BG_SKY:
			return [Color.BLACK, Color.BLACK]
		var share := environment.ambient_light_sky_contribution
		# Godot applies the multiplier as it draws the sky, and again as the sky lights things.
		energy = _sky_gain(energy) * environment.background_energy_multiplier
		return [own.lerp(_sky_light[0] * energy, share), own.lerp(_sky_light[1] * energy, share)]
	return [own, own]


## A sky lights floors more than walls. The extra is sent as a sun overhead with no shadows.
func _send_fill(extra: Color, frame: KeFrame) -> void:
	extra = Color(maxf(extra.r, 0.0), maxf(extra.g, 0.0), maxf(extra.b, 0.0), 0.0)
	if extra != _fill:
		_fill = extra
		var light := KeMaterials.split(extra)
		var fields := {id = _fill_id, type = "sun", shadows = false, angle = 180.0}
		fields.color = KeMaterials.rgb(light)
		fields.intensity = light.a if extra.r + extra.g + extra.b > 0.0 else 0.0
		_link.send(KeLink.KeType.LIGHT, fields)
		frame.move(_fill_id, Transform3D(Basis(Vector3.RIGHT, -PI / 2)))


func _fog(environment: Environment, ambient: Color) -> Array[Dictionary]:
	var layers: Array[Dictionary] = []
	if environment.fog_enabled:
		var light := environment.fog_light_color.srgb_to_linear() * environment.fog_light_energy
		var color := KeMaterials.rgb(light.linear_to_srgb())
		var density := environment.fog_density
		if environment.fog_mode == Environment.FOG_MODE_DEPTH:
			# It is matched half way between its ends, where it has this share of its density.
			var share := clampf(density, 0.0, 1.0) * 0.5 ** environment.fog_depth_curve
			var middle := (environment.fog_depth_begin + environment.fog_depth_end) / 2.0
			density = -log(maxf(1.0 - share, 0.01)) / maxf(middle, 0.01)
		layers.append({color = color, density = maxf(density, 0.0)})
	if environment.volumetric_fog_enabled and _draws_volumes():
		var glow := environment.volumetric_fog_emission.srgb_to_linear()
		glow *= environment.volumetric_fog_emission_energy
		glow += ambient * environment.volumetric_fog_ambient_inject
		var color := KeMaterials.rgb(glow.linear_to_srgb())
		layers.append({color = color, density = maxf(environment.volumetric_fog_density, 0.0)})
		for volume: FogVolume in fog_volumes.values():
			if volume.is_visible_in_tree() and volume.material is FogMaterial:
				layers.append(_volume(volume, glow))
	return layers


func _draws_volumes() -> bool:
	return RenderingServer.get_current_rendering_method() == "forward_plus"


func _volume(volume: FogVolume, glow: Color) -> Dictionary:
	var material: FogMaterial = volume.material
	var color := (glow + material.emission.srgb_to_linear()).linear_to_srgb()
	var layer := {color = KeMaterials.rgb(color), density = maxf(material.density, 0.0)}
	if volume.shape != RenderingServer.FOG_VOLUME_SHAPE_WORLD:
		var box := volume.global_transform * AABB(-volume.size / 2.0, volume.size)
		var low := box.position
		layer.box = [[low.x, low.y, low.z], [box.end.x, box.end.y, box.end.z]]
	return layer


func _display(environment: Environment) -> Dictionary:
	var gain := environment.tonemap_exposure * (1.0 if _physical else _exposure)
	var display := {
		curve = _CURVES[environment.tonemap_mode],
		exposure = clampf(log(maxf(gain, 1e-12)) / log(2.0), -40.0, 40.0),
	}
	if environment.tonemap_mode == Environment.TONE_MAPPER_AGX:
		display.white = maxf(environment.tonemap_agx_white, 2.0)
		display.contrast = clampf(environment.tonemap_agx_contrast, 1.0, 2.0)
	elif environment.tonemap_mode != Environment.TONE_MAPPER_LINEAR:
		display.white = maxf(environment.tonemap_white, 1.0)
	return display


func _exposure_of(attributes: CameraAttributes) -> float:
	if not attributes:
		return 1.0
	var gain := attributes.exposure_multiplier
	if _physical and attributes is CameraAttributesPhysical:
		var stop: float = attributes.exposure_aperture ** 2 * attributes.exposure_shutter_speed
		gain *= attributes.exposure_sensitivity / (120.0 * stop)
	elif _physical:
		gain *= attributes.exposure_sensitivity / 3_072_000.0
	return gain
