extends "../stage.gd"
## Time, scenes, saved games, and a service that fails.

const SETTING := "keeneye/service/command"


class Waiter:
	extends Node

	func wait_for(sensor: KeeneyeSensor) -> void:
		await sensor.get_view()


func test_meter_keeps_the_games_time() -> void:
	var sensor := guard()
	sensor.observance = 0.1
	thief()
	await play(0.5)
	var before := sensor.meter
	await play(1.0)
	var rate := sensor.meter - before
	Engine.time_scale = 0.5
	await play(0.1)
	before = sensor.meter
	await play(1.0)
	check_near((sensor.meter - before) / rate, 0.5, 0.1, "the rate at half speed")
	get_tree().paused = true
	before = sensor.meter
	await play(1.0)
	check_equal(sensor.meter, before, "paused")
	get_tree().paused = false
	await play(0.1)
	check(sensor.meter > before and sensor.meter < before + rate / 2.0, "no jump after the pause")


func test_world_starts_in_a_paused_tree() -> void:
	var starts := record(world.started)
	get_tree().paused = true
	await play(0.2)
	check_equal([starts.size(), world.time], [1, 0.0], "started")


func test_handler_may_free_a_sensor_or_remove_the_world() -> void:
	var sensors := [guard(), guard(Vector3.RIGHT), guard(Vector3.LEFT)]
	thief()
	var levels := record(sensors[0].level_changed)
	sensors[0].level_changed.connect(sensors[0].get_parent().queue_free.unbind(1))
	sensors[0].noticed.connect(func(..._any: Array) -> void: sensors[1].get_parent().free())
	await play(2.5)
	check_equal([levels.size(), sensors[2].level], [1, "alert"], "the guard who is left")
	sensors[2].level_changed.connect(remove_child.bind(world).unbind(1), CONNECT_ONE_SHOT)
	sensors[2].stand_down()
	await play(0.5)
	check(not world.is_inside_tree(), "the world has gone")
	world.free()


func test_sensor_that_is_switched_off_forgets_and_senses_nothing() -> void:
	var sensors := [guard(), guard(Vector3.RIGHT)]
	thief()
	await play(2.5)
	sensors[0].enabled = false
	sensors[1].get_parent().process_mode = Node.PROCESS_MODE_DISABLED
	await play(1.0)
	for sensor: KeeneyeSensor in sensors:
		check_equal([sensor.level, sensor.meter], ["unaware", 0.0], "off")
	sensors[0].enabled = true
	check(await sees(sensors[0]), "on again")


func test_guard_keeps_his_meter_when_given_a_new_parent() -> void:
	var sensor := guard()
	var body := thief()
	await play(2.5)
	var lift := put(Node3D.new())
	sensor.get_parent().reparent(lift)
	body.reparent(lift)
	body.hide()
	await play(0.3)
	check_equal([sensor.level, sensor.target], ["alert", body], "afterwards")


func test_next_scene_has_the_same_service_and_none_of_the_last_scene() -> void:
	var blocker := wall()
	await play(0.2)
	var process: int = world._link._process._pid
	world.free()
	blocker.free()
	world = put(KeeneyeWorld.new())
	var sensor := guard()
	thief()
	check(await sees(sensor), "past where the wall was")
	check_equal(world._link._process._pid, process, "the process")


func test_saved_state_goes_to_the_same_guards_in_a_new_scene() -> void:
	var levels: Array[Node3D] = [Node3D.new(), Node3D.new()]
	var sensors := []
	for level in levels:
		level.name = "Level"
		sensors.append([guard(Vector3(0, 0, -20), level), guard(Vector3.ZERO, level)])
	thief(AHEAD, levels[0])
	var body := thief(Vector3(0, 0, 20), levels[1])
	add_child(levels[0])
	await play(2.5)
	var state: PackedByteArray = await patiently(world.save_state)
	levels[0].free()
	world.free()
	add_child(levels[1])
	world = put(KeeneyeWorld.new())
	world.restore_state(state)
	var changes := record(sensors[1][1].level_changed)
	await play(0.3)
	check_equal([sensors[1][0].level, changes], ["unaware", [["alert"]]], "levels")
	check_equal(sensors[1][1].target, body, "target")
	check_near(sensors[1][1].last_known_position, AHEAD + Vector3.UP, 1.0, "position")


func test_killed_service_is_restarted_with_the_guards_state() -> void:
	expected_errors = ["It is being restarted"]
	var sensor := guard()
	var body := thief()
	var starts := record(world.started)
	var restarts := record(world.restarted)
	await play(2.5)
	body.hide()
	var old := world._backup
	await until(func() -> bool: return world._backup != old)
	var changes := record(sensor.level_changed)
	OS.execute("sh", ["-c", "kill -9 %d" % world._link._process._pid])
	await until(func() -> bool: return not restarts.is_empty())
	await play(0.3)
	check_equal([sensor.level, sensor.target, changes], ["alert", body, []], "state")
	check_equal(starts.size(), 1, "starts")
	body.show()
	check(await sees(sensor), "afterwards")


func test_two_worlds_are_apart() -> void:
	var annex := put(Node3D.new())
	var second: KeeneyeWorld = put(KeeneyeWorld.new(), Vector3.ZERO, annex)
	var sensors := [guard(), guard(Vector3.RIGHT, annex)]
	thief(AHEAD, annex)
	wall()
	await until(func() -> bool: return second.is_running)
	await play(0.5, second.catch_up)
	check_equal(sensors.map(KeeneyeWorld.of), [world, second], "their worlds")
	check_equal([sensors[0].in_sight, sensors[1].in_sight], [false, true], "in sight")
	check_equal([world.get_sensors(), second.get_sensors()], [[sensors[0]], [sensors[1]]], "")


func test_missing_or_broken_service_is_one_clear_error() -> void:
	expected_errors = ['"no-such-keeneye" was not found', "out of order"]
	var usual: Variant = ProjectSettings.get_setting(SETTING)
	await play(0.1)
	var broken := ["sh", "-c", "echo out of order >&2"]
	for command: Variant in ["no-such-keeneye", broken]:
		ProjectSettings.set_setting(SETTING, command)
		var annex := put(Node3D.new())
		var second: KeeneyeWorld = put(KeeneyeWorld.new(), Vector3.ZERO, annex)
		var sensor := guard(Vector3.ZERO, annex)
		var messages := record(second.failed)
		await until(func() -> bool: return not messages.is_empty())
		sensor.investigate(AHEAD)
		await play(0.5)
		check_equal([messages.size(), sensor.level], [1, "unaware"], "failures")
		check_equal(await sensor.get_view(), null, "its view")
	ProjectSettings.set_setting(SETTING, usual)


func test_bad_setting_names_its_node_and_the_guard_still_sees() -> void:
	expected_errors = ["Eyes: "]
	var sensor := guard()
	sensor.name = "Eyes"
	sensor.thresholds = Vector3(0.9, 0.5, 0.2)
	thief()
	check(await sees(sensor), "with the usual settings")


func test_nothing_is_left_of_nodes_that_have_gone() -> void:
	world.debug_overlay = true
	guard()
	var counts := []
	for _round in 3:
		for _turn in 5:
			var group := put(Node3D.new())
			box(Vector3.ONE, AHEAD, group).mesh.material.albedo_texture = GradientTexture2D.new()
			put(OmniLight3D.new(), Vector3.UP, thief(Vector3(0, 0, 5), group))
			var sensor := guard(Vector3(9, 0, 0), group)
			await play(0.1)
			var waiter := put(Waiter.new(), Vector3.ZERO, group)
			waiter.wait_for(sensor)
			group.free()
		world.debug_overlay = false
		await play(0.2)
		await until(func() -> bool: return world._requests.is_empty())
		counts.append(Performance.get_monitor(Performance.OBJECT_COUNT))
	check_equal(counts[2], counts[1], "objects")


func test_a_game_that_outruns_real_time_waits_by_itself() -> void:
	var sensor := guard()
	await play(0.1)
	thief()
	for _frame in 80:
		await get_tree().process_frame
	check_equal(sensor.level, "alert", "the level")
	check(world.time - world.sensed_time < 0.3, "the service keeps up")
