"""The process's one GPU: opening it, dispatching tasks, reading results, and its errors."""

import contextlib
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import wgpu
from numpy.typing import NDArray

from keeneye.core.arrays import Records
from keeneye.core.errors import DeviceError, KeeneyeWarning
from keeneye.render.gpu import heap
from keeneye.render.gpu.readback import BufferSpan, Reader
from keeneye.render.gpu.shaders import Shader, source_of, stack_levels

MOST_TASKS = 65535  # in one dispatch, which every device allows
# In one submission. A system resets a GPU that spends a few seconds on one.
MOST_WORKGROUPS = 1 << 18
_CHOICE = "WGPUPY_WGPU_ADAPTER_NAME"  # wgpu's own variable
_USAGE = wgpu.BufferUsage
_BINDINGS: list[dict[str, Any]] = [
    *[{"buffer": {"type": "read-only-storage"}}] * 2,
    {"buffer": {"type": "read-only-storage", "has_dynamic_offset": True}},
    *[{"buffer": {"type": "storage"}}] * 3,
    {"texture": {"sample_type": "uint"}},  # only on a software adapter
]
_ALIGNMENT = 256  # bytes: every device can bind a buffer from a multiple of this
_LAUNCH = 32  # bytes, with padding
_MOST_SPARES, _FEW_SPARES = 32, 8  # buffers that wait to be used again
_SMALLEST_LEASE = 1 << 16  # bytes
_MOST_BIND_GROUPS = 64  # that are kept
_SOFTWARE_BYTES = 1 << 27  # The heap then fits in a texture of 8,192 rows.


class Dispatch(NamedTuple):
    """One entry point over a grid of workgroups for each task."""

    shader: Shader
    tasks: Records
    groups: tuple[int, int]
    buffers: tuple[wgpu.GPUBuffer, ...]  # bindings 4 and on
    numbers: tuple[int, int, int] = (0, 0, 0)  # the last three of a `Launch`


def groups_over(grids: Records, columns: int, rows: int) -> tuple[int, int]:
    """How many tiles of this size cover each `CAMERA`, across and down."""
    return -(-int(grids["width"].max()) // columns), -(-int(grids["height"].max()) // rows)


class Lease:
    """A buffer with anything in it, which is used again once nothing refers to this."""

    def __init__(self, buffer: wgpu.GPUBuffer, spare: deque[wgpu.GPUBuffer]) -> None:
        self.buffer, self._spare = buffer, spare

    def __del__(self) -> None:
        self._spare.append(self.buffer)  # It may run at any time, so it leaves the rest for later.


class Gpu:
    """An adapter's device and its heap. Use it only inside `working`."""

    def __init__(self) -> None:
        try:
            adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
            self.device = adapter.request_device_sync()
        except (RuntimeError, ValueError, wgpu.GPUError) as error:
            advice = "install a Vulkan, Metal or D3D12 driver"
            if os.environ.get(_CHOICE) and (found := wgpu.gpu.enumerate_adapters_sync()):
                names = " or ".join(repr(each.info["device"]) for each in found)
                advice = f"set {_CHOICE} to part of {names}"
            raise DeviceError(
                f'no GPU could be opened; {advice}, or use device="cpu" ({_one_line(error)})'
            ) from error
        self.name = f"{adapter.info['device']} on {adapter.info['backend_type']}"
        self.is_software = adapter.info["adapter_type"] == "CPU"
        sizes = [
            self.device.limits[f"max-{each}-size"] for each in ("storage-buffer-binding", "buffer")
        ]
        most = _SOFTWARE_BYTES if self.is_software else heap.LARGEST
        self.most_bytes: int = min(most, *sizes) & -_ALIGNMENT  # in one buffer
        self.heap, self._reader = heap.Heap(self.device, self.most_bytes), Reader(self.device)
        self.failure: str | None = None
        self._lock, self._process = threading.RLock(), os.getpid()
        self._cut_short, self._unused = self.new_buffer(4), self.new_buffer(4)
        self._spare = deque[wgpu.GPUBuffer](maxlen=_MOST_SPARES)
        self._groups: dict[tuple[Any, ...], wgpu.GPUBindGroup] = {}
        self._pipelines: dict[tuple[Shader, int], wgpu.GPUComputePipeline] = {}
        self._bindings = self.device.create_bind_group_layout(
            entries=[
                {"binding": at, "visibility": wgpu.ShaderStage.COMPUTE, **kind}
                for at, kind in enumerate(_BINDINGS[: 6 + self.is_software])
            ]
        )

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Lets in one thread at a time. After any error of the driver's, the device is given up."""
        if self._process != os.getpid():
            raise DeviceError(
                'a GPU cannot be used after a fork; start processes with the "spawn" method'
            )
        with self._lock:
            try:
                if not self.failure:
                    yield
                    return
            except (RuntimeError, wgpu.GPUError) as error:
                self.failure = _one_line(error)
            raise DeviceError(
                f"the GPU was lost or ran out of memory, and all that it held is gone "
                f"({self.name}: {self.failure})"
            )

    def new_buffer(self, size: int) -> wgpu.GPUBuffer:
        """Zeroed bytes for shaders to write."""
        usage = _USAGE.STORAGE | _USAGE.COPY_SRC | _USAGE.COPY_DST
        return self.device.create_buffer(size=size, usage=usage)

    def lease(self, size: int) -> Lease:
        """At least `size` bytes. A driver takes longer to allocate them than a shader to fill them,
        so buffers are used again. When none fits, all but the latest few are freed."""
        size, spare = max(size, _SMALLEST_LEASE), self._spare
        waiting = [spare.popleft() for _ in range(len(spare))]
        if fits := [each for each in waiting if size <= each.size <= 2 * size]:
            waiting.remove(buffer := min(reversed(fits), key=lambda each: each.size))
        else:
            del waiting[:-_FEW_SPARES]
            self._groups.clear()
            buffer = self.new_buffer(size)
        spare.extend(waiting)
        return Lease(buffer, spare)

    def in_parts(self, start: int, stop: int, work: Callable[[int, int], None]) -> None:
        """Calls `work(start, stop)`, which fills the heap and submits. If that does not fit, the
        heap is emptied, and if it still does not, each half is tried in turn."""
        for is_empty in (False, True):
            try:
                return work(start, stop)
            except heap.HeapFullError:
                self.heap.clear()
                if is_empty and stop - start <= 1:
                    raise
        self.in_parts(start, (start + stop) // 2, work)
        return self.in_parts((start + stop) // 2, stop, work)

    def submit(self, dispatches: Sequence[Dispatch]) -> None:
        """Queues them, and does not wait."""
        parts, groups = list[Dispatch](), 0
        for whole in dispatches:
            each = whole.groups[0] * whole.groups[1]
            most = min(max(MOST_WORKGROUPS // each, 1), MOST_TASKS)
            for first in range(0, len(whole.tasks), most):
                part = whole._replace(tasks=whole.tasks[first : first + most])
                if parts and groups + each * len(part.tasks) > MOST_WORKGROUPS:
                    self._submit(parts)
                    parts, groups = [], 0
                parts.append(part)
                groups += each * len(part.tasks)
        self._submit(parts)

    def read(self, spans: Iterable[BufferSpan], out: NDArray[Any]) -> None:
        """Waits for all that is queued, and copies `spans`, end to end, to `out`. See `Reader`."""
        self._reader.read(spans, out)
        if self.is_software and self._was_cut_short():
            self.device.queue.write_buffer(self._cut_short, 0, np.zeros(1, np.uint32))
            raise DeviceError(
                f"{self.name} gave up on a pixel that took too many steps; use fewer lamps with "
                'shadows, a real GPU, or device="cpu"'
            )

    def wait(self) -> None:
        """Returns once all that is queued is done."""
        self._was_cut_short()

    def _was_cut_short(self) -> bool:
        flag = np.zeros(1, np.uint32)
        self._reader.read([BufferSpan(self._cut_short, 0, 1, flag.dtype)], flag)
        return bool(flag[0])

    def _submit(self, dispatches: Sequence[Dispatch]) -> None:
        # All is sent before anything is bound, since the heap's buffer is replaced as it grows.
        sent = [self._send(each) for each in dispatches]
        encoder = self.device.create_command_encoder()
        mirror = [self.heap.mirrored(encoder)] if self.is_software else []
        compute = encoder.begin_compute_pass()
        for (shader, tasks, groups, buffers, _), (_, launch) in zip(dispatches, sent, strict=True):
            compute.set_pipeline(self._pipeline_of(shader))
            compute.set_bind_group(0, self._bound([*buffers, self._unused][:2] + mirror), [launch])
            compute.dispatch_workgroups(*groups, len(tasks))
        compute.end()
        self.device.queue.submit([encoder.finish()])

    def _send(self, dispatch: Dispatch) -> tuple[heap.HeapBlock, int]:
        """Sends a `Launch` and then the tasks, and returns the byte at which that starts."""
        block = self.heap.allocate(_ALIGNMENT + _LAUNCH + dispatch.tasks.nbytes)
        skipped = -block.address % (_ALIGNMENT // 4)
        start = block.address + skipped
        launch = np.array([start + _LAUNCH // 4, 2, *dispatch.numbers, 0, 0, 0], np.uint32)
        self.heap.write(block, np.concatenate([launch, dispatch.tasks.view(np.uint32)]), skipped)
        return block, 4 * start

    def _bound(self, others: Sequence[Any]) -> wgpu.GPUBindGroup:
        """Making one takes longer than all the rest of a dispatch, so the latest are kept."""
        whole = self.heap.buffer
        if (key := (whole, *others)) not in self._groups:
            if len(self._groups) == _MOST_BIND_GROUPS:
                self._groups.clear()
            bound = [whole, whole, {"buffer": whole, "size": _LAUNCH}, self._cut_short, *others[:2]]
            bound += [each.create_view() for each in others[2:]]
            entries = [{"binding": at, "resource": each} for at, each in enumerate(bound)]
            self._groups[key] = self.device.create_bind_group(
                layout=self._bindings, entries=entries
            )
        return self._groups[key]

    def _pipeline_of(self, shader: Shader) -> wgpu.GPUComputePipeline:
        """Each is compiled when it is first needed."""
        key = shader, stack_levels(self.heap.levels)
        if key not in self._pipelines:
            module = self.device.create_shader_module(code=source_of(*key, self.is_software))
            self._pipelines[key] = self.device.create_compute_pipeline(
                layout=self.device.create_pipeline_layout(bind_group_layouts=[self._bindings]),
                compute={"module": module, "entry_point": shader.function},
            )
        return self._pipelines[key]


_opened: list[Gpu] = []
_opening = threading.Lock()


def the_gpu() -> Gpu:
    """The first call opens it, and so does the first after it was lost."""
    with _opening:
        if not _opened or _opened[0].failure:
            _opened[:] = [gpu := Gpu()]
            if gpu.is_software:
                text = f'the only GPU is {gpu.name}, which is software and slower than device="cpu"'
                warnings.warn(text, KeeneyeWarning, stacklevel=2)
        return _opened[0]


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
