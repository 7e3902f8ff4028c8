"""A recipe that trains in seconds, with a layer of its own that is not registered with Keras."""

import keras

import kerasseg


class Halve(keras.Layer):
    def call(self, x):
        return x * 0.5


def recipe(
    data,
    *,
    epochs=2,
    size=32,
    rate=0.02,
    patience=None,
    flips=True,
    crops=None,
    dropout=0.05,
    two_rates=False,
):
    images = keras.Input((size, size, 3))
    x = keras.layers.Rescaling(1 / 64, -2)(images)
    x = keras.layers.Conv2D(8, 3, 2, "same", activation="relu", name="encoder_conv")(x)
    x = keras.layers.Dropout(dropout)(Halve()(kerasseg.layers.DSConv(8)(x)))
    x = keras.layers.Conv2D(1 if len(data.classes) == 2 else len(data.classes), 1)(x)
    logits = keras.layers.UpSampling2D(2, interpolation="bilinear")(x)
    split = kerasseg.random_split(data)
    rates = kerasseg.cosine_schedule(rate, split.train, epochs=epochs, batch_size=4, crops=crops)
    return kerasseg.Recipe(
        model=keras.Model(images, logits),
        optimizer=kerasseg.adamw(rates, 0.004, rate / 3 if two_rates else None),
        loss=kerasseg.losses.DiceCrossentropy(),
        split=split,
        augmentation=kerasseg.Augmentation(flips=flips),
        epochs=epochs,
        batch_size=4,
        patience=patience,
        crops=crops,
    )
