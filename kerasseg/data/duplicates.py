"""Find images that are copies of one another, even if saved again at another size or quality."""

import hashlib
from collections.abc import Sequence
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


def originals(images: Sequence[Likeness]) -> list[int]:
    """Give, for each image, the place of the first one that it is a copy of, or its own."""
    first: dict[bytes, int] = {}
    links = [(index, first.setdefault(x.digest, index)) for index, x in enumerate(images)]
    distinct = sorted(first.values(), key=lambda index: images[index].thumbnail.mean())
    thumbnails = np.stack([images[index].thumbnail for index in distinct])
    links += [(distinct[a], distinct[b]) for a, b in _near_copies(thumbnails)]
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
        stop, low = (
            min(start + _BLOCK, len(coarse)),
            np.searchsorted(means, means[start] - _MOST_MEAN),
        )
        distances = squares[low:stop] - 2 * coarse[start:stop] @ coarse[low:stop].T
        distances[np.arange(start, stop)[:, np.newaxis] <= np.arange(low, stop)] = np.inf
        for index, other in enumerate((low + distances.argmin(axis=1)).tolist(), start):
            if other < index and _are_copies(thumbnails[index], thumbnails[other]):
                links.append((index, other))
    return links


def _are_copies(ours: np.ndarray, theirs: np.ndarray) -> bool:
    difference = ours.astype(np.float32) - theirs
    if np.abs(difference).max() > _MOST_ANYWHERE or np.square(difference).mean() > _MOST_RMS**2:
        return False
    return _detail(difference) < _MOST_OF_DETAIL * _detail(ours.astype(np.float32))


def _detail(picture: np.ndarray) -> float:
    return float(np.abs(picture - cv2.blur(picture, (5, 5))).mean())
