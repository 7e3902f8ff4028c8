import numpy as np
import pytest
from support import randomise

import kerasseg
from kerasseg.models import EdgeUNet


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
