import pytest

from tests.formats.gltf.builder import Gltf


@pytest.fixture
def gltf(tmp_path):
    return Gltf(tmp_path)
