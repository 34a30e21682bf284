@tool
extends EditorPlugin
## Lists the service's setting in the Project Settings, and outlines each sensor's view.

const KeProcess := preload("service/process.gd")
const KeSensor := preload("keeneye_sensor.gd")

var _gizmos := KeViewGizmos.new()


class KeViewGizmos:
	extends EditorNode3DGizmoPlugin

	func _init() -> void:
		create_material("view", Color.GOLD)

	func _get_gizmo_name() -> String:
		return "KeeneyeSensor"

	func _has_gizmo(node: Node3D) -> bool:
		return node is KeSensor

	func _redraw(gizmo: EditorNode3DGizmo) -> void:
		var sensor: KeSensor = gizmo.get_node_3d()
		var x := tan(deg_to_rad(sensor.fov) / 2.0)
		var y := x * sensor.resolution.y / maxi(sensor.resolution.x, 1)
		var corners := [
			Vector3(x, y, -1), Vector3(-x, y, -1), Vector3(-x, -y, -1), Vector3(x, -y, -1)
		]
		var lines := PackedVector3Array()
		for at in 4:
			var corner: Vector3 = corners[at].normalized()
			lines.append_array([Vector3.ZERO, corner, corner, corners[at - 1].normalized()])
		gizmo.clear()
		gizmo.add_lines(lines, get_material("view", gizmo))
		gizmo.add_collision_segments(lines)


func _enter_tree() -> void:
	if not ProjectSettings.has_setting(KeProcess.SETTING):
		ProjectSettings.set_setting(KeProcess.SETTING, "")
	ProjectSettings.set_initial_value(KeProcess.SETTING, "")
	ProjectSettings.set_as_basic(KeProcess.SETTING, true)
	ProjectSettings.add_property_info(
		{name = KeProcess.SETTING, type = TYPE_STRING, hint = PROPERTY_HINT_GLOBAL_FILE}
	)
	add_node_3d_gizmo_plugin(_gizmos)
	EditorInterface.get_inspector().property_edited.connect(_on_edited)


func _exit_tree() -> void:
	remove_node_3d_gizmo_plugin(_gizmos)
	EditorInterface.get_inspector().property_edited.disconnect(_on_edited)


func _on_edited(_property: String) -> void:
	var sensor := EditorInterface.get_inspector().get_edited_object() as KeSensor
	if sensor:
		sensor.update_gizmos()
