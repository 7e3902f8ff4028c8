"""Every figure of one predicted mask."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from kerasseg.evaluation.lesions import Lesion, lesion_scores
from kerasseg.evaluation.overlap import Overlap, present_classes
from kerasseg.evaluation.surfaces import surface_scores

# Each figure, with its value for an image that is rightly found to be empty.
PERFECT = {"dice": 1, "iou": 1, "precision": 1, "recall": 1, "hd95": 0, "boundary_f": 1}


@dataclass(frozen=True, kw_only=True)
class Figures:
    """`hd95` is in pixels. The rest are from 0 to 1."""

    dice: float
    iou: float
    precision: float
    recall: float
    hd95: float
    boundary_f: float


@dataclass(frozen=True, kw_only=True)
class ClassScore(Figures):
    """One class in one image. `lesions` holds each true region's pixels and Dice."""

    class_id: int
    lesions: tuple[Lesion, ...]


@dataclass(frozen=True, kw_only=True)
class ImageScore(Figures):
    """Means over `classes`: the foreground classes present in the truth or the prediction."""

    name: str
    patient: str | None
    classes: tuple[ClassScore, ...]


def score_image(
    name: str, truth: np.ndarray, prediction: np.ndarray, patient: str | None = None
) -> ImageScore:
    """Score uint8 (H, W) class ids. Pixels that are `IGNORE` in the truth count nowhere."""
    classes = tuple(_score_class(*masks) for masks in present_classes(truth, prediction))
    means = {
        figure: fmean([getattr(score, figure) for score in classes] or [perfect])
        for figure, perfect in PERFECT.items()
    }
    return ImageScore(name=name, patient=patient, classes=classes, **means)


def _score_class(class_id: int, true: np.ndarray, predicted: np.ndarray) -> ClassScore:
    overlap = Overlap.of(true, predicted)
    hd95, boundary_f = surface_scores(true, predicted)
    return ClassScore(
        class_id=class_id,
        dice=overlap.dice,
        iou=overlap.iou,
        precision=overlap.precision,
        recall=overlap.recall,
        hd95=hd95,
        boundary_f=boundary_f,
        lesions=lesion_scores(true, predicted),
    )
