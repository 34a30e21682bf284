extends RefCounted
## A question to the service.
##
## The game awaits its signal and not a coroutine, which Godot would leak if its node were freed.

## The answer, or what stands for none.
signal answered(value: Variant)

const KeLink := preload("link.gd")

const _HEADER := 16  # bytes of a picture
## By the protocol's code: where a foe stands out, where its shadow does, and where it blends in.
const _MARKS := {1: Color.YELLOW, 2: Color.DODGER_BLUE, 3: Color.MEDIUM_PURPLE}

var type: KeLink.KeType
var fields: Dictionary
## Whether a picture is to show what stands out.
var marked := false

var _otherwise: Variant


func _init(asked: KeLink.KeType, given: Dictionary, otherwise: Variant) -> void:
	type = asked
	fields = given
	_otherwise = otherwise


## Gives no answer, once the game has had time to await it.
func refuse() -> Signal:
	_emit.call_deferred(self, _otherwise)
	return answered


func answer(message: KeLink.KeMessage) -> void:
	var value: Variant = _otherwise
	if message.type == KeLink.KeType.PICTURE:
		value = _picture(message.data)
	elif message.type == KeLink.KeType.EXPLANATION:
		value = {text = message.text, image = Image.new()}
		value.image.load_png_from_buffer(message.data)
	elif message.type == KeLink.KeType.STATE:
		value = message.data
	answered.emit(value)


## As an argument, the request lasts until the call.
static func _emit(request: RefCounted, value: Variant) -> void:
	request.answered.emit(value)


func _picture(data: PackedByteArray) -> Image:
	var width := data.decode_u32(8)
	var height := data.decode_u32(12)
	var colors := data.slice(_HEADER, _HEADER + 3 * width * height)
	var marks := data.slice(_HEADER + colors.size())
	var image := Image.create_from_data(width, height, false, Image.FORMAT_RGB8, colors)
	for mark: int in _MARKS if marked else {}:
		var at := marks.find(mark)
		while at >= 0:
			@warning_ignore("integer_division")
			image.set_pixel(at % width, at / width, _MARKS[mark])
			at = marks.find(mark, at + 1)
	return image
