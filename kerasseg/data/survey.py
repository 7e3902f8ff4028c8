"""What one mask holds, in few enough numbers to keep for every mask of a set."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from kerasseg.data.masks import StoredMask, colours

# Only noise, or the numbers of objects, go past this. A sample of them tells as much.
_MOST_KEPT = 1024
# How much JPEG varies inside a painted region.
_RIPPLE = 4


@dataclass(frozen=True)
class MaskSurvey:
    """`solid` counts, for each value that has any, its pixels in the middle of a 3x3 patch of it.

    `tips` counts the places where a region begins, read from the top. A blob has one or two.
    `border` counts the values around the edge.
    """

    path: Path
    values: frozenset[int]
    solid: dict[int, int]
    tips: int
    border: dict[int, int]
    lossy: bool
    palette: dict[int, tuple[int, ...]]


def survey_mask(path: Path, stored: StoredMask) -> MaskSurvey:
    pixels = stored.values
    values = _counts(pixels)
    flat = _nearly_flat(pixels) if stored.lossy else _flat(pixels)
    edge = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    tips = 0
    if len(values) > 2 and not stored.lossy:
        wide = np.pad(pixels, 1)
        before = wide[1:-1, :-2], wide[:-2, :-2], wide[:-2, 1:-1], wide[:-2, 2:]
        tips = int(np.count_nonzero(np.all([pixels != x for x in (0, *before)], axis=0)))
    return MaskSurvey(
        path,
        frozenset(values),
        _counts(pixels, flat),
        tips,
        _counts(edge),
        stored.lossy,
        stored.palette,
    )


def _flat(pixels: np.ndarray) -> np.ndarray:
    wide = np.pad(pixels, 1, mode="edge")
    same = wide[:, 1:] == wide[:, :-1]
    rows = same[:, 1:] & same[:, :-1]
    column = (pixels == wide[:-2, 1:-1]) & (pixels == wide[2:, 1:-1])
    return np.asarray(rows[:-2] & rows[1:-1] & rows[2:] & column)


def _nearly_flat(pixels: np.ndarray) -> np.ndarray:
    levels = pixels if pixels.dtype == np.uint8 else colours(pixels).astype(np.uint8)
    steps = cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.asarray((steps if steps.ndim == 2 else steps.max(axis=-1)) <= _RIPPLE)


def _counts(pixels: np.ndarray, where: np.ndarray | None = None) -> dict[int, int]:
    """Count the commonest values."""
    if pixels.dtype == np.uint8:
        chosen = None if where is None else where.view(np.uint8)
        counts = cv2.calcHist([pixels], [0], chosen, [256], [0, 256]).ravel().astype(int)
        values, counts = np.flatnonzero(counts), counts[counts > 0]
    else:
        values, counts = np.unique(pixels if where is None else pixels[where], return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:_MOST_KEPT]
    return dict(zip(values[kept].tolist(), counts[kept].tolist(), strict=True))
