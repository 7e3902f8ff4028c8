from functools import partial

import keras
import pytest
from keras import layers

from kerasseg import SettingError, count, models


@pytest.mark.parametrize(
    ("build", "parameters", "gigamacs"),
    [
        (models.BiUNet, 19_429_441, 27.574),
        (partial(models.UNet, (224, 224, 3)), 14_751_873, 22.65),
        (models.UNetPlusPlus, 36_629_633, 105.52),
        (models.AttentionUNet, 34_878_573, 50.86),
        (partial(models.UNet, paper="bise_unet"), 7_812_641, 11.536),
        (models.BiSeNet, 2_532_513, 1.054),
        (models.HarDNet, 3_808_929, 4.428),
        (models.BiSeUNet, 2_554_305, 1.086),
    ],
)
def test_the_papers_networks(build, parameters, gigamacs):
    counts = count(build())
    assert counts.parameters == parameters
    assert counts.macs / 1e9 == pytest.approx(gigamacs, rel=5e-4)


class SelfAttention(keras.Layer):
    def __init__(self):
        super().__init__()
        self.attention = layers.MultiHeadAttention(2, key_dim=3, value_dim=5)

    def build(self, shape):
        self.attention.build(shape, shape)

    def call(self, x):
        return self.attention(x, value=x)


@pytest.mark.every_backend
def test_nested_shared_and_attention_layers_worked_out_on_paper():
    images, twice = keras.Input((None, None, 3)), layers.Conv2D(4, 3, padding="same", groups=2)
    x = keras.Sequential([layers.SeparableConv2D(4, 3, 2, "same")])(images)
    model = keras.Model(images, layers.Dense(2)(SelfAttention()(twice(twice(x)))))
    pixels = 3 * 5
    convolutions = pixels * (9 * 3 + 3 * 4 + 2 * 9 * 2 * 4)
    projections, products = pixels * 4 * (6 + 6 + 10 + 10), pixels**2 * (6 + 10)
    assert count(model, (6, 10)).macs == convolutions + projections + products + pixels * 4 * 2
    with pytest.raises(SettingError, match="Pass size"):
        count(model)


class Tokens(keras.Model):
    def __init__(self, layer, call):
        super().__init__()
        self.layer, self.apply = layer, call

    def call(self, images):
        return self.apply(self.layer, images, keras.ops.reshape(images, (-1, 20, 3)))


@pytest.mark.parametrize(
    ("layer", "call", "macs"),
    [
        (layers.Conv1D(2, 3), lambda f, _, x: f(x), 18 * 3 * 3 * 2),
        (layers.Attention(), lambda f, _, x: f([x, x]), 20 * 20 * 6),
        (layers.GroupQueryAttention(2, 4, 1), lambda f, _, x: f(x, x), 60 * 20 + 400 * 16),
        (
            layers.MultiHeadAttention(1, 2, attention_axes=1),
            lambda f, x, _: f(x, x),
            60 * 8 + 80 * 4,
        ),
    ],
)
def test_other_layers_in_a_subclassed_model(layer, call, macs):
    assert count(Tokens(layer, call), (4, 5)).macs == macs


def test_frozen_layers_count():
    model = keras.Sequential(
        [keras.Input((4, 4, 3)), layers.Conv2D(2, 1), layers.BatchNormalization()]
    )
    for layer in model.layers:
        layer.trainable = False
    assert count(model).parameters == 3 * 2 + 2 + 2 + 2
