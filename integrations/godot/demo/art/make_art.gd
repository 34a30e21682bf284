extends SceneTree
## Makes the textures and figures in this folder. From the demo's folder, run
## [code]godot --headless --script art/make_art.gd[/code]

const Figures := preload("figures.gd")
const SIZE := 256


func _initialize() -> void:
	_save_stones("masonry", 6, 3)
	_save_stones("paving", 5, 4)
	for name: String in ["thief", "guard"]:
		var figure := Figures.new().build(name == "guard")
		var scene := PackedScene.new()
		scene.pack(figure)
		ResourceSaver.save(scene, "res://art/%s.scn" % name, ResourceSaver.FLAG_COMPRESS)
		figure.free()
	quit()


## Saves a tile of stones in courses, and its normal map.
func _save_stones(name: String, rows: int, columns: int) -> void:
	var noise := FastNoiseLite.new()
	noise.frequency = 0.035
	var grain := noise.get_seamless_image(SIZE, SIZE)
	var shades := Image.create(SIZE, SIZE, false, Image.FORMAT_L8)
	var heights := Image.create(SIZE, SIZE, false, Image.FORMAT_RF)
	var stone := Vector2(SIZE, SIZE) / Vector2(columns, rows)
	for y in SIZE:
		for x in SIZE:
			var rough := grain.get_pixel(x, y).r
			var row := floori(y / stone.y)
			var along := x / stone.x + 0.5 * row + 0.3 * _random(row)
			along += 0.16 * sin(TAU * x / SIZE + 9.0 * _random(row))  # Stones differ in length.
			var inside := Vector2(fposmod(along, 1.0), fposmod(y / stone.y, 1.0))
			var to_joint := inside.min(Vector2.ONE - inside) * stone
			var corner := (Vector2(7, 7) - to_joint).maxf(0.0)
			var face := smoothstep(0.0, 4.0, 7.5 - corner.length() - 2.0 * rough)
			var tone := 0.7 + 0.22 * _random(100 * row + posmod(floori(along), columns))
			var shade := lerpf(0.55, tone + 0.14 * (rough - 0.5), face)
			shades.set_pixel(x, y, Color(shade, shade, shade))
			heights.set_pixel(x, y, Color(0.55 * face + 0.45 * rough, 0, 0))
	heights.bump_map_to_normal_map(3.0)
	shades.save_webp("res://art/%s.webp" % name, true, 0.9)
	heights.save_webp("res://art/%s_normal.webp" % name, true, 0.9)


func _random(key: int) -> float:
	return hash(key + 1) % 1000 / 1000.0
