import json

import numpy as np
import pytest

import keeneye as ke
from tests.formats.gltf.builder import z_up


@pytest.mark.parametrize("needs", [None, "DracoPy", "meshoptimizer"])
def test_every_public_file_matches_in_triangles_bounds_and_area(corpus, needs):
    if needs:
        pytest.importorskip(needs)
    rows = json.loads((corpus / "expected.json").read_text(encoding="utf-8"))["files"]
    names = [name for name in rows if name.endswith((".glb", ".gltf")) and _extra(name) == needs]
    assert names
    for name in names:
        triangles, row = ke.load(corpus / name, up="z").triangles(), rows[name]
        assert len(triangles) == row["triangles"], name
        bounds = np.array([triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))])
        assert bounds == pytest.approx(np.array(row["bounds"]), abs=1e-4 * np.ptp(bounds, 0).max())
        assert _area(triangles) == pytest.approx(row["area"], rel=0.005), name
        placed = ke.World().add(ke.load_model(corpus / name)).triangles()
        assert _area(placed) == pytest.approx(row["area"], rel=0.005), name
        assert placed.mean((0, 1)) == pytest.approx(z_up(triangles.mean((0, 1))), abs=1e-4), name


def _extra(name):
    return "DracoPy" if "Draco" in name else "meshoptimizer" if "meshopt" in name else None


def _area(triangles):
    edges = triangles[:, 1:] - triangles[:, :1]
    return np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1).sum() / 2


@pytest.mark.parametrize(
    ("file", "name", "clip", "clips", "part"),
    [
        ("kits/kaykit/Knight.glb", "Rig", "Walking_A", 76, "Knight_Helmet"),
        ("khronos/Fox.glb", "fox", "Run", 3, "b_Head_05"),
        ("kits/kenney-platformer/character.glb", "character", "walk", 4, "leg-left"),
    ],
)
def test_a_character_is_one_upright_entity_with_all_its_clips(
    corpus, file, name, clip, clips, part
):
    (entity,) = ke.load(corpus / file).entities
    assert (entity.name, entity.rotation, len(entity.model.clips)) == (name, (0, 0, 0, 1), clips)
    assert part in entity.model.parts
    resting = entity.triangles()
    entity.play(clip, 0.2)
    assert 0.05 < np.abs(entity.triangles() - resting).max() / np.ptp(resting) < 1


@pytest.mark.parametrize(
    ("needs", "packed", "plain"),
    [
        ("meshoptimizer", "derived/Fox-meshopt.glb", "khronos/Fox.glb"),
        ("DracoPy", "khronos/RiggedFigure-Draco/RiggedFigure.gltf", "khronos/RiggedFigure.glb"),
    ],
)
def test_a_compressed_character_moves_like_its_source(corpus, needs, packed, plain):
    pytest.importorskip(needs)
    centres = []
    for name in (packed, plain):
        (entity,) = ke.load(corpus / name).entities
        entity.play(list(entity.model.clips)[-1], 0.4)
        centres.append(entity.triangles().mean(axis=1))
    gaps = np.linalg.norm(centres[0][:, None] - centres[1], axis=2).min(axis=1)
    assert gaps.max() < 0.005 * np.ptp(centres[1])
