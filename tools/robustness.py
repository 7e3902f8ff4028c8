"""Dice on Kvasir-SEG's validation images, changed as another endoscope might change them.

python tools/robustness.py DATA MODEL.tflite...
"""

import sys
from collections.abc import Callable
from statistics import fmean

import cv2
import numpy as np

import kerasseg
from kerasseg.data.augmentation import Pair
from kerasseg.evaluation.image_scores import score_image
from kerasseg.resizing import pad_to, resize_image, resize_mask

Change = Callable[[np.ndarray, np.ndarray], Pair]


def look(change: Callable[[np.ndarray], np.ndarray]) -> Change:
    return lambda image, mask: (change(image), mask)


def bordered(rows: float, columns: float) -> Change:
    def change(image: np.ndarray, mask: np.ndarray) -> Pair:
        before = (np.array(mask.shape) * (rows, columns)).astype(int)
        size = tuple(mask.shape + 2 * before)
        return pad_to(image, size, before, 0), pad_to(mask, size, before, 0)

    return change


def small_jpeg(image: np.ndarray, mask: np.ndarray) -> Pair:
    file = cv2.imencode(".jpg", resize_image(image, (288, 384)), (cv2.IMWRITE_JPEG_QUALITY, 40))[1]
    return cv2.imdecode(file, cv2.IMREAD_COLOR), resize_mask(mask, (288, 384))


CHANGES: dict[str, Change] = {
    "None": look(lambda x: x),
    "Gain 0.6": look(lambda x: cv2.convertScaleAbs(x, alpha=0.6)),
    "Yellow cast": look(lambda x: cv2.transform(x, np.diag([1.0, 1.1, 0.7]))),
    "Blur, sigma 1.5 px": look(lambda x: cv2.GaussianBlur(x, (0, 0), 1.5)),
    "Blur, sigma 3 px": look(lambda x: cv2.GaussianBlur(x, (0, 0), 3)),
    "Sharpened": look(lambda x: cv2.addWeighted(x, 2, cv2.GaussianBlur(x, (0, 0), 3), -1, 0)),
    "384x288, JPEG quality 40": small_jpeg,
    "Black borders, 2/3 scale": bordered(0.25, 0.25),
    "Side bars, to 16:9": bordered(0, 0.27),
}

if __name__ == "__main__":
    val = kerasseg.random_split(kerasseg.load_dataset(sys.argv[1]), as_published=True).val
    pairs = [(sample.image, sample.mask) for sample in val]
    segmenters = [kerasseg.Segmenter(path) for path in sys.argv[2:]]
    for name, change in CHANGES.items():
        changed = [change(*pair) for pair in pairs]
        dices = (
            fmean(score_image("", mask, segment(image)).dice for image, mask in changed)
            for segment in segmenters
        )
        print(f"{name:26}", *(f"{dice:.3f}" for dice in dices))
