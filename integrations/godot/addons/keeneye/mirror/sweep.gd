extends RefCounted
## Takes items in turn, as many in each frame as a budget allows.
##
## Godot has no signal for most changes, so they are found by looking. In a small scene every item
## is looked at in every frame. In a large one, a round takes longer and a frame hardly does.

const _DOUBLED_AT := 500.0  # items, at which the budget is twice as large
const _MOST_GROWTH := 5.0

var _budget: float
var _credit := 0.0
var _items: Array[RefCounted] = []
var _places: Dictionary[RefCounted, int] = {}
var _next := 0


## [param budget] is in the units of the costs, which are roughly microseconds. They are estimates
## and not timings, so that a busy machine does not change what is looked at.
func _init(budget: float) -> void:
	_budget = budget


func add(item: RefCounted) -> void:
	if item not in _places:
		_places[item] = _items.size()
		_items.append(item)


func erase(item: RefCounted) -> void:
	if item in _places:
		var last := _items[-1]
		_items[_places[item]] = last
		_places[last] = _places[item]
		_items.pop_back()
		_places.erase(item)


## Calls [param look] with each item whose turn it is. It returns its cost, and may erase the item.
func run(look: Callable) -> void:
	var budget := _budget * minf(1.0 + _items.size() / _DOUBLED_AT, _MOST_GROWTH)
	_credit = minf(_credit + budget, budget)
	for _turn in _items.size():
		if _credit <= 0.0:
			return
		_next = (_next + 1) % _items.size()
		_credit -= look.call(_items[_next])
