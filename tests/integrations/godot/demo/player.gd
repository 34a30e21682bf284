extends SceneTree
## Plays the demo by its own controls, in step with the service. Run it with `--fixed-fps 10`.

var game: Game
## Each change of a guard's level: the guard, the level and the cause.
var changes: Array[Array] = []
## "won", "caught", or "" while the game goes on.
var outcome := ""


func begin() -> void:
	if game:
		game.free()
	changes = []
	outcome = ""
	Engine.physics_ticks_per_second = 20
	hold("")
	game = load("res://game.tscn").instantiate()
	root.add_child(game)
	game.ended.connect(func(won: bool) -> void: outcome = "won" if won else "caught")
	game.world.failed.connect(func(_message: String) -> void: quit(1))
	for guard: Guard in game.get_node("Guards").get_children():
		guard.sensor.level_changed.connect(_note.bind(guard))
	await process_frame
	while paused:
		OS.delay_msec(20)
		await process_frame


func wait(seconds: float) -> void:
	var end := game.world.time + seconds
	while game.world.time < end and not outcome:
		await _step()


## Goes through points on the floor, with a key such as "crouch" held, which stays down.
func go(points: Array[Vector2], key := "") -> void:
	hold(key)
	Input.action_press("forward")
	var end := game.world.time + 60.0
	for point in points:
		var away := Vector2.INF
		while away.length() > 0.3 and game.world.time < end and not outcome:
			away = Vector2(game.thief.position.x, game.thief.position.z) - point
			game.thief.camera_arm.rotation.y = atan2(away.x, away.y)
			await _step()
	Input.action_release("forward")


func hold(key: String) -> void:
	Input.action_release("crouch")
	Input.action_release("run")
	if key:
		Input.action_press(key)


func tap(action: String) -> void:
	var event := InputEventAction.new()
	event.action = action
	event.pressed = true
	root.push_input(event)


func _step() -> void:
	await process_frame
	game.world.catch_up()


func _note(level: String, guard: Guard) -> void:
	changes.append([guard.name, level, guard.sensor.cause])
