"""Tiny BSP and PK3 files, packed field by field and independently of the reader."""

import io
import struct
import zipfile

import numpy as np
from PIL import Image

import keeneye as ke
from keeneye.geometry.mesh import surfaces_of

SKY, NO_DRAW, NOT_SOLID = 0x4, 0x80, 0x4000
SOLID, LAVA, WATER, FOG, TRANSLUCENT = 0x1, 0x8, 0x20, 0x40, 0x20000000
ENTITIES, SHADERS, MODELS, VERTICES, INDICES, FOGS, FACES, LIGHTMAPS = 0, 1, 7, 10, 11, 12, 13, 14
UNIT_SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]


class Map:
    """Faces go into the newest model. Coordinates are in Quake's units."""

    def __init__(self, **worldspawn):
        self.entities = [{"classname": "worldspawn", **worldspawn}]
        self.shaders = {}
        self.vertices, self.indices, self.faces, self.model_starts = [], [], [], [0]
        self.planes, self.sides, self.brushes, self.fogs = [], [], [], []
        self.lightmaps, self.grid = [], []
        self.bounds = (0, 0, 0, 64, 64, 0)

    def shader(self, name, flags=0, contents=SOLID):
        self.shaders.setdefault(name, (flags, contents))
        return list(self.shaders).index(name)

    def entity(self, classname, **keys):
        self.entities.append({"classname": classname, **keys})
        return self

    def mover(self, classname, **keys):
        self.model_starts.append(len(self.faces))
        return self.entity(classname, model=f"*{len(self.model_starts) - 1}", **keys)

    def quad(self, corners, shader="textures/wall", lightmap=-1, color=(255,) * 4, kind=1):
        """`corners` run counter-clockwise from the front."""
        a, b, c, _ = np.array(corners, float)
        normal = np.cross(b - a, c - a) / np.linalg.norm(np.cross(b - a, c - a))
        self._face(shader, kind, 4, 6, lightmap, 0, 0)
        self.indices += [0, 2, 1, 0, 3, 2]
        for corner, uv in zip(corners, UNIT_SQUARE, strict=True):
            self.vertices.append(struct.pack("<10f4B", *corner, *uv, *uv, *normal, *color))
        return self

    def floor(self, z=0, low=(0, 0), high=(64, 64), **face):
        (x, y), (xx, yy) = low, high
        return self.quad([(x, y, z), (xx, y, z), (xx, yy, z), (x, yy, z)], **face)

    def wall(self, x, **face):
        """It faces -X."""
        return self.quad([(x, 64, -64), (x, -64, -64), (x, -64, 64), (x, 64, 64)], **face)

    def patch(self, rows, shader="textures/wall"):
        height, width, _ = np.shape(rows)
        self._face(shader, 2, width * height, 0, -1, width, height)
        for (row, column), point in zip(
            np.ndindex(height, width), np.reshape(rows, (-1, 3)), strict=True
        ):
            uv = column / (width - 1), row / (height - 1)
            self.vertices.append(struct.pack("<10f4B", *point, *uv, *uv, 0, 0, 1, *[255] * 4))
        return self

    def lightmap(self, color):
        self.lightmaps.append(bytes(color) * 128 * 128)
        return len(self.lightmaps) - 1

    def fog(self, shader, low, high):
        self.fogs.append(struct.pack("<64s2i", shader.encode(), len(self.brushes), -1))
        self.brushes.append(struct.pack("<3i", len(self.sides), 6, self.shader(shader, 0, FOG)))
        for axis, normal in enumerate(np.eye(3)):
            for plane in [(*-normal, -low[axis]), (*normal, high[axis])]:
                self.sides.append(struct.pack("<2i", len(self.planes), 0))
                self.planes.append(struct.pack("<4f", *plane))
        return self

    def _face(self, shader, kind, vertices, indices, lightmap, width, height):
        ranges = len(self.vertices), vertices, len(self.indices), indices
        head = self.shader(shader), -1, kind, *ranges, lightmap
        self.faces.append(struct.pack("<8i64x2i", *head, width, height))

    def bytes(self, version=46, text=None):
        blocks = (
            "".join(f'"{key}" "{value}"\n' for key, value in each.items()) for each in self.entities
        )
        text = "".join(f"{{\n{block}}}\n" for block in blocks) if text is None else text
        ends = [*self.model_starts[1:], len(self.faces)]
        lumps = {
            ENTITIES: [text.encode() + b"\0"],
            SHADERS: [
                struct.pack("<64s2i", name.encode(), *bits) for name, bits in self.shaders.items()
            ],
            2: self.planes,
            MODELS: [
                struct.pack("<6f4i", *self.bounds, start, end - start, 0, 0)
                for start, end in zip(self.model_starts, ends, strict=True)
            ],
            8: self.brushes,
            9: self.sides,
            VERTICES: self.vertices,
            INDICES: [struct.pack("<i", index) for index in self.indices],
            FOGS: self.fogs,
            FACES: self.faces,
            LIGHTMAPS: self.lightmaps,
            15: [bytes(point) for point in self.grid],
        }
        header, body = struct.pack("<4si", b"IBSP", version), b""
        for number in range(17):
            lump = b"".join(lumps.get(number, []))
            header += struct.pack("<2i", 144 + len(body), len(lump))
            body += lump
        return header + body


def poked(data, lump, offset, layout, *values):
    """A BSP with `values` written `offset` bytes into a lump, or into the file if that is None."""
    start = 0 if lump is None else struct.unpack_from("<i", data, 8 + 8 * lump)[0]
    changed = bytearray(data)
    struct.pack_into(layout, changed, start + offset, *values)
    return bytes(changed)


def image(*texels, kind="TGA"):
    """An image file of one row of RGB or RGBA texels, or of one (h, w, c) array."""
    pixels = np.array(texels[0] if np.ndim(texels[0]) == 3 else [texels], np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def pk3(files, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return file.getvalue()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


WALL = {"textures/wall.tga": image((200, 100, 50))}


def load(folder, level, files=None, **options):
    """The world of a `Map` or a BSP's bytes, packed with the wall's texture and `files`."""
    data = level if isinstance(level, bytes) else level.bytes()
    write(folder, {"game.pk3": pk3({"maps/test.bsp": data, **WALL, **(files or {})})})
    return ke.load(folder / "game.pk3", **options)


def surfaces(world):
    return surfaces_of(world.entities[0].model)


def texels(texture):
    return texture.pixels.reshape(-1, 4).tolist()


def normals(triangles):
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
