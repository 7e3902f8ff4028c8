"""The pieces that every architecture shares, as functions of symbolic tensors."""

from collections.abc import Sequence
from typing import TypeAlias

import keras

from kerasseg.data.masks import IGNORE
from kerasseg.errors import SettingError
from kerasseg.input_ranges import IMAGENET_DEVIATION, IMAGENET_MEAN
from kerasseg.layers import stock

Tensor: TypeAlias = keras.KerasTensor
Shape = Sequence[int | None]


def image_input(input_shape: Shape, multiple: int) -> Tensor:
    """Make the input of a network that halves its maps down to 1/`multiple`."""
    if len(input_shape) != 3 or input_shape[2] != 3:
        raise SettingError(
            f"input_shape must be (height, width, 3); grey images are read as RGB. "
            f"Received: {tuple(input_shape)}"
        )
    for side in input_shape[:2]:
        if side is not None and (side < multiple or side % multiple):
            lower = max(multiple, side // multiple * multiple)
            raise SettingError(
                f"This network's height and width must be multiples of {multiple}, such as "
                f"{lower} or {lower + multiple}. Received: {input_shape[0]}x{input_shape[1]}"
            )
    return keras.Input(tuple(input_shape), name="image")


def normalise(images: Tensor) -> Tensor:
    """Standardise RGB in 0..255 by ImageNet's statistics."""
    return keras.layers.Normalization(
        mean=[255 * mean for mean in IMAGENET_MEAN],
        variance=[(255 * deviation) ** 2 for deviation in IMAGENET_DEVIATION],
        name="normalise",
    )(images)


def to_unit_range(images: Tensor) -> Tensor:
    return keras.layers.Rescaling(1 / 255, name="normalise")(images)


def conv_bn_relu(
    x: Tensor, filters: int, kernel_size: int, name: str, strides: int = 1, *, bias: bool = False
) -> Tensor:
    x = stock.convolution(filters, kernel_size, f"{name}_conv", strides=strides, use_bias=bias)(x)
    return keras.layers.ReLU(name=f"{name}_relu")(stock.batch_norm(f"{name}_norm")(x))


def two_convs(x: Tensor, filters: int, name: str, *, bias: bool = False) -> Tensor:
    x = conv_bn_relu(x, filters, 3, f"{name}a", bias=bias)
    return conv_bn_relu(x, filters, 3, f"{name}b", bias=bias)


def max_pool(x: Tensor, name: str) -> Tensor:
    return keras.layers.MaxPooling2D(name=name)(x)


def pooled_encoder(x: Tensor, base: int, *, bias: bool) -> dict[int, Tensor]:
    """Run U-Net's contracting path. Return its maps by stride, with `base * stride` channels."""
    maps = {}
    for stride in (1, 2, 4, 8, 16):
        x = max_pool(x, f"down{stride}") if stride > 1 else x
        x = maps[stride] = two_convs(x, base * stride, f"encoder{stride}", bias=bias)
    return maps


def join(maps: Sequence[Tensor], name: str) -> Tensor:
    """Concatenate along the channels."""
    return keras.layers.Concatenate(name=f"{name}_join")(list(maps)) if len(maps) > 1 else maps[0]


def upsample(x: Tensor, name: str, factor: int = 2, dtype: str | None = None) -> Tensor:
    return keras.layers.UpSampling2D(factor, interpolation="bilinear", name=name, dtype=dtype)(x)


def classify(x: Tensor, num_classes: int, name: str = "classify") -> Tensor:
    """Project to float32 logits: one for two classes, otherwise one for each."""
    if not isinstance(num_classes, int) or not 2 <= num_classes <= IGNORE:
        raise SettingError(
            f"num_classes counts the background, so it must be from 2 to {IGNORE}. "
            f"Received: {num_classes!r}"
        )
    channels = 1 if num_classes == 2 else num_classes
    return stock.convolution(channels, 1, name, use_bias=True, dtype="float32")(x)
