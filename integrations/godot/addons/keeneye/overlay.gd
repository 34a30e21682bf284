extends CanvasLayer
## Shows the views and meters of its parent world's sensors, the most suspicious first.

const KeSensor := preload("keeneye_sensor.gd")

const _TILE := Vector2(200, 150)
const _CAPTION := 44.0  # pixels under a view
const _GAP := 8.0
const _BETWEEN_VIEWS := 33  # milliseconds, so that drawing them leaves the service time to sense
const _COLORS := {
	unaware = Color.LIGHT_GRAY, curious = Color.YELLOW, searching = Color.ORANGE, alert = Color.RED
}

var _canvas := Control.new()
var _shown: Array[Node3D] = []
var _views: Dictionary[int, ImageTexture] = {}  # by the instance ids of sensors
var _turn := 0
var _asking := false
var _asked := 0


func _init() -> void:
	layer = 100
	process_mode = PROCESS_MODE_ALWAYS
	_canvas.mouse_filter = Control.MOUSE_FILTER_IGNORE
	_canvas.texture_filter = CanvasItem.TEXTURE_FILTER_NEAREST
	_canvas.draw.connect(_draw_tiles)
	add_child(_canvas)


func _process(_delta: float) -> void:
	var room := maxi(int(_canvas.get_viewport_rect().size.x / (_TILE.x + _GAP)), 1)
	var sensors: Array[Node3D] = get_parent().get_sensors()
	_shown = sensors
	if sensors.size() > room:  # Those that are shown keep their order, so that tiles stay put.
		var ranked := sensors.duplicate()
		ranked.sort_custom(func(a: KeSensor, b: KeSensor) -> bool: return _rank(a) > _rank(b))
		ranked.resize(room)
		_shown = sensors.filter(func(each: Node3D) -> bool: return each in ranked)
	_canvas.queue_redraw()
	if _shown and not _asking and Time.get_ticks_msec() - _asked >= _BETWEEN_VIEWS:
		_turn = (_turn + 1) % _shown.size()
		_fetch(_shown[_turn])


## Among sensors with empty meters, those near the camera matter most.
func _rank(sensor: KeSensor) -> float:
	var camera := get_viewport().get_camera_3d()
	var near := camera and sensor.is_inside_tree()
	var distance := camera.global_position.distance_to(sensor.global_position) if near else 0.0
	return sensor.meter - 1e-5 * distance


func _fetch(sensor: KeSensor) -> void:
	var key := sensor.get_instance_id()
	_asking = true
	_asked = Time.get_ticks_msec()
	var image: Image = await sensor.get_view(true)
	_asking = false
	if image:
		# A texture that was replaced would be freed while a frame still had it to draw.
		var view: ImageTexture = _views.get_or_add(key, ImageTexture.new())
		view.set_image(image)
	for old: int in _views.keys():
		if not is_instance_id_valid(old):
			_views.erase(old)


func _draw_tiles() -> void:
	var font := ThemeDB.fallback_font
	if not get_parent().is_running:
		_canvas.draw_string(font, Vector2(_GAP, 24), "keeneye's service is not running")
	var corner := Vector2(_GAP, _GAP)
	for sensor: Variant in _shown:
		if is_instance_valid(sensor):
			_draw_tile(sensor, corner, font)
			corner.x += _TILE.x + _GAP


func _draw_tile(sensor: KeSensor, corner: Vector2, font: Font) -> void:
	var color: Color = _COLORS[sensor.level]
	_canvas.draw_rect(Rect2(corner, _TILE + Vector2(0, _CAPTION)).grow(2), Color(0, 0, 0, 0.8))
	var view: ImageTexture = _views.get(sensor.get_instance_id())
	if view:
		var size := view.get_size() * minf(_TILE.x / view.get_width(), _TILE.y / view.get_height())
		_canvas.draw_texture_rect(view, Rect2(corner + (_TILE - size) / 2.0, size), false)
	var bar := Rect2(corner + Vector2(0, _TILE.y + 2), Vector2(_TILE.x, 8))
	_canvas.draw_rect(bar, Color(1, 1, 1, 0.15))
	_canvas.draw_rect(Rect2(bar.position, bar.size * Vector2(sensor.meter, 1)), color)
	for at in 3:
		var mark := bar.position + Vector2(bar.size.x * sensor.thresholds[at], 0)
		_canvas.draw_line(mark, mark + Vector2(0, bar.size.y), Color.WHITE)
	var why := " ".join([sensor.cause, sensor.tag]).strip_edges()
	var state := "%s: %s" % [sensor.level, why] if sensor.meter > 0.0 else sensor.level
	var pen := bar.position + Vector2(3, 22)
	_canvas.draw_string(font, pen, sensor._label, 0, _TILE.x - 6, 12)
	_canvas.draw_string(font, pen + Vector2(0, 14), state, 0, _TILE.x - 6, 12, color)
