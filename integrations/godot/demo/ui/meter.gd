extends Control
## A guard's meter. It floats over the guard's head, or waits at the nearest edge of the screen.

const RADIUS := 17.0
const COLORS := {
	unaware = Color.WHITE, curious = Color.GOLD, searching = Color.DARK_ORANGE, alert = Color.RED
}
const WORDS := {
	sight = "Who's there?",
	shadow = "Whose shadow is that?",
	light = "What's with the light?",
	sound = "What was that noise?",
	touch = "What touched me?",
	ally = "Coming!",
}

@export var sensor: KeeneyeSensor


func _process(_delta: float) -> void:
	visible = sensor.meter > 0.02
	position = Hud.on_screen(get_viewport(), sensor.global_position + 0.65 * Vector3.UP)
	queue_redraw()


func _draw() -> void:
	var color: Color = COLORS[sensor.level]
	draw_circle(Vector2.ZERO, RADIUS + 4.0, Color(0, 0, 0, 0.6), true, -1.0, true)
	draw_arc(Vector2.ZERO, RADIUS, -PI / 2, TAU * sensor.meter - PI / 2, 32, color, 4.0, true)
	_write("!" if sensor.level == "alert" else "?", 8.0, 22, color)
	if sensor.level != "unaware":
		var sees_thief := sensor.level == "alert" and sensor.in_sight
		_write("Thief!" if sees_thief else WORDS.get(sensor.cause, ""), -RADIUS - 13.0, 18, color)


func _write(text: String, y: float, font_size: int, color: Color) -> void:
	var font := get_theme_default_font()
	var pen := Vector2(-150, y)
	var centred := HORIZONTAL_ALIGNMENT_CENTER
	draw_string_outline(font, pen, text, centred, 300, font_size, 5, Color(0, 0, 0, 0.7))
	draw_string(font, pen, text, centred, 300, font_size, color)
