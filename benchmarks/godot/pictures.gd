extends "stage.gd"
## Sets a sensor's view beside Godot's own picture of each lit scene.
##
## The user arguments are a folder for the pictures, the count of places, and the scenes' names.

const EYE := Vector3(0, 1.7, 6)
const SIZE := Vector2i(160, 120)
const BLOCK := 20  # pixels a side
const BLACK := 0.002  # linear luminance that is black on any screen
const HIDDEN := 7.0  # The most mean step of grey, of 255, over the pixels of a hidden figure.
const PLAIN := 20.0  # The least for a plain one. Between them there is no verdict.

var _screen := SubViewport.new()
var _sensor := KeeneyeSensor.new()
var _level: Node3D


func main() -> void:
	var arguments := OS.get_cmdline_user_args()
	RenderingServer.render_loop_enabled = false
	RenderingServer.directional_shadow_atlas_set_size(1024, true)
	_screen.size = SIZE
	_screen.positional_shadow_atlas_size = 1024
	_screen.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	var camera: Camera3D = put(Camera3D.new(), EYE, put(_screen))
	camera.keep_aspect = Camera3D.KEEP_WIDTH
	camera.fov = 90.0
	camera.far = 40.0
	put(_sensor, EYE)
	var holder: WorldEnvironment = find_children("", "WorldEnvironment", false, false)[0]
	floor_slab.mesh.material.albedo_color = Color(0.5, 0.5, 0.5)
	for scene in arguments.slice(2):
		_level = put(Node3D.new())
		environment = Environment.new()
		holder.environment = environment
		call("_" + scene)
		_sensor.stand_down()
		await play(1.2)
		await _compare(scene, arguments[0], arguments[1].to_int())
		_level.free()


func _compare(scene: String, folder: String, places: int) -> void:
	for _draw in 3:  # A sky's light takes some frames to settle.
		_photograph()
	var empty := _photograph()
	var mirrored := await view(_sensor)
	var ratios: Array[float] = []
	for y: int in range(0, SIZE.y, BLOCK):
		for x: int in range(0, SIZE.x, BLOCK):
			ratios.append(_luminance(mirrored, x, y) / _luminance(empty, x, y))
	ratios.sort()
	var close := ratios.filter(func(ratio: float) -> bool: return absf(log(ratio)) < log(1.3))
	var result := {scene = scene, median = ratios[24], close = close.size() / 48.0, verdicts = []}
	var figure := _figure()
	var cells := range(130)  # of a metre grid
	seed(1)
	cells.shuffle()
	while result.verdicts.size() < places:
		var cell: int = cells.pop_back()
		figure.position = Vector3(cell % 13 - 6, 0, floori(cell / 13.0) - 6)
		await play(0.45)  # It is judged when it has stood still for a while.
		var marked := await view(_sensor, true)
		var step := _step(marked, _photograph(), empty)
		if step >= 0.0:
			var own := _step(marked, await patiently(_sensor.get_view), mirrored)
			result.verdicts.append([_verdict(step), _sensor.in_sight, _verdict(own)])
	var pair := Image.create(2 * SIZE.x, SIZE.y, false, Image.FORMAT_RGB8)
	pair.blit_rect(_photograph(), Rect2i(Vector2i.ZERO, SIZE), Vector2i.ZERO)
	pair.blit_rect(await view(_sensor), Rect2i(Vector2i.ZERO, SIZE), Vector2i(SIZE.x, 0))
	pair.save_png(folder.path_join(scene + ".png"))
	print("RESULT ", JSON.stringify(result))


func _verdict(step: float) -> String:
	return "hidden" if step <= HIDDEN else "plain" if step >= PLAIN else "faint"


func _photograph() -> Image:
	RenderingServer.force_draw(false)
	var image := _screen.get_texture().get_image()
	image.convert(Image.FORMAT_RGB8)
	return image


func _luminance(image: Image, left: int, top: int) -> float:
	var total := 0.0
	for y in BLOCK:
		for x in BLOCK:
			total += image.get_pixel(left + x, top + y).srgb_to_linear().get_luminance()
	return total / (BLOCK * BLOCK) + BLACK


## In Godot's pictures, over the figure's pixels. It is -1 if little of the figure is in view.
func _step(marked: Image, with_figure: Image, without: Image) -> float:
	var total := 0.0
	var count := 0
	for y in SIZE.y:
		for x in SIZE.x:
			var mark := marked.get_pixel(x, y).to_rgba32()
			if mark == Color.YELLOW.to_rgba32() or mark == Color.MEDIUM_PURPLE.to_rgba32():
				var change := with_figure.get_pixel(x, y) - without.get_pixel(x, y)
				total += absf(change.get_luminance())
				count += 1
	var distance := EYE.z - (_level.get_node("Figure") as Node3D).position.z
	return 255.0 * total / count if count > 3000.0 / (distance * distance) else -1.0


func _figure() -> Node3D:
	var figure := put(Node3D.new(), Vector3(0, -9, 0), _level)
	figure.name = "Figure"
	figure.add_child(KeeneyeTarget.new())
	var body := CapsuleMesh.new()
	body.radius = 0.22
	body.height = 1.8
	body.material = paint(Color(0.1, 0.1, 0.1))
	put(MeshInstance3D.new(), Vector3(0, 0.9, 0), figure).mesh = body
	return figure


func _block(size: Vector3, at: Vector3, color: Color) -> MeshInstance3D:
	var node := box(size, at, _level)
	node.mesh.material.albedo_color = color
	return node


func _walls(roofed: bool) -> void:
	_block(Vector3(16, 4, 0.4), Vector3(0, 2, -7.2), Color(0.65, 0.6, 0.5))
	_block(Vector3(16, 4, 0.4), Vector3(0, 2, 7.2), Color(0.6, 0.6, 0.6))
	_block(Vector3(0.4, 4, 15), Vector3(-7.2, 2, 0), Color(0.6, 0.35, 0.3))
	var windowed: CSGBox3D = put(CSGBox3D.new(), Vector3(7.2, 2, 0), _level)
	windowed.size = Vector3(0.4, 4, 15)
	for z: float in [-4, 1]:
		var window: CSGBox3D = put(CSGBox3D.new(), Vector3(0, 0.3, z), windowed)
		window.size = Vector3(1, 2, 2.5)
		window.operation = CSGShape3D.OPERATION_SUBTRACTION
	var checks := Image.create_from_data(2, 2, false, Image.FORMAT_L8, [255, 90, 90, 160])
	var crate := _block(Vector3.ONE * 1.3, Vector3(-2.5, 0.65, 0.5), Color(0.8, 0.6, 0.3))
	crate.rotate_y(0.5)
	crate.mesh.material.albedo_texture = ImageTexture.create_from_image(checks)
	_block(Vector3(0.6, 4, 0.6), Vector3(2.5, 2, -2.5), Color(0.4, 0.5, 0.6))
	put(CSGCylinder3D.new(), Vector3(3.6, 1, 2), _level)  # It has Godot's default material.
	if roofed:
		_block(Vector3(16, 0.4, 16), Vector3(0, 4.2, 0), Color(0.7, 0.7, 0.7))


func _light(light: Light3D, at: Vector3, energy: float, color := Color.WHITE) -> Light3D:
	light.light_energy = energy
	light.light_color = color
	light.shadow_enabled = true
	if light is not DirectionalLight3D:
		light.set_param(Light3D.PARAM_RANGE, 8.0)
	return put(light, at, _level)


func _ambient(color: Color, energy: float) -> void:
	environment.background_mode = Environment.BG_COLOR
	environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	environment.ambient_light_color = color
	environment.ambient_light_energy = energy


func _sky(material: Material) -> void:
	environment.background_mode = Environment.BG_SKY
	environment.sky = Sky.new()
	environment.sky.radiance_size = Sky.RADIANCE_SIZE_32
	environment.sky.process_mode = Sky.PROCESS_MODE_QUALITY
	environment.sky.sky_material = material


## A dark room with two lamps and a spot, and the linear curve.
func _lamps() -> void:
	_walls(true)
	_ambient(Color.WHITE, 0.003)
	_light(OmniLight3D.new(), Vector3(-4, 2.8, 1), 2.0, Color(1, 0.85, 0.6))
	_light(OmniLight3D.new(), Vector3(-5, 2.5, -4), 0.5, Color(0.6, 0.8, 1)).shadow_enabled = false
	_light(SpotLight3D.new(), Vector3(4, 3.8, 1), 4.0).rotate_x(-PI / 2)


## A hall at dusk, with the sun through its windows, a dim sky, and the Filmic curve.
func _windows() -> void:
	_walls(true)
	_sky(ProceduralSkyMaterial.new())
	environment.background_energy_multiplier = 0.17
	environment.tonemap_mode = Environment.TONE_MAPPER_FILMIC
	var sun := _light(DirectionalLight3D.new(), Vector3.ZERO, 2.0, Color(1, 0.8, 0.6))
	sun.rotation = Vector3(-0.35, 1.4, 0)


## A yard at night, with a moon, a lantern, fog and the AgX curve.
func _night() -> void:
	_walls(false)
	_ambient(Color(0.5, 0.6, 1), 0.015)
	environment.background_color = Color(0.03, 0.04, 0.1)
	environment.tonemap_mode = Environment.TONE_MAPPER_AGX
	environment.tonemap_exposure = 1.3
	environment.fog_enabled = true
	environment.fog_light_color = Color(0.08, 0.09, 0.14)
	environment.fog_density = 0.03
	_light(DirectionalLight3D.new(), Vector3.ZERO, 0.03, Color(0.7, 0.8, 1)).rotation.x = -2.6
	var lantern := _light(OmniLight3D.new(), Vector3(4, 2.5, 0), 3.0, Color(1, 0.7, 0.4))
	lantern.omni_attenuation = 1.5
	var bulb := box(Vector3.ONE * 0.25, Vector3.ZERO, lantern)
	bulb.mesh.material.emission_enabled = true
	bulb.mesh.material.emission = Color(1, 0.7, 0.4)


## The yard by day, under the sky and sun that the editor offers a new scene.
func _day() -> void:
	_walls(false)
	_sky(ProceduralSkyMaterial.new())
	environment.tonemap_mode = Environment.TONE_MAPPER_FILMIC
	_light(DirectionalLight3D.new(), Vector3.ZERO, 1.0).rotation_degrees = Vector3(-60, 150, 0)


## The yard under a panorama that is brighter to one side, with the ACES curve.
func _panorama() -> void:
	_walls(false)
	var image := Image.create(64, 32, false, Image.FORMAT_RGB8)
	image.fill(Color(0.2, 0.25, 0.4))
	image.fill_rect(Rect2i(0, 0, 8, 16), Color(0.7, 0.4, 0.2))
	_sky(PanoramaSkyMaterial.new())
	environment.sky.sky_material.panorama = ImageTexture.create_from_image(image)
	environment.sky_rotation.y = 0.3
	environment.tonemap_mode = Environment.TONE_MAPPER_ACES
	environment.tonemap_white = 3.0


## One lamp, in a scene that has no environment.
func _bare() -> void:
	_walls(false)
	find_children("", "WorldEnvironment", false, false)[0].environment = null
	_light(OmniLight3D.new(), Vector3(0, 3, 0), 1.0).shadow_enabled = false
