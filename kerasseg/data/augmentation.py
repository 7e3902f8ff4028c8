"""Random changes to a training image and its mask."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from kerasseg.data.masks import IGNORE
from kerasseg.input_ranges import LUMA

Pair = tuple[np.ndarray, np.ndarray]
Augment = Callable[[np.ndarray, np.ndarray, np.random.Generator], Pair]


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Geometry as one warp, then colour as one matrix. The defaults are the BiSe-UNet paper's.

    Args:
        flips: Mirror each axis half of the time.
        turns: Turn by 90, 180 or 270 degrees half of the time; by 180 only if not square.
        rotation: The largest further rotation, in degrees.
        zoom: The largest factor by which the picture grows or shrinks.
        stretch: The largest factor by which the aspect ratio changes.
        shift: The largest shift, as a share of the side.
        outside: The label of the black pixels that a warp brings in.
        contrast: The largest change of gain, as a share.
        brightness: The largest offset, in grey levels.
        saturation: The largest change of saturation, as a share.
        tint: The largest change of each channel's own gain, as a share.
        colour_chance: How often the four colour changes apply.
        blur: The largest Gaussian sigma in pixels, applied a quarter of the time.
    """

    flips: bool = True
    turns: bool = True
    rotation: float = 0.0
    zoom: float = 1.0
    stretch: float = 1.0
    shift: float = 0.0
    outside: int = IGNORE
    contrast: float = 0.2
    brightness: float = 15.0
    saturation: float = 0.0
    tint: float = 0.0
    colour_chance: float = 0.5
    blur: float = 0.0

    def __call__(self, image: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> Pair:
        """Return a changed uint8 (H, W, 3) image and its uint8 (H, W) mask."""
        height, width = mask.shape
        warp = self._warp(height, width, rng)
        if rng.random() < self.colour_chance:
            image = cv2.transform(image, self._colour(rng))
        image = cv2.warpAffine(image, warp, (width, height), flags=cv2.INTER_LINEAR)
        mask = cv2.warpAffine(
            mask, warp, (width, height), flags=cv2.INTER_NEAREST, borderValue=(self.outside,)
        )
        if self.blur and rng.random() < 0.25:
            image = cv2.GaussianBlur(image, (0, 0), self.blur * rng.uniform(0.25, 1))
        return image, mask

    def _warp(self, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
        degrees = rng.uniform(-self.rotation, self.rotation)
        if self.turns and rng.random() < 0.5:
            degrees += 90 * int(rng.integers(1, 4)) if height == width else 180
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        aspect = self.stretch ** (rng.uniform(-0.5, 0.5) * np.array([1, -1]))
        scales = self.zoom ** rng.uniform(-1, 1) * aspect
        if self.flips:
            scales *= rng.choice([-1, 1], 2)
        linear = np.array([[cos, -sin], [sin, cos]]) * scales
        sides = np.array([width, height])
        centre = (sides - 1) / 2
        moved = centre + sides * rng.uniform(-self.shift, self.shift, 2)
        return np.column_stack([linear, moved - linear @ centre])

    def _colour(self, rng: np.random.Generator) -> np.ndarray:
        saturation = 1 + rng.uniform(-self.saturation, self.saturation)
        mixing = saturation * np.eye(3) + (1 - saturation) * LUMA
        gain = 1 + rng.uniform(-self.contrast, self.contrast)
        tints = 1 + rng.uniform(-self.tint, self.tint, (3, 1))
        offset = np.full(3, rng.uniform(-self.brightness, self.brightness))
        return np.column_stack([gain * tints * mixing, offset])


def biunet_augmentation(image: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> Pair:
    """The BiUNet authors': a quarter turn and a flip (1/2), a small rotation (1/4), or nothing."""
    height, width = mask.shape
    if rng.random() < 0.5:
        turns = int(rng.integers(4)) if height == width else 2 * int(rng.integers(2))
        axis = int(rng.integers(2))
        return np.flip(np.rot90(image, turns), axis), np.flip(np.rot90(mask, turns), axis)
    if rng.random() < 0.5:
        centre = ((width - 1) / 2, (height - 1) / 2)
        warp = cv2.getRotationMatrix2D(centre, int(rng.integers(-20, 20)), 1)
        image, mask = (
            cv2.warpAffine(x, warp, (width, height), flags=cv2.INTER_NEAREST) for x in (image, mask)
        )
    return image, mask


# For images from other scopes and hospitals: other angles, scales, shapes, colours and focus,
# and black borders.
STRONG = Augmentation(
    rotation=90,
    zoom=1.5,
    stretch=1.4,
    shift=0.15,
    outside=0,
    contrast=0.3,
    brightness=20,
    saturation=0.35,
    tint=0.12,
    colour_chance=0.8,
    blur=1.5,
)
