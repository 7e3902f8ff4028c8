"""In a process of its own, because importing tf_keras changes what `tf.keras` means."""

import sys

import pytest
from support import ROOT, succeed

CODE = """
import numpy as np, pytest
from support import pixels, randomise
import kerasseg
from kerasseg import graph
from kerasseg.conversion.twin import Twin

model, images = graph.flatten(randomise(kerasseg.models.BiSeUNet((64, 64, 3)))), pixels(2, 64, 64)
twin = Twin(model, lambda name, layer: layer)
print(np.abs(twin.model(images) - model(images)).max() / np.std(model(images)))
with pytest.raises(kerasseg.ModelError, match=r"cannot take the layer \\w+ \\((Layer|BiLevel)"):
    Twin(graph.flatten(kerasseg.models.BiUNet((64, 64, 3), width=0.125)), None)
"""


@pytest.mark.full
def test_the_twin_computes_what_the_model_does_or_names_the_layer():
    assert float(succeed(sys.executable, "-c", CODE, cwd=ROOT / "tests").split()[-1]) < 1e-4
