"""The one way between a frame's size and a network's. Sizes are (height, width)."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

Size = tuple[int, int]

_LEAST_STRETCH_FOR_RUNS = 24


def _bilinear(pixels: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(pixels, size[::-1], interpolation=cv2.INTER_LINEAR)


def _area(pixels: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(pixels, size[::-1], interpolation=cv2.INTER_AREA)


def _supersample(pixels: np.ndarray, size: Size) -> np.ndarray:
    # Bilinear sampling skips pixels only when it shrinks by more than two.
    double = (2 * size[0], 2 * size[1])
    if pixels.shape[0] <= double[0] and pixels.shape[1] <= double[1]:
        return _bilinear(pixels, size)
    return _area(_bilinear(pixels, double), size)


DEFAULT_RESIZE = "supersample"
RESIZES: dict[str, Callable[[np.ndarray, Size], np.ndarray]] = {
    DEFAULT_RESIZE: _supersample,
    "area": _area,
    "bilinear": _bilinear,
}


def resize_image(image: np.ndarray, size: Size, method: str = DEFAULT_RESIZE) -> np.ndarray:
    """Stretch a uint8 (H, W, 3) image to `size` by one of `RESIZES`."""
    return RESIZES[method](image, size)


def _nearest(mask: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(mask, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _thick(mask: np.ndarray, size: Size) -> np.ndarray:
    """Give a background pixel any label that bilinear resizing would mix into it."""
    resized = _nearest(mask, size)
    for label in np.unique(mask[mask > 0]):
        touched = _bilinear((mask == label).view(np.uint8) * 255, size) > 0
        np.putmask(resized, touched & (resized == 0), label)
    return resized


DEFAULT_MASK_RESIZE = "nearest"
MASK_RESIZES = {DEFAULT_MASK_RESIZE: _nearest, "thick": _thick}


def resize_mask(mask: np.ndarray, size: Size, method: str = DEFAULT_MASK_RESIZE) -> np.ndarray:
    """Stretch uint8 (H, W) class ids to `size` by one of `MASK_RESIZES`."""
    return MASK_RESIZES[method](mask, size)


def pad_to(
    pixels: np.ndarray, size: Size, before: Any = (0, 0), fill: int | None = None
) -> np.ndarray:
    """Pad to `size`, with `before` rows and columns first. With no `fill` the edges mirror."""
    if pixels.shape[:2] == size:
        return pixels
    below, right = np.subtract(size, pixels.shape[:2]) - before
    border = cv2.BORDER_REFLECT if fill is None else cv2.BORDER_CONSTANT
    return cv2.copyMakeBorder(
        pixels, before[0], below, before[1], right, border, value=(fill or 0,)
    )


def resize_logits(logits: np.ndarray, size: Size) -> np.ndarray:
    """Stretch float32 (h, w, C) logits to `size`, bilinearly with half-pixel centres."""
    # Each channel stays in one piece of memory, because it is read a channel at a time.
    return np.moveaxis(np.stack([_bilinear(x, size) for x in np.moveaxis(logits, -1, 0)]), 0, -1)


def logits_to_mask(logits: np.ndarray, size: Size) -> np.ndarray:
    """Turn float32 (h, w, C) logits into uint8 class ids of `size`. One channel is two classes.

    The logits are resized bilinearly with half-pixel centres, a channel at a time, so memory
    does not grow with the number of classes.
    """
    if logits.shape[-1] == 1 and size[1] >= _LEAST_STRETCH_FOR_RUNS * logits.shape[1]:
        return _positive_runs(logits[..., 0], size)
    best = _bilinear(logits[..., 0], size)
    if logits.shape[-1] == 1:
        return (best > 0).view(np.uint8)
    mask = np.zeros(size, np.uint8)
    for class_id in range(1, logits.shape[-1]):
        scores = _bilinear(logits[..., class_id], size)
        np.putmask(mask, scores > best, class_id)
        np.maximum(best, scores, out=best)
    return mask


def _positive_runs(logits: np.ndarray, size: Size) -> np.ndarray:
    """Return `_bilinear(logits, size) > 0` without computing the large map.

    Along a row the result is linear between columns, so it changes only where that line crosses
    zero. The mask is then a few thousand runs, which fill at the speed of memory.
    """
    (height, width), columns = size, logits.shape[1]
    values = _bilinear(logits, (height, columns)).ravel()
    positive = values > 0
    changes = np.flatnonzero(positive[:-1] != positive[1:])
    row, column = np.divmod(changes, columns)
    # fmin and fmax keep a NaN from putting the runs out of order.
    share = np.fmax(np.fmin(values[changes] / (values[changes] - values[changes + 1]), 1), 0)
    zero = (column + share + 0.5) * (width / columns) - 0.5
    crossing = np.where(positive[changes], np.ceil(zero), np.floor(zero) + 1)
    crossing[column == columns - 1] = width
    edges = np.concatenate([[0], row * width + crossing.astype(int), [height * width]])
    labels = np.append(positive[changes], positive[-1]).view(np.uint8)
    return labels.repeat(edges[1:] - edges[:-1]).reshape(size)
