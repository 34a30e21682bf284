extends RefCounted
## A service, and the messages to and from it. Nothing here ever waits.
##
## The bytes are described in keeneye's docs/formats/protocol.md.

enum KeType {
	HELLO = 1,
	TEXTURE,
	MATERIAL,
	MESH,
	ENTITY,
	LIGHT,
	ENVIRONMENT,
	PROFILE,
	SENSOR,
	REMOVE,
	RESET,
	BAKE,
	FRAME = 16,
	SOUND,
	TOUCH,
	ORDER,
	EXPLAIN = 24,
	VIEW,
	SAVE,
	RESTORE,
	WELCOME = 64,
	ERROR,
	RESULT,
	EXPLANATION,
	PICTURE,
	STATE,
}

const KeProcess := preload("process.gd")

const _HEADER := 16  # bytes
const _CHUNK := 1 << 18  # bytes that are offered to the socket at a time
const _MOST_IN_FLIGHT := 12  # frames
const _BETWEEN_POLLS := 30  # frames. Once it is connected, the socket tells of its death.
const _PATIENCE := 60_000  # milliseconds with a frame unanswered, after which the service has hung

static var _last_id := 0

## Why it is of no more use, or "".
var failure := ""
## Whether the service has answered the greeting, and so is ready for a level.
var welcomed := false
## What it was greeted with, and launched with.
var settings: Dictionary
var arguments: PackedStringArray

var _process := KeProcess.new()
var _socket := StreamPeerTCP.new()
var _connected := false
var _outbox: Array[PackedByteArray] = []
var _inbox := PackedByteArray()
var _in_flight: Array[int] = []  # the serials of frames with no answer yet
var _waiting_since := 0
var _calls := 0
var _explain_at := Time.get_ticks_msec() + 15_000.0


class KeMessage:
	var type: int
	var serial: int
	var text: String
	var data: PackedByteArray


## A number for a thing or a message. None repeats, so a late answer is never taken for another.
static func new_id() -> int:
	_last_id += 1
	return _last_id


func _init(given: Dictionary, options: PackedStringArray) -> void:
	settings = given
	arguments = options
	failure = _process.launch(arguments)
	var hello := {protocol = 1, secret = _process.secret, clockwise = true}
	send(KeType.HELLO, hello.merged({right = "+x", up = "+y", forward = "-z"}).merged(settings))


## Queues a message, and returns its serial. That of a definition is the id of what it defines.
func send(type: KeType, fields := {}, data := PackedByteArray()) -> int:
	var serial: int = fields.id if "id" in fields else new_id()
	var text := JSON.stringify(fields, "", false).to_utf8_buffer() if fields else PackedByteArray()
	var bytes := PackedInt32Array([type, serial, text.size(), data.size()]).to_byte_array()
	bytes.append_array(text)
	bytes.append_array(data)
	if bytes.size() > _CHUNK:
		for start: int in range(0, bytes.size(), _CHUNK):
			_outbox.append(bytes.slice(start, start + _CHUNK))
	elif _outbox and _outbox[-1].size() < _CHUNK:
		_outbox[-1].append_array(bytes)
	else:
		_outbox.append(bytes)
	if type == KeType.FRAME:
		if _in_flight.is_empty():
			_waiting_since = Time.get_ticks_msec()
		_in_flight.append(serial)
	return serial


## Whether more frames would only queue up. Changes then add up in the game, and go in one frame.
func is_behind() -> bool:
	return _in_flight.size() >= _MOST_IN_FLIGHT


func is_idle() -> bool:
	return _in_flight.is_empty()


## Sends as much as the socket will take.
func flush() -> void:
	while _connected and _outbox:
		var sent: int = _socket.put_partial_data(_outbox[0])[1]
		if sent < _outbox[0].size():
			_outbox[0] = _outbox[0].slice(sent)
			return
		_outbox.pop_front()


## The messages that have come. It also sets [member failure].
func receive() -> Array[KeMessage]:
	var messages: Array[KeMessage] = []
	if failure:
		return messages
	_calls += 1
	if (not _connected or _calls % _BETWEEN_POLLS == 0) and not _process.poll():
		failure = _process.report("has stopped")
	elif _process.port and not _connected:
		_connect()
	if _connected:
		_read(messages)
	if not welcomed and Time.get_ticks_msec() > _explain_at:
		_explain_at = INF
		print("keeneye: the service is still starting. From source, its first run takes minutes.")
	if _in_flight and Time.get_ticks_msec() - _waiting_since > _PATIENCE:
		_give_up("has stopped answering")
	return messages


func _connect() -> void:
	if _socket.get_status() == StreamPeerTCP.STATUS_NONE:
		_socket.connect_to_host("127.0.0.1", _process.port)
	_socket.poll()
	_connected = _socket.get_status() == StreamPeerTCP.STATUS_CONNECTED
	if _connected:
		_socket.set_no_delay(true)
	elif _socket.get_status() == StreamPeerTCP.STATUS_ERROR:
		_give_up("refused the connection")


func _read(messages: Array[KeMessage]) -> void:
	var is_open := _socket.get_status() == StreamPeerTCP.STATUS_CONNECTED
	var waiting := _socket.get_available_bytes() if is_open else 0
	if waiting <= 0:
		_socket.poll()
		if _socket.get_status() != StreamPeerTCP.STATUS_CONNECTED:
			_give_up("has stopped")
		return
	_inbox.append_array(_socket.get_partial_data(waiting)[1])
	_waiting_since = Time.get_ticks_msec()
	var at := 0
	while _inbox.size() - at >= _HEADER:
		var data_start := at + _HEADER + _inbox.decode_u32(at + 8)
		var end := data_start + _inbox.decode_u32(at + 12)
		if end > _inbox.size():
			break
		var message := KeMessage.new()
		message.type = _inbox.decode_u32(at)
		message.serial = _inbox.decode_u32(at + 4)
		message.text = _inbox.slice(at + _HEADER, data_start).get_string_from_utf8()
		message.data = _inbox.slice(data_start, end)
		messages.append(message)
		_note(message)
		at = end
	_inbox = _inbox.slice(at)


func _note(message: KeMessage) -> void:
	welcomed = welcomed or message.type == KeType.WELCOME
	if message.type == KeType.RESULT or message.type == KeType.ERROR:
		_in_flight.assign(_in_flight.slice(_in_flight.find(message.serial) + 1))


func _give_up(what_happened: String) -> void:
	_process.stop()
	_connected = false
	failure = _process.report(what_happened)
