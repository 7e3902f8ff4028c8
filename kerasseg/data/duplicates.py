"""Find images that are copies of one another, even if flipped, turned, resized or saved again."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

_SIDE, _COARSE = 32, 8
# In grey levels of the thumbnails. JPEG at quality 30 and resizing stay inside these.
_MOST_MEAN, _MOST_RMS, _MOST_ANYWHERE = 1.5, 3.0, 20
# The difference must also be small beside the fine detail, or all smooth images would be copies.
_MOST_OF_DETAIL = 0.5
_BLOCK = 256


@dataclass(frozen=True)
class Likeness:
    digest: bytes
    thumbnail: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray) -> "Likeness":
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        return cls(
            hashlib.sha256(grey.data).digest() + image[::7, ::7].sum((0, 1)).tobytes(), small
        )


def originals(images: Sequence[Likeness], sources: Sequence[Hashable]) -> list[int]:
    """Give, for each image, the place of the first one that it is a copy of, or its own.

    Images with the same source, if it is not None, are copies. Blank ones are copies of nothing.
    """
    first: dict[Hashable, int] = {}
    marked = [index for index, x in enumerate(images) if np.ptp(x.thumbnail)]
    links = [(index, first.setdefault(images[index].digest, index)) for index in marked]
    if distinct := sorted(first.values(), key=lambda index: images[index].thumbnail.mean()):
        thumbnails = np.stack([images[index].thumbnail for index in distinct])
        links += [(distinct[a], distinct[b]) for a, b in _near_copies(thumbnails)]
    links += [(index, first.setdefault(x, index)) for index, x in enumerate(sources) if x]
    return join(len(images), links)


def join(count: int, links: Sequence[tuple[int, int]]) -> list[int]:
    """Give each of `count` items the lowest item that a chain of links leads to."""
    parents = list(range(count))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for link in links:
        low, high = sorted(map(root, link))
        parents[high] = low
    return [root(item) for item in range(count)]


def _near_copies(thumbnails: np.ndarray) -> list[tuple[int, int]]:
    """Hold each of these, sorted by brightness, against the nearest of those just before it."""
    cell = _SIDE // _COARSE
    cells = thumbnails.reshape(-1, _COARSE, cell, _COARSE, cell).mean((2, 4))
    coarse = cells.reshape(len(cells), -1)
    means, squares, links = coarse.mean(axis=1), np.square(coarse).sum(axis=1), []
    for start in range(1, len(coarse), _BLOCK):
        stop = min(start + _BLOCK, len(coarse))
        low = np.searchsorted(means, means[start] - _MOST_MEAN)
        later = np.arange(start, stop)[:, np.newaxis] <= np.arange(low, stop)
        for way in range(8):
            turned = _turned(cells[start:stop], way).reshape(stop - start, -1)
            distances = np.where(later, np.inf, squares[low:stop] - 2 * turned @ coarse[low:stop].T)
            close = distances.min(axis=1) + squares[start:stop] <= (_COARSE * _MOST_RMS) ** 2
            for row in np.flatnonzero(close).tolist():
                index, other = start + row, int(low + distances[row].argmin())
                if _are_copies(_turned(thumbnails[index], way), thumbnails[other]):
                    links.append((index, other))
    return links


def _turned(pictures: np.ndarray, way: int) -> np.ndarray:
    return np.rot90(np.flip(pictures, -1) if way > 3 else pictures, way, (-2, -1))


def _are_copies(ours: np.ndarray, theirs: np.ndarray) -> bool:
    difference = ours.astype(np.float32) - theirs
    if np.abs(difference).max() > _MOST_ANYWHERE or np.square(difference).mean() > _MOST_RMS**2:
        return False
    return _detail(difference) < _MOST_OF_DETAIL * _detail(ours.astype(np.float32))


def _detail(picture: np.ndarray) -> float:
    return float(np.abs(picture - cv2.blur(picture, (5, 5))).mean())
