class_name Thief
extends CharacterBody3D
## The player. It has no "visibility" number: the guards see its mesh as it is posed and lit.

const STONE := preload("res://props/stone.tscn")
const MOUSE_TURN := 0.003  # radians a pixel
const ACCELERATION := 18.0
const STRIDE := 0.9  # metres between footsteps

## For each gait, metres a second, and the metres that a footstep carries.
const SPEEDS := {&"sneak": 1.3, &"walk": 1.9, &"run": 4.2}
const LOUDNESS := {&"sneak": 0.0, &"walk": 2.0, &"run": 16.0}

var _since_step := 0.0

@onready var camera_arm: SpringArm3D = $CameraArm
@onready var _figure: Node3D = $Figure
@onready var _animation: AnimationPlayer = $Figure/AnimationPlayer
@onready var _target: KeeneyeTarget = $KeeneyeTarget
@onready var _reach: Area3D = $Reach


func _unhandled_input(event: InputEvent) -> void:
	if event is InputEventMouseMotion and Input.mouse_mode == Input.MOUSE_MODE_CAPTURED:
		var turn: Vector2 = event.screen_relative * MOUSE_TURN
		camera_arm.rotation.y -= turn.x
		camera_arm.rotation.x = clampf(camera_arm.rotation.x - turn.y, -1.2, 0.5)
	elif event.is_action_pressed(&"use") and lamp_in_reach():
		lamp_in_reach().toggle()
	elif event.is_action_pressed(&"throw"):
		_throw()


func _physics_process(delta: float) -> void:
	var crouching := Input.is_action_pressed(&"crouch")
	var gait := &"sneak" if crouching else &"run" if Input.is_action_pressed(&"run") else &"walk"
	var input := Input.get_vector(&"left", &"right", &"forward", &"back")
	var way := Vector3(input.x, 0, input.y).rotated(Vector3.UP, camera_arm.rotation.y)
	var level := velocity.slide(Vector3.UP).move_toward(way * SPEEDS[gait], ACCELERATION * delta)
	velocity = Vector3(level.x, velocity.y, level.z) + get_gravity() * delta
	move_and_slide()

	if way:
		_figure.rotation.y = lerp_angle(_figure.rotation.y, atan2(-way.x, -way.z), 12.0 * delta)
	_animation.play(gait if way else &"crouch" if crouching else &"idle")
	_animation.speed_scale = 1.25 if way and gait == &"walk" else 1.0
	camera_arm.position.y = lerpf(camera_arm.position.y, 1.4 if crouching else 1.7, 6.0 * delta)

	_since_step += get_real_velocity().length() * delta
	if _since_step > STRIDE:
		_since_step = 0.0
		if LOUDNESS[gait]:
			_target.make_sound(LOUDNESS[gait], "footstep")


func lamp_in_reach() -> Lamp:
	var lamps := _reach.get_overlapping_areas()
	return lamps[0] if lamps else null


func _throw() -> void:
	var stone: RigidBody3D = STONE.instantiate()
	var aim := -camera_arm.global_basis.z
	stone.position = position + Vector3.UP * (camera_arm.position.y - 0.3)
	stone.linear_velocity = 10.0 * aim + 5.0 * Vector3.UP
	add_sibling(stone)
