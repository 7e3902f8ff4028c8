"""Masks as pictures."""

import colorsys

import cv2
import numpy as np
from PIL import Image

from kerasseg.data.masks import IGNORE
from kerasseg.resizing import resize_image, resize_mask

_GOLDEN_RATIO = 0.618034
# Hues a golden step apart stay distinct for any class count. The first is green, which no
# tissue is.
_HUES = [(1 / 3 + _GOLDEN_RATIO * index) % 1 for index in range(IGNORE - 1)]
PALETTE = np.array(
    [(0, 0, 0), *(colorsys.hsv_to_rgb(hue, 0.9, 255) for hue in _HUES), (128, 128, 128)]
).astype(np.uint8)


def mask_picture(mask: np.ndarray) -> Image.Image:
    """Make a palette image: its pixel values are the class ids, and a viewer shows colours."""
    picture = Image.fromarray(mask)
    picture.putpalette(PALETTE.tobytes())
    return picture


def overlay(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Tint and outline each object of a uint8 (H, W) mask on a uint8 (H, W, 3) RGB image."""
    colours = cv2.applyColorMap(mask, PALETTE[:, np.newaxis])
    width = 2 * max(1, max(mask.shape) // 300) + 1
    outline = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((width, width), np.uint8))
    drawn = cv2.copyTo(colours, outline, cv2.addWeighted(image, 0.75, colours, 0.25, 0))
    return cv2.copyTo(drawn, mask, image.copy())


def thumbnail(image: np.ndarray, mask: np.ndarray, longest_side: int) -> Image.Image:
    """Resize a pair, keeping its shape, and then draw the overlay, so that outlines stay crisp."""
    height, width = (max(1, side * longest_side // max(mask.shape)) for side in mask.shape)
    size = height, width
    return Image.fromarray(overlay(resize_image(image, size), resize_mask(mask, size)))
