"""Time a recipe on this machine, to see how much of it fits into a budget."""

import time
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import Any

import keras

from kerasseg.training.distribution import OneDevice
from kerasseg.training.loop import train
from kerasseg.training.recipe import Recipe, epochs_of

_IMAGES, _STEPS = 32, 16
# Saving, and a machine that does not keep its pace.
_SAVING_SECONDS, _MARGIN = 1.0, 1.03


@dataclass(frozen=True)
class Pace:
    """Seconds: until the first step, for each step, and for each epoch's validation."""

    start: float
    step: float
    epoch: float

    def seconds(self, epochs: int, steps_each: int) -> float:
        return self.start + _MARGIN * epochs * (steps_each * self.step + self.epoch)

    def epochs_within(self, seconds: float, steps_each: int) -> int:
        return int((seconds - self.start) / (self.seconds(1, steps_each) - self.start))

    def steps_within(self, seconds: float) -> int:
        """Return the most steps that fit and make whole epochs, or 0."""
        for steps in range(int(seconds / self.step), 0, -1):
            epochs, each = epochs_of(steps)
            if epochs * each == steps and self.seconds(epochs, each) <= seconds:
                return steps
        return 0


def measure_pace(recipe: Recipe, devices: OneDevice) -> Pace:
    """Train two short epochs on a few images. That spends the recipe: build another to use."""
    few, clock = recipe.split.train.spread(_IMAGES), _Clock()
    trial = replace(recipe, split=replace(recipe.split, train=few), callbacks=[clock])
    began = time.monotonic()
    trial.training_batches(0)
    decoding = (time.monotonic() - began) * len(recipe.split.train) / len(few)
    train(replace(trial, epochs=None, steps=1000, patience=None), None, 0, devices)
    step = fmean(after - before for before, after in pairwise(clock.steps))
    start = clock.steps[0] - began - 3 * step + decoding
    return Pace(start, step, clock.ended - clock.steps[-1] + _SAVING_SECONDS)


class _Clock(keras.callbacks.Callback):
    """The first epoch traces both graphs, and ends at once. The second is timed."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.epoch, self.steps = epoch, list[float]()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.steps.append(time.monotonic())
        self.model.stop_training = batch >= (_STEPS if self.epoch else 1)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.ended, self.model.stop_training = time.monotonic(), epoch > 0
