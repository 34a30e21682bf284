"""Draws the README's picture. Run it from the top of the checkout."""

import subprocess
import sys

from PIL import Image

PICTURE = "docs/pictures/look.png"

subprocess.run([sys.executable, "-m", "keeneye", "look", "demo", "--out", PICTURE], check=True)
with Image.open(PICTURE) as sheet:
    sheet.copy().save(PICTURE, optimize=True)
