"""Faster ways to train two stock layers. The results are the same, up to rounding.

Keras spells batch norm out in a dozen passes over each map, which on a CPU can cost as much as
the convolutions. JAX compiles them away; TensorFlow and torch have one kernel for the job.

oneDNN, under TensorFlow, has no fast kernel for two gradients of a depthwise convolution, and
its fallbacks take tens of times as long as the forward pass.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasseg import graph


def fast_kernels(model: keras.Model) -> AbstractContextManager[None]:
    """Inside the block, ordinary batch norms and depthwise convolutions take the fast way."""
    layers = graph.flatten(model).layers
    return graph.calls_replaced({layer: call for layer in layers if (call := _fast_call(layer))})


def _fast_call(layer: Any) -> Callable[..., Any] | None:
    backend = keras.backend.backend()
    if type(layer) is keras.layers.BatchNormalization and backend in _NORMS:
        on_maps = len(layer.input.shape) == 4 and layer.axis in (-1, 3)
        special = layer.synchronized or getattr(layer, "renorm", False)
        return _batch_norm if on_maps and layer.scale and layer.center and not special else None
    if type(layer) is keras.layers.DepthwiseConv2D and backend == "tensorflow":
        plain = layer.data_format == "channels_last" and layer.dilation_rate == (1, 1)
        return _depthwise if plain and "CPU" in ops.zeros(1).device else None
    return None


def _tensorflow_norm(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    import tensorflow as tf

    y, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, epsilon=epsilon)
    count = tf.cast(tf.reduce_prod(tf.shape(x)[:3]), tf.float32)
    return y, mean, unbiased * (count - 1) / count


def _torch_norm(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    import torch

    y, mean, scale = torch.native_batch_norm(
        x.permute(0, 3, 1, 2), gamma, beta, None, None, True, 0.0, epsilon
    )
    return y.permute(0, 2, 3, 1), mean, (scale**-2 - epsilon).clamp(min=0)


_NORMS = {"tensorflow": _tensorflow_norm, "torch": _torch_norm}


def _batch_norm(layer: Any, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
    if not (training and layer.trainable) or mask is not None:
        return type(layer).call(layer, inputs, training=training, mask=mask)
    gamma, beta = ops.convert_to_tensor(layer.gamma), ops.convert_to_tensor(layer.beta)
    outputs, mean, variance = _NORMS[keras.backend.backend()](inputs, gamma, beta, layer.epsilon)
    for moving, batch in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign(moving * layer.momentum + batch * (1 - layer.momentum))
    return outputs


def _depthwise(layer: Any, inputs: Any) -> Any:
    import tensorflow as tf

    strides, padding = [1, *layer.strides, 1], layer.padding.upper()
    margins = np.zeros((2, 2), int)
    if padding == "SAME":
        margins = graph.same_margins(layer, layer.input.shape[1:3])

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
                dtype, form = tf.float32, [[0, 0], *margins.tolist(), [0, 0]]
            for_kernel = tf.nn.depthwise_conv2d_backprop_filter(
                tf.cast(x, dtype), kernel.shape, tf.cast(upstream, dtype), strides, form
            )
            return tf.cast(for_input, x.dtype), tf.cast(for_kernel, x.dtype)

        return tf.nn.depthwise_conv2d(x, kernel, strides, padding), gradients

    outputs = convolve(inputs, ops.convert_to_tensor(layer.kernel))
    return layer.activation(ops.add(outputs, layer.bias) if layer.use_bias else outputs)
