"""Train batch norm with the backend's own kernel.

Keras spells batch norm out in a dozen passes over each map, which on a CPU can cost as much as
the convolutions. JAX compiles them away; TensorFlow and torch have one kernel for the job.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
from keras import ops

from kerasseg.training.recipe import batch_norms


def _tensorflow(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    import tensorflow as tf

    y, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, epsilon=epsilon)
    count = tf.cast(tf.reduce_prod(tf.shape(x)[:3]), tf.float32)
    return y, mean, unbiased * (count - 1) / count


def _torch(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    import torch

    y, mean, scale = torch.native_batch_norm(
        x.permute(0, 3, 1, 2), gamma, beta, None, None, True, 0.0, epsilon
    )
    return y.permute(0, 2, 3, 1), mean, (scale**-2 - epsilon).clamp(min=0)


_KERNELS = {"tensorflow": _tensorflow, "torch": _torch}


def _call(layer: Any, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
    if not (training and layer.trainable) or mask is not None:
        return type(layer).call(layer, inputs, training=training, mask=mask)
    gamma, beta = ops.convert_to_tensor(layer.gamma), ops.convert_to_tensor(layer.beta)
    outputs, mean, variance = _KERNELS[keras.backend.backend()](inputs, gamma, beta, layer.epsilon)
    for moving, batch in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign(moving * layer.momentum + batch * (1 - layer.momentum))
    return outputs


@contextmanager
def fused_batch_norm(model: keras.Model) -> Iterator[None]:
    """Inside the block, ordinary batch norms on NHWC maps train through the fused kernel."""
    fused = [
        layer
        for layer in batch_norms(model)
        if keras.backend.backend() in _KERNELS
        and len(layer.input.shape) == 4
        and layer.axis in (-1, 3)
        and layer.scale
        and layer.center
        and not (layer.synchronized or getattr(layer, "renorm", False))
    ]
    for layer in fused:
        layer.call = partial(_call, layer)
    try:
        yield
    finally:
        for layer in fused:
            del layer.call
