"""Faster ways to run batch norm.

Keras spells it out in a dozen passes over each map, which on a CPU can cost as much as the
convolutions. JAX compiles them away; TensorFlow and torch have one kernel for the job. A norm that
is not learning is a gain and an offset, which the convolution before it applies for nothing.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
from keras import ops

from kerasseg import graph

CONVOLUTIONS = (keras.layers.Conv2D, keras.layers.DepthwiseConv2D)


def fused_norms(flat: keras.Model) -> graph.Calls:
    """Return calls under which ordinary batch norms learn through the backend's kernel."""
    norms = filter(_is_plain_norm, flat.layers) if keras.backend.backend() in _NORMS else ()
    return {norm: _batch_norm for norm in norms if not norm.synchronized}


def folded_norms(flat: keras.Model, only_frozen: bool = False) -> graph.Calls:
    """Return calls under which convolutions do their batch norms' work in inference."""
    nodes, calls = graph.only_calls(flat), dict[keras.Layer, Callable[..., Any]]()
    reads = Counter(parent for node in graph.nodes(flat) for parent in node.parent_nodes)
    for node in nodes:
        norm, before = node.operation, node.parent_nodes[0]
        conv = before.operation
        if (
            _is_plain_norm(norm)
            and type(conv) in CONVOLUTIONS
            and conv.data_format == "channels_last"
            and conv.activation is keras.activations.linear
            and not node.arguments.kwargs.get("training")
            and before in nodes
            and reads[before] == 1
            and not (only_frozen and (norm.trainable or conv.trainable))
        ):
            calls |= {conv: partial(_folded, norm), norm: lambda _, inputs, **__: inputs}
    return calls


def _is_plain_norm(layer: Any) -> bool:
    return (
        type(layer) is keras.layers.BatchNormalization
        and len(layer.input.shape) == 4
        and layer.axis in (-1, 3)
        and layer.scale
        and layer.center
        and not getattr(layer, "renorm", False)
    )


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


def _batch_norm(layer: Any, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
    if not (training and layer.trainable) or mask is not None:
        return type(layer).call(layer, inputs, training=training, mask=mask)
    gamma, beta = ops.convert_to_tensor(layer.gamma), ops.convert_to_tensor(layer.beta)
    outputs, mean, variance = _NORMS[keras.backend.backend()](inputs, gamma, beta, layer.epsilon)
    for moving, batch in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign(moving * layer.momentum + batch * (1 - layer.momentum))
    return outputs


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
