"""Write a small data set of drawn lesions: python tools/generate_images.py FOLDER"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

_TISSUE = (170, 95, 85)
_LESIONS = [(225, 160, 110), (110, 60, 130), (90, 150, 90)]


def generate(folder: Path, count: int = 160, classes: int = 2, brightness: float = 1.0) -> Path:
    """Write JPEG images and PNG masks: 0/255 for two classes, and class ids for three or four."""
    rng = np.random.default_rng(0)
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True)
    for index in range(count):
        height, width = rng.integers(120, 200, 2).tolist()
        mask = np.zeros((height, width), np.uint8)
        for class_id in range(1, classes):
            centre = (rng.uniform(0.25, 0.75, 2) * (width, height)).tolist()
            axes = (rng.uniform(0.25, 0.55, 2) * min(height, width)).tolist()
            cv2.ellipse(mask, (centre, axes, rng.uniform(0, 180)), (class_id,), cv2.FILLED)
        colours = np.array([_TISSUE, *_LESIONS], np.float32)[mask]
        shading = cv2.resize(rng.uniform(0.7, 1.1, (5, 5)), (width, height))[..., np.newaxis]
        pixels = cv2.blur(colours, (5, 5)) * shading + rng.normal(0, 8, colours.shape)
        image = (brightness * pixels.clip(0, 255)).astype(np.uint8)
        Image.fromarray(image).save(folder / "images" / f"case_{index:03d}.jpg", quality=90)
        stored = mask * 255 if classes == 2 else mask
        Image.fromarray(stored).save(folder / "masks" / f"case_{index:03d}.png")
    return folder


if __name__ == "__main__":
    generate(Path(sys.argv[1]))
