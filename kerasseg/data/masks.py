"""Mask files to class ids."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from kerasseg.data.decoding import decode
from kerasseg.errors import DataError

IGNORE = 255
COLOUR = 1 << 24
# How far compression moves a level.
NOISE = 31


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

    `values[k]` is class k's stored value. With a `threshold` there are two classes, one on each
    side of it. With `nearest`, other values take the class closest in colour.
    Pixels equal to `ignore` become `IGNORE`. For annotations, `labels[k]` is class k's label.
    """

    values: tuple[int, ...]
    threshold: int | None = None
    ignore: int | None = None
    nearest: bool = False
    labels: tuple[str, ...] = ()

    def class_ids(self, stored: np.ndarray) -> np.ndarray:
        """Map stored values to uint8 class ids."""
        if stored.dtype == np.uint8:
            return np.asarray(cv2.LUT(stored, self._ids(np.arange(256))))
        present, places = np.unique(stored, return_inverse=True)
        return np.asarray(self._ids(present)[places.reshape(stored.shape)])

    def _ids(self, stored: np.ndarray) -> np.ndarray:
        if self.threshold is not None:
            ids = ((stored > self.threshold) != (self.values[0] > self.threshold)).view(np.uint8)
        else:
            gaps = [np.square(colours(stored) - own).sum(-1) for own in colours(self.values)]
            ids = np.argmin(gaps, axis=0).astype(np.uint8)
        return np.where(stored == self.ignore, np.uint8(IGNORE), ids)


@dataclass(frozen=True)
class MaskFiles:
    """The files that together label one image. With `ids`, each file is all of that class."""

    paths: tuple[Path, ...]
    ids: tuple[int, ...] = ()

    def stored(self) -> StoredMask:
        whole = self._part(0)
        for index in range(1, len(self.paths)):
            part = self._part(index)
            if part.values.shape != whole.values.shape:
                raise DataError(f"{self.paths[index]} and {self.paths[0]} differ in size.")
            merged = np.maximum(whole.values, part.values)
            whole = StoredMask(merged, whole.lossy or part.lossy, whole.palette | part.palette)
        return whole

    def read(self, encoding: MaskEncoding, size: tuple[int, int]) -> np.ndarray:
        return encoding.class_ids(self.stored().values)

    def _part(self, index: int) -> StoredMask:
        part = read_stored_mask(self.paths[index])
        if not self.ids:
            return part
        half = max(NOISE * part.lossy, min(int(part.values.max()), 255) // 2)
        return StoredMask((part.values > half) * np.uint8(self.ids[index]))


def colours(values: Any) -> np.ndarray:
    """Unpack stored values to (..., 3) RGB, in which a grey has three equal levels."""
    packed = np.asarray(values, np.int64)[..., np.newaxis]
    return np.where(packed >= COLOUR, (packed >> [16, 8, 0]) & 255, packed)


def describe_value(value: int) -> str:
    return f"#{value - COLOUR:06x}" if value >= COLOUR else str(value)


def read_stored_mask(path: Path) -> StoredMask:
    decoded = decode(path)
    values = decoded.values
    if decoded.palette is not None:
        return _palette_mask(values, decoded.palette)
    if values.ndim == 3:
        values = _without_channels(values, decoded.lossy)
    if values.dtype != np.uint8:
        whole = np.nan_to_num(values).astype(np.uint8 if values.max() <= 255 else np.int32)
        if whole.min() < 0 or not np.array_equal(whole, values):
            raise DataError(f"{path} holds fractions or negative values. Save whole class ids.")
        values = whole
    return StoredMask(np.ascontiguousarray(values), decoded.lossy)


def _palette_mask(indices: np.ndarray, palette: np.ndarray) -> StoredMask:
    used = {int(i): tuple(palette[i].tolist()) for i in np.unique(indices)}
    # Encoders number a grey palette in any order, so there the level is the label.
    if (palette == palette[:, :1]).all() and len(set(used.values())) == len(used):
        return StoredMask(palette[indices, 0])
    return StoredMask(np.ascontiguousarray(indices), palette=used)


def _without_channels(values: np.ndarray, lossy: bool) -> np.ndarray:
    planes = list(cv2.split(np.ascontiguousarray(values)))
    alpha = planes.pop() if len(planes) in (2, 4) else None
    is_grey = all(cv2.norm(planes[0], x, cv2.NORM_INF) <= 2 * NOISE * lossy for x in planes[1:])
    if is_grey:
        flat = planes[len(planes) // 2]
    else:
        red, green, blue = (x.astype(np.int32) >> 8 * (x.itemsize - 1) for x in planes)
        packed = COLOUR + (red << 16) + (green << 8) + blue
        flat = np.where((red == green) & (green == blue), red, packed)
    if alpha is None or alpha.min() == alpha.max() >= 255:
        return flat
    if not flat.any() or (flat.min() == flat.max()):
        return alpha
    # A brush's soft edge is its colour at a falling opacity. Black paint is not the clear ground.
    painted = alpha > cv2.dilate(alpha, np.ones((7, 7), np.uint8)) // 2
    is_clear = np.count_nonzero(alpha == 0) > np.count_nonzero(painted & (flat == 0))
    return np.where(painted, np.where(flat == 0, 255 * is_clear, flat), 0)
