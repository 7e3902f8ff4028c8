"""How much of a predicted mask and its truth coincide."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import cv2
import numpy as np

from kerasseg.data.masks import IGNORE


@dataclass(frozen=True)
class Overlap:
    """Pixel counts of one class. A share of nothing is 0."""

    both: int
    true: int
    predicted: int

    @classmethod
    def of(cls, true: np.ndarray, predicted: np.ndarray) -> "Overlap":
        return cls(*(int(np.count_nonzero(x)) for x in (true & predicted, true, predicted)))

    @property
    def dice(self) -> float:
        return 2 * self.both / max(1, self.true + self.predicted)

    @property
    def iou(self) -> float:
        return self.both / max(1, self.true + self.predicted - self.both)

    @property
    def precision(self) -> float:
        return self.both / max(1, self.predicted)

    @property
    def recall(self) -> float:
        return self.both / max(1, self.true)


def present_classes(
    truth: np.ndarray, prediction: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield each foreground class in either uint8 (H, W) mask, with its two boolean masks.

    Pixels that are `IGNORE` in the truth are false in both.
    """
    prediction = prediction * (truth != IGNORE)
    counts = [cv2.calcHist([x], [0], None, [256], [0, 256]).ravel() for x in (truth, prediction)]
    for class_id in (np.flatnonzero(np.add(*counts)[1:IGNORE]) + 1).tolist():
        yield class_id, truth == class_id, prediction == class_id


def mean_dice(truth: np.ndarray, prediction: np.ndarray) -> float:
    """Average the Dice of the classes present in either mask. With none, it is 1."""
    classes = present_classes(truth, prediction)
    return fmean([Overlap.of(true, predicted).dice for _, true, predicted in classes] or [1])
