"""Validate the float32 model that will be saved, not the one that is training."""

import statistics

import keras

from kerasseg import graph
from kerasseg.cores import ahead
from kerasseg.data.cache import PairCache
from kerasseg.evaluation.overlap import mean_dice, present_classes
from kerasseg.resizing import logits_to_mask
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.saving import float32_copy
from kerasseg.training.fast_norms import folded_norms
from kerasseg.training.recipe import Recipe


class Validator:
    """`model` is a plain copy of the recipe's, on one device and with no layer frozen."""

    def __init__(self, recipe: Recipe) -> None:
        self.model: keras.Model = float32_copy(recipe.model)
        for layer in self.model._flatten_layers():
            layer.trainable = True
        self._folded = folded_norms(graph.flatten(self.model))
        self.metadata = self.model.kerasseg_metadata = recipe.metadata()
        self._data = recipe.split.val.spread(recipe.validation_images or len(recipe.split.val))
        self._segmenter, self._in_tiles = Segmenter(self.model), bool(recipe.crops)
        if self._in_tiles:
            self._pairs = PairCache((sample.image, sample.mask) for sample in self._data)
        else:
            # No batch may hold one image alone: see `lone_images_are_slow`.
            sizes = range(max(2, recipe.batch_size), len(self._data))
            size = next((x for x in sizes if len(self._data) % x != 1), len(self._data))
            self._batches = recipe.batches(self._data, size)
            self._loss = keras.losses.get(recipe.loss)

    def scores(self) -> dict[str, float]:
        """Score at the network's size or, with crops, whole images as the device will."""
        with graph.calls_replaced(self._folded):
            return self._scores()

    def _scores(self) -> dict[str, float]:
        if self._in_tiles:
            pairs = (self._pairs[index] for index in range(len(self._pairs)))
            dices = (mean_dice(mask, self._segmenter(image)) for image, mask in pairs)
            return {"val_dice": statistics.fmean(dices)}
        # Compiling it for `evaluate` would put the loss into the saved file.
        loss, scores = 0.0, list[float]()
        batches = map(self._batches.__getitem__, range(len(self._batches)))
        for logits, masks in ahead(
            (self.model.predict_on_batch(x.astype("float32")), y) for x, y in batches
        ):
            loss += len(masks) * float(keras.ops.mean(self._loss(masks, logits)))
            scores += map(mean_dice, masks, (logits_to_mask(x, x.shape[:2]) for x in logits))
        return {"val_dice": statistics.fmean(scores), "val_loss": loss / len(scores)}

    def predicts_nothing(self) -> bool:
        """Tell whether the validation images hold objects, and the model marks no pixel."""
        if any(self._segmenter(sample.image).any() for sample in self._data):
            return False
        return any(list(present_classes(mask, mask)) for mask in (x.mask for x in self._data))
