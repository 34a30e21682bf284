"""Scenes for the mirror's tests, and Panda3D's own pictures of them, drawn through EGL."""

import atexit
import functools

import numpy as np
import pytest

import keeneye as ke

core = pytest.importorskip("panda3d.core", reason='needs `pip install ".[panda3d]"`')

SIZE = (256, 192)
_SQUARE = [(-1, 0, -1), (1, 0, -1), (1, 0, 1), (-1, 0, 1)]


def model(name, parent, position=(0, 0, 0)):
    node = core.NodePath(core.Loader.get_global_ptr().load_sync(f"models/{name}"))
    node.reparent_to(parent)
    node.set_pos(position)
    return node


def shape(parent, points, primitive, position=(0, 0, 0), layout=None, hint=core.Geom.UH_static):
    """A node of `primitive`, and the vertex data that it draws from."""
    data = core.GeomVertexData("shape", layout or core.GeomVertexFormat.get_v3(), hint)
    write(data, "vertex", points)
    geom, node = core.Geom(data), core.GeomNode("shape")
    geom.add_primitive(primitive)
    node.add_geom(geom)
    path = parent.attach_new_node(node)
    path.set_pos(position)
    return path, data


def write(data, column, rows):
    writer = core.GeomVertexWriter(data, column)
    for row in rows:
        (writer.add_data3 if len(row) == 3 else writer.add_data4)(*row)


def primitive(kind, *runs):
    made = kind(core.Geom.UH_static)
    for run in runs:
        for index in run:
            made.add_vertex(index)
        made.close_primitive()
    return made


def square(parent, position=(0, 0, 0), **options):
    return shape(parent, _SQUARE, primitive(core.GeomTrifans, range(4)), position, **options)


def card(parent, position=(0, 0, 0), half=1.0):
    """A square with normals and texture coordinates that faces -Y."""
    maker = core.CardMaker("card")
    maker.set_frame(-half, half, -half, half)
    node = parent.attach_new_node(maker.generate())
    node.set_pos(position)
    return node


def texture(rgba):
    """From rows of (r, g, b, a) bytes, top first."""
    pixels = np.array(rgba, np.uint8)
    made = core.Texture("texture")
    made.setup_2d_texture(*pixels.shape[1::-1], made.T_unsigned_byte, made.F_rgba)
    made.set_ram_image_as(pixels[::-1].tobytes(), "RGBA")
    made.magfilter = made.minfilter = core.SamplerState.FT_nearest
    return made


def actor(parent):
    from direct.actor.Actor import Actor

    panda = Actor("models/panda", {"walk": "models/panda-walk"})
    panda.reparent_to(parent)
    panda.set_scale(0.17)
    return panda


def camera(root, position=(0, -8, 0), toward=(0, 0, 0)):
    lens = core.PerspectiveLens()
    lens.set_fov(60)
    lens.aspect_ratio = SIZE[0] / SIZE[1]
    lens.set_near_far(0.5, 200)
    node = root.attach_new_node(core.Camera("camera", lens))
    node.set_pos(position)
    node.look_at(toward)
    return node


@functools.cache
def _pipe():
    return core.GraphicsPipeSelection.get_global_ptr().make_module_pipe("p3headlessgl")


def require_opengl():
    if _pipe() is None or not _pipe().is_valid():
        pytest.skip("needs OpenGL through EGL: on Debian, libegl1, libgl1 and libgl1-mesa-dri")


def draw(node):
    """Panda3D's colour and depth through the camera `node`."""
    require_opengl()
    pipe, engine = _pipe(), core.GraphicsEngine.get_global_ptr()
    if (buffer := next((w for w in engine.windows if w.name == "oracle"), None)) is None:
        wanted = core.FrameBufferProperties()
        wanted.set_rgba_bits(8, 8, 8, 0)
        wanted.depth_bits = 24
        size = core.WindowProperties.size(*SIZE)
        buffer = engine.make_output(pipe, "oracle", 0, wanted, size, pipe.BF_refuse_window)
        atexit.register(engine.remove_all_windows)  # Or the driver is unloaded under them.
        buffer.set_clear_color((0, 0, 0, 1))
        for plane in (buffer.RTP_color, buffer.RTP_depth):
            buffer.add_render_texture(core.Texture(), buffer.RTM_copy_ram, plane)
    region = buffer.make_display_region()
    region.camera = node
    core.ClockObject.get_global_clock().tick()
    engine.render_frame()
    buffer.remove_display_region(region)
    color = np.frombuffer(buffer.get_texture(0).get_ram_image_as("RGB").get_data(), np.uint8)
    stored = buffer.get_texture(1)
    dtype = np.float32 if stored.component_type == stored.T_float else np.uint32
    z = np.frombuffer(stored.get_ram_image().get_data(), dtype).astype(float)
    z = z.reshape(SIZE[::-1])[::-1] / (1 if dtype is np.float32 else 2**32 - 1)
    near, far = node.node().get_lens().near, node.node().get_lens().far
    depth = np.where(z > 1 - 1e-7, np.inf, near * far / (far - z * (far - near)))
    return color.reshape(*SIZE[::-1], 3)[::-1] / 255, depth


def pictures(mirror, node):
    """keeneye's view through the camera `node`, and Panda3D's colour and depth."""
    view = ke.see(mirror.world, mirror.eye(node, size=SIZE, owner=None))[0]
    return view, *draw(node)


def same_depth(view, depth):
    """Which pixels agree to 0.1%."""
    return np.isclose(view.depth, depth, rtol=1e-3, atol=0)
