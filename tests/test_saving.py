import json
import zipfile

import keras
import numpy as np
import pytest
from support import pixels, randomise

import kerasseg
from kerasseg.data.masks import MaskEncoding
from kerasseg.metadata import Metadata, read_metadata
from kerasseg.saving import float32_copy, save_model
from kerasseg.workflows.backend import precision_scope

METADATA = Metadata(("fond", "lésion"), MaskEncoding((0, 1), ignore=255), "area")


def small_model():
    images = keras.Input((8, 8, 3))
    x = kerasseg.layers.AttentionRefinement(4)(kerasseg.layers.DSConv(4)(images))
    return randomise(keras.Model(images, keras.layers.Conv2D(1, 1)(x)))


def test_a_saved_model_is_complete_and_plain_keras_reads_it(tmp_path):
    model, path = small_model(), tmp_path / "model.keras"
    save_model(model, path, METADATA)
    assert kerasseg.load_model(path).kerasseg_metadata == METADATA
    images = pixels(2, 8, 8)
    reloaded = keras.saving.load_model(path)
    np.testing.assert_array_equal(reloaded.predict_on_batch(images), model.predict_on_batch(images))


def test_the_copy_of_a_mixed_precision_model_is_float32_throughout():
    with precision_scope("bfloat16"):
        mixed = small_model()
    copy = float32_copy(mixed)
    assert {layer.compute_dtype for layer in copy._flatten_layers()} == {"float32"}
    images = pixels(2, 8, 8)
    expected = small_model().predict_on_batch(images)
    np.testing.assert_allclose(copy.predict_on_batch(images), expected, atol=1e-5)


def test_a_file_from_a_later_release_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.keras", "w") as archive:
        archive.writestr("kerasseg.json", json.dumps({"format_version": 99}))
    with pytest.raises(kerasseg.ModelError, match="Upgrade kerasseg"):
        read_metadata(tmp_path / "model.keras")


def test_a_truncated_file_is_named(tmp_path):
    path = tmp_path / "model.keras"
    save_model(small_model(), path, METADATA)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(kerasseg.ModelError, match=r"model\.keras .* cut short"):
        kerasseg.load_model(path)
