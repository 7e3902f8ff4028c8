"""Start a model from one that is already trained."""

import keras

from kerasseg import graph
from kerasseg.errors import ModelError
from kerasseg.files import PathLike
from kerasseg.saving import load_model


def transfer_weights(source: PathLike, model: keras.Model) -> None:
    """Copy the weights of a `.keras` file into a model of the same architecture.

    The input size and the number of classes may differ. With another number of classes, the last
    layer keeps its fresh weights.
    """
    ours, theirs = _weighted_layers(model), _weighted_layers(load_model(source))
    if len(ours) != len(theirs):
        raise ModelError(f"{source} is another architecture than {model.name}.")
    for layer, trained in zip(ours, theirs, strict=True):
        if [w.shape for w in layer.weights] == [w.shape for w in trained.weights]:
            layer.set_weights(trained.get_weights())
        elif layer is not ours[-1]:
            raise ModelError(f"{trained.name} in {source} does not fit {layer.name}.")


def _weighted_layers(model: keras.Model) -> list[keras.Layer]:
    return [layer for layer in graph.flatten(model).layers if layer.weights]
