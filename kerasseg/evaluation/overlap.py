"""Dice and IoU of one predicted mask."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from kerasseg.data.masks import IGNORE


@dataclass(frozen=True)
class ImageScore:
    """Means over the foreground classes present in the truth or the prediction; 1 if none is."""

    name: str
    dice: float
    iou: float


def score_image(name: str, truth: np.ndarray, prediction: np.ndarray) -> ImageScore:
    """Score uint8 (H, W) class ids. Pixels that are `IGNORE` in the truth count nowhere."""
    valid = truth != IGNORE
    dices: list[float] = []
    ious: list[float] = []
    for class_id in range(1, max(truth.max(where=valid, initial=0), prediction.max()) + 1):
        true, predicted = truth == class_id, (prediction == class_id) & valid
        if total := np.count_nonzero(true) + np.count_nonzero(predicted):
            overlap = np.count_nonzero(true & predicted)
            dices.append(float(2 * overlap / total))
            ious.append(float(overlap / (total - overlap)))
    return ImageScore(name, fmean(dices or [1]), fmean(ious or [1]))
