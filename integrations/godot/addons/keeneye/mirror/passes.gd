extends RefCounted
## Makes up for the way that the Compatibility renderer draws lights that have shadows.
##
## It draws each in a pass of its own, and adds the passes as screen values, after the tone curve.
## That is brighter than adding their light, which keeneye does. So such a light is given the
## strength that has the same effect on a typical surface in the ambient light.

const _ALBEDO := 0.25  # linear

var _ambient := 0.0
var _exposure := 1.0
# The tone curve, as near as slope x light / (1 + bend x light) comes to it.
var _slope := 1.0
var _bend := 0.0


static func are_used() -> bool:
	return RenderingServer.get_current_rendering_method() == "gl_compatibility"


## [param display] is as in the protocol.
func set_scene(ambient: Color, display: Dictionary) -> void:
	var white: float = display.get("white", 1.0)
	_ambient = ambient.get_luminance()
	_exposure = 2.0 ** display.exposure
	_slope = 1.14 * (white + 0.67) / white if display.curve == "godot-filmic" else 1.0
	_bend = _slope - 1.0 / white


## What [param light] is multiplied by. It is in steps of 3%, so that a flicker seldom changes it.
func gain_for(light: float) -> float:
	return exp(snappedf(log(_effect_of(light) / light), 0.03))


## The power of the light that its effect follows, near [param light]. With no ambient, it is 1.
func power_for(light: float) -> float:
	var power := log(_effect_of(light) / _effect_of(light / 4.0)) / log(4.0)
	return clampf(snappedf(power, 0.05), 0.4, 1.0)


func _effect_of(light: float) -> float:
	var level := minf(_level_of(_ambient) + _level_of(light), 1.0)
	var shown := Color(level, 0, 0).srgb_to_linear().r
	var total := shown / (_slope - _bend * shown) / (_ALBEDO * _exposure)
	return maxf(total - _ambient, light)


## That renderer's sRGB has no straight part near black.
func _level_of(light: float) -> float:
	var exposed := light * _ALBEDO * _exposure
	return maxf(1.055 * (_slope * exposed / (1.0 + _bend * exposed)) ** (1.0 / 2.4) - 0.055, 0.0)
