"""Start a model from one that is already trained."""

from dataclasses import replace
from pathlib import Path

import keras

from kerasseg import graph
from kerasseg.data.dataset import Dataset
from kerasseg.errors import ModelError
from kerasseg.files import PathLike
from kerasseg.metadata import parts_by_fingerprint
from kerasseg.saving import load_model


def transfer_weights(source: PathLike, model: keras.Model) -> None:
    """Copy the weights of a `.keras` file into a model of the same architecture.

    The input size and the number of classes may differ. With another number of classes, the last
    layer keeps its fresh weights.
    """
    trained_model = load_model(source)
    ours, theirs = _weighted_layers(model), _weighted_layers(trained_model)
    if len(ours) != len(theirs):
        raise ModelError(f"{source} is another architecture than {model.name}.")
    for layer, trained in zip(ours, theirs, strict=True):
        if [w.shape for w in layer.weights] == [w.shape for w in trained.weights]:
            layer.set_weights(trained.get_weights())
        elif layer is not ours[-1]:
            raise ModelError(f"{trained.name} in {source} does not fit {layer.name}.")
    vars(model)["kerasseg_ancestor"] = trained_model.kerasseg_metadata


def inherit_split(source: PathLike, data: Dataset) -> Dataset:
    """Give the images that a model file knows the splits that they had there, if they have none.

    Otherwise a fine-tuned model would be tested on images that its ancestor was trained on.
    """
    parts = parts_by_fingerprint(Path(source))
    marked = (replace(x, split=x.split or parts.get(x.fingerprint())) for x in data)
    return replace(data, samples=tuple(marked))


def _weighted_layers(model: keras.Model) -> list[keras.Layer]:
    return [layer for layer in graph.flatten(model).layers if layer.weights]
