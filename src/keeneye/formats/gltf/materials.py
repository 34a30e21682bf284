"""Materials and textures (glTF 2.0, sections 3.8 and 3.9), with gloss, glass and UV transforms."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from keeneye.core.arrays import Bytes, Doubles, Triple
from keeneye.core.checks import LARGEST
from keeneye.core.color import to_srgb
from keeneye.core.errors import FileError
from keeneye.formats.files import OutOfScopeError, warn
from keeneye.formats.gltf import schema
from keeneye.formats.gltf.accessors import Accessors
from keeneye.formats.gltf.exporters import clamp_of
from keeneye.formats.gltf.schema import item
from keeneye.formats.limits import TextureBudget
from keeneye.geometry.material import AlphaMode, Material
from keeneye.geometry.surface import StandIn
from keeneye.geometry.texture import Texture, TextureTooLargeError, Wrap

_ALPHA_MODES: dict[str, AlphaMode] = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}
_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
_NEAREST = 9728

# Light that turns by less than 4 degrees strays by less than half a body's width in 3 m.
# A microfacet turns light by twice its own tilt.
_CLEAR_SLOPE = math.tan(math.radians(4) / 2)
_LEAST_FROSTING = 0.02  # Glass that scatters less is clear.
_LEVELS = np.arange(256) / 255


class UvSource(NamedTuple):
    """Where a texture's coordinates come from."""

    attribute: str
    transform: schema.UvTransform

    def applied(self, uvs: Doubles) -> Doubles:
        """`uvs` scaled, turned and then moved. V points down, so the turn looks anticlockwise."""
        cos, sin = math.cos(self.transform.rotation), math.sin(self.transform.rotation)
        turn = np.array([[cos, -sin], [sin, cos]])
        moved: Doubles = (uvs * self.transform.scale) @ turn + self.transform.offset
        return moved


class GltfMaterial(NamedTuple):
    """A material, and the coordinates that a surface must carry for it."""

    material: Material
    uv_sources: dict[str, UvSource]  # by the field of `Surface` that each fills


class _Passage(NamedTuple):
    """What a material lets through, the texture that scales both shares, and its layout."""

    transmission: float
    frosting: float
    texture: Texture | None = None
    use: schema.TextureUse | None = None


_OPAQUE = _Passage(0.0, 0.0)


class GltfMaterials:
    """Makes each material and texture once, when a primitive first uses it."""

    def __init__(self, accessors: Accessors, cull_backfaces: bool) -> None:
        self._accessors = accessors
        self._cull_backfaces = cull_backfaces
        self._resolved: dict[int, GltfMaterial] = {}
        self._textures: dict[tuple[schema.Image, Wrap, Wrap, bool], Texture | None] = {}
        self._budget = TextureBudget()
        self._merged = TransmissionTextures(accessors)
        self._warned_of_formats = False

    def resolve(self, primitive: schema.Primitive) -> GltfMaterial:
        """The primitive's material, or glTF's default one."""
        index = primitive.material
        if index is None:
            make = Material if "COLOR_0" in primitive.attributes else StandIn
            white = make(color=(1, 1, 1), alpha_mode="opaque", one_sided=self._cull_backfaces)
            return GltfMaterial(white, {})
        if index not in self._resolved:
            source = item(self._accessors.document.materials, index, "material")
            self._resolved[index] = self._convert(source)
        return self._resolved[index]

    def _convert(self, source: schema.Material) -> GltfMaterial:
        extensions = source.extensions
        base = extensions.diffuse or source.pbr_metallic_roughness
        unlit = extensions.unlit is not None
        emission, peak = split_color((0, 0, 0) if unlit else source.emissive_factor)
        transmission, frosting, mask, mask_use = _OPAQUE if unlit else self._passage(source)
        uses = {
            "uvs": base.texture,
            "emission_uvs": source.emissive_texture if any(emission) else None,
        }
        textures = {field: self.texture(use.index) for field, use in uses.items() if use}
        uses["transmission_uvs"], textures["transmission_uvs"] = mask_use, mask
        if uses["emission_uvs"] and textures["emission_uvs"] is None:
            emission = (0.0, 0.0, 0.0)  # Without its texture the whole surface would glow.
        material = Material(
            color=split_color([_share(part) for part in base.color[:3]])[0],
            texture=textures.get("uvs"),
            opacity=1.0 if source.alpha_mode == "OPAQUE" else _share(base.color[3]),
            alpha_mode=_ALPHA_MODES[source.alpha_mode],
            cutoff=min(source.alpha_cutoff, LARGEST),
            transmission=transmission,
            transmission_texture=mask,
            emission=emission,
            emission_strength=min(extensions.glow.emissive_strength * peak, LARGEST),
            emission_texture=textures.get("emission_uvs"),
            unlit=unlit,
            one_sided=self._cull_backfaces and not source.double_sided,
            shadows=extensions.lighting.shadows,
            frosting=frosting,
            translucency=_share(extensions.lighting.translucency),
            clamp=clamp_of(self._accessors.document) if extensions.lighting.caustics else math.inf,
        )
        used = {field: uv_source(use) for field, use in uses.items() if use and textures[field]}
        if not (unlit or extensions.diffuse):
            material = self._glossy(material, source, used)
        if not used:
            return GltfMaterial(material, {})
        first = next(iter(used.values()))
        return GltfMaterial(
            material, {"uvs": first} | {k: v for k, v in used.items() if v != first}
        )

    def _glossy(
        self, material: Material, source: schema.Material, used: dict[str, UvSource]
    ) -> Material:
        """`material` with its gloss. If only the gloss has a texture, its UVs are put in `used`."""
        physical, gloss = source.pbr_metallic_roughness, source.extensions.specular
        ior = abs(source.extensions.refraction.ior)
        head_on = ((ior - 1) / (ior + 1)) ** 2 * sum(gloss.specular_color_factor) / 3
        metallic, roughness = _share(physical.metallic_factor), _share(physical.roughness_factor)
        use = physical.metallic_roughness_texture if metallic or roughness else None
        texture = self.texture(use.index) if use else None
        if use and texture and not used:
            used["uvs"] = uv_source(use)
        elif use and texture and uv_source(use) != next(iter(used.values())):
            _, green, blue = texture.pixels[..., :3].mean(axis=(0, 1)) / 255
            metallic, roughness, texture = metallic * blue, roughness * green, None
        elif use and not texture:
            metallic = 0.0  # The factor is usually 1, and the image would have said where.
        return replace(
            material,
            specular=_share(head_on) * _share(gloss.specular_factor),
            metallic=metallic,
            roughness=roughness,
            metallic_roughness_texture=texture,
        )

    def _passage(self, source: schema.Material) -> _Passage:
        physical, extensions = source.pbr_metallic_roughness, source.extensions
        glass = Glass(
            _share(extensions.glass.transmission_factor),
            _share(physical.metallic_factor),
            _share(physical.roughness_factor),
            extensions.refraction.ior,
        )
        if not glass.transmission:
            return _OPAQUE
        mask_use = extensions.glass.transmission_texture
        mask = self.texture(mask_use.index) if mask_use else None
        if mask_use and not mask:
            return _OPAQUE  # Without it a wall would be as clear as its window.
        use = physical.metallic_roughness_texture if glass.metallic or glass.roughness else None
        metal_rough = self.texture(use.index) if use else None
        shares = glass.shares()
        if use and metal_rough:
            if not (mask_use and mask) or _layout(mask_use, mask) == _layout(use, metal_rough):
                return self._merged.merged(glass, metal_rough, mask)._replace(use=use)
            shares = self._merged.shares(glass, metal_rough).mean(axis=(0, 1)) / 255
        clear, scattered = (glass.transmission * shares).tolist()
        if mask and scattered >= _LEAST_FROSTING:
            return self._merged.masked(clear, scattered, mask)._replace(use=mask_use)
        frosting = _share(scattered / (1 - clear)) if scattered >= _LEAST_FROSTING else 0.0
        return _Passage(clear, frosting, mask, mask_use)

    def texture(self, index: int) -> Texture | None:
        """None, with a warning, if its image cannot be read."""
        document = self._accessors.document
        texture = item(document.textures, index, "texture")
        webp = texture.extensions.webp.source
        source = texture.source if webp is None else webp
        if source is None:
            if not self._warned_of_formats:
                self._warned_of_formats = True
                warn(
                    f"{self._accessors.path}: textures with no PNG, JPEG or WebP image, such as "
                    "KTX2 ones, are left out; export it without texture compression"
                )
            return None
        sampler = schema.Sampler()
        if texture.sampler is not None:
            sampler = item(document.samplers, texture.sampler, "sampler")
        image = item(document.images, source, "image")
        wrap = _WRAPS.get(sampler.wrap_s, "repeat"), _WRAPS.get(sampler.wrap_t, "repeat")
        smooth = sampler.mag_filter != _NEAREST
        key = image, *wrap, smooth
        if key not in self._textures:
            self._textures[key] = self._load(source, wrap, smooth)
        return self._textures[key]

    def _load(self, index: int, wrap: tuple[Wrap, Wrap], smooth: bool) -> Texture | None:
        image, path = self._accessors.document.images[index], self._accessors.path
        try:
            name = f"image {index} of {path.name}"
            return self._budget.open(self._image_bytes(image), name, wrap, smooth)
        except (TextureTooLargeError, OutOfScopeError):
            raise
        except FileError as error:
            warn(f"{path}: a texture is left out: {error}")
            return None

    def _image_bytes(self, image: schema.Image) -> bytes:
        if image.buffer_view is not None:
            view = self._accessors.view(image.buffer_view)
            self._accessors.spend(len(view))
            return bytes(view)
        if image.uri is None:
            raise FileError("its image has neither a URI nor a buffer view")
        return self._accessors.fetch(image.uri)


def split_color(linear: tuple[float, ...] | list[float]) -> tuple[Triple, float]:
    """A linear colour as sRGB, and the factor (>= 1) that was taken out to keep it within 0..1."""
    peak = max(*linear, 1.0)
    red, green, blue = to_srgb(np.divide(linear, peak)).tolist()
    return (red, green, blue), peak


def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def uv_source(use: schema.TextureUse) -> UvSource:
    """The UV set and the transform that `use` asks for."""
    transform = use.extensions.transform
    uv_set = use.tex_coord if transform.tex_coord is None else transform.tex_coord
    return UvSource(f"TEXCOORD_{uv_set}", transform)


def _layout(use: schema.TextureUse, texture: Texture) -> tuple[UvSource, tuple[Wrap, Wrap]]:
    return uv_source(use), texture._wrap


class Glass(NamedTuple):
    """The factors of KHR_materials_transmission, each of which a texture's channel may scale.

    Metal transmits nothing. Rough glass scatters light by the Trowbridge-Reitz (GGX) distribution.
    Only the share that is barely deflected shows a shape, and the rest is frosting.
    """

    transmission: float  # 0..1; the red of the transmission texture
    metallic: float  # 0..1; the blue of the metallic-roughness texture
    roughness: float  # 0..1; its green
    ior: float  # the index of refraction

    def shares(self, blue: Doubles | float = 1.0, green: Doubles | float = 1.0) -> Doubles:
        """Of the transmitted light, the shares (..., 2) that pass clear and scattered."""
        # Nothing is refracted at an index of 1. The specification has 0 stand for infinity.
        bending = min(max(2 * self.ior - 2, 0.0), 1.0) if self.ior else 1.0
        alpha = np.square(self.roughness * bending * green)
        # The distribution's integral from no tilt up to that slope.
        unscattered = _CLEAR_SLOPE**2 / (_CLEAR_SLOPE**2 + alpha**2)
        passes = 1 - self.metallic * blue
        return np.stack([passes * unscattered, passes * (1 - unscattered)], axis=-1)


class TransmissionTextures:
    """Makes the textures of glass whose clarity or frosting varies, each once."""

    def __init__(self, accessors: Accessors) -> None:
        self._accessors = accessors
        self._made: dict[tuple[object, ...], _Passage] = {}

    def shares(self, glass: Glass, metal_rough: Texture) -> Bytes:
        """`Glass.shares` at each texel of a metallic-roughness texture, of 255."""
        table = np.rint(255 * glass.shares(_LEVELS[:, None], _LEVELS)).astype(np.uint8)
        shares: Bytes = table[metal_rough.pixels[..., 2], metal_rough.pixels[..., 1]]
        return shares

    def merged(self, glass: Glass, metal_rough: Texture, mask: Texture | None) -> _Passage:
        """What `metal_rough` lets through, times a transmission `mask` with the same UVs."""
        key = glass, metal_rough, mask
        if key not in self._made:
            clear, scattered = np.moveaxis(self.shares(glass, metal_rough), 2, 0)
            if mask:
                red = mask.pixels[..., 0]
                shape = max(clear.shape, red.shape, key=math.prod)
                weights = _resized(red, shape).astype(np.uint16)
                clear, scattered = (
                    ((_resized(each, shape) * weights + 127) // 255).astype(np.uint8)
                    for each in (clear, scattered)
                )
            factors = glass.transmission, glass.transmission
            self._made[key] = self._textured(factors, clear, scattered, metal_rough)
        return self._made[key]

    def masked(self, clear: float, scattered: float, mask: Texture) -> _Passage:
        """Both shares, times a transmission `mask`."""
        key = clear, scattered, mask
        if key not in self._made:
            red = mask.pixels[..., 0]
            self._made[key] = self._textured((clear, scattered), red, red, mask)
        return self._made[key]

    def _textured(
        self, factors: tuple[float, float], clear: Bytes, scattered: Bytes, like: Texture
    ) -> _Passage:
        self._accessors.spend(4 * clear.size)
        left = np.maximum(1 - factors[0] * _LEVELS[:, None], 1e-9)
        table = np.rint(255 * np.minimum(factors[1] * _LEVELS / left, 1)).astype(np.uint8)
        pixels = np.stack([clear, table[clear, scattered], clear], axis=2)
        is_frosted = factors[1] * int(scattered.max()) / 255 >= _LEAST_FROSTING
        texture = Texture(pixels, wrap=like._wrap, smooth=like._smooth)
        return _Passage(factors[0], float(is_frosted), texture)


def _resized(channel: Bytes, shape: tuple[int, ...]) -> Bytes:
    image = Image.fromarray(np.ascontiguousarray(channel))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.NEAREST))
