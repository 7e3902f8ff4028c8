"""Every architecture. As a script, it saves what this backend computes from fixed weights."""

import sys
from functools import partial

import keras
import numpy as np
from support import pixels, randomise

from kerasseg import layers, models

BUILDERS = {
    **{name: getattr(models, name) for name in models.__all__},
    "EdgeUNet": partial(models.EdgeUNet, encoder_weights=None, drop_path=0),
    "UNet_of_bise_unet": partial(models.UNet, paper="bise_unet"),
}


def attention_gradients():
    """One plain step of rate 1 moves each weight by its gradient."""
    inputs = keras.Input((16, 11, 3))
    x = keras.layers.Conv2D(8, 1)(inputs)
    model = randomise(keras.Model(inputs, layers.BiLevelRoutingAttention(2, top_k=3)(x)))
    before = model.get_weights()
    model.compile(keras.optimizers.SGD(1.0), "mse")
    model.train_on_batch(pixels(2, 16, 11) / 128 - 1, np.ones((2, 16, 11, 8), "float32"))
    return np.concatenate(
        [(a - b).ravel() for a, b in zip(before, model.get_weights(), strict=True)]
    )


def results():
    logits = {
        name: keras.ops.convert_to_numpy(randomise(build((32, 64, 3), 3))(pixels(2, 32, 64)))
        for name, build in BUILDERS.items()
    }
    return {**logits, "attention_gradients": attention_gradients()}


if __name__ == "__main__":
    np.savez(sys.argv[1], **results())
