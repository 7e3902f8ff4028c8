"""Logits for an image of any size, from a network that sees one tile at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from kerasseg.errors import SettingError
from kerasseg.resizing import Size, pad_to, resize_logits

Region = tuple[slice, slice]


@dataclass(frozen=True)
class _Span:
    """A tile along one axis. It reads from `origin`, and speaks for `start` up to `stop`."""

    origin: int
    start: int
    stop: int
    last: bool


def check_overlap(overlap: int, tile: Size) -> None:
    if not isinstance(overlap, int) or not 0 <= overlap <= min(tile) // 2:
        raise SettingError(
            f"Tiles of {tile[0]}x{tile[1]} can overlap by 0 to {min(tile) // 2} pixels. "
            f"Received: {overlap!r}"
        )


def tiled_logits(
    network: Callable[[np.ndarray], np.ndarray], image: np.ndarray, tile: Size, overlap: int
) -> Iterator[tuple[Region, np.ndarray]]:
    """Yield regions that cover a uint8 (H, W, 3) image once, each with its float32 logits.

    Neighbours cross-fade over `overlap` pixels. The last tile of a row or column shifts inward
    and uses the pixels that it gains as context only, so every seam is equally wide. All that is
    kept between tiles is one seam across the image.
    """
    rows, columns = (_spans(*sides, overlap) for sides in zip(image.shape[:2], tile, strict=True))
    below: dict[int, np.ndarray] = {}
    for row in rows:
        right = None
        for index, column in enumerate(columns):
            pixels = image[row.origin : row.stop, column.origin : column.stop]
            logits = resize_logits(network(pad_to(pixels, tile)), tile)
            logits = logits[_own(row), _own(column)].swapaxes(0, 1)
            logits, right = _blend(logits, right, overlap, column.last)
            logits, below[index] = _blend(
                logits.swapaxes(0, 1), below.get(index), overlap, row.last
            )
            height, width = logits.shape[:2]
            yield np.s_[row.start : row.start + height, column.start : column.start + width], logits


def _spans(length: int, tile: int, overlap: int) -> list[_Span]:
    starts = range(0, max(1, length - overlap), tile - overlap)
    return [
        _Span(
            max(0, min(start, length - tile)), start, min(start + tile, length), start == starts[-1]
        )
        for start in starts
    ]


def _own(span: _Span) -> slice:
    return slice(span.start - span.origin, span.stop - span.origin)


def _blend(
    logits: np.ndarray, seam: np.ndarray | None, overlap: int, last: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Fade in from a neighbour's seam along the first axis. Return what is final, and the rest."""
    if seam is not None:
        share = (np.arange(overlap, dtype=np.float32)[:, np.newaxis, np.newaxis] + 0.5) / overlap
        logits[:overlap] = seam + share * (logits[:overlap] - seam)
    final = len(logits) if last else len(logits) - overlap
    return logits[:final], np.copy(logits[final:])
