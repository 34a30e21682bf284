"""Ids and depth by other means, each set up to be as quick as it can on one thread."""

import ctypes
import ctypes.util
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def _axes(eye):
    forward = np.array(eye.forward) / np.linalg.norm(eye.forward)
    right = np.cross(forward, (0, 0, 1))
    right /= np.linalg.norm(right)
    return right, np.cross(right, forward), forward


def _focal(eye):
    return eye.size[0] / 2 / np.tan(np.radians(eye.fov) / 2)


def labelled_triangles(world):
    """The world's triangles (n, 3, 3), and the entity of each."""
    pieces = [entity.triangles() for entity in world.entities]
    ids = np.repeat([entity.id for entity in world.entities], [len(each) for each in pieces])
    return np.concatenate(pieces).astype(np.float32), ids.astype(np.int32)


@functools.cache
def packet_library():
    """embree_packets.cpp, built for this processor against the newest Embree that is installed."""
    if (name := next(filter(ctypes.util.find_library, ("embree4", "embree3")), None)) is None:
        raise SystemExit("Embree was not found. On Debian, install libembree-dev and g++.")
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("embree_packets.cpp"), Path(folder, "packets.so")
        flags = "-std=c++17", "-O3", "-march=native", "-shared", "-fPIC"
        subprocess.run(["c++", *flags, source, "-o", built, f"-l{name}"], check=True)
        library = ctypes.CDLL(str(built))
    library.build.restype, library.version.restype = ctypes.c_void_p, ctypes.c_char_p
    return library


class EmbreePackets:
    """Embree called from C++, once for the whole batch, with packets of 8 or 16 rays."""

    def __init__(self, triangles, ids, eyes):
        self._scene = ctypes.c_void_p(packet_library().build(triangles.ctypes, len(triangles)))
        self._owners, self._cameras = ids, np.float32([self._camera_of(eye) for eye in eyes])
        shape = len(eyes), eyes[0].size[1], eyes[0].size[0]
        self._ids, self._depth = np.empty(shape, np.int32), np.empty(shape, np.float32)

    @staticmethod
    def _camera_of(eye):
        (width, height), (right, up, forward) = eye.size, _axes(eye)
        right, down = right / _focal(eye), -up / _focal(eye)
        return (
            eye.position,
            forward - (width - 1) / 2 * right - (height - 1) / 2 * down,
            right,
            down,
        )

    def see(self, lanes):
        count, height, width = self._ids.shape
        inputs = self._owners.ctypes, self._cameras.ctypes, count, width, height
        packet_library().see(self._scene, lanes, *inputs, self._ids.ctypes, self._depth.ctypes)
        return list(zip(self._ids, self._depth, strict=True))


class Embreex:
    """One ray a pixel through embreex, the Python binding. The rays are made beforehand."""

    def __init__(self, triangles, ids, eyes):
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        self._scene, self._ids = EmbreeScene(), np.append(ids, np.int32(0))
        TriangleMesh(self._scene, triangles)
        self._rays = [self._rays_of(eye) for eye in eyes]

    @staticmethod
    def _rays_of(eye):
        """Directions reach depth 1, so that Embree's distance is the depth."""
        (width, height), (right, up, forward) = eye.size, _axes(eye)
        rows, columns = np.indices((height, width)).reshape(2, -1, 1) + 0.5
        directions = forward + ((columns - width / 2) * right - (rows - height / 2) * up) / _focal(
            eye
        )
        return np.tile(np.float32(eye.position), (len(directions), 1)), np.float32(directions)

    def see(self):
        views = []
        for origins, directions in self._rays:
            hits = self._scene.run(origins, directions, output=True)
            views.append((self._ids[hits["primID"]], hits["tfar"]))
        return views


_VERTEX_SHADER = """#version 330
uniform mat4 camera;
in vec3 position;
in float entity;
flat out float id;
void main() { gl_Position = camera * vec4(position, 1.0); id = entity; }
"""
_FRAGMENT_SHADER = """#version 330
flat in float id;
out vec2 seen;
void main() { seen = vec2(id, 1.0 / gl_FragCoord.w); }
"""


class OpenGl:
    """OpenGL through EGL and moderngl: one indexed draw and one read-back a view."""

    def __init__(self, triangles, ids, eyes):
        import moderngl

        try:
            self._context = context = moderngl.create_standalone_context(backend="egl")
        except Exception as error:  # moderngl raises nothing more particular.
            raise SystemExit(
                f"OpenGL did not start ({error}). On Debian, install libegl-dev, libgl-dev "
                "and libgl1-mesa-dri."
            ) from None
        self.renderer = context.info["GL_RENDERER"]
        corners = np.column_stack([triangles.reshape(-1, 3), np.repeat(ids, 3)]).astype(np.float32)
        vertices, indices = np.unique(corners, axis=0, return_inverse=True)
        self._program = context.program(_VERTEX_SHADER, _FRAGMENT_SHADER)
        self._mesh = context.vertex_array(
            self._program,
            [(context.buffer(vertices), "3f 1f", "position", "entity")],
            context.buffer(indices.astype(np.uint32)),
        )
        size = eyes[0].size
        colors = context.renderbuffer(size, 2, dtype="f4")
        self._target = context.framebuffer(colors, context.depth_renderbuffer(size))
        self._target.use()
        context.enable(moderngl.DEPTH_TEST)
        self._cameras = [self._camera_of(eye) for eye in eyes]
        self._pixels = np.empty((len(eyes), size[1], size[0], 2), np.float32)

    @staticmethod
    def _camera_of(eye, near=0.05):
        """Upside down, so that the rows come back top first."""
        (width, height), (right, up, forward) = eye.size, _axes(eye)
        focal = 2 * _focal(eye)
        rows = np.array([right * focal / width, -up * focal / height, forward, forward])
        matrix = np.column_stack([rows, -rows @ eye.position - (0, 0, 2 * near, 0)])
        return matrix.T.astype(np.float32).tobytes()

    def see(self):
        for camera, pixels in zip(self._cameras, self._pixels, strict=True):
            self._program["camera"].write(camera)
            self._target.clear()
            self._mesh.render()
            self._target.read_into(pixels, components=2, dtype="f4")
        return [(pixels[..., 0], pixels[..., 1]) for pixels in self._pixels]

    def close(self):
        self._context.release()


class Llvmpipe(OpenGl):
    """Mesa's software OpenGL, on one thread."""

    def __init__(self, triangles, ids, eyes):
        os.environ.update(LIBGL_ALWAYS_SOFTWARE="1", GALLIUM_DRIVER="llvmpipe", LP_NUM_THREADS="0")
        super().__init__(triangles, ids, eyes)
        if "llvmpipe" not in self.renderer:
            raise RuntimeError(f"OpenGL is {self.renderer}, not llvmpipe")
