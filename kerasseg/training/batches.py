"""Samples to batches for `model.fit`."""

from functools import lru_cache
from typing import Any

import keras
import numpy as np

from kerasseg.cores import as_finished
from kerasseg.data.augmentation import Pair
from kerasseg.data.cache import PairCache
from kerasseg.data.crops import random_crop
from kerasseg.data.dataset import Dataset, Sample
from kerasseg.resizing import DEFAULT_MASK_RESIZE, DEFAULT_RESIZE, Size, resize_image, resize_mask
from kerasseg.training.augmenting import as_augment

Batch = tuple[np.ndarray, np.ndarray]


def steps_per_epoch(samples: int, batch_size: int, crops: int | None = None) -> int:
    """Training batches are always full, because batch norm learns badly from a small one."""
    return max(1, samples * (crops or 1) // batch_size)


class Batches(keras.utils.PyDataset):
    """A data set, decoded and resized once and kept on disk, in batches.

    A batch is uint8 (B, H, W, 3) images and uint8 (B, H, W) class ids. Its content is a pure
    function of the seed, the epoch and its index.

    Args:
        data: The samples.
        size: The network's (height, width).
        batch_size: Images in a batch.
        shuffle: For training: a new order each epoch, in full batches. Otherwise every image
            comes once, in order.
        augmentation: A function from an image, its mask and, if it takes one, a NumPy generator,
            to the pair. Or a Keras layer, or a list of these.
        resize: One of `kerasseg.resizing.RESIZES`.
        mask_resize: One of `kerasseg.resizing.MASK_RESIZES`.
        crops: Resize nothing, and cut this many random crops from each image in an epoch.
        steps: With `shuffle`, an epoch is this many batches, and passes run on across epochs.
        seed: Fixes the order and the augmentation.
        shard: (worker, workers). Each batch then holds only that worker's rows.
    """

    def __init__(
        self,
        data: Dataset,
        size: Size,
        batch_size: int = 8,
        *,
        shuffle: bool = False,
        augmentation: Any = None,
        resize: str = DEFAULT_RESIZE,
        mask_resize: str = DEFAULT_MASK_RESIZE,
        crops: int | None = None,
        steps: int | None = None,
        seed: int = 0,
        shard: tuple[int, int] = (0, 1),
    ) -> None:
        super().__init__()
        self.size, self.batch_size, self.crops, self.steps = size, batch_size, crops, steps
        self.shuffle, self.augmentation = shuffle, as_augment(augmentation)
        self.seed, self.shard, self.epoch = seed, shard, 0

        def decode(sample: Sample) -> Pair:
            image, mask = sample.image, sample.mask
            if crops:
                return image, mask
            return resize_image(image, size, resize), resize_mask(mask, size, mask_resize)

        self.pairs = PairCache(as_finished(decode, data))

    def __len__(self) -> int:
        if self.shuffle:
            return self.steps or steps_per_epoch(len(self.pairs), self.batch_size, self.crops)
        return -(-len(self.pairs) * (self.crops or 1) // self.batch_size)

    def __getitem__(self, index: int) -> Batch:
        return self.batch(self.epoch, index)

    def on_epoch_end(self) -> None:
        self.epoch += 1

    def batch(self, epoch: int, index: int) -> Batch:
        if not 0 <= index < len(self):
            raise IndexError(index)
        count, first = len(self.pairs) * (self.crops or 1), index * self.batch_size
        places = np.arange(first, first + self.batch_size)
        places = places if self.shuffle else places[places < count]
        pairs = []
        for place in np.array_split(places, self.shard[1])[self.shard[0]].tolist():
            lap, drawn = epoch, place % count
            if self.steps:
                lap, drawn = divmod(epoch * self.steps * self.batch_size + place, count)
            drawn = _order(count, self.seed, lap)[drawn] if self.shuffle else drawn
            rng = np.random.default_rng([self.seed, epoch, place + 1])
            pairs.append(self._draw(drawn // (self.crops or 1), rng))
        images, masks = zip(*pairs, strict=True)
        return np.stack(images), np.stack(masks)

    def _draw(self, sample: int, rng: np.random.Generator) -> Pair:
        image, mask = self.pairs[sample]
        if self.crops:
            return random_crop(image, mask, self.size, rng, self.augmentation)
        return self.augmentation(image, mask, rng) if self.augmentation else (image, mask)


@lru_cache(maxsize=4)
def _order(count: int, seed: int, lap: int) -> np.ndarray:
    return np.random.default_rng([seed, lap]).permutation(count)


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
