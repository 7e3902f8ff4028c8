"""Image files to pixels."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from kerasseg.errors import DataError

SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


def list_images(folder: Path) -> list[Path]:
    """List a folder's image files by name, without hidden ones."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )


def walk_folders(root: Path) -> Iterator[Path]:
    """Yield a folder and those below it, each once, through links but not hidden folders."""
    seen = set()
    for folder, below, _ in os.walk(root, followlinks=True):
        is_new = (real := os.path.realpath(folder)) not in seen
        seen.add(real)
        below[:] = sorted(name for name in below if is_new and not name.startswith((".", "__")))
        if is_new:
            yield Path(folder)


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Decode a file and turn it upright, as a viewer shows it."""
    try:
        with Image.open(path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise DataError(f"{path} cannot be read: {error}. Replace or remove it.") from error


def read_image(path: Path) -> np.ndarray:
    """Read uint8 (H, W, 3) RGB. Grey images deeper than 8 bits are stretched to fill 0..255."""
    with opened(path) as image:
        if image.mode.startswith(("I", "F")):
            deep = np.asarray(image, np.float32)
            grey = cv2.normalize(deep, deep.copy(), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
            return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))
