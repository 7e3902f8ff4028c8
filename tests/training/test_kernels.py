from contextlib import nullcontext

import keras
import numpy as np
import pytest
from keras import layers
from support import pixels, randomise

from kerasseg.training.kernels import fast_kernels


def weights_after_a_step(scope, kernel, strides, padding):
    images = keras.Input((12, 9, 3))
    x = layers.BatchNormalization(momentum=0.5)(layers.Conv2D(4, 1)(images))
    x = layers.DepthwiseConv2D(kernel, strides, padding, activation="tanh")(x)
    x = layers.BatchNormalization(momentum=0.5)(layers.GlobalAveragePooling2D(keepdims=True)(x))
    model = randomise(keras.Model(images, layers.Conv2D(1, 1)(x)))
    model.compile(keras.optimizers.SGD(0.1), "mse")
    with scope(model):
        model.train_on_batch(pixels(3, 12, 9) / 255, np.float32([0, 1, 2]).reshape(3, 1, 1, 1))
    assert not any("call" in vars(layer) and hasattr(layer.call, "func") for layer in model.layers)
    return model.get_weights()


@pytest.mark.every_backend
@pytest.mark.parametrize(
    "shape", [(3, 1, "same"), (3, 2, "valid"), (5, 1, "same"), (5, 2, "same"), (5, 2, "valid")]
)
def test_a_step_ends_where_keras_own_layers_would(shape):
    fast = weights_after_a_step(fast_kernels, *shape)
    for ours, theirs in zip(fast, weights_after_a_step(nullcontext, *shape), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)
