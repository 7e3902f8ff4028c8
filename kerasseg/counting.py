"""Parameters and multiply-accumulates of any Keras model."""

import math
from dataclasses import dataclass
from typing import Any

import keras

from kerasseg import graph
from kerasseg.errors import SettingError
from kerasseg.layers import BiLevelRoutingAttention
from kerasseg.resizing import Size

_COUNTED = (
    keras.layers.Conv2D,
    keras.layers.Conv2DTranspose,
    keras.layers.DepthwiseConv2D,
    keras.layers.SeparableConv2D,
    keras.layers.Dense,
    keras.layers.EinsumDense,
    keras.layers.MultiHeadAttention,
    BiLevelRoutingAttention,
)


@dataclass(frozen=True)
class Counts:
    """Trainable parameters, and the multiply-accumulates for one image.

    `macs` covers convolutions, dense layers and the matrix products of attention layers, wherever
    they are nested. It leaves out norms, activations and resizes, and any product that a custom
    layer writes with `keras.ops`.
    """

    parameters: int
    macs: int


def count(model: keras.Model, size: Size | None = None) -> Counts:
    """Count a model at its own input size, or at (height, width) if it has none."""
    shape = (1, *(size or model.inputs[0].shape[1:3]), model.inputs[0].shape[-1])
    if None in shape:
        raise SettingError("This model has no fixed input size. Pass size=(height, width).")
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
    return Counts(sum(math.prod(weight.shape) for weight in model.trainable_weights), sum(macs))


def _macs(layer: Any, inputs: list[Any], outputs: Any) -> int:
    """Count one call, without its sublayers."""
    if isinstance(layer, BiLevelRoutingAttention):
        return layer.product_macs(*inputs[0].shape[1:3])
    if isinstance(layer, keras.layers.MultiHeadAttention):
        queries, keys = math.prod(inputs[0].shape[:-1]), math.prod(inputs[1].shape[1:-1])
        return int(queries * keys * layer.num_heads * (layer.key_dim + layer.value_dim))
    kernels = sum(math.prod(weight.shape) for weight in layer.weights if "kernel" in weight.name)
    if isinstance(layer, keras.layers.EinsumDense):
        source, kernel, _ = layer.equation.replace("->", ",").split(",")
        sides = zip(kernel, layer.kernel.shape, strict=True)
        summed = math.prod(side for axis, side in sides if axis in source)
        return int(math.prod(outputs.shape) * summed)
    # Each weight is used once for each output position; if transposed, for each input position.
    positions = inputs[0] if isinstance(layer, keras.layers.Conv2DTranspose) else outputs
    return int(kernels * math.prod(positions.shape[:-1]))
