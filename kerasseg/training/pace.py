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

_IMAGES, _STEPS = 32, 12
# Saving, and a machine that does not keep its pace.
_SAVING_SECONDS, _MARGIN = 1.0, 1.05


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
    own = {"split": replace(recipe.split, train=few), "epochs": None, "steps": 2 * _STEPS}
    trial = _Trial(**{**vars(recipe), **own, "patience": None, "callbacks": [clock]})
    began = time.monotonic()
    trial.training_batches(0)
    decoding = (time.monotonic() - began) * len(recipe.split.train) / len(few)
    train(trial, None, 0, devices)
    step = fmean(after - before for before, after in pairwise(clock.steps))
    scoring = clock.ended - clock.steps[-1]
    start = clock.steps[0] - began - (_STEPS + 1) * step - scoring + decoding
    return Pace(start, step, scoring + _SAVING_SECONDS)


class _Trial(Recipe):
    def length(self) -> tuple[int, int]:
        return 2, _STEPS


class _Clock(keras.callbacks.Callback):
    """The first epoch traces both graphs. The second is timed."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.steps: list[float] = []

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.steps.append(time.monotonic())

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.ended = time.monotonic()
