"""The data of a `STATE`: every sensor's meters, and the numbers by which they know entities."""

from typing import Annotated, Any

import msgspec

from keeneye.core.errors import InputError, KeeneyeError
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.percepts.moment import LATEST
from keeneye.scene.entity_table import HIGHEST_ID
from keeneye.service.schema import MessageText, checked_text, object_in

FORMAT, VERSION = "keeneye sensors", 1
MAX_STATE_BYTES = 2**26  # JSON takes many times its size once parsed

_Number = Annotated[int, msgspec.Meta(ge=1, le=HIGHEST_ID // 2)]


class SavedSensors(MessageText, frozen=True, kw_only=True):
    time: Annotated[float, msgspec.Meta(ge=-LATEST, le=LATEST)] | None  # the meters' own clock
    next_number: _Number
    entities: dict[str, _Number]  # by key, as are the sensors
    sensors: dict[str, Any]


def packed_state(state: SavedSensors) -> bytes:
    return msgspec.json.encode(
        {"format": FORMAT, "version": VERSION} | msgspec.structs.asdict(state)
    )


def unpacked_state(data: bytes) -> SavedSensors:
    """Checks all of it, so that nothing can be refused later."""
    if len(data) > MAX_STATE_BYTES or not data.startswith(b'{"format":"%s"' % FORMAT.encode()):
        raise InputError("its data is not what a STATE gave")
    try:
        document = object_in(data)
    except InputError:
        raise InputError("the state is cut short or damaged") from None
    if (version := document.pop("version", None)) != VERSION:
        raise InputError(f"the state is of version {version}, and this keeneye reads {VERSION}")
    del document["format"]
    try:
        state, blank = checked_text(document, SavedSensors), Suspicion()._state
        numbers = set(state.entities.values())
        if len(numbers) < len(state.entities) or max(numbers, default=0) >= state.next_number:
            raise InputError("its entities' numbers are not all different and in range")
        for each in state.sensors.values():
            if state.time is None or blank.restored(each).time > state.time:
                raise InputError("a sensor's time is after its own")
    except KeeneyeError as error:
        raise InputError(f"the state is damaged: {error}") from None
    return state
