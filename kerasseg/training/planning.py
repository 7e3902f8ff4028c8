"""Choose the default recipe's settings from the training images."""

import math
from dataclasses import dataclass
from statistics import fmean

import cv2
import numpy as np

from kerasseg.cores import in_parallel
from kerasseg.data.dataset import Dataset
from kerasseg.evaluation.overlap import Overlap, present_classes
from kerasseg.resizing import Size, resize_image

# The side of a square of the input's area, and the logits' stride, from the cheapest up.
_WHOLE = ((184, 8), (184, 4), (288, 4), (288, 2))
_TILE, _SIDE_STEP = 192, 16
# A grid of logits is fine enough if the masks themselves come through it with this Dice.
_LEAST_DICE, _LEAST_TILE_DICE = 0.95, 0.98
_IMAGES_STUDIED, _MAP = 48, (32, 32)
_PASSES, _FEWEST_STEPS, _MOST_STEPS = 100, 1500, 20_000
_VALIDATION_PIXELS, _VALIDATION_IMAGES = 12_000_000, 300
# Only fine detail repays training the encoder's first layers, which take 2/5 of a step.
_FINE_OBJECTS = {"frozen_stride": 0, "learning_rate": 3e-3, "encoder_learning_rate": 1e-3}
# Objects keep a side if, in nearly all images, mirroring cuts their overlap with the others.
_MIRRORED_OVERLAP, _NEARLY_ALL, _FEWEST_COMPARED = 0.8, 0.85, 8


@dataclass(frozen=True)
class Plan:
    """Arguments for the default recipe, and the reasons for them."""

    arguments: dict[str, float]
    reasons: list[str]


def plan(train: Dataset) -> Plan:
    studied = train.spread(_IMAGES_STUDIED)
    sides = np.median([sample.size for sample in train], axis=0)
    wholes = [(_input_size(sides, side), stride) for side, stride in _WHOLE]
    grids = [(size[0] // stride, size[1] // stride) for size, stride in wholes]
    facts = in_parallel(lambda sample: _study(sample.mask, grids), studied)
    kept = [fmean(x) for x in zip(*(d for dices, _ in facts for d in dices), strict=True)]
    chosen = next((i for i, dice in enumerate(kept[:-1]) if dice >= _LEAST_DICE), None)
    # Tiles gain nothing where the largest input already holds the whole image.
    tiles = bool(kept) and chosen is None and sides.prod() > 1.3 * math.prod(wholes[-1][0])
    if tiles:
        size = _input_size(np.minimum(sides, _TILE), _TILE)
        stride = 4 if kept[-1] >= _LEAST_TILE_DICE else 2
        pieces = sides.prod() / math.prod(size)
        reason = f"Shrunk whole, the masks keep only Dice {kept[-2]:.2f}, so it works in tiles."
    else:
        chosen = chosen if chosen is not None else len(wholes) - 1 if kept else 0
        (size, stride), pieces = wholes[chosen], 1
        reason = f"Shrunk whole to {size[1]}x{size[0]}, the masks keep Dice " + (
            f"{kept[chosen]:.2f}." if kept else "1."
        )
    batch_size = 16 if stride == 8 and len(train) >= 100 else 8
    steps = np.clip(_PASSES * len(train) * pieces / batch_size, _FEWEST_STEPS, _MOST_STEPS)
    upright = not tiles and _keep_a_side([maps for _, maps in facts])
    colour = any(np.ptp(resize_image(x.image, _MAP), axis=-1).max() > 8 for x in studied.spread(8))
    most = int(_VALIDATION_PIXELS / sides.prod()) if tiles else _VALIDATION_IMAGES
    arguments = {
        **{"height": size[0], "width": size[1], "output_stride": stride, "tiles": bool(tiles)},
        **{"steps": int(round(steps, -2)), "batch_size": batch_size},
        **{"upright": upright, "colour": colour, "validation_images": max(4, most)},
        **(_FINE_OBJECTS if stride < 8 else {}),
    }
    return Plan(arguments, [reason, *["The objects keep a side, so nothing is flipped."] * upright])


def _input_size(sides: np.ndarray, side: int) -> Size:
    """Keep the images' aspect, and never enlarge them by more than rounding."""
    scaled = sides * min(1, side / math.sqrt(sides.prod()))
    height, width = (max(2, round(x / _SIDE_STEP)) * _SIDE_STEP for x in scaled.tolist())
    return height, width


def _study(mask: np.ndarray, grids: list[Size]) -> tuple[list[list[float]], dict[int, np.ndarray]]:
    """Give each class's Dice through each grid, and last through 1/4 size; and where it lies."""
    grids = [*grids, (max(1, mask.shape[0] // 4), max(1, mask.shape[1] // 4))]
    dices, maps = [], {}
    for class_id, true, _ in present_classes(mask, mask):
        levels = true.view(np.uint8) * np.uint8(255)
        shrunk = (cv2.resize(levels, grid[::-1], interpolation=cv2.INTER_AREA) for grid in grids)
        back = (cv2.resize(x, mask.shape[::-1]) > 127 for x in shrunk)
        dices.append([Overlap.of(true, x).dice for x in back])
        maps[class_id] = cv2.resize(levels, _MAP, interpolation=cv2.INTER_AREA) / 255
    return dices, maps


def _keep_a_side(maps: list[dict[int, np.ndarray]]) -> bool:
    """Tell whether some class overlaps itself in other images much less once it is mirrored."""

    for class_id in set().union(*maps):
        own = np.stack([x[class_id] for x in maps if class_id in x])
        others = own.sum(axis=0) - own
        plain, *mirrored = ((np.flip(own, axes) * others).sum((1, 2)) for axes in ((), 1, 2))
        losing = max(np.mean(x < _MIRRORED_OVERLAP * plain) for x in mirrored)
        if len(own) >= _FEWEST_COMPARED and losing > _NEARLY_ALL:
            return True
    return False
