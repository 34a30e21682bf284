"""Makes a file's textures, and refuses the file before they could decode to too much."""

import io
import warnings

from PIL import Image

from keeneye.formats import limits
from keeneye.geometry.texture import Texture, TextureTooLargeError, Wrap


class TextureBudget:
    """Images are decoded when first seen, so their headers are added up as they are opened."""

    def __init__(self) -> None:
        self._texels = 0

    def open(
        self, data: bytes, name: str, wrap: Wrap | tuple[Wrap, Wrap] = "repeat", smooth: bool = True
    ) -> Texture:
        """The image in `data`. A TextureTooLargeError refuses the file; other errors need not."""
        texture = Texture(data, wrap=wrap, smooth=smooth, name=name)
        self._texels += _texel_count(data)
        if self._texels > limits.MAX_TEXELS:
            raise TextureTooLargeError(
                f"it has {self._texels:,} pixels or more in its textures; "
                f"the limit is {limits.MAX_TEXELS:,}"
            )
        return texture


def _texel_count(data: bytes) -> int:
    """From the header of an image that `Texture` has accepted."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with Image.open(io.BytesIO(data)) as image:
            return image.width * image.height
