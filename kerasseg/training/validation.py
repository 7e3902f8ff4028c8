"""Validate the float32 model that will be saved, not the one that is training."""

import statistics

import keras

from kerasseg import metrics
from kerasseg.data.cache import PairCache
from kerasseg.evaluation.overlap import mean_dice, present_classes
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.saving import float32_copy
from kerasseg.training.recipe import Recipe


class Validator:
    """`model` is a plain copy of the recipe's, on one device."""

    def __init__(self, recipe: Recipe) -> None:
        self.model: keras.Model = float32_copy(recipe.model)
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
            self.model.compile(loss=recipe.loss, metrics=[metrics.Dice()])

    def scores(self) -> dict[str, float]:
        """Score at the network's size or, with crops, whole images as the device will."""
        if self._in_tiles:
            pairs = (self._pairs[index] for index in range(len(self._pairs)))
            dices = (mean_dice(mask, self._segmenter(image)) for image, mask in pairs)
            return {"val_dice": statistics.fmean(dices)}
        logs = self.model.evaluate(self._batches, verbose=0, return_dict=True)
        return {f"val_{name}": float(value) for name, value in logs.items()}

    def predicts_nothing(self) -> bool:
        """Tell whether the validation images hold objects, and the model marks no pixel."""
        if any(self._segmenter(sample.image).any() for sample in self._data):
            return False
        return any(list(present_classes(mask, mask)) for mask in (x.mask for x in self._data))
