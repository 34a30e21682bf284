"""Independent answers: pixel rays and ray casting in float64 NumPy, Embree, and the sRGB curve."""

import numpy as np
import pytest


def unit(vectors):
    vectors = np.asarray(vectors, np.float64)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def axes(eye):
    """The eye's unit forward, right and up."""
    forward = unit(eye.forward)
    up = eye.up or ((0, 0, 1) if forward[:2].any() else (-forward[2], 0, 0))
    right = unit(np.cross(forward, up))
    return forward, right, np.cross(right, forward)


def pixel_rays(eye, nudge=(0.0, 0.0)):
    """(h, w, 3): from the eye to the point of depth 1 at each pixel's centre plus `nudge`."""
    width, height = eye.size
    forward, right, up = axes(eye)
    x = (np.arange(width) + 0.5 - width / 2 + nudge[0])[None, :, None]
    y = (np.arange(height) + 0.5 - height / 2 + nudge[1])[:, None, None]
    if eye.projection == "panorama":
        focal = width / np.radians(eye.fov)
        return unit(np.cos(x / focal) * forward + np.sin(x / focal) * right - y / focal * up)
    focal = width / 2 / np.tan(np.radians(eye.fov) / 2)
    return forward + x / focal * right - y / focal * up


def crossings(triangles, origins, directions):
    """For each ray and triangle: the multiple of the ray that reaches it, or inf, and the shares
    of its second and third corner there."""
    origins, directions = np.asarray(origins)[..., None, :], directions[..., None, :]
    first, ab, ac = triangles[:, 0], *(triangles[:, i] - triangles[:, 0] for i in (1, 2))
    normal, offset = np.cross(ab, ac), first - origins
    moment = np.cross(offset, directions)
    with np.errstate(all="ignore"):
        approach = (normal * directions).sum(-1)
        reach = (normal * offset).sum(-1) / approach
        second, third = (moment * ac).sum(-1) / approach, -(moment * ab).sum(-1) / approach
        inside = (second >= 0) & (third >= 0) & (second + third <= 1) & (reach > 1e-9)
    return np.where(inside, reach, np.inf), second, third


def triangles_and_ids(entities):
    each = [entity.triangles() for entity in entities]
    return np.concatenate(each), np.repeat([e.id for e in entities], list(map(len, each)))


def cast(world, eye):
    """Ids and depth by testing every triangle, and which pixels are clear of every outline."""
    triangles, owners = triangles_and_ids(world.entities)
    answers = []
    for nudge in ((0, 0), (0.02, 0.013), (-0.02, -0.013), (0.013, -0.02), (-0.013, 0.02)):
        reach = crossings(triangles, eye.position, pixel_rays(eye, nudge))[0]
        depth = reach.min(-1)
        depth[depth > eye.far] = np.inf
        answers.append((np.where(depth < np.inf, owners[reach.argmin(-1)], 0), depth))
    ids, depth = answers[0]
    sure = [(other == ids) & np.isclose(near, depth, rtol=0.02) for other, near in answers[1:]]
    return ids, depth, np.all(sure, axis=0)


class Embree:
    """Casts an eye's rays at fixed triangles."""

    def __init__(self, triangles):
        scenes = pytest.importorskip("embreex.rtcore_scene")
        meshes = pytest.importorskip("embreex.mesh_construction")
        self._scene = scenes.EmbreeScene()
        meshes.TriangleMesh(self._scene, np.ascontiguousarray(triangles, np.float32))

    def cast(self, eye):
        """The triangle at each pixel, or -1, and its depth."""
        rays = pixel_rays(eye)
        directions = unit(rays).reshape(-1, 3).astype(np.float32)
        origins = np.tile(np.float32(eye.position), (len(directions), 1))
        hits = self._scene.run(origins, directions, output=1)
        faces = hits["primID"].reshape(rays.shape[:2])
        depth = hits["tfar"].reshape(faces.shape) / np.linalg.norm(rays, axis=-1)
        return faces, np.where(faces >= 0, depth, np.inf)


def linear(srgb):
    srgb = np.asarray(srgb, np.float64)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def srgb(light):
    light = np.clip(np.asarray(light, np.float64), 0, 1)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
