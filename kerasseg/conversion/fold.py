"""Fold a model's input normalisation into its first convolutions.

A convolution pads the normalised image with zeros, and zero there is the mean colour in pixels.
So the folded convolution runs unpadded on an image framed in that colour, which is exact at the
borders too.
"""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from kerasseg import graph

Margins = tuple[tuple[int, int], tuple[int, int]]


@dataclass(frozen=True)
class _Affine:
    """A tensor that equals `pixels * gain + offset` by channel, with margins of zeros."""

    pixels: keras.KerasTensor
    gain: np.ndarray
    offset: np.ndarray
    margins: Margins = ((0, 0), (0, 0))


class _Frame(keras.Layer):
    """Surround a batch of one with a colour. TFLite's PAD has one value for all channels."""

    def __init__(self, margins: Margins, colour: np.ndarray, name: str) -> None:
        super().__init__(name=name)
        self.margins, self.colour = margins, colour.astype(np.float32)

    def call(self, x: Any) -> Any:
        for axis in (2, 1):
            before, after = (self._strips(x, axis, width) for width in self.margins[axis - 1])
            x = ops.concatenate([*before, x, *after], axis)
        return x

    def _strips(self, x: Any, axis: int, width: int) -> list[Any]:
        shape = [1, *x.shape[1:]]
        shape[axis] = width
        return [ops.convert_to_tensor(np.broadcast_to(self.colour, shape))] if width else []

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        rows, columns = self.margins
        return (shape[0], shape[1] + sum(rows), shape[2] + sum(columns), shape[3])


def fold_normalisation(model: keras.Model) -> keras.Model:
    """Return an equal model for batches of one. Any other use of the normalised image stays."""

    def call(operation: Any, *args: Any, **kwargs: Any) -> Any:
        if _is_plain_convolution(operation) and (source := _trace(args[0])) is not None:
            colour = -source.offset / source.gain
            # A frame outside 0..255 would widen the range of the int8 input.
            if source.pixels is not args[0] and np.all((colour >= 0) & (colour <= 255)):
                return _folded(operation, source, colour)
        return operation(*args, **kwargs)

    return graph.rebuild(model, call)


def _is_plain_convolution(layer: Any) -> bool:
    return (
        type(layer) is keras.layers.Conv2D
        and layer.data_format == "channels_last"
        and layer.groups == 1
        and layer.dilation_rate == (1, 1)
    )


def _trace(tensor: keras.KerasTensor) -> _Affine | None:
    """Describe a tensor in terms of the model's input, if only scaling and padding lie between."""
    layer, inputs = graph.producer(tensor)
    kind = type(layer)
    if kind is keras.layers.InputLayer:
        return _Affine(tensor, np.ones(3), np.zeros(3))
    step = graph.scaling(layer)
    pads = kind is keras.layers.ZeroPadding2D and layer.data_format == "channels_last"
    source = _trace(inputs[0]) if step or pads else None
    if source is None or np.any(source.margins):
        return None
    if step is None:
        return _Affine(source.pixels, source.gain, source.offset, layer.padding)
    gain, offset = step
    return _Affine(source.pixels, source.gain * gain, source.offset * gain + offset)


def _folded(conv: Any, source: _Affine, colour: np.ndarray) -> keras.KerasTensor:
    margins = np.array(source.margins)
    if conv.padding == "same":
        margins += graph.same_margins(conv, source.pixels.shape[1:3] + margins.sum(axis=1))
    x = source.pixels
    if margins.any():
        rows, columns = margins.tolist()
        x = _Frame((tuple(rows), tuple(columns)), colour, f"{conv.name}_frame")(x)
    kernel = ops.convert_to_numpy(conv.kernel).astype(float)
    bias = np.einsum("hwio,i->o", kernel, source.offset)
    if conv.use_bias:
        bias += ops.convert_to_numpy(conv.bias)
    folded = keras.layers.Conv2D(
        conv.filters, conv.kernel_size, conv.strides, activation=conv.activation, name=conv.name
    )
    folded.build(x.shape)
    folded.set_weights([kernel * source.gain[:, np.newaxis], bias])
    return folded(x)
