"""Faster ways to run stock layers. The results are the same, up to rounding.

Keras spells batch norm out in a dozen passes over each map, which on a CPU can cost as much as
the convolutions. JAX compiles them away; TensorFlow and torch have one kernel for the job.

oneDNN, under TensorFlow, has no fast kernel for two gradients of a depthwise convolution, and
its fallbacks take tens of times as long as the forward pass.

A batch norm that is not learning is a gain and an offset, which the convolution before it applies
for nothing.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasseg import graph
from kerasseg.cores import lone_images_are_slow
from kerasseg.training.optimizers import fused_adam

_CONVOLUTIONS = (keras.layers.Conv2D, keras.layers.DepthwiseConv2D)


@contextmanager
def fast_kernels(model: keras.Model, lone_images: bool = False) -> Iterator[None]:
    """Inside the block, a compiled model trains the fast way, on `lone_images` or on batches."""
    flat = graph.flatten(model)
    calls = {layer: call for layer in flat.layers if (call := _fast_call(layer))}
    calls.update(folded_norms(flat, only_frozen=True))
    if lone_images and keras.backend.backend() == "tensorflow" and lone_images_are_slow():
        for layer in (x for x in flat.layers if type(x) in _CONVOLUTIONS):
            calls[layer] = partial(_in_pairs, calls.get(layer, type(layer).call))
    with graph.calls_replaced(calls), fused_adam(model):
        yield


def folded_norms(flat: keras.Model, only_frozen: bool = False) -> graph.Calls:
    """Return calls under which convolutions do their batch norms' work in inference."""
    nodes, calls = graph.nodes(flat), dict[keras.Layer, Callable[..., Any]]()
    uses = Counter(node.operation for node in nodes)
    reads = Counter(parent for node in nodes for parent in node.parent_nodes)
    reads.update(node for node in nodes if node.outputs[0] is flat.outputs[0])
    for node in nodes:
        norm, before = node.operation, node.parent_nodes[0]
        conv = before.operation
        if (
            _is_plain_norm(norm)
            and type(conv) in _CONVOLUTIONS
            and conv.data_format == "channels_last"
            and conv.activation is keras.activations.linear
            and uses[norm] == uses[conv] == reads[before] == 1
            and not (only_frozen and (norm.trainable or conv.trainable))
        ):
            calls |= {conv: partial(_folded, norm), norm: lambda _, inputs, **__: inputs}
    return calls


def _folded(norm: Any, conv: Any, inputs: Any) -> Any:
    gain = ops.multiply(norm.gamma, ops.rsqrt(ops.add(norm.moving_variance, norm.epsilon)))
    shift = ops.subtract(conv.bias if conv.use_bias else 0.0, norm.moving_mean)
    offset = ops.add(shift * gain, norm.beta)
    if isinstance(conv, keras.layers.DepthwiseConv2D):
        convolve, gain = ops.depthwise_conv, ops.reshape(gain, conv.kernel.shape[2:])
    else:
        convolve = ops.conv
    kernel = ops.cast(ops.multiply(conv.kernel, gain), conv.compute_dtype)
    outputs = convolve(inputs, kernel, conv.strides, conv.padding, None, conv.dilation_rate)
    return outputs + ops.cast(offset, conv.compute_dtype)


def _in_pairs(call: Callable[..., Any], layer: Any, inputs: Any) -> Any:
    return ops.split(call(layer, ops.concatenate([inputs, inputs])), 2)[0]


def _is_plain_norm(layer: Any) -> bool:
    return (
        type(layer) is keras.layers.BatchNormalization
        and len(layer.input.shape) == 4
        and layer.axis in (-1, 3)
        and layer.scale
        and layer.center
        and not getattr(layer, "renorm", False)
    )


def _fast_call(layer: Any) -> Callable[..., Any] | None:
    backend = keras.backend.backend()
    if backend in _NORMS and _is_plain_norm(layer) and not layer.synchronized:
        return _batch_norm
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
