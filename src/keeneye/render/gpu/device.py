"""The process's one GPU: opening it, dispatching tasks, reading results, and its errors."""

import contextlib
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import wgpu
from numpy.typing import NDArray

from keeneye.core.arrays import Records
from keeneye.core.errors import DeviceError, KeeneyeWarning
from keeneye.render.gpu.heap import Heap, HeapFullError
from keeneye.render.gpu.shaders import TILE, source_of

# WebGPU's defaults. Asking for no more makes every adapter refuse what any of them would.
_PORTABLE = {
    "max-texture-dimension-2d": 8192,
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-buffer-binding-size": 128 << 20,
    "max-buffer-size": 256 << 20,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroups-per-dimension": 65535,
}
MOST_TASKS = _PORTABLE["max-compute-workgroups-per-dimension"]  # in one dispatch
_CHOICE = "WGPUPY_WGPU_ADAPTER_NAME"  # wgpu's own variable
_USAGE = wgpu.BufferUsage
_BINDINGS: list[dict[str, Any]] = [
    {"texture": {"sample_type": "uint"}},
    *[{"buffer": {"type": kind}} for kind in ("read-only-storage", *["storage"] * 3)],
]


class Dispatch(NamedTuple):
    """One entry point over a grid of pixels for each task."""

    entry: tuple[str, str]  # a module, and a function in it
    tasks: Records
    grids: Records  # the `CAMERA` of each
    buffers: tuple[wgpu.GPUBuffer, ...]  # bindings 3 and on
    plane_size: int = 0
    channel: int = 0


class Gpu:
    """An adapter's device and its heap. Use it only inside `working`."""

    def __init__(self) -> None:
        try:
            adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
            self.device = adapter.request_device_sync(required_limits=_PORTABLE)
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
        self.heap = Heap(self.device)
        self.failure: str | None = None
        self._lock, self._process = threading.RLock(), os.getpid()
        self._cut_short, self._unused = self.new_buffer(4), self.new_buffer(4)
        self._pipelines: dict[tuple[str, str], wgpu.GPUComputePipeline] = {}
        self._bindings = self.device.create_bind_group_layout(
            entries=[
                {"binding": at, "visibility": wgpu.ShaderStage.COMPUTE, **kind}
                for at, kind in enumerate(_BINDINGS)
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

    def in_parts(self, start: int, stop: int, work: Callable[[int, int], None]) -> None:
        """Calls `work(start, stop)`, which fills the heap and submits. If that does not fit, the
        heap is emptied, and if it still does not, each half is tried in turn."""
        for is_empty in (False, True):
            try:
                return work(start, stop)
            except HeapFullError:
                self.heap.clear()
                if is_empty and stop - start <= 1:
                    raise
        self.in_parts(start, (start + stop) // 2, work)
        return self.in_parts((start + stop) // 2, stop, work)

    def submit(self, dispatches: Sequence[Dispatch]) -> None:
        """Queues them as one submission, and does not wait."""
        # All is sent before anything is bound, since the heap's texture is replaced as it grows.
        sent = [(each, self.heap.put(each.tasks)) for each in dispatches]
        encoder = self.device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for (entry, tasks, grids, buffers, plane_size, channel), block in sent:
            for first in range(0, len(tasks), MOST_TASKS):
                own, address = (
                    grids[first:][:MOST_TASKS],
                    block.address + first * tasks.itemsize // 4,
                )
                launch = np.array([address, plane_size, channel, 2], np.uint32)
                compute.set_pipeline(self._pipeline_of(entry))
                compute.set_bind_group(0, self._bound(launch, buffers))
                tiles = (-(-int(own[side].max()) // TILE) for side in ("width", "height"))
                compute.dispatch_workgroups(*tiles, len(own))
        compute.end()
        self.device.queue.submit([encoder.finish()])

    def read(self, spans: Sequence[tuple[wgpu.GPUBuffer, int, int]], out: NDArray[Any]) -> None:
        """Waits for all that is queued, and copies spans of buffers, end to end, to `out`. Each
        span is a buffer, a first byte and a size."""
        spans, encoder = [(self._cut_short, 0, 4), *spans], self.device.create_command_encoder()
        usage = _USAGE.MAP_READ | _USAGE.COPY_DST
        copies = [self.device.create_buffer(size=size, usage=usage) for _, _, size in spans]
        for (buffer, start, size), copy in zip(spans, copies, strict=True):
            encoder.copy_buffer_to_buffer(buffer, start, copy, 0, size)
        self.device.queue.submit([encoder.finish()])
        room, flag = out.reshape(-1).view(np.uint8), np.zeros(4, np.uint8)
        for copy in copies:
            copy.map_sync(wgpu.MapMode.READ)
            data = np.frombuffer(copy.read_mapped(copy=False), np.uint8)
            if copy is copies[0]:
                flag[:] = data
            else:
                room[: len(data)], room = data, room[len(data) :]
            del data
            copy.unmap()
            copy.destroy()
        if flag.any():
            self.device.queue.write_buffer(self._cut_short, 0, np.zeros(1, np.uint32))
            raise DeviceError(
                f"{self.name} gave up on a pixel that took too many steps; use fewer lamps with "
                'shadows, a real GPU, or device="cpu"'
            )

    def wait(self) -> None:
        """Returns once all that is queued is done."""
        self.read([], np.empty(0))

    def _bound(self, launch: NDArray[Any], buffers: Sequence[wgpu.GPUBuffer]) -> wgpu.GPUBindGroup:
        given = self.device.create_buffer_with_data(data=launch, usage=_USAGE.STORAGE)
        bound = [self.heap.texture.create_view(), given, self._cut_short, *buffers, self._unused]
        entries = [{"binding": at, "resource": bound[at]} for at in range(len(_BINDINGS))]
        return self.device.create_bind_group(layout=self._bindings, entries=entries)

    def _pipeline_of(self, entry: tuple[str, str]) -> wgpu.GPUComputePipeline:
        """Each is compiled when it is first needed."""
        if entry not in self._pipelines:
            module = self.device.create_shader_module(code=source_of(entry[0]))
            self._pipelines[entry] = self.device.create_compute_pipeline(
                layout=self.device.create_pipeline_layout(bind_group_layouts=[self._bindings]),
                compute={"module": module, "entry_point": entry[1]},
            )
        return self._pipelines[entry]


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
