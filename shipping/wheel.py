"""`make dist`: builds a wheel that carries compiled kernels, into `dist`."""

import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hatchling.builders.wheel import WheelBuilder

from shipping import DIST, ROOT, kernels


class _Builder(WheelBuilder):
    """Machine code suits one Python, one platform and one Numba. The wheel's tags and requirements
    say so, and pip then installs what the kernels need."""

    def get_default_build_data(self) -> dict[str, Any]:
        python = f"cp{sys.version_info.major}{sys.version_info.minor}"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        return super().get_default_build_data() | {
            "tag": f"{python}-{python}{getattr(sys, 'abiflags', '')}-{platform}",
            "pure_python": False,
            "dependencies": [f"{name}=={version(name)}" for name in ("numba", "llvmlite")],
            "force_include": {str(kernels.FOLDER): "keeneye/jit/shipped"},
        }


def build_wheel() -> Path:
    print(f"Compiling kernels for {kernels.BASELINE}. The first time takes minutes.", flush=True)
    kernels.compile_for_baseline()
    (wheel,) = _Builder(str(ROOT)).build(directory=str(DIST), versions=["standard"])
    print(f"Wrote {Path(wheel).relative_to(ROOT)}", flush=True)
    return Path(wheel)


if __name__ == "__main__":
    build_wheel()
