extends RefCounted
## Godot's materials in keeneye's terms.

const KePasses := preload("passes.gd")

## The metadata of a [ShaderMaterial] that holds a [BaseMaterial3D] which looks like it.
const STAND_IN := &"keeneye_material"

const _ALBEDO_NAMES := "(?i)^_?(albedo|base|main|diffuse|tint|modulate|tex|colou?r$)"
const _NOT_ALBEDO := "(?i)normal|rough|metal|emis|height|noise|mask"


## The protocol's fields, but that textures are still resources.
static func describe(material: Material) -> Dictionary:
	if material and material.has_meta(STAND_IN):
		material = material.get_meta(STAND_IN) as BaseMaterial3D
	if material is BaseMaterial3D:
		return _standard(material)
	if material is ShaderMaterial and material.shader:
		return _guessed(material)
	# Godot's default has an albedo of 0.6, of which a fifth is metal and takes no ambient light.
	var grey := (_albedo_of(Color(0.6, 0.6, 0.6)).srgb_to_linear() * 0.8).linear_to_srgb()
	return {color = rgb(grey), one_sided = true, specular = 0.1, roughness = 0.8}


static func rgb(color: Color) -> Array:
	color = color.clamp()
	return [color.r, color.g, color.b]


## Linear light as an sRGB colour within 0 to 1, whose alpha is the factor that is left over.
static func split(light: Color) -> Color:
	var strength := maxf(maxf(light.r, light.g), maxf(light.b, 1.0))
	return Color((light / strength).clamp().linear_to_srgb(), strength)


## A shader's ALBEDO as sRGB. It is that already in the Compatibility renderer, and else linear.
static func _albedo_of(value: Color) -> Color:
	return value if KePasses.are_used() else value.linear_to_srgb()


static func _standard(material: BaseMaterial3D) -> Dictionary:
	var fields := {
		color = rgb(material.albedo_color),
		opacity = clampf(material.albedo_color.a, 0.0, 1.0),
		texture = material.albedo_texture,
		unlit = material.shading_mode == BaseMaterial3D.SHADING_MODE_UNSHADED,
		one_sided = material.cull_mode == BaseMaterial3D.CULL_BACK,
		roughness = clampf(material.roughness, 0.0, 1.0),
		# With a texture, the number is only its upper bound, and most of a model is not metal.
		metallic = 0.0 if _has_metal_map(material) else clampf(material.metallic, 0.0, 1.0),
		specular = clampf(0.16 * material.metallic_specular ** 2, 0.0, 1.0),
		uv_scale = [material.uv1_scale.x, material.uv1_scale.y],
		uv_offset = [material.uv1_offset.x, material.uv1_offset.y],
		sampling =
		{
			wrap = "repeat" if material.texture_repeat else "clamp",
			smooth = material.texture_filter % 2 == 1,  # The nearest filters are the even ones.
			averaged = material.uv1_triplanar,
		},
	}
	if material.specular_mode == BaseMaterial3D.SPECULAR_DISABLED:
		fields.specular = 0.0
	if material.vertex_color_use_as_albedo:
		fields.vertex_colors = "srgb" if material.vertex_color_is_srgb else "linear"
	fields.merge(_blending(material), true)
	if material.emission_enabled and not fields.unlit:
		fields.merge(_emission(material))
	return fields


static func _has_metal_map(material: BaseMaterial3D) -> bool:
	return material.metallic_texture != null or material.orm_texture != null


## Godot draws no shadow of what it blends, unless that has a depth pass.
static func _blending(material: BaseMaterial3D) -> Dictionary:
	if material.blend_mode == BaseMaterial3D.BLEND_MODE_ADD:
		return {alpha_mode = "add", shadows = false}
	if material.blend_mode in [BaseMaterial3D.BLEND_MODE_MUL, BaseMaterial3D.BLEND_MODE_SUB]:
		return {alpha_mode = "opaque", transmission = 1.0, shadows = false}
	if material.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR:
		return {alpha_mode = "mask", cutoff = maxf(material.alpha_scissor_threshold, 0.0)}
	if material.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA or material.refraction_enabled:
		return {alpha_mode = "blend", shadows = false}
	if material.transparency == BaseMaterial3D.TRANSPARENCY_DISABLED:
		return {alpha_mode = "opaque"}
	return {alpha_mode = "blend"}


static func _emission(material: BaseMaterial3D) -> Dictionary:
	var color := material.emission.srgb_to_linear()
	var image := material.emission_texture
	if material.emission_operator == BaseMaterial3D.EMISSION_OP_MULTIPLY:
		color = color if image else Color.BLACK
	elif image and maxf(color.r, maxf(color.g, color.b)) < 0.1:
		color = Color.WHITE  # Godot adds the two, where keeneye multiplies. Keep the stronger.
	else:
		image = null
	var glow := split(color)
	var strength := maxf(glow.a * material.emission_energy_multiplier, 0.0)
	return {emission = rgb(glow), emission_strength = strength, emission_texture = image}


## A shader cannot be run, so this goes by its render modes and the names of its uniforms.
static func _guessed(material: ShaderMaterial) -> Dictionary:
	var shader := material.shader
	if shader.get_meta(&"_keeneye_read", [0])[0] != shader.code.hash():
		shader.set_meta(&"_keeneye_read", [shader.code.hash(), _read(shader)])
	var read: Dictionary = shader.get_meta(&"_keeneye_read")[1]
	var fields: Dictionary = read.fields.duplicate()
	var color: Variant = material.get_shader_parameter(read.color_name)
	if color is Vector3 or color is Vector4:
		color = Color(color.x, color.y, color.z, color.w if color is Vector4 else 1.0)
	if color is Color:
		fields.merge({color = rgb(color), opacity = clampf(color.a, 0.0, 1.0)}, true)
	var image: Variant = material.get_shader_parameter(read.texture_name)
	if image is Texture2D:
		fields.merge({texture = image, color = [1, 1, 1]})
	fields.merge({color = [0.7, 0.7, 0.7]})
	if fields.alpha_mode == "blend" and not fields.has("texture") and fields.opacity == 1.0:
		fields.opacity = 0.5  # It works out an alpha that cannot be known, as for water or smoke.
	return fields


static func _read(shader: Shader) -> Dictionary:
	var code := RegEx.create_from_string("(?s)//[^\\n]*|/\\*.*?\\*/").sub(shader.code, "", true)
	var fields := {
		unlit = "unshaded" in code,
		one_sided = not ("cull_disabled" in code or "cull_front" in code),
		alpha_mode = "opaque",
		opacity = 1.0,
	}
	if "blend_add" in code:
		fields.merge({alpha_mode = "add", shadows = false}, true)
	elif "ALPHA_SCISSOR_THRESHOLD" in code:
		fields.alpha_mode = "mask"
	elif RegEx.create_from_string("\\bALPHA\\s*[*]?=").search(code):
		fields.merge({alpha_mode = "blend", shadows = false}, true)
	var read := {fields = fields, color_name = "", texture_name = ""}
	var uniforms := RegEx.create_from_string("uniform\\s+(?:\\w+p\\s+)?(\\w+)\\s+(\\w+)([^;]*);")
	for found in uniforms.search_all(code):
		var name := found.get_string(2)
		var likely := RegEx.create_from_string(_ALBEDO_NAMES).search(name) != null
		if RegEx.create_from_string(_NOT_ALBEDO).search(name):
			continue
		if found.get_string(1) == "sampler2D" and likely and not read.texture_name:
			read.texture_name = name
		elif found.get_string(1) in ["vec3", "vec4"] and not read.color_name:
			if likely or "source_color" in found.get_string(3):
				read.color_name = name
				fields.merge(_literal(found.get_string(3), "=", false), true)
	fields.merge(_literal(code, "ALBEDO\\s*=", true), true)
	return read


## The colour of a vector that is written in numbers after the pattern [param before], if any.
static func _literal(code: String, before: String, is_albedo: bool) -> Dictionary:
	var pattern := before + "\\s*vec[34]\\(([\\d.,\\s]+)\\)\\s*(;|$)"
	var found := RegEx.create_from_string(pattern).search(code)
	if not found:
		return {}
	var v := found.get_string(1).replace(" ", "").split_floats(",")
	var color := Color(v[0], v[1], v[2]) if v.size() > 2 else Color(v[0], v[0], v[0])
	var opacity := clampf(v[3], 0.0, 1.0) if v.size() > 3 else 1.0
	return {color = rgb(_albedo_of(color) if is_albedo else color), opacity = opacity}
