"""Look inside and rebuild functional Keras models. Rebuilt graphs share the original's weights."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
import numpy as np

from kerasseg.errors import ModelError
from kerasseg.layers.composite import Composite
from kerasseg.resizing import Size

Calls = Mapping[keras.Layer, Callable[..., Any]]


def rebuild(model: keras.Model, call: Callable[..., Any]) -> keras.Model:
    """Replay a graph, running each operation through `call(operation, *args, **kwargs)`."""
    functional = keras.Model(model.inputs[0], model.outputs[0], name=model.name)
    return keras.models.clone_model(
        functional, clone_function=lambda layer: layer, call_function=call
    )


def flatten(model: keras.Model) -> keras.Model:
    """Replace kerasseg's composite layers, and models inside the model, by their own layers."""
    owners = {operation.name: operation for operation in parents(model)}

    def inline(operation: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(operation, Composite):
            return operation.call(*args)
        inner = getattr(operation, "_functional", operation)
        # Names must be unique in one graph, so a model that would repeat one stays whole.
        if isinstance(inner, keras.Function) and all(
            owners.setdefault(part.name, part) is part for part in parents(inner)
        ):
            return inner._run_through_graph(args[0], lambda part: partial(inline, part))
        return operation(*args, **kwargs)

    return rebuild(model, inline)


def nodes(model: keras.Model) -> list[Any]:
    """List the calls that make up a graph, in an order in which they can run."""
    by_depth = getattr(model, "_functional", model)._nodes_by_depth
    ordered = (node for depth in sorted(by_depth, reverse=True) for node in by_depth[depth])
    return [node for node in ordered if not node.is_input]


def only_calls(model: keras.Model) -> list[Any]:
    """List the calls of layers that the graph uses once, and so in one place and at one size."""
    uses = Counter(node.operation for node in nodes(model))
    return [node for node in nodes(model) if uses[node.operation] == 1]


def parents(model: keras.Model) -> dict[Any, list[Any]]:
    """Map each operation, in running order, to the operations whose outputs it reads."""
    found: dict[Any, list[Any]] = {}
    for node in nodes(model):
        before = [parent.operation for parent in node.parent_nodes if not parent.is_input]
        found.setdefault(node.operation, []).extend(before)
    return found


def scaling(layer: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the gain and offset by channel, if that is all that a layer applies to an image."""
    if type(layer) is keras.layers.Rescaling:
        gain, offset = np.asarray(layer.scale, float), np.asarray(layer.offset, float)
    elif type(layer) is keras.layers.Normalization and not layer.invert:
        mean, variance = (keras.ops.convert_to_numpy(x) for x in (layer.mean, layer.variance))
        gain = 1 / np.maximum(np.sqrt(variance.astype(float)), keras.config.epsilon())
        offset = -mean * gain
    else:
        return None
    by_channel = all(x.size == 1 or x.size == x.shape[-1] == 3 for x in (gain, offset))
    return (gain.ravel(), offset.ravel()) if by_channel and gain.all() else None


@contextmanager
def calls_replaced(calls: Calls, method: str = "call") -> Iterator[None]:
    """Inside the block, each layer runs `call(layer, *args, **kwargs)` in place of its method."""
    # Through `vars`, which keeps the swap out of the backends' attribute tracking.
    for layer, call in calls.items():
        vars(layer)[method] = partial(call, layer)
    try:
        yield
    finally:
        for layer in calls:
            del vars(layer)[method]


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
    """Return (height, width), or raise ModelError unless the model maps an image to a map."""
    inputs, outputs = getattr(model, "inputs", None), getattr(model, "outputs", None)
    if not inputs or not outputs or len(inputs) != 1 or len(outputs) != 1:
        raise ModelError(
            "The model must be a functional Keras model with one input and one output. "
            "kerasseg.adapt(model) makes one."
        )
    shape, logits = tuple(inputs[0].shape), tuple(outputs[0].shape)
    if len(shape) != 4 or None in shape[1:] or shape[3] != 3 or len(logits) != 4:
        raise ModelError(
            "The model must map (batch, height, width, 3), with a fixed height and width, to "
            f"(batch, height, width, logits). It maps {shape} to {logits}. See kerasseg.adapt."
        )
    return shape[1], shape[2]


def check_classes(model: keras.Model, count: int) -> None:
    """Raise ModelError unless the model has logits for `count` classes."""
    channels = model.outputs[0].shape[-1]
    if max(2, channels) != count:
        raise ModelError(
            f"The model predicts {max(2, channels)} classes but the data has {count}, "
            "background included."
        )
