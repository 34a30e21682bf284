"""Converts render states and textures to materials, by Panda3D's fixed-function rules."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from panda3d import core

from keeneye.core.arrays import Bytes, Triple
from keeneye.core.errors import KeeneyeWarning
from keeneye.geometry.material import AlphaMode, Material
from keeneye.geometry.texture import Texture, Wrap

_Stage = core.TextureStage
_COLOR_MODES = (
    _Stage.M_modulate,
    _Stage.M_replace,
    _Stage.M_decal,
    _Stage.M_modulate_glow,
    _Stage.M_modulate_gloss,
)
_OUTLINES = (core.RenderModeAttrib.M_wireframe, core.RenderModeAttrib.M_point)
_ALPHA_TESTS = (core.RenderAttrib.M_greater, core.RenderAttrib.M_greater_equal)
_WHITE, _BLACK = (1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0)
_WRAPS: dict[int, Wrap] = {
    core.SamplerState.WM_repeat: "repeat",
    core.SamplerState.WM_mirror: "mirror",
}
_COMPONENTS = {
    core.Texture.T_unsigned_byte: ("u1", 255),
    core.Texture.T_unsigned_short: ("u2", 65535),
    core.Texture.T_half_float: ("f2", 1),
    core.Texture.T_float: ("f4", 1),
}


class UvMapping(NamedTuple):
    """Where a texture's coordinates come from."""

    column: str
    matrix: tuple[float, ...]  # 3x2, which (u, v, 1) is multiplied by


class PandaMaterial(NamedTuple):
    """All that decides how a Geom's vertices become a surface."""

    material: Material  # white: the colour is apart, so that meshes can be shared across colours
    vertex_colors: bool
    vertex_alpha: bool
    mapping: UvMapping | None
    emission_mapping: UvMapping | None
    clockwise: bool  # whether clockwise faces are the front


class PandaFinish(NamedTuple):
    """How a surface takes the scene's lights. It is a `Finish`, but for `lights`."""

    lights: Any = None  # a LightAttrib, or None for the root's
    ambient: Triple | None = None
    glow: Triple = _BLACK
    ambient_by_vertex: bool = True
    diffuse_by_vertex: bool = True
    per_vertex: bool = False


class Look(NamedTuple):
    """A render state, in the part that a mesh holds and the two that can change without it."""

    style: PandaMaterial
    color: Triple
    finish: PandaFinish


class _Paint(NamedTuple):
    color: tuple[float, ...]  # with alpha
    by_vertex: bool  # whether the vertices' own colours multiply it


class PandaMaterials:
    """Reads render states. `always_lit` is for a world whose lights are not the scene's."""

    def __init__(self, *, cull_backfaces: bool, always_lit: bool) -> None:
        self._cull_backfaces = cull_backfaces
        self._always_lit = always_lit
        self._textures = Textures()
        self._known: dict[Any, Look | None] = {}

    def clear_cache(self) -> None:
        """Call before each update, since a state's materials and textures can be edited."""
        self._known.clear()

    def of(self, state: Any) -> Look | None:
        """None for a state that draws no solid surface."""
        if state not in self._known:
            self._known[state] = self._read(state) if _is_surface(state) else None
        return self._known[state]

    def _read(self, state: Any) -> Look:
        lights = state.get_attrib(core.LightAttrib)
        lit = self._always_lit or (lights is not None and lights.has_any_on_light())
        paint, glow = _stages(state, _COLOR_MODES), _stages(state, (_Stage.M_emission,))
        texture, mapping = self._image(state, paint)
        emission_texture, emission_mapping = self._image(state, glow)
        diffuse, ambient, emission = _colors(state, lit)
        if texture is not None and paint.mode == _Stage.M_replace:
            diffuse = ambient = _Paint(_times(_WHITE, _color_scale(state)), False)
            emission, lit = emission if emission_texture else _BLACK, False
        finish = PandaFinish()
        if lit and not self._always_lit:
            own = None if ambient.color == diffuse.color else _rgb(ambient.color)
            by_vertex = ambient.by_vertex, diffuse.by_vertex
            finish = PandaFinish(lights, own, _BLACK, *by_vertex, _is_lit_per_vertex(state))
            if emission_texture is None and not _is_physical(state):
                finish, emission = finish._replace(glow=emission), _BLACK
        mode, cutoff = _alpha(state)
        cull = state.get_attrib(core.CullFaceAttrib)
        culled = core.CullFaceAttrib.M_cull_clockwise if cull is None else cull.effective_mode
        material = Material(
            color=(1, 1, 1),
            texture=texture,
            opacity=1.0 if mode == "opaque" else _clipped(diffuse.color[3]),
            alpha_mode=mode,
            cutoff=cutoff,
            emission=emission,
            emission_texture=emission_texture,
            unlit=not lit,
            one_sided=self._cull_backfaces and culled != core.CullFaceAttrib.M_cull_none,
        )
        clockwise = culled == core.CullFaceAttrib.M_cull_counter_clockwise
        colors = diffuse.by_vertex or (ambient.by_vertex and finish.lights is not None)
        style = PandaMaterial(
            material, colors, diffuse.by_vertex, mapping, emission_mapping, clockwise
        )
        return Look(style, _rgb(diffuse.color), finish)

    def _image(self, state: Any, stage: Any) -> tuple[Texture | None, UvMapping | None]:
        if stage is None:
            return None, None
        attrib = state.get_attrib(core.TextureAttrib)
        texture = self._textures.copy_of(attrib.get_on_texture(stage), attrib.get_on_sampler(stage))
        if texture is None:
            return None, None
        moved = state.get_attrib(core.TexMatrixAttrib)
        mat = core.Mat4.ident_mat() if moved is None else moved.get_mat(stage)
        matrix = tuple(mat.get_cell(row, column) for row in (0, 1, 3) for column in (0, 1))
        return texture, UvMapping(stage.texcoord_name.name, matrix)


def warn(message: str) -> None:
    """Tells the user that part of the scene is left out."""
    warnings.warn(message, KeeneyeWarning, stacklevel=2)


def _is_surface(state: Any) -> bool:
    mode = state.get_attrib(core.RenderModeAttrib)
    written = state.get_attrib(core.ColorWriteAttrib)
    if (mode is not None and mode.mode in _OUTLINES) or (written and not written.channels):
        return False
    # A sky box is often small and carried by the camera, and only drawn as if it were far.
    depth, order = state.get_attrib(core.DepthWriteAttrib), state.get_attrib(core.CullBinAttrib)
    behind = order is not None and order.bin_name == "background"
    return not (behind and depth is not None and depth.mode == core.DepthWriteAttrib.M_off)


def _material(state: Any) -> Any:
    attrib = state.get_attrib(core.MaterialAttrib)
    return None if attrib is None else attrib.material


def _has_shader(state: Any) -> bool:
    attrib = state.get_attrib(core.ShaderAttrib)
    return attrib is not None and (attrib.auto_shader() or attrib.get_shader() is not None)


def _is_lit_per_vertex(state: Any) -> bool:
    """A two-sided material is lit per pixel, since that alone lights each side on its own."""
    material = _material(state)
    return not (_has_shader(state) or (material is not None and material.twoside))


def _is_physical(state: Any) -> bool:
    """Whether a shader draws a material that has a base colour, presumably by glTF's rules."""
    material, attrib = _material(state), state.get_attrib(core.ShaderAttrib)
    shaded = attrib is not None and attrib.get_shader() is not None
    return shaded and material is not None and material.has_base_color()


def _color_scale(state: Any) -> tuple[float, ...]:
    attrib = state.get_attrib(core.ColorScaleAttrib)
    return tuple(attrib.get_scale()) if attrib is not None and attrib.has_scale() else _WHITE


def _colors(state: Any, lit: bool) -> tuple[_Paint, _Paint, Triple]:
    """The diffuse colour, the ambient one, and the emission.

    Where the material sets no diffuse or ambient colour, the node's own stands in.
    """
    attrib, scale, material = (
        state.get_attrib(core.ColorAttrib),
        _color_scale(state),
        _material(state),
    )
    kind = core.ColorAttrib.T_vertex if attrib is None else attrib.color_type
    flat = kind == core.ColorAttrib.T_flat
    own = _Paint(_times(attrib.color if flat else _WHITE, scale), kind == core.ColorAttrib.T_vertex)
    if material is None or not (lit or material.has_base_color()):
        return own, own, _BLACK
    emission = _rgb(material.get_emission())
    if _is_physical(state) or not lit:
        both = own._replace(color=_times(own.color, material.base_color))
        return both, both, emission
    if flat and not _has_shader(state):
        scale = (1.0, 1.0, 1.0, scale[3])  # Panda3D then scales the flat colour, and nothing else.
    diffuse = ambient = own
    if material.has_base_color():
        diffuse = ambient = _Paint(_times(material.base_color, scale), False)
    elif material.has_diffuse():
        diffuse = _Paint(_times(material.diffuse, scale), False)
    if material.has_ambient():
        ambient = _Paint(_times(material.ambient, scale), False)
    return diffuse, ambient, emission


def _times(color: Iterable[float], scale: Iterable[float]) -> tuple[float, ...]:
    return tuple(a * b for a, b in zip(color, scale, strict=True))


def _rgb(color: Iterable[float]) -> Triple:
    red, green, blue, _ = map(_clipped, color)
    return red, green, blue


def _stages(state: Any, modes: tuple[int, ...]) -> Any:
    """The first stage in one of `modes` that takes its coordinates from the vertices."""
    attrib, generated = state.get_attrib(core.TextureAttrib), state.get_attrib(core.TexGenAttrib)
    for stage in () if attrib is None else attrib.get_on_stages():
        if stage.mode in modes and (generated is None or not generated.has_stage(stage)):
            return stage
    return None


def _alpha(state: Any) -> tuple[AlphaMode, float]:
    blend = state.get_attrib(core.ColorBlendAttrib)
    if blend and blend.rgb_mode == blend.M_add and blend.rgb_operand_b == blend.O_one:
        return "add", 0.5
    attrib = state.get_attrib(core.TransparencyAttrib)
    mode = core.TransparencyAttrib.M_none if attrib is None else attrib.mode
    if mode == core.TransparencyAttrib.M_binary:
        return "mask", 0.5
    if mode != core.TransparencyAttrib.M_none:
        return "blend", 0.5
    if (test := state.get_attrib(core.AlphaTestAttrib)) is not None and test.mode in _ALPHA_TESTS:
        beyond = 1e-3 if test.mode == core.RenderAttrib.M_greater else 0.0
        return "mask", max(test.reference_alpha + beyond, 0.0)
    return "opaque", 0.5


def _clipped(value: float) -> float:
    return min(max(value, 0.0), 1.0)


class Textures:
    """Copies each image once, and again when it has been painted on."""

    def __init__(self) -> None:
        self._copies: WeakValueDictionary[tuple[Any, ...], Texture] = WeakValueDictionary()
        self._unreadable: set[tuple[Any, ...]] = set()

    def copy_of(self, source: Any, sampler: Any) -> Texture | None:
        """Converts a texture. Warns and returns None unless it is a 2D image in memory."""
        wrap = _WRAPS.get(sampler.wrap_u, "clamp"), _WRAPS.get(sampler.wrap_v, "clamp")
        smooth = sampler.effective_magfilter != core.SamplerState.FT_nearest
        # The texture itself is in the key so that no other can take its address.
        key = (source, source.get_image_modified().get_seq(), wrap, smooth)
        texture = self._copies.get(key)
        if texture is None and (source.this, source.name) not in self._unreadable:
            if (pixels := _texels(source)) is not None:
                texture = self._copies[key] = Texture(pixels, wrap=wrap, smooth=smooth)
            else:
                self._unreadable.add((source.this, source.name))
                warn(f"the texture {source.name!r} has no 2-D image in memory; it is left out")
        if texture is None and source.has_ram_image() and _is_plain(source):
            self._unreadable.discard((source.this, source.name))  # It has been given one since.
        return texture


def _is_plain(source: Any) -> bool:
    flat = source.texture_type in (core.Texture.TT_1d_texture, core.Texture.TT_2d_texture)
    return flat and source.component_type in _COMPONENTS


def _texels(source: Any) -> Bytes | None:
    if not (_is_plain(source) and source.might_have_ram_image()):
        return None
    if not source.has_uncompressed_ram_image():
        source = source.make_copy()  # Reading it would load it again, and keep it.
    image = source.get_uncompressed_ram_image()
    dtype, full = _COMPONENTS[source.component_type]
    shape = (source.y_size, source.x_size, source.num_components)
    if len(image) != np.prod(shape) * source.component_width:
        return None
    values = np.frombuffer(image.get_data(), dtype).reshape(shape)[::-1]  # Row 0 was the bottom.
    if full != 255:
        values = np.rint(np.clip(np.nan_to_num(values / full), 0, 1) * 255)
    rgba = np.full((*shape[:2], 4), 255, np.uint8)
    if source.format == core.Texture.F_alpha:
        rgba[..., 3] = values[..., 0]
        return rgba
    rgba[..., :3] = values[..., :1] if shape[2] < 3 else values[..., 2::-1]
    if shape[2] in (2, 4):
        rgba[..., 3] = values[..., -1]
    return rgba
