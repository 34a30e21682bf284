import os
import signal
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import keeneye as ke

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def usual_signals():
    """A shell's background job ignores Ctrl-C. Ray leaves a handler of SIGTERM behind, with which
    a forked worker can sleep through its pool's end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of baked and converted levels. The workers of
    one run share theirs, so that each sample is baked once."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache"
    folder.mkdir(exist_ok=True)
    os.environ["KEENEYE_CACHE"] = str(folder)


def _folder(variable, contents):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to the folder of {contents}")
    folder = Path(os.environ[variable])
    assert folder.is_dir(), f"{variable} is {folder}, which is not a folder"
    return folder


@pytest.fixture(scope="session")
def corpus():
    return _folder("KEENEYE_CORPUS", "public glTF, OBJ and BVH files with expected.json")


@pytest.fixture(scope="session")
def blender():
    if not os.environ.get("KEENEYE_BLENDER"):
        pytest.skip("set KEENEYE_BLENDER to Blender, or to a Python that has bpy")
    return os.environ["KEENEYE_BLENDER"]


@pytest.fixture(scope="session")
def baseoa():
    return _folder("KEENEYE_BASEOA", "OpenArena's PK3s, called baseoa")


@pytest.fixture
def gpu():
    """The open device, which may be Mesa's software one."""
    from keeneye.render.gpu.device import the_gpu

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ke.KeeneyeWarning)
        try:
            return the_gpu()
        except ke.DeviceError as error:
            pytest.skip(str(error))
