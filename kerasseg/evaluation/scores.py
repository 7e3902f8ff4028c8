"""The one evaluator, for Keras, FP32 and int8 models alike."""

import statistics
from dataclasses import dataclass

from kerasseg.data.dataset import Dataset
from kerasseg.evaluation.intervals import mean_interval
from kerasseg.evaluation.overlap import ImageScore
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL, find_protocol
from kerasseg.runtime.segmenter import Segmenter


@dataclass(frozen=True)
class Scores:
    """Means over images, the 95% interval of the Dice, and how they were computed."""

    dice: float
    dice_interval: tuple[float, float]
    iou: float
    images: tuple[ImageScore, ...]
    protocol: str
    arithmetic: str


def score_dataset(segmenter: Segmenter, data: Dataset, protocol: str = DEFAULT_PROTOCOL) -> Scores:
    images = tuple(find_protocol(protocol).score(segmenter, sample) for sample in data)
    dices = [image.dice for image in images]
    iou = statistics.fmean(image.iou for image in images)
    return Scores(
        statistics.fmean(dices), mean_interval(dices), iou, images, protocol, segmenter.arithmetic()
    )
