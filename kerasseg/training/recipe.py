"""Everything that defines one experiment."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras

from kerasseg import graph
from kerasseg.data.splits import Split
from kerasseg.errors import ModelError, SettingError
from kerasseg.resizing import DEFAULT_RESIZE, RESIZES
from kerasseg.training.batches import Augment


def check_positive(**values: float) -> None:
    for name, value in values.items():
        if not value > 0:
            raise SettingError(f"{name} must be above zero. Received: {value}")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What a recipe file's `recipe(data, ...)` function returns.

    Args:
        model: A functional model from RGB in 0..255, of a fixed size, to logits of that size.
        optimizer: Any Keras optimizer.
        loss: Any Keras loss on class ids and logits.
        split: The images to train on, to choose the checkpoint by, and to report on.
        epochs: The most passes over the training images.
        batch_size: Images in a step.
        augmentation: See `Batches`.
        patience: Stop after this many epochs without a better validation Dice. None never stops.
        resize: How images reach the model's size, in training and on the device.
        callbacks: Keras callbacks, run before kerasseg's own.
    """

    model: keras.Model
    optimizer: keras.optimizers.Optimizer
    loss: keras.losses.Loss
    split: Split
    epochs: int
    batch_size: int = 8
    augmentation: Augment | None = None
    patience: int | None = None
    resize: str = DEFAULT_RESIZE
    callbacks: Sequence[keras.callbacks.Callback] = ()

    def __post_init__(self) -> None:
        check_positive(epochs=self.epochs, batch_size=self.batch_size)
        if self.patience is not None:
            check_positive(patience=self.patience)
        if self.resize not in RESIZES:
            raise SettingError(f"resize must be {' or '.join(RESIZES)}. Received: {self.resize!r}")
        size, logits = graph.input_size(self.model), tuple(self.model.outputs[0].shape[1:3])
        if logits != size:
            raise ModelError(f"The model's logits are {logits} but its input is {size}.")
        graph.check_classes(self.model, len(self.split.train.classes))
        if self.batch_size == 1 and any(
            tuple(layer.input.shape[1:-1]) in ((), (1, 1))
            for layer in graph.flatten(self.model).layers
            if isinstance(layer, keras.layers.BatchNormalization)
        ):
            raise SettingError(
                "This model normalises pooled features over the batch, so batch_size must be "
                "at least 2."
            )
