import io

import numpy as np
import pytest
from PIL import Image

import keeneye as ke

PIXELS = np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (51, 102, 153)]])


def encoded(image, kind="PNG"):
    file = io.BytesIO()
    image.save(file, kind)
    return file.getvalue()


def test_path_bytes_array_and_pillow_image_give_the_same_pixels(tmp_path):
    image, path = Image.fromarray(PIXELS), tmp_path / "wäll.PNG"
    path.write_bytes(encoded(image))
    for source in (path, str(path), encoded(image, "TGA"), PIXELS, PIXELS / 255, image):
        assert (ke.Texture(source).pixels == np.dstack([PIXELS, np.full((2, 2), 255)])).all()


def test_pillow_image_with_a_palette_gives_its_colours_and_not_its_indices():
    assert (ke.Texture(Image.fromarray(PIXELS).quantize(4)).pixels[..., :3] == PIXELS).all()


def test_sixteen_bit_image_is_scaled_and_not_clipped():
    data = encoded(Image.fromarray(np.uint16([[0, 0x3333, 0xFFFF]])))
    assert ke.Texture(data).pixels[0, :, 0].tolist() == [0, 51, 255]


@pytest.mark.parametrize(
    "image",
    [None, [[2.0]], [[np.nan]], np.zeros((0, 4)), np.zeros((2, 2, 2)), [[0, 1], [0]]],
    ids=["none", "over one", "nan", "empty", "two channels", "ragged"],
)
def test_senseless_array_gets_a_clear_error(image):
    with pytest.raises(ke.InputError, match="texture"):
        ke.Texture(image)


def test_missing_damaged_or_oversized_file_gets_a_clear_error(tmp_path):
    for source, cause in [
        (tmp_path / "absent.png", "absent.png"),
        (b"", "not a PNG"),
        (encoded(Image.new("L", (16385, 1))), "limit"),
    ]:
        with pytest.raises(ke.FileError, match=cause):
            _ = ke.Texture(source).pixels


def test_image_that_proves_damaged_when_decoded_is_white_with_a_warning():
    noise = encoded(Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)))
    texture = ke.Texture(noise[:2000], name="wall.png")
    with pytest.warns(ke.KeeneyeWarning, match="wall.png is a damaged image"):
        assert (texture.pixels == 255).all()
