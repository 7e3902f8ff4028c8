"""How far a predicted outline lies from the true one, in pixels."""

import math

import cv2
import numpy as np

BOUNDARY_TOLERANCE = 2
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def surface_scores(true: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """Return the HD95 and the boundary F-score of two boolean (H, W) masks, not both empty.

    As in MONAI, an outline is the pixels that touch the outside by a side, and HD95 is the larger
    of the two directed 95th percentiles. Where one mask is empty it is the image's diagonal, so
    that missing an object never improves a mean.
    """
    if not (true.any() and predicted.any()):
        return math.hypot(*true.shape), 0.0
    left, top, width, height = cv2.boundingRect((true | predicted).view(np.uint8))
    ours, theirs = (_outline(x[top : top + height, left : left + width]) for x in (predicted, true))
    distances = _distances(ours, theirs), _distances(theirs, ours)
    precision, recall = (float(np.mean(x <= BOUNDARY_TOLERANCE)) for x in distances)
    f_score = 2 * precision * recall / (precision + recall or 1)
    return max(float(np.percentile(x, 95)) for x in distances), f_score


def _outline(mask: np.ndarray) -> np.ndarray:
    pixels = mask.astype(np.uint8)
    inside = cv2.erode(pixels, _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return pixels > inside


def _distances(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    away = (~outline).view(np.uint8)
    return np.asarray(cv2.distanceTransform(away, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[points])
