import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import layers
from support import pixels, randomise

from kerasseg.conversion.fold import fold_normalisation
from kerasseg.graph import cut_last_resize


def normalisation():
    return layers.Normalization(mean=[123.7, 116.3, 20.5], variance=[3400, 900, 2000])


def fold_and_compare(size, *steps):
    """Fold a chain of layers, check that its output is the same, and return the kinds left."""
    x = images = keras.Input((*size, 3))
    for step in steps:
        x = step(x)
    model = randomise(keras.Model(images, x))
    folded = fold_normalisation(model)
    image = pixels(1, *size)
    np.testing.assert_allclose(folded(image), model(image), atol=1e-4)
    return {type(layer) for layer in folded.layers}


@settings(max_examples=25)
@given(
    size=st.tuples(st.integers(7, 12), st.integers(7, 12)),
    kernel=st.tuples(st.integers(1, 7), st.integers(1, 7)),
    strides=st.integers(1, 3),
    padding=st.sampled_from(["same", "valid"]),
    margins=st.sampled_from([0, 1, ((0, 1), (2, 0))]),
    use_bias=st.booleans(),
)
def test_the_fold_is_exact_at_the_borders(size, kernel, strides, padding, margins, use_bias):
    conv = layers.Conv2D(4, kernel, strides, padding, use_bias=use_bias, activation="relu")
    kinds = fold_and_compare(size, normalisation(), layers.ZeroPadding2D(margins), conv)
    assert not kinds & {layers.Normalization, layers.ZeroPadding2D}


def test_a_chain_of_scalings_folds():
    standardise = layers.Normalization(mean=[0.5, 0.4, 0.3], variance=[0.1, 0.2, 0.3])
    conv = layers.Conv2D(4, 3, padding="same")
    kinds = fold_and_compare((8, 8), layers.Rescaling(1 / 255), standardise, conv)
    assert not kinds & {layers.Normalization, layers.Rescaling}


@pytest.mark.parametrize(
    "steps",
    [
        lambda: [normalisation(), layers.Conv2D(4, 3, padding="same", dilation_rate=2)],
        lambda: [normalisation(), layers.DepthwiseConv2D(3, padding="same")],
        lambda: [normalisation(), layers.ReLU(), layers.Conv2D(4, 3, padding="same")],
        lambda: [layers.ZeroPadding2D(1), normalisation(), layers.Conv2D(4, 3)],
        lambda: [layers.Rescaling(0.01, 1), normalisation(), layers.Conv2D(4, 3, padding="same")],
    ],
)
def test_what_is_not_recognised_is_left_alone(steps):
    assert layers.Normalization in fold_and_compare((8, 8), *steps())


@pytest.mark.parametrize(("interpolation", "side"), [("bilinear", 16), ("nearest", 32)])
def test_only_the_last_resize_is_cut_and_only_if_bilinear(interpolation, side):
    images = keras.Input((8, 8, 3))
    x = layers.UpSampling2D(interpolation="bilinear")(images)
    model = keras.Model(images, layers.UpSampling2D(interpolation=interpolation)(x))
    assert cut_last_resize(model).output_shape == (None, side, side, 3)
