"""Samples to batches for `model.fit`."""

import keras
import numpy as np

from kerasseg.cores import in_parallel
from kerasseg.data.augmentation import Augment, Pair
from kerasseg.data.crops import random_crop
from kerasseg.data.dataset import Dataset, Sample
from kerasseg.resizing import DEFAULT_MASK_RESIZE, DEFAULT_RESIZE, Size, resize_image, resize_mask

Batch = tuple[np.ndarray, np.ndarray]


def steps_per_epoch(samples: int, batch_size: int, crops: int | None = None) -> int:
    """Training batches are always full, because batch norm learns badly from a small one."""
    return max(1, samples * (crops or 1) // batch_size)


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
        mask_resize: One of `kerasseg.resizing.MASK_RESIZES`.
        crops: Resize nothing, and cut this many random crops from each image in an epoch.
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
        mask_resize: str = DEFAULT_MASK_RESIZE,
        crops: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.size, self.batch_size, self.crops = size, batch_size, crops
        self.shuffle = shuffle
        self.augmentation = augmentation
        self.seed = seed
        self.epoch = 0

        def decode(sample: Sample) -> Pair:
            image, mask = sample.image, sample.mask
            if crops:
                return image, mask
            return resize_image(image, size, resize), resize_mask(mask, size, mask_resize)

        self.pairs = in_parallel(decode, data)

    def __len__(self) -> int:
        if self.shuffle:
            return steps_per_epoch(len(self.pairs), self.batch_size, self.crops)
        return -(-len(self.pairs) * (self.crops or 1) // self.batch_size)

    def __getitem__(self, index: int) -> Batch:
        return self.batch(self.epoch, index)

    def on_epoch_end(self) -> None:
        self.epoch += 1

    def batch(self, epoch: int, index: int) -> Batch:
        if not 0 <= index < len(self):
            raise IndexError(index)
        order = np.arange(len(self.pairs)).repeat(self.crops or 1)
        if self.shuffle:
            np.random.default_rng([self.seed, epoch]).shuffle(order)
            order = np.resize(order, len(self) * self.batch_size)
        chosen = order[index * self.batch_size : (index + 1) * self.batch_size]
        rng = np.random.default_rng([self.seed, epoch, index + 1])
        images = np.empty((len(chosen), *self.size, 3), np.uint8)
        masks = np.empty((len(chosen), *self.size), np.uint8)
        for row, sample in enumerate(chosen):
            images[row], masks[row] = self._draw(sample, rng)
        return images, masks

    def _draw(self, sample: int, rng: np.random.Generator) -> Pair:
        image, mask = self.pairs[sample]
        if self.crops:
            return random_crop(image, mask, self.size, rng, self.augmentation)
        # A user's augmentation may write to what it is given.
        return (
            self.augmentation(image.copy(), mask.copy(), rng)
            if self.augmentation
            else (image, mask)
        )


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
