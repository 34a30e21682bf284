extends "../stage.gd"
## What a guard notices, and what the game is told.


func test_guard_is_alerted_by_a_thief_ahead_and_not_by_one_behind() -> void:
	var sensor := guard()
	var turned := guard(Vector3(3, 0, 0))
	turned.rotate_y(PI)
	var body := thief()
	var levels := record(sensor.level_changed)
	var notices := record(sensor.noticed)
	await play(2.5)
	check_equal(levels, [["curious"], ["searching"], ["alert"]], "levels")
	check_equal([notices[0][0], notices[0][2]], [body, "sight"], "noticed")
	check_equal([sensor.target, sensor.cause, sensor.in_sight], [body, "sight", true], "meter")
	check_near(sensor.last_known_position, AHEAD + Vector3(0, 0.9, 0), 1.0, "position")
	check_equal([turned.level, turned.meter], ["unaware", 0.0], "the guard who faces away")
	var why: Dictionary = await patiently(sensor.explain)
	check("sight" in why.text or "saw" in why.text, "explanation: " + why.text)
	check(why.image.get_width() > 100, "picture")


func test_lost_thief_is_searched_for_where_it_was_seen_and_not_where_it_went() -> void:
	var sensor := guard()
	var body := thief(Vector3(2, 0, -6))
	var losses := record(sensor.lost)
	await play(2.0)
	check_equal(losses, [], "while in sight")
	body.position = Vector3(-20, 0, 20)
	await play(2.0)
	check_equal([losses.size(), losses[0][0], sensor.in_sight], [1, body, false], "lost")
	check_near(sensor.last_known_position, Vector3(2, 0.9, -6), 1.0, "position")
	check_near(sensor.search_places[0], Vector3(2, 0, -6), 10.0, "the best place")
	var best := sensor.search_places[0]
	sensor.rule_out(best)
	await play(0.6)
	check(best not in sensor.search_places, "a place that is ruled out")


func test_only_foes_raise_the_meter_and_settings_apply_at_once() -> void:
	var sensor := guard()
	guard(Vector3(-1, 0, -4))
	var target: KeeneyeTarget = thief().get_node("Target")
	target.kind = "servant"
	await play(1.0)
	check_equal(sensor.meter, 0.0, "a servant and another guard")
	sensor.foes.append("servant")
	check(await sees(sensor), "a servant who is a foe")
	sensor.far = 4.0
	check(not await sees(sensor), "beyond its range")


func test_fallen_guard_raises_the_alarm() -> void:
	var sensor := guard()
	var ally := guard(AHEAD).get_parent()
	var target := KeeneyeTarget.new()
	target.kind = "guard"
	ally.add_child(target)
	await play(1.0)
	check_equal(sensor.level, "unaware", "while he stands")
	target.kind = "fallen guard"
	await play(1.5)
	check_equal([sensor.level, sensor.tag], ["alert", "fallen"], "once he has fallen")


func test_own_body_never_blinds_however_the_guard_is_built() -> void:
	thief()
	var solid := paint(Color.RED)
	solid.cull_mode = BaseMaterial3D.CULL_DISABLED
	var sensors: Array[KeeneyeSensor] = []
	for body: Node3D in [CharacterBody3D.new(), Node3D.new(), StaticBody3D.new(), null]:
		var place := Vector3(sensors.size() - 1.5, 0, 0)
		var head := box(Vector3(0.6, 2, 0.6), Vector3.UP, put(body, place) if body else self)
		head.position += Vector3.ZERO if body else place
		head.material_override = solid
		var neck := put(Node3D.new(), Vector3.ZERO, body if body else head)
		sensors.append(put(KeeneyeSensor.new(), Vector3(0, 1.6 if body else 0.6, 0), neck))
	await play(0.3)
	check_equal(sensors.map(func(s: Node) -> bool: return s.in_sight), [true, true, true, true], "")


func test_sensor_does_not_see_through_the_scenery_that_it_is_grouped_with() -> void:
	thief()
	var room := put(StaticBody3D.new())
	var screen := box(Vector3(1.5, 2.5, 0.1), Vector3(0, 1.25, -0.3), room)
	var sensor: KeeneyeSensor = put(KeeneyeSensor.new(), Vector3(0, 1.6, 0), room)
	check(not await sees(sensor), "through a screen")
	sensor.body = screen
	check(await sees(sensor), "through what is named as its body")


func test_body_is_found_again_when_its_meshes_come_later() -> void:
	thief()
	var body := put(Node3D.new())
	var sensor: KeeneyeSensor = put(KeeneyeSensor.new(), Vector3(0, 1.6, 0), body)
	await play(0.1)
	var head := box(Vector3(0.6, 2, 0.6), Vector3.UP, body)
	head.mesh.material.cull_mode = BaseMaterial3D.CULL_DISABLED
	check(await sees(sensor), "out of a head")
	box(Vector3(9, 9, 0.1), Vector3(0, 0, -4), body)
	head.free()
	check(not await sees(sensor), "through a wall that has joined its group")


func test_foe_who_stands_in_a_guard_is_felt_with_no_physics() -> void:
	environment.ambient_light_energy = 0.0
	environment.background_color = Color.BLACK
	var sensor := guard()
	var body := thief(Vector3(0, 0, 0.8))
	await play(0.5)
	check_equal(sensor.cause, "", "close behind")
	body.position.z = 0.3
	await play(0.5)
	check_equal(sensor.cause, "touch", "overlapping")


func test_sound_is_heard_near_and_not_far() -> void:
	var sensor := guard()
	var distant := guard(Vector3(28, 0, 28))
	var heard := record(sensor.heard)
	var body := thief(Vector3(0, 0, 4))
	await play(0.2)
	body.get_node("Target").make_sound(12.0, "gunshot")
	await play(0.6)
	check_equal([heard.size(), heard[0][2]], [1, "gunshot"], "heard")
	check_near(heard[0][0], body.position, 2.0, "position")
	check_equal([sensor.level, sensor.cause, distant.level], ["alert", "sound", "unaware"], "")


func test_bump_from_behind_is_felt_but_not_a_near_miss_nor_an_ally() -> void:
	var sensors := [guard(), guard(Vector3(10, 0, 0)), guard(Vector3(20, 0, 0))]
	for x: float in [5, 15]:
		box(Vector3(1, 3, 20), Vector3(x, 1.5, 0))
	var walkers := [thief(Vector3(0, 0, 2)), thief(Vector3(10, 0, 4))]
	walkers.append(guard(Vector3(20, 0, 2)).get_parent())
	var walk := func() -> void:
		for walker: CharacterBody3D in walkers:
			walker.velocity = Vector3(0, 0, -2)
			walker.move_and_slide()
	await play(1.3, walk)
	check_equal(sensors.map(func(s: Node) -> String: return s.cause), ["touch", "", ""], "causes")


func test_orders_reach_only_their_guard_even_before_the_start() -> void:
	var sensor := guard()
	var ally := guard(Vector3(0, 0, 10))
	sensor.raise_alarm(Vector3(5, 0, -5))
	await play(0.5)
	check_equal([sensor.level, sensor.cause, ally.level], ["alert", "order", "unaware"], "alarm")
	check_near(sensor.last_known_position, Vector3(5, 0, -5), 0.01, "position")
	sensor.tell(ally)
	await play(0.6)
	check_equal(ally.cause, "ally", "told")
	sensor.stand_down()
	ally.stand_down()
	await play(0.5)
	check_equal(sensor.level, "unaware", "stood down")
	sensor.blind(1.0)
	ally.stun(5.0)
	thief(Vector3(2, 0, -6))
	check(not await sees(sensor), "blinded")
	await play(0.8)
	check(await sees(sensor) and not ally.in_sight, "after it has worn off")


func test_bystanders_who_walk_are_no_cue_but_a_crate_that_slides_is() -> void:
	var sensor := guard()
	var walkers: Array[Node3D] = [person(AHEAD), thief(AHEAD + Vector3.LEFT * 2)]
	walkers[1].get_node("Target").kind = "villager"
	var walk := func() -> void:
		for each in walkers:
			each.position.x += 0.08
	await play(1.0, walk)
	check_equal(sensor.meter, 0.0, "bystanders")
	var crate: Node3D = walkers[0].get_node("Mesh")
	crate.reparent(self)
	walkers.assign([crate])
	await play(1.0, walk)
	check(sensor.level != "unaware", "the crate")


func test_environment_that_comes_with_a_sensor_is_no_flash() -> void:
	await play(0.2)
	for turn in 9:  # The environment is not read in every frame, nor does every sensor look at once.
		environment.ambient_light_energy = 1.0 if turn % 2 else 0.05
		var sensor := guard()
		await play(0.4)
		check_equal(sensor.meter, 0.0, "with the sensor")
		sensor.get_parent().free()
	var witness := guard()
	await play(0.3)
	environment.ambient_light_energy = 1.0
	await play(0.8)
	check_equal(witness.cause, "light", "after the sensor")


func test_target_that_is_merged_into_other_csg_gets_a_warning() -> void:
	expected_errors = ["merges it into its CSG parent"]
	var shape := put(CSGBox3D.new(), AHEAD, put(CSGCombiner3D.new()))
	put(KeeneyeTarget.new(), Vector3.ZERO, shape)
	await play(0.1)


func test_own_torch_is_no_cue_but_a_thiefs_is() -> void:
	environment.ambient_light_energy = 0.02
	box(Vector3(20, 6, 0.2), AHEAD)
	var sensor := guard()
	var torches: Array[SpotLight3D] = []
	for holder: Node in [sensor.get_parent(), thief(Vector3(2, 0, 1))]:
		torches.append(put(SpotLight3D.new(), Vector3(0, 1.2, -0.4), holder))
		torches[-1].spot_range = 20.0
		torches[-1].spot_angle = 15.0
		torches[-1].light_energy = 8.0
	torches[1].hide()
	await play(1.5, func() -> void: torches[0].rotation.y = 0.5 * sin(3.0 * world.time))
	check_equal(sensor.meter, 0.0, "its own")
	torches[1].show()
	await play(1.5, func() -> void: torches[1].rotation.y = 0.5 * sin(3.0 * world.time))
	check_equal(sensor.cause, "light", "the thief's")


func test_shadow_gives_away_a_thief_who_is_round_a_corner() -> void:
	environment.ambient_light_energy = 0.02
	box(Vector3(6, 4, 0.2), Vector3(4, 2, -3))
	var lamp: OmniLight3D = put(OmniLight3D.new(), Vector3(6, 2.2, -5))
	lamp.omni_range = 20.0
	lamp.light_energy = 12.0
	var sensor := guard()
	thief(Vector3(3.5, 0, -5))
	await play(1.5)
	check_equal(sensor.meter, 0.0, "with no shadows")
	lamp.shadow_enabled = true
	await play(1.5)
	check_equal([sensor.cause, sensor.target], ["shadow", null], "with shadows")
