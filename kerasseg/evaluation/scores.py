"""The one evaluator, for Keras, FP32 and int8 models alike."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kerasseg.data.dataset import Dataset
from kerasseg.evaluation.intervals import mean_interval
from kerasseg.evaluation.overlap import ImageScore, score_image


@dataclass(frozen=True)
class Scores:
    """Means over images, each scored at its original size, and the 95% interval of the Dice."""

    dice: float
    dice_interval: tuple[float, float]
    iou: float
    images: tuple[ImageScore, ...]


def score_dataset(segment: Callable[[np.ndarray], np.ndarray], data: Dataset) -> Scores:
    images = tuple(score_image(sample.name, sample.mask, segment(sample.image)) for sample in data)
    dices = [image.dice for image in images]
    iou = statistics.fmean(image.iou for image in images)
    return Scores(statistics.fmean(dices), mean_interval(dices), iou, images)
