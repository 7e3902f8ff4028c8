"""Look inside and rebuild functional Keras models. Rebuilt graphs share the original's weights."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
import numpy as np

from kerasseg.errors import ModelError
from kerasseg.layers.composite import Composite
from kerasseg.resizing import Size


def rebuild(model: keras.Model, call: Callable[..., Any]) -> keras.Model:
    """Replay a graph, running each operation through `call(operation, *args, **kwargs)`."""
    functional = keras.Model(model.inputs[0], model.outputs[0], name=model.name)
    return keras.models.clone_model(
        functional, clone_function=lambda layer: layer, call_function=call
    )


def flatten(model: keras.Model) -> keras.Model:
    """Replace kerasseg's composite layers by the stock layers inside them."""

    def inline(operation: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(operation, Composite):
            return operation.call(*args)
        return operation(*args, **kwargs)

    return rebuild(model, inline)


@contextmanager
def calls_replaced(calls: Mapping[keras.Layer, Callable[..., Any]]) -> Iterator[None]:
    """Inside the block, each layer runs `call(layer, *args, **kwargs)` in place of its own."""
    # Through `vars`, which keeps the swap out of the backends' attribute tracking.
    for layer, call in calls.items():
        vars(layer)["call"] = partial(call, layer)
    try:
        yield
    finally:
        for layer in calls:
            del vars(layer)["call"]


def producer(tensor: keras.KerasTensor) -> tuple[Any, list[keras.KerasTensor]]:
    """Return the operation that made a symbolic tensor, and that call's inputs."""
    operation, node_index, _ = tensor._keras_history
    return operation, operation._inbound_nodes[node_index].input_tensors


def same_margins(conv: Any, sides: Any) -> np.ndarray:
    """Return ((top, bottom), (left, right)): what "same" pads a map of (height, width) with."""
    total = np.maximum(np.array(conv.kernel_size) - ((np.array(sides) - 1) % conv.strides + 1), 0)
    return np.column_stack([total // 2, total - total // 2])


def cut_last_resize(model: keras.Model) -> keras.Model:
    """Drop a final bilinear upsampling: the runtime resizes once, straight to the frame."""
    layer, inputs = producer(model.outputs[0])
    if type(layer) is keras.layers.UpSampling2D and layer.interpolation == "bilinear":
        return keras.Model(model.inputs[0], inputs[0], name=model.name)
    return model


def input_size(model: keras.Model) -> Size:
    """Return (height, width), or raise ModelError unless the model maps an image to logits."""
    inputs, outputs = getattr(model, "inputs", None), getattr(model, "outputs", None)
    if not inputs or not outputs or len(inputs) != 1 or len(outputs) != 1:
        raise ModelError(
            "The model must be a functional Keras model with one input and one output."
        )
    shape, logits = tuple(inputs[0].shape), tuple(outputs[0].shape)
    if len(shape) != 4 or None in shape[1:] or shape[3] != 3 or len(logits) != 4:
        raise ModelError(
            "The model must map (batch, height, width, 3), with a fixed height and width, to "
            f"(batch, height, width, logits). It maps {shape} to {logits}."
        )
    last = producer(cut_last_resize(model).outputs[0])[0]
    ending = getattr(getattr(last, "activation", None), "__name__", type(last).__name__).lower()
    if ending in ("sigmoid", "softmax"):
        raise ModelError(f"The model must return logits. Remove the {ending} from {last.name}.")
    return shape[1], shape[2]


def check_classes(model: keras.Model, count: int) -> None:
    """Raise ModelError unless the model has logits for `count` classes."""
    channels = model.outputs[0].shape[-1]
    if max(2, channels) != count:
        raise ModelError(
            f"The model predicts {max(2, channels)} classes but the data has {count}, "
            "background included."
        )
