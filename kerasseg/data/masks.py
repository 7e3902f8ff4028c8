"""Mask files to class ids."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from kerasseg.data.images import opened
from kerasseg.errors import DataError

IGNORE = 255
COLOUR = 1 << 24


@dataclass(frozen=True)
class StoredMask:
    """A mask as its file holds it.

    `values` is (H, W): grey levels, palette indices, or `COLOUR + 0xRRGGBB` for coloured pixels.
    """

    values: np.ndarray
    lossy: bool = False
    palette: dict[int, tuple[int, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class MaskEncoding:
    """How a data set's stored values map to class ids.

    `values[k]` is class k's stored value. With a `threshold` there are two classes, and every
    value above it is foreground. Pixels equal to `ignore` become `IGNORE`.
    """

    values: tuple[int, ...]
    threshold: int | None = None
    ignore: int | None = None

    def read(self, path: Path) -> np.ndarray:
        """Read a mask as uint8 (H, W) class ids."""
        stored = read_stored_mask(path).values
        if self.threshold is not None:
            ids = (stored > self.threshold).view(np.uint8)
        else:
            ids = np.zeros(stored.shape, np.uint8)
            for class_id, value in enumerate(self.values[1:], start=1):
                np.putmask(ids, stored == value, class_id)
        if self.ignore is not None:
            np.putmask(ids, stored == self.ignore, IGNORE)
        return ids


def describe_value(value: int) -> str:
    return f"#{value - COLOUR:06x}" if value >= COLOUR else str(value)


def read_stored_mask(path: Path) -> StoredMask:
    with opened(path) as image:
        if image.format == "JPEG":
            return StoredMask(np.asarray(image.convert("L")), lossy=True)
        if image.mode == "P":
            return _palette_mask(image)
        if image.mode == "1":
            return StoredMask(np.asarray(image.convert("L")))
        if len(image.getbands()) > 1:
            return StoredMask(_colour_values(np.asarray(image.convert("RGBA"))))
        values = np.asarray(image)
    whole = values.astype(np.uint8 if values.max() <= 255 else np.int32)
    if not np.array_equal(whole, values):
        raise DataError(f"{path} holds fractions or negative values. Save whole class ids.")
    return StoredMask(whole)


def _palette_mask(image: Image.Image) -> StoredMask:
    indices = np.asarray(image)
    colours = np.zeros((256, 3), np.uint8)
    listed = np.reshape(image.getpalette() or [], (-1, 3))
    colours[: len(listed)] = listed
    palette = {int(i): tuple(colours[i].tolist()) for i in np.unique(indices)}
    # Encoders number a grey palette in any order, so there the level is the label.
    if (colours == colours[:, :1]).all() and len(set(palette.values())) == len(palette):
        return StoredMask(colours[indices, 0])
    return StoredMask(indices, palette=palette)


def _colour_values(rgba: np.ndarray) -> np.ndarray:
    red, green, blue, alpha = np.moveaxis(rgba, -1, 0)
    if alpha.min() < 255 and (rgba[..., :3] == rgba[0, 0, :3]).all():
        return np.asarray(alpha)
    grey = (red == green) & (green == blue)
    if grey.all():
        return np.where(alpha > 0, red, 0)
    packed = COLOUR + (red.astype(np.int32) << 16) + (green.astype(np.int32) << 8) + blue
    return np.where(alpha > 0, np.where(grey, red, packed), 0)
