import subprocess
import sys

from keeneye.jit.compile_pool import KERNEL_LIST

PROGRAM = """
import importlib, pkgutil, sys
import keeneye as ke
from keeneye.jit.kernel_cache import _KernelCache
from keeneye.samples.registry import built_in
from keeneye.service.rehearsal import rehearse_service

ke.compile_ahead()
late = []
for package in ("jit", "geometry", "spatial", "render", "animation", "lighting",
                "scene", "senses", "mind", "body", "sim"):
    path = importlib.import_module(f"keeneye.{package}").__path__
    for found in pkgutil.walk_packages(path, f"keeneye.{package}."):
        for name, each in vars(importlib.import_module(found.name)).items():
            if isinstance(getattr(each, "_cache", None), _KernelCache) and not each.signatures:
                late.append(name)
load = _KernelCache.load_overload
_KernelCache.load_overload = lambda *given: late.append(given[0]._function) or load(*given)
for name in ("heist", "maze", "arena"):
    built_in(name)(0).simulation.run(3)
rehearse_service()
world = ke.load(sys.argv[1])
figure = world.add(ke.load_model(sys.argv[2]), kind="npc", position=(3, 0, 0))
figure.play("Walk", 0.2)
ke.Memory().observe(ke.perceive(world, ke.Eye(), figure, channels=["color"])[0], 0)
print(late)
"""


def test_no_kernel_is_left_to_load_or_compile_later(corpus):
    files = [corpus / "kits/godot/zdm2.glb", corpus / "khronos/Fox.glb"]
    done = subprocess.run([sys.executable, "-c", PROGRAM, *files], capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr


LISTING = """
import json
import keeneye as ke
from keeneye.jit.kernel_list import compile_listed, list_of_used_kernels

ke.compile_ahead()
used = list_of_used_kernels()
for line in used.splitlines():
    compile_listed(*json.loads(line))
assert list_of_used_kernels() == used, "a line does not name the types that its kernel is given"
print(used, end="")
"""


def test_list_for_compiling_in_parallel_is_up_to_date(tmp_path, monkeypatch):
    monkeypatch.setenv("KEENEYE_CACHE", str(tmp_path))
    done = subprocess.run([sys.executable, "-c", LISTING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not list(tmp_path.iterdir()), "the next call would find this, and skip its kernels"
    listed = KERNEL_LIST.read_text("utf-8").splitlines()
    assert sorted(done.stdout.splitlines()) == sorted(listed), "run `make kernel-list`"
