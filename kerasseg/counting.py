"""Parameters and multiply-accumulates of any Keras model."""

import math
from dataclasses import dataclass
from typing import Any

import keras
from keras import layers

from kerasseg import graph
from kerasseg.errors import SettingError
from kerasseg.layers import BiLevelRoutingAttention
from kerasseg.resizing import Size

_TRANSPOSED = (layers.Conv1DTranspose, layers.Conv2DTranspose, layers.Conv3DTranspose)
_COUNTED = (
    *_TRANSPOSED,
    *(layers.Conv1D, layers.Conv2D, layers.Conv3D, layers.Dense, layers.EinsumDense),
    *(
        layers.DepthwiseConv1D,
        layers.DepthwiseConv2D,
        layers.SeparableConv1D,
        layers.SeparableConv2D,
    ),
    *(layers.Attention, layers.GroupQueryAttention, layers.MultiHeadAttention),
    BiLevelRoutingAttention,
)


@dataclass(frozen=True)
class Counts:
    """Parameters, frozen ones too, and the multiply-accumulates for one image.

    `macs` covers convolutions, dense layers and the matrix products of attention layers, wherever
    they are nested. It leaves out norms, activations and resizes, and any product that a custom
    layer writes with `keras.ops`.
    """

    parameters: int
    macs: int


def count(model: keras.Model, size: Size | None = None) -> Counts:
    """Count a model at its own input size, or at (height, width) if it has none."""
    own = model.inputs[0].shape if getattr(model, "inputs", None) else (1, None, None, 3)
    shape = (1, *(size or own[1:3]), own[-1])
    if None in shape:
        raise SettingError("This model has no fixed input size. Pass size=(height, width).")
    if not model.built:
        model(keras.KerasTensor(shape))
    macs: list[int] = []

    def record(layer: Any, *args: Any, **kwargs: Any) -> Any:
        outputs = type(layer).call(layer, *args, **kwargs)
        macs.append(_macs(layer, [*args, *kwargs.values()], outputs))
        return outputs

    def run(images: Any) -> Any:
        macs.clear()
        return model(images)

    counted = {layer: record for layer in model._flatten_layers() if isinstance(layer, _COUNTED)}
    with graph.calls_replaced(counted):
        # A bare layer finds its output shape by tracing `call`, which computes nothing.
        tracer = keras.Layer()
        vars(tracer)["call"] = run
        tracer.compute_output_spec(keras.KerasTensor(shape))
    return Counts(count_parameters(model), sum(macs))


def count_parameters(model: keras.Model) -> int:
    """Count what can be learnt, frozen or not. That leaves out the norms' statistics."""
    weights = {id(x): x for layer in model._flatten_layers() for x in layer._trainable_variables}
    return sum(math.prod(weight.shape) for weight in weights.values())


def _macs(layer: Any, inputs: list[Any], outputs: Any) -> int:
    """Count one call, without its sublayers."""
    if isinstance(layer, BiLevelRoutingAttention):
        return layer.product_macs(*inputs[0].shape[1:3])
    if isinstance(layer, layers.Attention):
        queries, values = inputs[0][:2]
        width = queries.shape[-1] + values.shape[-1]
        return int(math.prod(queries.shape[:-1]) * values.shape[-2] * width)
    if isinstance(layer, layers.GroupQueryAttention):
        pairs = math.prod(inputs[0].shape[:-1]) * inputs[1].shape[1]
        return int(pairs * layer.num_query_heads * 2 * layer.head_dim)
    if isinstance(layer, layers.MultiHeadAttention):
        keys = math.prod(inputs[1].shape[axis] for axis in layer.attention_axes)
        pairs = math.prod(inputs[0].shape[:-1]) * keys
        return int(pairs * layer.num_heads * (layer.key_dim + layer.value_dim))
    kernels = sum(math.prod(weight.shape) for weight in layer.weights if "kernel" in weight.name)
    if isinstance(layer, layers.EinsumDense):
        source, kernel, _ = layer.equation.replace("->", ",").split(",")
        sides = zip(kernel, layer.kernel.shape, strict=True)
        summed = math.prod(side for axis, side in sides if axis in source)
        return int(math.prod(outputs.shape) * summed)
    # Each weight is used once for each output position; if transposed, for each input position.
    positions = inputs[0] if isinstance(layer, _TRANSPOSED) else outputs
    return int(kernels * math.prod(positions.shape[:-1]))
