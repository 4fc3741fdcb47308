"""Save the manual's pictures with 256 colours each, which takes under half of the space."""

from pathlib import Path

from PIL import Image

for path in sorted((Path(__file__).resolve().parents[1] / "figures").rglob("*.png")):
    with Image.open(path) as picture:
        if picture.mode != "P":
            picture.convert("RGB").quantize(256, Image.Quantize.MEDIANCUT).save(path, optimize=True)
