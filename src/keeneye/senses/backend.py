"""The interface of a back end, and the two that there are. Each takes frames as they come."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple, TypeAlias, cast, get_args

from keeneye.core.errors import InputError, MissingExtraError, suggest
from keeneye.percepts.eye import Eye, Eyes, rows_of
from keeneye.render import draw_views
from keeneye.render.difference import diff_batch
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.diff_stages import Measure
from keeneye.senses.view import Views

Device: TypeAlias = Literal["cpu", "gpu"]
_DEVICES = get_args(Device)


class Backend(NamedTuple):
    """`see` takes the eyes, one snapshot or one for each, and the threads."""

    see: Callable[[Sequence[Eye] | Eyes, Sequence[Snapshot], int | None], Views]
    measure: Measure


def _see_on_cpu(
    eyes: Sequence[Eye] | Eyes, snapshots: Sequence[Snapshot], threads: int | None
) -> Views:
    buffers = draw_views.render([each.frame for each in snapshots], rows_of(eyes), threads)
    return Views(eyes, snapshots, buffers, threads)


_CPU = Backend(_see_on_cpu, diff_batch.measure)


def checked_device(name: str, value: Any) -> Device:
    if not isinstance(value, str) or value not in _DEVICES:
        raise InputError(f"there is no {name} {value!r}; {suggest(str(value), _DEVICES)}")
    return cast(Device, value)


def backend_of(device: Device) -> Backend:
    """Opens the device, so that any trouble shows before other work is done."""
    if checked_device("device", device) == "cpu":
        return _CPU
    if find_spec("wgpu") is None:
        raise MissingExtraError(
            'rendering on a GPU needs wgpu; run `pip install ".[gpu]"` in your clone of keeneye'
        )
    from keeneye.render.gpu import device as opening
    from keeneye.render.gpu import difference
    from keeneye.senses.gpu_views import see_on_gpu

    opening.the_gpu()
    return Backend(see_on_gpu, difference.measure)
