"""Losses on logits. Masks hold class ids; pixels equal to `ignore` count nowhere.

One logit means two classes through a sigmoid, and more mean a softmax. Each loss is computed
for each image and then averaged over the batch. Each takes `boundary_weight`: a pixel's weight is
1 plus that, times the share of its neighbourhood that has another label.
"""

from typing import Any

import keras
from keras import ops

from kerasseg.data.masks import IGNORE
from kerasseg.errors import SettingError
from kerasseg.targets import foreground_targets, per_image_sum

__all__ = ["Crossentropy", "Dice", "DiceCrossentropy"]

_SMOOTHING = 1e-6
_SQUARED_SMOOTHING = 4e-5


def _dice(targets: Any, weights: Any, logits: Any, squared: bool = False) -> Any:
    chances = ops.sigmoid(logits) if logits.shape[-1] == 1 else ops.softmax(logits)[..., 1:]
    overlap = per_image_sum(chances * targets * weights)
    total = per_image_sum(((ops.square(chances) if squared else chances) + targets) * weights)
    smoothing = _SQUARED_SMOOTHING if squared else _SMOOTHING
    return 1 - ops.mean((2 * overlap + smoothing) / (total + smoothing), axis=-1)


def _crossentropy(targets: Any, weights: Any, logits: Any, balanced: bool = False) -> Any:
    if balanced or logits.shape[-1] > 1:
        one_hot = ops.concatenate([1 - ops.sum(targets, axis=-1, keepdims=True), targets], axis=-1)
    if logits.shape[-1] == 1:
        losses = ops.softplus(logits) - logits * targets
    else:
        losses = -ops.sum(one_hot * ops.log_softmax(logits), axis=-1, keepdims=True)
    if balanced:
        # Each class's mean over the whole batch, written as one share for each image.
        pixels = ops.mean(per_image_sum(one_hot * weights), axis=0)
        shares = per_image_sum(losses * one_hot * weights) / ops.maximum(pixels, _SMOOTHING)
        return ops.mean(shares, axis=-1)
    return (per_image_sum(losses * weights) / ops.maximum(per_image_sum(weights), 1))[:, 0]


def _near_boundaries(targets: Any, valid: Any) -> Any:
    """Return (B, H, W, 1): the share of a pixel's 20 px neighbourhood that has another label."""

    def blurred(x: Any) -> Any:
        # A 20x20 pool at full size is slow, so this blurs cells of 4x4.
        cells = ops.average_pool(ops.pad(x, [[0, 0], [8, 8], [8, 8], [0, 0]]), 4, 4)
        return ops.image.resize(ops.average_pool(cells, 5, 1), ops.shape(x)[1:3])

    shares = blurred(targets) / ops.maximum(blurred(valid), _SMOOTHING)
    return ops.max(ops.abs(shares - targets), axis=-1, keepdims=True)


class _MaskLoss(keras.losses.Loss):
    def __init__(
        self, ignore: int | None = IGNORE, boundary_weight: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if boundary_weight < 0:
            raise SettingError(f"boundary_weight must not be negative. Received: {boundary_weight}")
        self.ignore = ignore
        self.boundary_weight = boundary_weight

    def _targets_and_weights(self, y_true: Any, logits: Any) -> tuple[Any, Any]:
        targets, weights = foreground_targets(y_true, logits, self.ignore)
        if self.boundary_weight:
            weights = weights * (1 + self.boundary_weight * _near_boundaries(targets, weights))
        return targets, weights

    def get_config(self) -> dict[str, Any]:
        own = {"ignore": self.ignore, "boundary_weight": self.boundary_weight}
        return {**super().get_config(), **own}


@keras.saving.register_keras_serializable(package="kerasseg.losses")
class Dice(_MaskLoss):
    """One minus the soft Dice of each image, averaged over its foreground classes."""

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return _dice(*self._targets_and_weights(y_true, y_pred), y_pred)


@keras.saving.register_keras_serializable(package="kerasseg.losses")
class Crossentropy(_MaskLoss):
    """Cross-entropy, averaged over each image's labelled pixels."""

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return _crossentropy(*self._targets_and_weights(y_true, y_pred), y_pred)


@keras.saving.register_keras_serializable(package="kerasseg.losses")
class DiceCrossentropy(_MaskLoss):
    """The weighted sum of `Dice` and `Crossentropy`. The defaults are the BiSe-UNet paper's.

    The BiUNet authors' loss sets both switches: `squared` squares the terms of Dice's denominator,
    and `balanced` gives each class, over the whole batch, an equal share of the cross-entropy.
    """

    def __init__(
        self,
        dice_weight: float = 0.5,
        crossentropy_weight: float = 0.5,
        *,
        squared: bool = False,
        balanced: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if min(dice_weight, crossentropy_weight) < 0 or dice_weight + crossentropy_weight == 0:
            raise SettingError(
                "The weights must not be negative, nor both zero. Received: "
                f"dice_weight={dice_weight}, crossentropy_weight={crossentropy_weight}"
            )
        self.dice_weight = dice_weight
        self.crossentropy_weight = crossentropy_weight
        self.squared = squared
        self.balanced = balanced

    def call(self, y_true: Any, y_pred: Any) -> Any:
        targets, weights = self._targets_and_weights(y_true, y_pred)
        dice = _dice(targets, weights, y_pred, self.squared)
        crossentropy = _crossentropy(targets, weights, y_pred, self.balanced)
        return self.dice_weight * dice + self.crossentropy_weight * crossentropy

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "dice_weight": self.dice_weight,
            "crossentropy_weight": self.crossentropy_weight,
            "squared": self.squared,
            "balanced": self.balanced,
        }
