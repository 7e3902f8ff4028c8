"""Pictures of a few test images with each model's mask."""

import base64
import io
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from PIL import Image

from kerasseg.data.dataset import Dataset
from kerasseg.evaluation.scores import Scores
from kerasseg.resizing import resize_image, resize_mask
from kerasseg.runtime.drawing import overlay

_RANKS = {"Worst": 0, "Lower quartile": 0.25, "Median": 0.5, "Upper quartile": 0.75, "Best": 1}
_LONGEST_SIDE = 320


def draw_samples(
    data: Dataset, segmenters: Mapping[str, Callable[[np.ndarray], np.ndarray]], ranking: Scores
) -> list[dict[str, Any]]:
    """Draw the images at fixed ranks of Dice, so that the choice cannot flatter the model."""
    order = np.argsort([image.dice for image in ranking.images], kind="stable")
    chosen = {int(order[round(rank * (len(order) - 1))]): label for label, rank in _RANKS.items()}
    rows = []
    for index, label in chosen.items():
        image = data[index].image
        masks = {name: segment(image) for name, segment in segmenters.items()}
        masks["truth"] = data[index].mask
        pictures = {name: _jpeg(image, mask) for name, mask in masks.items()}
        rows.append({"index": index, "rank": label, "pictures": pictures})
    return rows


def _jpeg(image: np.ndarray, mask: np.ndarray) -> str:
    height, width = (max(1, side * _LONGEST_SIDE // max(mask.shape)) for side in mask.shape)
    drawn = overlay(resize_image(image, (height, width)), resize_mask(mask, (height, width)))
    file = io.BytesIO()
    Image.fromarray(drawn).save(file, "JPEG", quality=85)
    return base64.b64encode(file.getvalue()).decode()
