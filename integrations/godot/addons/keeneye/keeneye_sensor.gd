class_name KeeneyeSensor
extends Node3D
## A guard's eyes, ears and suspicion. Put it at the guard's eyes, looking along -Z.
##
## It needs a [KeeneyeWorld] under one of its ancestors. Every setting can be changed at any time.

## The level has changed to "unaware", "curious", "searching" or "alert". [member cause] says why.
signal level_changed(level: String)
## Something has made it curious, or it sees a target again. [param target] is null until it has
## recognised someone. [param cause] is as in [member cause].
signal noticed(target: Node3D, position: Vector3, cause: String)
## A target that it saw has been out of sight for half a second. It was last at [param position].
signal lost(target: Node3D, position: Vector3, cause: String)
## It has heard a sound, which seemed to come from [param position].
signal heard(position: Vector3, strength: float, tag: String)

const KeLink := preload("service/link.gd")
const KeRequest := preload("service/request.gd")
const KeWorlds := preload("worlds.gd")

## A sensor that is off, or whose processing is disabled, senses nothing and forgets everything.
@export var enabled := true
## The guard: the meshes under it never block this sensor, and its lights are not suspicious. By
## default it is the nearest character or target above the sensor, or a group of a person's size.
@export var body: Node3D:
	set(value):
		body = value
		var world := KeWorlds.world_of(self)
		if world:
			world.refresh(self)

@export_group("Sight")
## The width of its view. Beyond that it notices only movement.
@export_range(1, 179, 0.1, "degrees") var fov := 90.0
## How far it sees. With 0 there is no limit.
@export_range(0, 200, 0.1, "or_greater", "suffix:m") var far := 0.0
## The size of its view. More pixels make out smaller things, and take longer.
@export var resolution := Vector2i(160, 120)
## The least difference of colour that it can see.
@export_range(0, 0.5, 0.005) var contrast_threshold := 0.05
## The distance at which a figure counts for half as much.
@export_range(1, 200, 0.1, "or_greater", "suffix:m") var half_distance := 40.0
## How much less a figure counts for at the side of the view.
@export_range(0, 1, 0.01) var edge_falloff := 0.5
## What movement counts for, beside size.
@export_range(0, 10, 0.1, "or_greater") var motion_gain := 2.0

@export_group("Suspicion")
## The kinds of [KeeneyeTarget] that raise its meter.
@export var foes: PackedStringArray = ["player", "npc"]
## The kinds that never do. Its body's own kind is a friend too.
@export var friends: PackedStringArray = []
## Kinds that raise its meter once each, and by how much, such as [code]{"blood": 6}[/code].
@export var clues := {}
## What tags of sounds mean, such as [code]{"glass": {"level": "searching"}}[/code].
@export var tags := {}
## Multiplies the rate at which its meter fills.
@export_range(0, 5, 0.01, "or_greater") var observance := 1.0
## The time in which a full meter drains.
@export_range(0.1, 120, 0.1, "or_greater", "suffix:s") var memory := 20.0
## The time from a change in its meter to the change of level.
@export_range(0, 2, 0.01, "or_greater", "suffix:s") var reaction_delay := 0.25
## The meter's values at which it is curious, searching and alert.
@export var thresholds := Vector3(0.25, 0.5, 0.9)
## The time for which it stays on edge after an alarm.
@export_range(0, 600, 1, "or_greater", "suffix:s") var wariness := 300.0
## The share of its effect that a lure loses each time that it is repeated.
@export_range(0, 1, 0.01) var habituation := 0.25
## The share of an ally's meter that it takes on when it is told.
@export_range(0, 1, 0.01) var trust := 0.75

## "unaware", "curious", "searching" or "alert".
var level := "unaware"
## Its highest meter, from 0 to 1. The properties below describe that meter.
var meter := 0.0
## Whom it has recognised, or null.
var target: Node3D
## Whether it sees [member target] now.
var in_sight := false
## Where it last sensed something, in global space. It is kept after the meter has drained.
var last_known_position := Vector3.ZERO
## How that was moving.
var last_known_velocity := Vector3.ZERO
## The metres by which [member last_known_position] may be wrong.
var uncertainty := 0.0
## What last raised the meter: "sight", "shadow", "light", "sound", "touch", "clue", "ally" or
## "order". It is "" before anything has.
var cause := ""
## The tag of that sound or clue, or "".
var tag := ""
## Where a foe that it has lost is likely to be, the best first, in global space.
var search_places := PackedVector3Array()

var _id := 0  # in the service, or 0
var _last_change := 0  # the number of its latest change of level
var _label := ""  # the name of its body, or else its own


func _ready() -> void:
	get_tree().create_timer(1.0).timeout.connect(_warn_if_alone)


## Sends it to look at a place.
func investigate(place: Vector3, radius := 0.0) -> void:
	_order({order = "investigate", position = place, radius = radius})


## Makes it alert, as if it knew that a foe was at a place.
func raise_alarm(place: Vector3, foe: Node3D = null) -> void:
	_order({order = "raise_alarm", position = place, target = foe})


## Takes a place out of [member search_places], once the guard is there or cannot get there.
func rule_out(place: Vector3) -> void:
	_order({order = "rule_out", position = place})


## Empties its meters.
func stand_down() -> void:
	_order({order = "stand_down"})


## It senses nothing for a time.
func stun(seconds: float) -> void:
	_order({order = "stun", seconds = seconds})


## It sees nothing for a time, but still hears and feels.
func blind(seconds: float) -> void:
	_order({order = "blind", seconds = seconds})


## Tells an ally what it knows, as by a shout or a radio.
func tell(ally: Node3D) -> void:
	_post(KeLink.KeType.ORDER, {order = "tell", sensors = [ally], speaker = self})


## It feels [param toucher]. Collisions in [method CharacterBody3D.move_and_slide] need no call.
func touch(toucher: Node3D) -> void:
	var place := toucher.global_position
	_post(KeLink.KeType.TOUCH, {sensor = self, position = place, entity = toucher})


## Await it for an [Image] of what it sees, or null if it is not sensing. With [param marked], what
## stands out of a foe is yellow, what blends in is purple, and its shadow is blue.
func get_view(marked := false, size := Vector2i.ZERO) -> Signal:
	var fields := {sensor = _id, size = [size.x, size.y]} if size else {sensor = _id}
	var request := KeRequest.new(KeLink.KeType.VIEW, fields, null)
	request.marked = marked
	return _ask(request)


## Await it for why its level last changed: a [Dictionary] with a "text" and an "image", or an
## empty one if that is not known.
func explain() -> Signal:
	var request := KeRequest.new(KeLink.KeType.EXPLAIN, {event = _last_change}, {})
	return _ask(request) if _last_change else request.refuse()


func _ask(request: KeRequest) -> Signal:
	var world := KeWorlds.world_of(self)
	return world._ask(request) if world else request.refuse()


func _order(fields: Dictionary) -> void:
	_post(KeLink.KeType.ORDER, fields.merged({sensors = [self]}))


func _post(type: KeLink.KeType, fields: Dictionary) -> void:
	var world := KeWorlds.world_of(self)
	if world:
		world._post(type, fields)


## Its settings, as the protocol has them.
func _profile() -> Dictionary:
	var eye := {fov = fov, size = [resolution.x, resolution.y]}
	if far > 0.0 and is_finite(far):
		eye.far = far
	var keenness := {
		threshold = contrast_threshold,
		half_distance = minf(half_distance, 1e9),
		edge_falloff = edge_falloff,
		motion_gain = motion_gain,
	}
	var suspicion := {
		friends = friends.duplicate(),
		clues = clues.duplicate(),
		tags = tags.duplicate(true),
		observance = observance,
		memory = minf(memory, 1e9),
		reaction_delay = reaction_delay,
		thresholds = [thresholds.x, thresholds.y, thresholds.z],
		hysteresis = minf(0.1, thresholds.x / 2.0),
		wariness = wariness,
		habituation = habituation,
		trust = trust,
	}
	if foes != PackedStringArray(["player", "npc"]):  # Named foes are foes even if of its own kind.
		suspicion.foes = foes.duplicate()
	return {eye = eye, keenness = keenness, suspicion = suspicion}


func _warn_if_alone() -> void:
	if is_inside_tree() and not KeWorlds.world_of(self):
		push_warning(
			"keeneye: %s senses nothing, since its scene has no KeeneyeWorld." % get_path()
		)
