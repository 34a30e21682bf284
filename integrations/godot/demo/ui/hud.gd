class_name Hud
extends CanvasLayer
## The words on the screen, and the keys that work even while the game is paused.

const MARGIN := Vector2(100, 64)

@export var world: KeeneyeWorld
@export var thief: Thief

var _goal: Node3D


## Where a place is on the screen, or else the point of the margin that is towards it.
static func on_screen(viewport: Viewport, place: Vector3) -> Vector2:
	var camera := viewport.get_camera_3d()
	var size := viewport.get_visible_rect().size
	var local := camera.to_local(place)
	var point := Vector2(size.x / 2.0 + 200.0 * local.x, size.y)
	if local.z < -camera.near:
		point = camera.unproject_position(place)
	return point.clamp(MARGIN, size - MARGIN)


func _ready() -> void:
	Input.mouse_mode = Input.MOUSE_MODE_CAPTURED


func _process(_delta: float) -> void:
	var lamp := thief.lamp_in_reach()
	%Prompt.visible = lamp != null and not get_tree().paused
	%Prompt.text = "E   Put out the lamp" if lamp and lamp.is_lit() else "E   Light the lamp"
	%Marker.visible = is_instance_valid(_goal)
	if %Marker.visible:
		%Marker.position = on_screen(get_viewport(), _goal.global_position + 0.9 * Vector3.UP)


func _input(event: InputEvent) -> void:
	if event.is_action_pressed(&"overlay"):
		world.debug_overlay = not world.debug_overlay
	elif event.is_action_pressed(&"restart"):
		get_tree().reload_current_scene()
	elif event.is_action_pressed(&"ui_cancel"):
		Input.mouse_mode = Input.MOUSE_MODE_VISIBLE
	elif event is InputEventMouseButton and Input.mouse_mode == Input.MOUSE_MODE_VISIBLE:
		Input.mouse_mode = Input.MOUSE_MODE_CAPTURED


func set_goal(text: String, goal: Node3D) -> void:
	%Goal.text = text
	_goal = goal


## Shows a message over the game. An empty title takes it away.
func announce(title: String, detail: String) -> void:
	%Banner.visible = not title.is_empty()
	%Title.text = title
	%Detail.text = detail


func show_evidence(image: Image, text: String) -> void:
	image.generate_mipmaps()
	%Evidence.texture = ImageTexture.create_from_image(image)
	%Evidence.show()
	%Reason.text = text
