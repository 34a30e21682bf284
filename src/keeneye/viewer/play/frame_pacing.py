"""Keeps frames to the simulation's rate, and measures how well that went."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from keeneye.samples.stealth.player import RATE

PERIOD = 1 / RATE  # seconds
_MAX_STEPS = 3  # in one frame; beyond that the game slows down


class FramePacer:
    """A fixed time step. Later frames make up for a late one, with extra steps if needed."""

    def __init__(
        self,
        clock: Callable[[], float] = time.perf_counter,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.steps = 1  # that the next frame should take
        self._clock, self._sleep = clock, sleep
        self._gaps: Counter[int] = Counter()  # frames, by their milliseconds
        self._seconds = self._cpu = 0.0
        self._pixels = 0
        self.reset()

    def reset(self) -> None:
        """Forgets the time since the last frame, as after loading."""
        self._began = self._due = self._clock()
        self._cpu_began, self.steps = time.process_time(), 1

    def worked(self) -> float:
        """Seconds since this frame began."""
        return self._clock() - self._began

    def wait(self, *, counted: bool, pixels: int = 0) -> None:
        """Sleeps until the next frame is due. Only `counted` frames are measured."""
        self._due += self.steps * PERIOD
        if (early := self._due - self._clock()) > 0:
            self._sleep(early)
        now, cpu = self._clock(), time.process_time()
        self._due = max(self._due, now - _MAX_STEPS * PERIOD)
        self.steps = min(1 + int(max(now - self._due, 0) / PERIOD), _MAX_STEPS)
        if counted:
            self._gaps[round(1000 * (now - self._began))] += 1
            self._seconds += now - self._began
            self._cpu += cpu - self._cpu_began
            self._pixels += pixels
        self._began, self._cpu_began = now, cpu

    def figures(self) -> dict[str, Any]:
        """Statistics of the counted frames; empty if there were none."""
        if not (frames := self._gaps.total()):
            return {}
        gaps, counts = zip(*self._gaps.items(), strict=True)
        return {
            "frames": frames,
            "frames_per_s": round(frames / self._seconds, 1),
            "frame_p99_ms": int(np.percentile(gaps, 99, weights=counts, method="inverted_cdf")),
            "frame_worst_ms": max(gaps),
            "frame_cpu_ms": round(1000 * self._cpu / frames, 1),
            "frame_pixels": round(self._pixels / frames),
        }
