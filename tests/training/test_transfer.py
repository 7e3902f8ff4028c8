from dataclasses import replace

import numpy as np
import pytest
from support import randomise

import kerasseg
from kerasseg.metadata import Metadata
from kerasseg.models import EdgeUNet
from kerasseg.saving import save_model
from kerasseg.training import default_recipe
from kerasseg.training.loop import Store, train


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    model = randomise(EdgeUNet((32, 32, 3), encoder_weights=None))
    path = tmp_path_factory.mktemp("trained") / "model.keras"
    model.save(path)
    return path, {layer.name: layer.get_weights() for layer in model.layers}


@pytest.mark.parametrize(("num_classes", "fresh"), [(2, []), (4, ["classify"])])
def test_only_a_head_of_another_size_starts_afresh(trained, num_classes, fresh):
    path, weights = trained
    model = EdgeUNet((48, 64, 3), num_classes, encoder_weights=None)
    kerasseg.transfer_weights(path, model)
    assert fresh == [
        layer.name
        for layer in model.layers
        if not all(map(np.array_equal, layer.get_weights(), weights[layer.name]))
    ]


def test_another_architecture_is_refused(trained):
    with pytest.raises(kerasseg.ModelError, match="another architecture"):
        kerasseg.transfer_weights(trained[0], kerasseg.models.BiSeUNet((32, 32, 3)))


def test_fine_tuning_is_not_tested_on_what_the_first_model_saw(lesions, tmp_path):
    data, small = kerasseg.load_dataset(lesions), {"height": 32, "width": 32}
    first = default_recipe.recipe(data.spread(30), encoder_weights=None, **small)
    save_model(first.model, tmp_path / "first.keras", first.metadata())
    second = default_recipe.recipe(data, start_from=tmp_path / "first.keras", **small)
    assert (second.split.names()["test"], second.seen_before()) == (first.split.names()["test"], 0)
    careless = replace(second, split=kerasseg.random_split(data))
    seen = {sample.name for sample in (*first.split.train, *first.split.val)}
    assert careless.seen_before() == len(seen & set(careless.split.names()["test"])) > 0


def test_pretrained_first_layers_stay_as_they_are_and_are_saved_unfrozen(lesions, tmp_path):
    data, small = kerasseg.load_dataset(lesions), {"height": 32, "width": 32, "steps": 2}
    start = EdgeUNet((32, 32, 3), encoder_weights=None)
    save_model(start, tmp_path / "start.keras", Metadata(data.classes, data.encoding))
    recipe = default_recipe.recipe(data, start_from=tmp_path / "start.keras", **small)
    train(recipe, Store(tmp_path / "best.keras", tmp_path / "state.npz"), seed=0)
    best = kerasseg.load_model(tmp_path / "best.keras")
    for layer in (layer for layer in best.layers if layer.weights):
        same = all(
            map(np.array_equal, layer.get_weights(), start.get_layer(layer.name).get_weights())
        )
        assert same == (layer.name.startswith("encoder") and layer.output.shape[1] >= 32 / 4)
        assert layer.trainable
    untrained = default_recipe.recipe(data, encoder_weights=None, **small).model
    assert all(layer.trainable for layer in untrained.layers)
