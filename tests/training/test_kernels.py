from contextlib import nullcontext
from functools import partial

import keras
import numpy as np
import pytest
from keras import layers
from support import pixels, randomise

import kerasseg
from kerasseg import graph
from kerasseg.training.fast_norms import folded_norms
from kerasseg.training.kernels import fast_kernels
from kerasseg.workflows.backend import precision_scope


def weights_after(scope, model, optimizer, images=3, steps=1):
    model.compile(optimizer, "mse")
    targets = np.arange(images, dtype="float32").reshape(-1, 1, 1, 1)
    with scope(model):
        for seed in range(steps):
            model.train_on_batch(pixels(images, 12, 9, seed=seed) / 255, targets)
    assert not any(isinstance(vars(layer).get("call"), partial) for layer in model.layers)
    return model.get_weights()


def network(kernel=3, strides=1, padding="same", frozen=0):
    images = keras.Input((12, 9, 3))
    x = layers.BatchNormalization(momentum=0.5)(layers.Conv2D(4, 1, name="encoder_conv")(images))
    x = layers.DepthwiseConv2D(kernel, strides, padding, 2, activation="tanh")(x)
    x = layers.BatchNormalization(momentum=0.5)(layers.GlobalAveragePooling2D(keepdims=True)(x))
    model = randomise(keras.Model(images, layers.Conv2D(1, 1)(x)))
    for layer in model.layers[1 : 1 + frozen]:
        layer.trainable = False
    return model


def assert_as_in_keras(build, optimizer, scope=fast_kernels, **options):
    ours, theirs = (weights_after(x, build(), optimizer(), **options) for x in (scope, nullcontext))
    for fast, plain in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(fast, plain, rtol=1e-3, atol=1e-4)


@pytest.mark.every_backend
@pytest.mark.parametrize(
    "shape",
    [
        (3, 2, "valid"),
        (5, 1, "same"),
        (5, 2, "same"),
        (5, 2, "valid"),
        *((3, 1, "same", frozen) for frozen in range(3)),
    ],
)
def test_a_step_ends_where_keras_own_layers_would(shape):
    assert_as_in_keras(partial(network, *shape), partial(keras.optimizers.SGD, 0.1))


@pytest.mark.every_backend
def test_a_backbone_of_any_size_and_a_layer_used_at_two_sizes():
    def build():
        free, twice = keras.Input((None, None, 3)), layers.DepthwiseConv2D(5, 2, "same")
        backbone = keras.Model(free, layers.DepthwiseConv2D(5, 2, "same")(free))
        images = keras.Input((12, 9, 3))
        x = layers.GlobalAveragePooling2D(keepdims=True)(twice(twice(backbone(images))))
        return randomise(keras.Model(images, x))

    assert_as_in_keras(build, partial(keras.optimizers.SGD, 0.1))


def test_a_lone_image_trains_as_it_would_alone():
    def build():
        stack = layers.Conv2D(4, 3), layers.BatchNormalization(), layers.DepthwiseConv2D((10, 7))
        return randomise(keras.Sequential([keras.Input((12, 9, 3)), *stack]))

    scope = partial(fast_kernels, lone_images=True)
    assert_as_in_keras(build, partial(keras.optimizers.SGD, 0.1), scope, images=1)


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: kerasseg.adamw(kerasseg.cosine_schedule(0.05, steps=4), 2, encoder_rate=0.01),
        lambda: keras.optimizers.Adam(0.05, 0.5, 0.8, 1e-2, clipnorm=0.1),
        lambda: keras.optimizers.AdamW(0.05, 1, gradient_accumulation_steps=2),
    ],
)
def test_adam_ends_where_keras_own_would(optimizer):
    def build():
        stack = layers.Conv2D(4, 3, name="encoder_conv"), layers.Conv2D(1, (10, 7))
        return randomise(keras.Sequential([keras.Input((12, 9, 3)), *stack]))

    assert_as_in_keras(build, optimizer, steps=4)


@pytest.mark.every_backend
def test_frozen_layers_keep_mixed_precision():
    with precision_scope("bfloat16"):
        ours, theirs = network(frozen=2), network(frozen=2)
    with graph.calls_replaced(folded_norms(ours, only_frozen=True)):
        found = ours.layers[2](ours.layers[1](pixels(2, 12, 9) / 255))
    expected = theirs.layers[2](theirs.layers[1](pixels(2, 12, 9) / 255))
    assert found.dtype == expected.dtype
    both = (keras.ops.convert_to_numpy(keras.ops.cast(x, "float32")) for x in (found, expected))
    np.testing.assert_allclose(*both, atol=0.05)


@pytest.mark.every_backend
def test_a_norm_is_folded_only_where_nothing_else_sees_its_input():
    def norm(x):
        return layers.BatchNormalization()(x)

    images, twice = keras.Input((12, 9, 3)), layers.Conv2D(4, 1)
    x = norm(layers.Conv2D(4, 3, dilation_rate=2, padding="same", name="dilated")(images))
    x = norm(layers.DepthwiseConv2D(3, 2, depth_multiplier=2, use_bias=False, name="wide")(x))
    x = norm(layers.Conv2D(4, 1, groups=2, name="grouped")(x))
    x = norm(twice(norm(twice(norm(layers.Conv2D(4, 1, activation="tanh")(x))))))
    forked = layers.Conv2D(4, 1)(layers.BatchNormalization()(layers.Conv2D(4, 1)(x), training=True))
    model = randomise(keras.Model(images, norm(forked) + forked))
    calls, expected = folded_norms(model), model(pixels(2, 12, 9) / 255)
    assert {x.name for x in calls if hasattr(x, "kernel")} == {"dilated", "wide", "grouped"}
    with graph.calls_replaced(calls):
        found = model(pixels(2, 12, 9) / 255)
    np.testing.assert_allclose(*map(keras.ops.convert_to_numpy, (found, expected)), atol=1e-4)
