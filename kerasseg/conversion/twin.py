"""Rebuild a flattened Keras 3 graph in `tf_keras`, as TensorFlow Model Optimization needs."""

import inspect
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tf_keras

from kerasseg import graph
from kerasseg.errors import ModelError

_STOCK = (
    *(keras.layers.Conv2D, keras.layers.Conv2DTranspose, keras.layers.Dense),
    *(keras.layers.DepthwiseConv2D, keras.layers.SeparableConv2D),
    keras.layers.BatchNormalization,
)
# They say how to start or regularise training, in objects that do not carry over.
_LEFT_BEHIND = ("initializer", "regularizer", "constraint", "dtype")


def check_layers(model: keras.Model) -> None:
    """Raise ModelError, with its name, for the first layer that has no twin."""
    for layer in graph.parents(model):
        if getattr(layer, "trainable_weights", ()) and type(layer) not in _STOCK:
            raise ModelError(
                f"TensorFlow Model Optimization cannot take the layer {layer.name} "
                f"({type(layer).__name__}). Export without --qat and --prune."
            )


class Twin:
    """`model` computes what the original does. `wrap` dresses each new layer, given its name."""

    def __init__(self, original: keras.Model, wrap: Callable[[str, Any], Any]) -> None:
        check_layers(original)
        self._pairs: dict[keras.Layer, list[Any]] = {}
        self._wrap, self._layers = wrap, dict[Any, Any]()
        images = tf_keras.Input(original.inputs[0].shape[1:])
        tensors = {id(original.inputs[0]): images}
        for node in graph.nodes(original):
            inputs = [tensors[id(x)] for x in node.input_tensors]
            outputs = keras.tree.flatten(self._apply(node, inputs))
            tensors.update(zip(map(id, node.outputs), outputs, strict=True))
        self.model = tf_keras.Model(images, tensors[id(original.outputs[0])])

    def _apply(self, node: Any, inputs: list[Any]) -> Any:
        layer = node.operation
        if type(layer) not in _STOCK:

            def call(values: list[Any]) -> Any:
                given = dict(zip(map(id, node.input_tensors), values, strict=True))
                args, kwargs = node.arguments.fill_in(given)
                return layer(*args, **kwargs)

            # A layer with nothing to train is a plain function, which Keras 3 itself can compute.
            return self._wrap(layer.name, _Function(call))(inputs)
        if layer not in self._layers:
            twin = _stock_twin(layer)
            twin(inputs[0])
            twin.set_weights(layer.get_weights())
            self._pairs[layer] = list(twin.weights)
            self._layers[layer] = self._wrap(layer.name, twin)
        return self._layers[layer](inputs[0])

    def copy_back(self) -> None:
        """Give the original model the twin's weights."""
        for layer, weights in self._pairs.items():
            layer.set_weights([np.asarray(weight) for weight in weights])


class _Function(tf_keras.layers.Layer):
    def __init__(self, function: Callable[[list[Any]], Any]) -> None:
        super().__init__()
        self.function = function

    def call(self, inputs: list[Any]) -> Any:
        return self.function(inputs)


def _stock_twin(layer: keras.Layer) -> Any:
    kind = getattr(tf_keras.layers, type(layer).__name__)
    known = inspect.signature(kind.__init__).parameters.keys() - {"name"}
    config = {
        key: value
        for key, value in layer.get_config().items()
        if key in known and not key.endswith(_LEFT_BEHIND)
    }
    if "activation" in config:
        config["activation"] = layer.activation
    return kind(**config)
