"""Labelled shapes, and the pixels that they cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kerasseg.data.limits import MOST_POLYGON_POINTS
from kerasseg.data.masks import IGNORE, MaskEncoding
from kerasseg.errors import DataError
from kerasseg.resizing import Size

BACKGROUND, IGNORED = "background", "__ignore__"
_EDGES_AT_ONCE = 256
_FARTHEST, _LEAST_SHOWING = 1e9, 0.15

Patch = tuple[tuple[slice, slice], np.ndarray]


def label_key(label: str) -> str:
    """Give labels that differ only in letter case or spaces the same text."""
    key = " ".join(label.split()).casefold()
    return BACKGROUND if key.strip("_") == BACKGROUND else key


@dataclass(frozen=True, eq=False)
class Polygon:
    """(N, 2) corners as x and y, where the first pixel spans 0 to 1. It covers pixels' centres."""

    label: str
    points: np.ndarray
    in_shares: bool = False

    @classmethod
    def checked(cls, path: Path, label: str, points: Any, in_shares: bool = False) -> "Polygon":
        corners = np.asarray(points, float).reshape(-1, 2)
        if len(corners) > MOST_POLYGON_POINTS:
            raise DataError(
                f"{path} has a polygon of {len(corners):,} points, past the limit of "
                f"{MOST_POLYGON_POINTS:,}. Simplify it."
            )
        if not (np.abs(corners) < _FARTHEST).all():
            raise DataError(f"{path} has a polygon with a point that is not a place. Mend it.")
        return cls(label, corners, in_shares)

    @classmethod
    def ellipse(cls, path: Path, label: str, centre: Any, radii: Any) -> "Polygon":
        angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
        return cls.checked(path, label, centre + radii * np.c_[np.cos(angles), np.sin(angles)])

    def patch(self, size: Size) -> Patch:
        """Fill by the even-odd rule. Imaging libraries add the outline, which fattens nuclei."""
        starts = self.points * (size[::-1] if self.in_shares else 1) - 0.5
        cells = np.ceil(starts).clip(0, size[::-1]).astype(int)
        (left, top), (right, bottom) = cells.min(axis=0), cells.max(axis=0)
        ends = np.roll(starts, -1, axis=0)
        rows = np.sort([cells[:, 1], np.roll(cells[:, 1], -1)], 0)
        crossings = np.zeros((bottom - top, right - left + 1), np.uint8)
        for first in range(0, len(starts), _EDGES_AT_ONCE):
            low, high = rows[:, first : first + _EDGES_AT_ONCE]
            edge = np.repeat(np.arange(len(low)), high - low)
            y = np.arange(len(edge)) + (high - np.cumsum(high - low))[edge]
            (x0, y0), (x1, y1) = starts[first + edge].T, ends[first + edge].T
            x = np.ceil(x0 + (y - y0) * (x1 - x0) / (y1 - y0)).clip(left, right).astype(int)
            np.add.at(crossings, (y - top, x - left), 1)
        inside = np.cumsum(crossings[:, :-1], axis=1, dtype=np.uint8) & 1
        return np.s_[top:bottom, left:right], inside.view(bool)


@dataclass(frozen=True, eq=False)
class Runs:
    """Lengths of background and object in turn, down each column of a box of `height` rows."""

    label: str
    lengths: np.ndarray
    height: int
    top: int = 0
    left: int = 0

    def patch(self, size: Size) -> Patch:
        # The empty columns on either side are never expanded.
        lengths = self.lengths[: len(self.lengths) // 2 * 2].copy()
        skipped, lengths[:1] = np.divmod(lengths[:1], self.height)
        flat = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
        box = np.pad(flat, (0, -len(flat) % self.height)).reshape(-1, self.height).T
        left = self.left + int(skipped.sum())
        box = box[: max(0, size[0] - self.top), : max(0, size[1] - left)]
        return np.s_[self.top : self.top + box.shape[0], left : left + box.shape[1]], box


Shape = Polygon | Runs


@dataclass(frozen=True, eq=False)
class Drawing:
    """One image's shapes. `size` is the image's, if the file says. `skipped` had no area."""

    paths: tuple[Path, ...]
    shapes: tuple[Shape, ...]
    size: Size | None = None
    skipped: int = 0

    @classmethod
    def of(
        cls, paths: Sequence[Path], found: Sequence[Shape | None], size: Size | None
    ) -> "Drawing":
        """Keep the shapes that have an area. None stands for a line or a point."""
        shapes = tuple(x for x in found if x and (isinstance(x, Runs) or len(x.points) > 2))
        return cls(tuple(paths), shapes, size, len(found) - len(shapes))

    def read(self, encoding: MaskEncoding, size: Size) -> np.ndarray:
        """Paint the shapes in order. One that other classes have nearly hidden comes to the top."""
        ids = {label_key(label): index for index, label in enumerate(encoding.labels)}
        ids |= {BACKGROUND: 0, IGNORED: IGNORE}
        mask = np.zeros(size, np.uint8)
        owners = [ids[label_key(shape.label)] for shape in self.shapes]
        for class_id, shape in zip(owners, self.shapes, strict=True):
            region, inside = shape.patch(size)
            mask[region][inside] = class_id
        if len(set(owners) - {0, IGNORE}) > 1:
            for class_id, shape in zip(owners, self.shapes, strict=True):
                region, inside = shape.patch(size)
                showing = np.isin(mask[region][inside], (0, class_id, IGNORE))
                if class_id and showing.sum() < _LEAST_SHOWING * len(showing):
                    mask[region][inside] = class_id
        return mask
