"""Learning-rate schedules, counted in the steps that the runner will take."""

import math
from typing import Any

import keras
from keras import ops

from kerasseg.data.dataset import Dataset
from kerasseg.training.batches import steps_per_epoch
from kerasseg.training.recipe import check_positive


def cosine_schedule(
    peak: float,
    train: Dataset | None = None,
    *,
    epochs: int = 0,
    batch_size: int = 0,
    crops: int | None = None,
    steps: int = 0,
    warmup: float = 0.03,
) -> keras.optimizers.schedules.LearningRateSchedule:
    """Rise to `peak` over the first `warmup` share of the run, then fall along a cosine.

    Give the run's length as `steps`, or as the training images with `epochs` and `batch_size`.
    """
    if train is not None:
        check_positive(epochs=epochs, batch_size=batch_size)
        steps = epochs * steps_per_epoch(len(train), batch_size, crops)
    check_positive(learning_rate=peak, steps=steps)
    rising = max(1, round(steps * warmup))
    return keras.optimizers.schedules.CosineDecay(
        peak / 10, max(1, steps - rising), alpha=0.01, warmup_target=peak, warmup_steps=rising
    )


def warm_restarts(
    peak: float,
    train: Dataset,
    *,
    epochs: int,
    batch_size: int,
    crops: int | None = None,
    first_period: int = 10,
    floor: float = 1e-5,
) -> keras.optimizers.schedules.LearningRateSchedule:
    """The BiUNet authors' schedule: cosines of 10, 20, 40... epochs, stepped once an epoch."""
    check_positive(
        learning_rate=peak, epochs=epochs, batch_size=batch_size, first_period=first_period
    )
    rates: list[float] = []
    period = first_period
    while len(rates) < epochs:
        heights = ((1 + math.cos(math.pi * epoch / period)) / 2 for epoch in range(period))
        rates += [floor + (peak - floor) * height for height in heights]
        period *= 2
    return _ByEpoch(rates[:epochs], steps_per_epoch(len(train), batch_size, crops))


@keras.saving.register_keras_serializable(package="kerasseg")
class _ByEpoch(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, rates: list[float], steps: int) -> None:
        self.rates, self.steps = rates, steps

    def __call__(self, step: Any) -> Any:
        epoch = ops.minimum(ops.cast(step, "int32") // self.steps, len(self.rates) - 1)
        return ops.take(ops.convert_to_tensor(self.rates, "float32"), epoch)

    def get_config(self) -> dict[str, Any]:
        return {"rates": self.rates, "steps": self.steps}
