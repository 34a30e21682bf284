extends RefCounted
## Works out a figure's animations. A positive turn about X swings a hanging limb forward.

const LEG_BONE := 0.43  # metres: the thigh, and the shin
const ANKLE := 0.08
const KEYS := 16

## A cycle's seconds, its speed in metres a second, the height of the hips and of a lifted foot,
## and the radians of the lean, of the elbows' bend and of the head's sweep.
const GAITS := {
	idle = {time = 7.0, speed = 0.0, hips = 0.93, lift = 0.0, lean = 0.0, bend = 0.2, scan = 0.15},
	look = {time = 4.0, speed = 0.0, hips = 0.91, lift = 0.0, lean = 0.1, bend = 0.6, scan = 0.9},
	walk = {time = 1.0, speed = 1.5, hips = 0.9, lift = 0.12, lean = 0.08, bend = 0.4, scan = 0.0},
	run = {time = 0.6, speed = 4.2, hips = 0.85, lift = 0.32, lean = 0.3, bend = 1.4, scan = 0.0},
	crouch = {time = 4.0, speed = 0.0, hips = 0.45, lift = 0.0, lean = 0.9, bend = 1.3, scan = 0.3},
	sneak = {time = 0.9, speed = 1.3, hips = 0.52, lift = 0.1, lean = 1.0, bend = 1.3, scan = 0.0},
}


func library(is_guard: bool) -> AnimationLibrary:
	var animations := AnimationLibrary.new()
	for name: String in GAITS:
		animations.add_animation(name, _cycle(GAITS[name], is_guard))
	return animations


func _cycle(gait: Dictionary, is_guard: bool) -> Animation:
	var animation := Animation.new()
	animation.length = gait.time
	animation.loop_mode = Animation.LOOP_LINEAR
	var hips := animation.add_track(Animation.TYPE_POSITION_3D)
	animation.track_set_path(hips, ^"Skeleton3D:Hips")
	for key in KEYS:
		var phase := float(key) / KEYS
		var height: float = gait.hips - (0.025 if gait.speed else 0.004) * cos(2.0 * TAU * phase)
		animation.position_track_insert_key(hips, phase * gait.time, Vector3(0, height, 0))
		var turns := _pose(gait, phase, height)
		if is_guard:  # The right forearm stays level, to carry something upright.
			turns.RightUpperArm = Vector3(0.35 + gait.lean, -0.3, 0.1)
			turns.RightLowerArm = Vector3(PI / 2 - 0.35, 0, 0)
		for bone: String in turns:
			var track := animation.find_track("Skeleton3D:" + bone, Animation.TYPE_ROTATION_3D)
			if track < 0:
				track = animation.add_track(Animation.TYPE_ROTATION_3D)
				animation.track_set_path(track, "Skeleton3D:" + bone)
			var turn := Quaternion.from_euler(turns[bone])
			animation.rotation_track_insert_key(track, phase * gait.time, turn)
	return animation


## The Euler angles of each bone.
func _pose(gait: Dictionary, phase: float, height: float) -> Dictionary:
	var swing := minf(0.3 * gait.speed, 0.8) * cos(TAU * phase)
	var turns := {
		Spine = Vector3(-gait.lean, -0.15 * swing, 0),
		Head = Vector3(0.85 * gait.lean, 0.15 * swing + gait.scan * sin(TAU * phase), 0),
	}
	for side: String in ["Left", "Right"]:
		var x := -1.0 if side == "Left" else 1.0
		turns[side + "UpperArm"] = Vector3(0.5 * gait.lean + x * swing, 0, 0.14 * x)
		turns[side + "LowerArm"] = Vector3(gait.bend, 0, 0)
		var foot := _foot(gait, fposmod(phase + 0.25 + 0.25 * x, 1.0))
		if not gait.speed:
			foot.x = -x * (0.04 + 0.15 * gait.lean)
		# The thigh and shin make an isosceles triangle with the line from hip to ankle.
		var reach := Vector2(height - ANKLE - foot.y, foot.x)
		var knee := acos(minf(reach.length() / (2.0 * LEG_BONE), 1.0))
		turns[side + "UpperLeg"] = Vector3(reach.angle() + knee, 0, 0.04 * x)
		turns[side + "LowerLeg"] = Vector3(-2.0 * knee, 0, 0)
		turns[side + "Foot"] = Vector3(knee - reach.angle() - 3.0 * foot.y, 0, 0)
	return turns


## How far a foot is ahead of the hips, and above the floor. On the floor, it does not slide.
func _foot(gait: Dictionary, phase: float) -> Vector2:
	var stance := 0.35 if gait.speed > 3.0 else 0.5
	var stride: float = gait.speed * gait.time * stance
	if phase < stance:
		return Vector2(stride * (0.5 - phase / stance), 0)
	var flight := PI * (phase - stance) / (1.0 - stance)
	return Vector2(-0.5 * stride * cos(flight), gait.lift * sin(flight))
