"""Stock Keras layers with the defaults that the papers' PyTorch code has."""

from typing import Any

import keras

# Keras's default of 0.99 leaves the moving statistics stale on a few hundred images.
BATCH_NORM_MOMENTUM = 0.9
NORM_EPSILON = 1e-5


def batch_norm(name: str, dtype: Any = None) -> keras.Layer:
    return keras.layers.BatchNormalization(
        momentum=BATCH_NORM_MOMENTUM, epsilon=NORM_EPSILON, name=name, dtype=dtype
    )


def layer_norm(name: str, dtype: Any = None) -> keras.Layer:
    return keras.layers.LayerNormalization(epsilon=NORM_EPSILON, name=name, dtype=dtype)


def convolution(
    filters: int,
    kernel_size: int,
    name: str,
    *,
    strides: int = 1,
    padding: str = "same",
    use_bias: bool = False,
    dtype: Any = None,
) -> keras.Layer:
    return keras.layers.Conv2D(
        filters,
        kernel_size,
        strides,
        padding,
        use_bias=use_bias,
        kernel_initializer=keras.initializers.VarianceScaling(1 / 3, "fan_in", "uniform"),
        name=name,
        dtype=dtype,
    )


def transposed(
    filters: int, name: str, *, use_bias: bool = False, dtype: Any = None
) -> keras.Layer:
    """A 2x2 transposed convolution that doubles the height and width."""
    # Keras's fan-out here is four times the input channels, and each output sees those once.
    return keras.layers.Conv2DTranspose(
        filters,
        2,
        2,
        use_bias=use_bias,
        kernel_initializer=keras.initializers.VarianceScaling(4 / 3, "fan_out", "uniform"),
        name=name,
        dtype=dtype,
    )


def depthwise(
    kernel_size: int,
    name: str,
    *,
    strides: int = 1,
    padding: str = "same",
    use_bias: bool = False,
    dtype: Any = None,
) -> keras.Layer:
    # Keras's fan-in would count every channel, though each filter sees only its own.
    bound = 1 / kernel_size
    return keras.layers.DepthwiseConv2D(
        kernel_size,
        strides,
        padding,
        use_bias=use_bias,
        depthwise_initializer=keras.initializers.RandomUniform(-bound, bound),
        name=name,
        dtype=dtype,
    )
