"""The material: what a surface looks like, and how much it hides."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import immutable
from keeneye.geometry.texture import Texture

AlphaMode: TypeAlias = Literal["blend", "mask", "opaque", "add", "sky"]
ALPHA_MODES: tuple[AlphaMode, ...] = get_args(AlphaMode)
_SHARES = "opacity", "transmission", "specular", "metallic", "roughness", "frosting", "translucency"
TEXTURES = "texture", "transmission_texture", "emission_texture", "metallic_roughness_texture"


@immutable
@dataclass(frozen=True, kw_only=True)
class Material:
    """What a surface looks like, and how much it hides. It is immutable.

    Albedo is `color` x `texture` x the vertex colours. Alpha is `opacity` x their alphas.

    Attributes:
        color: The base colour, sRGB in 0..1.
        texture: An image that multiplies `color` and `opacity`. The mesh needs `uvs`.
        opacity: The base alpha, in 0..1.
        alpha_mode: What alpha does. "blend" covers what lies behind by alpha. "mask" is a
            cut-out, present only where alpha reaches `cutoff`. "opaque" ignores alpha. "add"
            adds its colour x alpha and hides nothing. "sky" shows the sky and hides the rest.
        cutoff: The alpha at which a cut-out is present, >= 0.
        transmission: The share of light that passes through, tinted by the albedo, in 0..1.
        transmission_texture: An image whose red channel multiplies `transmission`, and whose green
            multiplies `frosting`.
        emission: The colour of a glow, sRGB in 0..1. It lights other things once light is baked.
        emission_strength: A factor on the linear emission, >= 0. It may be above 1.
        emission_texture: An image that multiplies `emission`.
        unlit: Whether it shows its albedo whatever the light.
        one_sided: Whether it is invisible from behind, where its corners run clockwise.
        shadows: Whether it casts shadows. Without them, as for a lampshade, light passes through.
        specular: The share of light that its gloss reflects head on, in 0..1. Most things have
            0.04. With no `specular` and no `metallic` it is matte.
        metallic: The share of it that is metal, whose gloss has the albedo's colour, in 0..1.
        roughness: How far gloss and frosting spread light, from 0 for a mirror to 1.
        metallic_roughness_texture: An image whose blue channel multiplies `metallic`, and whose
            green multiplies `roughness`.
        frosting: Of what `transmission` leaves, the share that passes as through frosted glass, in
            0..1. Light gets through, and sight does not.
        translucency: The share of its albedo that comes out on the far side, in every direction,
            as from a paper lampshade, in 0..1. It lights other things once light is baked.
        clamp: Cycles' indirect clamp, > 0. Light that has come through it as glass is cut down as
            Cycles would cut it, so little is left of a small, bright lamp.
    """

    color: Triple = (0.8, 0.8, 0.8)
    texture: Texture | None = None
    opacity: float = 1.0
    alpha_mode: AlphaMode = "blend"
    cutoff: float = 0.5
    transmission: float = 0.0
    transmission_texture: Texture | None = None
    emission: Triple = (0.0, 0.0, 0.0)
    emission_strength: float = 1.0
    emission_texture: Texture | None = None
    unlit: bool = False
    one_sided: bool = False
    shadows: bool = True
    specular: float = 0.0
    metallic: float = 0.0
    roughness: float = 0.5
    metallic_roughness_texture: Texture | None = None
    frosting: float = 0.0
    translucency: float = 0.0
    clamp: float = math.inf

    def __post_init__(self) -> None:
        for name in ("color", "emission"):
            object.__setattr__(self, name, checks.color(name, getattr(self, name)))
        for name in (*_SHARES, "cutoff", "emission_strength"):
            high = 1 if name in _SHARES else checks.LARGEST
            object.__setattr__(self, name, checks.number(name, getattr(self, name), 0, high))
        object.__setattr__(self, "clamp", checks.positive("clamp", self.clamp, math.inf))
        if self.alpha_mode not in ALPHA_MODES:
            hint = suggest(str(self.alpha_mode), ALPHA_MODES)
            raise InputError(f"there is no alpha_mode {self.alpha_mode!r}; {hint}")
        for name in TEXTURES:
            if not isinstance(getattr(self, name), Texture | None):
                raise InputError(f"{name} must be a keeneye.Texture; wrap the image in one")
