extends RefCounted
## Which [KeeneyeWorld] mirrors a node.

## By the instance id of its parent.
static var by_root: Dictionary[int, Node] = {}


## The world of the nearest ancestor that has one, or null.
static func world_of(node: Node) -> Node:
	if not node.is_inside_tree():
		return null
	while node and node.get_instance_id() not in by_root:
		node = node.get_parent()
	return by_root[node.get_instance_id()] if node else null
