"""The one evaluator, for Keras, FP32 and int8 models alike."""

from dataclasses import dataclass
from functools import partial
from statistics import fmean

from kerasseg.cores import in_parallel
from kerasseg.data.dataset import Dataset
from kerasseg.evaluation.image_scores import PERFECT, Figures, ImageScore
from kerasseg.evaluation.intervals import mean_intervals
from kerasseg.evaluation.overlap import mean_dice
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL, find_protocol
from kerasseg.runtime.segmenter import Segmenter


@dataclass(frozen=True, kw_only=True)
class Scores(Figures):
    """Means over images, the 95% interval of the Dice, and how they were computed.

    `false_alarms` counts the `empty_images`, those with no true object, in which one was predicted.
    """

    dice_interval: tuple[float, float]
    lesions: int
    lesions_missed: int
    empty_images: int
    false_alarms: int
    images: tuple[ImageScore, ...]
    protocol: str
    arithmetic: str


def score_dataset(segmenter: Segmenter, data: Dataset, protocol: str = DEFAULT_PROTOCOL) -> Scores:
    images = tuple(in_parallel(partial(find_protocol(protocol).score, segmenter), data))
    lesions = [dice for image in images for score in image.classes for _, dice in score.lesions]
    empty = [image for image in images if not any(score.lesions for score in image.classes)]
    (interval,) = mean_intervals([[x.dice] for x in images], [x.patient for x in images])
    return Scores(
        **{figure: fmean(getattr(image, figure) for image in images) for figure in PERFECT},
        dice_interval=interval,
        lesions=len(lesions),
        lesions_missed=lesions.count(0),
        empty_images=len(empty),
        false_alarms=sum(bool(image.classes) for image in empty),
        images=images,
        protocol=protocol,
        arithmetic=segmenter.arithmetic(),
    )


def image_dices(segmenter: Segmenter, data: Dataset) -> list[float]:
    """Return each image's Dice alone, which is several times as quick as all its figures."""
    return in_parallel(lambda sample: mean_dice(sample.mask, segmenter(sample.image)), data)
