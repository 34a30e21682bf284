"""The cache on disk, and the kernels that a wheel ships."""

import compileall
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from keeneye.jit.kernel_cache import BASELINE
from tests.jit.stand_in import HELPER, PROGRAM, TINY, run

SHIP = f"""{PROGRAM}
from keeneye.jit.kernel_cache import SHIPPED, copy_for_shipping
SHIPPED.mkdir()
copy_for_shipping(SHIPPED)
"""


@pytest.mark.parametrize(
    ("imports", "call"),
    [
        ("from keeneye.jit import middle", "middle.step"),
        ("from .helper import step as pace", "pace"),
        ("import keeneye.jit.helper", "keeneye.jit.helper.step"),
        ("import keeneye.jit.helper as other", "other.step"),
    ],
)
def test_kernel_is_kept_until_a_helper_changes_however_imported(package, tmp_path, imports, call):
    cache = tmp_path / "cache"
    source = TINY.replace("from keeneye.jit import middle", imports).replace("middle.step", call)
    (package / "tiny.py").write_text(source)
    assert run(package, cache) == ["compiling advance", "41"]
    assert run(package, cache) == ["41"]
    (package / "helper.py").write_text(HELPER.format(2))
    assert run(package, cache) == ["compiling advance", "42"]


def test_kernel_is_compiled_again_when_the_compilers_extensions_change(package, tmp_path):
    cache = tmp_path / "cache"
    run(package, cache)
    with (package / "simd.py").open("a") as file:
        file.write("LANES = 16")
    assert run(package, cache) == ["compiling advance", "41"]


def test_source_that_changes_under_a_running_program_leaves_no_stale_kernel(package, tmp_path):
    cache = tmp_path / "cache"
    edit = f"open({str(package / 'helper.py')!r}, 'w').write({HELPER.format(2)!r})\nprint("
    assert run(package, cache, PROGRAM.replace("print(", edit)) == ["compiling advance", "41"]
    assert run(package, cache) == ["compiling advance", "42"]


def test_frozen_program_without_sources_keeps_its_kernels_until_it_is_updated(package, tmp_path):
    def freeze(folder):
        shutil.copytree(package.parent, folder / "keeneye")
        compileall.compile_dir(folder, legacy=True, quiet=1)
        for source in folder.rglob("*.py"):
            source.unlink()
        return folder / "keeneye" / "jit"

    cache, program = tmp_path / "cache", f"import sys; sys.frozen = True{PROGRAM}"
    assert run(freeze(tmp_path / "first"), cache, program) == ["compiling advance", "41"]
    assert run(freeze(tmp_path / "unpacked elsewhere"), cache, program) == ["41"]
    (package / "helper.py").write_text(HELPER.format(2))
    assert run(freeze(tmp_path / "update"), cache, program) == ["compiling advance", "42"]
    assert len(list(cache.rglob("*.kernel"))) == 1


def test_damaged_cache_file_is_compiled_again_and_replaced(package, tmp_path):
    cache = tmp_path / "cache"
    run(package, cache)
    (stored,) = cache.rglob("*.kernel")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert run(package, cache) == ["compiling advance", "41"]
    assert run(package, cache) == ["41"]


def test_kernel_runs_without_a_writable_folder(package, tmp_path):
    # A file where each folder should be stops even the superuser.
    obstacle = package / "__pycache__"
    obstacle.touch()
    assert run(package, obstacle / "cache") == ["compiling advance", "41"]
    assert not list(tmp_path.rglob("*.kernel"))


def test_processes_that_start_at_once_leave_one_whole_file(package, tmp_path):
    cache = tmp_path / "cache"
    with ThreadPoolExecutor(3) as pool:
        outputs = list(pool.map(run, [package] * 3, [cache] * 3))
    assert [each[-1] for each in outputs] == ["41"] * 3
    assert [each.suffix for each in cache.rglob("*") if each.is_file()] == [".kernel"]
    assert run(package, cache) == ["41"]


@pytest.fixture
def shipped(package, tmp_path):
    run(package, tmp_path / "build", SHIP, NUMBA_CPU_NAME=BASELINE, NUMBA_CPU_FEATURES="")
    return package


def test_shipped_kernel_is_used_wherever_the_cache_is_until_its_source_changes(shipped, tmp_path):
    (obstacle := shipped / "__pycache__").touch()
    (file,) = (shipped / "shipped").iterdir()
    code = file.read_bytes()
    assert run(shipped, obstacle / "cache") == ["41"]
    other_numpy = f"import numba, numpy; numpy.__version__ = '2.99.0'{PROGRAM}"
    assert run(shipped, tmp_path / "cache", other_numpy) == ["41"]
    (shipped / "helper.py").write_text(HELPER.format(2))
    assert run(shipped, tmp_path / "cache") == ["compiling advance", "42"]
    assert file.read_bytes() == code


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 processor")
def test_shipped_kernel_is_left_alone_by_a_processor_or_numba_that_it_does_not_suit(
    shipped, tmp_path
):
    without_avx2 = (
        "from llvmlite import binding; features = binding.get_host_cpu_features(); "
        "features['avx2'] = False; binding.get_host_cpu_features = lambda: features"
    )
    for number, (change, settings) in enumerate(
        [
            (without_avx2, {}),
            ("", {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}),
            ("", {"NUMBA_BOUNDSCHECK": "1"}),
            ("import numba; numba.__version__ += '.post1'", {}),
        ]
    ):
        said = run(shipped, tmp_path / str(number), change + PROGRAM, **settings)
        assert said == ["compiling advance", "41"], (change, settings)
