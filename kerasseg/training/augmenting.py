"""Let Keras layers and plain functions stand as a recipe's augmentation."""

import inspect
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from kerasseg.data.augmentation import Augment, Pair
from kerasseg.errors import SettingError
from kerasseg.resizing import resize_image, resize_mask


def as_augment(given: Any) -> Augment | None:
    """Accept a layer, a function of `(image, mask)` or `(image, mask, rng)`, or a list of them."""
    if given is None:
        return None
    steps = [_step(part) for part in _parts(given)]

    def augment(image: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> Pair:
        size = mask.shape[:2]
        for step in steps:
            image, mask = map(np.asarray, step(image, mask, rng))
            if image.dtype != np.uint8:
                image = image.clip(0, 255).round().astype(np.uint8)
            if mask.dtype != np.uint8 and (mask % 1).any():
                raise SettingError(
                    "The augmentation blends the masks' class ids. Remove that step."
                )
            mask = mask.astype(np.uint8, copy=False).reshape(mask.shape[:2])
        if mask.shape != size or image.shape[:2] != size:
            return resize_image(image, size), resize_mask(mask, size)
        return image, mask

    return augment


def _parts(given: Any) -> Iterator[Any]:
    if isinstance(given, keras.Sequential | keras.layers.Pipeline):
        given = given.layers
    if isinstance(given, list | tuple):
        for part in given:
            yield from _parts(part)
    elif callable(given):
        yield given
    else:
        raise SettingError(f"augmentation must be a layer or a function. Received: {given!r}")


def _step(part: Any) -> Augment:
    if isinstance(part, keras.Layer):
        return _LayerStep(part)
    third = list(inspect.signature(part).parameters.values())[2:3]
    if not any(
        x.name == "rng" or (x.default is x.empty and x.kind < x.VAR_POSITIONAL) for x in third
    ):
        return lambda image, mask, rng: part(image, mask)
    return part  # type: ignore[no-any-return]


class _LayerStep:
    """The layer is seeded before each call, so a resumed run sees the same images."""

    def __init__(self, layer: keras.Layer) -> None:
        self.layer = layer
        layers = layer._flatten_layers()
        for part in layers:
            part.dtype_policy = "float32"
        self.generators = [generator for part in layers for generator in part._seed_generators]
        # KerasCV's layers draw from TensorFlow's generators instead.
        self.others = [x._random_generator for x in layers if hasattr(x, "_random_generator")]
        hooks = ("transform_segmentation_masks", "augment_segmentation_masks")
        self.moves_masks = any(hasattr(part, hook) for part in layers for hook in hooks)

    def __call__(self, image: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> Pair:
        for generator in self.generators:
            generator.state.assign([rng.integers(2**31), 0])
        for generator in self.others:
            generator.reset_from_seed(rng.integers(2**31))
        images, masks = (x.astype(np.float32)[np.newaxis] for x in (image, mask[..., np.newaxis]))
        if self.moves_masks:
            changed = self.layer({"images": images, "segmentation_masks": masks}, training=True)
            images, masks = changed["images"], changed["segmentation_masks"]
        else:
            images = self.layer(images, training=True)
        return keras.ops.convert_to_numpy(images)[0], keras.ops.convert_to_numpy(masks)[0]
