import pytest


@pytest.fixture
def root():
    """As ShowBase sets up `render`."""
    core = pytest.importorskip("panda3d.core")
    node = core.NodePath("render")
    node.set_attrib(core.RescaleNormalAttrib.make(core.RescaleNormalAttrib.M_normalize))
    return node
