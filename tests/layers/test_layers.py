import keras
import numpy as np
import pytest
from numpy_network import Reference
from support import randomise

from kerasseg import SettingError
from kerasseg.graph import flatten
from kerasseg.layers import AttentionRefinement, DSConv, PixelExpand, PixelMerge

pytestmark = pytest.mark.every_backend
MAPS = np.random.default_rng(0).normal(size=(2, 6, 10, 4)).astype("float32")


def around(layer):
    inputs = keras.Input((None, None, 4))
    return randomise(keras.Model(inputs, layer(inputs)))


@pytest.mark.parametrize("strides", [1, 2])
def test_ds_conv_matches_numpy(strides):
    model = around(DSConv(5, strides, name="block"))
    expected = Reference(model).ds_conv(MAPS, "block", strides)
    np.testing.assert_allclose(model.predict_on_batch(MAPS), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        (AttentionRefinement, Reference.arm),
        (PixelMerge, Reference.pixel_merge),
        (PixelExpand, Reference.pixel_expand),
    ],
)
def test_it_matches_numpy(kind, reference):
    model = around(kind(5, name="block"))
    expected = reference(Reference(model), MAPS, "block")
    np.testing.assert_allclose(model.predict_on_batch(MAPS), expected, atol=1e-5)


@pytest.mark.parametrize("kind", [DSConv, AttentionRefinement])
def test_training_reaches_its_batch_norms(kind):
    model = around(kind(5))
    before = [keras.ops.convert_to_numpy(x) for x in model.non_trainable_weights]
    model(MAPS, training=True)
    for old, new in zip(before, model.non_trainable_weights, strict=True):
        assert not np.array_equal(old, keras.ops.convert_to_numpy(new))


@pytest.mark.parametrize("kind", [DSConv, AttentionRefinement, PixelMerge, PixelExpand])
class TestEveryLayer:
    def test_it_flattens_to_stock_layers(self, kind):
        model = around(kind(5))
        flat = flatten(model)
        assert all(type(layer).__module__.startswith("keras.") for layer in flat.layers)
        np.testing.assert_array_equal(flat.predict_on_batch(MAPS), model.predict_on_batch(MAPS))

    def test_it_computes_in_mixed_precision(self, kind):
        outputs = kind(5, dtype="mixed_bfloat16")(MAPS)
        assert keras.backend.standardize_dtype(outputs.dtype) == "bfloat16"

    def test_bad_filters_are_refused(self, kind):
        with pytest.raises(SettingError, match="filters=0"):
            kind(0)
