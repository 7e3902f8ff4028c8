"""Keras metrics on logits, with the evaluator's conventions.

An image's score is the mean over the foreground classes present in its truth or prediction,
and 1 if there are none. The metric is the mean over images. Ignored pixels count nowhere.
"""

from typing import Any

import keras
from keras import ops

from kerasseg.data.masks import IGNORE
from kerasseg.targets import foreground_targets, one_hot_foreground, per_image_sum

__all__ = ["Dice", "IoU"]


class _Overlap(keras.metrics.Mean):
    def __init__(self, name: str, ignore: int | None, dtype: str | None) -> None:
        super().__init__(name=name, dtype=dtype)
        self.ignore = ignore
        # Keras's callbacks read this to tell which way is better.
        self._direction = "up"

    def _score(self, overlap: Any, total: Any) -> Any:
        raise NotImplementedError

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        y_true, logits = ops.convert_to_tensor(y_true), ops.convert_to_tensor(y_pred)
        channels = logits.shape[-1]
        targets, valid = foreground_targets(y_true, logits, self.ignore)
        ids = logits > 0 if channels == 1 else ops.argmax(logits, axis=-1, keepdims=True)
        predicted = one_hot_foreground(ops.cast(ids, "float32"), channels) * valid
        total = per_image_sum(predicted + targets)
        scores = self._score(per_image_sum(predicted * targets), ops.maximum(total, 1))
        present = ops.sum(ops.cast(total > 0, "float32"), axis=-1)
        means = ops.sum(scores, axis=-1) / ops.maximum(present, 1)
        super().update_state(ops.where(present > 0, means, 1.0), sample_weight)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "ignore": self.ignore}


@keras.saving.register_keras_serializable(package="kerasseg.metrics")
class Dice(_Overlap):
    """Mean per-image Dice."""

    def __init__(
        self, name: str = "dice", ignore: int | None = IGNORE, dtype: str | None = None
    ) -> None:
        super().__init__(name, ignore, dtype)

    def _score(self, overlap: Any, total: Any) -> Any:
        return 2 * overlap / total


@keras.saving.register_keras_serializable(package="kerasseg.metrics")
class IoU(_Overlap):
    """Mean per-image intersection over union."""

    def __init__(
        self, name: str = "iou", ignore: int | None = IGNORE, dtype: str | None = None
    ) -> None:
        super().__init__(name, ignore, dtype)

    def _score(self, overlap: Any, total: Any) -> Any:
        return overlap / (total - overlap)
