extends RefCounted
## What has moved or changed its brightness since the last frame, in the protocol's columns.

var _moved := PackedInt64Array()
var _matrices := PackedVector3Array()
var _posed := PackedInt64Array()
var _joint_counts := PackedInt32Array()
var _joints := PackedVector3Array()
var _lights := PackedInt64Array()
var _shines := PackedColorArray()


## The columns of each transform in turn, which is how the protocol gives a matrix.
static func columns_of(transforms: Array[Transform3D]) -> PackedVector3Array:
	var columns := PackedVector3Array()
	for transform in transforms:
		var basis := transform.basis
		columns.append(basis.x)
		columns.append(basis.y)
		columns.append(basis.z)
		columns.append(transform.origin)
	return columns


func move(id: int, transform: Transform3D) -> void:
	var basis := transform.basis
	_moved.append(id)
	_matrices.append(basis.x)
	_matrices.append(basis.y)
	_matrices.append(basis.z)
	_matrices.append(transform.origin)


func pose(id: int, columns: PackedVector3Array) -> void:
	_posed.append(id)
	_joint_counts.append(columns.size() >> 2)
	_joints.append_array(columns)


## The alpha of [param light] is its intensity.
func shine(id: int, light: Color) -> void:
	_lights.append(id)
	_shines.append(light)


func to_bytes(time: float) -> PackedByteArray:
	var bytes := PackedFloat64Array([time]).to_byte_array()
	var counts: PackedInt32Array = [
		_moved.size(), _posed.size(), _joints.size() >> 2, _lights.size()
	]
	for column: Variant in [
		counts, _moved, _matrices, _posed, _joint_counts, _joints, _lights, _shines
	]:
		bytes.append_array(column.to_byte_array())
	return bytes
