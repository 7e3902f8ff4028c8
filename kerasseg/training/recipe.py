"""Everything that defines one experiment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras

from kerasseg import graph
from kerasseg.adapting import as_logits
from kerasseg.data.dataset import Dataset
from kerasseg.data.splits import Split
from kerasseg.errors import ModelError, SettingError
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL, find_protocol
from kerasseg.metadata import Metadata, extended_split
from kerasseg.resizing import DEFAULT_MASK_RESIZE, DEFAULT_RESIZE, MASK_RESIZES, RESIZES
from kerasseg.runtime.tiling import check_overlap
from kerasseg.training.batches import Batches, steps_per_epoch

_EPOCHS, _SHORTEST_EPOCH, _LONGEST_EPOCH = 12, 25, 250


def epochs_of(steps: int) -> tuple[int, int]:
    """Cut a number of steps into (epochs, steps in each), which may add up to a few more."""
    epochs = max(1, min(_EPOCHS, steps // _SHORTEST_EPOCH), -(-steps // _LONGEST_EPOCH))
    return epochs, -(-steps // epochs)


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
        steps: The number of batches, in place of `epochs`. An epoch is then at most 250 of them.
        batch_size: Images in a step.
        augmentation: See `Batches`.
        patience: Stop after this many epochs without a better validation Dice. None never stops.
        validation_images: Validate on at most this many, spread over the split.
        resize: How images reach the model's size, in training and on the device.
        mask_resize: How masks reach it: nearest, or thick as in the BiUNet paper.
        crops: Keep the images' own resolution. An epoch has this many random crops of the model's
            size from each image, and validation, scoring and the device work in tiles.
        tile_overlap: With `crops`, the pixels that tiles share. The default is 1/8 of a side.
        protocol: How the run's report scores the test images. See `kerasseg.evaluate`.
        callbacks: Keras callbacks, run before kerasseg's own.
    """

    model: keras.Model
    optimizer: keras.optimizers.Optimizer
    loss: keras.losses.Loss
    split: Split
    epochs: int | None = None
    steps: int | None = None
    batch_size: int = 8
    augmentation: Any = None
    patience: int | None = None
    validation_images: int | None = None
    resize: str = DEFAULT_RESIZE
    mask_resize: str = DEFAULT_MASK_RESIZE
    crops: int | None = None
    tile_overlap: int | None = None
    protocol: str = DEFAULT_PROTOCOL
    callbacks: Sequence[keras.callbacks.Callback] = ()

    def __post_init__(self) -> None:
        if (self.epochs is None) == (self.steps is None):
            raise SettingError("A recipe needs either epochs or steps.")
        for name in ("epochs", "steps", "batch_size", "patience", "validation_images", "crops"):
            if getattr(self, name) is not None:
                check_positive(**{name: getattr(self, name)})
        for name, known in {"resize": [*RESIZES], "mask_resize": [*MASK_RESIZES]}.items():
            if (value := getattr(self, name)) not in known:
                raise SettingError(f"{name} must be {' or '.join(known)}. Received: {value!r}")
        find_protocol(self.protocol)
        size, logits = graph.input_size(self.model), tuple(self.model.outputs[0].shape[1:3])
        if logits != size:
            raise ModelError(f"The model's logits are {logits} but its input is {size}.")
        if as_logits(self.model) is not self.model:
            raise ModelError(
                "The model must return logits, and this one returns probabilities. "
                "kerasseg.adapt(model) takes off its last activation."
            )
        if self.tile_overlap is not None:
            if not self.crops:
                raise SettingError("tile_overlap is for a model that trains on crops. Set crops.")
            check_overlap(self.tile_overlap, size)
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

    def length(self) -> tuple[int, int]:
        """Return the most epochs, and the steps in each."""
        if self.epochs:
            return self.epochs, steps_per_epoch(len(self.split.train), self.batch_size, self.crops)
        return epochs_of(self.steps or 1)

    def batches(self, data: Dataset, batch_size: int, **options: Any) -> Batches:
        sizes = graph.input_size(self.model), batch_size
        return Batches(data, *sizes, resize=self.resize, mask_resize=self.mask_resize, **options)

    def training_batches(self, seed: int, shard: tuple[int, int] = (0, 1)) -> Batches:
        return self.batches(
            self.split.train,
            self.batch_size,
            shuffle=True,
            augmentation=self.augmentation,
            crops=self.crops,
            steps=self.steps and self.length()[1],
            seed=seed,
            shard=shard,
        )

    def seen_before(self) -> int:
        """Count the test images that trained or chose the model that this one starts from."""
        earlier = self._ancestors_split()
        seen = {*earlier.get("train", ()), *earlier.get("val", ())}
        return sum(sample.fingerprint() in seen for sample in self.split.test) if seen else 0

    def _ancestors_split(self) -> dict[str, list[str]]:
        ancestor: Metadata | None = getattr(self.model, "kerasseg_ancestor", None)
        return ancestor.split if ancestor else {}

    def metadata(self) -> Metadata:
        """Return what the trained model's files will say about themselves."""
        data, overlap = self.split.train, self.tile_overlap
        if self.crops and overlap is None:
            overlap = min(graph.input_size(self.model)) // 8
        marks = extended_split(self._ancestors_split(), vars(self.split))
        return Metadata(data.classes, data.encoding, self.resize, marks, overlap)
