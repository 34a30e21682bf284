extends RefCounted
## A sensor's view, from the service's answer.

const _HEADER := 16  # bytes
## By the protocol's code: where a foe stands out, where its shadow does, and where it blends in.
const _MARKS := {1: Color.YELLOW, 2: Color.DODGER_BLUE, 3: Color.MEDIUM_PURPLE}


static func image_of(data: PackedByteArray, marked: bool) -> Image:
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
