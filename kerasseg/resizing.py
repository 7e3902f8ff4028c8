"""The one way between a frame's size and a network's. Sizes are (height, width)."""

from collections.abc import Callable

import cv2
import numpy as np

Size = tuple[int, int]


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
}


def resize_image(image: np.ndarray, size: Size, method: str = DEFAULT_RESIZE) -> np.ndarray:
    """Stretch a uint8 (H, W, 3) image to `size` by one of `RESIZES`."""
    return RESIZES[method](image, size)


def resize_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    """Stretch uint8 (H, W) class ids to `size`, taking the pixel under each new centre."""
    return cv2.resize(mask, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def logits_to_mask(logits: np.ndarray, size: Size) -> np.ndarray:
    """Turn float32 (h, w, C) logits into uint8 class ids of `size`. One channel is two classes.

    The logits are resized bilinearly with half-pixel centres, a channel at a time, so memory
    does not grow with the number of classes.
    """
    best = _bilinear(logits[..., 0], size)
    if logits.shape[-1] == 1:
        return (best > 0).view(np.uint8)
    mask = np.zeros(size, np.uint8)
    for class_id in range(1, logits.shape[-1]):
        scores = _bilinear(logits[..., class_id], size)
        np.putmask(mask, scores > best, class_id)
        np.maximum(best, scores, out=best)
    return mask
