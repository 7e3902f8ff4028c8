"""Learning-rate schedules, counted in the steps that the runner will take."""

import keras

from kerasseg.data.dataset import Dataset
from kerasseg.training.batches import steps_per_epoch
from kerasseg.training.recipe import check_positive


def cosine_schedule(
    peak: float, train: Dataset, *, epochs: int, batch_size: int, warmup: float = 0.03
) -> keras.optimizers.schedules.LearningRateSchedule:
    """Rise to `peak` over the first `warmup` share of the run, then fall along a cosine."""
    check_positive(learning_rate=peak, epochs=epochs, batch_size=batch_size)
    steps = epochs * steps_per_epoch(len(train), batch_size)
    rising = max(1, round(steps * warmup))
    return keras.optimizers.schedules.CosineDecay(
        peak / 10, max(1, steps - rising), alpha=0.01, warmup_target=peak, warmup_steps=rising
    )
