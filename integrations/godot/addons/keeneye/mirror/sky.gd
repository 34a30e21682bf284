extends RefCounted
## A sky as a small panorama of linear light, and the light that it sheds.
##
## The middle of a panorama faces -Z, and +X is to the right of it.

const KeAssets := preload("assets.gd")

const SIZE := Vector2i(32, 32)


## Values that differ whenever the panorama would.
static func signature_of(sky: Sky, sun: DirectionalLight3D) -> Array:
	var material := sky.sky_material if sky else null
	var signature := [material]
	if material is ProceduralSkyMaterial:
		signature += [material.sky_top_color, material.sky_horizon_color, material.sky_curve]
		signature += [material.ground_bottom_color, material.ground_horizon_color]
		signature += [material.sky_energy_multiplier, material.ground_energy_multiplier]
		signature += [material.ground_curve, material.energy_multiplier]
	elif material is PanoramaSkyMaterial:
		signature += [material.panorama, material.energy_multiplier]
	elif material and sun:  # Drawing it again is dear, so a sun must move some way first.
		signature += [sun.global_basis.z.snappedf(0.05), snappedf(sun.light_energy, 0.05)]
	return signature


static func panorama_of(environment: Environment, sun: DirectionalLight3D) -> Image:
	var material := environment.sky.sky_material if environment.sky else null
	var source: Image
	var gain := 1.0
	if material is PanoramaSkyMaterial and material.panorama:
		source = _linear_image(material.panorama)
		gain = material.energy_multiplier
	elif material is ShaderMaterial or material is PhysicalSkyMaterial:
		source = RenderingServer.sky_bake_panorama(environment.sky.get_rid(), 1.0, false, SIZE)
		if not source or source.is_empty():  # Headless, nothing can run its shader.
			source = null
			material = ProceduralSkyMaterial.new()
			gain = sqrt(maxf(sun.global_basis.z.y, 0.0) * sun.light_energy) if sun else 0.0
	var image := Image.create(SIZE.x, SIZE.y, false, Image.FORMAT_RGBF)
	var turn := Basis.from_euler(environment.sky_rotation).inverse()
	for y in SIZE.y:
		for x in SIZE.x:
			var way := turn * _direction(x, y)
			if source:
				image.set_pixel(x, y, _sampled(source, way) * gain)
			elif material is ProceduralSkyMaterial:
				image.set_pixel(x, y, _gradient(material, way.y) * gain)
	return image


## What a white surface shows under a panorama when it faces up, and sideways.
static func light_from(panorama: Image) -> Array[Color]:
	var light: Array[Color] = [Color.BLACK, Color.BLACK]
	for y in SIZE.y:
		var row := Color(0, 0, 0)
		for x in SIZE.x:
			row += panorama.get_pixel(x, y) / SIZE.x
		var height := _direction(0, y).y
		var level := sqrt(1.0 - height * height)
		var ring := 2.0 * level * PI / SIZE.y  # its solid angle, over pi
		light[0] += row * ring * maxf(height, 0.0)
		light[1] += row * ring * level / PI
	return light


static func _direction(x: int, y: int) -> Vector3:
	var around := TAU * ((x + 0.5) / SIZE.x - 0.5)
	var down := PI * (y + 0.5) / SIZE.y
	return Vector3(sin(down) * sin(around), cos(down), -sin(down) * cos(around))


## The edges of Godot's own panoramas face -Z.
static func _sampled(source: Image, way: Vector3) -> Color:
	var uv := Vector2(fposmod(atan2(way.x, -way.z) / TAU, 1.0), acos(way.y) / PI)
	var size := source.get_size()
	return source.get_pixelv(Vector2i(uv * Vector2(size)).min(size - Vector2i.ONE))


static func _gradient(sky: ProceduralSkyMaterial, height: float) -> Color:
	var above := height >= 0.0
	var gain := sky.sky_energy_multiplier if above else sky.ground_energy_multiplier
	var pole := (sky.sky_top_color if above else sky.ground_bottom_color) * gain
	var horizon := (sky.sky_horizon_color if above else sky.ground_horizon_color) * gain
	var curve := maxf(sky.sky_curve if above else sky.ground_curve, 1e-4)
	var share := maxf(1.0 - absf(height), 0.0) ** (0.6 / curve)
	return pole.srgb_to_linear().lerp(horizon.srgb_to_linear(), share) * sky.energy_multiplier


static func _linear_image(texture: Texture2D) -> Image:
	var image := texture.get_image()
	if not image or image.is_empty():
		return null
	image = image.duplicate()
	if image.is_compressed():
		image.decompress()
	image.clear_mipmaps()
	var is_srgb := image.get_format() < Image.FORMAT_RF
	image.convert(Image.FORMAT_RGBF)
	while image.get_height() >= 2 * SIZE.y:
		KeAssets.halve(image)
	for y in image.get_height() if is_srgb else 0:
		for x in image.get_width():
			image.set_pixel(x, y, image.get_pixel(x, y).srgb_to_linear())
	return image
