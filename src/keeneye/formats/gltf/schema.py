"""The parts of a glTF document that keeneye reads, as types that msgspec validates.

Names and defaults follow the glTF 2.0 specification, section 5, and the extensions' own schemas.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias, TypeVar

from msgspec import Meta, Raw, Struct, field

from keeneye.core.errors import FileError

Index: TypeAlias = Annotated[int, Meta(ge=0, le=2**40)]
Number: TypeAlias = Annotated[float, Meta(ge=-1e39, le=1e39)]  # a little more than float32 holds
Amount: TypeAlias = Annotated[float, Meta(ge=0, le=1e39)]
Vec2: TypeAlias = tuple[Number, Number]
Vec3: TypeAlias = tuple[Number, Number, Number]
Vec4: TypeAlias = tuple[Number, Number, Number, Number]
ItemT = TypeVar("ItemT")

NO_EXTRAS = Raw(b"null")
LIGHTING = "KEENEYE_lighting"  # keeneye's own extension: docs/formats/gltf-extension.md


def item(items: Sequence[ItemT], index: int, what: str) -> ItemT:
    """What an index in the file refers to. `what` names the list's items, such as "mesh"."""
    if index >= len(items):
        raise FileError(f"it refers to {what} {index}, but has only {len(items)}")
    return items[index]


class Json(Struct, rename="camel", frozen=True, gc=False):
    """A JSON object whose keys are in camel case. Unknown keys are ignored."""


class Asset(Json, frozen=True):
    version: str | float = "2.0"
    generator: str | None = None


class Versioned(Json, frozen=True):
    version: int


class HeaderExtensions(Json, frozen=True):
    lighting: Versioned | None = field(default=None, name=LIGHTING)


class Header(Json, frozen=True):
    """What decides whether the rest can be read at all."""

    asset: Asset | None = None
    extensions_required: tuple[str, ...] = ()
    extensions: HeaderExtensions = HeaderExtensions()
    nodes: tuple[Json, ...] | Json = ()  # empty, to be counted cheaply; glTF 1 has no list


class Buffer(Json, frozen=True):
    uri: str | None = None


class Meshopt(Json, frozen=True):
    buffer: Index
    byte_length: Index
    byte_stride: Index
    count: Index
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    byte_offset: Index = 0
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"] = "NONE"


class ViewExtensions(Json, frozen=True):
    meshopt: Meshopt | None = field(default=None, name="KHR_meshopt_compression")
    older_meshopt: Meshopt | None = field(default=None, name="EXT_meshopt_compression")


class BufferView(Json, frozen=True):
    buffer: Index
    byte_length: Index
    byte_offset: Index = 0
    byte_stride: Index = 0
    extensions: ViewExtensions = ViewExtensions()


class SparseValues(Json, frozen=True):
    buffer_view: Index
    byte_offset: Index = 0


class SparseIndices(Json, frozen=True):
    buffer_view: Index
    component_type: Literal[5121, 5123, 5125]
    byte_offset: Index = 0


class Sparse(Json, frozen=True):
    count: Index
    indices: SparseIndices
    values: SparseValues


class Accessor(Json, frozen=True):
    component_type: Literal[5120, 5121, 5122, 5123, 5124, 5125, 5126]
    count: Index
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    buffer_view: Index | None = None
    byte_offset: Index = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Image(Json, frozen=True):
    uri: str | None = None
    buffer_view: Index | None = None


class Sampler(Json, frozen=True):
    mag_filter: int | None = None
    wrap_s: int = 10497
    wrap_t: int = 10497


class ImageSource(Json, frozen=True):
    source: Index | None = None


class TextureExtensions(Json, frozen=True):
    webp: ImageSource = field(default=ImageSource(), name="EXT_texture_webp")


class Texture(Json, frozen=True):
    source: Index | None = None
    sampler: Index | None = None
    extensions: TextureExtensions = TextureExtensions()


class UvTransform(Json, frozen=True):
    offset: Vec2 = (0.0, 0.0)
    rotation: Number = 0.0
    scale: Vec2 = (1.0, 1.0)
    tex_coord: Index | None = None


class TextureUseExtensions(Json, frozen=True):
    transform: UvTransform = field(default=UvTransform(), name="KHR_texture_transform")


class TextureUse(Json, frozen=True):
    index: Index
    tex_coord: Index = 0
    extensions: TextureUseExtensions = TextureUseExtensions()


class OcclusionUse(TextureUse, frozen=True):
    strength: Number = 1.0


class MetallicRoughness(Json, frozen=True):
    color: Vec4 = field(default=(1.0, 1.0, 1.0, 1.0), name="baseColorFactor")
    texture: TextureUse | None = field(default=None, name="baseColorTexture")
    metallic_factor: Number = 1.0
    roughness_factor: Number = 1.0
    metallic_roughness_texture: TextureUse | None = None


class SpecularGlossiness(Json, frozen=True):
    color: Vec4 = field(default=(1.0, 1.0, 1.0, 1.0), name="diffuseFactor")
    texture: TextureUse | None = field(default=None, name="diffuseTexture")


class Transmission(Json, frozen=True):
    transmission_factor: Number = 0.0
    transmission_texture: TextureUse | None = None


class Refraction(Json, frozen=True):
    ior: Number = 1.5


class Glow(Json, frozen=True):
    emissive_strength: Amount = 1.0


class Specular(Json, frozen=True):
    specular_factor: Number = 1.0
    specular_color_factor: Vec3 = (1.0, 1.0, 1.0)


class MaterialLighting(Json, frozen=True):
    shadows: bool = True
    translucency: Amount = 0.0
    caustics: bool = True


class MaterialExtensions(Json, frozen=True):
    lighting: MaterialLighting = field(default=MaterialLighting(), name=LIGHTING)
    unlit: Json | None = field(default=None, name="KHR_materials_unlit")
    glow: Glow = field(default=Glow(), name="KHR_materials_emissive_strength")
    glass: Transmission = field(default=Transmission(), name="KHR_materials_transmission")
    refraction: Refraction = field(default=Refraction(), name="KHR_materials_ior")
    specular: Specular = field(default=Specular(), name="KHR_materials_specular")
    diffuse: SpecularGlossiness | None = field(
        default=None, name="KHR_materials_pbrSpecularGlossiness"
    )


class Material(Json, frozen=True):
    pbr_metallic_roughness: MetallicRoughness = MetallicRoughness()
    emissive_factor: Vec3 = (0.0, 0.0, 0.0)
    emissive_texture: TextureUse | None = None
    occlusion_texture: OcclusionUse | None = None
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: Amount = 0.5
    double_sided: bool = False
    extensions: MaterialExtensions = MaterialExtensions()


class Draco(Json, frozen=True):
    buffer_view: Index
    attributes: dict[str, Index]


class PrimitiveExtensions(Json, frozen=True):
    draco: Draco | None = field(default=None, name="KHR_draco_mesh_compression")


class Primitive(Json, frozen=True):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4
    targets: tuple[dict[str, Index], ...] = ()
    extensions: PrimitiveExtensions = PrimitiveExtensions()


class Mesh(Json, frozen=True):
    primitives: tuple[Primitive, ...] = ()
    weights: tuple[Number, ...] = ()
    name: str | None = None
    extras: Raw = NO_EXTRAS


class Instancing(Json, frozen=True):
    attributes: dict[str, Index]


class LightUse(Json, frozen=True):
    light: Index


class Visibility(Json, frozen=True):
    visible: bool = True


class Fog(Json, frozen=True):
    color: Vec3
    density: Amount


class NodeLighting(Json, frozen=True):
    fog: Fog | None = None


class NodeExtensions(Json, frozen=True):
    lighting: NodeLighting = field(default=NodeLighting(), name=LIGHTING)
    instancing: Instancing | None = field(default=None, name="EXT_mesh_gpu_instancing")
    light: LightUse | None = field(default=None, name="KHR_lights_punctual")
    visibility: Visibility = field(default=Visibility(), name="KHR_node_visibility")


class Node(Json, frozen=True):
    children: tuple[Index, ...] = ()
    mesh: Index | None = None
    skin: Index | None = None
    camera: Index | None = None
    matrix: Annotated[tuple[Number, ...], Meta(min_length=16, max_length=16)] | None = None
    translation: Vec3 = (0.0, 0.0, 0.0)
    rotation: Vec4 = (0.0, 0.0, 0.0, 1.0)
    scale: Vec3 = (1.0, 1.0, 1.0)
    weights: tuple[Number, ...] = ()
    name: str | None = None
    extras: Raw = NO_EXTRAS
    extensions: NodeExtensions = NodeExtensions()

    @property
    def is_empty(self) -> bool:
        return self.mesh is None and self.camera is None and not self.extensions.light


class Scene(Json, frozen=True):
    nodes: tuple[Index, ...] = ()


class Skin(Json, frozen=True):
    joints: Annotated[tuple[Index, ...], Meta(min_length=1)]
    inverse_bind_matrices: Index | None = None


class Target(Json, frozen=True):
    path: str
    node: Index | None = None


class Channel(Json, frozen=True):
    sampler: Index
    target: Target


class Keyframes(Json, frozen=True):
    input: Index
    output: Index
    interpolation: Literal["STEP", "LINEAR", "CUBICSPLINE"] = "LINEAR"


class Animation(Json, frozen=True):
    channels: tuple[Channel, ...] = ()
    samplers: tuple[Keyframes, ...] = ()
    name: str | None = None


class Cone(Json, frozen=True):
    inner_cone_angle: Amount = 0.0
    outer_cone_angle: Amount = 0.7853981633974483


class LampLighting(Json, frozen=True):
    shadows: bool = True
    radius: Amount = 0.0
    cone_exponent: Amount = 2.0
    size: tuple[Amount, Amount] | None = None
    diameter: Amount = 0.0
    angle: Amount = 0.53


class LightExtensions(Json, frozen=True):
    lighting: LampLighting = field(default=LampLighting(), name=LIGHTING)


class Light(Json, frozen=True):
    type: Literal["point", "spot", "directional"]
    color: Vec3 = (1.0, 1.0, 1.0)
    intensity: Amount = 1.0
    range: Amount | None = None
    spot: Cone = Cone()
    extensions: LightExtensions = LightExtensions()
    name: str | None = None


class Lights(Json, frozen=True):
    lights: tuple[Light, ...] = ()


class Display(Json, frozen=True):
    curve: Literal["srgb", "agx", "filmic", "reinhard", "aces"] = "srgb"
    exposure: Number = 0.0


class Sky(Json, frozen=True):
    color: Vec3 = (1.0, 1.0, 1.0)
    intensity: Amount = 1.0
    image: Index | None = None


class Lighting(Json, frozen=True):
    unit: Annotated[float, Meta(ge=1e-9, le=1e9)] = 1.0
    display: Display = Display()
    sky: Sky = Sky(color=(0.0, 0.0, 0.0))
    clamp: Amount = 0.0
    fog: Fog | None = None


class DocumentExtensions(Json, frozen=True):
    lighting: Lighting | None = field(default=None, name=LIGHTING)
    punctual: Lights = field(default=Lights(), name="KHR_lights_punctual")


class Document(Json, frozen=True):
    asset: Asset
    scene: Index | None = None
    scenes: tuple[Scene, ...] = ()
    nodes: tuple[Node, ...] = ()
    meshes: tuple[Mesh, ...] = ()
    skins: tuple[Skin, ...] = ()
    animations: tuple[Animation, ...] = ()
    materials: tuple[Material, ...] = ()
    textures: tuple[Texture, ...] = ()
    samplers: tuple[Sampler, ...] = ()
    images: tuple[Image, ...] = ()
    accessors: tuple[Accessor, ...] = ()
    buffer_views: tuple[BufferView, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    extensions: DocumentExtensions = DocumentExtensions()
