"""Lettering in Pillow's built-in font, so that pictures need no font file."""

import functools
import unicodedata

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
_LONGEST = 400  # characters, more than any line of a picture holds


@functools.cache
def font(size: int) -> Font:
    """The built-in font, `size` pixels high."""
    return ImageFont.load_default(size)


def wrapped(text: str, face: Font, width: float) -> list[str]:
    """`text` broken between words into `fitted` lines."""
    lines: list[str] = []
    for word in text.split():
        if lines and face.getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [fitted(line, face, width) for line in lines]


def fitted(text: str, face: Font, width: float) -> str:
    """`text` as one line of at most `width` pixels, in the ASCII that the font is sure to have."""
    letters = unicodedata.normalize("NFKD", text[:_LONGEST])
    line = "".join(c if " " <= c <= "~" else "?" for c in letters if not unicodedata.combining(c))
    if face.getlength(line) <= width:
        return line
    while line and face.getlength(f"{line}...") > width:
        line = line[:-1]
    return f"{line}..."
