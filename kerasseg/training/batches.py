"""Samples to batches for `model.fit`."""

from collections.abc import Callable

import keras
import numpy as np

from kerasseg.cores import in_parallel
from kerasseg.data.dataset import Dataset
from kerasseg.resizing import DEFAULT_RESIZE, Size, resize_image, resize_mask

Batch = tuple[np.ndarray, np.ndarray]
Augment = Callable[[np.ndarray, np.ndarray, np.random.Generator], Batch]


def steps_per_epoch(samples: int, batch_size: int) -> int:
    """Training batches are always full, because batch norm learns badly from a small one."""
    return max(1, samples // batch_size)


class Batches(keras.utils.PyDataset):
    """A data set, decoded and resized once and held in memory, in batches.

    A batch is uint8 (B, H, W, 3) images and uint8 (B, H, W) class ids. Its content is a pure
    function of the seed, the epoch and its index.

    Args:
        data: The samples.
        size: The network's (height, width).
        batch_size: Images in a batch.
        shuffle: For training: a new order each epoch, in full batches. Otherwise every image
            comes once, in order.
        augmentation: Called with an image, its mask and a NumPy generator; returns the pair.
        resize: One of `kerasseg.resizing.RESIZES`.
        seed: Fixes the order and the augmentation.
    """

    def __init__(
        self,
        data: Dataset,
        size: Size,
        batch_size: int = 8,
        *,
        shuffle: bool = False,
        augmentation: Augment | None = None,
        resize: str = DEFAULT_RESIZE,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.augmentation = augmentation
        self.seed = seed
        self.epoch = 0
        self.images = np.empty((len(data), *size, 3), np.uint8)
        self.masks = np.empty((len(data), *size), np.uint8)

        def decode(index: int) -> None:
            self.images[index] = resize_image(data[index].image, size, resize)
            self.masks[index] = resize_mask(data[index].mask, size)

        in_parallel(decode, range(len(data)))

    def __len__(self) -> int:
        if self.shuffle:
            return steps_per_epoch(len(self.images), self.batch_size)
        return -(-len(self.images) // self.batch_size)

    def __getitem__(self, index: int) -> Batch:
        return self.batch(self.epoch, index)

    def on_epoch_end(self) -> None:
        self.epoch += 1

    def batch(self, epoch: int, index: int) -> Batch:
        if not 0 <= index < len(self):
            raise IndexError(index)
        order = np.arange(len(self.images))
        if self.shuffle:
            np.random.default_rng([self.seed, epoch]).shuffle(order)
            order = np.resize(order, len(self) * self.batch_size)
        chosen = order[index * self.batch_size : (index + 1) * self.batch_size]
        images, masks = self.images[chosen], self.masks[chosen]
        if self.augmentation is not None:
            rng = np.random.default_rng([self.seed, epoch, index + 1])
            for row in range(len(chosen)):
                images[row], masks[row] = self.augmentation(images[row], masks[row], rng)
        return images, masks


class Epochs(keras.utils.PyDataset):
    """Several epochs end to end. However Keras peeks or reads ahead, each step gets its batch."""

    def __init__(self, batches: Batches, epochs: range) -> None:
        super().__init__()
        self.batches, self.epochs = batches, epochs

    def __len__(self) -> int:
        return len(self.epochs) * len(self.batches)

    def __getitem__(self, step: int) -> Batch:
        epoch, index = divmod(step, len(self.batches))
        return self.batches.batch(self.epochs[epoch], index)
