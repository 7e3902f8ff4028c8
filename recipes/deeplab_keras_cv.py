"""KerasCV's DeepLabV3Plus, from scratch, with KerasCV's augmentation layers.

    pip install ".[train,keras-cv]"
    kerasseg fit recipes/deeplab_keras_cv.py --data my_data

It shows how a model and layers from another library enter a recipe.
"""

import keras

import kerasseg
from kerasseg.extras import require


def recipe(
    data: kerasseg.Dataset,
    *,
    size: int = 256,
    width: int = 128,
    steps: int = 3000,
    batch_size: int = 8,
    learning_rate: float = 1e-3,
) -> kerasseg.Recipe:
    require("train,keras-cv", "keras_cv")
    import keras_cv

    # The classes that are named for presets contact Kaggle, even for no weights.
    backbone = keras_cv.models.ResNetV2Backbone(
        stackwise_filters=[64, width, width, 2 * width],
        stackwise_blocks=[2, 2, 2, 2],
        stackwise_strides=[1, 2, 2, 2],
        block_type="basic_block",
        include_rescaling=True,
        input_shape=(size, size, 3),
    )
    model = keras_cv.models.DeepLabV3Plus(backbone=backbone, num_classes=len(data.classes))
    for layer in model._flatten_layers():
        # Keras's default of 0.99 leaves the moving statistics stale in a short run.
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.9
    return kerasseg.Recipe(
        model=kerasseg.adapt(model),
        optimizer=kerasseg.adamw(kerasseg.cosine_schedule(learning_rate, steps=steps), 0.05),
        loss=kerasseg.losses.DiceCrossentropy(),
        split=kerasseg.random_split(data),
        augmentation=[
            keras_cv.layers.RandomFlip(),
            keras_cv.layers.RandomBrightness(0.1, value_range=(0, 255)),
        ],
        steps=steps,
        batch_size=batch_size,
    )
