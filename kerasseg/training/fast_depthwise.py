"""Faster ways to train depthwise convolutions on a CPU.

Neither oneDNN under TensorFlow nor XLA under JAX has fast kernels for all their gradients, and the
fallbacks take tens of times as long as the forward pass.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasseg import graph


def fast_depthwise(flat: keras.Model) -> graph.Calls:
    calls: dict[keras.Layer, Callable[..., Any]] = {}
    helps = keras.backend.backend() in _DEPTHWISE and "cpu" in str(ops.zeros(1).device).lower()
    for node in graph.only_calls(flat) if helps else ():
        layer = node.operation
        if (
            type(layer) is keras.layers.DepthwiseConv2D
            and (layer.data_format, layer.dilation_rate) == ("channels_last", (1, 1))
            and None not in (sides := node.input_tensors[0].shape[1:3])
        ):
            margins = graph.same_margins(layer, sides) * (layer.padding == "same")
            calls[layer] = partial(_depthwise, [[0, 0], *margins.tolist(), [0, 0]])
    return calls


def _depthwise(paddings: list[list[int]], layer: Any, inputs: Any) -> Any:
    kernel = ops.convert_to_tensor(layer.kernel)
    outputs = _DEPTHWISE[keras.backend.backend()](layer, inputs, kernel, paddings)
    return layer.activation(ops.add(outputs, layer.bias) if layer.use_bias else outputs)


def _jax_depthwise(layer: Any, inputs: Any, kernel: Any, paddings: list[list[int]]) -> Any:
    """Add up shifted copies, each times one tap of the kernel."""
    x, (down, across) = ops.repeat(ops.pad(inputs, paddings), kernel.shape[3], -1), layer.strides
    height, width = np.subtract(x.shape[1:3], kernel.shape[:2]) + 1
    return sum(
        x[:, i : i + height : down, j : j + width : across] * kernel[i, j].ravel()
        for i, j in np.ndindex(kernel.shape[:2])
    )


def _tensorflow_depthwise(layer: Any, inputs: Any, kernel: Any, paddings: list[list[int]]) -> Any:
    import tensorflow as tf

    strides, padding = [1, *layer.strides, 1], layer.padding.upper()

    @tf.custom_gradient
    def convolve(x: Any, kernel: Any) -> tuple[Any, Callable[[Any], tuple[Any, Any]]]:
        def gradients(upstream: Any) -> tuple[Any, Any]:
            # The strided input gradient is fast in float32 only.
            dtype = x.dtype if layer.strides == (1, 1) else tf.float32
            for_input = tf.nn.depthwise_conv2d_backprop_input(
                tf.shape(x), tf.cast(kernel, dtype), tf.cast(upstream, dtype), strides, padding
            )
            # Past 3x3, explicit margins steer the kernel gradient to TensorFlow's own code.
            dtype, form = x.dtype, padding
            if max(layer.kernel_size) > 3:
                dtype, form = tf.float32, paddings
            for_kernel = tf.nn.depthwise_conv2d_backprop_filter(
                tf.cast(x, dtype), kernel.shape, tf.cast(upstream, dtype), strides, form
            )
            return tf.cast(for_input, x.dtype), tf.cast(for_kernel, x.dtype)

        return tf.nn.depthwise_conv2d(x, kernel, strides, padding), gradients

    return convolve(inputs, kernel)


_DEPTHWISE = {"tensorflow": _tensorflow_depthwise, "jax": _jax_depthwise}
