"""Make any Keras segmentation model keep kerasseg's contract: RGB in 0..255 to logits."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from kerasseg import graph
from kerasseg.errors import ModelError, SettingError
from kerasseg.input_ranges import LUMA, PIXELS, find_range
from kerasseg.layers.logit import Logit
from kerasseg.resizing import Size
from kerasseg.runtime.foreign import are_probabilities, probing_images

# A first layer that maps 0..255 to a span no wider than this was made for pixels.
_WIDEST_NORMALISED = 16


def adapt(
    model: keras.Model,
    input_range: str | None = None,
    *,
    size: Size | None = None,
    output: int | None = None,
) -> keras.Model:
    """Return a functional model from (batch, H, W, 3) RGB in 0..255 to logits.

    A last sigmoid or softmax is removed, and a grey model is given the image's luma. The weights
    are shared with `model`, except in a last layer that loses its activation.

    Args:
        model: Any Keras model of one image.
        input_range: What it expects: 0..255, 0..1, -1..1 or imagenet. It may be left out if the
            model begins by scaling pixels.
        size: (height, width), if the model has no fixed input size.
        output: Which output is the mask, counted from 0, if it has several.
    """
    shape = _input_shape(model, size)
    own = keras.Input(shape, name="image")
    try:
        outputs = keras.tree.flatten(model(own))
    except ValueError as error:
        cause = " ".join(str(error).split())[:300]
        raise ModelError(f"The model cannot take {shape[1]}x{shape[0]} images: {cause}") from error
    chosen = _choose(outputs, output)
    bare = graph.flatten(keras.Model(own, chosen))
    if input_range is None and _scales_pixels(bare):
        input_range = PIXELS
    gain, offset = find_range(input_range)
    x = images = keras.Input((*shape[:2], 3), name="kerasseg_image")
    if input_range != PIXELS:
        x = layers.Rescaling(gain.tolist(), offset.tolist(), name="kerasseg_input_range")(x)
    if shape[2] == 1:
        grey = layers.Conv2D(1, 1, use_bias=False, trainable=False, name="kerasseg_grey")
        x = grey(x)
        grey.set_weights([LUMA.reshape(1, 1, 3, 1)])
    return as_logits(graph.flatten(keras.Model(images, bare(x), name=model.name)))


def as_logits(model: keras.Model) -> keras.Model:
    """Return a model of pixels as it is if it gives logits, and otherwise one that does."""
    scores = model.outputs[0]
    last, inputs = graph.producer(scores)
    activation = getattr(getattr(last, "activation", None), "__name__", None)
    if (activation or type(last).__name__.lower()) in ("sigmoid", "softmax"):
        logits = _without_activation(last, inputs[0]) if getattr(last, "weights", ()) else inputs[0]
    elif _ends_in_logits(model) or not are_probabilities(_probe(model)):
        return model
    else:
        logits = Logit(name="kerasseg_logit")(scores)
    return keras.Model(model.inputs[0], logits, name=model.name)


def _input_shape(model: keras.Model, size: Size | None) -> tuple[int, int, int]:
    # A subclassed model has no inputs, but remembers what it was built for.
    built = (model.get_build_config() or {}).get("input_shape") or (None, None, None, 3)
    shapes = [tuple(x.shape) for x in getattr(model, "inputs", None) or ()] or [tuple(built)]
    if len(shapes) > 1 or len(shapes[0]) != 4 or shapes[0][3] not in (1, 3):
        raise ModelError(
            "The model must take one image as (batch, height, width, 3 or 1). It takes "
            f"{' and '.join(map(str, shapes))}."
        )
    _, height, width, channels = shapes[0]
    if height and width and size not in (None, (height, width)):
        raise SettingError(f"The model's input is fixed at {width}x{height}. Leave out --size.")
    if size is None and not (height and width):
        raise SettingError(
            "The model takes images of any size, and a .tflite file takes one. Name the size "
            "that it was trained at, as in --size 256x256."
        )
    return (*(size or (height, width)), channels)


def _choose(outputs: list[Any], index: int | None) -> Any:
    if (index is None and len(outputs) > 1) or not 0 <= (index or 0) < len(outputs):
        listed = ", ".join(f"{i} is {tuple(x.shape[1:])}" for i, x in enumerate(outputs))
        raise SettingError(f"Say which of the model's outputs is the mask with --output: {listed}.")
    chosen = outputs[index or 0]
    if len(chosen.shape) == 3:
        return layers.Reshape((*chosen.shape[1:], 1), name="kerasseg_channel")(chosen)
    return chosen


def _scales_pixels(model: keras.Model) -> bool:
    firsts = [op for op, parents in graph.parents(model).items() if not parents]
    steps = [graph.scaling(first) for first in firsts]
    return all(step and 255 * np.abs(step[0]).max() <= _WIDEST_NORMALISED for step in steps)


def _without_activation(layer: keras.Layer, x: Any) -> Any:
    linear = type(layer).from_config({**layer.get_config(), "activation": None})
    logits = linear(x)
    linear.set_weights(layer.get_weights())
    return logits


def _ends_in_logits(model: keras.Model) -> bool:
    last, inputs = graph.producer(model.outputs[0])
    while isinstance(last, layers.UpSampling2D | layers.Resizing):
        last, inputs = graph.producer(inputs[0])
    linear = getattr(last, "activation", None) is keras.activations.linear
    return linear and bool(last.weights)


def _probe(model: keras.Model) -> np.ndarray:
    images = probing_images(model.inputs[0].shape[1:3])
    return np.asarray(ops.convert_to_numpy(ops.cast(model(images, training=False), "float32")))
