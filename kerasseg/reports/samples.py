"""Pictures of a few test images with each model's mask."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from kerasseg.data.dataset import Dataset
from kerasseg.evaluation.scores import Scores
from kerasseg.runtime.drawing import thumbnail
from kerasseg.runtime.segmenter import Segmenter

_EACH = 3
_LONGEST_SIDE = 400


def draw_samples(
    data: Dataset, segmenters: Mapping[str, Segmenter], before: Scores, after: Scores
) -> list[dict[str, Any]]:
    """Draw the images that lose most from `before` to `after`, the worst, and the median one."""
    old, new = (np.array([image.dice for image in scores.images]) for scores in (before, after))
    by_dice, by_change = np.argsort(new, kind="stable"), np.argsort(new - old, kind="stable")
    chosen = {int(index): "Large loss" for index in by_change[:_EACH] if new[index] < old[index]}
    for index in by_dice[:_EACH].tolist():
        chosen.setdefault(index, "Low Dice")
    chosen.setdefault(int(by_dice[len(new) // 2]), "For comparison, the median")
    rows = []
    for index, reason in chosen.items():
        image = data[index].image
        pictures = {name: _jpeg(image, segment(image)) for name, segment in segmenters.items()}
        truth = _jpeg(image, data[index].mask)
        rows.append({"index": index, "reason": reason, "truth": truth, "pictures": pictures})
    return rows


def _jpeg(image: np.ndarray, mask: np.ndarray) -> str:
    file = io.BytesIO()
    thumbnail(image, mask, _LONGEST_SIDE).save(file, "JPEG", quality=85)
    return base64.b64encode(file.getvalue()).decode()
