import struct
import zlib

import numpy as np
import pytest

import keeneye as ke
from keeneye.geometry.mesh import surfaces_of
from keeneye.geometry.surface import StandIn
from tests.formats.gltf.builder import encoded

UVS = {"TEXCOORD_0": [(0, 0), (1, 0), (0, 1)], "TEXCOORD_1": [(0.5, 0.25)] * 3}


def surface_with(gltf, attributes=UVS, options=None, **material):
    gltf.node(mesh=gltf.mesh(attributes=attributes, material=gltf.add("materials", **material)))
    return surfaces_of(gltf.load(**options or {}).entities[-1].model)[0]


def textured(gltf, texture, **use):
    return surface_with(gltf, pbrMetallicRoughness={"baseColorTexture": {"index": texture, **use}})


def test_a_primitive_without_a_material_is_opaque_white(gltf):
    gltf.node(mesh=gltf.mesh())
    (surface,) = surfaces_of(gltf.load().entities[0].model)
    assert surface.material == StandIn(color=(1, 1, 1), alpha_mode="opaque")


def test_linear_factors_become_srgb_and_vertex_colours_stay_linear(gltf):
    colors = gltf.accessor([(255, 51, 0)] * 3, "u1", normalized=True)
    surface = surface_with(
        gltf,
        {"COLOR_0": colors},
        pbrMetallicRoughness={"baseColorFactor": [0.5, 0.2140411, 1.5, 1]},
        emissiveFactor=[2, 1, 0],
        extensions={"KHR_materials_emissive_strength": {"emissiveStrength": 4}},
    )
    assert surface.material.color == pytest.approx((0.735357, 0.5, 1))
    assert surface.material.emission == pytest.approx((1, 0.735357, 0))
    assert surface.material.emission_strength == 8
    assert surface.colors[0] == pytest.approx([1, 0.2, 0, 1])


@pytest.mark.parametrize(("mode", "opacity"), [("OPAQUE", 1), ("MASK", 0.25), ("BLEND", 0.25)])
def test_alpha_counts_only_in_the_modes_that_use_it(gltf, mode, opacity):
    factor = {"baseColorFactor": [1, 1, 1, 0.25]}
    look = surface_with(gltf, alphaMode=mode, alphaCutoff=0.1, pbrMetallicRoughness=factor).material
    assert (look.alpha_mode, look.opacity, look.cutoff) == (mode.lower(), opacity, 0.1)


@pytest.mark.parametrize("cull", [False, True])
@pytest.mark.parametrize("double", [False, True])
def test_a_material_is_one_sided_only_on_request(gltf, cull, double):
    surface = surface_with(gltf, options={"cull_backfaces": cull}, doubleSided=double)
    assert surface.material.one_sided == (cull and not double)


def test_an_unlit_material_has_no_emission(gltf):
    unlit = {"KHR_materials_unlit": {}}
    look = surface_with(gltf, emissiveFactor=[1, 1, 1], extensions=unlit).material
    assert (look.unlit, look.emission) == (True, (0, 0, 0))


def test_specular_glossiness_gives_its_diffuse_colour_and_texture(gltf):
    diffuse = {"diffuseFactor": [0, 1, 0, 1], "diffuseTexture": {"index": gltf.texture()}}
    look = surface_with(gltf, extensions={"KHR_materials_pbrSpecularGlossiness": diffuse}).material
    assert look.color == (0, 1, 0)
    assert look.texture.pixels.tolist() == [[[255, 0, 0, 255], [0, 0, 255, 255]]]


def test_a_texture_transform_scales_then_turns_then_moves(gltf):
    transform = {"scale": [2, 3], "rotation": np.pi / 2, "offset": [10, 20], "texCoord": 0}
    extensions = {"KHR_texture_transform": transform}
    surface = textured(gltf, gltf.texture(), texCoord=1, extensions=extensions)
    assert surface.uvs == pytest.approx(np.array([(10, 20), (10, 18), (13, 20)]))


def test_each_texture_reads_its_own_coordinates(gltf):
    texture = gltf.texture()
    moved = {"index": texture, "extensions": {"KHR_texture_transform": {"offset": [1, 0]}}}
    glass = {"transmissionFactor": 0.5, "transmissionTexture": moved}
    surface = surface_with(
        gltf,
        pbrMetallicRoughness={
            "baseColorTexture": {"index": texture},
            "metallicFactor": 0,
            "roughnessFactor": 0,
        },
        emissiveFactor=[1, 1, 1],
        emissiveTexture={"index": texture, "texCoord": 1},
        extensions={"KHR_materials_transmission": glass},
    )
    assert surface.uvs.tolist() == [[0, 0], [1, 0], [0, 1]]
    assert surface.emission_uvs.tolist() == [[0.5, 0.25]] * 3
    assert surface.transmission_uvs.tolist() == [[1, 0], [2, 0], [1, 1]]
    assert surface.material.transmission == 0.5


def test_one_texture_serves_each_pair_of_image_and_sampler(gltf):
    sampler = gltf.add("samplers", wrapS=33071, wrapT=33648, magFilter=9728)
    gltf.texture()
    gltf.add("textures", source=0)
    gltf.add("textures", source=0, sampler=sampler)
    for texture in range(3):
        textured(gltf, texture)
    a, b, c = (surfaces_of(each.model)[0].material.texture for each in gltf.load().entities)
    assert a is b
    assert (a._wrap, a._smooth) == (("repeat", "repeat"), True)
    assert (c._wrap, c._smooth) == (("clamp", "mirror"), False)


def test_a_webp_image_is_read_from_beside_the_file(gltf):
    gltf.write("Green.webp", encoded([[(0, 255, 0)]], "WEBP"))
    webp = {"EXT_texture_webp": {"source": gltf.add("images", uri="green.webp")}}
    texture = textured(gltf, gltf.add("textures", extensions=webp)).material.texture
    assert texture.pixels.tolist() == [[[0, 255, 0, 255]]]


@pytest.mark.parametrize("name", ["KHR_texture_basisu", "EXT_texture_avif", "MSFT_texture_dds"])
def test_a_level_that_requires_unreadable_textures_loads_with_one_warning(gltf, name):
    gltf.json["extensionsRequired"] = [name]
    for _ in range(3):
        image = gltf.add("images", bufferView=gltf.view(b"\xabKTX 20\xbb\r\n\x1a\n"))
        use = {"index": gltf.add("textures", extensions={name: {"source": image}})}
        paint = {"baseColorTexture": use, "baseColorFactor": [1, 0, 0, 1]}
        look = gltf.add("materials", pbrMetallicRoughness=paint)
        gltf.node(mesh=gltf.mesh(attributes=UVS, material=look))
    with pytest.warns(ke.KeeneyeWarning, match="KTX2 ones, are left out") as caught:
        world = gltf.load()
    assert len(caught) == 1
    looks = [surfaces_of(each.model)[0].material for each in world.entities]
    assert [(each.texture, each.color) for each in looks] == [(None, pytest.approx((1, 0, 0)))] * 3


@pytest.mark.parametrize("uri", ["gone.png", "data:image/png;base64,AAAA"])
def test_an_unusable_emissive_image_warns_and_leaves_no_glow(gltf, uri):
    use = {"index": gltf.add("textures", source=gltf.add("images", uri=uri))}
    with pytest.warns(ke.KeeneyeWarning, match="a texture is left out"):
        look = surface_with(gltf, emissiveFactor=[1, 1, 1], emissiveTexture=use).material
    assert (look.emission, look.emission_texture) == ((0, 0, 0), None)


@pytest.mark.parametrize(
    ("side", "count", "cause"), [(20_000, 1, "too many pixels"), (8192, 33, "in its textures")]
)
def test_textures_past_the_limits_refuse_the_file(gltf, side, count, cause):
    png = encoded([[0]])
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    png = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    for _ in range(count):
        use = {"index": gltf.add("textures", source=gltf.add("images", bufferView=gltf.view(png)))}
        look = gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": use})
        gltf.node(mesh=gltf.mesh(material=look))
    assert cause in gltf.error_message()


@pytest.mark.parametrize(
    ("extensions", "specular"),
    [
        ({}, 0.04),
        ({"KHR_materials_specular": {"specularFactor": 0}}, 0),
        ({"KHR_materials_specular": {"specularColorFactor": [2, 2, 2]}}, 0.08),
        ({"KHR_materials_ior": {"ior": 2}}, 1 / 9),
    ],
)
def test_gloss_is_what_the_specification_reflects_head_on(gltf, extensions, specular):
    physical = {"baseColorFactor": [0, 0, 0, 1], "metallicFactor": 0, "roughnessFactor": 0.5}
    material = gltf.add("materials", pbrMetallicRoughness=physical, extensions=extensions)
    gltf.node(mesh=gltf.mesh([(2, -2, -2), (2, -2, 2), (2, 2, 0)], [0, 1, 2], material=material))
    world = gltf.load()
    world.ambient = 0
    world.add_light(ke.SunLight(direction=(1, 0, 0), angle=0))
    radiance = ke.see(world, ke.Eye(size=(1, 1)))[0].radiance
    assert radiance == pytest.approx(specular / (4 * 0.5**4), rel=0.03)
